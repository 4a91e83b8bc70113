// Package virtual is a world in which time jumps from one event to the next and
// goroutines are coroutines that take turns. A seed fixes everything that happens.
package virtual

import (
	"math"
	"math/rand/v2"

	"github.com/seawall-go/seawall/internal/env"
)

// A World is not safe for use by several real goroutines, but Worlds are independent.
type World struct {
	env     *env.Env
	random  *rand.PCG
	events  agenda
	running *coroutine
	all     []*coroutine
	idle    []*coroutine
}

// New returns a World at time zero. It must be closed.
func New(seed uint64) *World {
	w := &World{random: rand.NewPCG(seed, 0)}
	w.env = env.New(w)
	return w
}

// Env returns the seam to attach to configs.
func (w *World) Env() *env.Env { return w.env }

// Now implements [env.World].
func (w *World) Now() env.Instant { return w.events.now }

// Uint64 implements [env.World].
func (w *World) Uint64() uint64 { return w.random.Uint64() }

// Running implements [env.World].
func (w *World) Running() env.Sleeper {
	if w.running == nil {
		panic("virtual: only a function started with Go can wait")
	}
	return w.running
}

// Go implements [env.World]. The function starts after the events already due.
func (w *World) Go(f func()) {
	var c *coroutine
	if n := len(w.idle); n > 0 {
		c, w.idle = w.idle[n-1], w.idle[:n-1]
	} else {
		c = newCoroutine(w)
		w.all = append(w.all, c)
	}
	c.job = f
	w.events.put(&c.turn, w.Now())
}

// At calls f at t, or now if t has passed. It costs no coroutine, so f must not wait.
func (w *World) At(t env.Instant, f func()) {
	w.events.put(&event{Value: f}, t)
}

// Run runs the events up to and including until, and leaves the clock there.
// With env.Never it runs until nothing more can happen. A panic in any function
// comes out of Run.
func (w *World) Run(until env.Instant) { w.Advance(until, math.MaxInt) }

// Advance is Run for at most that many events. It reports whether it got to until.
func (w *World) Advance(until env.Instant, events int) bool {
	for range events {
		e := w.events.next(until)
		if e == nil {
			return true
		}
		e.Value()
	}
	return false
}

// Events returns how many have been scheduled, which is a measure of the work done.
func (w *World) Events() uint64 { return w.events.puts }

// Busy returns how many functions given to Go have not returned.
func (w *World) Busy() int { return len(w.all) - len(w.idle) }

// Close ends every coroutine. Those that still wait run their deferred calls.
func (w *World) Close() {
	for len(w.all) > 0 {
		c := w.all[len(w.all)-1]
		w.all, w.idle = w.all[:len(w.all)-1], nil
		c.end()
	}
}
