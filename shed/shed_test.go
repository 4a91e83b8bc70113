package shed_test

import (
	"context"
	"errors"
	"runtime"
	"slices"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"pgregory.net/rapid"

	"github.com/seawall-go/seawall"
	"github.com/seawall-go/seawall/shed"
)

const ms = time.Millisecond

func run(t *testing.T, config shed.Config, test func(*testing.T, *shed.Shedder)) {
	synctest.Test(t, func(t *testing.T) {
		s, err := shed.New(config)
		if err != nil {
			t.Fatal(err)
		}
		test(t, s)
	})
}

func hold(t *testing.T, s *shed.Shedder) *shed.Permit {
	t.Helper()
	permit, err := s.Acquire(t.Context(), shed.Request{})
	if err != nil {
		t.Fatal(err)
	}
	return &permit
}

// A crowd queues numbered requests, and records the order in which they were served or refused.
type crowd struct {
	*shed.Shedder
	mu              sync.Mutex
	served, refused []int
}

func (c *crowd) join(ctx context.Context, id int, r shed.Request) {
	go func() {
		permit, err := c.Acquire(ctx, r)
		defer permit.Done(seawall.Ignored)
		c.mu.Lock()
		defer c.mu.Unlock()
		if err == nil {
			c.served = append(c.served, id)
		} else if errors.Is(err, seawall.ErrOverloaded) {
			c.refused = append(c.refused, id)
		}
	}()
	synctest.Wait()
}

func (c *crowd) expect(t *testing.T, served, refused []int) {
	t.Helper()
	synctest.Wait()
	if !slices.Equal(c.served, served) || !slices.Equal(c.refused, refused) {
		t.Errorf("served %v and refused %v, want %v and %v", c.served, c.refused, served, refused)
	}
}

func TestANewcomerIsRefusedWithinASecondWhenEverySlotHangs(t *testing.T) {
	run(t, shed.Config{Limit: 1}, func(t *testing.T, s *shed.Shedder) {
		hold(t, s)
		began := time.Now()
		_, err := s.Acquire(t.Context(), shed.Request{})
		r, ok := errors.AsType[*seawall.Rejection](err)
		if !ok || !errors.Is(err, seawall.ErrOverloaded) || r.RetryAfter <= 0 || time.Since(began) > time.Second {
			t.Fatalf("got %v after %v", err, time.Since(began))
		}
		if stats := s.Stats(); !stats.Shedding || stats.Limit != 1 || stats.InFlight != 1 || !strings.Contains(stats.Reason, "fixed limit of 1") {
			t.Errorf("%+v", stats)
		}
	})
}

func TestWaitersAreServedInTheConfiguredOrder(t *testing.T) {
	for order, want := range map[shed.Order][]int{"": {0, 1, 2}, shed.OldestFirst: {0, 1, 2}, shed.NewestFirst: {2, 1, 0}} {
		run(t, shed.Config{Limit: 1, Order: order}, func(t *testing.T, s *shed.Shedder) {
			c, permit := &crowd{Shedder: s}, hold(t, s)
			for id := range 3 {
				c.join(t.Context(), id, shed.Request{})
			}
			permit.Done(seawall.Success)
			c.expect(t, want, nil)
		})
	}
}

func TestALongQueueIsServedNewestFirstUnlessToldOtherwise(t *testing.T) {
	for order, want := range map[shed.Order]int{shed.Adaptive: 49, shed.OldestFirst: 0} {
		run(t, shed.Config{Limit: 1, Order: order}, func(t *testing.T, s *shed.Shedder) {
			c, permit := &crowd{Shedder: s}, hold(t, s)
			for id := range 50 {
				c.join(t.Context(), id, shed.Request{})
			}
			permit.Done(seawall.Success)
			if synctest.Wait(); len(c.served) != 50 || c.served[0] != want {
				t.Errorf("%s served %v", order, c.served)
			}
		})
	}
}

func TestAStandingQueueDropsWaitersFarSoonerThanABurst(t *testing.T) {
	run(t, shed.Config{Limit: 1}, func(t *testing.T, s *shed.Shedder) {
		permit := hold(t, s)
		time.Sleep(100 * ms)
		permit.Done(seawall.Success)
		hold(t, s)
		c := &crowd{Shedder: s}
		for id := range 100 {
			c.join(t.Context(), id, shed.Request{})
		}
		time.Sleep(200 * ms)
		synctest.Wait()
		c.mu.Lock()
		if !slices.Contains(c.refused, 99) || slices.Contains(c.refused, 0) {
			t.Errorf("refused %v after two work times", c.refused)
		}
		c.mu.Unlock()
		time.Sleep(2 * time.Second)
		if synctest.Wait(); len(c.refused) != 100 {
			t.Errorf("refused %d in the end", len(c.refused))
		}
	})
}

func TestAHigherPriorityGoesFirstAndTakesThePlaceOfTheLowest(t *testing.T) {
	run(t, shed.Config{Limit: 1, Queue: 3}, func(t *testing.T, s *shed.Shedder) {
		c, permit := &crowd{Shedder: s}, hold(t, s)
		for id, p := range []seawall.Priority{seawall.Normal, seawall.Low, seawall.High, seawall.Critical, seawall.Normal} {
			c.join(seawall.WithPriority(t.Context(), p), id, shed.Request{})
		}
		permit.Done(seawall.Success)
		c.expect(t, []int{3, 2, 0}, []int{1, 4})
	})
}

func TestARequestThatCanWaitOutlastsMaxWaitButNotAFullQueue(t *testing.T) {
	run(t, shed.Config{Limit: 1, Queue: 2, MaxWait: ms}, func(t *testing.T, s *shed.Shedder) {
		c, permit := &crowd{Shedder: s}, hold(t, s)
		c.join(t.Context(), 0, shed.Request{})
		c.join(t.Context(), 1, shed.Request{Wait: true})
		time.Sleep(time.Hour)
		c.join(t.Context(), 2, shed.Request{Wait: true})
		c.join(t.Context(), 3, shed.Request{Wait: true})
		permit.Done(seawall.Success)
		c.expect(t, []int{1, 2}, []int{0, 3})
	})
}

func TestAContextThatEndsInTheQueueGivesItsError(t *testing.T) {
	run(t, shed.Config{Limit: 1}, func(t *testing.T, s *shed.Shedder) {
		hold(t, s)
		ctx, cancel := context.WithTimeout(t.Context(), ms)
		defer cancel()
		if _, err := s.Acquire(ctx, shed.Request{}); !errors.Is(err, context.DeadlineExceeded) || s.Stats().Shedding {
			t.Errorf("got %v, %+v", err, s.Stats())
		}
	})
}

func TestAWaiterIsRefusedWhenTooLittleOfItsTimeIsLeftForTheWork(t *testing.T) {
	run(t, shed.Config{Limit: 1}, func(t *testing.T, s *shed.Shedder) {
		permit := hold(t, s)
		time.Sleep(100 * ms)
		permit.Done(seawall.Success)
		hold(t, s)
		ctx, cancel := context.WithTimeout(t.Context(), 300*ms)
		defer cancel()
		began := time.Now()
		if _, err := s.Acquire(ctx, shed.Request{}); !errors.Is(err, seawall.ErrOverloaded) || time.Since(began) != 200*ms {
			t.Errorf("got %v after %v", err, time.Since(began))
		}
	})
}

func TestASecondDoneFreesNothing(t *testing.T) {
	run(t, shed.Config{Limit: 2}, func(t *testing.T, s *shed.Shedder) {
		hold(t, s)
		permit := hold(t, s)
		permit.Done(seawall.Success)
		permit.Done(seawall.Success)
		hold(t, s)
		began := time.Now()
		refused, err := s.TryAcquire(t.Context(), shed.Request{})
		if refused.Done(seawall.Success); err == nil || time.Since(began) != 0 || s.Stats().InFlight != 2 {
			t.Errorf("got %v, %+v", err, s.Stats())
		}
	})
}

func TestUpdateKeepsPermitsCountedAndWakesWaiters(t *testing.T) {
	run(t, shed.Config{Limit: 2}, func(t *testing.T, s *shed.Shedder) {
		c, first := &crowd{Shedder: s}, hold(t, s)
		hold(t, s)
		if err := s.Update(shed.Config{Limit: 1}); err != nil {
			t.Fatal(err)
		}
		c.join(t.Context(), 0, shed.Request{})
		first.Done(seawall.Success)
		err := s.Update(shed.Config{Limit: -1, Queue: -1, MaxWait: -1, Order: "sideways"})
		if err == nil || strings.Count(err.Error(), "\n") != 3 {
			t.Errorf("want four problems, got %v", err)
		}
		c.expect(t, nil, nil)
		if err := s.Update(shed.Config{Off: true, Limit: 1}); err != nil {
			t.Fatal(err)
		}
		c.expect(t, []int{0}, nil)
	})
}

func TestObserversHearOnceOfEachChangeAndAPanicLosesNoSlot(t *testing.T) {
	run(t, shed.Config{Limit: 1}, func(t *testing.T, s *shed.Shedder) {
		var heard []string
		s.Observe(func(_ context.Context, e seawall.Event) {
			s.Stats() // This would hang under the lock.
			if heard = append(heard, e.Pattern+" "+e.State); e.State == "calm" {
				panic("observer")
			}
		})
		for range 100 {
			permit := hold(t, s)
			_, _ = s.TryAcquire(t.Context(), shed.Request{})
			permit.Done(seawall.Success)
			time.Sleep(time.Second)
		}
		time.Sleep(5 * time.Second)
		defer func() {
			if recover() == nil || s.Stats() != (shed.Stats{Limit: 1}) || !slices.Equal(heard, []string{"shed shedding", "shed calm"}) {
				t.Errorf("heard %v, %+v", heard, s.Stats())
			}
		}()
		hold(t, s)
	})
}

func TestRequestsThatWaitForTheCPUAreInFlight(t *testing.T) {
	defer runtime.GOMAXPROCS(runtime.GOMAXPROCS(1))
	s, _ := shed.New(shed.Config{Limit: 1000})
	first := hold(t, s)
	time.Sleep(20 * ms) // Trivial work is not worth a yield.
	first.Done(seawall.Success)

	start, seen := make(chan struct{}), make([]int, 500)
	var calls sync.WaitGroup
	for i := range seen {
		calls.Go(func() {
			<-start
			permit, _ := s.Acquire(t.Context(), shed.Request{})
			seen[i] = s.Stats().InFlight
			permit.Done(seawall.Ignored)
		})
	}
	close(start)
	if calls.Wait(); slices.Max(seen) < 20 {
		t.Errorf("of %d that were ready to run, at most %d were in flight", len(seen), slices.Max(seen))
	}
}

func TestAFreeSlotCostsNoAllocation(t *testing.T) {
	s, _ := shed.New(shed.Config{})
	if n := testing.AllocsPerRun(1000, func() {
		permit, _ := s.Acquire(context.Background(), shed.Request{Client: "a"})
		permit.Done(seawall.Success)
	}); n != 0 {
		t.Errorf("%v allocations", n)
	}
}

func TestNoSlotIsLostOrAddedUnderRandomCancellation(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		rapid.SyncTest(t, func(t *rapid.T) {
			config := shed.Config{Limit: rapid.IntRange(0, 3).Draw(t, "limit"), Queue: rapid.IntRange(0, 5).Draw(t, "queue")}
			s, _ := shed.New(config)
			times := rapid.Map(rapid.IntRange(0, 8), func(n int) time.Duration { return time.Duration(n) * 50 * ms })
			var calls sync.WaitGroup
			for range rapid.IntRange(1, 80).Draw(t, "calls") {
				start, patience, work := times.Draw(t, "start"), times.Draw(t, "patience"), times.Draw(t, "work")
				ctx := seawall.WithPriority(t.Context(), seawall.Priority(rapid.IntRange(-1, 2).Draw(t, "priority")))
				r := shed.Request{Wait: rapid.Bool().Draw(t, "wait")}
				calls.Go(func() {
					time.Sleep(start)
					ctx, cancel := context.WithCancel(ctx)
					defer time.AfterFunc(patience, cancel).Stop()
					if permit, err := s.Acquire(ctx, r); err == nil {
						if stats := s.Stats(); config.Limit > 0 && stats.InFlight > config.Limit || config.Queue > 0 && stats.Queued > config.Queue {
							t.Errorf("%+v", stats)
						}
						time.Sleep(work)
						permit.Done(seawall.OutcomeOf(ctx.Err()))
					}
				})
			}
			if calls.Wait(); s.Stats().InFlight != 0 || s.Stats().Queued != 0 {
				t.Errorf("%+v in the end", s.Stats())
			}
		})
	})
}
