package outbound_test

import (
	"context"
	"errors"
	"runtime"
	"testing"
	"time"

	"github.com/seawall-go/seawall"
	"github.com/seawall-go/seawall/bulkhead"
	"github.com/seawall-go/seawall/outbound"
	"github.com/seawall-go/seawall/retry"
	"github.com/seawall-go/seawall/timeout"
)

var hedging = retry.Config{Attempts: 2, Hedge: retry.HedgeConfig{After: 100 * ms}}

// hedge returns the number of the attempt that won.
func hedge(ctx context.Context, g *outbound.Guard, discard func(int), steps ...func(context.Context) error) (int, error) {
	return outbound.Hedge(ctx, g, func(ctx context.Context) (int, error) { return retry.Attempt(ctx), inTurn(steps...)(ctx) }, discard)
}

func TestWhichAttemptOfAHedgedCallWins(t *testing.T) {
	for name, c := range map[string]struct {
		config        outbound.Config
		first, second func(context.Context) error
		winner        int
		took          time.Duration
	}{
		"a quick first":            {outbound.Config{}, takes(50*ms, nil), succeed, 1, 50 * ms},
		"a quick hedge":            {outbound.Config{}, hang, takes(10*ms, nil), 2, 110 * ms},
		"the hedge fails fast":     {outbound.Config{}, takes(time.Second, nil), fail, 1, time.Second},
		"the hedge is refused":     {outbound.Config{Bulkhead: bulkhead.Config{Limit: 1}}, takes(time.Second, nil), succeed, 1, time.Second},
		"the first times out":      {outbound.Config{Timeout: timeout.Config{Attempt: 200 * ms}}, hang, takes(150*ms, nil), 2, 250 * ms},
		"the hedge answers no":     {outbound.Config{}, hang, takes(0, seawall.Permanent(errBoom)), 0, 100 * ms},
		"both fail, the last late": {outbound.Config{}, takes(time.Second, errBoom), fail, 0, time.Second},
	} {
		c.config.Retry = hedging
		run(t, c.config, func(t *testing.T, g *outbound.Guard) {
			start := time.Now()
			winner, err := hedge(t.Context(), g, nil, c.first, c.second)
			if winner != c.winner || time.Since(start) != c.took || errors.Is(err, errBoom) != (winner == 0) {
				t.Errorf("%s: attempt %d won after %v: %v", name, winner, time.Since(start), err)
			}
		})
	}
}

func TestAHedgedCallThatFailsAtOnceIsRetried(t *testing.T) {
	run(t, outbound.Config{}, func(t *testing.T, g *outbound.Guard) {
		if winner, err := hedge(t.Context(), g, nil, fail, fail, succeed); winner != 3 || err != nil {
			t.Errorf("attempt %d won: %v", winner, err)
		}
	})
}

func TestARefusedHedgeDoesNotForbidTheRetry(t *testing.T) {
	config := outbound.Config{Retry: retry.Config{Hedge: retry.HedgeConfig{After: 100 * ms}}, Bulkhead: bulkhead.Config{Limit: 1}}
	run(t, config, func(t *testing.T, g *outbound.Guard) {
		if winner, err := hedge(t.Context(), g, nil, takes(time.Second, errBoom), succeed); winner != 2 {
			t.Errorf("attempt %d won: %v", winner, err)
		}
	})
}

func TestHedgesAndRetriesShareOneBudget(t *testing.T) {
	run(t, outbound.Config{Retry: hedging}, func(t *testing.T, g *outbound.Guard) {
		for range 7 {
			_ = g.Do(t.Context(), fail)
		}
		for range 3 {
			_, _ = hedge(t.Context(), g, nil, hang, succeed)
		}
		winner, err := hedge(t.Context(), g, nil, takes(time.Second, nil), succeed)
		if s := g.Stats().Retry; winner != 1 || err != nil || s != (retry.Stats{Retried: 7, Hedged: 3, OverBudget: 1}) {
			t.Errorf("attempt %d won: %v, %+v", winner, err, s)
		}
	})
}

func TestALoserIsNotWaitedForIsDiscardedAndTeachesNothing(t *testing.T) {
	run(t, outbound.Config{Retry: hedging}, func(t *testing.T, g *outbound.Guard) {
		discarded, start := make(chan int, 2), time.Now()
		deaf := func(context.Context) error { time.Sleep(time.Second); return nil }
		winner, _ := hedge(t.Context(), g, func(n int) { discarded <- n }, deaf, succeed)
		if winner != 2 || time.Since(start) != 100*ms || g.Stats().Bulkhead.InFlight != 1 || <-discarded != 1 {
			t.Errorf("attempt %d won, %+v", winner, g.Stats())
		}
		_, _ = hedge(t.Context(), g, nil, hang, succeed)
		time.Sleep(time.Second)
		if s := g.Stats(); s.Breaker.Calls != 2 || s.Breaker.Failures != 0 || s.Succeeded != 2 || s.Ignored != 0 || len(discarded) != 0 {
			t.Errorf("stats %+v", s)
		}
	})
}

func TestByDefaultAHedgeFollowsTheP95(t *testing.T) {
	run(t, outbound.Config{}, func(t *testing.T, g *outbound.Guard) {
		if winner, _ := hedge(t.Context(), g, nil, takes(time.Second, nil), succeed); winner != 1 {
			t.Fatal("it hedged before it knew what slow was")
		}
		for range 100 {
			_, _ = hedge(t.Context(), g, nil, takes(40*ms, nil))
		}
		start := time.Now()
		if winner, _ := hedge(t.Context(), g, nil, hang, succeed); winner != 2 || time.Since(start) < 40*ms || time.Since(start) > 43*ms {
			t.Errorf("attempt %d won after %v", winner, time.Since(start))
		}
	})
}

func TestAHedgedPanicOrExitReachesTheCaller(t *testing.T) {
	run(t, outbound.Config{Retry: hedging}, func(t *testing.T, g *outbound.Guard) {
		if got := panicOf(func() { _, _ = hedge(t.Context(), g, nil, hang, func(context.Context) error { panic("bug") }) }); got != "bug" {
			t.Errorf("recovered %v", got)
		}
		if _, err := hedge(t.Context(), g, nil, func(context.Context) error { runtime.Goexit(); return nil }); err == nil {
			t.Error("an exit is a success")
		}
	})
}

func TestCancellingAHedgedCallEndsEveryAttempt(t *testing.T) {
	run(t, outbound.Config{Retry: hedging}, func(t *testing.T, g *outbound.Guard) {
		_, err := hedge(cancelledAfter(t, time.Second), g, nil, hang)
		if s := g.Stats(); !errors.Is(err, context.Canceled) || s.Bulkhead.InFlight != 0 || s.Breaker.Calls != 0 || s.Ignored != 1 {
			t.Errorf("got %v, %+v", err, s)
		}
	})
}
