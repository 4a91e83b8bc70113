package breaker

import (
	"fmt"
	"time"

	"github.com/seawall-go/seawall"
	"github.com/seawall-go/seawall/internal/container/window"
	"github.com/seawall-go/seawall/internal/env"
)

// A State is where a breaker stands.
type State string

// The states.
const (
	Closed   State = "closed"    // calls pass
	Open     State = "open"      // calls are refused
	HalfOpen State = "half_open" // a few probes pass
)

// A circuit is the state machine. It knows no locks or observers.
type circuit struct {
	config Config
	// trickles makes it a guard's default breaker, which only a streak opens, and which is never half-open.
	trickles bool
	trickle  trickle

	forced State // empty unless an operator holds it
	state  State
	since  env.Instant
	// era counts changes of state. A call's result counts only in the era that admitted it.
	era    uint32
	opened int64
	cause  string // of the last opening

	recent   window.Window
	streak   int  // of failures
	troubled bool // there is a streak, or a success could bring the window to MinCalls with failures in it

	// Half-open, and while traffic returns, only so many calls may run at once.
	ramping  bool
	inFlight int         // limited calls of this round
	round    uint32      // counts the times that hung probes were given up on
	lastIn   env.Instant // when the latest limited call began
	passed   int         // successes in this era

	// Callers that need more calls at once than the allowance has cancel those that were
	// admitted, and then nothing is ever learnt. So an allowance that is wasted grows.
	extra     int  // places beyond Config.Probes
	wasted    int  // limited calls that were ignored while others were being refused
	contended bool // a call has been refused since the allowance was last unused
}

// The counters of the window.
const (
	calls = iota
	failures
	slowCalls
)

// A ticket is an admitted call.
type ticket struct {
	era, round uint32
	limited    bool
}

func (c *circuit) enter(state State, now env.Instant) {
	if state == Open {
		c.opened++
		c.trickle.open(now)
	} else if c.state == Open && c.automatic() {
		c.trickle.close(now)
	}
	c.ramping = state == Closed && c.state == HalfOpen && c.automatic()
	if !c.ramping {
		c.extra = 0
	}
	c.wasted, c.contended = 0, false
	c.state, c.since = state, now
	c.era++
	c.recent.Clear()
	c.streak, c.troubled, c.inFlight, c.passed = 0, false, 0, 0
}

func (c *circuit) automatic() bool { return c.forced == "" && !c.config.Off }

// free reports whether calls pass without being counted on the way in.
func (c *circuit) free() bool { return c.state == Closed && !c.ramping }

// calm reports whether a success can change nothing but the number of calls.
func (c *circuit) calm() bool { return c.free() && !c.troubled && c.config.Slow == 0 }

// advance makes the changes that time alone brings.
func (c *circuit) advance(now env.Instant) {
	cooled := now >= c.since.Add(c.config.Cooldown)
	switch {
	case !c.automatic():
		held := Closed
		if c.forced == Open {
			held = Open
		}
		if c.state != held {
			c.cause, c.trickle.failing = "an operator forced it open", now
			c.enter(held, now)
		}
		c.ramping = false
	case c.state == Open && cooled && !c.trickles:
		c.enter(HalfOpen, now)
	case c.state == HalfOpen && c.inFlight > 0 && now >= c.lastIn.Add(c.config.Window):
		c.inFlight = 0
		c.round++
	case cooled:
		c.ramping = false
	}
}

// refusal reports whether a call would be refused now, and for how long if that is known.
func (c *circuit) refusal(now env.Instant) (retryAfter time.Duration, refused bool) {
	switch {
	case c.forced == Open:
		return c.config.Cooldown, true
	case c.state == Open && c.trickles:
		wait := c.trickle.wait(now)
		return wait, wait > 0
	case c.state == Open:
		return c.since.Add(c.config.Cooldown).Sub(now), true
	case c.state == HalfOpen:
		return 0, c.inFlight > 0 && c.inFlight+c.passed >= c.allowance()
	}
	// Each success makes room for one more call at once, so traffic doubles with
	// every round trip, and stops growing if the dependency stalls.
	return 0, c.ramping && c.inFlight >= c.allowance()+c.passed
}

func (c *circuit) allowance() int { return c.config.Probes + c.extra }

// wastedRounds is how often a whole allowance must teach nothing before it doubles.
// Once may be a few callers who happened to leave.
const wastedRounds = 3

// waste notes a limited call that was ignored.
func (c *circuit) waste() {
	if c.contended {
		c.wasted++
	}
	if c.wasted >= wastedRounds*c.allowance() {
		c.extra, c.wasted = c.extra+c.allowance(), 0
	}
}

func (c *circuit) admit(now env.Instant) ticket {
	if c.free() {
		return ticket{era: c.era}
	}
	if c.state == Open {
		c.trickle.probe(now)
		return ticket{era: c.era}
	}
	c.contended = c.contended && c.inFlight > 0
	c.inFlight++
	c.lastIn = now
	return ticket{c.era, c.round, true}
}

func (c *circuit) record(now env.Instant, t ticket, outcome seawall.Outcome, took time.Duration) {
	if t.era != c.era {
		return
	}
	if t.limited && t.round == c.round {
		c.inFlight--
	}
	failed := outcome == seawall.Failure
	if !failed && outcome != seawall.Success {
		if t.limited {
			c.waste()
		} else if c.state == Open {
			c.trickle.waste(took)
		}
		return
	}
	slow := c.config.Slow > 0 && took >= c.config.Slow
	if t.limited && !failed && !slow {
		c.passed++
	}
	switch {
	case c.state == Open:
		if failed {
			c.trickle.fail()
		} else if c.automatic() {
			c.enter(Closed, now)
		}
	case c.state == Closed:
		if cause := c.count(now, failed, slow); cause != "" && c.automatic() {
			c.cause = cause
			c.enter(Open, now)
		}
	case failed || slow:
		if c.cause = "a probe failed"; !failed {
			c.cause = fmt.Sprintf("a probe took %v or more", c.config.Slow)
		}
		c.enter(Open, now)
	case c.passed >= c.config.Probes:
		c.enter(Closed, now)
	}
}

// count adds a call to the window, and returns why the dependency now looks sick, if it does.
func (c *circuit) count(now env.Instant, failed, slow bool) string {
	c.recent.Add(now, calls)
	if failed {
		c.recent.Add(now, failures)
		if c.streak++; c.streak == 1 {
			c.trickle.failing = now
		}
	} else {
		c.streak = 0
	}
	if slow {
		c.recent.Add(now, slowCalls)
	}
	n := c.recent.Total(now)
	c.troubled = c.streak > 0 || n[failures] > 0 && n[calls] < c.config.MinCalls
	reaches := func(counter int, ratio float64) bool {
		return n[counter] > 0 && n[calls] >= c.config.MinCalls && float64(n[counter])/float64(n[calls]) >= ratio
	}
	switch {
	case c.streak >= c.config.Consecutive:
		return fmt.Sprintf("%d calls in a row failed", c.streak)
	case c.trickles:
	case reaches(failures, c.config.FailureRatio):
		return fmt.Sprintf("%d of %d calls failed", n[failures], n[calls])
	case reaches(slowCalls, c.config.SlowRatio):
		return fmt.Sprintf("%d of %d calls took %v or more", n[slowCalls], n[calls], c.config.Slow)
	}
	return ""
}

// reason says why the circuit is not closed.
func (c *circuit) reason() string {
	switch {
	case c.state == Closed:
		return ""
	case c.state == Open && c.trickles && c.forced == "":
		return c.cause + "; a few probes pass, and the first success closes it"
	}
	return c.cause
}
