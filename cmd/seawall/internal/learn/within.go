package learn

import (
	"slices"
	"time"
)

// findQueueWithin finds a wait inside the service's spans: for its workers or cores, for a
// lock around a part of its work, or, if only its callers have spans, for a pool of theirs.
func (sys *system) findQueueWithin(s *service) {
	whole := examine(s.wholePassages())
	if !s.traced {
		pools, weight := sys.examinePools(s, func(v *visit) time.Duration { return v.answered - v.sent })
		if discounted(weight) > whole.weight {
			for l, f := range pools {
				visits, waiters := f.takeWaits()
				l.addPool(f.size, waiters, visits, func(v *visit) time.Duration { return v.duration() - v.waited })
			}
			return
		}
	}
	leaf := !slices.ContainsFunc(s.links, func(l *link) bool { return len(l.awaited()) > 0 })
	part, around := s.examineParts(leaf)
	switch {
	case discounted(part.weight) > max(whole.weight, whole.score(), leastEvidence):
		sys.addPart(s, part, around)
	case whole.weight == 0:
		if max(whole.growth, part.growth) > 2*clearGrowth && s.slowsMuch(whole.passages) {
			sys.warn("%s is slower when more requests are in flight, but no limit explains that. Its work may include waiting, and it may be near its capacity.", s.name)
		}
	case whole.shared || leaf && s.traced && whole.outside.Seconds() > quantile(sortedSeconds(whole.passages, passage.length), 0.25)/10:
		sys.addPart(s, whole, nil)
	default:
		s.addWorkers(whole)
	}
}

// slowsMuch reports whether, at the busiest route, the third of the requests that met the
// largest crowd took half as long again as the third that met the least, for the service's own time alone.
func (s *service) slowsMuch(passages []passage) bool {
	ahead, crowd := inFlight(passages), map[*visit]int{}
	for i, p := range passages {
		crowd[p.visit] = ahead[i]
	}
	visits := where(s.routes[0].visits, func(v *visit) bool { return v.hasServer == s.traced })
	sortBy(visits, func(v *visit) int { return crowd[v] })
	third := len(visits) / 3
	if third < fewestPassages {
		return false
	}
	quiet, crowded := sortedSeconds(visits[:third], (*visit).work), sortedSeconds(visits[2*third:], (*visit).work)
	return quantile(crowded, 0.5)-quantile(quiet, 0.5) > quantile(sortedSeconds(visits[:third], (*visit).duration), 0.5)/2
}

// examineParts looks for a queue in the own time of one route, of several or of all, and around the calls to each service.
func (s *service) examineParts(leaf bool) (best finding, around *link) {
	if leaf && len(s.routes) == 1 {
		return best, nil
	}
	consider := func(passages []passage, l *link) (grows bool) {
		f := examine(passages)
		growth := max(best.growth, f.growth)
		if f.weight > best.weight {
			best, around = f, l
		}
		best.growth = growth
		return f.growth > clearGrowth
	}
	var all, suspects []passage
	found := 0
	for _, r := range s.routes {
		own := r.ownPassages()
		if all = append(all, own...); consider(own, nil) {
			suspects, found = append(suspects, own...), found+1
		}
	}
	if found > 1 && found < len(s.routes) {
		consider(suspects, nil)
	}
	if !leaf && len(s.routes) > 1 {
		consider(all, nil)
	}
	for _, l := range s.links {
		consider(l.sectionPassages(), l)
	}
	return best, around
}

func (s *service) addWorkers(f finding) {
	visits, waiters := f.takeWaits()
	// A scenario's request holds its worker throughout, so the time outside becomes the network's.
	s.outside = min(f.outside, duration(quantile(sortedSeconds(surest(visits), (*visit).work), 0.25)))
	for _, v := range visits {
		v.waited += s.outside
	}
	s.workers = s.newLimit(workersKind, f.size, waiters, visits, func(v *visit) time.Duration { return v.duration() - v.waited })
}

// addPart adds cores, or a lock. Any busy machine has short queues for something, so one
// that is hardly used is taken for noise.
func (sys *system) addPart(s *service, f finding, around *link) {
	const leastBusy = 0.1
	locks := len(where(sys.services, func(s *service) bool { return s.lock != nil }))
	if sys.perSecond(1)*f.held() < leastBusy*float64(f.size*s.replicas) || len(sys.services)+locks >= mostInScenario {
		return
	}
	visits, waiters := f.takeWaits()
	lengths := map[*visit]time.Duration{}
	for _, p := range f.passages {
		v := p.visit
		lengths[v], v.held = max(p.length()-v.waited-f.outside, 0), -v.waited-f.outside
		for own := range v.stretches() {
			v.held += max(min(own.to, p.leave)-max(own.from, p.arrive), 0)
		}
		v.held = max(v.held, 1)
	}
	l := s.newLimit(lockKind, f.size, waiters, visits, func(v *visit) time.Duration { return lengths[v] })
	if l.around = around; f.shared {
		l.kind, s.cores = coresKind, l
	} else {
		s.lock = l
	}
}
