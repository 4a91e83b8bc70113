package learn

import (
	"context"
	"slices"
	"time"
)

// A limit is something of which a service has only so many.
type limit struct {
	// service is the one that fills. For a pool that is the one that is called, and caller has the pool.
	service      *service
	kind, caller string
	// size is that of each of so many replicas.
	size, replicas int
	// Of the sample's visits, users took it, for held seconds on average, and waiters had to wait.
	users, waiters int
	held           float64
	// around is the link whose calls are made under a lock, if any are.
	around *link
}

// The kinds of limits.
const (
	workersKind = "workers"
	coresKind   = "cores"
	lockKind    = "lock"
	poolKind    = "pool"
)

// findLimits looks for queues wherever a wait can lie: before a call's span, within a service's
// own time, between its callers' spans and its own, and before any span. It takes the waits out of the visits.
func (sys *system) findLimits(ctx context.Context) error {
	if sys.kept < nearlyAll {
		sys.warn("The export holds about %s of the requests, and a queue shows only among all of them. So no limit is known, and work may include waiting. For the capacity, record a few busy minutes with no sampling.", percent(sys.kept))
		return nil
	}
	for _, s := range sys.services {
		if err := ctx.Err(); err != nil {
			return err
		}
		for _, l := range s.links {
			l.findPoolBeforeSpans()
		}
		sys.findQueueWithin(s)
		sys.findQueueBetween(s)
		sys.findQueueUnseen(s)
	}
	for _, s := range sys.services {
		sys.limits = append(sys.limits, s.workers, s.cores, s.lock)
		for _, l := range s.links {
			sys.limits = append(sys.limits, l.pool)
		}
	}
	sys.limits = slices.DeleteFunc(sys.limits, func(l *limit) bool { return l == nil })
	return nil
}

// newLimit returns a limit of each replica of s, which each of the visits held for some time.
func (s *service) newLimit(kind string, size, waiters int, visits []*visit, held func(*visit) time.Duration) *limit {
	var total float64
	for _, own := range groups(visits, func(v *visit) *route { return v.route }) {
		total += float64(len(own)) * momentsOf(sortedSeconds(surest(own), held)).mean
	}
	return &limit{service: s, kind: kind, size: size, replicas: s.replicas, users: len(visits), waiters: waiters, held: total / float64(len(visits))}
}

func (l *link) addPool(size, waiters int, visits []*visit, held func(*visit) time.Duration) {
	l.pool = l.from.newLimit(poolKind, size, waiters, visits, held)
	l.pool.service, l.pool.caller = l.to, l.from.name
}

func (l *link) awaited() []*visit { return where(l.attempts, func(v *visit) bool { return !v.async }) }

// findPoolBeforeSpans finds a pool whose connection is taken before the client span begins.
func (l *link) findPoolBeforeSpans() {
	attempts := l.awaited()
	own := map[*visit]time.Duration{} // the caller's own time before a call, if no other call was in flight
	for _, calls := range groups(attempts, func(v *visit) *visit { return v.caller }) {
		for s := range calls[0].caller.stretches() {
			if s.before != nil && s.before.route.service == l.to {
				own[s.before] = s.to - s.from
			}
		}
	}
	turns := make([]turn, len(attempts))
	for i, v := range attempts {
		turns[i] = turn{v, v.caller.replica, interval{v.sent, v.answered}, v.caller.start}
		if before, alone := own[v]; alone {
			turns[i].ready = v.sent - before
		}
	}
	p := findPlateau(turns)
	if p.size == 0 && len(turns) >= fewestPassages {
		p = findSharedWidth(turns)
	}
	if p.size == 0 {
		return
	}
	waited := p.waiters(turns)
	// The caller's own workers make the same plateau, if it does little but this call.
	whole := newLine(l.from.wholePassages())
	if v := whole.weigh(queue{size: p.size}); whole.holds(v) && v.early*20 <= v.waiters &&
		float64(v.waiters)/float64(len(whole.passages)) > 0.98*float64(len(waited))/float64(len(l.from.visits())) {
		return
	}
	// A connection that is kept between calls, as for a transaction, is held for longer than their spans.
	inCalls := float64(len(attempts)) * momentsOf(sortedSeconds(attempts, func(v *visit) time.Duration { return v.answered - v.sent })).mean
	if f := examine(l.sectionPassages()); f.weight > 0 && f.size == p.size && f.early*20 <= f.waiters && f.held() > 1.15*inCalls {
		return
	}
	l.addPool(p.size, len(waited), attempts, func(v *visit) time.Duration { return v.answered - v.sent })
	l.pooledBefore = true
	// A waiter's own work before the call is taken to be that of the last request that did not wait.
	usual := map[[2]*route]time.Duration{}
	for _, v := range attempts {
		before, alone := own[v]
		switch key := [2]*route{v.caller.route, v.route}; {
		case !alone:
		case waited[v]:
			v.queued = max(before-usual[key], 0)
		default:
			usual[key] = before
		}
	}
}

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

// examinePools looks for a pool in each of the service's callers, and returns those that hold with their weight.
func (sys *system) examinePools(s *service, gap func(*visit) time.Duration) (pools map[*link]finding, weight float64) {
	pools = map[*link]finding{}
	for _, caller := range sys.services {
		l := caller.linkTo(s)
		if l == nil || l.pool != nil {
			continue
		}
		var passages []passage
		for _, v := range l.awaited() {
			if v.hasClient && v.hasServer == s.traced {
				passages = append(passages, passage{visit: v, place: v.caller.replica, arrive: v.sent, leave: v.answered, gap: gap(v)})
			}
		}
		if f := examine(passages); f.weight > 0 && !f.shared {
			pools[l], weight = f, weight+f.weight
		}
	}
	return pools, weight
}

// findQueueBetween finds a wait after the caller's span has begun and before the service's
// has. That is for the service's workers, or for a connection of the caller's pool.
func (sys *system) findQueueBetween(s *service) {
	var passages []passage
	for _, v := range s.visits() {
		passages = append(passages, passage{visit: v, place: v.replica, arrive: v.sent, leave: max(v.answered, v.end), gap: v.transit()})
	}
	if gaps := sortedSeconds(passages, func(p passage) time.Duration { return p.gap }); gaps[0] == gaps[len(gaps)-1] {
		return
	}
	workers := examine(passages)
	pools, weight := sys.examinePools(s, (*visit).transit)
	mark := func(p passage, wait time.Duration) { p.visit.delayed = p.visit.delayed || wait > 0 }
	// With one caller the two explain the same waits. Then the service can have only one number of workers.
	pooled := weight > 1.1*workers.weight || weight > 0.9*workers.weight && (s.workers != nil || workers.handedOnByCaller())
	if pooled {
		for l, f := range pools {
			visits, waiters := f.each(mark)
			way := duration(quantile(sortedSeconds(where(visits, func(v *visit) bool { return !v.delayed }), (*visit).transit), 0.5))
			l.addPool(f.size, waiters, visits, func(v *visit) time.Duration { return v.duration() + way })
		}
	}
	if workers.weight > 0 && !pooled {
		if visits, waiters := workers.each(mark); s.workers == nil {
			s.workers = s.newLimit(workersKind, workers.size, waiters, visits, (*visit).duration)
		}
	}
}

// handedOnByCaller tells a pool from workers. A connection is free only once the reply is back, and the
// next request must still travel. So its waiters spend as long on the network as others, after their wait.
func (f finding) handedOnByCaller() bool {
	var waiters, others []time.Duration
	f.outside = 0
	f.each(func(p passage, wait time.Duration) {
		if wait > 0 {
			waiters = append(waiters, p.gap-wait)
		} else {
			others = append(others, p.gap)
		}
	})
	median := func(times []time.Duration) float64 { return quantile(sortedSeconds(times, time.Duration.Abs), 0.5) }
	return len(waiters) > 0 && median(waiters) > 0.4*median(others)
}

// findQueueUnseen finds workers for which requests wait before any span begins.
func (sys *system) findQueueUnseen(s *service) {
	visits := s.visits()
	if !s.traced || s.workers != nil || len(where(visits, func(v *visit) bool { return v.hasClient }))*2 > len(visits) {
		return
	}
	turns := make([]turn, len(visits))
	for i, v := range visits {
		turns[i] = turn{v, v.replica, interval{v.start, v.end}, v.start - forever}
		if v.caller != nil {
			turns[i].ready = v.caller.start
		}
	}
	switch p := findPlateau(turns); {
	case p.size == 0:
	case p.full > 0.75:
		sys.warn("%s had %d in flight nearly all the time. Either it was at its capacity, or the load came from as many clients that each waited for an answer. The scenario gives it no limit.", s.name, p.size)
	default:
		s.workers = s.newLimit(workersKind, p.size, len(p.waiters(turns)), visits, (*visit).duration)
		sys.note("Requests wait for %s before its spans begin. The simulated latency includes that wait, and the recorded may not.", s.name)
	}
}
