package shed

import (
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
//
// Here it is told of events. What it decides after each round is in judge.
type finder struct {
	meter
	baseline baseline

	phase phase
	limit int     // unless open
	knee  float64 // as last measured
	round round

	waiting  int         // in the queue before the limit
	refusals int         // since the last dip, or the last round without any
	needed   env.Instant // when the limit last turned anyone away or had to rise
	scoutAt  env.Instant // when a scout is due, unless a request begins first
	stalled  env.Instant // when answers last came back after a long silence

	// usual is what slow work took when the present slowdown began, and lastSlowed
	// the number of the latest sample that belongs to it.
	usual      float64
	lastSlowed int64

	watched float64     // the active requests when watching began
	grace   float64     // how long a healthy service may be full
	graced  env.Instant // no dip starts before then
	full    float64     // the throughput before the dip, or zero if it was futile
	resume  int         // the limit for when answers return, after futile dips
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
)

// arrive is told of each request, before any verdict on it.
func (f *finder) arrive(now env.Instant) {
	switch {
	case f.phase == open && f.active == 0 && f.samples > 0 && float64(now-f.scoutAt) > 100*f.slow():
		// What comes to an idle service, such as health checks, says little about its real work.
		*f = finder{meter: meter{census: f.census}}
	case f.phase == open && f.active > fewestActive && f.troubled(now):
		f.phase, f.needed, f.refusals, f.rest = watching, now, 0, 0
		f.watched, f.grace = float64(f.active), 2*f.slow()
		f.graced = now.Add(duration(f.grace))
		f.knee = f.watched * min(f.unloaded/f.cost, 0.5)
		f.delayScout(now)
		f.set(now, f.watched, roughRound, 1)
	case f.phase != open && f.lapsed(now):
		if f.phase == watching && f.active > fewestActive {
			f.unloaded = max(f.unloaded, f.latency) // It keeps up, so its work got slower.
		}
		f.phase = open
	}
}

// lapsed reports whether the limit is no longer needed.
func (f *finder) lapsed(now env.Instant) bool {
	return f.active < f.limit && now.Sub(f.needed) > f.linger()
}

// proven reports whether two dips have agreed on the unloaded latency.
func (f *finder) proven() bool { return f.rest > 0 }

// linger returns how long a limit stays after it was needed. A proven one stays
// longer, since a load just over capacity leaves gaps.
func (f *finder) linger() time.Duration {
	if f.proven() {
		return max(duration(100*f.latency), calmAfter)
	}
	return max(duration(10*f.latency), time.Second)
}

// troubled reports whether requests take far longer than they did, or have stopped
// ending. It notes when a slowdown begins.
func (f *finder) troubled(now env.Instant) bool {
	if f.unloaded == 0 {
		return false
	}
	f.advance(now)
	cost := f.cost
	if f.samples-f.lastAnswer > few { // Only failures end, and each adds to the cost of the next answer.
		cost = f.spent
	}
	slowed := f.latency > max(2*f.unloaded, leastLatency) && cost > crowded*f.unloaded
	if slowed {
		if f.usual == 0 || f.samples-f.lastSlowed > many {
			f.usual = f.slow()
		}
		f.lastSlowed = f.samples
	}
	return slowed && !f.flowing() || f.silence() > max(4*f.latency, 4*f.unloaded, 2*leastLatency)
}

// flowing reports whether a rise in mean latency is only a larger share of slow
// work. A queue would delay everyone, but quick and slow work take what they did.
func (f *finder) flowing() bool { return f.quick > 0.25 && f.slower < 2*f.usual }

// stuck reports whether nothing has begun for so long that one more request should
// be sent as a scout, to learn whether those that fill the limit are in any queue.
func (f *finder) stuck(now env.Instant) bool { return now > f.scoutAt }

func (f *finder) delayScout(now env.Instant) {
	f.scoutAt = now.Add(duration(max(2*f.unloaded, f.latency)))
}

// admit is told of each request that begins.
func (f *finder) admit(now env.Instant) ticket {
	scout := f.phase != open && f.active >= f.limit && f.stuck(now)
	t := f.begin(now)
	t.scout = scout
	f.delayScout(now)
	return t
}

// refuse is told of each request that never begins.
func (f *finder) refuse(now env.Instant) {
	f.needed = now
	f.refusals++
}

// finish is told of each request that ends.
func (f *finder) finish(now env.Instant, t ticket, outcome seawall.Outcome) {
	f.end(now, t)
	if f.wasStalled() {
		f.stalled = now
	}
	if f.parked(t) {
		return
	}
	took, measuring := float64(max(now-t.began, 1)), f.phase != open && f.round.running
	if measuring && outcome == seawall.Success {
		f.round.answer(t, took, &f.meter)
	}
	if outcome != seawall.Ignored {
		f.sample(t, took, outcome)
		if (f.phase == open || f.phase == holding) && t.began >= f.stalled { // Otherwise took is mostly queueing.
			f.remember(took)
		}
	}
	if outcome != seawall.Success && took > crowded*f.unloaded {
		f.round.abandoned = true
	}
	switch {
	case f.phase == open && outcome == seawall.Success:
		f.baseline.learn(now, t, took, &f.meter)
	case f.phase == open:
		guessBaseline(took, &f.meter)
	case measuring:
		if outcome != seawall.Success {
			f.round.waste(took, &f.meter)
		}
		if f.round.left--; now > f.round.began && f.roundIsOver(now) {
			f.judge(now, f.round.read(now, &f.meter))
		}
	case f.active < f.limit:
		f.round.start(now, &f.meter)
	}
}

// wasStalled reports whether a round's worth of answers is missing under a limit, or
// the service has stood still for long, as a frozen process does.
func (f *finder) wasStalled() bool {
	return f.phase != open && f.silence() > 2*f.slow() && f.spent > roughRound*f.unloaded ||
		f.samples > 0 && f.quiet > max(parkedTime, 10*f.slow())
}
