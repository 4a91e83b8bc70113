package virtual

import (
	"container/heap"

	"github.com/seawall-go/seawall/internal/env"
)

type event struct {
	run    func()
	at     env.Instant
	order  uint64 // of scheduling, which breaks ties
	index  int
	queued bool
}

// A queue is a heap of events, earliest first.
type queue struct {
	events    []*event
	scheduled uint64
}

// schedule adds e, or moves it if it is queued.
func (q *queue) schedule(e *event, at env.Instant) {
	q.scheduled++
	e.at, e.order = at, q.scheduled
	if e.queued {
		heap.Fix(q, e.index)
	} else {
		heap.Push(q, e)
	}
}

// next removes the earliest event, unless that is after until.
func (q *queue) next(until env.Instant) *event {
	if len(q.events) == 0 || q.events[0].at > until {
		return nil
	}
	return heap.Pop(q).(*event)
}

func (q *queue) Len() int { return len(q.events) }

func (q *queue) Less(i, j int) bool {
	a, b := q.events[i], q.events[j]
	return a.at < b.at || a.at == b.at && a.order < b.order
}

func (q *queue) Swap(i, j int) {
	q.events[i], q.events[j] = q.events[j], q.events[i]
	q.events[i].index, q.events[j].index = i, j
}

func (q *queue) Push(x any) {
	e := x.(*event)
	e.index, e.queued = len(q.events), true
	q.events = append(q.events, e)
}

func (q *queue) Pop() any {
	last := len(q.events) - 1
	e := q.events[last]
	q.events[last], q.events = nil, q.events[:last]
	e.queued = false
	return e
}
