package learn

import (
	"time"
)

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
	// The caller's own workers make the same plateau, if it does little but this call. That little then comes after the wait.
	whole := newLine(l.from.wholePassages())
	if v := whole.weigh(queue{size: p.size}); whole.holds(v) && v.early*20 <= v.waiters && (finding{verdict: v, passages: whole.passages}).afterWait() > 0.8 {
		return
	}
	// A connection that is kept between calls, as for a transaction, is held for longer than their spans.
	inCalls := float64(len(attempts)) * momentsOf(sortedSeconds(attempts, func(v *visit) time.Duration { return v.answered - v.sent })).mean
	if f := examine(l.sectionPassages()); f.weight > 0 && f.size == p.size && f.early*20 <= f.waiters && f.held() > 1.15*inCalls {
		return
	}
	waited := p.waiters(turns)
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
