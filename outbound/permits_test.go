package outbound_test

import (
	"context"
	"errors"
	"sync"
	"testing"
	"time"

	"pgregory.net/rapid"

	"github.com/seawall-go/seawall"
	"github.com/seawall-go/seawall/breaker"
	"github.com/seawall-go/seawall/bulkhead"
	"github.com/seawall-go/seawall/outbound"
	"github.com/seawall-go/seawall/ratelimit"
	"github.com/seawall-go/seawall/retry"
	"github.com/seawall-go/seawall/timeout"
)

func bug(context.Context) error { panic("bug") }

func TestPanicsReachTheCallerAndReturnThePermits(t *testing.T) {
	run(t, outbound.Config{Bulkhead: bulkhead.Config{Limit: 2}}, func(t *testing.T, g *outbound.Guard) {
		for range 2 {
			if got := panicOf(func() { _ = g.Do(t.Context(), bug) }); got != "bug" {
				t.Fatalf("recovered %v", got)
			}
		}
		if err := g.Do(t.Context(), succeed); err != nil || g.Stats().Failed != 2 {
			t.Errorf("got %v, %+v", err, g.Stats())
		}
	})
}

func TestAfterTheOnlyProbePanicsAnotherIsAdmitted(t *testing.T) {
	run(t, outbound.Config{Breaker: breaker.Config{Consecutive: 1, Probes: 1}}, func(t *testing.T, g *outbound.Guard) {
		for range 2 {
			if panicOf(func() { _ = g.Do(t.Context(), bug) }) == nil {
				t.Fatal("it was refused")
			}
			time.Sleep(5 * time.Second)
		}
		if err := g.Do(t.Context(), succeed); err != nil {
			t.Error(err)
		}
	})
}

func TestAnOpenAttemptLivesUntilDone(t *testing.T) {
	run(t, outbound.Config{}, func(t *testing.T, g *outbound.Guard) {
		ctx, done, err := outbound.Open(t.Context(), g, func(ctx context.Context) (context.Context, error) { return ctx, inTurn(fail, succeed)(ctx) })
		time.Sleep(time.Second)
		if s := g.Stats(); err != nil || ctx.Err() != nil || s.Bulkhead.InFlight != 1 || s.Succeeded+s.Failed != 0 {
			t.Fatalf("before done: %v, %v, %+v", err, ctx.Err(), s)
		}
		done(errBoom)
		done(nil)
		if s := g.Stats(); ctx.Err() == nil || s.Failed != 1 || s.Succeeded != 0 || s.Breaker.Failures != 2 {
			t.Errorf("after done: %v, %+v", ctx.Err(), s)
		}
		_, done, err = outbound.Open(t.Context(), g, func(context.Context) (int, error) { return 0, seawall.Permanent(errBoom) })
		if done(nil); !errors.Is(err, errBoom) {
			t.Errorf("got %v", err)
		}
	})
}

// The bubble fails the test if a goroutine is left, and run if a permit is.
func TestNothingIsLostUnderRandomCancellationAndPanics(t *testing.T) {
	type plan struct {
		Verb, Start, Patience int
		Cancel, Stream        bool
		Steps                 [3]struct{ Millis, Ending int }
	}
	rapid.Check(t, func(r *rapid.T) {
		limit := rapid.IntRange(1, 4).Draw(r, "limit")
		config := outbound.Config{
			Timeout:    timeout.Config{Attempt: 30 * ms, Total: 70 * ms, Read: 30 * ms},
			Retry:      retry.Config{Base: 5 * ms, Hedge: retry.HedgeConfig{After: 10 * ms}},
			RateLimit:  ratelimit.Config{Rate: ratelimit.Per(5, 10*ms), MaxWait: 10 * ms},
			Bulkhead:   bulkhead.Config{Limit: limit, MaxWait: 20 * ms},
			Breaker:    breaker.Config{Consecutive: 4, Cooldown: 10 * ms, Probes: 1},
			MaxStreams: 2,
		}
		plans := rapid.SliceOfN(rapid.Make[plan](), 1, 30).Draw(r, "plans")
		mod := func(n, m int) int { return int(uint(n) % uint(m)) }
		millis := func(n, m int) time.Duration { return time.Duration(mod(n, m)) * ms }
		run(t, config, func(t *testing.T, g *outbound.Guard) {
			g.Observe(func(_ context.Context, e seawall.Event) {
				if e.Kind == seawall.TimedOut || e.Kind == seawall.Delayed || e.Kind == seawall.Queued && e.Duration < 5*ms {
					panic("the observer's bug")
				}
			})
			var callers sync.WaitGroup
			for _, p := range plans {
				fn := func(ctx context.Context) (int, error) {
					if held := g.Stats().Bulkhead.InFlight; held > limit {
						t.Errorf("%d slots of %d are held", held, limit)
					}
					step := p.Steps[retry.Attempt(ctx)-1]
					ending := mod(step.Ending, 5)
					err := takes(millis(step.Millis, 40), []error{nil, nil, errBoom, seawall.NotStarted(errBoom), nil}[ending])(ctx)
					if ending == 4 && err == nil {
						panic("bug")
					}
					return 0, err
				}
				callers.Go(func() {
					time.Sleep(millis(p.Start, 100))
					ctx := within(t, millis(p.Patience, 100))
					if p.Cancel {
						ctx = cancelledAfter(t, millis(p.Patience, 100))
					}
					ctx = outbound.With(ctx, outbound.Request{Stream: p.Stream})
					panicOf(func() {
						switch mod(p.Verb, 3) {
						case 0:
							_, _ = outbound.Get(ctx, g, fn)
						case 1:
							_, _ = outbound.Hedge(ctx, g, fn, nil)
						default:
							_, done, _ := outbound.Open(ctx, g, fn)
							done(takes(5*ms, nil)(ctx))
						}
					})
				})
			}
			callers.Wait()
			time.Sleep(time.Second)
			if s := g.Stats(); int(s.Succeeded+s.Failed+s.Ignored) != len(plans) {
				t.Errorf("%d calls were counted as %+v", len(plans), s.Counts)
			}
			if err := g.Do(t.Context(), succeed); err != nil {
				t.Errorf("afterwards: %v", err)
			}
		})
	})
}
