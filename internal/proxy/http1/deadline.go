package http1

import (
	"sync"
	"time"
)

// A deadline is a socket's for one direction. The server's own stays in force from one
// request to the next, so that most requests set none. Setting fails only on a closed socket.
type deadline struct {
	mu  sync.Mutex
	set func(time.Time) error
	own time.Time // zero if there is none, or it is a handler's
}

// within sets the server's own deadline to limit from now, or up to a thirty-second of that later.
func (d *deadline) within(limit time.Duration) {
	d.mu.Lock()
	defer d.mu.Unlock()
	if left := time.Until(d.own); left < limit || left-limit > limit/32 {
		d.own = time.Now().Add(limit).Add(limit / 32)
		_ = d.set(d.own)
	}
}

// at sets the server's own deadline.
func (d *deadline) at(t time.Time) {
	d.mu.Lock()
	defer d.mu.Unlock()
	d.own = t
	_ = d.set(t)
}

// lift removes the server's own deadline, and leaves a handler's.
func (d *deadline) lift() {
	d.mu.Lock()
	defer d.mu.Unlock()
	if !d.own.IsZero() {
		d.own = time.Time{}
		_ = d.set(d.own)
	}
}

// impose sets a deadline that lift leaves alone.
func (d *deadline) impose(t time.Time) error {
	d.mu.Lock()
	defer d.mu.Unlock()
	d.own = time.Time{}
	return d.set(t)
}

// interrupt ends the wait that is under way, and any that is about to begin.
func (d *deadline) interrupt() { _ = d.impose(time.Unix(1, 0)) }
