// Package fault makes a guard's dependency look broken, for tests and game days.
package fault

import (
	"context"
	"errors"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/seawall-go/seawall/internal/env"
)

// ErrInjected is the error of a fault that names none.
var ErrInjected = errors.New("seawall: an injected fault failed the call")

// An Effect is what a fault does to an attempt. Its fields take effect in their order.
type Effect struct {
	Delay time.Duration
	// LoseReply does the work, and then goes on as if it had not answered.
	LoseReply bool
	// Hang waits until the attempt or the fault ends.
	Hang bool
	// Err ends the attempt. Without it or LoseReply, the work is done after all.
	Err error
}

// A Fault is an effect in force.
type Fault struct {
	Effect
	// Takes says whether the next attempt gets the effect. It is called under the lock of its Set.
	Takes func() bool

	set     *Set
	env     *env.Env
	waiters map[*env.Signal]struct{} // under the lock of set, and nil once it is removed
}

// A Set holds the faults of one guard. The zero value is empty and ready.
type Set struct {
	any    atomic.Bool
	mu     sync.Mutex
	faults []*Fault
}

// Add puts f in force, behind those that are.
func (s *Set) Add(e *env.Env, f *Fault) {
	s.mu.Lock()
	defer s.mu.Unlock()
	f.set, f.env, f.waiters = s, e, map[*env.Signal]struct{}{}
	s.faults = append(s.faults, f)
	s.any.Store(true)
}

// Next returns the fault of an attempt that is about to run, or nil.
func (s *Set) Next() *Fault {
	if !s.any.Load() {
		return nil
	}
	return s.first()
}

func (s *Set) first() *Fault {
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, f := range s.faults {
		if f.Takes() {
			return f
		}
	}
	return nil
}

// Remove ends the fault, and lets go of the attempts that wait in it.
func (f *Fault) Remove() {
	s := f.set
	s.mu.Lock()
	defer s.mu.Unlock()
	for waiter := range f.waiters {
		waiter.Send()
	}
	f.waiters = nil
	s.faults = slices.DeleteFunc(s.faults, func(other *Fault) bool { return other == f })
	s.any.Store(len(s.faults) > 0)
}

// Run is an attempt under the fault. It calls work, unless the fault ends the attempt before
// that. It returns the error that the fault ends it with, or nil if work's own result stands.
func (f *Fault) Run(ctx context.Context, work func()) error {
	if f.Delay > 0 {
		if err := f.Wait(ctx, f.env.Now().Add(f.Delay)); err != nil {
			return err
		}
	}
	if f.LoseReply {
		work()
	}
	if f.Hang {
		if err := f.Wait(ctx, env.Never); err != nil {
			return err
		}
	}
	switch {
	case f.Err != nil:
		return f.Err
	case f.LoseReply:
		return ErrInjected
	}
	work()
	return nil
}

// Wait returns when the clock reaches until or the fault is removed, or with the error of ctx.
func (f *Fault) Wait(ctx context.Context, until env.Instant) error {
	removed := f.env.NewSignal()
	f.set.mu.Lock()
	if f.waiters == nil {
		removed.Send()
	} else {
		f.waiters[removed] = struct{}{}
	}
	f.set.mu.Unlock()
	err := f.env.Wait(ctx, removed, until)
	f.set.mu.Lock()
	defer f.set.mu.Unlock()
	delete(f.waiters, removed)
	return err
}
