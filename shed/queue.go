package shed

import (
	"cmp"
	"context"
	"time"

	"github.com/seawall-go/seawall"
	"github.com/seawall-go/seawall/internal/container/waitq"
	"github.com/seawall-go/seawall/internal/env"
)

// Each priority has five lines, and a higher one is served first.
const (
	patientLine = iota // requests that can wait
	heavyLine          // those of the clients that have had the most
	_                  // the same, of a cheap kind
	usualLine
	_ // the same, of a cheap kind
	linesEach
	lineCount = linesEach * int(seawall.Critical-seawall.Low+1)
)

// A burst of this many waiters is served in the end, however few the slots.
const burst = 64

// A queue holds the requests that wait for a slot. The Shedder's lock guards it.
type queue struct {
	lines    [lineCount]line
	callers  int // in wait; no fewer than are in the lines
	hasher   env.Hasher
	clients  shares
	prodding bool // a timer is set
}

type line struct {
	waitq.Queue[claim]
	// pressed means that the line has grown too long to be served, and has not emptied since.
	pressed bool
}

// A claim is a waiter's part of the queue.
type claim struct {
	client uint64 // a hash
	since  env.Instant
	kind   *kind
	cheap  bool
	pass   pass // once it is admitted
}

func (q *queue) len() (n int) {
	if q.callers == 0 {
		return 0
	}
	for i := range q.lines {
		n += q.lines[i].Len()
	}
	return n
}

// rank returns the line of a request.
func (q *queue) rank(p seawall.Priority, patient, cheap bool, client uint64) int {
	first := linesEach * int(p-seawall.Low)
	switch {
	case patient:
		return first + patientLine
	case q.clients.heavy(client):
		return first + heavyLine + count(cheap)
	}
	return first + usualLine + count(cheap)
}

// wait queues a request until it is admitted or refused, or ctx ends.
func (s *Shedder) wait(ctx context.Context, r *Request, k *kind, now env.Instant) (p pass, admitted bool, err error) {
	c := claim{client: s.queue.hasher.Sum(r.Client), since: now, kind: k}
	w, until := s.enqueue(c, seawall.PriorityOf(ctx), r.Wait, s.env.Deadline(ctx))
	if w == nil {
		return p, false, nil
	}
	if s.queue.callers++; r.Wait {
		s.prod()
	}
	admitted, err = w.Wait(ctx, &s.mu, until)
	s.queue.callers--
	if admitted && err != nil {
		s.give(s.env.Recent(), w.Claim.pass, seawall.Ignored)
	}
	return w.Claim.pass, admitted && err == nil, err
}

// prod sends scouts while requests wait for an adaptive limit. If the limit is filled by work
// that hangs, and all callers are patient, no arrival and no end would.
func (s *Shedder) prod() {
	if s.queue.prodding || s.control.state == open || s.queue.len() == 0 {
		return
	}
	s.queue.prodding = true
	s.env.After(time.Second, func() {
		now := s.env.Now()
		s.mu.Lock()
		defer s.mu.Unlock()
		s.queue.prodding = false
		s.dispatch(now)
		s.prod()
	})
}

// enqueue returns a request's place in the queue and until when it may stay, or nil if it is refused.
func (s *Shedder) enqueue(c claim, p seawall.Priority, patient bool, deadline env.Instant) (*waitq.Waiter[claim], env.Instant) {
	q, now := &s.queue, c.since
	c.cheap = s.adaptive() && s.config.Order == Adaptive && s.control.kinds.cheap(c.kind)
	rank := q.rank(p, patient, c.cheap, c.client)
	l := &q.lines[rank]
	l.pressed = l.Len() > 0 && (l.pressed || s.hopeless(l, now))
	until := env.Never
	if !patient {
		until = now.Add(s.patience(l))
		// A refusal now is better than a timeout in the handler.
		if work := duration(min(c.kind.latency, lateBy*cmp.Or(c.kind.usual, c.kind.latency))); work > 0 {
			until = min(until, deadline.Add(-work))
		}
	}
	if until <= now || q.len() >= s.config.Queue && !s.evict(rank, now) {
		return nil, until
	}
	return l.Push(s.env, c), until
}

// slots returns how many requests the service is thought to work on at once.
func (s *Shedder) slots() float64 {
	if s.config.Limit > 0 {
		return float64(s.config.Limit)
	}
	return s.control.knee
}

// hopeless reports whether a line is beyond what a healthy service builds up. Under an adaptive limit,
// nobody can say so before a dip, unless the CPU is full. Slow work must also have had time to give
// its slots back, unless many callers have not been able to wait for that.
func (s *Shedder) hopeless(l *line, now env.Instant) bool {
	c := &s.control
	stands := float64(now-l.Oldest().Claim.since) > max(c.slowest.slow(), second) || c.refusals > burst
	known := s.config.Limit > 0 || c.rest > 0 && stands || c.state != watching && s.cpu.Long(now)
	return known && float64(l.Len()) > c.pace.unevenness()*(float64(10*s.slots())+burst)
}

// patience returns how long a newcomer to l may wait. As in CoDel, it is long for
// a burst, and short once the queue stands, so that refusals come early.
func (s *Shedder) patience(l *line) time.Duration {
	slow := s.control.slow()
	switch {
	case s.config.MaxWait > 0:
		return s.config.MaxWait
	case slow > 0 && (l.pressed || s.control.state == stalled):
		return max(duration(slow), 5*time.Millisecond)
	case s.adaptive(): // The limit may be wrong, and with no limit the request would have waited inside.
		return max(duration(25*slow), 2*time.Second, duration(several*s.control.slowest.slow()))
	case slow == 0:
		return 900 * time.Millisecond
	}
	return max(duration(20*slow), 100*time.Millisecond)
}

// newestFirst reports whether a line is so long or so old that serving it in order
// would make every answer late.
func (s *Shedder) newestFirst(rank int, now env.Instant) bool {
	l := &s.queue.lines[rank]
	if s.config.Order != Adaptive || rank%linesEach == patientLine || l.Len() == 0 {
		return s.config.Order == NewestFirst
	}
	fresh := s.control.slow()
	if !s.adaptive() { // Nothing waits behind a fixed limit, so more of the wait can be before it.
		fresh *= 6
	}
	stale := fresh > 0 && float64(now-l.Oldest().Claim.since) > fresh
	return l.pressed || stale || s.control.state == stalled || float64(l.Len()-few) > 5*s.slots()
}

// evict makes room for a newcomer, if someone who would be served after it is waiting.
func (s *Shedder) evict(rank int, now env.Instant) bool {
	if s.newestFirst(rank, now) {
		rank++
	}
	for i := range rank {
		if w := s.queue.lines[i].Oldest(); w != nil {
			w.Drop()
			return true
		}
	}
	return false
}

// dispatch hands free slots to waiters.
func (s *Shedder) dispatch(now env.Instant) {
	for rank := lineCount - 1; rank >= 0 && s.queue.callers > 0; rank-- {
		for l := &s.queue.lines[rank]; l.Len() > 0; {
			p := seawall.Low + seawall.Priority(rank/linesEach)
			if !s.room(now, p) {
				return
			}
			w := l.Oldest()
			if s.newestFirst(rank, now) {
				w = l.Newest()
			}
			w.Claim.pass = s.take(now, w.Claim.kind, p)
			s.queue.clients.charge(w.Claim.client, w.Claim.cheap)
			w.Grant()
		}
	}
}
