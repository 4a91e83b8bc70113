package policy_test

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/seawall-go/seawall"
	"github.com/seawall-go/seawall/internal/config/policyfile"
	"github.com/seawall-go/seawall/internal/hidden"
	"github.com/seawall-go/seawall/outbound"
	"github.com/seawall-go/seawall/policy"
)

// write replaces the file at path, or makes a new one if path is empty.
func write(t *testing.T, path, text string) string {
	t.Helper()
	if path == "" {
		path = filepath.Join(t.TempDir(), "seawall.yaml")
	}
	must(t, os.WriteFile(path, []byte(text), 0o600))
	return path
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// A live is a set that follows its file, and has the guard db in use.
type live struct {
	*policy.Set
	t    *testing.T
	path string
	db   *outbound.Guard

	mu     sync.Mutex
	states []string // of reloading
}

func follow(t *testing.T, path string, opts ...policy.Option) *live {
	t.Helper()
	set, err := policy.Load(path, opts...)
	must(t, err)
	l := &live{Set: set, t: t, path: path}
	l.db, err = set.Guard("db")
	must(t, err)
	set.Observe(func(_ context.Context, e seawall.Event) {
		if e.Policy == path {
			l.mu.Lock()
			defer l.mu.Unlock()
			l.states = append(l.states, e.State)
		}
	})
	go func() { _ = set.Run(t.Context()) }()
	synctest.Wait()
	return l
}

// settle waits for two readings: the first period may take half as long again.
func settle() {
	time.Sleep(2500 * time.Millisecond)
	synctest.Wait()
}

func (l *live) change(text string) {
	write(l.t, l.path, text)
	settle()
}

func (l *live) expect(limit int, problem string) {
	l.t.Helper()
	if got := l.db.Config().Bulkhead.Limit; got != limit {
		l.t.Errorf("the limit is %d, want %d", got, limit)
	}
	if err := l.Stats().Err; (err == nil) != (problem == "") || !strings.Contains(fmt.Sprint(err), problem) {
		l.t.Errorf("the error is %v, want %q", err, problem)
	}
}

func (l *live) expectStates(want ...string) {
	l.t.Helper()
	l.mu.Lock()
	defer l.mu.Unlock()
	if !slices.Equal(l.states, want) {
		l.t.Errorf("the events are %v, want %v", l.states, want)
	}
}

func limit(n int) string { return fmt.Sprintf("outbound:\n  db:\n    bulkhead:\n      limit: %d\n", n) }

func succeed(context.Context) error { return nil }

func TestAReloadKeepsBreakersTokensAndPermits(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		const text = `inbound: {api: {timeout: %[1]ds, rate_limit: {rate: 1/h}}}
outbound:
  db: {timeout: {attempt: %[1]dm}, bulkhead: {limit: 1}}
  down: {retry: off, breaker: {consecutive: 1, cooldown: %[1]dh}}`
		l := follow(t, write(t, "", fmt.Sprintf(text, 1)))
		down, err := l.Guard("down")
		must(t, err)
		api, err := l.Gate("api")
		must(t, err)
		_ = down.Do(t.Context(), func(context.Context) error { return errors.New("down") })
		must(t, api.Do(t.Context(), "client", succeed))
		release, held := make(chan struct{}), make(chan error)
		go func() {
			held <- l.db.Do(t.Context(), func(ctx context.Context) error { <-release; return ctx.Err() })
		}()

		l.change(fmt.Sprintf(text, 2))
		if api.Config().Timeout != 2*time.Second || down.Config().Breaker.Cooldown != 2*time.Hour || l.db.Config().Timeout.Attempt != 2*time.Minute {
			t.Errorf("the change did not apply: %v", l.Stats().Err)
		}
		for want, got := range map[error]error{
			seawall.ErrOpen:        down.Do(t.Context(), succeed),
			seawall.ErrRateLimited: api.Do(t.Context(), "client", succeed),
			seawall.ErrFull:        l.db.Do(t.Context(), succeed),
		} {
			if !errors.Is(got, want) {
				t.Errorf("got %v, want %v", got, want)
			}
		}
		close(release)
		must(t, <-held)
		must(t, l.db.Do(t.Context(), succeed))
	})
}

func TestNoCallFailsWhileTheFileKeepsChanging(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		l := follow(t, write(t, "", limit(10)))
		var callers sync.WaitGroup
		for range 8 {
			callers.Go(func() {
				for range 500 {
					db, err := l.Guard("db")
					if err == nil {
						err = db.Do(t.Context(), func(ctx context.Context) error { time.Sleep(50 * time.Millisecond); return ctx.Err() })
					}
					if err != nil {
						t.Error(err)
						return
					}
				}
			})
		}
		for n := 11; n <= 20; n++ {
			l.change(limit(n))
			l.expect(n, "")
		}
		callers.Wait()
	})
}

func TestARefusedFileChangesNothingAndIsReportedOnce(t *testing.T) {
	for _, c := range []struct{ text, problem string }{
		{"", "the file is empty"},
		{"outbound:\n  db: {bulkhead: {lim", "not valid YAML"},
		{strings.TrimSuffix(limit(300), "00\n"), "4:15: the file looks cut off here"},
		{limit(7) + "  new: {retry: {attempts: -1}}", "5:27: outbound.new.retry.attempts"},
		{"outbound:\n  new:\n", "1:1: outbound.db: it is in use"},
		{limit(7) + "  new:\nstore: file:other.db", "6:8: store: a change of store takes a restart"},
		{limit(7) + "admin: 9901", "restart"},
	} {
		synctest.Test(t, func(t *testing.T) {
			l := follow(t, write(t, "", limit(300)))
			l.change(c.text)
			time.Sleep(time.Minute)
			l.expect(300, c.problem)
			if _, err := l.Guard("new"); err == nil {
				t.Error("a part of the file applied")
			}
			if age := l.Stats().Age; age < time.Minute {
				t.Errorf("the age is %v", age)
			}
			l.change(limit(8))
			l.expect(8, "")
			l.expectStates("unusable", "applied")
		})
	}
}

func TestAValidHalfOfAFileIsPassedOver(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		l := follow(t, write(t, "", limit(1)))
		write(t, l.path, "outbound:\n  db:\n")
		for before := l.Stats().Fetches; l.Stats().Fetches == before; {
			time.Sleep(10 * time.Millisecond)
			synctest.Wait()
		}
		l.expect(1, "")
		l.change(limit(2))
		l.expect(2, "")
		l.expectStates("applied")
	})
}

func TestAFileIsFollowedThroughARenameASwappedLinkAndAnAbsence(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		dir := t.TempDir()
		path := filepath.Join(dir, "seawall.yaml")
		mount := func(n int) { // as Kubernetes does
			must(t, os.Symlink(filepath.Dir(write(t, "", limit(n))), filepath.Join(dir, "..next")))
			must(t, os.Rename(filepath.Join(dir, "..next"), filepath.Join(dir, "..data")))
		}
		mount(1)
		must(t, os.Symlink("..data/seawall.yaml", path))
		l := follow(t, path)
		mount(2)
		settle()
		l.expect(2, "")
		must(t, os.Remove(path))
		settle()
		l.expect(2, "seawall.yaml")
		must(t, os.Rename(write(t, "", limit(3)), path))
		settle()
		l.expect(3, "")
		l.expectStates("applied", "unreadable", "applied")
	})
}

func TestNamesComeAndGoAndNewOnesAreObserved(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		l := follow(t, write(t, "", limit(1)+"  listed:\n"))
		var heard []string
		l.Observe(func(_ context.Context, e seawall.Event) {
			if e.Kind == seawall.Finished {
				heard = append(heard, e.Policy)
			}
		})
		if got := maps.Collect(l.Guards()); len(got) != 2 {
			t.Errorf("got %v", got)
		}
		l.change(limit(1) + "  added:\n")
		for _, guard := range l.Guards() {
			must(t, guard.Do(t.Context(), succeed))
		}
		if !slices.Equal(heard, []string{"added", "db"}) {
			t.Errorf("heard %v", heard)
		}
	})
}

func TestAHookCommitsOnlyWithTheWholeFile(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var committed []int
		l := follow(t, write(t, "", limit(1)), hidden.Option[policy.Option](func(o *policyfile.Options) {
			o.Hook = func(next policyfile.File) (func(), error) {
				n := next.Outbound["db"].Bulkhead.Limit
				if n == 13 {
					return nil, errors.New("unlucky")
				}
				return func() { committed = append(committed, n) }, nil
			}
		}))
		l.change(limit(13))
		l.expect(1, "unlucky")
		l.change("outbound: {}")
		l.expect(1, "in use")
		l.change(limit(2))
		if !slices.Equal(committed, []int{1, 2}) {
			t.Errorf("committed %v", committed)
		}
	})
}

func TestARefusedFileIsParsedOnce(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		l := follow(t, write(t, "", limit(1)))
		l.change(limit(-1))
		first, _ := errors.AsType[policy.Problems](l.Stats().Err)
		settle()
		later, _ := errors.AsType[policy.Problems](l.Stats().Err)
		if len(first) != 1 || len(later) != 1 || &first[0] != &later[0] {
			t.Errorf("%v was found afresh as %v", first, later)
		}
	})
}

func TestEveryWayThatAFileIsWrongGivesProblems(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		_, checked := policy.Check("f", []byte(limit(-1)))
		_, unopened := policy.Load(write(t, "", "store: file:keys.db"))
		errs := []error{checked, unopened}
		const whole = "outbound:\n  db:\n    max_hosts: 300\n"
		l := follow(t, write(t, "", whole))
		for _, text := range []string{limit(-1), "outbound: {}", whole + "store: file:keys.db", strings.TrimSuffix(whole, "0\n")} {
			l.change(text)
			errs = append(errs, l.Stats().Err)
		}
		for i, err := range errs {
			if p, _ := errors.AsType[policy.Problems](err); len(p) != 1 || p[0].Line == 0 || p[0].String() != err.Error() {
				t.Errorf("case %d gave %#v", i, err)
			}
		}
	})
}
