package shed

import (
	"cmp"

	"github.com/seawall-go/seawall"
	"github.com/seawall-go/seawall/internal/env"
)

// A controller finds the limit, and leaves it to others to enforce it.
//
// By Little's law, a service that is just full holds throughput × unloaded latency
// requests. That number is its knee: more only queue. Latency alone cannot tell a
// full service from one whose work got slower, so the controller asks by experiment.
// Here it is told of events, and feeds its estimators. What it decides is in states.go.
type controller struct {
	machine
	census
	kinds kinds
	// These are of the kinds that are not exempt, and leave out parked requests.
	all   gauge
	round round
	pace  pace

	// slowest is the pace with every request in it. Waiters must outlast those that hold slots.
	slowest pace

	admitted env.Instant // when a limited request last began
	heard    env.Instant // when one was last answered, or so few were active that silence meant nothing
}

// A ticket is what the controller knew when a request began.
type ticket struct {
	began        env.Instant
	kind         *kind
	cohort       int
	limited      bool
	early, quiet bool // as in learn
}

// A pause of this many latencies, and of half a second, means that the service was idle.
const idleBy = 100

// slow returns how long slow work takes now.
func (c *controller) slow() float64 { return max(c.pace.slow(), c.all.latency) }

// delay returns how long requests take now, also if they have stopped ending.
func (c *controller) delay(now env.Instant) float64 { return max(c.all.latency, float64(now-c.heard)) }

// silent reports whether many requests are active, and answers have stopped.
func (c *controller) silent(now env.Instant) bool {
	return c.active > few && c.all.usual > 0 && float64(now-c.heard) > crowded*max(c.all.usual, c.all.latency, leastDelay)
}

// arrive is told of each request, before any verdict on it.
func (c *controller) arrive(now env.Instant, k *kind) {
	if c.active == 0 && float64(now-c.heard) > max(idleBy*c.all.latency, second/2) {
		// What comes to an idle service, such as health checks, says little about its real work.
		other := c.kinds.other()
		c.all, other.gauge, other.taught = gauge{}, gauge{}, 0
	}
	c.consider(now, k)
}

// room reports whether one more request may run. If none has begun for long, one goes
// as a scout: its answer shows the census that those who fill the limit are in no queue.
func (c *controller) room(now env.Instant) bool {
	if c.state == open || c.active < c.limit {
		return true
	}
	gap := max(lateBy*min(c.all.usual, c.all.latency), min(c.delay(now)/several, second))
	if c.state == dipping { // Otherwise scouts alone could keep slow work above the limit, and the dip would never end.
		gap = max(gap, c.all.latency)
	}
	return float64(now-c.admitted) > gap
}

// admit is told of each request that begins.
func (c *controller) admit(now env.Instant, k *kind) ticket {
	t := ticket{began: now, kind: k, limited: !k.exempt}
	if k.inFlight++; t.limited {
		if c.state == open && c.active <= few {
			c.heard = now
		}
		c.round.advance(now, c.active)
		t.cohort, c.admitted = c.enter(), now
	}
	t.early, t.quiet = k.inFlight <= earliest && (c.state == open || k.name == ""), c.active <= earliest
	return t
}

// finish is told of each request that ends, and of how many wait for the limit.
func (c *controller) finish(now env.Instant, t *ticket, outcome seawall.Outcome, waiting int) {
	c.round.advance(now, c.active)
	if t.kind.inFlight--; t.limited {
		c.leave(t.cohort)
	}
	s := c.measure(now, t, outcome)
	// The earliest requests of a named kind show what it is, however slow.
	if s.timed() && (!s.parked || t.early && !t.kind.known() && t.kind.name != "") {
		c.noteKind(now, t, &s)
	}
	if s.answered() {
		c.noteAnswer(now, t, &s)
	}
	if !t.limited || s.usual == 0 {
		return
	}
	if !s.parked && !t.kind.exempt {
		c.noteService(now, &s)
	}
	c.step(now, t, &s, waiting)
}

// measure returns the sample of a request. It is parked if real work has overtaken it by far more than
// is usual: for its kind if that has a name, and otherwise for the service. At first nothing is usual yet.
func (c *controller) measure(now env.Instant, t *ticket, outcome seawall.Outcome) sample {
	k := t.kind
	s := sample{took: float64(max(now-t.began, 1)), lag: float64(max(c.front-t.began, 0)), outcome: outcome}
	if other := c.kinds.other(); k.known() {
		s.usual = k.usual
	} else if other.known() {
		s.usual = other.usual
	}
	far := max(farBy*c.pace.mean, second)
	if k.name != "" && k.known() && k.usual < longestWork {
		far = max(farBy*k.latency, second)
	} else if t.early && k.taught < few && (k.name == "" || !k.known()) {
		far = max(far, longestWork)
	}
	if s.parked = float64(c.solid-t.began) > far; !s.parked {
		s.lag = min(s.lag, far)
	}
	return s
}

func (c *controller) noteKind(now env.Instant, t *ticket, s *sample) {
	k, turnover := t.kind, few*c.pace.unevenness()
	if k.add(s, k.inFlight); c.state == open || t.early && !k.known() {
		k.learn(s, t.early, t.quiet, max(turnover, float64(k.inFlight)))
	}
	if other := c.kinds.other(); k != other && !k.known() && !s.parked {
		if other.add(s, c.active); c.state == open || t.quiet && !other.known() {
			other.learn(s, t.quiet, t.quiet, max(turnover, float64(c.active)))
		}
	}
	if c.state != open && k.name != "" {
		c.review(now, k, s)
	}
}

// noteAnswer tells the census and the paces of a success.
func (c *controller) noteAnswer(now env.Instant, t *ticket, s *sample) {
	own := min(s.took, cmp.Or(s.usual, s.took))
	c.slowest.add(max(own, s.lag), c.active)
	if c.front = max(c.front, t.began); !t.limited {
		return
	}
	if c.silent(now) && c.round.began != env.Never { // A stall says nothing about the knee.
		c.restart(now)
	}
	if c.heard = now; s.usual > 0 && several*s.took > c.pace.slow() {
		c.overtake(t.began, now, lateBy*c.slow())
	}
	if !s.parked && !t.kind.exempt { // Cache hits make a wait in a queue look like lag.
		c.pace.add(max(own, s.lag/max(c.all.slowdown()/lateBy, 1)), c.active)
	}
}

func (c *controller) noteService(now env.Instant, s *sample) {
	if c.all.usual == 0 {
		c.all = gauge{latency: s.usual, usual: s.usual}
		c.restart(now)
	}
	if c.round.add(s); s.timed() {
		c.all.add(s, c.active)
		blend(&c.all.usual, s.usual, memory(c.active))
	}
}

// restart begins a new round.
func (c *controller) restart(now env.Instant) { c.round = round{began: now, read: now} }

// rebase multiplies the usual latencies. It raises none above what its kind takes now.
func (c *controller) rebase(by float64) {
	c.all.usual *= by
	c.knee *= by
	for k := range c.kinds.limited {
		k.usual = min(k.usual*by, max(k.latency, k.usual))
	}
}
