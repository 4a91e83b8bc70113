// Package http1 serves HTTP/1 connections to an [http.Handler], with net/http's parser.
//
// For every request, an [http.Server] starts a goroutine that waits for the client to leave, copies
// the response's headers, and sets five deadlines. That is a fifth of a proxy's work. Here a
// quick request has none of those costs. It also guesses no Content-Type, drops no header
// from a 304, and lets its owner answer and log the requests that are not HTTP.
package http1

import (
	"bufio"
	"bytes"
	"context"
	"crypto/tls"
	"io"
	"log"
	"net"
	"net/http"
	"runtime/debug"
	"sync"
	"time"
)

// A Server is what the connections of one listener share. All its fields must be set.
type Server struct {
	Handler http.Handler
	// Reject answers a request that cannot be served. What could not be read of r is empty.
	Reject func(w http.ResponseWriter, r *http.Request, why *Fault)
	// HeaderTimeout limits a request's head from its first byte. IdleTimeout limits the wait
	// for that byte, and the wait for the client to take the end of a response.
	HeaderTimeout, IdleTimeout time.Duration
	// FinishTimeout is how long a client has to finish a body that nobody wants any more.
	FinishTimeout  time.Duration
	MaxHeaderBytes int
	// ErrorLog is told of a handler's panic.
	ErrorLog *log.Logger
}

// A Tracker is told what one connection is doing.
type Tracker interface {
	// Busy says that a request has come. It is not served if the result is false.
	Busy() bool
	// Idle says that the connection waits for another.
	Idle()
	// Done says, once, that the connection has been closed or hijacked.
	Done()
}

// A conn is one client's connection. It is the source of its own reader.
type conn struct {
	*Server
	socket  net.Conn
	tracker Tracker
	address string
	tls     *tls.ConnectionState
	// ctx ends when reading or writing fails.
	ctx    context.Context
	cancel context.CancelFunc

	reader      *bufio.Reader
	read, write deadline
	head        head
	posted      bool // the last request was a POST
	watching    bool // a read is only to see whether the client leaves
	hijacked    bool
}

// Serve serves socket until it is closed or hijacked. The head of its first request must come by the given time.
func (s *Server) Serve(ctx context.Context, socket net.Conn, tracker Tracker, by time.Time) {
	c := &conn{Server: s, socket: socket, tracker: tracker, address: socket.RemoteAddr().String()}
	if secure, ok := socket.(*tls.Conn); ok {
		c.tls = new(secure.ConnectionState())
	}
	c.ctx, c.cancel = context.WithCancel(ctx)
	c.reader = bufio.NewReader(c)
	c.read.set, c.write.set = socket.SetReadDeadline, socket.SetWriteDeadline
	defer c.end()

	c.read.at(by)
	for first := true; c.awaitRequest() && c.serveOne(first); first = false {
		c.tracker.Idle()
		c.read.within(c.IdleTimeout)
	}
}

func (c *conn) end() {
	if cause := recover(); cause != nil && cause != http.ErrAbortHandler { //nolint:errorlint // net/http compares it so too.
		c.ErrorLog.Printf("panic while serving %s: %v\n%s", c.address, cause, debug.Stack())
	}
	c.cancel()
	if !c.hijacked {
		c.socket.Close()
		c.tracker.Done()
	}
}

// awaitRequest skips the line ends that old clients send after a POST.
func (c *conn) awaitRequest() bool {
	for skipped := 0; ; skipped++ {
		next, err := c.reader.Peek(1)
		if err != nil || !c.posted || skipped == len("\r\n\r\n") || next[0] != '\r' && next[0] != '\n' {
			return err == nil
		}
		_, _ = c.reader.Discard(1) // from memory
	}
}

// A room is the memory that a request borrows, so that an idle connection holds little.
type room struct {
	header http.Header
	writer *bufio.Writer
	held   bytes.Buffer // the request's head while it is read, and then the start of the response's body
}

var rooms = sync.Pool{New: func() any { return &room{header: http.Header{}, writer: bufio.NewWriterSize(nil, 8<<10)} }}

// serveOne reports whether the connection can take another request.
func (c *conn) serveOne(first bool) bool {
	w := &response{conn: c, room: rooms.Get().(*room), length: -1}
	w.writer.Reset((*sink)(w))
	defer w.release()

	r, fault := c.readRequest(&w.held, first)
	if c.ctx.Err() != nil || !c.tracker.Busy() {
		return false
	}
	c.posted = r.Method == http.MethodPost
	w.begin(r, fault == nil)
	if fault != nil {
		c.Reject(w, r, fault)
	} else {
		c.Handler.ServeHTTP(w, r)
	}
	if c.hijacked {
		return false
	}
	if w.finish() {
		return true
	}
	if unread := fault != nil || !w.body.ended.Load() || c.reader.Buffered() > 0; unread && w.writer.Flush() == nil {
		c.linger()
	}
	return false
}

const (
	// mostDiscarded is how much is read of a body that nobody wants.
	mostDiscarded = 256 << 10
	// resetDelay is how long a client that sends more than that has to read its response.
	resetDelay = 500 * time.Millisecond
)

// linger comes before a close with input unread. That sends a reset, which can destroy the response on its way.
func (c *conn) linger() {
	if half, ok := c.socket.(interface{ CloseWrite() error }); ok && half.CloseWrite() != nil {
		return
	}
	c.read.within(c.FinishTimeout)
	if _, err := io.CopyN(io.Discard, c.socket, mostDiscarded); err == nil {
		time.Sleep(resetDelay)
	}
}

func (c *conn) Read(p []byte) (int, error) {
	if c.head.text != nil {
		return c.readHead(p)
	}
	n, err := c.socket.Read(p)
	if err != nil && !c.watching && !c.hijacked {
		c.cancel()
	}
	return n, err
}

func (c *conn) Write(p []byte) (int, error) {
	n, err := c.socket.Write(p)
	if err != nil {
		c.cancel()
	}
	return n, err
}

// liftDeadlines comes before a handler's first use of the socket. A read can write too, in TLS.
func (c *conn) liftDeadlines() {
	c.read.lift()
	c.write.lift()
}
