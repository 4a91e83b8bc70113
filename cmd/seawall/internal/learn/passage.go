package learn

import (
	"cmp"
	"math/rand/v2"
	"slices"
	"time"
)

// A passage is one request's way through something that may have a limit.
type passage struct {
	visit *visit
	// place tells apart the replicas, which each have the limit for themselves.
	place         int
	arrive, leave time.Duration
	// gap is the time after its arrival in which a wait would show.
	gap time.Duration
	// blind means that the gap also holds a wait for something else, and so says nothing.
	blind bool
	// rank is its place among those that came at the same instant, if they are put in order.
	rank int
}

func (p passage) length() time.Duration { return p.leave - p.arrive }

// sortPassages puts them in the order of their arrivals, place by place.
func sortPassages(passages []passage) {
	// Exports list spans as they end. Among those that came at one instant, that order would look like a queue.
	rand.New(rand.NewPCG(1, 1)).Shuffle(len(passages), func(i, j int) { passages[i], passages[j] = passages[j], passages[i] })
	slices.SortFunc(passages, func(a, b passage) int {
		if a.place != b.place {
			return a.place - b.place
		}
		if a.arrive != b.arrive {
			return cmp.Compare(a.arrive, b.arrive)
		}
		return a.rank - b.rank
	})
}

// ranked returns a copy of the sorted passages in which those that came together, as calls side
// by side do, take their turns in the order of their ends. It returns nil if few came together.
func ranked(passages []passage) []passage {
	var tied int
	var copied []passage
	for i := 0; i < len(passages); {
		first, n := passages[i], 1
		for i+n < len(passages) && passages[i+n].place == first.place && passages[i+n].arrive-first.arrive <= first.length()/200 {
			n++
		}
		copied, tied, i = append(copied, passages[i:i+n]...), tied+n-1, i+n
		group := copied[len(copied)-n:]
		sortBy(group, func(p passage) time.Duration { return p.leave })
		for rank := range group {
			p := &group[rank]
			p.arrive, p.gap, p.rank = first.arrive, p.gap+p.arrive-first.arrive, rank
		}
	}
	if tied*10 < len(passages) {
		return nil
	}
	return copied
}

// inFlight returns for each of the sorted passages how many it found at its place.
func inFlight(passages []passage) []int {
	ahead := make([]int, len(passages))
	var leaves []time.Duration
	for i, p := range passages {
		if i > 0 && p.place != passages[i-1].place {
			leaves = leaves[:0]
		}
		for len(leaves) > 0 && leaves[0] <= p.arrive {
			leaves = leaves[1:]
		}
		at, _ := slices.BinarySearch(leaves, p.leave)
		ahead[i], leaves = len(leaves), slices.Insert(leaves, at, p.leave)
	}
	return ahead
}

// through returns the passage from the start of a stretch of v until leave.
func (v *visit) through(s stretch, leave time.Duration) passage {
	return passage{
		visit: v, place: v.replica, arrive: s.from, leave: leave, gap: s.to - s.from,
		blind: s.before != nil && v.route.service.linkTo(s.before.route.service).pooledBefore,
	}
}

// wholePassages returns the visits as passages through the service's workers. A
// request has its worker by its first call, so a wait shows in the time before that.
func (s *service) wholePassages() (passages []passage) {
	for _, v := range s.visits() {
		for first := range v.stretches() {
			passages = append(passages, v.through(first, v.end))
			break
		}
	}
	return passages
}

// ownPassages returns the route's longest stretch of own time in each visit.
func (r *route) ownPassages() (passages []passage) {
	next := func(s stretch) *route {
		if s.before == nil {
			return nil
		}
		return s.before.route
	}
	total := map[*route]time.Duration{}
	var longest *route
	for _, v := range r.visits {
		for s := range v.stretches() {
			if total[next(s)] += s.to - s.from; total[next(s)] > total[longest] {
				longest = next(s)
			}
		}
	}
	for _, v := range r.visits {
		for s := range v.stretches() {
			if next(s) == longest && v.hasServer == r.service.traced {
				passages = append(passages, v.through(s, s.to))
				break
			}
		}
	}
	return passages
}

// sectionPassages returns the part of each visit from its own time before its first call
// over the link until that after its last, as a transaction or a lock around them would cover.
func (l *link) sectionPassages() (passages []passage) {
	for _, calls := range groups(l.awaited(), func(v *visit) *visit { return v.caller }) {
		v, first, last := calls[0].caller, calls[0], calls[len(calls)-1]
		var before stretch
		for s := range v.stretches() {
			if s.from <= first.sent {
				before = s
			}
			if s.from >= last.answered || s.before == nil {
				passages = append(passages, v.through(before, s.to))
				break
			}
		}
	}
	return passages
}
