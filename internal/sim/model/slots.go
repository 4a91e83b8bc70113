package model

import (
	"container/list"
	"context"
	"errors"
	"sync"

	"github.com/seawall-go/seawall/internal/env"
)

// slots are a replica's workers or connections, with a first-in, first-out queue.
// A waiter is only a function, so a queued request needs no goroutine.
type slots struct {
	mu         sync.Mutex
	size, busy int
	room       int       // in the queue
	queue      list.List // of func(), each called when its slot is taken for it
}

var errNoRoom = errors.New("the queue is full")

// take takes a free slot, and then returns no place and no error. If there is
// none it queues the function that granted makes, which must not block.
func (s *slots) take(granted func() func()) (place *list.Element, err error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	switch {
	case s.busy < s.size:
		s.busy++
		return nil, nil
	case s.queue.Len() >= s.room:
		return nil, errNoRoom
	}
	return s.queue.PushBack(granted()), nil
}

// await takes a slot, and waits for it until ctx ends.
func (s *slots) await(ctx context.Context, e *env.Env) error {
	var signal *env.Signal
	place, err := s.take(func() func() {
		signal = e.NewSignal()
		return signal.Send
	})
	if place == nil {
		return err
	}
	if err = e.Wait(ctx, signal, env.Never); err != nil && !s.leave(place) {
		s.release()
	}
	return err
}

// leave returns false if the slot has been granted already.
func (s *slots) leave(place *list.Element) bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	return removed(&s.queue, place)
}

// removed takes place out of l, and reports whether it was there.
func removed(l *list.List, place *list.Element) bool {
	before := l.Len()
	l.Remove(place)
	return l.Len() < before
}

func (s *slots) release() {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.busy--
	s.dispatch()
}

// resize lets those who hold a slot keep it.
func (s *slots) resize(size int) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.size = size
	s.dispatch()
}

func (s *slots) dispatch() {
	for ; s.busy < s.size && s.queue.Len() > 0; s.busy++ {
		s.queue.Remove(s.queue.Front()).(func())()
	}
}

func (s *slots) state() (busy, queued int) {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.busy, s.queue.Len()
}
