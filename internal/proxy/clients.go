package proxy

import (
	"cmp"
	"io"
	"log/slog"
	"math"
	"net"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/seawall-go/seawall/internal/adapter/socketio"
)

const (
	// A client that has just connected has this long to send a request, and one that
	// has had its answer this long to send the next, before it counts as idle.
	firstRequestGrace = time.Second
	nextRequestGrace  = 2 * time.Second
	// searchPeriod is how often a listener with no place left looks for idle clients.
	searchPeriod = 100 * time.Millisecond

	// These stand in place of the time from which a client is idle.
	busy      = math.MaxInt64
	dismissed = busy - 1
)

var started = time.Now()

// uptime is the clock of [client.idleFrom].
func uptime() int64 { return int64(time.Since(started)) }

// A cappedListener leaves clients in the kernel's queue while max_connections are
// connected, or while its share of descriptors is taken. For want of a descriptor it
// closes an idle client. Unlike netutil's, it does not hide what a connection can do,
// such as closing one direction.
type cappedListener struct {
	*net.TCPListener
	logger      *slog.Logger
	open        chan struct{} // a place for each of max_connections
	descriptors share
	closed      chan struct{}
	closing     atomic.Bool
	idleClosed  atomic.Int64

	mu      sync.Mutex
	clients map[*client]struct{} // nil once they have all been closed

	// Only accept uses the rest.
	idle             []idleClient // found by the last search, the longest idle first
	searched, warned time.Time
}

// A client is a connection, which holds a descriptor's place until it is closed.
type client struct {
	*net.TCPConn
	data     io.ReadWriter
	listener *cappedListener
	place    chan struct{}
	leave    sync.Once
	peeked   []byte      // is read first
	silent   atomic.Bool // it has yet to send a request
	http2    atomic.Bool
	idleFrom atomic.Int64 // when it counts as idle
}

type idleClient struct {
	*client
	from int64
}

func (c *client) Read(p []byte) (int, error) {
	if len(c.peeked) == 0 {
		return c.data.Read(p)
	}
	n := copy(p, c.peeked)
	c.peeked = c.peeked[n:]
	return n, nil
}

func (c *client) Write(p []byte) (int, error) { return c.data.Write(p) }

// Busy implements [http1.Tracker].
func (c *client) Busy() bool {
	c.silent.Store(false)
	return c.idleFrom.Swap(busy) != dismissed
}

// Idle implements [http1.Tracker].
func (c *client) Idle() { c.idleFrom.Store(uptime() + int64(nextRequestGrace)) }

// Done implements [http1.Tracker]. A tunnel keeps its descriptor, but counts
// among the gate's streams in place of max_connections.
func (c *client) Done() { <-c.listener.open }

// dismiss closes c, unless it has had a request since it was found idle.
func (c idleClient) dismiss() bool {
	return c.idleFrom.CompareAndSwap(c.from, dismissed) && c.Close() == nil
}

func (c *client) Close() error {
	defer c.leave.Do(func() {
		c.listener.mu.Lock()
		defer c.listener.mu.Unlock()
		delete(c.listener.clients, c)
		<-c.place
	})
	return c.TCPConn.Close()
}

func (l *cappedListener) accept() (_ *client, err error) {
	select {
	case l.open <- struct{}{}:
	case <-l.closed:
		return nil, net.ErrClosed
	}
	defer func() {
		if err != nil {
			<-l.open
		}
	}()
	conn, err := l.AcceptTCP()
	if err != nil {
		return nil, err
	}
	c := &client{TCPConn: conn, data: socketio.New(conn), listener: l, place: l.awaitPlace()}
	if c.place == nil {
		conn.Close()
		return nil, net.ErrClosed
	}
	c.silent.Store(true)
	c.idleFrom.Store(uptime() + int64(firstRequestGrace))
	if !l.add(c) {
		c.Close()
		return nil, net.ErrClosed
	}
	return c, nil
}

func (l *cappedListener) add(c *client) bool {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.clients != nil {
		l.clients[c] = struct{}{}
	}
	return l.clients != nil
}

// awaitPlace finds a place for a client that has come. It returns nil if the listener closes first.
func (l *cappedListener) awaitPlace() chan struct{} {
	for {
		if place := l.descriptors.tryTake(); place != nil {
			return place
		}
		if time.Since(l.warned) >= quietAfterSummary {
			l.warned = time.Now()
			l.logger.Warn("short of file descriptors: new clients wait, and idle ones are closed; raise ulimit -n", "clients", l.connected())
		}
		if l.closeIdle() {
			continue
		}
		select {
		case l.descriptors.own <- struct{}{}:
			return l.descriptors.own
		case l.descriptors.common <- struct{}{}:
			return l.descriptors.common
		case <-time.After(searchPeriod):
		case <-l.closed:
			return nil
		}
	}
}

// closeIdle closes the client that has been idle for longest, if there is one.
func (l *cappedListener) closeIdle() bool {
	if len(l.idle) == 0 && time.Since(l.searched) >= searchPeriod {
		l.searched, l.idle = time.Now(), l.findIdle(uptime())
	}
	for len(l.idle) > 0 {
		c := l.idle[0]
		l.idle = l.idle[1:]
		if c.dismiss() {
			l.idleClosed.Add(1)
			return true
		}
	}
	return false
}

// dismissIdle closes the HTTP/1 clients that have no request under way, and reports whether any client is left.
func (l *cappedListener) dismissIdle() bool {
	for _, c := range l.findIdle(dismissed - 1) {
		if !c.http2.Load() {
			c.dismiss()
		}
	}
	return l.connected() > 0
}

// closeClients closes all that are connected, and any that is on its way.
func (l *cappedListener) closeClients() {
	l.mu.Lock()
	all := l.clients
	l.clients = nil
	l.mu.Unlock()
	for c := range all {
		c.Close()
	}
}

// findIdle returns the clients that count as idle at the given uptime.
func (l *cappedListener) findIdle(now int64) (idle []idleClient) {
	l.mu.Lock()
	for c := range l.clients {
		if from := c.idleFrom.Load(); from <= now {
			idle = append(idle, idleClient{c, from})
		}
	}
	l.mu.Unlock()
	slices.SortFunc(idle, func(a, b idleClient) int { return cmp.Compare(a.from, b.from) })
	return idle
}

func (l *cappedListener) connected() int {
	l.mu.Lock()
	defer l.mu.Unlock()
	return len(l.clients)
}

// expectsRequest reports whether a client has just connected, and has yet to send its request.
func (l *cappedListener) expectsRequest() bool {
	now := uptime()
	l.mu.Lock()
	defer l.mu.Unlock()
	for c := range l.clients {
		if c.silent.Load() && now < c.idleFrom.Load() {
			return true
		}
	}
	return false
}

func (l *cappedListener) Close() error {
	if l.closing.Swap(true) {
		return nil
	}
	close(l.closed)
	return l.TCPListener.Close()
}
