package ratelimit_test

import (
	"context"
	"math"
	"strconv"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/seawall-go/seawall/ratelimit"
)

var one ratelimit.Request

func TestEverythingPassesWithoutARateOrWhenOff(t *testing.T) {
	for _, c := range []ratelimit.Config{{}, {Off: true, Rate: ratelimit.Per(1, time.Hour)}, {Off: true, Burst: 5}} {
		r := newRig(t, c)
		equal(t, "passed", r.offer("", 100), 100)
		equal(t, "quota", r.pass(ratelimit.Request{Key: "a", Cost: math.MaxInt}), ratelimit.Quota{})
		equal(t, "stats", r.Stats(), ratelimit.Stats{})
	}
}

func TestARefusalSaysWhenTheNextTokenComes(t *testing.T) {
	r := newRig(t, ratelimit.Config{Rate: ratelimit.Per(1, time.Second)})
	r.pass(one)
	r.now = 600 * ms
	equal(t, "quota", r.refuse(one, 400*ms), ratelimit.Quota{Limit: 1, Window: time.Second, Reset: 400 * ms})
}

func TestQuotaOfABucketFollowsItsBurst(t *testing.T) {
	r := newRig(t, ratelimit.Config{Rate: ratelimit.Per(100, time.Second), Burst: 200})
	want := ratelimit.Quota{Limit: 200, Remaining: 150, Window: 2 * time.Second, Reset: 500 * ms}
	equal(t, "quota", r.pass(ratelimit.Request{Cost: 50}), want)
}

func TestThirdsOfASecondDoNotDrift(t *testing.T) {
	r := newRig(t, ratelimit.Config{Rate: ratelimit.Per(3, time.Second)})
	for ; r.now < time.Hour; r.now += time.Second {
		equal(t, "passed", r.offer("", 4), 3)
	}
}

func TestTheLongestPeriodDoesNotOverflow(t *testing.T) {
	eachAlgorithm(t, func(t *testing.T, a ratelimit.Algorithm) {
		for _, period := range []time.Duration{290 * year, math.MaxInt64} {
			r := newRig(t, ratelimit.Config{Rate: ratelimit.Per(1, period), Algorithm: a, MaxWait: time.Hour})
			r.now = 5 * year
			equal(t, "passed", r.offer("", 5), 1)
			r.now = 100 * year
			equal(t, "passed later", r.offer("", 5), 0)
			for range 5 {
				if q, err := r.Reserve(t.Context(), ratelimit.Request{Wait: true}); err == nil && q.Delay < 100*year {
					t.Fatalf("a call was booked for %v from now", q.Delay)
				}
			}
		}
	})
}

func TestTheLargestCountIsKeptToTheLastCall(t *testing.T) {
	for _, a := range []ratelimit.Algorithm{ratelimit.TokenBucket, ratelimit.FixedWindow, ratelimit.SlidingCounter} {
		for _, period := range []time.Duration{1, time.Second, math.MaxInt64} {
			r := newRig(t, ratelimit.Config{Rate: ratelimit.Per(math.MaxInt, period), Algorithm: a})
			r.now = 200 * year
			equal(t, "remaining", r.pass(ratelimit.Request{Cost: math.MaxInt - 2}).Remaining, 2)
			equal(t, "passed", r.offer("", 5), 2)
		}
	}
}

func TestAClockThatStepsBackGivesAndTakesNothing(t *testing.T) {
	for _, key := range []string{"", "a"} {
		r := newRig(t, ratelimit.Config{Rate: ratelimit.Per(1, time.Second), Burst: 2})
		for i, now := range []time.Duration{10, 9, 10} {
			r.now = now * time.Second
			equal(t, "passed", r.offer(key, 1), []int{1, 1, 0}[i])
		}
	}
}

func TestARefusedCostIsNotCounted(t *testing.T) {
	for a, retryAfter := range map[ratelimit.Algorithm]time.Duration{
		ratelimit.TokenBucket:    12 * time.Second,
		ratelimit.FixedWindow:    time.Minute,
		ratelimit.SlidingLog:     time.Minute,
		ratelimit.SlidingCounter: 80 * time.Second,
	} {
		r := newRig(t, ratelimit.Config{Rate: ratelimit.Per(5, time.Minute), Algorithm: a})
		r.pass(ratelimit.Request{Cost: 3})
		equal(t, "remaining", r.refuse(ratelimit.Request{Cost: 3}, retryAfter).Remaining, 2)
		equal(t, "remaining after a cost below one", r.pass(ratelimit.Request{Cost: -7}).Remaining, 1)
	}
}

func TestACostThatCanNeverPassHasNoRetryAfter(t *testing.T) {
	eachAlgorithm(t, func(t *testing.T, a ratelimit.Algorithm) {
		r := newRig(t, ratelimit.Config{Rate: ratelimit.Per(5, time.Second), Algorithm: a})
		for _, cost := range []int{6, math.MaxInt} {
			equal(t, "remaining", r.refuse(ratelimit.Request{Cost: cost, Wait: true}, 0).Remaining, 5)
		}
		r.pass(ratelimit.Request{Cost: 5})
	})
}

func TestOnlyAFixedWindowPassesDoubleAcrossItsEdge(t *testing.T) {
	for a, want := range map[ratelimit.Algorithm]int{
		ratelimit.FixedWindow: 200, ratelimit.SlidingLog: 100, ratelimit.SlidingCounter: 100, ratelimit.TokenBucket: 100,
	} {
		r := newRig(t, ratelimit.Config{Rate: ratelimit.Per(100, time.Minute), Algorithm: a})
		r.now = time.Minute - ms
		passed := r.offer("", 300)
		r.now = time.Minute + ms
		equal(t, string(a), passed+r.offer("", 300), want)
	}
}

func TestASlidingCounterWeighsTheMinuteBefore(t *testing.T) {
	// 42 × 45/60 + 18 is 49.5, and the half call fades in 1/84 of a minute.
	r := newRig(t, ratelimit.Config{Rate: ratelimit.Per(50, time.Minute), Algorithm: ratelimit.SlidingCounter})
	r.pass(ratelimit.Request{Cost: 42})
	r.now = 75 * time.Second
	equal(t, "passed", r.offer("", 30), 18)
	r.refuse(one, time.Minute/84+1)
}

func TestALeakyBucketSpacesCallsAndBoundsItsQueue(t *testing.T) {
	r := newRig(t, ratelimit.Config{Rate: ratelimit.Per(10, time.Second), Burst: 3, Algorithm: ratelimit.LeakyBucket})
	for i := range 4 {
		q := r.pass(one)
		equal(t, "delay", q.Delay, time.Duration(i)*100*ms)
		equal(t, "places left", q.Remaining, 3-i)
	}
	r.refuse(one, 100*ms)
	r.refuse(ratelimit.Request{Wait: true}, 100*ms)
}

func TestMaxWaitShortensALeakyBucketsQueue(t *testing.T) {
	r := newRig(t, ratelimit.Config{Rate: ratelimit.Per(10, time.Second), MaxWait: 250 * ms, Algorithm: ratelimit.LeakyBucket})
	equal(t, "booked", r.offer("", 10), 3)
	r.refuse(one, 50*ms)
	equal(t, "delay", r.pass(ratelimit.Request{Wait: true}).Delay, 300*ms)
}

func TestUpdateKeepsUsage(t *testing.T) {
	for _, a := range []ratelimit.Algorithm{ratelimit.TokenBucket, ratelimit.FixedWindow, ratelimit.SlidingLog, ratelimit.SlidingCounter} {
		for _, key := range []string{"", "a"} {
			r := newRig(t, ratelimit.Config{Rate: ratelimit.Per(10, time.Minute), Algorithm: a})
			r.now = time.Hour
			r.offer(key, 6)
			r.update(ratelimit.Config{Rate: ratelimit.Per(10, time.Minute), Algorithm: a, Key: "none"})
			r.update(ratelimit.Config{Rate: ratelimit.Per(2, time.Second), Algorithm: a, MaxKeys: 10})
			equal(t, "passed after a cut", r.offer(key, 10), 0)
			r.update(ratelimit.Config{Rate: ratelimit.Per(20, time.Hour), Algorithm: a})
			equal(t, "passed after a raise", r.offer(key, 30), 14)
		}
	}
}

func TestUpdateKeepsPartOfAToken(t *testing.T) {
	r := newRig(t, ratelimit.Config{Rate: ratelimit.Per(1, time.Second)})
	r.pass(one)
	r.now = 750 * ms
	r.update(ratelimit.Config{Rate: ratelimit.Per(1, time.Minute)})
	r.refuse(one, 15*time.Second)
}

func TestALongerPeriodDoesNotReviveOldUsage(t *testing.T) {
	eachAlgorithm(t, func(t *testing.T, a ratelimit.Algorithm) {
		r := newRig(t, ratelimit.Config{Rate: ratelimit.Per(5, time.Second), Algorithm: a})
		r.offer("", 5)
		r.now = time.Minute
		r.update(ratelimit.Config{Rate: ratelimit.Per(5, time.Hour), Algorithm: a})
		equal(t, "delay", r.pass(ratelimit.Request{Cost: 5}).Delay, 0)
	})
}

func TestUpdateSwitchesTheLimitAndItsAlgorithm(t *testing.T) {
	r := newRig(t, ratelimit.Config{})
	r.update(ratelimit.Config{Rate: ratelimit.Per(2, time.Second)})
	equal(t, "passed", r.offer("a", 9), 2)
	if r.Update(ratelimit.Config{Rate: ratelimit.Per(9, time.Second), MaxKeys: -1}) == nil {
		t.Fatal("a wrong config was accepted")
	}
	equal(t, "passed after a wrong config", r.offer("a", 9), 0)
	r.update(ratelimit.Config{Rate: ratelimit.Per(3, time.Second), Algorithm: ratelimit.SlidingLog})
	equal(t, "passed under a new algorithm", r.offer("a", 9), 3)
	r.update(ratelimit.Config{Off: true})
	equal(t, "passed when off", r.offer("a", 9), 9)
}

func TestCallsThatRaceWithUpdatesAreCountedOnce(t *testing.T) {
	const keys, limit = 8, 500
	r := newRig(t, ratelimit.Config{Rate: ratelimit.Per(limit, time.Hour)})
	var passed atomic.Int64
	var callers sync.WaitGroup
	for range 4 {
		callers.Go(func() {
			for i := range keys * limit {
				passed.Add(int64(r.offer("1234567"[:i%keys], 1)))
			}
		})
	}
	for i := range 500 {
		r.update(ratelimit.Config{Rate: ratelimit.Per(limit, time.Duration(i+1)*time.Hour), MaxKeys: 100 + i%2*50_000})
		r.Stats()
	}
	callers.Wait()
	equal(t, "passed", passed.Load(), keys*limit)
}

func TestACallThatPassesAllocatesNothing(t *testing.T) {
	for _, a := range []ratelimit.Algorithm{ratelimit.TokenBucket, ratelimit.FixedWindow, ratelimit.SlidingCounter} {
		l := build(t, ratelimit.Config{Rate: ratelimit.Per(1e6, time.Second), Algorithm: a, MaxWait: time.Second})
		for _, key := range []string{"", "a"} {
			equal(t, "allocations", testing.AllocsPerRun(100, func() {
				if _, err := l.Acquire(context.Background(), ratelimit.Request{Key: key}); err != nil {
					t.Fatal(err)
				}
			}), 0)
		}
	}
}

func key(i int) string { return "client-" + strconv.Itoa(i) }
