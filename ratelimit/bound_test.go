package ratelimit_test

import (
	"context"
	"testing"
	"time"

	"pgregory.net/rapid"

	"github.com/seawall-go/seawall/internal/env"
	"github.com/seawall-go/seawall/internal/env/virtual"
	"github.com/seawall-go/seawall/ratelimit"
)

func drawConfig(t *rapid.T, a ratelimit.Algorithm) ratelimit.Config {
	c := ratelimit.Config{
		Algorithm: a,
		Rate:      ratelimit.Per(rapid.IntRange(1, 7).Draw(t, "count"), time.Second),
		MaxWait:   rapid.SampledFrom([]time.Duration{0, 300 * ms, time.Minute}).Draw(t, "max wait"),
	}
	if a == ratelimit.TokenBucket || a == ratelimit.LeakyBucket {
		c.Burst = rapid.IntRange(1, 9).Draw(t, "burst")
	}
	return c
}

func drawTime(t *rapid.T, label string, most time.Duration) time.Duration {
	return time.Duration(rapid.IntRange(0, int(most/(50*ms))).Draw(t, label)) * 50 * ms
}

type passage struct {
	at   time.Duration
	cost int
}

// checkBound fails if any run of the passages, which are in order of time, is too much.
func checkBound(t *rapid.T, c ratelimit.Config, passed []passage) {
	count, period := c.Rate.Count, c.Rate.Period
	for i, first := range passed {
		sum := 0
		for _, last := range passed[i:] {
			sum += last.cost
			span := last.at - first.at
			earned := int((span + 1) * time.Duration(count) / period) // Turns are rounded to a nanosecond.
			most := count * int(last.at/period-first.at/period+1)
			switch c.Algorithm {
			case ratelimit.TokenBucket:
				most = c.Burst + earned
			case ratelimit.LeakyBucket:
				most = last.cost + earned
			case ratelimit.SlidingLog:
				most = count * int(span/period+1)
			case ratelimit.SlidingCounter:
				if last.at/period == first.at/period+1 { // The earlier period counts for as long as it overlaps.
					most = count + int(last.at%period*time.Duration(count)/period)
				}
			}
			if sum > most {
				t.Fatalf("%d passed from %v to %v, and the bound is %d: %v", sum, first.at, last.at, most, passed)
			}
		}
	}
}

func TestNoLimiterPassesMoreThanItsBound(t *testing.T) {
	eachAlgorithm(t, func(t *testing.T, a ratelimit.Algorithm) {
		rapid.Check(t, func(t *rapid.T) {
			w := virtual.New(1)
			defer w.Close()
			c, e := drawConfig(t, a), w.Env()
			env.Attach(&c, e)
			l := build(t, c)
			keys := []string{"", "a"}
			passed := map[string][]passage{}
			var at env.Instant
			for range rapid.IntRange(20, 120).Draw(t, "calls") {
				at = at.Add(drawTime(t, "gap", 400*ms))
				r := ratelimit.Request{
					Key:  rapid.SampledFrom(keys).Draw(t, "key"),
					Cost: rapid.IntRange(1, 4).Draw(t, "cost"),
					Wait: rapid.Bool().Draw(t, "wait"),
				}
				ctx := e.WithDeadline(context.Background(), env.Never)
				if rapid.Bool().Draw(t, "gives up") {
					w.At(at.Add(drawTime(t, "patience", 3*time.Second)), ctx.Cancel)
				}
				if rapid.IntRange(0, 30).Draw(t, "reload") == 17 {
					w.At(at, func() {
						c.MaxKeys += 10
						equal(t, "error", l.Update(c), nil)
					})
				}
				w.At(at, func() {
					w.Go(func() {
						if _, err := l.Acquire(ctx, r); err == nil {
							passed[r.Key] = append(passed[r.Key], passage{time.Duration(w.Now()), r.Cost})
						}
					})
				})
			}
			w.Run(env.Never)
			equal(t, "goroutines left", w.Busy(), 0)
			equal(t, "waiting", l.Stats().Queued, 0)
			for _, key := range keys {
				checkBound(t, c, passed[key])
			}
		})
	})
}

func TestRetryAfterIsExactToTheNanosecond(t *testing.T) {
	eachAlgorithm(t, func(t *testing.T, a ratelimit.Algorithm) {
		rapid.Check(t, func(t *rapid.T) {
			c := drawConfig(t, a)
			r := newRig(t, c)
			for range 50 {
				r.now += drawTime(t, "gap", 400*ms)
				request := ratelimit.Request{Cost: rapid.IntRange(1, 4).Draw(t, "cost")}
				q, err := r.Reserve(context.Background(), request)
				if err == nil || request.Cost > q.Limit {
					continue
				}
				if c.MaxWait == 0 && q.Remaining >= request.Cost {
					t.Fatalf("a cost of %d was refused with %+v", request.Cost, q)
				}
				r.now += refusal(t, err).RetryAfter - 1
				r.refuse(request, 1)
				r.now++
				r.pass(request)
			}
		})
	})
}

func TestTheWholeLimitIsBackAtReset(t *testing.T) {
	eachAlgorithm(t, func(t *testing.T, a ratelimit.Algorithm) {
		rapid.Check(t, func(t *rapid.T) {
			r := newRig(t, drawConfig(t, a))
			var q ratelimit.Quota
			for range rapid.IntRange(1, 20).Draw(t, "calls") {
				r.now += drawTime(t, "gap", 400*ms)
				q, _ = r.Reserve(context.Background(), one)
			}
			tooMuch := ratelimit.Request{Cost: q.Limit + 1}
			r.now += q.Reset - 1
			equal(t, "reset", r.refuse(tooMuch, 0).Reset, 1)
			r.now++
			equal(t, "delay", r.pass(ratelimit.Request{Cost: q.Limit}).Delay, 0)
		})
	})
}
