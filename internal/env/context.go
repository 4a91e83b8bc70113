package env

import (
	"context"
	"sync"
	"sync/atomic"
	"time"
)

// An Ending says why a [Context] ended.
type Ending uint32

// The endings.
const (
	Running   Ending = iota
	Cancelled        // by Cancel
	ByParent         // the parent ended
	Expired          // its own deadline or alarm passed
)

// A Context is a context whose deadline follows an Env's clock and can move. It
// also has an alarm: a second time limit, for silences, that Deadline does not
// report. It costs no timer or channel until Done is called.
//
// It may be embedded, so that a call's state and its context are one
// allocation. It must be ended with Cancel, and never reused. In a World, wait
// for it with [Env.Wait]: Done is for real goroutines.
type Context struct {
	// These are read atomically, and after Init written atomically under mu. They
	// are plain so that Init pays for no atomic store, and first so that they are aligned.
	deadline, alarm int64
	_               [0]atomic.Int64

	parent context.Context
	env    *Env
	// state is an Ending, which is set once, and the flag armed. Whoever sets the
	// second of the two sees the first, and wakes those who wait.
	state      atomic.Uint32
	rehearsing bool
	mu         sync.Mutex
	arms
}

const armed = 1 << 8

// WithDeadline returns a child of parent that ends at the deadline, which may be Never.
func (e *Env) WithDeadline(parent context.Context, deadline Instant) *Context {
	c := new(Context)
	c.Init(e, parent, deadline)
	return c
}

// Init prepares a zero Context, as [Env.WithDeadline] does.
func (c *Context) Init(e *Env, parent context.Context, deadline Instant) {
	c.parent, c.env, c.deadline, c.alarm = parent, e, int64(deadline), int64(Never)
}

// Env returns the Env whose clock c follows.
func (c *Context) Env() *Env { return c.env }

// Parent returns the context that c was derived from.
func (c *Context) Parent() context.Context { return c.parent }

// Rehearse makes c keep its deadline and alarm without obeying or reporting
// them. Call it right after Init.
func (c *Context) Rehearse() { c.rehearsing = true }

// Times returns c's own deadline and alarm.
func (c *Context) Times() (deadline, alarm Instant) {
	return Instant(atomic.LoadInt64(&c.deadline)), Instant(atomic.LoadInt64(&c.alarm))
}

// due returns when c ends of its own accord.
func (c *Context) due() Instant {
	if c.rehearsing {
		return Never
	}
	deadline, alarm := c.Times()
	return min(deadline, alarm)
}

// Deadline implements [context.Context].
func (c *Context) Deadline() (time.Time, bool) {
	inherited, ok := c.parent.Deadline()
	own, _ := c.Times()
	if own == Never || c.rehearsing {
		return inherited, ok
	}
	if t := c.env.Time(own); !ok || t.Before(inherited) {
		return t, true
	}
	return inherited, true
}

// Err implements [context.Context].
func (c *Context) Err() error {
	if c.Ending() == Running {
		return nil
	}
	c.release() // Done must be closed before Err says so.
	return (*trigger)(c).Err()
}

type nearestKey struct{}

func nearest(ctx context.Context) *Context {
	c, _ := ctx.Value(nearestKey{}).(*Context)
	return c
}

// Value implements [context.Context].
func (c *Context) Value(key any) any {
	if _, ok := key.(nearestKey); ok {
		return c
	}
	// Package context finds the standard context behind Done through Value.
	// If it could not, every child would cost a goroutine.
	if c.state.Load()&armed != 0 {
		return c.standard.Value(key)
	}
	return c.parent.Value(key)
}

// Ending reports whether c has ended, and why.
func (c *Context) Ending() Ending {
	if ending := c.ending(); ending != Running {
		return ending
	}
	due := c.due()
	return c.settle(due != Never && due <= c.env.Now())
}

func (c *Context) ending() Ending { return Ending(c.state.Load() &^ armed) }

// settle fixes the ending, if there is one, given whether c's own time has run out.
func (c *Context) settle(expired bool) Ending {
	err := c.parent.Err()
	switch {
	// When both have ended unseen, the earlier deadline is the cause. Nobody
	// knows when a parent was cancelled, so that gets the benefit of the doubt.
	case err != nil && (!expired || err != context.DeadlineExceeded || c.env.Deadline(c.parent) < c.due()):
		return c.end(ByParent)
	case expired:
		return c.end(Expired)
	}
	return Running
}

// end keeps the first ending that it is given, and returns that.
func (c *Context) end(ending Ending) Ending {
	for {
		state := c.state.Load()
		if state&^armed != 0 {
			return Ending(state &^ armed)
		}
		if c.state.CompareAndSwap(state, state|uint32(ending)) {
			return ending
		}
	}
}

// Cancel ends c, unless it has ended, and frees what it holds.
func (c *Context) Cancel() {
	c.end(Cancelled)
	c.release()
}

// Move sets the deadline and the alarm to what the function makes of the present
// ones. It does nothing, and returns false, if c has ended or its time had run
// out by now.
func (c *Context) Move(now Instant, to func(deadline, alarm Instant) (_, _ Instant)) bool {
	c.mu.Lock()
	defer c.mu.Unlock()
	deadline, alarm := to(c.Times())
	was, next := Instant(min(c.deadline, c.alarm)), min(deadline, alarm)
	if c.ending() != Running || was <= now {
		return false
	}
	if next != was && !c.rehearsing && !c.reschedule(next.Sub(now)) {
		return false
	}
	if c.deadline != int64(deadline) {
		atomic.StoreInt64(&c.deadline, int64(deadline))
	}
	if c.alarm != int64(alarm) {
		atomic.StoreInt64(&c.alarm, int64(alarm))
	}
	return true
}
