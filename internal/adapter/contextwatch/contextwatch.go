// Package contextwatch acts when a context ends, at little cost to work that ends first.
package contextwatch

import (
	"context"
	"sync"
	"time"
)

// Briefly is how long work that is likely to end at once may go on with nobody waiting for its context.
const Briefly = 10 * time.Millisecond

// A Watch is [context.AfterFunc] that can begin late. Waiting for an attempt's context sets up
// a channel, a timer and a list in it and in each of its parents, which is a tenth of the
// cost of a quick request. The zero value is ready, and once stopped it may begin again.
type Watch struct {
	mu      sync.Mutex
	delay   *time.Timer
	waiting context.Context // for the delay to pass
	f       func()
	stop    func() bool // nil until it has begun
}

// Begin calls f when ctx has ended. It may be late by delay, but not for the deadline of ctx.
func (w *Watch) Begin(ctx context.Context, delay time.Duration, f func()) {
	w.mu.Lock()
	defer w.mu.Unlock()
	if end, ok := ctx.Deadline(); delay == 0 || ok && time.Until(end) <= delay {
		w.stop = context.AfterFunc(ctx, f)
		return
	}
	if w.waiting, w.f = ctx, f; w.delay == nil {
		w.delay = time.AfterFunc(delay, w.beginNow)
	} else {
		w.delay.Reset(delay)
	}
}

func (w *Watch) beginNow() {
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.waiting != nil {
		w.stop, w.waiting = context.AfterFunc(w.waiting, w.f), nil
	}
}

// Stop reports whether this call has kept f from running.
func (w *Watch) Stop() bool {
	w.mu.Lock()
	defer w.mu.Unlock()
	waiting, stop := w.waiting, w.stop
	if w.waiting, w.stop = nil, nil; waiting != nil {
		w.delay.Stop()
		return true
	}
	return stop != nil && stop()
}
