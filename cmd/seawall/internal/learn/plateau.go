package learn

import (
	"math"
	"time"
)

// A turn is a span that began only once it had a slot, so that any wait lies before it.
type turn struct {
	visit *visit
	place int
	interval
	// ready is the earliest time at which it could have begun.
	ready time.Duration
}

// A plateau is a number in flight that turns reach often and do not pass.
type plateau struct {
	size int
	// moment is how long it takes at most to hand a slot on.
	moment time.Duration
	// full is the share of the turns that took the last slot.
	full     float64
	evidence float64
}

// findPlateau looks for a limit in the number of turns in flight. A plateau alone proves
// nothing: a limit further up, or a steady pace, makes one too. So requests must also have
// been waiting, which shows as turns that begin just when one ends, and only at the plateau.
func findPlateau(turns []turn) (best plateau) {
	if len(turns) < fewestPassages {
		return best
	}
	places := groups(turns, func(t turn) int { return t.place })
	var gaps moments // between the starts at a place
	for _, own := range places {
		sortBy(own, func(t turn) time.Duration { return t.from })
		for i := 1; i < len(own); i++ {
			if own[i].from-own[i-1].from < time.Minute {
				gaps.add(float64(own[i].from - own[i-1].from))
			}
		}
	}
	usual := usualLength(turns)
	// How long it takes to hand a slot on is not known, but it is short beside a turn.
	for _, moment := range []time.Duration{usual / 300, usual / 60, usual / 12} {
		if p := plateauWithin(places, moment, gaps.mean); p.evidence > best.evidence {
			best = p
		}
	}
	return best
}

func usualLength(turns []turn) time.Duration {
	return duration(quantile(sortedSeconds(turns, func(t turn) time.Duration { return t.to - t.from }), 0.5))
}

// waiters returns the visits that may have waited: those that began when every slot had just been taken.
func (p plateau) waiters(turns []turn) map[*visit]bool {
	passages := make([]passage, len(turns))
	for i, t := range turns {
		passages[i] = passage{visit: t.visit, place: t.place, arrive: t.from, leave: t.to + 3*p.moment}
	}
	sortPassages(passages)
	waiters := map[*visit]bool{}
	for i, n := range inFlight(passages) {
		if n >= p.size {
			waiters[passages[i].visit] = true
		}
	}
	return waiters
}

// A level is what happened while a certain number were in flight.
type level struct {
	time          time.Duration
	reached, left int
	// handedOn counts the turns that left and were followed within a moment by one of another request.
	handedOn int
}

func plateauWithin(places [][]turn, moment time.Duration, meanGap float64) plateau {
	levels, turns := []level{{}}, 0
	for _, own := range places {
		turns += len(own)
		levels = countLevels(levels, own, moment)
	}
	// Spans are not exact, so a few may seem to pass the limit.
	size := len(levels) - 1
	for size > 1 && levels[size].reached*50 <= levels[size-1].reached {
		size--
	}
	top := levels[size]
	// With no limit, this many would have come while it was full, and gone beyond.
	kept := float64(top.time) / max(meanGap, 1)
	chance := -math.Expm1(-2 * float64(moment) / max(meanGap, 1))
	if below := levels[size-1]; below.left >= fewestPassages {
		chance = max(chance, float64(below.handedOn)/float64(below.left)/2)
	}
	share := float64(top.handedOn) / float64(max(top.left, 1))
	if top.handedOn < 5 || kept < leastEvidence || share < 2*chance {
		return plateau{}
	}
	share = min(share, 0.999)
	evidence := float64(top.left) * (share*math.Log(share/chance) + (1-share)*math.Log((1-share)/(1-chance)))
	if evidence < 2*leastEvidence {
		return plateau{}
	}
	return plateau{size, moment, float64(top.reached) / float64(turns), evidence}
}

// countLevels adds the sorted turns of one place. A span may end a moment
// after its slot was handed on, so each counts as ending that much earlier.
func countLevels(levels []level, turns []turn, moment time.Duration) []level {
	end := func(t turn) time.Duration { return max(t.to-moment, t.from+1) }
	ends := append([]turn(nil), turns...)
	sortBy(ends, end)
	type release struct {
		turn
		level int
	}
	var recent []release
	n, now := 0, turns[0].from
	for _, t := range turns {
		for ; n > 0 && end(ends[0]) <= t.from; ends, n = ends[1:], n-1 {
			levels[n].time, now = levels[n].time+end(ends[0])-now, end(ends[0])
			levels[n].left++
			recent = append(recent, release{ends[0], n})
		}
		levels[n].time, now = levels[n].time+t.from-now, t.from
		if n++; n == len(levels) {
			levels = append(levels, level{})
		}
		levels[n].reached++
		for len(recent) > 0 && recent[0].to+moment < t.from {
			recent = recent[1:]
		}
		if len(recent) > 0 {
			r := recent[0]
			switch recent = recent[1:]; {
			case t.visit.caller != nil && t.visit.caller == r.visit.caller:
				levels[r.level].left-- // A request goes on with its own calls, with or without a limit.
			case t.ready < r.to-moment:
				levels[r.level].handedOn++
			}
		}
	}
	return levels
}

// findSharedWidth finds a pool that one request fills by itself. Each request could have a
// limit of its own, but then one that began while another had calls in flight would have passed it.
func findSharedWidth(turns []turn) plateau {
	usual := usualLength(turns)
	moment := usual / 60
	width := func(turns []turn) int {
		intervals := make([]interval, len(turns))
		for i, t := range turns {
			intervals[i] = interval{t.from, t.to - moment}
		}
		return peak(intervals)
	}
	places := groups(turns, func(t turn) int { return t.place })
	size, met := 0, false
	for _, own := range places {
		size = max(size, width(own))
	}
	for _, own := range places {
		sortBy(own, func(t turn) time.Duration { return t.from })
		var busyUntil time.Duration
		for _, request := range groups(own, func(t turn) *visit { return t.visit.caller }) {
			if len(request) > size && width(request) == size {
				met = met || request[0].from+usual/5 < busyUntil
			}
			for _, t := range request {
				busyUntil = max(busyUntil, t.to)
			}
		}
	}
	if size < 2 || !met {
		return plateau{}
	}
	return plateau{size: size, moment: moment}
}
