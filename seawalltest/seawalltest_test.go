package seawalltest_test

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"math"
	"runtime"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/seawall-go/seawall"
	"github.com/seawall-go/seawall/outbound"
	"github.com/seawall-go/seawall/retry"
	"github.com/seawall-go/seawall/seawalltest"
)

var errDown = errors.New("down")

func newGuard(t *testing.T, config outbound.Config) *outbound.Guard {
	t.Helper()
	guard, err := outbound.New(config)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() {
		if held := guard.Stats().Bulkhead.InFlight; held != 0 {
			t.Errorf("%d slots are still held", held)
		}
	})
	return guard
}

// work counts its runs, and the results that were closed.
type work struct{ runs, closed int }

func (w *work) do(context.Context) error { w.runs++; return nil }

func (w *work) get(context.Context) (*work, error) { w.runs++; return w, nil }

func (w *work) Close() { w.closed++ }

func TestTheGuardReactsToEachFaultAsToARealOne(t *testing.T) {
	type fault = seawalltest.Fault
	for name, c := range map[string]struct {
		fault      fault
		once       bool
		want       error
		runs, hits int
		atLeast    time.Duration
	}{
		"an error is retried":                 {fault: fault{Err: errDown}, want: errDown, hits: 3},
		"a passing error is overcome":         {fault: fault{Err: errDown, Times: 2}, runs: 1, hits: 2},
		"Once does not repeat an error":       {fault: fault{Err: errDown}, once: true, want: errDown, hits: 1},
		"Once repeats what never began":       {fault: fault{Err: seawall.NotStarted(errDown), Times: 1}, once: true, runs: 1, hits: 1},
		"an answer is not retried":            {fault: fault{Err: seawall.Permanent(errDown)}, want: errDown, hits: 1},
		"a delay passes":                      {fault: fault{Delay: 3 * time.Second}, runs: 1, hits: 1, atLeast: 3 * time.Second},
		"a long delay times out":              {fault: fault{Delay: time.Hour}, once: true, want: context.DeadlineExceeded, hits: 1, atLeast: 10 * time.Second},
		"a hang times out, and is retried":    {fault: fault{Hang: true, Times: 1}, runs: 1, hits: 1, atLeast: 10 * time.Second},
		"a lost reply makes Do run twice":     {fault: fault{LoseReply: true, Times: 1}, runs: 2, hits: 1},
		"a lost reply leaves Once at one run": {fault: fault{LoseReply: true}, once: true, want: seawalltest.ErrInjected, runs: 1, hits: 1},
		"a reply that never comes":            {fault: fault{LoseReply: true, Hang: true}, once: true, want: context.DeadlineExceeded, runs: 1, hits: 1, atLeast: 10 * time.Second},
	} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				guard, w, start := newGuard(t, outbound.Config{}), new(work), time.Now()
				injection, verb := seawalltest.Inject(t, guard, c.fault), guard.Do
				if c.once {
					verb = guard.Once
				}
				err := verb(t.Context(), w.do)
				if took := time.Since(start); !errors.Is(err, c.want) || w.runs != c.runs || injection.Hits() != c.hits || took < c.atLeast || took > c.atLeast+time.Second {
					t.Errorf("got %v after %v, with %d runs and %d hits", err, took, w.runs, injection.Hits())
				}
			})
		})
	}
}

func TestAResultWhoseReplyIsLostIsFreed(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		guard, opened, hedged := newGuard(t, outbound.Config{}), new(work), new(work)
		seawalltest.Inject(t, guard, seawalltest.Fault{LoseReply: true, Times: 1})
		_, done, err := outbound.Open(t.Context(), guard, opened.get)
		if done(nil); err != nil || *opened != (work{runs: 2, closed: 1}) {
			t.Errorf("Open: %v, %+v", err, opened)
		}
		seawalltest.Inject(t, guard, seawalltest.Fault{LoseReply: true, Times: 1})
		if _, err := outbound.Hedge(t.Context(), guard, hedged.get, (*work).Close); err != nil || *hedged != (work{runs: 2, closed: 1}) {
			t.Errorf("Hedge: %v, %+v", err, hedged)
		}
	})
}

func TestTheBreakerOpensAndClosesAgainWhenTheFaultIsRemoved(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		guard, w := newGuard(t, outbound.Config{}), new(work)
		down := seawalltest.Inject(t, guard, seawalltest.Fault{Err: errDown})
		for range 20 {
			_ = guard.Once(t.Context(), w.do)
		}
		if err := guard.Once(t.Context(), w.do); !errors.Is(err, seawall.ErrOpen) {
			t.Fatalf("after 20 failures: %v", err)
		}
		down.Remove()
		time.Sleep(time.Second)
		if err := guard.Once(t.Context(), w.do); err != nil || w.runs != 1 {
			t.Errorf("after the fault: %v, with %d runs", err, w.runs)
		}
	})
}

func TestRemovingAHangLetsItsAttemptsGoOn(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		guard, w, start := newGuard(t, outbound.Config{}), new(work), time.Now()
		time.AfterFunc(time.Second, seawalltest.Inject(t, guard, seawalltest.Fault{Hang: true}).Remove)
		if err := guard.Once(t.Context(), w.do); err != nil || w.runs != 1 || time.Since(start) != time.Second {
			t.Errorf("got %v after %v, with %d runs", err, time.Since(start), w.runs)
		}
	})
}

func TestFaultsFollowOneAnotherReachHostsAndEndWithTheirTest(t *testing.T) {
	guard, w := newGuard(t, outbound.Config{}), new(work)
	t.Run("with faults", func(t *testing.T) {
		seawalltest.Inject(t, guard, seawalltest.Fault{Err: errDown, Times: 1})
		seawalltest.Inject(t, guard, seawalltest.Fault{Err: seawalltest.ErrInjected})
		if first, second := guard.Once(t.Context(), w.do), guard.Host("a").Once(t.Context(), w.do); !errors.Is(first, errDown) || !errors.Is(second, seawalltest.ErrInjected) {
			t.Errorf("got %v and %v", first, second)
		}
	})
	if err := guard.Once(t.Context(), w.do); err != nil || w.runs != 1 {
		t.Errorf("after the test: %v, with %d runs", err, w.runs)
	}
}

func TestARatioTakesTheSameAttemptsOnEveryRun(t *testing.T) {
	run := func() (failed string) {
		guard := newGuard(t, outbound.Config{Retry: retry.Config{Off: true}})
		seawalltest.Inject(t, guard, seawalltest.Fault{Err: errDown, Ratio: 0.3})
		for range 1000 {
			failed += fmt.Sprint(guard.Do(t.Context(), new(work).do))
		}
		return failed
	}
	first := run()
	if n := strings.Count(first, "down"); n < 250 || n > 350 || run() != first {
		t.Errorf("%d of 1,000 failed, or another run differed", n)
	}
}

// A failing notes why a test was ended.
type failing struct {
	testing.TB
	message string
}

func (f *failing) Fatal(args ...any) { f.Fatalf("%v", args...) }

func (f *failing) Fatalf(format string, args ...any) {
	f.message = fmt.Sprintf(format, args...)
	runtime.Goexit()
}

func TestAMistakeFailsTheTestAndSaysWhatToDo(t *testing.T) {
	guard := newGuard(t, outbound.Config{})
	guards := maps.All(map[string]*outbound.Guard{"payments": guard})
	if seawalltest.Guard(t, guards, "payments") != guard {
		t.Error("the name gave another guard")
	}
	for want, mistake := range map[string]func(testing.TB){
		"does nothing":             func(t testing.TB) { seawalltest.Inject(t, guard, seawalltest.Fault{Times: 1}) },
		"negative":                 func(t testing.TB) { seawalltest.Inject(t, guard, seawalltest.Fault{Delay: -1}) },
		"Ratio is 50":              func(t testing.TB) { seawalltest.Inject(t, guard, seawalltest.Fault{Hang: true, Ratio: 50}) },
		"Ratio is NaN":             func(t testing.TB) { seawalltest.Inject(t, guard, seawalltest.Fault{Hang: true, Ratio: math.NaN()}) },
		"the guard is nil":         func(t testing.TB) { seawalltest.Inject(t, nil, seawalltest.Fault{Hang: true}) },
		`choose from ["payments"]`: func(t testing.TB) { seawalltest.Guard(t, guards, "payment") },
	} {
		f, ended := &failing{TB: t}, make(chan struct{})
		go func() {
			defer close(ended)
			mistake(f)
		}()
		if <-ended; !strings.Contains(f.message, want) {
			t.Errorf("got %q, want %q", f.message, want)
		}
	}
}
