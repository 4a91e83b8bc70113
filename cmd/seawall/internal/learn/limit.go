package learn

import (
	"context"
	"slices"
	"time"
)

// A limit is something of which a service has only so many.
type limit struct {
	// service is the one that fills. For a pool that is the one that is called.
	service *service
	kind    string
	// caller has the pool.
	caller string
	// size is that of each of so many replicas.
	size, replicas int
	// Of the sample's visits, users took it, for this many seconds on average, and waiters had to wait.
	users, waiters int
	held           float64
}

// The kinds of limits.
const (
	workersKind = "workers"
	coresKind   = "cores"
	lockKind    = "lock"
	poolKind    = "pool"
)

// leastBusy is the utilisation under which a queue is taken for noise, such as that of a busy processor.
const leastBusy = 0.02

// findLimits looks for queues wherever a wait can lie: before a call's span, between the caller's
// span and the service's, and within the service's own time. It takes the waits out of the visits.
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
		for _, l := range s.links {
			sys.limits = append(sys.limits, l.pool)
		}
		sys.limits = append(sys.limits, s.workers, s.cores, s.lock)
	}
	sys.limits = slices.DeleteFunc(sys.limits, func(l *limit) bool { return l == nil })
	return nil
}

// newLimit returns a limit that each of the visits held for some time.
func newLimit(s *service, kind string, size, replicas, waiters int, visits []*visit, held func(*visit) time.Duration) *limit {
	var total float64
	for _, own := range groups(visits, func(v *visit) *route { return v.route }) {
		total += float64(len(own)) * momentsOf(sortedSeconds(surest(own), held)).mean
	}
	return &limit{service: s, kind: kind, size: size, replicas: replicas, users: len(visits), waiters: waiters, held: total / float64(len(visits))}
}

func (l *link) newPool(size, waiters int, visits []*visit, held func(*visit) time.Duration) {
	l.pool = newLimit(l.to, poolKind, size, l.from.replicas, waiters, visits, held)
	l.pool.caller = l.from.name
}

func (l *link) awaited() []*visit { return where(l.attempts, func(v *visit) bool { return !v.async }) }

// findPoolBeforeSpans finds a pool whose connection is taken before the client span begins.
func (l *link) findPoolBeforeSpans() {
	attempts := l.awaited()
	turns := make([]turn, len(attempts))
	own := map[*visit]time.Duration{} // the caller's own time before each call
	for _, calls := range groups(attempts, func(v *visit) *visit { return v.caller }) {
		for s := range calls[0].caller.stretches() {
			own[s.before] = s.to - s.from
		}
	}
	for i, v := range attempts {
		turns[i] = turn{v, v.caller.replica, interval{v.sent, v.answered}, v.caller.start}
		if before, alone := own[v]; alone {
			turns[i].ready = v.sent - before
		}
	}
	p := findPlateau(turns)
	if p.size == 0 {
		return
	}
	// The caller's own workers make the same plateau, if it does little but this call.
	if q := newLine(l.from.wholePassages()).try(p.size, 0); q.holds() && q.early*20 <= q.waiters &&
		float64(q.waiters)/float64(min(len(l.from.visits()), mostPassages)) > 1.1*float64(len(p.waiters))/float64(len(l.from.visits())) {
		return
	}
	l.newPool(p.size, len(p.waiters), attempts, func(v *visit) time.Duration { return v.answered - v.sent })
	// A waiter's own work before the call is taken to be that of the last request that did not wait.
	waited, usual := map[*visit]bool{}, map[[2]*route]time.Duration{}
	for _, v := range p.waiters {
		waited[v] = true
	}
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

// wholePassages returns the visits as passages through the service's workers. A
// request has its worker by its first call, so a wait shows in the time before that.
func (s *service) wholePassages() (passages []passage) {
	for _, v := range s.visits() {
		for first := range v.stretches() {
			passages = append(passages, passage{v, v.replica, v.start, v.end, first.to - first.from})
			break
		}
	}
	return passages
}

// ownPassages returns the route's longest stretch of own time, where a lock would be, in each visit.
func (r *route) ownPassages() (passages []passage) {
	after := func(s stretch) *route {
		if s.before == nil {
			return nil
		}
		return s.before.route
	}
	total := map[*route]time.Duration{}
	var longest *route
	for _, v := range r.visits {
		for s := range v.stretches() {
			if total[after(s)] += s.to - s.from; total[after(s)] > total[longest] {
				longest = after(s)
			}
		}
	}
	for _, v := range r.visits {
		for s := range v.stretches() {
			if after(s) == longest && v.hasServer == r.service.traced {
				passages = append(passages, passage{v, v.replica, s.from, s.to, s.to - s.from})
				break
			}
		}
	}
	return passages
}

// A finding is the best queue of some passages.
type finding struct {
	queue
	passages []passage
	// weight is its score as if all passages had been looked at, or zero if it does not hold.
	weight float64
	growth float64
}

func examine(passages []passage) finding {
	l := newLine(passages)
	f := finding{queue: l.search(), passages: passages, growth: l.growth()}
	if f.holds() {
		f.weight = f.score() * float64(len(passages)) / float64(len(l.passages))
	}
	return f
}

// each calls found with every passage and its wait, and returns the visits and how many waited.
func (f finding) each(found func(p passage, wait time.Duration)) (visits []*visit, waiters int) {
	waits := make([]time.Duration, len(f.passages))
	f.waitsOf(f.passages, waits)
	for i, p := range f.passages {
		found(p, min(waits[i], p.gap))
		visits, waiters = append(visits, p.visit), waiters+int(truth(waits[i] > 0))
	}
	return visits, waiters
}

// takeWaits takes the waits out of the visits' own time. If the queue was not quite
// fair, nobody knows how long each one waited, and the work is that of the others.
func (f finding) takeWaits() (visits []*visit, waiters int) {
	return f.each(func(p passage, wait time.Duration) {
		p.visit.waited = wait
		p.visit.unsure = p.visit.unsure || wait > 0 && f.early*100 > f.waiters
	})
}

// findQueueWithin finds a wait inside the service's spans: for its workers, for a lock
// around a part of its work, or, if only its callers have spans, for a pool of theirs.
func (sys *system) findQueueWithin(s *service) {
	whole := examine(s.wholePassages())
	leaf := !slices.ContainsFunc(s.links, func(l *link) bool { return len(l.awaited()) > 0 })
	if !s.traced {
		pools, weight := sys.examinePools(s, func(v *visit) passage { return passage{v, v.caller.replica, v.sent, v.answered, v.answered - v.sent} })
		if discounted(weight) > whole.weight {
			for l, f := range pools {
				visits, waiters := f.takeWaits()
				l.newPool(f.size, waiters, visits, func(v *visit) time.Duration { return v.duration() - v.waited })
			}
			return
		}
	}
	part := s.examineParts(leaf)
	usual := duration(quantile(sortedSeconds(whole.passages, func(p passage) time.Duration { return p.leave - p.arrive }), 0.25))
	switch {
	case discounted(part.weight) > max(whole.weight, whole.score(), leastEvidence):
		sys.addLock(s, part)
	case whole.weight > 0 && leaf && s.traced && whole.outside > usual/10:
		sys.addLock(s, whole)
	case whole.weight > 0:
		s.addWorkers(whole)
	case max(whole.growth, part.growth) > 10 && s.slowsMuch(whole.passages):
		sys.warn("%s is slower when more requests are in flight, but no number of workers explains that. Its work may include waiting, and it may be near a limit.", s.name)
	}
}

// slowsMuch reports whether the third of the requests that met the largest crowd waited half as long again as the third that met the least.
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

// examineParts looks for a lock in the own time of one route, of several, or of all.
func (s *service) examineParts(leaf bool) (best finding) {
	if leaf && len(s.routes) == 1 {
		return best
	}
	var all, suspects []passage
	found := 0
	consider := func(passages []passage) finding {
		f := examine(slices.Clone(passages))
		if f.weight > best.weight {
			best = f
		}
		best.growth = max(best.growth, f.growth)
		return f
	}
	for _, r := range s.routes {
		own := r.ownPassages()
		if all = append(all, own...); consider(own).growth > 4 {
			suspects, found = append(suspects, own...), found+1
		}
	}
	if found > 1 && found < len(s.routes) {
		consider(suspects)
	}
	if !leaf && len(s.routes) > 1 {
		consider(all)
	}
	return best
}

func (s *service) addWorkers(f finding) {
	visits, waiters := f.takeWaits()
	// A scenario's request holds its worker throughout, so the time outside becomes the network's.
	outside := min(f.outside, duration(quantile(sortedSeconds(surest(visits), (*visit).work), 0.25)))
	for _, v := range visits {
		v.waited += outside
	}
	s.workers = newLimit(s, workersKind, f.size, s.replicas, waiters, visits, func(v *visit) time.Duration { return v.duration() - v.waited })
	s.outside = outside
}

func (sys *system) addLock(s *service, f finding) {
	visits, waiters := f.takeWaits()
	for _, p := range f.passages {
		p.visit.locked = max(p.gap-p.visit.waited-f.outside, 1)
	}
	s.lock = newLimit(s, lockKind, f.size, s.replicas, waiters, visits, func(v *visit) time.Duration { return v.locked })
	locks := len(where(sys.services, func(s *service) bool { return s.lock != nil }))
	if sys.busy(s.lock) < leastBusy || len(sys.services)+locks > mostInScenario {
		s.lock = nil
		for _, v := range visits {
			v.waited, v.locked = 0, 0
		}
	}
}

// examinePools looks for a pool in each of the service's callers, and returns those that hold with their weight.
func (sys *system) examinePools(s *service, through func(*visit) passage) (pools map[*link]finding, weight float64) {
	pools = map[*link]finding{}
	for _, caller := range sys.services {
		l := caller.linkTo(s)
		if l == nil || l.pool != nil {
			continue
		}
		var passages []passage
		for _, v := range l.awaited() {
			if v.hasClient && v.hasServer == s.traced {
				passages = append(passages, through(v))
			}
		}
		if f := examine(passages); f.weight > 0 {
			pools[l], weight = f, weight+f.weight
		}
	}
	return pools, weight
}

// findQueueBetween finds a wait after the caller's span has begun and before the service's
// has. That is for the service's workers, or for a connection of the caller's pool.
func (sys *system) findQueueBetween(s *service) {
	if !s.traced {
		return
	}
	through := func(v *visit, place int) passage {
		return passage{v, place, v.sent, max(v.answered, v.end), v.transit()}
	}
	var passages []passage
	for _, v := range s.visits() {
		passages = append(passages, through(v, v.replica))
	}
	workers := examine(passages)
	pools, weight := sys.examinePools(s, func(v *visit) passage { return through(v, v.caller.replica) })
	delay := func(p passage, wait time.Duration) { p.visit.delayed = wait > 0 }
	// With one caller the two are the same queue, and only one can be the service's workers.
	if weight > 1.1*workers.weight || s.workers != nil {
		for l, f := range pools {
			visits, waiters := f.each(delay)
			way := duration(quantile(sortedSeconds(where(visits, func(v *visit) bool { return !v.delayed }), (*visit).transit), 0.5))
			l.newPool(f.size, waiters, visits, func(v *visit) time.Duration { return v.duration() + way })
		}
	}
	if workers.weight > 0 && weight <= 1.1*workers.weight {
		if visits, waiters := workers.each(delay); s.workers == nil {
			s.workers = newLimit(s, workersKind, workers.size, s.replicas, waiters, visits, (*visit).duration)
		}
	}
}

// findQueueUnseen finds workers for which requests wait before any span begins.
func (sys *system) findQueueUnseen(s *service) {
	visits := s.visits()
	if !s.traced || s.workers != nil || len(where(visits, func(v *visit) bool { return v.caller == nil && !v.hasClient }))*2 < len(visits) {
		return
	}
	turns := make([]turn, len(visits))
	for i, v := range visits {
		turns[i] = turn{v, v.replica, interval{v.start, v.end}, v.start - forever}
	}
	switch p := findPlateau(turns); {
	case p.size == 0:
	case p.full > 0.85:
		sys.warn("%s had %d in flight nearly all the time. Either it was full, or the load came from as many clients that each waited for an answer. The scenario gives it no limit.", s.name, p.size)
	default:
		s.workers = newLimit(s, workersKind, p.size, s.replicas, len(p.waiters), visits, (*visit).duration)
		sys.note("Requests wait for %s before its spans begin. The simulated latency includes that wait, and the recorded does not.", s.name)
	}
}
