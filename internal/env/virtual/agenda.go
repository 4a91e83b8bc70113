package virtual

import (
	"github.com/seawall-go/seawall/internal/container/minheap"
	"github.com/seawall-go/seawall/internal/env"
)

// An event is a function that is to run at a time.
type event = minheap.Item[env.Instant, func()]

// An agenda is the clock, and the events in the order of their times. Those of one time
// keep the order in which they were put.
type agenda struct {
	now  env.Instant
	puts uint64
	// Most events are put for the present instant. They need no sorting, so they bypass the heap.
	// Whatever the heap has for that instant was put before the clock got there, and so comes first.
	timed        minheap.Queue[env.Instant, func()]
	ready, batch []*event
	taken        int // of batch, which comes before ready
}

// put adds e, or moves it if its time has not come. A time that has passed stands for now.
func (a *agenda) put(e *event, t env.Instant) {
	if a.puts++; t > a.now {
		a.timed.Put(e, t)
		return
	}
	if e.Queued() {
		a.timed.Remove(e)
	}
	a.ready = append(a.ready, e)
}

// next takes out the first event, and moves the clock to its time. If that is after
// until, it returns nil, and moves the clock to until, unless that is Never.
func (a *agenda) next(until env.Instant) *event {
	if until < a.now {
		return nil
	}
	if a.taken == len(a.batch) {
		a.batch, a.ready, a.taken = a.ready, a.batch[:0], 0
	}
	e := a.timed.First()
	switch {
	case a.taken < len(a.batch) && (e == nil || e.Rank() > a.now):
		e, a.batch[a.taken] = a.batch[a.taken], nil
		a.taken++
		return e
	case e != nil && e.Rank() <= until:
		a.timed.Remove(e)
		a.now = e.Rank()
		return e
	case until != env.Never:
		a.now = until
	}
	return nil
}
