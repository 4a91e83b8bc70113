package env

import (
	"context"
	"slices"
	"time"
)

// armed is what a Context needs once somebody waits for it.
type armed struct {
	// In production. All are set before the Context's lock is released.
	standard context.Context // a child of the trigger; it owns Done and the children
	fire     func()          // ends standard with the trigger's error
	timer    *time.Timer
	unlink   func() bool // from the parent

	sleepers []Sleeper // in a World
}

// Done implements [context.Context].
func (c *Context) Done() <-chan struct{} {
	a := c.armed.Load()
	if a == nil || a.standard == nil {
		a = c.arm()
	}
	return a.standard.Done()
}

func (c *Context) arm() *armed {
	if c.env.world != nil {
		panic("env: Done cannot wake a simulated goroutine; use Env.Wait")
	}
	ended := c.Ending() != Running
	c.mu.Lock()
	a := c.armed.Load()
	if a == nil {
		a = &armed{}
		c.arming = a
		standard, cancel := context.WithCancel((*trigger)(c))
		_ = cancel // fire stands in for it
		a.standard = standard
		a.timer = time.AfterFunc(min(c.deadline, c.alarm).Sub(c.env.Now()), a.fire)
		if c.parent.Done() != nil {
			a.unlink = context.AfterFunc(c.parent, a.fire)
		}
		c.armed.Store(a)
	}
	ended = ended || c.ending != Running
	c.mu.Unlock()
	if ended {
		c.release()
	}
	return a
}

// release tells everyone who waits that c has ended. It may be called again.
func (c *Context) release() {
	a := c.armed.Load()
	if a == nil {
		return
	}
	if a.standard == nil {
		a.wake()
		return
	}
	a.timer.Stop()
	if a.unlink != nil {
		a.unlink()
	}
	a.fire()
}

// reschedule returns false if the timer has fired.
func (a *armed) reschedule(d time.Duration) bool {
	if a.standard == nil {
		a.wake() // Sleepers work out their time afresh.
		return true
	}
	return a.timer.Reset(d)
}

func (a *armed) wake() {
	for _, s := range a.sleepers {
		s.Wake()
	}
}

// watch has s woken when c is cancelled or moved, and returns when c runs out.
func (c *Context) watch(s Sleeper) Instant {
	a := c.armed.Load()
	if a == nil {
		a = &armed{}
		c.armed.Store(a)
	}
	a.sleepers = append(a.sleepers, s)
	// A context that has run out can only be an ancestor that the waiter was cut loose from.
	if end := min(c.deadline, c.alarm); end > c.env.Now() {
		return end
	}
	return Never
}

func (c *Context) unwatch(s Sleeper) {
	a := c.armed.Load()
	i := slices.Index(a.sleepers, s)
	a.sleepers = slices.Delete(a.sleepers, i, i+1)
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
	t.arming.fire = fire
	return func() bool { return true }
}

// Err is only called once the Context has ended or its timer has fired.
func (t *trigger) Err() error {
	switch (*Context)(t).settle(true) {
	case ByParent:
		return t.parent.Err()
	case Expired:
		return context.DeadlineExceeded
	default:
		return context.Canceled
	}
}
