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
