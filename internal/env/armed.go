package env

import (
	"context"
	"slices"
	"time"
)

// arms are what a Context needs once somebody waits for it.
type arms struct {
	// In production. They are set under the lock, before the flag armed.
	standard context.Context // a child of the trigger; it owns Done and the children
	fire     func()          // ends standard with the trigger's error
	timer    *time.Timer
	unlink   func() bool // from the parent

	sleepers *[]Sleeper // in a World
}

// Done implements [context.Context].
func (c *Context) Done() <-chan struct{} {
	if c.state.Load()&armed == 0 {
		c.arm()
	}
	return c.standard.Done()
}

func (c *Context) arm() {
	if c.env.world != nil {
		panic("env: Done cannot wake a simulated goroutine; use Env.Wait")
	}
	now := c.env.Now()
	c.mu.Lock()
	if c.standard == nil {
		standard, cancel := context.WithCancel((*trigger)(c))
		_ = cancel // fire stands in for it
		c.standard = standard
		c.timer = time.AfterFunc(c.due().Sub(now), c.fire)
		if c.parent.Done() != nil {
			c.unlink = context.AfterFunc(c.parent, c.fire)
		}
		c.state.Or(armed)
	}
	c.mu.Unlock()
	if c.ending() != Running || c.settle(c.due() <= now) != Running {
		c.release()
	}
}

// release tells everyone who waits that c has ended. It may be called again.
func (c *Context) release() {
	if c.state.Load()&armed == 0 {
		c.wake()
		return
	}
	c.timer.Stop()
	if c.unlink != nil {
		c.unlink()
	}
	c.fire()
}

// reschedule returns false if the timer has fired. The lock is held.
func (c *Context) reschedule(d time.Duration) bool {
	c.wake() // Sleepers work out their time afresh.
	if c.timer == nil || c.timer.Reset(d) {
		return true
	}
	c.timer.Stop()
	return false
}

func (c *Context) wake() {
	if c.sleepers != nil {
		for _, s := range *c.sleepers {
			s.Wake()
		}
	}
}

// watch has s woken when c is cancelled or moved, and returns when c runs out.
func (c *Context) watch(s Sleeper) Instant {
	if c.sleepers == nil {
		c.sleepers = c.env.emptyList()
	}
	*c.sleepers = append(*c.sleepers, s)
	// A context that has run out can only be an ancestor that the waiter was cut loose from.
	if due := c.due(); due > c.env.Now() {
		return due
	}
	return Never
}

func (c *Context) unwatch(s Sleeper) {
	i := slices.Index(*c.sleepers, s)
	if *c.sleepers = slices.Delete(*c.sleepers, i, i+1); len(*c.sleepers) == 0 {
		c.env.spareLists, c.sleepers = append(c.env.spareLists, c.sleepers), nil
	}
}

// emptyList reuses a list if it can, since nearly every Context of a World is waited for once.
func (e *Env) emptyList() (list *[]Sleeper) {
	n := len(e.spareLists)
	if n == 0 {
		return new([]Sleeper)
	}
	list, e.spareLists = e.spareLists[n-1], e.spareLists[:n-1]
	return list
}

// A trigger is a Context in its role as parent of the standard one. A standard
// deadline cannot move, and a standard cancel tells children Canceled. But a
// parent with an AfterFunc method is handed a function that ends the child with
// whatever error the parent has, and that can do both.
type trigger Context

// open stands for a Done channel that AfterFunc makes needless.
var open = make(chan struct{})

func (t *trigger) Done() <-chan struct{}       { return open }
func (t *trigger) Deadline() (time.Time, bool) { return (*Context)(t).Deadline() }
func (t *trigger) Value(key any) any           { return t.parent.Value(key) }

func (t *trigger) AfterFunc(fire func()) func() bool {
	t.fire = fire
	return func() bool { return true }
}

// Err is only called once the Context or its parent has ended, or its timer has fired.
func (t *trigger) Err() error {
	c := (*Context)(t)
	ending := c.ending()
	if ending == Running {
		ending = c.settle(c.parent.Err() == nil || c.due() <= c.env.Now())
	}
	switch ending {
	case ByParent:
		return c.parent.Err()
	case Expired:
		return context.DeadlineExceeded
	default:
		return context.Canceled
	}
}
