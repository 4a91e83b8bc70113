package httpsend

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"net"
	"net/http"
	"net/http/httptrace"
	"net/textproto"
	"net/url"
	"sync"
	"time"

	"github.com/seawall-go/seawall/internal/adapter/rpc"
	"github.com/seawall-go/seawall/internal/adapter/socketio"
)

const (
	// mostKept is how many connections a pool keeps for later requests.
	mostKept = 1024
	// relayedHead is the most that the headers of a relayed response may take.
	relayedHead = 1 << 20
)

// Config says how a pool makes connections.
type Config struct {
	// Dial must limit its own time, since a dial outlives the request that began it.
	Dial  func(ctx context.Context, network, address string) (net.Conn, error)
	Proxy func(*http.Request) (*url.URL, error)
	TLS   *tls.Config
	// Handshake limits a TLS handshake.
	Handshake time.Duration
	// H2C speaks HTTP/2 where the scheme is http.
	H2C bool
	// Relay passes requests and responses on as they are, and takes at most 1 MiB of headers.
	// A request's RequestURI, if it has one, is its target.
	Relay bool
	// PerHost is how many idle connections one host may have. Zero means as many as all may.
	PerHost int
}

// A Pool keeps connections, and sends each request on exactly one.
type Pool struct {
	config Config
	// These only make connections. HTTP/2 has no upgrades, so those need their own, and gRPC allows fewer pings.
	requests, upgrades, calls *http.Transport

	mu      sync.Mutex
	hosts   map[origin]*host
	kept    int  // connections in the hosts' lists
	closing bool // nothing is kept until the next request
	dials   map[*dial]struct{}
	sweeper *time.Timer
	sweepAt time.Time // zero while the sweeper is not set
}

// An origin is what the requests that may share a connection have in common.
type origin struct {
	scheme, host  string
	upgrade, grpc bool
}

// NewPool returns an empty pool, which owns no goroutine until it has a connection.
func NewPool(config Config) *Pool {
	transport := func(http2, grpc bool) *http.Transport {
		t := &http.Transport{
			Proxy:                 forOrigin(config.Proxy),
			DialContext:           noteSocket(config.Dial),
			TLSClientConfig:       config.TLS.Clone(),
			TLSHandshakeTimeout:   config.Handshake,
			Protocols:             new(http.Protocols),
			HTTP2:                 keepalive(config, grpc),
			ExpectContinueTimeout: continueTimeout,
		}
		t.Protocols.SetHTTP1(!http2 || !config.H2C)
		t.Protocols.SetHTTP2(http2)
		t.Protocols.SetUnencryptedHTTP2(http2 && config.H2C)
		if config.Relay {
			t.DisableCompression, t.MaxResponseHeaderBytes = true, relayedHead
		}
		return t
	}
	return &Pool{
		config: config, hosts: map[origin]*host{}, dials: map[*dial]struct{}{},
		requests: transport(true, false), upgrades: transport(false, false), calls: transport(true, true),
	}
}

// Send implements [Sender].
func (p *Pool) Send(s *Send, req *http.Request) (*http.Response, error) {
	resp, failure := p.send(s, req)
	if failure == nil {
		s.heedContext(req, resp)
		return resp, nil
	}
	if req.Body != nil && !s.written.Load() { // Otherwise the connection does.
		req.Body.Close()
	}
	if failure.Kind == Shortage {
		p.CloseIdleConnections()
	}
	return nil, failure
}

// Get is for a request that no guard watches and that is safe to repeat, such as a health
// check. A body needs GetBody. If a kept connection fails it, it takes a new one.
func (p *Pool) Get(req *http.Request, idle time.Duration) (*http.Response, error) {
	resp, failure := p.send(&Send{Attempt: unguarded{}, Idle: idle}, new(*req))
	if failure == nil {
		return resp, nil
	}
	if failure.Kind != Stale && failure.Kind != Unprocessed {
		return nil, failure
	}
	again := new(*req)
	if req.GetBody != nil {
		var err error
		if again.Body, err = req.GetBody(); err != nil {
			return nil, err
		}
	}
	return p.Send(&Send{Attempt: unguarded{}, Idle: idle, Fresh: true}, again)
}

// unguarded has the steps that a pool reports.
type unguarded struct{ Attempt }

func (unguarded) Connecting() {}
func (unguarded) Connected()  {}
func (unguarded) Uploaded()   {}

func (p *Pool) send(s *Send, req *http.Request) (*http.Response, *Failure) {
	to, err := originOf(req)
	if err != nil {
		return nil, &Failure{Kind: Malformed, Err: err}
	}
	if p.config.Relay {
		socketio.Gather() // first, so that no time passes between the check of a connection and its use
	}
	ctx := req.Context()
	users := httptrace.ContextClientTrace(ctx)
	if users != nil && users.GetConn != nil {
		users.GetConn(to.address())
	}
	l, err := p.acquire(ctx, to, s, req.Method != http.MethodGet)
	if err != nil {
		return nil, unconnected(err)
	}
	c := l.conn
	s.Attempt.Connected()
	if users != nil && users.GotConn != nil {
		users.GotConn(httptrace.GotConnInfo{Conn: c.socket, Reused: !l.reserved, WasIdle: l.wasIdle, IdleTime: l.idleFor})
	}

	if p.config.Relay {
		verbatim(req, c.shared)
	}
	if s.conn = c; c.direct != nil {
		resp, failure := p.sendDirect(s, req, l, users)
		if failure != nil && !l.reserved && errors.Is(failure.Err, socketio.ErrOutOfTurn) { // Nothing was sent, and that connection is gone.
			return p.send(s, req)
		}
		return resp, failure
	}

	// An HTTP/1 connection is free before its round trip has returned, and until then
	// the end of the request's context would close it under the next request.
	s.holds.Store(1)
	if !c.shared {
		s.holds.Store(2)
		s.trace.PutIdleConn = s.letGo
	}
	s.trace.WroteHeaders = func() { s.written.Store(true) }
	if s.Interim != nil {
		s.trace.Got1xxResponse = func(status int, h textproto.MIMEHeader) error {
			s.Interim.Inform(status, http.Header(h))
			return nil
		}
	}
	s.follow(req)
	c.asking(l.since)
	resp, err := c.link.(*http.ClientConn).RoundTrip(req)
	if err == nil {
		c.answered()
		s.Idle = heedKeepAlive(resp.Header, s.Idle)
		s.letGo(nil)
		return resp, nil
	}

	failure := s.unanswered(err, l.wasIdle, l.since)
	if failure.Kind == Lost && !s.written.Load() && ctx.Err() == nil && !disconnected(err) && (!c.shared || c.Err() == nil) {
		failure.Kind = Malformed
	}
	if failure.Err = bare(err); c.shared {
		s.letGo(nil)
		return nil, failure
	}
	if l.wasIdle && (failure.Kind == Stale || failure.Kind == Unprocessed) {
		p.discard(l)
	} else {
		c.Close()
	}
	return nil, failure
}

// discard ends the lease of an HTTP/1 connection that the server closed while it was idle.
func (p *Pool) discard(l lease) {
	l.conn.Close()
	p.mu.Lock()
	defer p.mu.Unlock()
	l.conn.host.closedAfter(l.idleFor)
}

// letGo gives the connection back once nothing holds it.
func (s *Send) letGo(closed error) {
	if closed == nil && s.holds.Add(-1) == 0 {
		s.conn.host.pool.release(s.conn, s.Idle)
	}
}

func originOf(req *http.Request) (origin, error) {
	switch u := req.URL; {
	case u == nil || u.Host == "":
		return origin{}, errors.New("the request's URL has no host")
	case u.Scheme != "http" && u.Scheme != "https":
		return origin{}, fmt.Errorf("unsupported protocol scheme %q", u.Scheme)
	default:
		return origin{u.Scheme, u.Host, req.Header["Upgrade"] != nil, rpc.ProtocolOf(req) == rpc.GRPC}, nil
	}
}

// A lease is the use of a connection for one request.
type lease struct {
	conn    *conn
	since   time.Time
	wasIdle bool
	idleFor time.Duration
	// reserved is set for a new connection, which is not passed over if it has failed already.
	reserved bool
}

// acquire returns a connection with room reserved for one request. If careful, it
// first asks the kernel whether an idle one has been closed. A direct always does, but later.
func (p *Pool) acquire(ctx context.Context, to origin, s *Send, careful bool) (lease, error) {
	for ctx.Err() == nil {
		p.mu.Lock()
		p.closing = false
		h := p.host(to)
		var l lease
		if !s.Fresh {
			l = h.take(time.Now())
		}
		if l.conn == nil {
			d, own := h.dial(ctx, s)
			p.mu.Unlock()
			s.Attempt.Connecting()
			var err error
			if l, err = d.await(ctx, own); err != nil {
				return l, err
			}
		} else {
			p.mu.Unlock()
		}

		switch c := l.conn; {
		case c == nil: // Another request's dial has ended.
		case l.reserved:
			return l, nil
		case careful && !c.shared && c.direct == nil && newPeeker(c.socket).hasNews():
			p.discard(l)
		case c.Reserve() == nil:
			return l, nil
		case c.shared:
			p.release(c, s.Idle)
		default:
			p.discard(l)
		}
	}
	return lease{}, ctx.Err()
}

// CloseIdleConnections closes the connections that no request has, and those that
// fall idle before the next request. It ends the dials that nobody waits for.
func (p *Pool) CloseIdleConnections() {
	p.mu.Lock()
	p.closing = true
	for d := range p.dials {
		if d.waiters == 0 {
			d.cancel()
		}
	}
	p.mu.Unlock()
	p.sweep()
}
