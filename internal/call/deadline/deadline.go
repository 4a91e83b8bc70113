// Package deadline is the context of one attempt or request: it enforces the time
// limits, and knows which of them ran out.
package deadline

import (
	"context"
	"errors"
	"net"
	"sync/atomic"
	"syscall"
	"time"

	"github.com/seawall-go/seawall/internal/env"
)

// Settings are what many Contexts share. They never change.
type Settings struct {
	Policy              string
	Connect, Read, Idle time.Duration
	// DryRun keeps track of the limits and enforces none.
	DryRun bool
	// Sent is the count of a guard's sends.
	Sent *atomic.Int64
}

// A Kind says what a fixed limit is for. It is a byte, because every call
// allocates a Context.
type Kind uint8

// The kinds of fixed limit.
const (
	Attempt Kind = iota
	Total
	Request
	Caller
)

// A Limit is a span of time that has begun.
type Limit struct {
	Kind   Kind
	Length time.Duration
	End    env.Instant // never Never, which means that a limit was lifted
}

// After returns the limit that begins now.
func After(now env.Instant, kind Kind, length time.Duration) Limit {
	return Limit{kind, length, min(now.Add(length), env.Never-1)}
}

// A Context has a fixed limit, which is its deadline, and may have a limit on the
// present silence, which is its alarm. Once either has run out, neither moves again.
type Context struct {
	env.Context
	settings *Settings
	length   time.Duration // of the fixed limit
	state    atomic.Uint32 // the flags below
	kind     Kind
}

const (
	connecting = 1 << iota // the silence is the wait for a connection
	dialled                // the work has said that it is getting a connection
	progressed             // the work has said that it has one
	cut                    // the fixed limit was ended early
)

// Work is the context that a guard or gate hands to work that an adapter runs.
type Work interface {
	context.Context
	// Limits returns the time limits of the work.
	Limits() *Context
	// BecomeStream trades the work's slot for a place among the streams, and its
	// deadline for a limit on silence. It fails if there is no such place.
	BecomeStream() error
	// KeepStream is BecomeStream for a response that has been paid for, and needs no
	// place. What bounds such streams is the guard's slot, which each of them keeps.
	KeepStream()
	// ExpectStream returns the refusal of work that will likely become a stream, if
	// there is no place for one.
	ExpectStream() error
	// IsStream reports whether the work began as a stream, or has become one.
	IsStream() bool
}

// An Opening is the Work of a guard's call that outlives its function.
type Opening interface {
	Work
	// AwaitAnswer is for a stream that opens before the dependency has said a word.
	// The breaker hears of it when answered is called, or else when it ends.
	AwaitAnswer() (answered func())
	// Restart gives the attempt its time afresh, within the call's, after a wait that
	// was not for the dependency. Only the attempt's own goroutine may have used it.
	Restart()
}

// Init prepares a zero Context. It must be ended with Cancel.
func (c *Context) Init(e *env.Env, parent context.Context, s *Settings, fixed Limit) {
	c.settings, c.kind, c.length = s, fixed.Kind, fixed.Length
	c.Context.Init(e, parent, fixed.End)
	if s.DryRun {
		c.Rehearse()
	}
}

type key struct{}

// From returns the nearest Context that ctx derives from, or nil.
func From(ctx context.Context) *Context {
	c, _ := ctx.Value(key{}).(*Context)
	return c
}

// Value implements [context.Context].
func (c *Context) Value(k any) any {
	if _, ok := k.(key); ok {
		return c
	}
	return c.Context.Value(k)
}

// Limits returns c.
func (c *Context) Limits() *Context { return c }

// Settings returns what c was prepared with.
func (c *Context) Settings() *Settings { return c.settings }

// CountSend counts one send of the request of a guard's attempt, and returns how many there have been.
func (c *Context) CountSend() int64 { return c.settings.Sent.Add(1) }

// Kind returns the kind of the fixed limit.
func (c *Context) Kind() Kind { return c.kind }

// Length returns the time that the fixed limit allows.
func (c *Context) Length() time.Duration { return c.length }

// Lifted reports whether c has no fixed limit.
func (c *Context) Lifted() bool {
	end, _ := c.Times()
	return end == env.Never
}

// Connecting begins the wait for a connection.
func (c *Context) Connecting() {
	c.change(true, func(now, end env.Instant) (_, _ env.Instant) { return end, now.Add(c.settings.Connect) })
}

// Dial is Connecting, and Progress is Listen, for work that reports its own steps.
func (c *Context) Dial() {
	c.state.Or(dialled)
	c.Connecting()
}

// Progress is described at Dial.
func (c *Context) Progress() {
	if c.state.Load()&progressed == 0 {
		c.state.Or(progressed)
	}
	c.Listen()
}

// NeverConnected reports whether err is that of a dial, after Dial and before any
// Progress. Those two alone prove nothing, since a client may dial and send in one step.
func (c *Context) NeverConnected(err error) bool {
	if c.state.Load()&(dialled|progressed) != dialled {
		return false
	}
	failure, network := errors.AsType[*net.OpError](err)
	_, lookup := errors.AsType[*net.DNSError](err)
	return network && failure.Op == "dial" || lookup || !network && errors.Is(err, syscall.ECONNREFUSED)
}

// Listen begins a silence: data has just moved, or is now awaited.
func (c *Context) Listen() {
	if end, silence := c.Times(); end != env.Never && silence == env.Never && c.length <= c.settings.Read {
		return // The fixed limit would come first.
	}
	c.change(false, func(now, end env.Instant) (_, _ env.Instant) { return end, c.silenceFrom(now) })
}

// Rest ends the silence, since nothing is awaited from the other side. Work that
// has no fixed limit is always listening, or nothing would bound it.
func (c *Context) Rest() {
	switch end, silence := c.Times(); {
	case end == env.Never:
		c.Listen()
	case silence != env.Never:
		c.change(false, func(now, end env.Instant) (_, _ env.Instant) {
			if end == env.Never { // lifted just now
				return end, c.silenceFrom(now)
			}
			return end, env.Never
		})
	}
}

// Lift removes the fixed limit, and begins a silence.
func (c *Context) Lift() {
	c.change(false, func(now, _ env.Instant) (_, _ env.Instant) { return env.Never, c.silenceFrom(now) })
}

// Rewind starts the fixed limit afresh, and ends the silence.
func (c *Context) Rewind() {
	c.change(false, func(now, _ env.Instant) (_, _ env.Instant) { return After(now, c.kind, c.length).End, env.Never })
}

// Replace puts another fixed limit in place of one that has not run out. No other goroutine may be using c.
func (c *Context) Replace(now env.Instant, fixed Limit) bool {
	replaced := c.Move(now, func(_, silence env.Instant) (_, _ env.Instant) { return fixed.End, silence })
	if replaced {
		c.kind, c.length = fixed.Kind, fixed.Length
	}
	return replaced
}

// Cut ends the fixed limit now, for a bulkhead that needs the work's slot. Work that has no such limit goes on.
func (c *Context) Cut(now env.Instant) {
	c.Move(now, func(end, silence env.Instant) (_, _ env.Instant) {
		if end == env.Never || min(end, silence) <= now {
			return end, silence
		}
		c.state.Or(cut)
		return now, silence
	})
}

// Handover removes both limits for good, for an adapter that will time the
// silences itself.
func (c *Context) Handover() {
	c.change(false, func(_, _ env.Instant) (_, _ env.Instant) { return env.Never, env.Never })
}

func handedOver(end, silence env.Instant) bool { return end == env.Never && silence == env.Never }

func (c *Context) silenceFrom(now env.Instant) env.Instant {
	return min(now.Add(c.settings.Read), env.Never-1)
}

// change sets the end of the fixed limit and of the silence.
func (c *Context) change(toConnect bool, to func(now, end env.Instant) (newEnd, silence env.Instant)) {
	now := c.Env().Now()
	moved := c.Move(now, func(end, silence env.Instant) (_, _ env.Instant) {
		if handedOver(end, silence) {
			return end, silence
		}
		return to(now, end)
	})
	switch was := c.state.Load()&connecting != 0; {
	case !moved || was == toConnect:
	case toConnect:
		c.state.Or(connecting)
	default:
		c.state.And(^uint32(connecting))
	}
}
