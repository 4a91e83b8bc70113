package http1

import (
	"bytes"
	"errors"
	"io"
	"net/http"
	"sync"
	"sync/atomic"
)

// takeWhole moves a body that has come with its head into memory. The request's GetBody tells of that.
func takeWhole(r *http.Request) {
	whole := make([]byte, r.ContentLength)
	_, _ = io.ReadFull(r.Body, whole) // from memory
	r.GetBody = func() (io.ReadCloser, error) { return io.NopCloser(bytes.NewReader(whole)), nil }
	r.Body, _ = r.GetBody()
}

// A body is a request's that is still on its way. Any goroutine may read it, also while the handler responds or returns.
type body struct {
	w     *response
	ended atomic.Bool

	mu     sync.Mutex // held during a read
	source io.Reader
	left   int64 // negative if it is not known
	err    error
}

func (b *body) Read(p []byte) (int, error) {
	b.mu.Lock()
	defer b.mu.Unlock()
	if b.err != nil {
		return 0, b.err
	}
	b.w.conn.liftDeadlines()
	b.w.askForBody()
	n, err := b.source.Read(p)
	if b.left, b.err = b.left-int64(n), err; errors.Is(err, io.EOF) {
		b.ended.Store(true)
		b.w.ctx.bodyEnded()
	}
	return n, err
}

// Close leaves the rest to the server.
func (*body) Close() error { return nil }

// stop takes the connection's reader back for good. It reports whether the rest of the body could still be read.
func (b *body) stop() bool {
	if b.ended.Load() {
		return true
	}
	if !b.mu.TryLock() {
		b.w.conn.read.interrupt()
		b.mu.Lock()
	}
	defer b.mu.Unlock()
	sound := b.err == nil
	if sound {
		b.err = http.ErrBodyReadAfterClose
	}
	return sound
}

// discard reads the rest of a short body after stop, so that the connection can be kept.
func (b *body) discard() {
	if b.ended.Load() || b.left > mostDiscarded {
		return
	}
	b.w.conn.read.within(b.w.conn.FinishTimeout)
	n, err := io.Copy(io.Discard, io.LimitReader(b.source, mostDiscarded+1))
	b.ended.Store(err == nil && n <= mostDiscarded)
}
