// Package deadline is the context of one attempt or request: it enforces the time
// limits, and knows which of them ran out.
package deadline

import (
	"context"
	"sync"
	"time"

	"github.com/seawall-go/seawall"
	"github.com/seawall-go/seawall/internal/env"
)

// Settings are what many Contexts share. They never change.
type Settings struct {
	Policy        string
	Connect, Read time.Duration
	// DryRun keeps track of the limits and enforces none.
	DryRun bool
}

// A Limit is a span of time that has begun.
type Limit struct {
	Kind   seawall.TimeoutKind
	Length time.Duration
	End    env.Instant
}

// After returns the limit that begins now.
func After(now env.Instant, kind seawall.TimeoutKind, length time.Duration) Limit {
	return Limit{kind, length, now.Add(length)}
}

// A Context has a fixed limit, which is its deadline, and may have a limit on the
// present silence. Once either has run out, neither moves again.
type Context struct {
	env.Context
	settings *Settings

	mu         sync.Mutex
	fixed      Limit
	silence    env.Instant // when it will have lasted too long
	connecting bool        // the silence is the wait for a connection
	handedOver bool
}

// Work is the context that a guard or gate hands to the work it admits.
type Work interface {
	context.Context
	// Limits returns the time limits of the work.
	Limits() *Context
	// BecomeStream trades the work's slot for a place among the streams, and its
	// deadline for a limit on silence. It fails if there is no such place.
	BecomeStream() error
}

// Init prepares a zero Context. It must be ended with Cancel.
func (c *Context) Init(e *env.Env, parent context.Context, s *Settings, fixed Limit) {
	c.settings, c.fixed, c.silence = s, fixed, env.Never
	if s.DryRun {
		fixed.End = env.Never
	}
	c.Context.Init(e, parent, fixed.End)
}

type key struct{}

// From returns the nearest Context that ctx derives from, or nil.
func From(ctx context.Context) *Context {
	c, _ := ctx.Value(key{}).(*Context)
	return c
}

// Value implements [context.Context].
func (c *Context) Value(k any) any {
	if k == (key{}) {
		return c
	}
	return c.Context.Value(k)
}

// Limits returns c.
func (c *Context) Limits() *Context { return c }

// Settings returns what c was prepared with.
func (c *Context) Settings() *Settings { return c.settings }

// Set replaces the fixed limit, and reports whether there was still time to.
func (c *Context) Set(now env.Instant, fixed Limit) bool {
	c.mu.Lock()
	defer c.mu.Unlock()
	ok := c.move(now, fixed.End, c.silence)
	if ok {
		c.fixed = fixed
	}
	return ok
}

// Connecting begins the wait for a connection.
func (c *Context) Connecting() {
	c.change(true, func(now env.Instant) (end, silence env.Instant) {
		return c.fixed.End, now.Add(c.settings.Connect)
	})
}

// Listen begins a silence: data has just moved, or is now awaited.
func (c *Context) Listen() {
	c.change(false, func(now env.Instant) (end, silence env.Instant) {
		return c.fixed.End, now.Add(c.settings.Read)
	})
}

// Rest ends the silence, since nothing is awaited from the other side. Work that
// has no fixed limit is always listening, or nothing would bound it.
func (c *Context) Rest() {
	c.change(false, func(now env.Instant) (end, silence env.Instant) {
		if c.fixed.End == env.Never {
			return env.Never, now.Add(c.settings.Read)
		}
		return c.fixed.End, env.Never
	})
}

// Lift removes the fixed limit, and begins a silence.
func (c *Context) Lift() {
	c.change(false, func(now env.Instant) (end, silence env.Instant) {
		return env.Never, now.Add(c.settings.Read)
	})
}

// Rewind starts the fixed limit afresh, and ends the silence.
func (c *Context) Rewind() {
	c.change(false, func(now env.Instant) (end, silence env.Instant) {
		return now.Add(c.fixed.Length), env.Never
	})
}

// Handover removes both limits for good, for an adapter that will time the
// silences itself.
func (c *Context) Handover() {
	now := c.Env().Now()
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.move(now, env.Never, env.Never) {
		c.fixed.End, c.silence, c.handedOver = env.Never, env.Never, true
	}
}

// Lifted reports whether c has no fixed limit.
func (c *Context) Lifted() bool {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.fixed.End == env.Never
}

// Kind returns the kind of the fixed limit.
func (c *Context) Kind() seawall.TimeoutKind {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.fixed.Kind
}

func (c *Context) change(connecting bool, to func(now env.Instant) (end, silence env.Instant)) {
	now := c.Env().Now()
	c.mu.Lock()
	defer c.mu.Unlock()
	if end, silence := to(now); !c.handedOver && c.move(now, end, silence) {
		c.fixed.End, c.silence, c.connecting = end, silence, connecting
	}
}

func (c *Context) move(now, end, silence env.Instant) bool {
	if c.settings.DryRun {
		return now < min(c.fixed.End, c.silence)
	}
	return c.Move(now, end, silence)
}
