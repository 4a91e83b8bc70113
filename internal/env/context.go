package env

import (
	"context"
	"sync"
	"sync/atomic"
	"time"
)

// An Ending says why a [Context] ended.
type Ending uint8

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
	parent context.Context
	env    *Env
	armed  atomic.Pointer[armed] // written under mu

	mu       sync.Mutex
	arming   *armed // armed, before it is whole
	deadline Instant
	alarm    Instant
	ending   Ending
}

// WithDeadline returns a child of parent that ends at the deadline, which may be Never.
func (e *Env) WithDeadline(parent context.Context, deadline Instant) *Context {
	c := new(Context)
	c.Init(e, parent, deadline)
	return c
}

// Init prepares a zero Context, as [Env.WithDeadline] does.
func (c *Context) Init(e *Env, parent context.Context, deadline Instant) {
	c.parent, c.env, c.deadline, c.alarm = parent, e, deadline, Never
}

// Env returns the Env whose clock c follows.
func (c *Context) Env() *Env { return c.env }

// Parent returns the context that c was derived from.
func (c *Context) Parent() context.Context { return c.parent }

// Deadline implements [context.Context].
func (c *Context) Deadline() (time.Time, bool) {
	c.mu.Lock()
	own := c.deadline
	c.mu.Unlock()
	inherited, ok := c.parent.Deadline()
	if own == Never {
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
	if key == (nearestKey{}) {
		return c
	}
	// Package context finds the standard context behind Done through Value.
	// If it could not, every child would cost a goroutine.
	if a := c.armed.Load(); a != nil && a.standard != nil {
		return a.standard.Value(key)
	}
	return c.parent.Value(key)
}

// Ending reports whether c has ended, and why.
func (c *Context) Ending() Ending { return c.settle(false) }

// settle fixes the ending, if there is one by now. A timer that has fired is due.
func (c *Context) settle(due bool) Ending {
	c.mu.Lock()
	ending, own := c.ending, min(c.deadline, c.alarm)
	c.mu.Unlock()
	if ending != Running {
		return ending
	}
	err := c.parent.Err()
	expired := own != Never && own <= c.env.Now()
	switch {
	// When both have ended unseen, the earlier deadline is the cause. Nobody
	// knows when a parent was cancelled, so that gets the benefit of the doubt.
	case err != nil && (!expired || err != context.DeadlineExceeded || c.env.Deadline(c.parent) < own):
		return c.end(ByParent)
	case expired || due:
		return c.end(Expired)
	}
	return Running
}

// end keeps the first ending that it is given, and returns that.
func (c *Context) end(ending Ending) Ending {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.ending == Running {
		c.ending = ending
	}
	return c.ending
}

// Cancel ends c, unless it has ended, and frees what it holds.
func (c *Context) Cancel() {
	c.end(Cancelled)
	c.release()
}

// Move sets the deadline and the alarm. It does nothing, and returns false, if c
// has ended or its time had run out by now.
func (c *Context) Move(now, deadline, alarm Instant) bool {
	c.mu.Lock()
	defer c.mu.Unlock()
	was, next := min(c.deadline, c.alarm), min(deadline, alarm)
	if c.ending != Running || was <= now {
		return false
	}
	if a := c.armed.Load(); a != nil && next != was && !a.reschedule(next.Sub(now)) {
		return false
	}
	c.deadline, c.alarm = deadline, alarm
	return true
}
