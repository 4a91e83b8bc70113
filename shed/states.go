package shed

import (
	"math"

	"github.com/seawall-go/seawall/internal/env"
)

type state string

const (
	// open sets no limit.
	open state = ""
	// watching follows a rise in latency. The limit is a little more than was in flight, which only
	// moves the growth of the queue to where it can be seen. It rises while that brings more answers.
	watching state = "watching"
	// dipping cuts the limit for a moment. If throughput holds, the service was full.
	// If it falls, the latency that remains is the one without queueing.
	dipping state = "dipping"
	// holding keeps the limit a little above the knee.
	holding state = "holding"
	// stalled lets in one request at a time, because nearly none succeeds.
	stalled state = "stalled"
)

const (
	// several is a clear factor. It is the deepest cut, and the least limit that
	// leaves room beside a request that hangs.
	several = 4
	// The requests in a round that needs a rough answer, and in one where nothing should change.
	shortRound, steadyRound = 32, 100
	// A healthy service with few slots builds backlogs of up to this many by chance.
	chance = 100

	// These are multiples of the usual latency. Under roomy the service has room.
	// The limit aims at headroom. Over crowded, something has changed.
	roomy, headroom, crowded = 1.25, 1.6, 3
	// Two figures agree if the less is this share of the greater.
	agreeing = 0.7
	// A dip aims at this share of the knee.
	dipTo = 0.6
	// While dips agree, the rounds between them grow several times over, up to this.
	longestRest = 64
	// A limit stays for this many latencies, and at least a second, after it was needed.
	linger = 10

	// These are throughputs that a rise must bring: before any rise, after one that
	// is not to be judged, and after one that was in vain.
	untried, excused, inVain = math.MaxFloat64, math.SmallestNonzeroFloat64, 0
)

// A machine is the state of a controller, apart from its estimators.
type machine struct {
	state state
	since env.Instant // when the state began
	limit int
	knee  float64 // the throughput, as in round.busy: the usual one until a dip, and then that of the full service

	wanted float64 // the throughput that the last rise in watching must bring
	rest   float64 // the rounds between dips; zero before the first

	refusals int         // since the last dip or rise, or the last round in which there was room
	needed   env.Instant // when a request last found the limit reached
}

// consider sets or lifts the limit, as a request of kind k arrives.
func (c *controller) consider(now env.Instant, k *kind) {
	if c.lapsed(now) {
		c.lift(now)
	}
	switch {
	case c.state != open:
		if c.active >= c.limit {
			c.needed = now
		}
	case c.active > few && c.all.slowed() || c.silent(now):
		c.watch(now, roomy*float64(c.active))
	case k.name != "" && k.inFlight > few && k.slowed():
		c.watch(now, roomy*float64(max(c.active, k.inFlight)))
	}
}

// review decides whether the limit applies to a named kind, after one of its requests.
func (c *controller) review(now env.Instant, k *kind, s *sample) {
	heldUp, slowed := c.kinds.queueing()
	switch {
	case k.exempt:
		k.exempt = !k.caught(heldUp)
	case slowed && c.state == watching: // Once a cut has emptied the queue, every quick kind seems to pass what the slow ones last met.
		k.exempt = k.passes(s, heldUp)
	case c.silent(now) && k.passes(s, c.delay(now)):
		// The service has not stalled. If only the silence set the limit, what is silent may be a long poll.
		if k.exempt = true; c.state == watching && c.wanted == untried {
			c.lift(now)
		}
	}
}

// lapsed reports whether a limit is no longer needed.
func (c *controller) lapsed(now env.Instant) bool {
	return c.state != open && c.active < c.limit && float64(now-c.needed) > max(linger*c.all.latency, second) && !c.silent(now)
}

// lift removes the limit. If work still takes longer than it did, that is now usual.
func (c *controller) lift(now env.Instant) {
	if c.all.slowdown() > roomy {
		c.rebase(c.all.slowdown())
	}
	for _, k := range c.kinds.list {
		if !k.known() && k.inFlight > earliest && k.latency > 0 { // It came under the limit, and is too busy to have early requests.
			k.usual, k.taught = k.latency, few
		}
		k.exempt, k.late = false, 0
	}
	c.state, c.all.late = open, 0
	c.restart(now)
}

// set changes the state and the limit. The next round begins once the service is within that.
func (c *controller) set(now env.Instant, state state, limit float64) {
	if state != c.state {
		c.state, c.since = state, now
	}
	if state != stalled {
		limit = max(limit, several)
	}
	c.limit, c.round.began = int(min(math.Round(limit), math.MaxInt32/2)), env.Never
	if c.active <= c.limit || state == watching {
		c.restart(now)
	}
}

// step follows the end of each limited request.
func (c *controller) step(now env.Instant, t *ticket, s *sample, waiting int) {
	if c.state == watching && waiting > 0 && !s.late() {
		c.widen(s)
	}
	switch round := &c.round; {
	case c.state == stalled:
		if t.began >= c.since && (s.answered() || !s.late()) {
			c.watch(now, headroom*c.knee)
		}
	case round.began == env.Never: // The service is not yet within the limit.
		c.set(now, c.state, float64(c.limit))
	case round.ends < shortRound || round.span() <= 0:
	case few*round.answers >= round.ends:
		c.judge(now, waiting)
	case c.state != open && round.active() > agreeing*float64(c.limit) && round.spent > c.all.usual*float64(round.ends):
		// Slow failures fill the limit.
		c.set(now, stalled, 1)
	default: // Quick errors say nothing about the limit.
		c.restart(now)
	}
}

// widen follows a request that ended in time, while others wait. A quick error keeps its own place free.
// If few are late, those that fill the limit keep nobody waiting inside, so an answer makes room for two.
func (c *controller) widen(s *sample) {
	if !s.answered() {
		c.limit = max(c.limit, c.active+1)
	} else if s.counts() && c.kinds.latest() < most/2 {
		c.limit = max(c.limit, c.active+1) + 1
	}
}

// judge ends the round, if it is long enough to have seen the slow work.
func (c *controller) judge(now env.Instant, waiting int) {
	round := &c.round
	slows := 2.0
	if c.state == dipping { // A dip costs throughput.
		slows = 1.5
	}
	if round.span() < slows*c.pace.slow() || several*round.ends < c.active {
		return
	}
	switch c.state {
	case open:
		if c.knee == 0 {
			c.knee = round.busy()
		}
		blend(&c.knee, round.busy(), several)
		c.restart(now)
	case watching:
		c.judgeWatch(now, waiting)
	case dipping:
		c.judgeDip(now)
	default:
		c.judgeHold(now, waiting)
	}
}

// strained reports whether more requests have been refused, or have queued before the limit and
// behind it, than chance explains. Where a few slow requests can fill the slots, many quick ones pile up.
func (c *controller) strained(waiting int) bool {
	kept := waiting + c.refusals
	backlog := float64(kept) + max(float64(c.active)-c.round.busy(), 0)
	return kept > c.limit/2 && (c.refusals > shortRound || backlog > chance*max(c.pace.unevenness()-several, 1))
}

func (c *controller) watch(now env.Instant, limit float64) {
	c.needed, c.refusals, c.rest, c.wanted = now, 0, 0, untried
	c.set(now, watching, max(limit, few))
}

// starved reports whether the limit itself may be what keeps requests waiting. It may if few are late.
// Unless a rise was in vain, it also may if many are spared, or if throughput is far less than it was.
// Under a mild backlog, any fall in throughput is worth one rise.
func (c *controller) starved(waiting int) bool {
	late, busy := c.kinds.latest(), c.round.busy()
	mild := c.wanted == untried && waiting+c.refusals < c.round.answers
	return late < most/2 || c.wanted != inVain && (late < agreeing || c.knee > headroom*busy) || mild && c.knee > busy
}

func (c *controller) judgeWatch(now env.Instant, waiting int) {
	round, limit, first := &c.round, float64(c.limit), c.wanted == untried
	if !first && round.busy() < c.wanted && round.ends < c.limit { // What the rise let in has yet to end.
		return
	}
	if !first && waiting > 0 && round.busy() < c.wanted {
		c.wanted = inVain
	}
	switch flows := round.slowdown() < roomy && !c.all.slowed(); {
	case flows && waiting == 0:
		c.lift(now)
	case flows:
		c.set(now, watching, 2*limit)
	case waiting > 0 && c.starved(waiting):
		c.wanted, c.refusals = roomy*round.busy(), 0
		if first && roomy*c.pace.slow() > c.all.latency { // Work that is still getting slower gets a second rise.
			c.wanted = excused
		}
		c.set(now, watching, min(max(roomy*c.knee*round.slowdown(), headroom*limit), crowded*limit))
	case c.strained(waiting):
		c.knee = round.busy()
		c.dip(now)
	default:
		c.restart(now)
	}
}

func (c *controller) dip(now env.Instant) {
	active := c.round.active()
	c.refusals = 0
	c.set(now, dipping, max(dipTo*min(c.knee, active), active/several))
}

// full reports whether throughput has held in a dip. A far higher latency needs better proof that it has not.
// If many callers left, their work may still be running.
func (c *controller) full() bool {
	round := &c.round
	doubtful := round.busy() > c.knee/2 || float64(round.answers) < most*float64(round.ends)
	return round.busy() > agreeing*c.knee || round.slowdown() > crowded && doubtful
}

func (c *controller) judgeDip(now env.Instant) {
	active, slowdown, full := c.round.active(), c.round.slowdown(), c.full()
	rest := float64(several)
	switch agrees := min(slowdown, 1/slowdown) > agreeing; {
	case full && !agrees: // There is still a queue.
		c.knee = (c.knee + c.round.busy()) / 2
		if c.rebase(min(slowdown, 1)); c.limit > several {
			c.dip(now)
			return
		}
	case slowdown > crowded && c.round.ends < steadyRound && c.round.span() < shortRound*c.pace.slow(): // A few slow requests can fill a small service.
		return
	case slowdown > crowded: // The work has got far slower, so the search begins again.
		c.rebase(slowdown)
		c.all.late, c.knee = 0, min(c.knee, active)
		c.watch(now, several*active)
		return
	case agrees && (!full || c.rest > several): // It is averaged with the last figure, and trusted for longer.
		c.rebase((1 + slowdown) / 2)
		rest = min(several*max(c.rest, several), longestRest)
	default:
		c.rebase(slowdown)
	}
	c.kinds.settle(c.all.latency)
	c.knee, c.rest = min(max(c.knee, active), several*active), rest
	c.set(now, holding, headroom*c.knee)
}

// judgeHold raises the limit while there is room. Only a dip lowers it, so that slower
// work cannot drag it down round by round.
func (c *controller) judgeHold(now env.Instant, waiting int) {
	round, slowdown := &c.round, c.round.slowdown()
	if slowdown >= roomy && round.ends < steadyRound {
		return
	}
	if c.needed < round.began {
		c.refusals = 0
	}
	if blend(&c.knee, round.busy(), 2); slowdown < agreeing {
		c.rebase(slowdown)
	}
	due := slowdown > crowded || float64(now-c.since) > c.rest*round.span()
	switch {
	case slowdown < roomy:
		c.set(now, holding, max(float64(c.limit), headroom*round.active()/max(slowdown, 1/roomy)))
	case due && (c.strained(waiting) || waiting > c.limit/2): // A fixed number of workers builds no great backlog.
		c.dip(now)
	default:
		c.restart(now)
	}
}
