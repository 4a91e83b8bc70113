package env

import (
	"context"
	"time"
)

// A Signal wakes the one goroutine that waits for it. If none does, it is kept
// for the next wait; several count as one. In a World, the zero value is ready for use.
type Signal struct {
	ch chan struct{} // in production

	pending bool // in a World
	sleeper Sleeper
}

// NewSignal returns a Signal that has not been sent.
func (e *Env) NewSignal() *Signal {
	if e.world != nil {
		return &Signal{}
	}
	return &Signal{ch: make(chan struct{}, 1)}
}

// Send never blocks, so it may be called under a lock.
func (s *Signal) Send() {
	if s.ch != nil {
		select {
		case s.ch <- struct{}{}:
		default:
		}
		return
	}
	s.pending = true
	if s.sleeper != nil {
		s.sleeper.Wake()
	}
}

// Wait blocks until s is sent, ctx ends or the clock reaches until. The signal
// may be nil, and until may be Never. It returns the error of ctx if that has
// ended; the caller tells the other two apart by its own state.
func (e *Env) Wait(ctx context.Context, s *Signal, until Instant) error {
	if e.world != nil {
		return e.park(ctx, s, until)
	}
	var sent <-chan struct{}
	if s != nil {
		sent = s.ch
	}
	var elapsed <-chan time.Time
	if until != Never {
		timer := time.NewTimer(until.Sub(e.Now()))
		defer timer.Stop()
		elapsed = timer.C
	}
	select {
	case <-sent:
	case <-elapsed:
	case <-ctx.Done():
	}
	e.Now() // Recent must not be older than the wait.
	return ctx.Err()
}

// Sleep waits for d, or returns the error of ctx as soon as that ends.
func (e *Env) Sleep(ctx context.Context, d time.Duration) error {
	return e.Wait(ctx, nil, e.Now().Add(d))
}

// park is Wait in a World, where only a [Context] can end a wait early.
func (e *Env) park(ctx context.Context, s *Signal, until Instant) error {
	if s == nil {
		s = &Signal{}
	}
	me := e.world.Running()
	contexts := make([]*Context, 0, 8)
	for c := nearest(ctx); c != nil; c = nearest(c.parent) {
		contexts = append(contexts, c)
	}
	for !s.pending && ctx.Err() == nil && e.world.Now() < until {
		wake := until
		for _, c := range contexts {
			wake = min(wake, c.watch(me))
		}
		s.sleeper = me
		me.Park(wake)
		s.sleeper = nil
		for _, c := range contexts {
			c.unwatch(me)
		}
	}
	s.pending = false
	return ctx.Err()
}
