package shed

import (
	"math"
	"time"

	"github.com/seawall-go/seawall"
	"github.com/seawall-go/seawall/internal/env"
)

// A finder finds the limit, and leaves it to others to enforce it.
//
// By Little's law, a service that is just full holds throughput × unloaded
// latency requests. That number is its knee: more only queue. But latency alone
// cannot tell a full service from one whose work got slower, so the finder asks
// by experiment. It cuts the limit for a moment. If throughput holds, the service
// was full. If it falls, the latency that remains is the unloaded one.
type finder struct {
	meter
	baseline baseline

	phase phase
	limit int // unless open
	knee  float64
	round round

	waiting  int         // in the queue before the limit
	refusals int         // since the last dip, or the last round without any
	needed   env.Instant // when the limit last turned anyone away or had to rise
	moved    env.Instant // when a request last began or ended

	watched float64     // the active requests when watching began
	grace   float64     // how long a healthy service may be full
	graced  env.Instant // no dip starts before then
	full    float64     // the throughput before the dip
	// rest is how many rounds lie between dips, and zero until two have agreed.
	rest, rested int
}

type phase uint8

const (
	// open sets no limit.
	open phase = iota
	// watching follows a rise in latency. The limit is what was in flight, which
	// harms nobody: it only moves the growth of the queue to where it can be seen.
	watching
	// dipping cuts the limit, to see whether throughput falls.
	dipping
	// holding keeps the limit above the knee.
	holding
)

const (
	// No limit is set on fewer requests than this, or on a shorter latency.
	fewestActive = 16
	leastLatency = float64(50 * time.Millisecond)

	// These are multiples of the unloaded latency. Under roomy the service has room.
	// The limit aims at headroom. Over crowded, something has changed.
	roomy    = 1.5
	headroom = 1.8
	crowded  = 3

	// A dip cuts the limit by this factor. Throughput has held if this share of it is left.
	cut  = 3
	held = 0.68
	// Two latencies agree if the less is this share of the greater.
	agreeing = 0.7

	// A healthy service with few slots builds backlogs of up to this many by chance.
	chanceBacklog = 64

	// The samples of a round that needs a rough answer, of a dip under the knee,
	// and of a round in which nothing is expected to change.
	roughRound, dipRound, steadyRound = 32, 64, 100
	// The rounds between dips grow fourfold from the first figure to the second.
	shortestRest, longestRest = 8, 64
)

// arrive is told of each request, before any verdict on it.
func (f *finder) arrive(now env.Instant) {
	switch {
	case f.phase == open && f.active > fewestActive && f.troubled(now):
		f.phase, f.needed, f.moved, f.refusals, f.rest = watching, now, now, 0, 0
		f.watched, f.grace = float64(f.active), 2*f.slow()
		f.graced = now.Add(duration(f.grace))
		f.knee = f.watched * min(f.unloaded/f.cost, 0.5)
		f.set(now, f.watched, roughRound, 1)
	case f.phase != open && f.active < f.limit && now.Sub(f.needed) > f.linger():
		if f.phase == watching && f.active > fewestActive {
			f.unloaded = max(f.unloaded, f.latency) // It keeps up, so its work got slower.
		}
		f.phase = open
	}
}

// linger returns how long a limit stays after it was needed. A proven one stays
// longer, since a load just over capacity leaves gaps.
func (f *finder) linger() time.Duration {
	if f.rest > 0 {
		return max(duration(100*f.latency), calmAfter)
	}
	return max(duration(10*f.latency), time.Second)
}

// troubled reports whether requests take far longer than they did, or have stopped ending.
func (f *finder) troubled(now env.Instant) bool {
	if f.unloaded == 0 {
		return false
	}
	f.advance(now)
	silence := f.spent / float64(f.active)
	return f.latency > max(2*f.unloaded, leastLatency) && f.cost > crowded*f.unloaded ||
		silence > max(4*f.latency, 4*f.unloaded, 2*leastLatency)
}

// stuck reports whether nothing has moved for so long that one more request
// should be sent, to learn whether those that fill the limit are in any queue.
func (f *finder) stuck(now env.Instant) bool {
	return float64(now-f.moved) > max(2*f.unloaded, f.latency)
}

func (f *finder) admit(now env.Instant) ticket {
	scout := f.phase != open && f.active >= f.limit && f.stuck(now)
	t := f.begin(now)
	t.scout, f.moved = scout, now
	return t
}

func (f *finder) refuse(now env.Instant) {
	f.needed = now
	f.refusals++
}

func (f *finder) finish(now env.Instant, t ticket, outcome seawall.Outcome) {
	f.end(now, t)
	if f.parked(t) {
		return
	}
	f.moved = now
	took, measuring := float64(max(now-t.began, 1)), f.phase != open && f.round.running
	if measuring && outcome == seawall.Success {
		f.round.answer(t, took, &f.meter)
	}
	if outcome != seawall.Ignored {
		f.sample(t, took, outcome)
		if f.phase == open || f.phase == holding {
			f.remember(took)
		}
	}
	switch {
	case f.phase == open:
		if outcome == seawall.Success {
			f.baseline.learn(now, t, took, &f.meter)
		}
	case measuring:
		if outcome != seawall.Success && took > 0.9*f.latency {
			f.round.wasted++
		}
		if f.round.left--; now > f.round.began && f.roundIsOver(now) {
			f.judge(now, f.round.read(now, &f.meter))
		}
	case f.active < f.limit:
		f.round.start(now, &f.meter)
	}
}

// roundIsOver ends a round early if it is costing much and has a rough answer.
func (f *finder) roundIsOver(now env.Instant) bool {
	r := &f.round
	switch {
	case f.phase == dipping:
		forgone := float64(f.full*float64(now-r.began)) - float64(r.answers)
		return r.left <= 0 || r.answers >= max(few, f.limit) && forgone > float64(max(48, 4*f.limit))
	case r.left <= 0:
		return float64(now-r.began) >= f.slow() // Any shorter, and it may see only the quick work.
	}
	return f.phase == watching && r.answers >= max(few, f.limit/3) && f.latency > roomy*f.unloaded && f.strained(now)
}

// strained reports whether more are kept out than chance explains.
func (f *finder) strained(now env.Instant) bool {
	excess, usual := float64(f.waiting+f.refusals), float64(f.limit/2)
	if f.phase == watching {
		excess, usual = excess+float64(f.active)-f.watched, f.watched
	}
	// Where a few slow requests can fill the slots, many quick ones pile up behind them.
	return now >= f.graced && excess > max(usual, chanceBacklog*max(f.unevenness()/4, 1))
}

// judge sets the limit for the next round.
func (f *finder) judge(now env.Instant, r reading) {
	f.rested++
	if f.needed < f.round.began {
		f.refusals = 0
	}
	slowdown := r.latency / f.unloaded
	switch {
	case r.futile && r.active > 0.75*float64(f.limit):
		f.dip(now, r.active, 0)
	case r.throughput == 0: // Quick errors say nothing about the limit.
		f.set(now, float64(f.limit), roughRound, 1)
	case f.phase == watching && slowdown < roomy:
		f.phase = open
	case f.phase == watching && !f.strained(now):
		if f.waiting > 0 {
			f.needed = now
		}
		f.set(now, float64(max(f.limit, f.active+min(f.waiting, f.limit/3))), roughRound, 1)
	case f.phase == watching:
		f.dip(now, r.active, r.throughput)
	case f.phase == dipping:
		f.judgeDip(now, r)
	case slowdown < roomy:
		f.unloaded = min(f.unloaded, max(r.latency, f.latency))
		f.hold(now, r.throughput, roughRound, 1)
	case f.strained(now) && (slowdown > crowded || f.rested > f.rest):
		f.dip(now, r.active, r.throughput)
	case f.rest == 0:
		f.hold(now, r.throughput, roughRound, 1)
	default:
		f.hold(now, r.throughput, steadyRound, 2)
	}
}

func (f *finder) judgeDip(now env.Instant, r reading) {
	was, rest := f.unloaded, f.rest
	f.rest = 0
	switch {
	case min(r.latency, was) > agreeing*max(r.latency, was):
		f.unloaded = (was + r.latency) / 2
		if r.throughput < 0.8*f.full || f.limit == 1 { // Nothing queued, so that is the true figure.
			if f.rest = min(max(4*rest, shortestRest), longestRest); rest == 0 {
				f.forget() // what the queue added before the limit was found
			}
		}
	case r.throughput > held*f.full && f.limit > 2:
		f.unloaded = min(was, r.latency)
		f.dip(now, r.active, (r.throughput+f.full)/2)
		return
	default:
		f.unloaded = r.latency
	}
	f.limit, f.graced = 2, now.Add(duration(f.grace))
	f.hold(now, min(max(r.throughput, f.full), 4*r.throughput), roughRound, 2)
}

// dip cuts the limit. Near the knee it aims at half of that, and measures with more care.
func (f *finder) dip(now env.Instant, active, throughput float64) {
	f.phase, f.full, f.knee, f.rested, f.refusals = dipping, throughput, throughput*f.unloaded, 0, 0
	if to := active / cut; to > 1.5*f.knee {
		f.set(now, to, roughRound, 1)
	} else {
		f.set(now, max(to/1.5, min(to, f.knee/2)), dipRound, 2)
	}
}

// hold raises the limit if the throughput calls for it. Only a dip lowers it, so
// that slower work cannot drag it down round by round.
func (f *finder) hold(now env.Instant, throughput float64, samples, turnovers int) {
	f.phase, f.knee = holding, throughput*f.unloaded
	f.set(now, max(headroom*f.knee, float64(f.limit)), samples, turnovers)
}

// set starts a round, which lasts for the given samples and turnovers of the limit.
func (f *finder) set(now env.Instant, limit float64, samples, turnovers int) {
	f.limit = int(min(max(math.Round(limit), 1), math.MaxInt32/2))
	f.round = round{left: max(samples, turnovers*f.limit)}
	if f.active < f.limit || f.phase == watching {
		f.round.start(now, &f.meter)
	}
}
