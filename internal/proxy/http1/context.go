package http1

import (
	"context"
	"errors"
	"os"
	"sync"
	"sync/atomic"
)

// A requestContext ends with its request, or when the client leaves. Nothing
// reads the connection to find that out until somebody waits for Done.
type requestContext struct {
	context.Context // the connection's
	conn            *conn
	armed, ended    atomic.Bool

	mu       sync.Mutex
	standard context.Context // once it is armed
	cancel   context.CancelFunc
	mayRead  bool          // the body has ended, and the connection is still this request's
	stopped  bool          // it no longer is
	watched  chan struct{} // is closed when the goroutine that reads has left
}

// Done implements [context.Context].
func (c *requestContext) Done() <-chan struct{} {
	if !c.armed.Load() {
		c.arm()
	}
	return c.standard.Done()
}

func (c *requestContext) arm() {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.standard != nil {
		return
	}
	if c.standard, c.cancel = context.WithCancel(c.Context); c.ended.Load() {
		c.cancel()
	}
	c.armed.Store(true)
	c.watch()
}

// Err implements [context.Context].
func (c *requestContext) Err() error {
	switch {
	case c.armed.Load():
		return c.standard.Err()
	case c.ended.Load():
		return context.Canceled
	}
	return c.Context.Err()
}

// Value lets package context find what cancels c, or every child would cost a goroutine.
func (c *requestContext) Value(key any) any {
	if c.armed.Load() {
		return c.standard.Value(key)
	}
	return c.Context.Value(key)
}

// bodyEnded leaves the connection's reader to c.
func (c *requestContext) bodyEnded() {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.mayRead = !c.stopped
	c.watch()
}

// watch is called with the lock held.
func (c *requestContext) watch() {
	if !c.mayRead || c.standard == nil || c.watched != nil {
		return
	}
	conn, left := c.conn, make(chan struct{})
	c.watched, conn.watching = left, true
	conn.liftDeadlines()
	go func() {
		defer close(left)
		var err error
		for r := conn.reader; err == nil && r.Buffered() < r.Size(); { // What comes is the next request.
			_, err = r.Peek(r.Buffered() + 1)
		}
		if err != nil && !errors.Is(err, os.ErrDeadlineExceeded) {
			conn.cancel()
		}
	}()
}

// stopWatching takes the connection's reader back for good.
func (c *requestContext) stopWatching() {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.watched != nil && !c.stopped {
		c.conn.read.interrupt()
		<-c.watched
		c.conn.watching = false
	}
	c.mayRead, c.stopped = false, true
}

func (c *requestContext) end() {
	c.stopWatching()
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.ended.Store(true); c.cancel != nil {
		c.cancel()
	}
}
