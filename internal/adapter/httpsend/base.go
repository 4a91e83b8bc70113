package httpsend

import (
	"crypto/tls"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/http/httptrace"
	"net/textproto"
	"sync"
	"sync/atomic"
	"time"
)

// A Base sends through a RoundTripper that a user has brought, and stops the
// resends of the net/http inside it. It cannot give a request a fresh connection.
type Base struct {
	transport http.RoundTripper
	direct    bool // no code of the user's stands between us and net/http
	h2c       bool
	traced    atomic.Bool  // it is known to say when it asks for a connection
	reuses    atomic.Int64 // how often a request was given an HTTP/2 connection that another had
	// The user's code has been seen to call GetBody, and to send a body well without that.
	callsGetBody, doesWithout atomic.Bool
}

// NewBase returns the sender for transport.
func NewBase(transport http.RoundTripper) *Base {
	b := &Base{transport: transport}
	if t, ok := transport.(*http.Transport); ok {
		b.direct, b.h2c = true, t.Protocols != nil && t.Protocols.UnencryptedHTTP2() && !t.Protocols.HTTP1()
	}
	b.traced.Store(b.direct)
	return b
}

// CloseIdleConnections passes the call on, if the transport has such a method.
func (b *Base) CloseIdleConnections() {
	if pool, ok := b.transport.(interface{ CloseIdleConnections() }); ok {
		pool.CloseIdleConnections()
	}
}

var errStopped = fmt.Errorf("the connection or stream ended before any response: %w", io.ErrUnexpectedEOF)

// Send implements [Sender].
func (b *Base) Send(s *Send, req *http.Request) (*http.Response, error) {
	w := &watch{base: b, send: s}
	s.trace.GetConn, s.trace.GotConn, s.trace.WroteHeaders = w.getConn, w.gotConn, w.wroteHeaders
	if !b.direct {
		s.trace.Got1xxResponse = w.informed
	}
	s.follow(req)
	// Without GetBody net/http resends no body, and its error says why it would have.
	// That is the only way to learn that a write was turned away unread.
	getBody := req.GetBody
	if req.GetBody = nil; getBody != nil && !b.direct && (b.callsGetBody.Load() || !b.doesWithout.Load()) {
		req.GetBody = func() (io.ReadCloser, error) { return w.getBody(getBody) }
	}
	resp, err := b.transport.RoundTrip(req)
	if err != nil {
		return nil, w.failure(err)
	}
	if getBody != nil && resp.StatusCode < http.StatusBadRequest && !b.doesWithout.Load() {
		b.doesWithout.Store(true)
	}
	s.heedContext(req, resp)
	return resp, nil
}

// A watch follows the connections that one request is given.
type watch struct {
	base *Base
	send *Send

	mu               sync.Mutex
	asked, connected bool
	conn             net.Conn
	wasIdle, http2   bool
	reuses           int64 // of the base, before this request had its connection
	interim          bool  // the latest response was a 1xx
	since            time.Time
	stopped          bool
	lasted           time.Duration // until it was stopped
	reached          bool          // the server has had an earlier send
}

func (w *watch) getConn(string) {
	if !w.base.traced.Load() {
		w.base.traced.Store(true)
	}
	w.send.Attempt.Connecting()
	w.mu.Lock()
	defer w.mu.Unlock()
	w.asked = true
	w.stopResend()
}

func (w *watch) gotConn(info httptrace.GotConnInfo) {
	w.send.Attempt.Connected()
	w.mu.Lock()
	w.stopResend()
	unstoppable := !w.stopped && w.awaitsAnswer()
	if w.connected, w.conn = true, info.Conn; !w.stopped {
		w.wasIdle, w.since = info.WasIdle, time.Now()
		secure, _ := info.Conn.(*tls.Conn)
		w.http2, w.reuses = w.base.h2c || secure != nil && secure.ConnectionState().NegotiatedProtocol == "h2", w.base.reuses.Load()
		if w.http2 && info.Reused {
			w.base.reuses.Add(1)
		}
		w.interim = false
		w.reached = w.send.written.Swap(false) || w.reached
		w.send.answered.Store(false)
	}
	w.mu.Unlock()
	if unstoppable {
		w.send.Attempt.Resent()
	}
}

func (w *watch) informed(int, textproto.MIMEHeader) error {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.interim = true
	return nil
}

// awaitsAnswer reports whether the request is out, and has no final response as far as is known.
func (w *watch) awaitsAnswer() bool {
	return w.send.written.Load() && (w.base.direct || w.interim || !w.send.answered.Load())
}

// getBody serves the user's code, which may sign the body or send it again after a
// response, and refuses net/http.
func (w *watch) getBody(get func() (io.ReadCloser, error)) (io.ReadCloser, error) {
	w.mu.Lock()
	if w.awaitsAnswer() {
		w.stop()
	} else if !w.asked || w.send.answered.Load() {
		w.base.callsGetBody.Store(true)
	}
	stopped := w.stopped
	w.mu.Unlock()
	if stopped {
		return nil, errStopped
	}
	return get()
}

// stopResend is called when the request wants a connection. A user's code may make
// requests of its own under the same context: after a response, as for a token, or
// side by side, as for a mirror. Neither leaves a closed connection unanswered.
func (w *watch) stopResend() {
	if w.awaitsAnswer() && (w.base.direct || isClosed(w.conn)) {
		w.stop()
	}
}

func (w *watch) stop() {
	if !w.stopped {
		w.stopped, w.lasted = true, time.Since(w.since)
		w.send.Attempt.Stop()
	}
}

func isClosed(conn net.Conn) bool { return conn != nil && conn.SetWriteDeadline(time.Time{}) != nil }

// wroteHeaders closes the connection of a stopped request. HTTP/2 heeds the context
// and never gets here. HTTP/1 does not, but still has the headers in its buffer.
func (w *watch) wroteHeaders() {
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.stopped && w.conn != nil {
		w.conn.Close()
	}
	w.send.written.Store(true)
}

func (w *watch) failure(err error) *Failure {
	w.mu.Lock()
	defer w.mu.Unlock()
	failure := w.classify(err)
	// Requests that came to a new connection later may have been sent on it sooner.
	failure.Crowded = w.http2 && w.base.reuses.Load() > w.reuses
	return failure
}

func (w *watch) classify(err error) *Failure {
	switch {
	case w.stopped && w.lasted < closeRace && !w.send.answered.Load():
		return &Failure{Kind: Stale, Err: errStopped}
	case w.stopped:
		return &Failure{Kind: Lost, Err: errStopped}
	case w.reached:
	case w.connected && !w.send.written.Load() && err.Error() == "net/http: cannot rewind body after connection loss":
		return &Failure{Kind: Unprocessed, Err: err}
	case w.connected:
		return w.send.unanswered(err, w.wasIdle, w.since)
	case w.asked:
		return unconnected(err)
	case w.base.direct:
		return &Failure{Kind: Malformed, Err: err}
	case w.base.traced.Load():
		return &Failure{Kind: Withheld, Err: err}
	}
	return &Failure{Kind: Lost, Err: err} // A transport that reports no step may have sent anything.
}
