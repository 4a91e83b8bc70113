package outbound_test

import (
	"context"
	"errors"
	"slices"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/seawall-go/seawall"
	"github.com/seawall-go/seawall/breaker"
	"github.com/seawall-go/seawall/bulkhead"
	"github.com/seawall-go/seawall/fallback"
	"github.com/seawall-go/seawall/outbound"
	"github.com/seawall-go/seawall/ratelimit"
	"github.com/seawall-go/seawall/retry"
	"github.com/seawall-go/seawall/timeout"
)

// occupy starts a call that holds its permits for d.
func occupy(ctx context.Context, g *outbound.Guard, d time.Duration) {
	go g.Once(ctx, takes(d, nil)) //nolint:errcheck // Only its permits matter.
	synctest.Wait()
}

func TestAnOpenBreakerSpendsNoTokenAndARefusalIsNotRetried(t *testing.T) {
	config := outbound.Config{Name: "payments", RateLimit: ratelimit.Config{Rate: ratelimit.Per(1, time.Hour)}}
	run(t, config, func(t *testing.T, g *outbound.Guard) {
		_ = g.Force(breaker.Open)
		err := g.Do(t.Context(), succeed)
		if r, _ := errors.AsType[*seawall.Rejection](err); r == nil || r.Policy != "payments" || !errors.Is(err, seawall.ErrOpen) || !seawall.NeverRan(err) {
			t.Fatalf("got %v", err)
		}
		_ = g.Force(breaker.Closed)
		first, second := g.Do(t.Context(), succeed), g.Do(t.Context(), succeed)
		s := g.Stats()
		if first != nil || !errors.Is(second, seawall.ErrRateLimited) || s.Refused != (seawall.Refusals{Open: 1, RateLimited: 1}) || s.Breaker.Calls != 1 {
			t.Errorf("got %v and %v, %+v", first, second, s)
		}
	})
}

func TestBackoffHoldsNoSlot(t *testing.T) {
	config := outbound.Config{Bulkhead: bulkhead.Config{Limit: 1}, Retry: retry.Config{Base: time.Second, Jitter: retry.NoJitter}}
	run(t, config, func(t *testing.T, g *outbound.Guard) {
		go g.Do(t.Context(), fail) //nolint:errcheck // It is only there to back off.
		time.Sleep(500 * ms)
		if err := g.Do(t.Context(), succeed); err != nil {
			t.Error(err)
		}
	})
}

func TestWaitingCountsAgainstTheTotalAndNotTheAttempt(t *testing.T) {
	config := outbound.Config{
		Timeout:  timeout.Config{Attempt: time.Second, Total: 1700 * ms},
		Bulkhead: bulkhead.Config{Limit: 1, MaxWait: time.Hour},
	}
	run(t, config, func(t *testing.T, g *outbound.Guard) {
		occupy(t.Context(), g, 800*ms)
		if err := g.Do(t.Context(), takes(800*ms, nil)); err != nil {
			t.Fatal(err)
		}
		_, done, _ := outbound.Open(t.Context(), g, func(context.Context) (int, error) { return 0, nil })
		defer done(nil)
		start := time.Now()
		if err := g.Do(t.Context(), succeed); !errors.Is(err, seawall.ErrFull) || time.Since(start) != 1700*ms || g.Stats().Breaker.Failures != 0 {
			t.Errorf("after %v: %v, %+v", time.Since(start), err, g.Stats())
		}
	})
}

func TestUnderSteadyOverloadAWaitLeavesTimeToRun(t *testing.T) {
	for name, config := range map[string]outbound.Config{
		"leaky bucket": {RateLimit: ratelimit.Config{Rate: ratelimit.Per(600, time.Minute), Algorithm: ratelimit.LeakyBucket}},
		"token bucket": {RateLimit: ratelimit.Config{Rate: ratelimit.Per(10, time.Second), MaxWait: time.Hour}},
		"bulkhead":     {Bulkhead: bulkhead.Config{Limit: 2, MaxWait: time.Hour}},
	} {
		for _, patience := range []time.Duration{2 * time.Second, time.Hour} {
			run(t, config, func(t *testing.T, g *outbound.Guard) {
				for range 2400 { // two minutes at twice the 10 a second that can pass
					go g.Do(within(t, patience), takes(200*ms, nil)) //nolint:errcheck // Half must be refused.
					time.Sleep(50 * ms)
				}
				if s := g.Stats(); s.Succeeded < 1150 || s.Breaker.Opened != 0 {
					t.Errorf("%s, callers wait %v: %+v, %+v", name, patience, s.Counts, s.Breaker)
				}
			})
		}
	}
}

func TestACallerWhoReadsSlowlyDoesNotMakeTheDependencySlow(t *testing.T) {
	run(t, outbound.Config{Breaker: breaker.Config{Slow: time.Second}}, func(t *testing.T, g *outbound.Guard) {
		for _, answersIn := range []time.Duration{0, time.Second} {
			_, done, _ := outbound.Open(t.Context(), g, func(ctx context.Context) (int, error) { return 0, takes(answersIn, nil)(ctx) })
			time.Sleep(2 * time.Second)
			done(nil)
		}
		if s := g.Stats().Breaker; s.Calls != 2 || s.Slow != 1 {
			t.Errorf("the breaker heard %+v", s)
		}
	})
}

func TestARateLimitThrottlesAndCountsCost(t *testing.T) {
	config := outbound.Config{RateLimit: ratelimit.Config{Rate: ratelimit.Per(10, time.Second), MaxWait: time.Minute}}
	run(t, config, func(t *testing.T, g *outbound.Guard) {
		start := time.Now()
		for range 4 {
			if err := g.Do(outbound.With(t.Context(), outbound.Request{Cost: 5}), succeed); err != nil {
				t.Fatal(err)
			}
		}
		if s := g.Stats(); time.Since(start) != time.Second || s.Delayed != 2 || s.Latency.P99 > ms {
			t.Errorf("took %v, %+v", time.Since(start), s)
		}
	})
}

func TestWithOneOfThreeHungTheOtherTwoDoNotSuffer(t *testing.T) {
	config := outbound.Config{
		Bulkhead: bulkhead.Config{Partitions: map[string]int{"inventory": 20, "pricing": 15, "shipping": 15}},
		Timeout:  timeout.Config{Attempt: time.Minute},
	}
	run(t, config, func(t *testing.T, g *outbound.Guard) {
		for range 500 {
			occupy(outbound.With(t.Context(), outbound.Request{Partition: "inventory"}), g, time.Hour)
			for _, healthy := range []string{"pricing", "shipping"} {
				start := time.Now()
				err := g.Do(outbound.With(t.Context(), outbound.Request{Partition: healthy}), takes(10*ms, nil))
				if err != nil || time.Since(start) != 10*ms {
					t.Fatalf("%s: %v after %v", healthy, err, time.Since(start))
				}
			}
		}
		if s := g.Stats(); s.Bulkhead.InFlight != 20 || s.Refused.Full != 480 {
			t.Errorf("stats %+v", s)
		}
	})
}

func TestARequestReachesOneGuardDeep(t *testing.T) {
	run(t, outbound.Config{}, func(t *testing.T, outer *outbound.Guard) {
		inner := build(t, outbound.Config{Bulkhead: bulkhead.Config{Limit: 1}})
		err := outer.Do(outbound.With(t.Context(), outbound.Request{Weight: 100}), func(ctx context.Context) error {
			if held := outer.Stats().Bulkhead.InFlight; held != 100 {
				t.Errorf("it holds %d slots", held)
			}
			return inner.Do(ctx, succeed)
		})
		if err != nil {
			t.Error(err)
		}
	})
}

func TestAStreamIsTimedBySilenceAndTakesNoSlot(t *testing.T) {
	config := outbound.Config{Timeout: timeout.Config{Attempt: time.Second, Read: time.Minute}, MaxStreams: 1, Retry: noRetry}
	run(t, config, func(t *testing.T, g *outbound.Guard) {
		stream, start := outbound.With(t.Context(), outbound.Request{Stream: true}), time.Now()
		err := g.Do(stream, func(ctx context.Context) error {
			if second := g.Do(stream, succeed); !errors.Is(second, seawall.ErrFull) || g.Stats().Bulkhead.InFlight != 0 {
				t.Errorf("a second stream got %v, %+v", second, g.Stats())
			}
			for range 10 {
				time.Sleep(30 * time.Second)
				timeout.Progress(ctx)
			}
			return hang(ctx)
		})
		if timeoutKind(err) != seawall.ReadTimeout || time.Since(start) != 6*time.Minute {
			t.Errorf("after %v: %v", time.Since(start), err)
		}
		if err := g.Do(stream, takes(30*time.Second, nil)); err != nil || g.Stats().Latency.P99 != 0 {
			t.Errorf("got %v, %+v", err, g.Stats().Latency)
		}
	})
}

func TestAFallbackAnswersForATimeoutAndForWorkThatNeverRuns(t *testing.T) {
	run(t, outbound.Config{Bulkhead: bulkhead.Config{Limit: 1}}, func(t *testing.T, g *outbound.Guard) {
		plainer, _ := fallback.New(fallback.Config{})
		ask := func(fn func(context.Context) error) fallback.Answer[string] {
			answer, _ := fallback.Get(t.Context(), plainer, func(ctx context.Context) (string, error) {
				return outbound.Get(ctx, g, func(ctx context.Context) (string, error) { return "best", fn(ctx) })
			}, fallback.Default("plain"))
			return answer
		}
		late := ask(hang)
		occupy(t.Context(), g, time.Second)
		full := ask(func(context.Context) error { panic("the refused work ran") })
		if late.Value != "plain" || timeoutKind(late.Cause) != seawall.TotalTimeout || full.Value != "plain" || !errors.Is(full.Cause, seawall.ErrFull) {
			t.Errorf("got %+v and %+v", late, full)
		}
	})
}

func TestADryRunChangesNothingAndCountsWhatItWould(t *testing.T) {
	config := outbound.Config{
		DryRun:    true,
		Timeout:   timeout.Config{Attempt: time.Second},
		RateLimit: ratelimit.Config{Rate: ratelimit.Per(3, time.Hour)},
		Bulkhead:  bulkhead.Config{Limit: 1, MaxWait: time.Minute},
		Breaker:   breaker.Config{Consecutive: 2},
	}
	run(t, config, func(t *testing.T, g *outbound.Guard) {
		var kinds []seawall.EventKind
		g.Observe(func(_ context.Context, e seawall.Event) {
			if e.DryRun {
				kinds = append(kinds, e.Kind)
			}
		})
		runs, start := 0, time.Now()
		call := func(fn func(context.Context) error) error {
			return g.Do(t.Context(), func(ctx context.Context) error { runs++; return fn(ctx) })
		}
		errs := []error{
			call(func(ctx context.Context) error { // too slow, and fills the bulkhead
				if _, ok := ctx.Deadline(); ok {
					t.Error("it has a deadline")
				}
				return errors.Join(call(succeed), takes(time.Minute, nil)(ctx))
			}),
			call(fail),    // opens the breaker
			call(succeed), // meets it
		}
		time.Sleep(5 * time.Second)
		errs = append(errs, call(succeed)) // has no token
		if !slices.Equal(errs, []error{nil, errBoom, nil, nil}) || runs != 5 || time.Since(start) != 65*time.Second {
			t.Errorf("errors %v from %d runs in %v", errs, runs, time.Since(start))
		}
		s := g.Stats()
		if s.Refused != (seawall.Refusals{Open: 1, RateLimited: 1, Full: 1}) || s.TimedOut != 1 || s.Retry.Retried != 1 || !slices.Contains(kinds, seawall.Retried) {
			t.Errorf("stats %+v, events %v", s, kinds)
		}
	})
}

func TestUpdateKeepsStateAndAnObserverMayCallIt(t *testing.T) {
	config := outbound.Config{Breaker: breaker.Config{Consecutive: 1}, RateLimit: ratelimit.Config{Rate: ratelimit.Per(1, time.Hour)}}
	run(t, config, func(t *testing.T, g *outbound.Guard) {
		var kinds []seawall.EventKind
		g.Observe(func(_ context.Context, e seawall.Event) {
			kinds = append(kinds, e.Kind)
			g.Stats()
			if err := g.Update(config); err != nil {
				t.Error(err)
			}
		})
		err := g.Do(t.Context(), fail)
		want := []seawall.EventKind{seawall.StateChanged, seawall.Retried, seawall.Refused, seawall.Finished}
		if !errors.Is(err, seawall.ErrOpen) || !slices.Equal(kinds, want) || g.Stats().Failed != 1 {
			t.Errorf("got %v, events %v", err, kinds)
		}
		time.Sleep(time.Minute)
		if err := g.Do(t.Context(), succeed); !errors.Is(err, seawall.ErrRateLimited) {
			t.Errorf("the token came back: %v", err)
		}
	})
}

func TestAWrongConfigNamesEveryFieldAndChangesNothing(t *testing.T) {
	g := build(t, outbound.Config{Name: "before"})
	err := g.Update(outbound.Config{
		Name: "after", MaxStreams: -1, Timeout: timeout.Config{Attempt: -1}, Retry: retry.Config{Attempts: -1},
		RateLimit: ratelimit.Config{Key: "ip"}, Bulkhead: bulkhead.Config{Limit: -1}, Breaker: breaker.Config{FailureRatio: 50},
	})
	for _, field := range []string{"MaxStreams:", "Timeout.Attempt:", "Retry.Attempts:", "RateLimit.Key:", "Bulkhead.Limit:", "Breaker.FailureRatio:"} {
		if err == nil || !strings.Contains(err.Error(), field) {
			t.Errorf("%q is not in: %v", field, err)
		}
	}
	if g.Stats().Name != "before" {
		t.Error("it was applied")
	}
}

func TestHostsHaveTheirOwnStateInABoundedSet(t *testing.T) {
	config := outbound.Config{Name: "hooks", MaxHosts: 2, Breaker: breaker.Config{Consecutive: 1}, Retry: noRetry}
	run(t, config, func(t *testing.T, g *outbound.Guard) {
		var opened string
		g.Observe(func(_ context.Context, e seawall.Event) {
			if e.Kind == seawall.StateChanged {
				opened = e.Policy
			}
		})
		a, b := g.Host("a"), g.Host("b")
		_ = a.Do(t.Context(), fail)
		if err := b.Do(t.Context(), succeed); err != nil || opened != "hooks/a" {
			t.Errorf("b got %v; %q opened", err, opened)
		}
		config.MaxStreams = 7
		if err := g.Update(config); err != nil || a.Config().MaxStreams != 7 {
			t.Errorf("the update did not reach a: %v", err)
		}
		if g.Host("a") != a || g.Host("c") == nil || g.Host("a") != a || g.Host("b") == b {
			t.Error("it did not forget the host used longest ago")
		}
		_ = g.Force(breaker.Open)
		g.Host("d")
		for _, host := range g.Hosts() {
			if s := host.Stats(); !s.Breaker.Forced || len(g.Hosts()) != 2 {
				t.Errorf("%s of %d is not held open", s.Name, len(g.Hosts()))
			}
		}
	})
}

func TestAHealthyCallAllocatesOnceAndAtMostSevenTimesWithDone(t *testing.T) {
	g := build(t, outbound.Config{RateLimit: ratelimit.Config{Rate: ratelimit.Per(1_000_000, time.Second)}})
	for watch, want := range map[bool]float64{false: 1, true: 7} {
		got := testing.AllocsPerRun(200, func() {
			local := 0 // would escape if the closure did
			_, _ = outbound.Get(context.Background(), g, func(ctx context.Context) (int, error) {
				if local++; watch {
					ctx.Done()
				}
				return local, nil
			})
		})
		if got > want {
			t.Errorf("with Done %v: %v allocations", watch, got)
		}
	}
}
