package bulkhead_test

import (
	"context"
	"errors"
	"math"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"pgregory.net/rapid"

	"github.com/seawall-go/seawall"
	"github.com/seawall-go/seawall/bulkhead"
	"github.com/seawall-go/seawall/internal/env"
	"github.com/seawall-go/seawall/internal/env/virtual"
)

func build(t rapid.TB, config bulkhead.Config) *bulkhead.Bulkhead {
	t.Helper()
	b, err := bulkhead.New(config)
	if err != nil {
		t.Fatal(err)
	}
	return b
}

// fill takes permits until it is refused.
func fill(b *bulkhead.Bulkhead, r bulkhead.Request) (permits []*bulkhead.Permit) {
	for len(permits) < 5000 {
		permit, err := b.TryAcquire(r)
		if err != nil {
			break
		}
		permits = append(permits, &permit)
	}
	return permits
}

func TestAPermitEndedTwiceFreesOneSlot(t *testing.T) {
	b := build(t, bulkhead.Config{Limit: 2})
	held := fill(b, bulkhead.Request{})
	held[0].Done(seawall.Success)
	held[0].Done(seawall.Success)
	if got := len(fill(b, bulkhead.Request{})); got != 1 {
		t.Errorf("%d newcomers were admitted", got)
	}
	refused, err := b.Acquire(t.Context(), bulkhead.Request{})
	refused.Done(seawall.Ignored)
	if !errors.Is(err, seawall.ErrFull) || b.Stats().InFlight != 2 {
		t.Errorf("error %v, stats %+v", err, b.Stats())
	}
}

func TestWeightsAndPartitionsKeepToTheirShares(t *testing.T) {
	b := build(t, bulkhead.Config{Limit: 55, Partitions: map[string]int{"inventory": 20, "pricing": 15, "shipping": 15}})
	for _, c := range []struct {
		r    bulkhead.Request
		want int
	}{
		{bulkhead.Request{Partition: "inventory"}, 20},
		{bulkhead.Request{Partition: "pricing", Weight: 4}, 3},
		{bulkhead.Request{Partition: "shipping", Weight: math.MaxInt}, 0},
		{bulkhead.Request{Partition: "shipping", Weight: -1}, 15},
		{bulkhead.Request{Partition: "unknown"}, 5},
	} {
		if got := len(fill(b, c.r)); got != c.want {
			t.Errorf("%+v: %d admitted, want %d", c.r, got, c.want)
		}
	}
	if s := b.Stats(); s.InFlight != 52 || s.Limit != 55 || s.Partitions["pricing"].InFlight != 12 {
		t.Errorf("stats %+v", s)
	}
}

func TestWaitersAreServedInOrderWithinTheirBounds(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		b := build(t, bulkhead.Config{Limit: 1, MaxWait: 2500 * time.Millisecond, Queue: 3})
		start := time.Now()
		results := make([]string, 5)
		var callers sync.WaitGroup
		for i := range results {
			callers.Go(func() {
				permit, err := b.Acquire(t.Context(), bulkhead.Request{})
				defer permit.Done(seawall.Success)
				if results[i] = time.Since(start).String(); err != nil {
					results[i] += " refused"
					return
				}
				time.Sleep(time.Second)
			})
			synctest.Wait()
		}
		callers.Wait()
		if want := []string{"0s", "1s", "2s", "2.5s refused", "0s refused"}; !slices.Equal(results, want) {
			t.Errorf("got %q, want %q", results, want)
		}
	})
}

func TestASlotHandedToAWaiterWhoIsGivingUpGoesToTheNext(t *testing.T) {
	w := virtual.New(1)
	defer w.Close()
	config := bulkhead.Config{Limit: 1, MaxWait: time.Hour}
	env.Attach(&config, w.Env())
	b := build(t, config)
	held := fill(b, bulkhead.Request{})
	leaving := w.Env().WithDeadline(t.Context(), env.Never)
	errs := []error{errors.New("still waiting"), errors.New("still waiting")}
	for i, ctx := range []context.Context{leaving, t.Context()} {
		w.Go(func() { _, errs[i] = b.Acquire(ctx, bulkhead.Request{}) })
	}
	w.At(1, func() {
		held[0].Done(seawall.Success)
		leaving.Cancel()
	})
	w.Run(2)
	if !errors.Is(errs[0], context.Canceled) || errs[1] != nil || b.Stats().InFlight != 1 {
		t.Errorf("errors %v, stats %+v", errs, b.Stats())
	}
}

func TestUpdateKeepsPermitsCountedAndWakesWaiters(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		b := build(t, bulkhead.Config{Limit: 3, MaxWait: time.Hour})
		held := fill(b, bulkhead.Request{})
		if err := b.Update(bulkhead.Config{Limit: 2, MaxWait: time.Hour}); err != nil {
			t.Fatal(err)
		}
		held[0].Done(seawall.Success)
		var admitted atomic.Bool
		go func() {
			_, err := b.Acquire(t.Context(), bulkhead.Request{})
			admitted.Store(err == nil)
		}()
		if synctest.Wait(); admitted.Load() {
			t.Fatal("admitted above the lowered limit")
		}
		if err := b.Update(bulkhead.Config{Off: true}); err != nil {
			t.Fatal(err)
		}
		if synctest.Wait(); !admitted.Load() || len(fill(b, bulkhead.Request{})) != 5000 {
			t.Error("turning it off did not admit everything")
		}
	})
}

func TestNeverOverItsLimitAndNoSlotLostUnderCancellation(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		limit := rapid.IntRange(1, 6).Draw(t, "limit")
		b := build(t, bulkhead.Config{Limit: limit, MaxWait: 200 * time.Microsecond, Queue: 5})
		var inside atomic.Int64
		var over atomic.Bool
		var callers sync.WaitGroup
		for range 12 {
			weight := rapid.IntRange(1, 4).Draw(t, "weight")
			patience := time.Duration(rapid.IntRange(0, 100).Draw(t, "patience")) * time.Microsecond
			callers.Go(func() {
				for range 10 {
					ctx, cancel := context.WithTimeout(context.Background(), patience)
					permit, err := b.Acquire(ctx, bulkhead.Request{Weight: weight})
					if cancel(); err == nil {
						if inside.Add(int64(weight)) > int64(limit) {
							over.Store(true)
						}
						time.Sleep(time.Microsecond)
						inside.Add(-int64(weight))
					}
					permit.Done(seawall.Success)
				}
			})
		}
		callers.Wait()
		if free := len(fill(b, bulkhead.Request{})); over.Load() || free != limit {
			t.Fatalf("over the limit: %v; %d of %d slots came back", over.Load(), free, limit)
		}
	})
}

func TestAWrongConfigNamesEveryField(t *testing.T) {
	_, err := bulkhead.New(bulkhead.Config{Limit: 10, MaxWait: -1, Queue: -1, Partitions: map[string]int{"a": 0, "b": 11}})
	for _, field := range []string{"MaxWait:", "Queue:", "Partitions[a]:", "add up to 11"} {
		if err == nil || !strings.Contains(err.Error(), field) {
			t.Errorf("%q is not in: %v", field, err)
		}
	}
}

func TestAdmissionAllocatesNothing(t *testing.T) {
	b := build(t, bulkhead.Config{})
	if n := testing.AllocsPerRun(100, func() {
		permit, _ := b.Acquire(context.Background(), bulkhead.Request{})
		permit.Done(seawall.Success)
	}); n != 0 {
		t.Errorf("%v allocations", n)
	}
}
