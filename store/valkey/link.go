package valkey

import (
	"context"
	"io/fs"
	"sync"
	"sync/atomic"

	client "github.com/valkey-io/valkey-go"

	"github.com/seawall-go/seawall"
)

// A link makes the client when it is first needed. Making one takes a server that
// answers and heeds no context; after that it reconnects by itself.
type link struct {
	options client.ClientOption
	made    atomic.Pointer[making] // written under mu

	mu     sync.Mutex
	making *making
	closed bool
}

type making struct {
	done   chan struct{}
	client client.Client
	err    error
}

func (l *link) get(ctx context.Context) (client.Client, error) {
	if m := l.made.Load(); m != nil {
		return m.client, nil
	}
	m := l.join()
	if m == nil {
		return nil, seawall.Permanent(fs.ErrClosed)
	}
	select {
	case <-m.done:
		return m.client, seawall.NotStarted(m.err)
	case <-ctx.Done():
		return nil, seawall.NotStarted(ctx.Err())
	}
}

// join returns the attempt that is under way or has succeeded, or nil after close.
func (l *link) join() *making {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.making == nil && !l.closed {
		l.making = &making{done: make(chan struct{})}
		go l.connect(l.making)
	}
	return l.making
}

func (l *link) connect(m *making) {
	defer close(m.done)
	m.client, m.err = client.NewClient(l.options)
	l.mu.Lock()
	defer l.mu.Unlock()
	if m.err != nil {
		l.making = nil
	} else if !l.closed {
		l.made.Store(m)
	}
}

// drop makes the next call connect afresh, unless c has been replaced already.
func (l *link) drop(c client.Client) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if m := l.made.Load(); m != nil && m.client == c {
		l.making = nil
		l.made.Store(nil)
		go c.Close() // It waits for the calls under way.
	}
}

func (l *link) close() {
	l.mu.Lock()
	m := l.making
	l.making, l.closed = nil, true
	l.made.Store(nil)
	l.mu.Unlock()
	if m != nil {
		if <-m.done; m.err == nil {
			m.client.Close()
		}
	}
}
