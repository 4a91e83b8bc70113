// Package memstore is the store that a process has with no set-up.
package memstore

import (
	"bytes"
	"container/heap"
	"context"
	"errors"
	"math"
	"sync"
	"time"

	"github.com/seawall-go/seawall"
	"github.com/seawall-go/seawall/internal/env"
)

var errFull = seawall.NotStarted(errors.New("its memory is full of live keys; raise max_memory, shorten ttl, or name a store"))

// overhead is about what an entry takes beside its key and value.
const overhead = 128

// sweepStep bounds the pause of the first call after many keys have expired.
const sweepStep = 2048

// A Store keeps values in memory. When it is full it refuses new keys. A key that
// it holds may still grow, since work that has run must be recorded.
type Store struct {
	env *env.Env

	mu         sync.Mutex
	size, most int
	entries    map[string]*entry
	byEnd      queue
}

type entry struct {
	key   string
	value []byte
	end   env.Instant
	index int // in byEnd
}

func (e *entry) size() int { return overhead + len(e.key) + cap(e.value) }

// New returns an empty store of most bytes.
func New(e *env.Env, most int) *Store {
	return &Store{env: e, most: most, entries: make(map[string]*entry)}
}

// Resize changes the limit, and forgets nothing.
func (s *Store) Resize(most int) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.most = most
}

// Swap implements [github.com/seawall-go/seawall/store.Store].
func (s *Store) Swap(_ context.Context, key string, old, next []byte, ttl time.Duration) (found []byte, err error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	now := s.env.Now()
	s.sweep(now, sweepStep)
	held := s.entries[key]
	if held != nil && held.end > now {
		found = held.value
	}
	if !bytes.Equal(found, old) {
		return found, nil
	}
	if held != nil {
		s.remove(held)
	}
	if len(next) == 0 {
		return found, nil
	}
	e := &entry{key: key, value: next, end: now.Add(ttl)}
	if found == nil && s.size+e.size() > s.most {
		return nil, errFull
	}
	s.entries[key] = e
	s.size += e.size()
	heap.Push(&s.byEnd, e)
	return found, nil
}

// Size returns how many bytes the live keys take.
func (s *Store) Size() int {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.sweep(s.env.Now(), math.MaxInt)
	return s.size
}

func (s *Store) sweep(now env.Instant, most int) {
	for ; most > 0 && len(s.byEnd) > 0 && s.byEnd[0].end <= now; most-- {
		s.remove(s.byEnd[0])
	}
}

func (s *Store) remove(e *entry) {
	heap.Remove(&s.byEnd, e.index)
	delete(s.entries, e.key)
	s.size -= e.size()
}

// A queue is a heap with the first entry to expire on top.
type queue []*entry

func (q queue) Len() int           { return len(q) }
func (q queue) Less(i, j int) bool { return q[i].end < q[j].end }

func (q queue) Swap(i, j int) {
	q[i], q[j] = q[j], q[i]
	q[i].index, q[j].index = i, j
}

func (q *queue) Push(x any) {
	e := x.(*entry)
	e.index = len(*q)
	*q = append(*q, e)
}

func (q *queue) Pop() any {
	last := len(*q) - 1
	e := (*q)[last]
	(*q)[last], *q = nil, (*q)[:last]
	return e
}
