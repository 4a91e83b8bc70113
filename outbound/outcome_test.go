package outbound_test

import (
	"context"
	"database/sql"
	"errors"
	"math"
	"math/rand/v2"
	"testing"
	"time"

	"github.com/seawall-go/seawall"
	"github.com/seawall-go/seawall/breaker"
	"github.com/seawall-go/seawall/fallback"
	"github.com/seawall-go/seawall/inbound"
	"github.com/seawall-go/seawall/outbound"
	"github.com/seawall-go/seawall/retry"
	"github.com/seawall-go/seawall/timeout"
)

func TestTheTableOfOutcomes(t *testing.T) {
	for name, c := range map[string]struct {
		fn              func(context.Context) error
		do, once        int // runs
		calls, failures int // that the breaker hears of from Once
		neverRan        bool
	}{
		"success":           {succeed, 1, 1, 1, 0, false},
		"permanent":         {takes(0, seawall.Permanent(errBoom)), 1, 1, 1, 0, false},
		"error":             {fail, 3, 1, 1, 1, false},
		"timeout":           {hang, 3, 1, 1, 1, false},
		"not started":       {takes(0, seawall.NotStarted(errBoom)), 3, 3, 3, 3, true},
		"blameless":         {takes(0, seawall.Blameless(errBoom)), 3, 1, 0, 0, false},
		"both":              {takes(0, seawall.Blameless(seawall.NotStarted(errBoom))), 3, 3, 0, 0, true},
		"both, again":       {takes(0, seawall.NotStarted(seawall.Blameless(errBoom))), 3, 3, 0, 0, true},
		"outer mark":        {takes(0, seawall.Blameless(seawall.Permanent(errBoom))), 3, 1, 0, 0, false},
		"inner mark":        {takes(0, seawall.Permanent(seawall.Blameless(errBoom))), 1, 1, 1, 0, false},
		"half blamed":       {takes(0, errors.Join(seawall.Blameless(errBoom), sql.ErrConnDone)), 3, 1, 1, 1, false},
		"blameless timeout": {func(ctx context.Context) error { return seawall.Blameless(hang(ctx)) }, 3, 1, 0, 0, false},
		"refusal":           {takes(0, &seawall.Rejection{Reason: seawall.ErrOpen}), 1, 1, 0, 0, false},
	} {
		run(t, outbound.Config{}, func(t *testing.T, g *outbound.Guard) {
			var do, once int
			err := g.Once(t.Context(), func(ctx context.Context) error { once++; return c.fn(ctx) })
			heard := g.Stats().Breaker
			_ = g.Do(t.Context(), func(ctx context.Context) error { do++; return c.fn(ctx) })
			if do != c.do || once != c.once || heard.Calls != c.calls || heard.Failures != c.failures || seawall.NeverRan(err) != c.neverRan {
				t.Errorf("%s: Do ran %d times, Once %d; the breaker heard %+v; never ran: %v", name, do, once, heard, seawall.NeverRan(err))
			}
		})
	}
}

func TestTheClassifierOutlivesAnUpdateAndLeavesTheErrorRecognisable(t *testing.T) {
	run(t, outbound.Config{}, func(t *testing.T, g *outbound.Guard) {
		g.Classify(seawall.Permanent)
		if err := g.Update(outbound.Config{MaxHosts: 5}); err != nil {
			t.Fatal(err)
		}
		err := g.Do(t.Context(), takes(0, sql.ErrNoRows))
		if s := g.Stats(); !errors.Is(err, sql.ErrNoRows) || err.Error() != sql.ErrNoRows.Error() || s.Succeeded != 1 || s.Retry.Retried != 0 {
			t.Errorf("got %#v, %+v", err, s)
		}
	})
}

func TestAClassifiedAnswerIsAnAnswerToWhateverStandsOutside(t *testing.T) {
	type query = func(context.Context) (string, error)
	for name, verb := range map[string]func(context.Context, *outbound.Guard, query) (string, error){
		"Get": outbound.Get[string],
		"Hedge": func(ctx context.Context, g *outbound.Guard, fn query) (string, error) {
			return outbound.Hedge(ctx, g, fn, nil)
		},
		"Open": func(ctx context.Context, g *outbound.Guard, fn query) (string, error) {
			row, done, err := outbound.Open(ctx, g, fn)
			done(nil)
			return row, err
		},
	} {
		run(t, outbound.Config{}, func(t *testing.T, db *outbound.Guard) {
			db.Classify(seawall.Permanent)
			outer, runs := build(t, outbound.Config{}), 0
			gate, _ := inbound.New(inbound.Config{})
			page, _ := fallback.New(fallback.Config{})
			rows, _ := fallback.NewCache[int, string](fallback.CacheConfig{})
			rows.Store(1, "deleted")
			err := gate.Do(t.Context(), "", func(ctx context.Context) error {
				_, err := fallback.Get(ctx, page, func(ctx context.Context) (string, error) {
					return outbound.Get(ctx, outer, func(ctx context.Context) (string, error) {
						return verb(ctx, db, func(context.Context) (string, error) { runs++; return "", sql.ErrNoRows })
					})
				}, rows.LastGood(1))
				return err
			})
			if !errors.Is(err, sql.ErrNoRows) || runs != 1 || rows.Stats().Keys != 0 || outer.Stats().Succeeded != 1 || gate.Stats().Succeeded != 1 {
				t.Errorf("%s: got %v after %d runs; %+v, %+v, %+v", name, err, runs, rows.Stats(), outer.Stats().Counts, gate.Stats().Counts)
			}
		})
	}
}

func TestAnErrorClassifiedAsBlamelessIsBlamelessToWhateverStandsOutside(t *testing.T) {
	run(t, outbound.Config{}, func(t *testing.T, g *outbound.Guard) {
		g.Classify(seawall.Blameless)
		for range 50 {
			if err := g.Do(t.Context(), fail); !errors.Is(err, errBoom) || seawall.OutcomeOf(err) != seawall.Ignored {
				t.Fatalf("got %v, which is a %s", err, seawall.OutcomeOf(err))
			}
		}
		if s := g.Stats(); s.Ignored != 50 || s.Breaker.Calls != 0 {
			t.Errorf("got %+v", s)
		}
	})
}

func TestATimeoutAfterABlamelessErrorIsAFailureThatMatchesBoth(t *testing.T) {
	run(t, outbound.Config{}, func(t *testing.T, g *outbound.Guard) {
		next := takes(0, seawall.Blameless(errBoom))
		err := g.Do(t.Context(), func(ctx context.Context) error {
			defer func() { next = hang }()
			return next(ctx)
		})
		if !errors.Is(err, errBoom) || !errors.Is(err, context.DeadlineExceeded) || seawall.OutcomeOf(err) != seawall.Failure {
			t.Errorf("got %v, which is a %s", err, seawall.OutcomeOf(err))
		}
	})
}

func TestAnInnerCallThatNeverRanDoesNotMakeTheOuterOneSafeToRepeat(t *testing.T) {
	run(t, outbound.Config{}, func(t *testing.T, outer *outbound.Guard) {
		inner, charged := build(t, outbound.Config{}), 0
		err := outer.Once(t.Context(), func(ctx context.Context) error {
			charged++
			return inner.Do(ctx, takes(0, seawall.NotStarted(errBoom)))
		})
		if charged != 1 || seawall.NeverRan(err) || !errors.Is(err, errBoom) {
			t.Errorf("charged %d times; never ran: %v; %v", charged, seawall.NeverRan(err), err)
		}
	})
}

func TestTheMarksOnACausePassedToCancelSayNothingOfThisCall(t *testing.T) {
	for _, cause := range []error{seawall.NotStarted(errBoom), seawall.Permanent(errBoom), &seawall.Rejection{Reason: seawall.ErrOpen}} {
		run(t, outbound.Config{}, func(t *testing.T, g *outbound.Guard) {
			ctx, cancel := context.WithCancelCause(t.Context())
			err := g.Once(ctx, func(ctx context.Context) error {
				cancel(cause) // as a sibling in an errgroup does
				return context.Cause(ctx)
			})
			if seawall.NeverRan(err) || !errors.Is(err, context.Canceled) || g.Stats().Breaker.Calls != 0 {
				t.Errorf("got %v; never ran: %v; %+v", err, seawall.NeverRan(err), g.Stats().Breaker)
			}
		})
	}
}

func TestAPatternThatRanOtherWorkDoesNotPassOnThatACallNeverRan(t *testing.T) {
	run(t, outbound.Config{}, func(t *testing.T, g *outbound.Guard) {
		_ = g.Force(breaker.Open)
		refused := func(ctx context.Context) (int, error) { return 0, g.Do(ctx, succeed) }
		limits, _ := timeout.New(timeout.Config{})
		page, _ := fallback.New(fallback.Config{})
		for _, err := range []error{
			limits.Do(t.Context(), func(ctx context.Context) error { return g.Do(ctx, succeed) }),
			page.Gather(t.Context(), fallback.Essential("refused", nil, refused)),
		} {
			if !errors.Is(err, seawall.ErrOpen) || seawall.NeverRan(err) {
				t.Errorf("got %v; never ran: %v", err, seawall.NeverRan(err))
			}
		}
	})
}

func TestTheLastRealErrorOutlivesWhateverStopsTheRetries(t *testing.T) {
	for name, c := range map[string]struct {
		config outbound.Config
		ctx    func(*testing.T) context.Context
		also   error
	}{
		"the breaker":  {outbound.Config{Breaker: breaker.Config{Consecutive: 1}}, (*testing.T).Context, seawall.ErrOpen},
		"timeouts":     {outbound.Config{}, (*testing.T).Context, context.DeadlineExceeded},
		"the deadline": {outbound.Config{}, func(t *testing.T) context.Context { return within(t, time.Second) }, context.DeadlineExceeded},
		"cancellation": {outbound.Config{}, func(t *testing.T) context.Context { return cancelledAfter(t, time.Second) }, context.Canceled},
	} {
		run(t, c.config, func(t *testing.T, g *outbound.Guard) {
			err := g.Do(c.ctx(t), inTurn(fail, hang))
			if !errors.Is(err, errBoom) || !errors.Is(err, c.also) || seawall.NeverRan(err) {
				t.Errorf("%s: %v; never ran: %v", name, err, seawall.NeverRan(err))
			}
		})
	}
}

func TestEachTimeoutSaysWhichItWas(t *testing.T) {
	config := outbound.Config{Timeout: timeout.Config{Attempt: time.Second, Total: 1500 * ms}}
	run(t, config, func(t *testing.T, g *outbound.Guard) {
		attempt := g.Once(t.Context(), hang)
		start := time.Now()
		total := g.Do(t.Context(), hang)
		took := time.Since(start)
		caller := g.Do(within(t, 10*ms), hang)
		if timeoutKind(attempt) != seawall.AttemptTimeout || timeoutKind(total) != seawall.TotalTimeout || timeoutKind(caller) != seawall.CallerTimeout || took != 1500*ms {
			t.Errorf("got %v; %v after %v; %v", attempt, total, took, caller)
		}
	})
}

func TestWorkWhoseContextHasEndedNeverStarts(t *testing.T) {
	run(t, outbound.Config{}, func(t *testing.T, g *outbound.Guard) {
		err := g.Do(within(t, 0), func(context.Context) error { panic("it started") })
		if timeoutKind(err) != seawall.CallerTimeout || !seawall.NeverRan(err) || g.Stats().Ignored != 1 {
			t.Errorf("got %v, %+v", err, g.Stats())
		}
	})
}

func TestRaisingOnlyTheAttemptTimeoutWorks(t *testing.T) {
	for _, attempt := range []time.Duration{90 * time.Second, math.MaxInt64} {
		run(t, outbound.Config{Timeout: timeout.Config{Attempt: attempt}, Breaker: breaker.Config{Probes: 1}}, func(t *testing.T, g *outbound.Guard) {
			if err := g.Do(t.Context(), inTurn(takes(time.Minute, errBoom), takes(time.Minute, nil))); err != nil {
				t.Error(err)
			}
			if window := g.Config().Breaker.Window; window < 180*time.Second {
				t.Errorf("the breaker's window is %v", window)
			}
		})
	}
}

func TestACallerWhoLeavesTeachesNothing(t *testing.T) {
	run(t, outbound.Config{Breaker: breaker.Config{Consecutive: 3}}, func(t *testing.T, g *outbound.Guard) {
		_ = g.Do(t.Context(), takes(100*ms, nil))
		before := g.Stats().Latency
		for range 200 {
			err := g.Do(cancelledAfter(t, ms), func(ctx context.Context) error {
				<-ctx.Done()
				return errors.New("the driver's own word for it")
			})
			if !errors.Is(err, context.Canceled) {
				t.Fatalf("got %v", err)
			}
		}
		if s := g.Stats(); s.Latency != before || s.TimedOut != 0 || s.Ignored != 200 || s.Breaker.Calls != 1 {
			t.Errorf("stats %+v", s)
		}
	})
}

func TestACallersDeadlineCountsOnlyIfItWasAmple(t *testing.T) {
	for _, warm := range []bool{false, true} {
		run(t, outbound.Config{}, func(t *testing.T, g *outbound.Guard) {
			if warm {
				_ = g.Do(t.Context(), takes(20*ms, nil))
			}
			for range 1000 {
				_ = g.Do(within(t, ms), takes(20*ms, nil))
			}
			impatient := g.Stats().Breaker
			for range 20 {
				_ = g.Do(within(t, time.Second), hang)
			}
			if hung := g.Stats().Breaker; impatient.Failures != 0 || hung.Opened != 1 {
				t.Errorf("warm %v: after impatient callers %+v, after a hang %+v", warm, impatient, hung)
			}
		})
	}
}

func TestTheDefaultBreakerStaysClosedForAnHourAtAFifthFailing(t *testing.T) {
	run(t, outbound.Config{}, func(t *testing.T, g *outbound.Guard) {
		chance := rand.New(rand.NewPCG(1, 1))
		for range 360_000 {
			fn := succeed
			if chance.IntN(5) == 0 {
				fn = fail
			}
			_ = g.Once(t.Context(), fn)
			time.Sleep(10 * ms)
		}
		if s := g.Stats(); s.Breaker.Opened != 0 || s.Failed < 70_000 {
			t.Errorf("stats %+v", s)
		}
	})
}

func TestTheDefaultBreakerOpensWithin30SecondsAtOneCallASecond(t *testing.T) {
	for name, dead := range map[string]func(context.Context) error{"failing": fail, "hung": hang} {
		run(t, outbound.Config{}, func(t *testing.T, g *outbound.Guard) {
			for range 30 {
				go g.Do(t.Context(), dead) //nolint:errcheck // They all fail.
				time.Sleep(time.Second)
			}
			if g.Stats().Breaker.Opened == 0 {
				t.Errorf("%s: %+v", name, g.Stats().Breaker)
			}
		})
	}
}

func TestAGuardsAdaptiveTimeoutFollowsADependencyThatSlows(t *testing.T) {
	config := outbound.Config{Timeout: timeout.Config{Adaptive: true}, Retry: retry.Config{Off: true}}
	run(t, config, func(t *testing.T, g *outbound.Guard) {
		for _, work := range []time.Duration{100 * ms, time.Second} {
			for range 3000 {
				go g.Do(t.Context(), takes(work, nil)) //nolint:errcheck // Some must time out.
				time.Sleep(20 * ms)
			}
			if got := g.Stats().AttemptTimeout; got < work*3/2 || got > work*17/10 || g.Do(t.Context(), takes(work, nil)) != nil {
				t.Errorf("work of %v: the timeout is %v", work, got)
			}
		}
	})
}
