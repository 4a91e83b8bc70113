// Package minheap is a priority queue whose items can be moved or removed. It is the
// simulator's clock, where the calls through an interface that container/heap makes
// would take a good part of a run.
package minheap

// An Item is a value's place in at most one Queue. It must not be copied while it is in one.
type Item[R ~int64, T any] struct {
	Value T
	rank  R
	order uint64 // of putting, which breaks ties
	place int    // from 1, or 0 outside the queue
}

// Rank returns the rank with which the item was last put.
func (i *Item[R, T]) Rank() R { return i.rank }

// Queued reports whether the item is in a Queue.
func (i *Item[R, T]) Queued() bool { return i.place != 0 }

// A Queue has the item of the lowest rank first, and equals in the order that they
// were put. The zero value is empty. It is not safe for concurrent use.
type Queue[R ~int64, T any] struct {
	items []*Item[R, T] // a binary heap
	puts  uint64
}

// Put adds item, or moves it if it is in the queue.
func (q *Queue[R, T]) Put(item *Item[R, T], rank R) {
	q.puts++
	item.rank, item.order = rank, q.puts
	if item.place == 0 {
		q.items = append(q.items, item)
		item.place = len(q.items)
	}
	q.settle(item, item.place-1)
}

// First returns the first item, or nil if there is none.
func (q *Queue[R, T]) First() *Item[R, T] {
	if len(q.items) == 0 {
		return nil
	}
	return q.items[0]
}

// Remove takes out an item that is in the queue.
func (q *Queue[R, T]) Remove(item *Item[R, T]) {
	n := len(q.items) - 1
	last := q.items[n]
	if q.items[n], q.items = nil, q.items[:n]; last != item {
		q.settle(last, item.place-1)
	}
	item.place = 0
}

// settle moves a gap at index i up or down to where item belongs, and puts it there.
func (q *Queue[R, T]) settle(item *Item[R, T], i int) {
	items := q.items
	fill := func(from int) { items[i], items[from].place, i = items[from], i+1, from }
	for i > 0 && item.before(items[(i-1)/2]) {
		fill((i - 1) / 2)
	}
	for child := 2*i + 1; child < len(items); child = 2*i + 1 {
		if child+1 < len(items) && items[child+1].before(items[child]) {
			child++
		}
		if !items[child].before(item) {
			break
		}
		fill(child)
	}
	items[i], item.place = item, i+1
}

func (i *Item[R, T]) before(other *Item[R, T]) bool {
	return i.rank < other.rank || i.rank == other.rank && i.order < other.order
}
