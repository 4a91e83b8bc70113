package learn

import (
	"time"
)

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
	// With one caller the two explain the same waits. But a connection is free only once the reply is back,
	// and the next request must still travel. And the service can have only one number of workers.
	pooled := weight > 1.1*workers.weight || weight > 0.9*workers.weight && (s.workers != nil || workers.afterWait() > 0.4)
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
