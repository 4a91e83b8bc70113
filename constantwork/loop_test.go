package constantwork_test

import (
	"context"
	"errors"
	"fmt"
	"io"
	"math"
	"net/netip"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/seawall-go/seawall"
	"github.com/seawall-go/seawall/constantwork"
	"github.com/seawall-go/seawall/internal/env"
	"github.com/seawall-go/seawall/internal/env/virtual"
)

const (
	ms  = time.Millisecond
	sec = time.Second
)

var errDown = errors.New("down")

// A world is virtual time for one test.
type world struct {
	*virtual.World
	ctx    *env.Context
	states []string // of the events, as "subject state"
}

func newWorld(t *testing.T, seed uint64, config env.Holder) *world {
	w := &world{World: virtual.New(seed)}
	w.ctx = w.Env().WithDeadline(context.Background(), env.Never)
	env.Attach(config, w.Env())
	t.Cleanup(w.Close)
	return w
}

type runner interface {
	Run(context.Context) error
	Observe(seawall.Observer)
}

func (w *world) start(r runner) {
	r.Observe(func(_ context.Context, e seawall.Event) {
		w.states = append(w.states, strings.TrimSpace(e.Route+" "+e.State))
	})
	w.Go(func() { _ = r.Run(w.ctx) })
}

func (w *world) now() time.Duration      { return time.Duration(w.Now()) }
func (w *world) advance(d time.Duration) { w.Run(w.Now().Add(d)) }

func (w *world) hang(ctx context.Context) error { return w.Env().Wait(ctx, nil, env.Never) }

// stall ignores every context.
func (w *world) stall(d time.Duration) { _ = w.Env().Sleep(context.Background(), d) }

func (w *world) wantStates(t *testing.T, want ...string) {
	t.Helper()
	if !slices.Equal(w.states, want) {
		t.Errorf("events %q, want %q", w.states, want)
	}
}

func must[T any](v T, err error) T {
	if err != nil {
		panic(err)
	}
	return v
}

func text(s string) io.ReadCloser { return io.NopCloser(strings.NewReader(s)) }
func accept([]byte) error         { return nil }

// rounds runs a loop with a period of 10s for 100s, and returns when each round began.
func rounds(t *testing.T, seed uint64, work func(w *world, n int)) (starts []time.Duration) {
	var config constantwork.PollerConfig
	w := newWorld(t, seed, &config)
	w.start(must(constantwork.NewPoller(config, func(context.Context) (io.ReadCloser, error) {
		starts = append(starts, w.now())
		work(w, len(starts))
		return text(""), nil
	}, accept)))
	w.advance(100 * sec)
	return starts
}

func TestRoundsKeepTheirPeriodAtARandomPhase(t *testing.T) {
	var phases [10]int
	for seed := range uint64(300) {
		starts := rounds(t, seed, func(w *world, n int) { w.stall(time.Duration(n) * 300 * ms) })
		if starts[0] != 0 || starts[1] < 5*sec || starts[1] >= 15*sec {
			t.Fatalf("seed %d: %v", seed, starts)
		}
		for i := 2; i < len(starts); i++ {
			if starts[i]-starts[i-1] != 10*sec {
				t.Fatalf("seed %d: %v", seed, starts)
			}
		}
		phases[starts[1]/sec%10]++
	}
	if slices.Min(phases[:]) < 15 {
		t.Errorf("loops in each second of the period: %v", phases)
	}
}

func TestMissedRoundsAreNotMadeUpFor(t *testing.T) {
	starts := rounds(t, 1, func(w *world, n int) {
		if n == 2 {
			w.stall(39 * sec)
		}
	})
	if starts[2]-starts[1] != 40*sec || starts[3]-starts[2] != 10*sec {
		t.Errorf("rounds began at %v", starts)
	}
}

func TestWorkIsTheSameWhenEverythingFails(t *testing.T) {
	hosts := []string{"a", "b", "c", "d", "e"}
	uses := map[string]func(t *testing.T, do func(context.Context, *world) error) *world{
		"poller": func(t *testing.T, do func(context.Context, *world) error) *world {
			var config constantwork.PollerConfig
			w := newWorld(t, 1, &config)
			w.start(must(constantwork.NewPoller(config, func(ctx context.Context) (io.ReadCloser, error) { return text(""), do(ctx, w) }, accept)))
			return w
		},
		"checker": func(t *testing.T, do func(context.Context, *world) error) *world {
			config := constantwork.CheckerConfig{Targets: hosts}
			w := newWorld(t, 1, &config)
			w.start(must(constantwork.NewChecker(config, func(ctx context.Context, _ string) error { return do(ctx, w) })))
			return w
		},
		"resolver": func(t *testing.T, do func(context.Context, *world) error) *world {
			var config constantwork.ResolverConfig
			w := newWorld(t, 1, &config)
			r := must(constantwork.NewResolver(config, func(ctx context.Context, _ string) ([]netip.Addr, error) { return addrs("127.0.0.1"), do(ctx, w) }))
			w.start(r)
			for _, host := range hosts {
				w.Go(func() {
					for w.Env().Sleep(w.ctx, sec) == nil {
						_, _ = r.Lookup(w.ctx, host)
					}
				})
			}
			return w
		},
	}
	for name, use := range uses {
		t.Run(name, func(t *testing.T) {
			count := func(result func(context.Context, *world) error) (n float64) {
				w := use(t, func(ctx context.Context, w *world) error { n++; return result(ctx, w) })
				w.advance(20 * time.Minute)
				w.ctx.Cancel()
				if w.advance(time.Minute); w.Busy() != 0 {
					t.Errorf("%d goroutines outlive Run", w.Busy())
				}
				return n
			}
			healthy := count(func(context.Context, *world) error { return nil })
			failing := count(func(context.Context, *world) error { return errDown })
			hanging := count(func(ctx context.Context, w *world) error { return w.hang(ctx) })
			t.Logf("healthy %v, failing %v, hanging %v", healthy, failing, hanging)
			if healthy < 120 || math.Abs(failing/healthy-1) > 0.05 || math.Abs(hanging/healthy-1) > 0.05 {
				t.Fail()
			}
		})
	}
}

func TestNewPeriodAppliesWithoutWaitingOutTheOld(t *testing.T) {
	config := constantwork.CheckerConfig{Targets: []string{"a"}, Period: math.MaxInt64}
	w := newWorld(t, 1, &config)
	c := must(constantwork.NewChecker(config, func(context.Context, string) error { return nil }))
	w.start(c)
	w.advance(time.Hour)
	config.Period = sec
	for range 1000 { // Nor do updates add rounds.
		if err := c.Update(config); err != nil {
			t.Fatal(err)
		}
		w.advance(10 * ms)
	}
	if n := c.Stats().Checks; n < 11 || n > 12 {
		t.Errorf("%d checks", n)
	}
}

func TestSecondRunIsRefused(t *testing.T) {
	var config constantwork.PollerConfig
	w := newWorld(t, 1, &config)
	p := must(constantwork.NewPoller(config, func(context.Context) (io.ReadCloser, error) { return text(""), nil }, accept))
	w.start(p)
	w.advance(0)
	if p.Run(w.ctx) == nil || p.Load(w.ctx) == nil || p.Stats().Fetches != 1 {
		t.Errorf("stats %+v", p.Stats())
	}
	w.ctx.Cancel()
	w.advance(0)
	if err := p.Run(w.ctx); !errors.Is(err, context.Canceled) {
		t.Errorf("after the first has returned: %v", err)
	}
}

func TestWrongConfigNamesEveryField(t *testing.T) {
	_, poller := constantwork.NewPoller(constantwork.PollerConfig{Period: 1, Timeout: -1, MaxBytes: -1}, constantwork.File("x"), accept)
	_, resolver := constantwork.NewResolver(constantwork.ResolverConfig{Period: sec, Timeout: sec, MaxAge: sec, MaxHosts: -1}, nil)
	_, checker := constantwork.NewChecker(constantwork.CheckerConfig{Targets: []string{"a", ""}, Period: -1, DownAfter: -1, UpAfter: -1}, constantwork.HTTPCheck(nil))
	_, noSource := constantwork.NewPoller(constantwork.PollerConfig{}, nil, accept)
	_, noCheck := constantwork.NewChecker(constantwork.CheckerConfig{}, nil)
	for _, c := range []struct {
		err  error
		want string
	}{
		{poller, "Period: Timeout: MaxBytes:"},
		{resolver, "Timeout: MaxAge: MaxHosts:"},
		{checker, "Targets[1]: Period: DownAfter: UpAfter:"},
		{noSource, "source"},
		{noCheck, "function"},
	} {
		for word := range strings.FieldsSeq(c.want) {
			if !strings.Contains(fmt.Sprint(c.err), word) {
				t.Errorf("%s is not in %v", word, c.err)
			}
		}
	}
}

func TestUnsetValuesFollowThoseThatAreSet(t *testing.T) {
	for _, config := range []constantwork.ResolverConfig{{}, {Timeout: time.Minute}, {MaxAge: 3 * sec}, {Period: 24 * time.Hour}, {Period: math.MaxInt64}} {
		once, err := config.Resolve()
		again, errAgain := once.Resolve()
		if err != nil || errAgain != nil || fmt.Sprint(once) != fmt.Sprint(again) {
			t.Errorf("%+v became %+v (%v), then %+v (%v)", config, once, err, again, errAgain)
		}
	}
}
