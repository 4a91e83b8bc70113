package contextwatch

import (
	"context"
	"testing"
	"testing/synctest"
	"time"
)

func TestAWatchIsLateOnlyForACancellationAndNeverActsOnceStopped(t *testing.T) {
	const never, ms = time.Hour, time.Millisecond
	for _, c := range []struct{ delay, deadline, cancel, stop, want time.Duration }{
		{0, never, ms, never, ms},
		{10 * ms, never, ms, never, 10 * ms},
		{10 * ms, never, 20 * ms, never, 20 * ms},
		{10 * ms, 2 * ms, never, never, 2 * ms},
		{10 * ms, never, ms, 5 * ms, 0},
		{10 * ms, never, 20 * ms, 15 * ms, 0},
	} {
		synctest.Test(t, func(t *testing.T) {
			began, acted := time.Now(), make(chan time.Duration, 2)
			ctx, cancel := context.WithTimeout(t.Context(), c.deadline)
			time.AfterFunc(c.cancel, cancel)
			var w Watch
			w.Begin(ctx, c.delay, func() { acted <- time.Since(began) })
			time.Sleep(c.stop)
			stopped := w.Stop()
			time.Sleep(never)
			acted <- 0 // behind any that f has sent
			if got := <-acted; got != c.want || stopped != (c.want == 0) || w.Stop() {
				t.Errorf("%+v: it acted after %v, and Stop said %t", c, got, stopped)
			}
		})
	}
}

func TestAWatchThatBeginsAgainHeedsOnlyItsNewContext(t *testing.T) {
	for _, used := range []time.Duration{0, 2 * Briefly} {
		synctest.Test(t, func(t *testing.T) {
			var w Watch
			old, endOld := context.WithCancel(t.Context())
			w.Begin(old, Briefly, func() { t.Error("it acted for the old context") })
			time.Sleep(used)
			w.Stop()
			acted := make(chan bool, 1)
			next, endNext := context.WithCancel(t.Context())
			w.Begin(next, Briefly, func() { acted <- true })
			endOld()
			if time.Sleep(time.Second); len(acted) > 0 {
				t.Error("it acted early")
			}
			endNext()
			<-acted
		})
	}
}
