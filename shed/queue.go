package shed

import (
	"context"
	"time"

	"github.com/seawall-go/seawall"
	"github.com/seawall-go/seawall/internal/env"
	"github.com/seawall-go/seawall/internal/waitq"
)

// A queue holds the waiters of each priority, lowest first.
type queue struct {
	lines [seawall.Critical - seawall.Low + 1]waitq.Queue[struct{}]
	since env.Instant // when it was last empty
}

func (q *queue) len() (n int) {
	for i := range q.lines {
		n += q.lines[i].Len()
	}
	return n
}

// patience is how long a waiter stays fresh.
func (s *Shedder) patience() time.Duration {
	switch {
	case s.config.MaxWait > 0:
		return s.config.MaxWait
	case s.finder.work == 0:
		return 900 * time.Millisecond
	}
	return max(env.Scale(s.finder.work, 15), 10*time.Millisecond)
}

func (s *Shedder) pressed(now env.Instant) bool {
	return s.queue.len() > 0 && now.Sub(s.queue.since) > s.patience()
}

// wait queues a request. The lock is held.
func (s *Shedder) wait(ctx context.Context, r Request, now env.Instant) (bool, error) {
	rank := int(seawall.PriorityOf(ctx) - seawall.Low)
	if s.queue.len() == 0 {
		s.queue.since = now
	}
	if s.queue.len() >= s.config.Queue && !s.queue.evictBelow(rank) {
		return false, nil
	}
	until := now.Add(s.patience())
	if r.Wait {
		until = env.Never
	}
	granted, err := s.queue.lines[rank].Push(s.env, struct{}{}).Wait(ctx, &s.mu, until)
	if granted && err != nil {
		s.inFlight--
		s.dispatch(s.env.Recent())
	}
	return granted && err == nil, err
}

func (q *queue) evictBelow(rank int) bool {
	for i := range rank {
		if w := q.lines[i].Oldest(); w != nil {
			w.Drop()
			return true
		}
	}
	return false
}

// dispatch hands free slots to waiters. The lock is held.
func (s *Shedder) dispatch(now env.Instant) {
	for i := len(s.queue.lines) - 1; i >= 0; i-- {
		for line := &s.queue.lines[i]; line.Len() > 0 && s.inFlight < s.limit(); s.inFlight++ {
			if s.config.Order == NewestFirst || s.config.Order == Adaptive && s.pressed(now) {
				line.Newest().Grant()
			} else {
				line.Oldest().Grant()
			}
		}
	}
}
