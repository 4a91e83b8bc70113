package outbound_test

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/seawall-go/seawall"
	"github.com/seawall-go/seawall/bulkhead"
	"github.com/seawall-go/seawall/internal/env"
	"github.com/seawall-go/seawall/internal/storage/memstore"
	"github.com/seawall-go/seawall/outbound"
	"github.com/seawall-go/seawall/ratelimit"
	"github.com/seawall-go/seawall/store"
)

// vendor has 10 requests and 100 tokens a second, which may all pass at once.
func vendor() outbound.Config {
	return outbound.Config{Name: "vendor", Retry: noRetry, Quota: &outbound.QuotaConfig{Limits: map[string]outbound.Limit{
		"requests": {Rate: ratelimit.Per(10, time.Second), Burst: 10},
		"tokens":   {Rate: ratelimit.Per(100, time.Second), Burst: 100},
	}}}
}

func asksFor(d time.Duration) func(context.Context) error {
	return takes(0, seawall.RetryAfter(errBoom, d))
}

// spend makes a call with an estimate of its tokens, and returns how long it waited.
func spend(t *testing.T, g *outbound.Guard, tokens int) (waited time.Duration, settle func(int)) {
	t.Helper()
	began := time.Now()
	ctx, settle := outbound.Estimate(t.Context(), "tokens", tokens)
	if err := g.Do(outbound.With(ctx, outbound.Request{Weight: 1}), succeed); err != nil {
		t.Error(err)
	}
	return time.Since(began).Round(ms), settle
}

func wantWait(t *testing.T, g *outbound.Guard, tokens int, want time.Duration) (settle func(int)) {
	t.Helper()
	waited, settle := spend(t, g, tokens)
	if waited != want {
		t.Errorf("%d tokens waited %v, want %v", tokens, waited, want)
	}
	return settle
}

// retryAfter returns -1 for anything but a refusal by a rate limit or quota.
func retryAfter(err error) time.Duration {
	if r, ok := errors.AsType[*seawall.Rejection](err); ok && errors.Is(r, seawall.ErrRateLimited) && r.Policy == "vendor" {
		return r.RetryAfter.Round(ms)
	}
	return -1
}

func TestAWaitThatOneCallIsAskedForHoldsBackAll(t *testing.T) {
	run(t, outbound.Config{Name: "vendor", Retry: noRetry, Quota: &outbound.QuotaConfig{}}, func(t *testing.T, g *outbound.Guard) {
		var held []time.Duration
		g.Observe(func(_ context.Context, e seawall.Event) {
			if e.State == "held" {
				held = append(held, e.Duration)
			}
		})
		_ = g.Do(t.Context(), asksFor(time.Minute))
		for range 100 {
			if err := g.Do(t.Context(), succeed); retryAfter(err) != time.Minute || !seawall.NeverRan(err) {
				t.Fatalf("got %v", err)
			}
		}
		time.Sleep(50 * time.Second)
		if s := g.Stats(); s.Sent != 1 || s.Quota.Held != 10*time.Second || s.Refused.RateLimited != 100 {
			t.Errorf("got %+v", s)
		}
		wantWait(t, g, 1, 10*time.Second)
		_ = g.Do(t.Context(), asksFor(1000*time.Hour))
		if !slices.Equal(held, []time.Duration{time.Minute, 10 * time.Minute}) || g.Stats().Delayed != 1 {
			t.Errorf("it was held for %v, and has %+v", held, g.Stats())
		}
	})
	run(t, outbound.Config{Retry: noRetry}, func(t *testing.T, g *outbound.Guard) {
		_ = g.Do(t.Context(), asksFor(time.Minute))
		wantWait(t, g, 1, 0)
	})
}

func TestAHoldReachesCallsThatWaitAlready(t *testing.T) {
	forSlot := outbound.Config{Name: "vendor", Retry: noRetry, Quota: &outbound.QuotaConfig{}, Bulkhead: bulkhead.Config{Limit: 1, MaxWait: time.Minute}}
	forTurn := vendor()
	forTurn.Quota.Limits["requests"] = outbound.Limit{Rate: ratelimit.Per(1, time.Second)}
	for _, config := range []outbound.Config{forSlot, forTurn} {
		run(t, config, func(t *testing.T, g *outbound.Guard) {
			began := time.Now()
			go g.Do(t.Context(), takes(500*ms, seawall.RetryAfter(errBoom, time.Minute))) //nolint:errcheck // It fails.
			synctest.Wait()
			var calls sync.WaitGroup
			for range 10 {
				calls.Go(func() {
					if err := g.Do(t.Context(), succeed); retryAfter(err) != time.Minute || time.Since(began) != 500*ms {
						t.Errorf("got %v after %v", err, time.Since(began))
					}
				})
			}
			calls.Wait()
		})
	}
}

func TestACallWaitsForEveryLimit(t *testing.T) {
	run(t, vendor(), func(t *testing.T, g *outbound.Guard) {
		wantWait(t, g, 100, 0)
		wantWait(t, g, 50, 500*ms)
		time.Sleep(time.Second)
		for range 10 {
			wantWait(t, g, 1, 0)
		}
		wantWait(t, g, 0, 100*ms)
		if ctx, _ := outbound.Estimate(t.Context(), "tokens", 101); retryAfter(g.Do(ctx, succeed)) != 0 {
			t.Error("a call that can never pass was not refused for good")
		}
	})
}

func TestALimitWithNoBurstKeepsEverySpanWithinItsCount(t *testing.T) {
	for _, count := range []int{1, 7, 20, 100} {
		config := outbound.Config{Quota: &outbound.QuotaConfig{Limits: map[string]outbound.Limit{"calls": {Rate: ratelimit.Per(count, time.Second)}}}}
		run(t, config, func(t *testing.T, g *outbound.Guard) {
			var sent []time.Time
			for range 5 * count {
				spend(t, g, 1)
				if sent = append(sent, time.Now()); len(sent) > count && time.Since(sent[len(sent)-count-1]) < time.Second {
					t.Fatalf("more than %d passed in a second", count)
				}
			}
			if took := time.Since(sent[0]); took > 5*time.Second*100/95 {
				t.Errorf("five times %d took %v", count, took)
			}
		})
	}
}

func TestSettlingCorrectsTheEstimateOnce(t *testing.T) {
	run(t, vendor(), func(t *testing.T, g *outbound.Guard) {
		settle := wantWait(t, g, 100, 0)
		time.AfterFunc(100*ms, func() { settle(30); settle(0) })
		wantWait(t, g, 80, 100*ms)(130) // It is woken by what comes back.
		wantWait(t, g, 10, 600*ms)(1 << 30)
		wantWait(t, g, 10, 1100*ms)
	})
}

func TestEachLimitHasItsOwnEstimate(t *testing.T) {
	run(t, vendor(), func(t *testing.T, g *outbound.Guard) {
		ctx, settleRequests := outbound.Estimate(t.Context(), "requests", 10)
		ctx, settleTokens := outbound.Estimate(ctx, "tokens", 100)
		ctx, settleNothing := outbound.Estimate(ctx, "images", 1000)
		_ = g.Do(ctx, succeed)
		settleNothing(5000)
		settleTokens(90)
		settleRequests(9)
		wantWait(t, g, 10, 0)
		wantWait(t, g, 1, 100*ms)
	})
}

func TestACallThatIsNotSentCostsNothing(t *testing.T) {
	config := vendor()
	config.Bulkhead.Limit, config.Quota.MaxWait = 1, 600*ms
	run(t, config, func(t *testing.T, g *outbound.Guard) {
		call := func(ctx context.Context, tokens int, fn func(context.Context) error) error {
			ctx, _ = outbound.Estimate(ctx, "tokens", tokens)
			return g.Do(ctx, fn)
		}
		go call(t.Context(), 50, takes(ms, nil)) //nolint:errcheck // It succeeds.
		synctest.Wait()
		if err := call(t.Context(), 50, succeed); !errors.Is(err, seawall.ErrFull) {
			t.Errorf("with no slot: %v", err)
		}
		if err := call(within(t, 400*ms), 100, succeed); retryAfter(err) != 500*ms {
			t.Errorf("with too little time: %v", err)
		}
		if err := call(cancelledAfter(t, 100*ms), 100, succeed); !errors.Is(err, context.Canceled) {
			t.Errorf("cancelled: %v", err)
		}
		wantWait(t, g, 60, 0)
		if err := call(t.Context(), 70, succeed); retryAfter(err) != 700*ms {
			t.Errorf("past MaxWait: %v", err)
		}
	})
}

func TestADryRunCountsWhatTheQuotaWouldDo(t *testing.T) {
	config := vendor()
	config.DryRun = true
	run(t, config, func(t *testing.T, g *outbound.Guard) {
		wantWait(t, g, 100, 0)
		wantWait(t, g, 100, 0)
		_ = g.Do(t.Context(), asksFor(time.Minute))
		wantWait(t, g, 1, 0)
		if s := g.Stats(); s.Delayed != 2 || s.Refused.RateLimited != 1 || s.Sent != 4 {
			t.Errorf("got %+v", s)
		}
	})
}

func TestAnUpdateKeepsTheUsageAndCanFreeTheCallsThatWait(t *testing.T) {
	dry := vendor()
	dry.DryRun = true
	for _, free := range []outbound.Config{{}, dry} {
		run(t, vendor(), func(t *testing.T, g *outbound.Guard) {
			wantWait(t, g, 100, 0)
			_ = g.Update(vendor())
			wantWait(t, g, 50, 500*ms)
			_ = g.Do(t.Context(), asksFor(20*time.Second))
			time.AfterFunc(time.Second, func() { _ = g.Update(free) })
			wantWait(t, g, 50, time.Second)
		})
	}
}

func TestAWrongQuotaIsNamed(t *testing.T) {
	_, err := outbound.New(outbound.Config{Quota: &outbound.QuotaConfig{MaxHold: -1, Limits: map[string]outbound.Limit{"a": {Burst: -1}}}})
	for _, field := range []string{"Quota.MaxHold", "Quota.Limits[a].Rate", "Quota.Limits[a].Burst"} {
		if !strings.Contains(fmt.Sprint(err), field) {
			t.Errorf("%s is not in %v", field, err)
		}
	}
}

// A farStore takes time to reach, and can hang.
type farStore struct {
	store.Store
	delay time.Duration
	hung  atomic.Bool
	swaps atomic.Int64
}

func (s *farStore) Swap(ctx context.Context, key string, old, next []byte, ttl time.Duration) ([]byte, error) {
	if s.swaps.Add(1); s.hung.Load() {
		return nil, takes(2*time.Second, errBoom)(ctx)
	}
	time.Sleep(s.delay)
	return s.Store.Swap(ctx, key, old, next, ttl)
}

func fleet(t *testing.T, config outbound.Config, n int, delay time.Duration) (guards []*outbound.Guard, s *farStore) {
	s = &farStore{Store: memstore.New(env.New(nil), 1<<20), delay: delay}
	for range n {
		g := build(t, config)
		if err := g.UseStore(s); err != nil {
			t.Fatal(err)
		}
		guards = append(guards, g)
		time.Sleep(time.Hour) // Each has a clock with another origin.
	}
	t.Cleanup(func() { time.Sleep(time.Minute) })
	return guards, s
}

func TestAFleetSharesItsLimitsItsSettlementsAndItsHolds(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		guards, _ := fleet(t, vendor(), 2, 0)
		wantWait(t, guards[0], 100, 0)
		wantWait(t, guards[1], 50, 500*ms)(0)
		synctest.Wait()
		wantWait(t, guards[0], 50, 0)
		_ = guards[1].Do(t.Context(), asksFor(time.Minute))
		synctest.Wait()
		if err := guards[0].Do(t.Context(), succeed); retryAfter(err) != time.Minute {
			t.Errorf("got %v", err)
		}
	})
}

func TestAFleetWithNoLimitsSharesHoldsForTenReadsASecond(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		guards, s := fleet(t, outbound.Config{Name: "vendor", Retry: noRetry, Quota: &outbound.QuotaConfig{}}, 2, 0)
		for range 1000 {
			wantWait(t, guards[0], 1, 0)
			time.Sleep(ms)
		}
		reads := s.swaps.Load()
		_ = guards[1].Do(t.Context(), asksFor(time.Minute))
		time.Sleep(100 * ms)
		if err := guards[0].Do(t.Context(), succeed); retryAfter(err) != time.Minute-100*ms || reads != 10 {
			t.Errorf("got %v, after %d reads", err, reads)
		}
	})
}

func TestABusyFleetPassesItsLimitAndNoMore(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		config := vendor()
		config.Quota.Limits = map[string]outbound.Limit{"requests": {Rate: ratelimit.Per(200, time.Second)}}
		guards, _ := fleet(t, config, 10, ms)
		ctx := cancelledAfter(t, 5*time.Second)
		var callers sync.WaitGroup
		var sent atomic.Int64
		for i := range 100 {
			callers.Go(func() {
				for guards[i%10].Do(ctx, succeed) == nil {
					sent.Add(1)
				}
			})
		}
		if callers.Wait(); sent.Load() < 900 || sent.Load() > 960 {
			t.Errorf("%d of 1,000 passed", sent.Load())
		}
	})
}

func TestACallWhoseTimeRunsOutInTheStoreIsToldToTryAgain(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		guards, _ := fleet(t, vendor(), 1, 10*ms)
		ctx, _ := outbound.Estimate(within(t, ms), "tokens", 100)
		if err := guards[0].Do(ctx, succeed); retryAfter(err) <= 0 {
			t.Errorf("got %v", err)
		}
		time.Sleep(50 * ms)
		wantWait(t, guards[0], 100, 10*ms)
	})
}

func TestAStoreThatHangsDelaysOneCallAndIsUsedAgainWhenItIsBack(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		guards, s := fleet(t, vendor(), 2, 0)
		s.hung.Store(true)
		wantWait(t, guards[0], 100, time.Second)
		wantWait(t, guards[0], 50, 500*ms)
		for i := range 20 {
			s.hung.Store(i < 10)
			time.Sleep(time.Second)
			wantWait(t, guards[0], 100, 0)
		}
		wantWait(t, guards[1], 50, 500*ms)
		if n := guards[0].Stats().Quota.Unshared; n < 12 || n > 16 {
			t.Errorf("%d calls were counted locally", n)
		}
	})
}
