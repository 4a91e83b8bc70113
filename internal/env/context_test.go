package env_test

import (
	"context"
	"errors"
	"math"
	"runtime"
	"sync"
	"testing"
	"testing/synctest"
	"time"
	"weak"

	"github.com/seawall-go/seawall/internal/env"
)

func closed(ch <-chan struct{}) bool {
	select {
	case <-ch:
		return true
	default:
		return false
	}
}

// alarmOnly lifts the deadline and sets the alarm.
func alarmOnly(alarm env.Instant) func(_, _ env.Instant) (_, _ env.Instant) {
	return func(_, _ env.Instant) (_, _ env.Instant) { return env.Never, alarm }
}

func TestContextExpiresThoughNobodyWaits(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		e := env.New(nil)
		c := e.WithDeadline(t.Context(), e.Now().Add(time.Second))
		defer c.Cancel()
		if d, ok := c.Deadline(); !ok || time.Until(d) != time.Second || c.Err() != nil {
			t.Fatalf("deadline in %v, error %v", time.Until(d), c.Err())
		}
		time.Sleep(time.Second)
		if !errors.Is(c.Err(), context.DeadlineExceeded) || !closed(c.Done()) || c.Ending() != env.Expired {
			t.Fatalf("after the deadline: %v, ending %v", c.Err(), c.Ending())
		}
	})
}

func TestChildrenSeeTheDeadlineAndCostNoGoroutine(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		e := env.New(nil)
		c := e.WithDeadline(t.Context(), e.Now().Add(time.Second))
		defer c.Cancel()
		type key struct{}
		before := runtime.NumGoroutine()
		var children []context.Context
		for range 100 {
			child, cancel := context.WithCancel(context.WithValue(c, key{}, 1))
			defer cancel()
			children = append(children, child)
		}
		if grown := runtime.NumGoroutine() - before; grown > 50 {
			t.Fatalf("100 children started %d goroutines", grown)
		}
		for _, child := range children {
			if <-child.Done(); !errors.Is(child.Err(), context.DeadlineExceeded) {
				t.Fatalf("a child ended with %v", child.Err())
			}
		}
	})
}

func TestContextTakesItsParentsErrorAndCause(t *testing.T) {
	for _, armed := range []bool{false, true} {
		parent, cancel := context.WithCancelCause(t.Context())
		c := env.New(nil).WithDeadline(parent, env.Never)
		if armed {
			c.Done()
		}
		cause := errors.New("shutting down")
		cancel(cause)
		if !errors.Is(c.Err(), context.Canceled) || !closed(c.Done()) || !errors.Is(context.Cause(c), cause) || c.Ending() != env.ByParent {
			t.Errorf("armed %v: error %v, cause %v", armed, c.Err(), context.Cause(c))
		}
	}
}

func TestTheEarlierOfTwoPassedDeadlinesIsTheCause(t *testing.T) {
	for own, want := range map[time.Duration]env.Ending{time.Second: env.Expired, 3 * time.Second: env.ByParent} {
		synctest.Test(t, func(t *testing.T) {
			e := env.New(nil)
			parent, cancel := context.WithTimeout(t.Context(), 2*time.Second)
			defer cancel()
			c := e.WithDeadline(parent, e.Now().Add(own))
			time.Sleep(time.Minute)
			if got := c.Ending(); got != want {
				t.Errorf("own deadline %v: ending %v, want %v", own, got, want)
			}
		})
	}
}

func TestAnArmedDeadlineMovesBothWaysUntilItHasPassed(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		e, start := env.New(nil), time.Now()
		c := e.WithDeadline(t.Context(), e.Now().Add(time.Second))
		done := c.Done()
		c.Move(e.Now(), alarmOnly(env.Never))
		time.Sleep(time.Hour)
		c.Move(e.Now(), alarmOnly(e.Now().Add(time.Minute)))
		if _, ok := c.Deadline(); ok {
			t.Error("Deadline reports the alarm")
		}
		if <-done; time.Since(start) != time.Hour+time.Minute {
			t.Errorf("ended after %v", time.Since(start))
		}
		if c.Move(e.Now(), alarmOnly(env.Never)) || c.Err() == nil {
			t.Error("an ended context came back to life")
		}
	})
}

func TestFinishedContextsAreNotRetainedByTheirParent(t *testing.T) {
	e := env.New(nil)
	var finished []weak.Pointer[env.Context]
	for range 1000 {
		c := e.WithDeadline(t.Context(), e.Now().Add(time.Hour))
		c.Done()
		c.Cancel()
		finished = append(finished, weak.Make(c))
	}
	// The runtime drops a stopped timer only when its processor next looks at its timers.
	retained := len(finished)
	for try := 0; try < 200 && retained > 0; try++ {
		time.Sleep(time.Millisecond)
		runtime.GC()
		retained = 0
		for _, p := range finished {
			if p.Value() != nil {
				retained++
			}
		}
	}
	if retained > 0 {
		t.Errorf("%d of 1,000 are retained", retained)
	}
}

func TestErrNeverComesBeforeDoneUnderRaces(t *testing.T) {
	e := env.New(nil)
	for i := range 2000 {
		parent, cancel := context.WithCancel(t.Context())
		c := e.WithDeadline(parent, e.Now().Add(time.Duration(i%40)*time.Microsecond))
		var racers sync.WaitGroup
		racers.Go(cancel)
		racers.Go(c.Cancel)
		racers.Go(func() { c.Move(e.Now(), alarmOnly(e.Now().Add(time.Hour))) })
		racers.Go(func() {
			if done := c.Done(); c.Err() != nil && !closed(done) {
				t.Error("Err is set while Done is open")
			}
			<-c.Done()
			if first := c.Err(); first == nil || !errors.Is(c.Err(), first) {
				t.Errorf("Err went from %v to %v", first, c.Err())
			}
		})
		racers.Wait()
	}
}

func TestArithmeticSaturates(t *testing.T) {
	if got := env.Instant(5).Add(math.MaxInt64); got != env.Never {
		t.Errorf("Add gives %d", got)
	}
	if got := env.Instant(-5).Sub(env.Never); got != math.MinInt64 {
		t.Errorf("Sub gives %d", got)
	}
	if got := env.Scale(time.Hour, math.Inf(1)); got != math.MaxInt64 {
		t.Errorf("Scale gives %d", got)
	}
}

func TestADeadlineWithoutAMonotonicReadingIsUnderstood(t *testing.T) {
	e := env.New(nil)
	ctx, cancel := context.WithDeadline(t.Context(), time.Now().Add(time.Hour).Round(0))
	defer cancel()
	if left := e.Deadline(ctx).Sub(e.Now()); left < 59*time.Minute || left > 61*time.Minute {
		t.Errorf("%v is left", left)
	}
}
