// Package httpsend puts an HTTP request on the wire once, and says how far it got.
//
// An [http.Transport] sends a request again by itself when a connection breaks or a
// stream is reset, as often as it has idle connections, and tells nobody. Below a
// guard that is work which no verb allowed and no budget paid for. A [Pool] keeps
// connections without that loop, and a [Base] stops the loop of a
// transport that a user brings.
package httpsend

import (
	"net/http"
	"net/http/httptrace"
	"sync/atomic"
	"time"
)

// A Sender sends a request at most once, and always closes its body. The request
// must be the sender's to change. An error is a [*Failure].
type Sender interface {
	Send(s *Send, req *http.Request) (*http.Response, error)
}

// An Attempt is told how its request is getting on, from any goroutine.
type Attempt interface {
	// Connecting begins a wait for a connection, and Connected says that there is one.
	Connecting()
	Connected()
	// Uploaded says that the request's body has been written.
	Uploaded()
	// Resent counts a further send that could not be stopped.
	Resent()
	// Stop ends the request's context.
	Stop()
}

// A Send is one request's way to the server. It must not be reused.
type Send struct {
	Attempt Attempt
	// Fresh asks for a new connection.
	Fresh bool
	// Idle is how long the connection may then wait for another request.
	Idle time.Duration
	// Interim, if not nil, is told by a [Pool] of each 1xx response, from any goroutine.
	Interim interface {
		Inform(status int, h http.Header)
	}
	// BodyBegun is set if some of the response's body is known to have come with its headers, and BodyWhole if all of it is.
	BodyBegun, BodyWhole bool

	trace    httptrace.ClientTrace
	written  atomic.Bool // the headers have been handed to the connection
	uploaded atomic.Bool // and so has the body
	answered atomic.Bool // a byte of a response has come

	// Only a Pool uses the rest.
	conn   *conn
	unzips bool         // it has asked for gzip
	holds  atomic.Int32 // on conn, by the round trip and by the response's body
}

// follow makes req report to s, through the hooks that s.trace has and those that all senders need.
func (s *Send) follow(req *http.Request) {
	s.trace.GotFirstResponseByte = func() { s.answered.Store(true) }
	if req.Body != nil && req.Body != http.NoBody {
		s.trace.WroteRequest = func(httptrace.WroteRequestInfo) {
			s.uploaded.Store(true)
			s.Attempt.Uploaded()
		}
	}
	*req = *req.WithContext(httptrace.WithClientTrace(req.Context(), &s.trace))
}
