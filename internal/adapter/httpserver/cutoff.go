package httpserver

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"sync"
	"time"

	"github.com/seawall-go/seawall/internal/adapter/contextwatch"
	"github.com/seawall-go/seawall/internal/call/deadline"
	"github.com/seawall-go/seawall/internal/env"
)

// grace is how long a response may still take to leave once its time has run
// out, so that a late answer is not lost.
const grace = time.Second

// A cutoff frees a handler that is stuck reading from or writing to its client,
// which no context can. It costs a timer only once there is such reading or
// writing, and leaves the server's own deadlines alone until the time has run out.
type cutoff struct {
	w      http.ResponseWriter
	limits *deadline.Context

	mu               sync.Mutex
	ending           *contextwatch.Watch // nil until there is reading or writing
	reading, writing bool
	unread           bool // the request's body has not ended
	rewind           bool // the fixed limit starts when it does
	expired          bool
	readCut          bool
	writeCut         bool
	stopped          bool // the handler has returned, and w is not ours to touch
	err              error
}

func (c *cutoff) init(w http.ResponseWriter, limits *deadline.Context) { c.w, c.limits = w, limits }

// watch is called with the lock held, before reading or writing.
func (c *cutoff) watch() {
	if c.ending == nil && !c.stopped && !c.limits.Env().Simulated() { // No simulated client stalls.
		c.ending = new(contextwatch.Watch)
		c.ending.Begin(c.limits, contextwatch.Briefly, c.expire)
	}
	c.cut()
}

func (c *cutoff) expire() {
	if !errors.Is(c.limits.Err(), context.DeadlineExceeded) {
		return
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	c.expired = true
	c.cut()
}

// cut sets the connection's deadlines. A writer that has none cannot be helped.
//
// On HTTP/1, a read deadline that passes after the body has ended cancels every
// later request on the connection. So one is set only under a read or a write
// that it will break, and is taken back if that ends well after all.
func (c *cutoff) cut() {
	if !c.expired || c.stopped {
		return
	}
	control := http.NewResponseController(c.w)
	if c.reading && !c.readCut {
		c.readCut = true
		_ = control.SetReadDeadline(time.Now())
	}
	if !c.writing {
		return
	}
	if !c.writeCut {
		c.writeCut = true
		_ = control.SetWriteDeadline(time.Now().Add(grace))
	}
	if c.unread && !c.readCut { // Before its first write, net/http reads the rest of the request.
		_ = control.SetReadDeadline(time.Now().Add(2 * grace))
	}
}

func (c *cutoff) stop() {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.stopped = true
	if c.ending != nil {
		c.ending.Stop()
	}
}

func (c *cutoff) beginWrite() {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.writing = true
	c.watch()
}

func (c *cutoff) endWrite(err error) {
	c.mu.Lock()
	c.writing = false
	if c.writeCut && err != nil {
		c.err = err
	} else if c.writeCut && c.unread && !c.readCut && !c.stopped {
		_ = http.NewResponseController(c.w).SetReadDeadline(time.Time{})
	}
	c.mu.Unlock()
	if err == nil {
		c.limits.Rest()
	}
}

// answered says that the response has begun, so the end of the request starts no clock.
func (c *cutoff) answered() {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.rewind = false
}

// interrupted reports whether the connection is unfit for another request.
func (c *cutoff) interrupted() bool {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.readCut
}

// failure returns the error of a response that has begun and then ran out of time.
func (c *cutoff) failure() error {
	if c.limits.Lifted() && c.limits.Ending() == env.Expired {
		return context.DeadlineExceeded
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.err
}

// explain adds to a timeout that it was the client who was being waited for, if it was.
func (c *cutoff) explain(timeout error) error {
	c.mu.Lock()
	defer c.mu.Unlock()
	switch {
	case c.err != nil:
		return fmt.Errorf("%w, while waiting for the client to read the response", timeout)
	case c.reading || c.readCut:
		return fmt.Errorf("%w, while waiting for the client to send its body", timeout)
	}
	return timeout
}

// watchBody wraps the request's body. If relaxed, it is timed by silence, and the
// fixed limit starts at its end.
func (c *cutoff) watchBody(body io.ReadCloser, relaxed bool) io.ReadCloser {
	c.unread, c.rewind = true, relaxed
	if relaxed {
		c.limits.Lift()
	}
	return &requestBody{body, c}
}

type requestBody struct {
	io.ReadCloser
	cutoff *cutoff
}

func (b *requestBody) Read(p []byte) (int, error) {
	c := b.cutoff
	late := errors.Is(c.limits.Err(), context.DeadlineExceeded)
	c.mu.Lock()
	if late && c.unread {
		c.mu.Unlock()
		return 0, context.DeadlineExceeded
	}
	c.reading = c.unread
	c.watch()
	c.mu.Unlock()

	n, err := b.ReadCloser.Read(p)

	c.mu.Lock()
	defer c.mu.Unlock()
	ended := errors.Is(err, io.EOF)
	c.reading, c.unread = false, c.unread && !ended
	switch {
	case ended && c.rewind:
		c.rewind = false
		c.limits.Rewind()
	case err != nil && !ended && c.readCut:
		err = errors.Join(context.DeadlineExceeded, err)
	case n > 0:
		c.limits.Rest()
	}
	return n, err
}
