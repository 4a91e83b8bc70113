package virtual

import (
	"iter"
	"runtime"

	"github.com/seawall-go/seawall/internal/env"
)

// A coroutine runs one job after another, since starting one is dear.
type coroutine struct {
	world  *World
	job    func()
	turn   event // when it runs next
	parked bool
	yield  func(struct{}) bool
	stop   func()
}

func newCoroutine(w *World) *coroutine {
	c := &coroutine{world: w}
	resume, stop := iter.Pull(c.work)
	c.stop = stop
	c.turn.Value = func() {
		w.running = c
		resume()
		w.running = nil
	}
	return c
}

func (c *coroutine) work(yield func(struct{}) bool) {
	c.yield = yield
	for more := true; more; more = yield(struct{}{}) {
		c.job()
		c.job = nil
		c.world.idle = append(c.world.idle, c)
	}
}

// Park implements [env.Sleeper].
func (c *coroutine) Park(until env.Instant) {
	if until != env.Never {
		c.world.events.put(&c.turn, until)
	}
	c.parked = true
	if !c.yield(struct{}{}) {
		runtime.Goexit() // The World is closing, and a panic could be recovered.
	}
	c.parked = false
}

// Wake implements [env.Sleeper].
func (c *coroutine) Wake() {
	if c.parked {
		c.parked = false
		c.world.events.put(&c.turn, c.world.Now())
	}
}

// end stops c from a goroutine of its own, because Goexit spreads to the caller of stop.
func (c *coroutine) end() {
	c.world.running = c
	ended := make(chan struct{})
	go func() {
		defer close(ended)
		c.stop()
	}()
	<-ended
	c.world.running = nil
}
