// Package breaker stops calling a dependency that is failing.
//
// Calls to a broken dependency cost their callers a timeout each, and keep it
// too busy to recover. A breaker watches the outcomes. When too many are
// failures it opens, and refuses calls at once. After a cooldown it lets a few
// probes through, and if they succeed it closes and lets traffic return gradually.
//
// That is the textbook breaker, which [New] returns. A guard whose breaker has no
// setting has a more cautious one: see the Config of package outbound.
package breaker

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"sync/atomic"
	"time"

	"github.com/seawall-go/seawall"
	"github.com/seawall-go/seawall/internal/call/observe"
	"github.com/seawall-go/seawall/internal/env"
	"github.com/seawall-go/seawall/internal/hidden"
)

// forGuard is the part of a breaker that only a guard can reach.
type forGuard = hidden.Field[guardAPI]

type guardAPI struct{ breaker *Breaker }

// Check returns the refusal that Acquire would, and takes no permit. It lets a
// doomed call leave before it queues for anything else.
func (g *guardAPI) Check() error {
	b := g.breaker
	if b.free.Load() != 0 {
		return nil
	}
	b.mu.Lock()
	defer b.unlock()
	return b.refusal(b.env.Now())
}

// Acquire fills in a zero permit, since copying one up the stack is a large part of a call.
func (g *guardAPI) Acquire(p *Permit) error { return g.breaker.acquire(p) }

// Done is [Permit.Done] for a permit that no other goroutine can reach, and is quicker.
func (*guardAPI) Done(p *Permit, outcome seawall.Outcome) {
	if b := p.breaker; b != nil && !p.done.Load() {
		p.breaker = nil
		b.done(p, outcome)
	}
}

// Excuse makes a failure count as ignored, for a permit that is yet to be acquired.
func (*guardAPI) Excuse(p *Permit) { p.excused = true }

// Trickle chooses the kind of breaker: a guard's default one, or the textbook one.
func (g *guardAPI) Trickle(trickles bool) {
	g.breaker.mu.Lock()
	defer g.breaker.mu.Unlock()
	g.breaker.circuit.trickles = trickles
}

// A Breaker watches one dependency. It is safe for concurrent use.
type Breaker struct {
	forGuard
	env       *env.Env
	observers observe.List
	// free is the circuit's era plus one while calls pass freely, and otherwise
	// zero. It is written under mu, and lets a healthy call in without the lock.
	free atomic.Uint64
	// calm is free while a success can do nothing but add to the window, and
	// otherwise zero. It lets a healthy call out without the lock.
	calm atomic.Uint64

	mu       sync.Mutex
	circuit  circuit
	reported State // the last that observers were told
}

// A Permit is one admitted call. It must not be copied.
type Permit struct {
	breaker *Breaker
	start   env.Instant
	took    time.Duration
	ticket  ticket
	timed   bool // took is set
	excused bool
	done    atomic.Bool
}

// New returns a closed breaker, or an error that lists every wrong field.
func New(config Config) (*Breaker, error) {
	b := &Breaker{env: env.From(&config), circuit: circuit{state: Closed}, reported: Closed}
	hidden.Of(b).breaker = b
	if err := b.Update(config); err != nil {
		return nil, err
	}
	return b, nil
}

// Update changes the settings. An open breaker stays open, unless it is turned
// off. A wrong config changes nothing.
func (b *Breaker) Update(config Config) error {
	config, err := config.Resolve()
	if err != nil {
		return err
	}
	b.mu.Lock()
	defer b.mu.Unlock()
	b.circuit.config = config
	b.circuit.recent.SetSpan(b.env.Now(), config.Window)
	// The next call looks afresh, and reports any change.
	b.free.Store(0)
	b.calm.Store(0)
	return nil
}

// Observe adds an observer of the StateChanged events.
func (b *Breaker) Observe(o seawall.Observer) { b.observers.Add(o) }

// Force holds the breaker Open or Closed whatever the calls do, until it is called
// with the empty State. A breaker that is let go while open cools down as usual.
func (b *Breaker) Force(state State) error {
	if state != "" && state != Open && state != Closed {
		return fmt.Errorf("breaker: cannot force the state %q; force %s or %s", state, Open, Closed)
	}
	b.mu.Lock()
	if b.circuit.forced == Closed {
		b.circuit.enter(Closed, b.env.Now()) // Forget the failures that it was told to bear.
	}
	b.circuit.forced = state
	b.circuit.advance(b.env.Now())
	b.unlock()
	return nil
}

// Acquire admits a call, or returns a [*seawall.Rejection] that matches [seawall.ErrOpen].
func (b *Breaker) Acquire() (p Permit, err error) {
	err = b.acquire(&p)
	return
}

func (b *Breaker) acquire(p *Permit) error {
	now := b.env.Recent()
	if free := b.free.Load(); free != 0 {
		p.breaker, p.start, p.ticket.era = b, now, uint32(free-1)
		return nil
	}
	b.mu.Lock()
	defer b.unlock()
	if err := b.refusal(now); err != nil {
		return err
	}
	p.breaker, p.start, p.ticket = b, now, b.circuit.admit(now)
	return nil
}

func (b *Breaker) refusal(now env.Instant) error {
	b.circuit.advance(now)
	if retryAfter, refused := b.circuit.refusal(now); refused {
		b.circuit.contended = true
		b.circuit.trickle.refused++
		return &seawall.Rejection{Reason: seawall.ErrOpen, RetryAfter: retryAfter}
	}
	return nil
}

// Took sets the time that is held against Config.Slow, in place of all the time
// until Done. Give zero for a stream or a long poll.
func (p *Permit) Took(d time.Duration) { p.took, p.timed = d, true }

// Done reports how the call went. A second Done does nothing, and nor does Done
// on the permit that came with an error.
func (p *Permit) Done(outcome seawall.Outcome) {
	if p.breaker != nil && !p.done.Swap(true) {
		p.breaker.done(p, outcome)
	}
}

func (b *Breaker) done(p *Permit, outcome seawall.Outcome) {
	now := b.env.Recent()
	if outcome == seawall.Success && b.calm.Load() == uint64(p.ticket.era)+1 && b.circuit.recent.Tick(now) {
		return
	}
	if p.excused && outcome == seawall.Failure {
		outcome = seawall.Ignored
	}
	if !p.timed {
		p.took = now.Sub(p.start)
	}
	b.mu.Lock()
	b.circuit.record(now, p.ticket, outcome, p.took)
	b.unlock()
}

// unlock publishes what has changed under the lock, and lets go of it.
func (b *Breaker) unlock() {
	publish(&b.free, b.circuit.free(), b.circuit.era)
	publish(&b.calm, b.circuit.calm(), b.circuit.era)
	state := b.circuit.state
	if state == b.reported {
		b.mu.Unlock()
		return
	}
	b.reported = state
	e := seawall.Event{Kind: seawall.StateChanged, Pattern: "breaker", State: string(state)}
	if state == Open {
		e.Err = errors.New(b.circuit.reason())
	}
	b.mu.Unlock()
	b.observers.Emit(context.Background(), e)
}

func publish(word *atomic.Uint64, holds bool, era uint32) {
	var value uint64
	if holds {
		value = uint64(era) + 1
	}
	if word.Load() != value {
		word.Store(value)
	}
}

// Stats is the state of a breaker.
type Stats struct {
	State State
	// Forced means that an operator holds it in that state.
	Forced bool
	// Reason says why it is not closed, for people.
	Reason string
	// RetryAfter is what is left of the cooldown, or of the wait for the next probe.
	RetryAfter time.Duration
	// Calls, Failures and Slow count what is in the window.
	Calls, Failures, Slow int
	// Opened counts the times that it has opened.
	Opened int64

	_ struct{}
}

// Stats returns the state now.
func (b *Breaker) Stats() Stats {
	b.mu.Lock()
	defer b.unlock()
	c, now := &b.circuit, b.env.Now()
	c.advance(now)
	retryAfter, _ := c.refusal(now)
	n := c.recent.Total(now)
	return Stats{
		State: c.state, Forced: c.forced != "", Reason: c.reason(), RetryAfter: retryAfter,
		Calls: n[calls], Failures: n[failures], Slow: n[slowCalls], Opened: c.opened,
	}
}
