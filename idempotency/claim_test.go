package idempotency_test

import (
	"context"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/seawall-go/seawall"
	"github.com/seawall-go/seawall/idempotency"
)

// pair runs a test with two keepers on one store, and a lease of 1s.
func pair(t *testing.T, test func(t *testing.T, w *wire, owner, other *idempotency.Keeper)) {
	synctest.Test(t, func(t *testing.T) {
		config, w := idempotency.Config{Lease: time.Second}, &wire{store: newStore()}
		test(t, w, build(t, config, w), build(t, config, w.store))
	})
}

func TestALeaseIsRenewedWhileTheWorkRuns(t *testing.T) {
	pair(t, func(t *testing.T, w *wire, owner, other *idempotency.Keeper) {
		go func() { _, _ = offer(owner, order, "owner", time.Minute) }()
		synctest.Wait()
		for i := range 119 {
			w.set(func() { w.cut = i%2 == 1 }) // for half of each lease
			time.Sleep(time.Second / 2)
			_ = refuses(t, other, order, idempotency.ErrInFlight)
		}
		time.Sleep(time.Second)
		gets(t, other, order, "other", "owner")
	})
}

func TestAnOwnerWhoLostItsLeaseCanNeitherWriteNorRelease(t *testing.T) {
	for _, end := range []func(*testing.T, *idempotency.Claim){
		func(t *testing.T, c *idempotency.Claim) { is(t, c.Finish([]byte("{}")), idempotency.ErrLeaseLost) },
		func(_ *testing.T, c *idempotency.Claim) { c.Release() },
	} {
		pair(t, func(t *testing.T, w *wire, owner, other *idempotency.Keeper) {
			claim, _, err := owner.Acquire(t.Context(), order, func() {})
			is(t, err, nil)
			w.set(func() { w.cut = true })
			time.Sleep(2 * time.Second)
			go func() { _, _ = offer(other, order, "other", time.Second) }()
			synctest.Wait()
			w.set(func() { w.cut = false })
			end(t, claim)
			_ = refuses(t, owner, order, idempotency.ErrInFlight)
			time.Sleep(2 * time.Second)
			gets(t, owner, order, "owner", "other")
			equal(t, "Lost", owner.Stats().Lost, 1)
		})
	}
}

func TestALostLeaseCancelsTheWorkNoLaterThanAnotherCanBegin(t *testing.T) {
	pair(t, func(t *testing.T, w *wire, owner, _ *idempotency.Keeper) {
		start, heard := time.Now(), make(chan string, 1)
		owner.Observe(func(_ context.Context, e seawall.Event) { heard <- e.State })
		time.AfterFunc(time.Millisecond, func() { w.set(func() { w.cut = true }) })
		_, err := offer(owner, order, "owner", time.Hour)
		is(t, err, idempotency.ErrLeaseLost)
		equal(t, "the time", time.Since(start), time.Second)
		equal(t, "the event", <-heard, "lease_lost")
		time.Sleep(2 * time.Second)
	})
}

func TestWorkOutlivesAStoreThatForgotItsClaim(t *testing.T) {
	for _, took := range []time.Duration{10 * time.Millisecond, time.Minute} {
		pair(t, func(t *testing.T, w *wire, owner, _ *idempotency.Keeper) {
			time.AfterFunc(time.Millisecond, func() { w.set(func() { w.store = newStore() }) })
			_, err := offer(owner, order, "first", took)
			is(t, err, nil)
			gets(t, owner, order, "second", "first")
		})
	}
}

func TestAClaimWhoseReplyWasLostRunsNothingAndBlocksNoRetry(t *testing.T) {
	pair(t, func(t *testing.T, w *wire, owner, other *idempotency.Keeper) {
		w.deaf = true
		err := refuses(t, owner, order, idempotency.ErrUnavailable)
		equal(t, "NeverRan", seawall.NeverRan(err), true)
		w.set(func() { w.deaf = false })
		time.Sleep(10 * time.Millisecond)
		gets(t, other, order, "other", "other")
	})
}

func TestAResultIsStoredWhenTheStoreComesBack(t *testing.T) {
	for outage, want := range map[time.Duration]error{2 * time.Second: nil, time.Minute: idempotency.ErrUnrecorded} {
		pair(t, func(t *testing.T, w *wire, owner, other *idempotency.Keeper) {
			time.AfterFunc(outage, func() { w.set(func() { w.cut = false }) })
			got, err := idempotency.Do(t.Context(), owner, order, func(context.Context) (string, error) {
				w.set(func() { w.cut = true })
				return "owner", nil
			})
			is(t, err, want)
			equal(t, "the value", got, "owner")
			equal(t, "a result waits", owner.Stats().Unrecorded == 1, want != nil)
			time.Sleep(outage)
			gets(t, other, order, "other", "owner")
			equal(t, "Stats", owner.Stats(), idempotency.Stats{Claimed: 1})
		})
	}
}

func TestAResultIsStoredThoughItsCallerHasLeft(t *testing.T) {
	pair(t, func(t *testing.T, _ *wire, owner, other *idempotency.Keeper) {
		ctx, cancel := context.WithCancel(t.Context())
		_, err := idempotency.Do(ctx, owner, order, func(context.Context) (string, error) {
			cancel()
			return "owner", nil
		})
		is(t, err, nil)
		gets(t, other, order, "other", "owner")
	})
}

func TestOnlyTheFirstEndOfAClaimCounts(t *testing.T) {
	pair(t, func(t *testing.T, _ *wire, owner, other *idempotency.Keeper) {
		claim, _, _ := owner.Acquire(t.Context(), order, func() { t.Error("the work was stopped") })
		claim.Release()
		is(t, claim.Finish([]byte("{}")), nil)
		time.Sleep(time.Minute)
		gets(t, other, order, "other", "other")
	})
}

func TestAResultThatTheStoreWillNotTakeIsNotRunTwice(t *testing.T) {
	pair(t, func(t *testing.T, w *wire, owner, other *idempotency.Keeper) {
		w.most = 100
		large := strings.Repeat("x", w.most)
		gets(t, owner, order, large, large)
		time.Sleep(time.Hour)
		_ = refuses(t, other, order, idempotency.ErrNotKept)
		equal(t, "Stats", owner.Stats(), idempotency.Stats{Claimed: 1})
	})
}

func TestAResultWhoseReplyWasLostIsNoLostLease(t *testing.T) {
	pair(t, func(t *testing.T, w *wire, owner, other *idempotency.Keeper) {
		_, err := idempotency.Do(t.Context(), owner, order, func(context.Context) (string, error) {
			w.set(func() { w.deafFor = 1 })
			return "owner", nil
		})
		is(t, err, nil)
		gets(t, other, order, "other", "owner")
	})
}
