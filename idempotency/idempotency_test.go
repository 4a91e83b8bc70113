package idempotency_test

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/seawall-go/seawall"
	"github.com/seawall-go/seawall/idempotency"
	"github.com/seawall-go/seawall/internal/env"
	"github.com/seawall-go/seawall/internal/env/virtual"
)

func TestAResultIsReplayedForADay(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		k := build(t, idempotency.Config{}, nil)
		gets(t, k, order, "first", "first")
		time.Sleep(24*time.Hour - 1)
		gets(t, k, order, "second", "first")
		time.Sleep(time.Nanosecond)
		gets(t, k, order, "third", "third")
	})
}

func TestAFirstRunTakesTwoSwapsAndAReplayOne(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		w := &wire{store: newStore()}
		k := build(t, idempotency.Config{}, w)
		gets(t, k, order, "a", "a")
		synctest.Wait()
		equal(t, "swaps", w.swaps, 2)
		gets(t, k, order, "b", "a")
		equal(t, "swaps", w.swaps, 3)
	})
}

func TestRacingCallersRunTheWorkOnceAndAllGetItsResult(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		k := build(t, idempotency.Config{MaxWait: time.Minute}, nil)
		var runs atomic.Int64
		var callers sync.WaitGroup
		for range 100 {
			callers.Go(func() {
				got, err := idempotency.Do(t.Context(), k, order, func(context.Context) (int64, error) {
					time.Sleep(time.Second)
					return runs.Add(1), nil
				})
				is(t, err, nil)
				equal(t, "the result", got, 1)
			})
		}
		callers.Wait()
		equal(t, "Replayed", k.Stats().Replayed, 99)
	})
}

func TestARepeatOfWorkInFlightWaitsNoLongerThanItMay(t *testing.T) {
	for _, wait := range []time.Duration{0, 1234 * time.Millisecond} {
		synctest.Test(t, func(t *testing.T) {
			k, start := build(t, idempotency.Config{MaxWait: wait}, nil), time.Now()
			go func() { _, _ = offer(k, order, "a", time.Minute) }()
			synctest.Wait()
			_ = refuses(t, k, idempotency.Request{Key: order.Key, Fingerprint: "other"}, idempotency.ErrReused)
			_ = refuses(t, k, order, idempotency.ErrInFlight)
			equal(t, "the wait", time.Since(start), wait)

			ctx, cancel := context.WithTimeout(t.Context(), time.Second)
			defer cancel()
			_, _, err := k.Acquire(ctx, order, nil)
			is(t, err, idempotency.ErrInFlight)
			is(t, ctx.Err(), nil)
			time.Sleep(time.Minute)
		})
	}
}

func TestAnotherFingerprintIsRefusedForGood(t *testing.T) {
	k := build(t, idempotency.Config{}, nil)
	gets(t, k, idempotency.Request{Key: "k", Fingerprint: "$5"}, "a", "a")
	err := refuses(t, k, idempotency.Request{Key: "k", Fingerprint: "$500"}, idempotency.ErrReused)
	equal(t, "the outcome", seawall.OutcomeOf(err), seawall.Success)
	equal(t, "NeverRan", seawall.NeverRan(err), true)
}

func TestScopesAndNamesShareNoResults(t *testing.T) {
	s := newStore()
	k := build(t, idempotency.Config{}, s)
	gets(t, k, idempotency.Request{Scope: "a", Key: "bc"}, "1", "1")
	gets(t, k, idempotency.Request{Scope: "b", Key: "bc"}, "2", "2")
	gets(t, k, idempotency.Request{Scope: "ab", Key: "c"}, "3", "3")
	other := build(t, idempotency.Config{}, s)
	gets(t, other, idempotency.Request{Scope: "a", Key: "bc"}, "4", "1")
	if err := other.UseStore(s, "other"); err != nil {
		t.Fatal(err)
	}
	gets(t, other, idempotency.Request{Scope: "a", Key: "bc"}, "5", "5")
}

func TestOnlySuccessesAndPermanentErrorsAreStored(t *testing.T) {
	k := build(t, idempotency.Config{}, nil)
	do := func(fn func() error) error {
		_, err := idempotency.Do(t.Context(), k, order, func(context.Context) (int, error) { return 0, fn() })
		return err
	}
	is(t, do(func() error { return errDown }), errDown)
	func() {
		defer func() { equal(t, "the panic", recover(), any("boom")) }()
		_ = do(func() error { panic("boom") })
	}()
	declined := errors.New("card declined")
	is(t, do(func() error { return seawall.Permanent(declined) }), declined)
	err := do(func() error { return nil })
	equal(t, "the replayed error", fmt.Sprint(err), "card declined")
	equal(t, "its outcome", seawall.OutcomeOf(err), seawall.Success)
}

func TestAResultThatCannotBeKeptIsStillNotRunTwice(t *testing.T) {
	k := build(t, idempotency.Config{MaxResult: 100}, nil)
	large := strings.Repeat("x", 101)
	gets(t, k, order, large, large)
	_ = refuses(t, k, order, idempotency.ErrNotKept)

	r := idempotency.Request{Key: "channel"}
	_, err := idempotency.Do(t.Context(), k, r, func(context.Context) (chan int, error) { return make(chan int), nil })
	is(t, err, nil)
	_ = refuses(t, k, r, idempotency.ErrNotKept)
}

func TestWorkWithoutAKeyJustRunsUnlessOneIsRequired(t *testing.T) {
	k := build(t, idempotency.Config{}, nil)
	gets(t, k, idempotency.Request{}, "a", "a")
	gets(t, k, idempotency.Request{}, "b", "b")
	is(t, k.Update(idempotency.Config{Required: true}), nil)
	for _, key := range []string{"", "a b", "é", "a\n", "\x7f", strings.Repeat("k", 256)} {
		_ = refuses(t, k, idempotency.Request{Key: key}, idempotency.ErrBadKey)
	}
	gets(t, k, idempotency.Request{Key: strings.Repeat("~", 255)}, "c", "c")
}

func TestUpdateKeepsTheRecordsAndAWrongOneChangesNothing(t *testing.T) {
	k := build(t, idempotency.Config{}, nil)
	gets(t, k, order, "a", "a")
	is(t, k.Update(idempotency.Config{Off: true}), nil)
	gets(t, k, order, "b", "b")
	is(t, k.Update(idempotency.Config{MaxMemory: 1}), nil)
	err := k.Update(idempotency.Config{Off: true, TTL: -1, Lease: 1, MaxWait: -1, Scope: "ip", MaxBody: -1, MaxResult: 1 << 30, MaxMemory: -1})
	equal(t, "the problems", strings.Count(fmt.Sprint(err), "\n")+1, 7)
	gets(t, k, order, "c", "a")
}

func TestFullMemoryRefusesNewKeysAndForgetsNoLiveOne(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		k := build(t, idempotency.Config{MaxMemory: 4096, TTL: time.Hour}, nil)
		var states []string
		k.Observe(func(_ context.Context, e seawall.Event) { states = append(states, e.State) })
		large := strings.Repeat("x", 8000)
		gets(t, k, order, large, large)
		for i := range 10 {
			_ = refuses(t, k, idempotency.Request{Key: fmt.Sprint(i)}, idempotency.ErrUnavailable)
		}
		gets(t, k, order, "again", large)
		time.Sleep(time.Hour)
		gets(t, k, idempotency.Request{Key: "later"}, "a", "a")
		equal(t, "the states", fmt.Sprint(states), "[unavailable available]")
	})
}

func TestNothingIsLeftOfKeysPastTheirTTL(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		k := build(t, idempotency.Config{TTL: time.Minute}, nil)
		for i := range 1000 {
			gets(t, k, idempotency.Request{Key: fmt.Sprint(i)}, "a", "a")
		}
		equal(t, "memory is in use", k.Stats().Memory > 100_000, true)
		time.Sleep(time.Minute)
		equal(t, "Stats", k.Stats(), idempotency.Stats{Claimed: 1000})
	})
}

func TestItRunsInVirtualTime(t *testing.T) {
	world := virtual.New(1)
	defer world.Close()
	config := idempotency.Config{Lease: time.Second, MaxWait: time.Hour}
	env.Attach(&config, world.Env())
	k := build(t, config, nil)
	var results []int
	for caller := 1; caller <= 3; caller++ {
		world.Go(func() {
			got, _ := idempotency.Do(t.Context(), k, order, func(ctx context.Context) (int, error) {
				return caller, world.Env().Sleep(ctx, time.Minute)
			})
			results = append(results, got)
		})
	}
	world.Run(env.Never)
	equal(t, "the results", fmt.Sprint(results), "[1 1 1]")
	equal(t, "the goroutines left", world.Busy(), 0)
}
