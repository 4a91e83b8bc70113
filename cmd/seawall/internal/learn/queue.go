package learn

import (
	"slices"
	"time"
)

// A queue is a guess at a limit: requests take one of size slots in the order in which they came.
type queue struct {
	size int
	// outside is the part of a passage for which a request needs no slot.
	outside time.Duration
	// shared means that nobody waits in line, and all in flight share the slots as they would cores.
	shared bool
}

// A delay is what a queue would have done to a passage.
type delay struct {
	wait time.Duration
	// pace is the share of a slot that it had at its end.
	pace float64
}

// delays fills in the delay of each of the sorted passages. It needs only their arrivals and departures.
func (q queue) delays(passages []passage, delays []delay) {
	for len(passages) > 0 {
		n := 1
		for n < len(passages) && passages[n].place == passages[0].place {
			n++
		}
		if q.shared {
			q.share(passages[:n], delays)
		} else {
			q.lineUp(passages[:n], delays)
		}
		passages, delays = passages[n:], delays[n:]
	}
}

func (q queue) lineUp(passages []passage, delays []delay) {
	var latest []time.Duration // the last departures so far, one for each slot, in order
	for i, p := range passages {
		if delays[i] = (delay{pace: 1}); len(latest) == q.size {
			delays[i].wait = max(latest[0]-q.outside-p.arrive, 0)
		}
		at, _ := slices.BinarySearch(latest, p.leave)
		if latest = slices.Insert(latest, at, p.leave); len(latest) > q.size {
			latest = latest[1:]
		}
	}
}

func (q queue) share(passages []passage, delays []delay) {
	var present []int           // in the order of their departures
	var now, lost time.Duration // lost is what one would have waited that had always been present
	advance := func(to time.Duration) (pace float64) {
		pace = min(float64(q.size)/float64(max(len(present), 1)), 1)
		now, lost = to, lost+time.Duration((1-pace)*float64(to-now))
		return pace
	}
	depart := func() {
		i := present[0]
		delays[i].pace = advance(passages[i].leave)
		delays[i].wait, present = delays[i].wait+lost, present[1:]
	}
	for i, p := range passages {
		for len(present) > 0 && passages[present[0]].leave <= p.arrive {
			depart()
		}
		advance(p.arrive)
		at, _ := slices.BinarySearchFunc(present, p.leave, func(j int, leave time.Duration) int { return int(min(max(passages[j].leave-leave, -1), 1)) })
		delays[i].wait, present = -lost, slices.Insert(present, at, i)
	}
	for len(present) > 0 {
		depart()
	}
}
