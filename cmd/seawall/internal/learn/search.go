package learn

import (
	"slices"
	"time"
)

// A finding is the likeliest queue of some passages.
type finding struct {
	verdict
	passages []passage
	// weight is its score as if all passages had been looked at, or zero if it does not hold.
	weight float64
	growth float64
}

// examine looks for a queue. It sorts the passages.
func examine(passages []passage) finding {
	f := examineInOrder(passages, true)
	if f.growth > clearGrowth {
		// Sharing needs no order, so it has an edge where the order is unknown. A line that nobody jumps outweighs that.
		other := examineInOrder(ranked(passages), false)
		if other.weight > f.weight || other.weight > 0 && f.shared && other.early*100 <= other.waiters {
			return other
		}
	}
	return f
}

func examineInOrder(passages []passage, mayShare bool) finding {
	s := search{line: newLine(passages), tried: map[queue]verdict{}}
	if len(s.kinds) == 0 {
		return finding{passages: passages}
	}
	f := finding{passages: passages, growth: s.growth()}
	s.sizes(false)
	if f.growth > clearGrowth {
		s.timesOutside()
		if mayShare && !slices.ContainsFunc(passages, func(p passage) bool { return p.gap != p.length() }) {
			s.sizes(true)
		}
	}
	if f.verdict = s.best; s.holds(s.best) {
		f.weight = f.score() * float64(len(passages)) / float64(len(s.passages))
	}
	return f
}

// each calls found with every passage and its wait, and returns the visits and how many waited.
func (f finding) each(found func(p passage, wait time.Duration)) (visits []*visit, waiters int) {
	delays := make([]delay, len(f.passages))
	f.delays(f.passages, delays)
	for i, p := range f.passages {
		found(p, min(delays[i].wait, p.gap))
		visits, waiters = append(visits, p.visit), waiters+int(truth(delays[i].wait > 0))
	}
	return visits, waiters
}

// held returns the seconds for which all passages together held a slot.
func (f finding) held() (seconds float64) {
	f.each(func(p passage, wait time.Duration) { seconds += (p.length() - wait - f.outside).Seconds() })
	return seconds
}

// afterWait returns what is left of a waiter's gap once its slot is free, as a share of the gap of
// one that did not wait. It is near 1 if the wait comes first in the gap, and near 0 if it comes last.
func (f finding) afterWait() float64 {
	var waiters, others []time.Duration
	f.outside = 0
	f.each(func(p passage, wait time.Duration) {
		if wait > 0 {
			waiters = append(waiters, p.gap-wait)
		} else {
			others = append(others, p.gap)
		}
	})
	if len(waiters) == 0 {
		return 0
	}
	median := func(times []time.Duration) float64 { return quantile(sortedSeconds(times, time.Duration.Abs), 0.5) }
	return median(waiters) / max(median(others), 1e-9)
}

// takeWaits takes the waits out of the visits' own time. If the queue was not quite
// fair, nobody knows how long each one waited, and the work is that of the others.
func (f finding) takeWaits() (visits []*visit, waiters int) {
	return f.each(func(p passage, wait time.Duration) {
		p.visit.waited = wait
		p.visit.unsure = p.visit.unsure || wait > 0 && f.early*100 > f.waiters
	})
}

type search struct {
	*line
	tried map[queue]verdict
	best  verdict
}

func (s *search) try(q queue) verdict {
	v, known := s.tried[q]
	if !known && q.size > 0 && q.outside >= 0 {
		v = s.weigh(q)
		if s.tried[q] = v; v.score() > s.best.score() {
			s.best = v
		}
	}
	return v
}

// sizes goes down from the most that were in flight, until the guesses are plainly too small.
func (s *search) sizes(shared bool) {
	const plainly = -200
	var best verdict
	try := func(size int) verdict {
		v := s.try(queue{size: size, shared: shared})
		if v.evidence > best.evidence {
			best = v
		}
		return v
	}
	for size := slices.Max(s.ahead); size > 0; size -= 1 + size/12 {
		if v := try(size); v.evidence < plainly || v.early > 100 && v.early*2 > v.waiters {
			break
		}
	}
	for step := (best.size + 11) / 12; step > 0; step /= 2 {
		from := best.size
		try(from - step)
		try(from + step)
	}
}

// timesOutside tries queues that cover only a part of a passage, as a lock does, or
// the workers of a database whose callers' spans include the network.
func (s *search) timesOutside() {
	var indices []int
	for i, k := range s.kindOf {
		if k != nil {
			indices = append(indices, i)
		}
	}
	indices = s.quietest(indices)
	gap := duration(quantile(sortedSeconds(indices, func(i int) time.Duration { return s.passages[i].gap }), 0.5))
	whole := duration(quantile(sortedSeconds(indices, func(i int) time.Duration { return s.passages[i].length() }), 0.5))
	best := verdict{queue: queue{size: s.best.size}}
	try := func(size int, outside time.Duration) {
		if v := s.try(queue{size: size, outside: min(outside, whole)}); v.evidence > best.evidence && outside > 0 {
			best = v
		}
	}
	for _, size := range []int{best.size, best.size - 1, 1, 2, 3, 4, 6, 8} {
		for _, outside := range []time.Duration{min(gap, whole/8), whole / 4, whole / 2, whole * 3 / 4, whole * 7 / 8} {
			// One that is far too small gets no better with a time outside that is short.
			if size <= slices.Max(s.ahead) && float64(size) > 0.4*float64(s.best.size)*(1-float64(outside)/float64(whole)) {
				try(size, outside)
			}
		}
	}
	for step := whole / 8; step > min(whole/200, max(gap/4, whole/2000)) && best.evidence > 0; step /= 2 {
		from := best
		for size := from.size - 1; size <= from.size+1; size++ {
			try(size, from.outside-step)
			try(size, from.outside+step)
		}
	}
}
