package shed

import (
	"math"

	"github.com/seawall-go/seawall/internal/env"
)

const (
	// A dip cuts the limit by this factor. Throughput has held if this share of it is left.
	cut  = 3
	held = 0.68
	// Two latencies agree if the less is this share of the greater.
	agreeing = 0.7

	// This many answers end a dip that began because there were hardly any.
	signsOfLife = 4

	// A healthy service with few slots builds backlogs of up to this many by chance.
	chanceBacklog = 64

	// The samples of a round that needs a rough answer, of a dip under the knee,
	// and of a round in which nothing is expected to change.
	roughRound, dipRound, steadyRound = 32, 64, 100
	// The rounds between dips grow fourfold from the first figure to the second.
	shortestRest, longestRest = 8, 64
)

// roundIsOver also ends a round that is costing much, once it has a rough answer.
func (f *finder) roundIsOver(now env.Instant) bool {
	r, span := &f.round, float64(now-f.round.began)
	whole := span >= 2*f.occupant() // Any shorter, and it may see only the quick work.
	switch {
	case f.phase == dipping && f.full == 0:
		return r.left <= 0 || r.answers >= signsOfLife
	case f.phase == dipping:
		forgone := float64(f.full*span) - float64(r.answers)
		return whole && (r.left <= 0 || r.answers >= max(few, f.limit) && forgone > float64(max(48, 4*f.limit)))
	case r.left <= 0:
		return whole && span >= f.latency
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
	return now >= f.graced && excess > max(usual, chanceBacklog*max(f.unevenness()-4, 1))
}

// judge sets the limit for the next round.
func (f *finder) judge(now env.Instant, r reading) {
	f.rested++
	if f.needed < f.round.began {
		f.refusals = 0
	}
	slowdown := r.latency / f.unloaded
	switch {
	case f.phase == dipping && f.full == 0 && f.round.answers >= signsOfLife: // It may have been a dependency, so go back at once.
		f.limit, f.rest = f.resume, 0
		f.hold(now, r.throughput, roughRound, 1)
	case f.phase == watching && r.futile && r.each < headroom*f.unloaded: // It fails, but it keeps up.
		f.phase = open
	case r.futile && r.active > 0.75*float64(f.limit): // There is nothing to lose.
		if f.phase != dipping || f.full > 0 {
			f.resume = max(f.limit/cut, 2)
		}
		f.dip(now, r.active, 0)
	case f.spoilt(r):
		f.set(now, float64(f.limit), roughRound, 1)
		f.round.repeat = true
	case f.phase == watching && r.throughput > 0 && (slowdown < roomy || f.flowing()): // A false alarm.
		f.phase = open
	case f.phase == watching && !f.strained(now): // It may only need more at once.
		if f.waiting > 0 {
			f.needed = now
		}
		f.set(now, float64(max(f.limit, f.active+min(f.waiting, f.limit/3))), roughRound, 1)
	case r.throughput == 0: // Quick errors say nothing about the limit.
		f.set(now, float64(f.limit), roughRound, 1)
	case f.phase == watching:
		f.dip(now, r.active, r.throughput)
	case f.phase == dipping:
		f.judgeDip(now, r)
	case slowdown < roomy: // Capacity grew, or the work got quicker.
		f.unloaded = min(f.unloaded, max(r.latency, f.latency))
		f.hold(now, r.throughput, roughRound, 1)
	case f.strained(now) && (slowdown > crowded || f.rested > f.rest):
		f.dip(now, r.active, r.throughput)
	case !f.proven():
		f.hold(now, r.throughput, roughRound, 1)
	default:
		f.hold(now, r.throughput, steadyRound, 2)
	}
}

// spoilt reports whether a round should be measured again before it is believed.
// A stall says nothing about the knee. Nor does a slow dip after callers gave up,
// since the service may still have been doing their work.
func (f *finder) spoilt(r reading) bool {
	hidden := f.phase == dipping && f.round.abandoned && agreeing*r.latency > f.unloaded
	return f.phase != watching && !f.round.repeat && (hidden || f.stalled > f.round.began)
}

// judgeDip learns the unloaded latency, or cuts again if the service is still full.
func (f *finder) judgeDip(now env.Instant, r reading) {
	was, rest := f.unloaded, f.rest
	f.rest, f.baseline.settled = 0, true
	switch {
	case min(r.latency, was) > agreeing*max(r.latency, was):
		f.unloaded = (was + r.latency) / 2
		if r.throughput < 0.8*f.full || f.limit == 1 { // Nothing queued, so that is the true figure.
			if f.rest = min(max(4*rest, shortestRest), longestRest); rest == 0 {
				f.forget(&f.round) // what the queue added before the limit was found
			}
		}
	case r.throughput > held*f.full && f.limit > 2:
		f.unloaded = min(was, r.latency)
		f.dip(now, r.active, (r.throughput+f.full)/2)
		return
	default:
		f.unloaded = r.latency
	}
	// The service goes back to what it did before the dip, as far as that is credible.
	// The limit starts from the least, since hold only raises it.
	f.limit, f.graced = 2, now.Add(duration(f.grace))
	f.hold(now, min(max(r.throughput, f.full), 4*r.throughput), roughRound, 2)
}

// dip cuts the limit, and twice over while that leaves it far above the knee. Near the
// knee it aims at half of that, and measures with more care.
func (f *finder) dip(now env.Instant, active, throughput float64) {
	f.phase, f.full, f.knee, f.rested, f.refusals = dipping, throughput, throughput*f.unloaded, 0, 0
	if to := active / cut; to > 1.5*f.knee {
		f.set(now, min(to, max(to/cut, cut*f.knee)), roughRound, 1)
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
