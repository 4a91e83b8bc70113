package constantwork_test

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/seawall-go/seawall"
	"github.com/seawall-go/seawall/constantwork"
)

// A polled is a poller with a period of 1s, whose apply refuses states that begin with "bad".
type polled struct {
	*world
	*constantwork.Poller
	source  string
	fail    func(context.Context) error
	applied []string
}

func newPolled(t *testing.T, config constantwork.PollerConfig) *polled {
	config.Period = sec
	p := &polled{world: newWorld(t, 1, &config), source: "first"}
	p.Poller = must(constantwork.NewPoller(config, func(ctx context.Context) (io.ReadCloser, error) {
		if p.fail != nil {
			return nil, p.fail(ctx)
		}
		return text(p.source), nil
	}, func(state []byte) error {
		if strings.HasPrefix(string(state), "bad") {
			return errDown
		}
		p.applied = append(p.applied, string(state))
		return nil
	}))
	p.start(p.Poller)
	return p
}

// serve has the source hold each state for one round.
func (p *polled) serve(states ...string) {
	for _, p.source = range states {
		for before := p.Stats().Fetches; p.Stats().Fetches == before; {
			p.advance(ms)
		}
	}
}

func (p *polled) wantApplied(t *testing.T, want ...string) {
	t.Helper()
	if !slices.Equal(p.applied, want) {
		t.Errorf("applied %q, want %q", p.applied, want)
	}
}

func TestFiftyChangesInAPeriodCauseOneApply(t *testing.T) {
	p := newPolled(t, constantwork.PollerConfig{})
	p.serve("a", "a")
	for i := range 50 {
		p.source = strconv.Itoa(i + 1)
		p.advance(10 * ms)
	}
	p.advance(500 * ms)
	p.wantApplied(t, "a", "a", "50")
	p.wantStates(t, "applied", "applied")
}

func TestConfirmPassesOverHalfAWrite(t *testing.T) {
	p := newPolled(t, constantwork.PollerConfig{Confirm: true, ChangesOnly: true})
	p.serve("ol", "old", "old", "old", "", "ne", "old", "ne", "new", "new", "new")
	p.wantApplied(t, "old", "new")
}

func TestFailedFetchBreaksAConfirmation(t *testing.T) {
	p := newPolled(t, constantwork.PollerConfig{Confirm: true, MaxBytes: 4})
	p.serve("half", "too long", "half")
	p.wantApplied(t)
	if s := p.Stats(); s.Loaded || !strings.Contains(fmt.Sprint(s.Err), "4 bytes") {
		t.Errorf("stats %+v", s)
	}
}

func TestBadStateIsReportedOnceAndTheLastGoodStays(t *testing.T) {
	p := newPolled(t, constantwork.PollerConfig{ChangesOnly: true})
	p.serve("good", "good", "bad", "bad", "bad", "bad again", "bad again")
	if s := p.Stats(); !s.Loaded || !errors.Is(s.Err, errDown) || s.Age.Round(10*ms) != 5*sec || s.Failures != 5 {
		t.Errorf("stats %+v", s)
	}
	p.serve("good")
	if s := p.Stats(); s.Err != nil || s.Age > ms {
		t.Errorf("stats %+v", s)
	}
	p.wantApplied(t, "good")
	p.wantStates(t, "applied", "unusable", "unusable", "applied")
}

func TestOutageIsReportedOnceWhateverItsErrorsSay(t *testing.T) {
	p := newPolled(t, constantwork.PollerConfig{})
	p.serve("good")
	p.fail = func(context.Context) error { return fmt.Errorf("port %d", p.Now()) }
	p.advance(time.Minute)
	p.fail = p.hang
	p.advance(time.Minute)
	if timeout, ok := errors.AsType[*seawall.TimeoutError](p.Stats().Err); !ok || timeout.Limit != 500*ms {
		t.Errorf("stats %+v", p.Stats())
	}
	p.fail = nil
	p.advance(time.Minute)
	p.wantStates(t, "applied", "unreadable", "applied")
}

func TestStoppingIsNotAFailedFetch(t *testing.T) {
	p := newPolled(t, constantwork.PollerConfig{})
	p.fail = p.hang
	p.advance(ms)
	p.ctx.Cancel()
	p.advance(time.Minute)
	if s := p.Stats(); s.Fetches != 1 || s.Failures != 0 {
		t.Errorf("stats %+v", s)
	}
}

// load returns what a poller that confirms applies at start-up.
func load(t *testing.T, source constantwork.Source) (state string, err error) {
	p := must(constantwork.NewPoller(constantwork.PollerConfig{Confirm: true, Timeout: time.Minute}, source, func(b []byte) error {
		state = string(b)
		return nil
	}))
	err = p.Load(t.Context())
	return state, err
}

func TestFileFollowsARenameAndASymlinkSwap(t *testing.T) {
	t.Chdir(t.TempDir())
	publish := func(version string) error { // as Kubernetes does
		return errors.Join(os.Mkdir(version, 0o700), os.WriteFile(filepath.Join(version, "f"), []byte(version), 0o600),
			os.Symlink(version, "next"), os.Rename("next", "data"))
	}
	source := constantwork.File("f")
	expect := func(want string, setup error) {
		t.Helper()
		if got, err := load(t, source); got != want || err != nil || setup != nil {
			t.Errorf("got %q, %v, %v; want %q", got, err, setup, want)
		}
	}
	expect("v1", errors.Join(publish("v1"), os.Symlink("data/f", "f")))
	expect("v2", publish("v2"))
	expect("v3", errors.Join(os.WriteFile("tmp", []byte("v3"), 0o600), os.Rename("tmp", "f")))
}

func TestUnreadableFileNamesTheCause(t *testing.T) {
	dir := t.TempDir()
	if _, err := load(t, constantwork.File(filepath.Join(dir, "missing"))); !errors.Is(err, os.ErrNotExist) {
		t.Errorf("a missing file: %v", err)
	}
	if _, err := load(t, constantwork.File(dir)); !strings.Contains(fmt.Sprint(err), "not a regular file") {
		t.Errorf("a folder: %v", err)
	}
}
