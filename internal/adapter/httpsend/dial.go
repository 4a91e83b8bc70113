package httpsend

import (
	"bufio"
	"bytes"
	"cmp"
	"context"
	"crypto/tls"
	"net"
	"net/http"
	"net/http/httptrace"
	"net/url"
	"slices"
	"strings"
	"sync/atomic"
	"time"
)

// A dial makes one connection. It goes on when its request gives up or is given
// another, since a handshake that always outlasted an attempt would never end.
// The pool's lock guards it.
type dial struct {
	host    *host
	began   time.Time
	mayIdle time.Duration
	cancel  func()
	waiters int

	wanted bool       // by its own request
	leased chan lease // for that request
	done   chan struct{}
	err    error
}

// joinFor is how long requests to an HTTP/2 server share a dial. One that takes
// longer may be stuck, and must not hold back the requests after it.
const joinFor = time.Second

// dial returns the dial that s is to wait for, and whether that is its own.
func (h *host) dial(ctx context.Context, s *Send) (_ *dial, own bool) {
	if d := h.latest; d != nil && h.shares && !s.Fresh && time.Since(d.began) < joinFor {
		d.waiters++
		return d, false
	}
	d := &dial{host: h, began: time.Now(), mayIdle: s.Idle, waiters: 1, wanted: true, leased: make(chan lease, 1), done: make(chan struct{})}
	ctx, d.cancel = context.WithCancel(context.WithoutCancel(ctx))
	h.pool.dials[d] = struct{}{}
	h.open++
	if !s.Fresh {
		h.latest, h.waiting = d, append(h.waiting, d)
	}
	go d.run(ctx, s.Fresh)
	return d, true
}

func (d *dial) run(ctx context.Context, fresh bool) {
	defer d.cancel()
	h, p := d.host, d.host.pool
	c, err := h.connect(ctx)
	if err == nil {
		c.dialTook = time.Since(d.began)
		if theirs, ok := c.link.(*http.ClientConn); ok {
			theirs.SetStateHook(func(*http.ClientConn) { c.changed() })
			_ = c.Reserve() // for its first request, before others can have it; that reports any fault
		}
	}

	p.mu.Lock()
	delete(p.dials, d)
	if h.latest == d {
		h.latest = nil
	}
	unwanted := err == nil && !d.wanted
	var spare *conn
	if d.err = err; err != nil {
		h.open--
		d.deliver(lease{})
	} else {
		if h.shares = c.shared; c.shared {
			c.leases++
			if !fresh { // Otherwise its request has it alone, so that no other makes the server refuse that again.
				spare = h.keep(c, d.mayIdle)
			}
		}
		d.deliver(lease{conn: c, since: time.Now(), reserved: true})
	}
	p.mu.Unlock()
	close(d.done)

	if spare != nil {
		spare.Close()
	}
	if unwanted {
		d.giveBack(lease{conn: c, reserved: true})
	}
}

// deliver ends the wait of the dial's own request, if that still waits.
func (d *dial) deliver(l lease) {
	if d.wanted {
		d.withdraw()
		d.leased <- l
	}
}

func (d *dial) withdraw() {
	d.wanted = false
	d.waiters--
	if i := slices.Index(d.host.waiting, d); i >= 0 {
		d.host.waiting = slices.Delete(d.host.waiting, i, i+1)
	}
}

func (d *dial) giveBack(l lease) {
	if l.reserved {
		l.conn.Release()
	}
	d.host.pool.release(l.conn, d.mayIdle)
}

// await gives the dial's own request a lease. Any other gets none, and looks again.
func (d *dial) await(ctx context.Context, own bool) (lease, error) {
	p := d.host.pool
	if !own {
		defer func() {
			p.mu.Lock()
			defer p.mu.Unlock()
			d.waiters--
		}()
		select {
		case <-d.done:
			return lease{}, d.err
		case <-ctx.Done():
			return lease{}, ctx.Err()
		}
	}
	select {
	case l := <-d.leased:
		if l.conn == nil {
			return l, d.err
		}
		return l, nil
	case <-ctx.Done():
	}
	p.mu.Lock()
	delivered := !d.wanted
	if !delivered {
		d.withdraw()
	}
	p.mu.Unlock()
	if delivered {
		if l := <-d.leased; l.conn != nil {
			d.giveBack(l)
		}
	}
	return lease{}, ctx.Err()
}

type connKey struct{}

type (
	dialFunc  = func(ctx context.Context, network, address string) (net.Conn, error)
	proxyFunc = func(*http.Request) (*url.URL, error)
)

// noteSocket lets a conn know its socket, which net/http does not tell, or bring one.
func noteSocket(dial dialFunc) dialFunc {
	return func(ctx context.Context, network, address string) (_ net.Conn, err error) {
		c := ctx.Value(connKey{}).(*conn)
		if c.socket == nil {
			c.socket, err = dial(ctx, network, address)
		}
		return c.socket, err
	}
}

// forOrigin asks proxy about a conn's real origin. net/http would leave out the port
// and the brackets of IPv6, and so miss entries of NO_PROXY.
func forOrigin(proxy proxyFunc) proxyFunc {
	if proxy == nil {
		return nil
	}
	return func(req *http.Request) (*url.URL, error) {
		req.URL.Host = req.Context().Value(connKey{}).(*conn).host.host
		return proxy(req)
	}
}

func (h *host) connect(ctx context.Context) (c *conn, err error) {
	c = &conn{host: h}
	var negotiated atomic.Bool
	ctx = httptrace.WithClientTrace(context.WithValue(ctx, connKey{}, c), &httptrace.ClientTrace{
		TLSHandshakeDone: func(state tls.ConnectionState, _ error) { negotiated.Store(state.NegotiatedProtocol == "h2") },
	})
	transport := h.pool.requests
	if h.upgrade {
		transport = h.pool.upgrades
	} else if h.grpc {
		transport = h.pool.calls
	}
	if canPeek && h.scheme == "http" && transport.Protocols.HTTP1() && !h.proxied() {
		if c.socket, err = h.pool.config.Dial(ctx, "tcp", h.address()); err != nil {
			return nil, err
		}
		if socket, ok := c.socket.(*net.TCPConn); ok {
			c.direct = newDirect(socket, c.changed)
			c.link = c.direct
			return c, nil
		}
	}
	c.link, err = transport.NewClientConn(ctx, h.scheme, h.address())
	c.shared = negotiated.Load() || !transport.Protocols.HTTP1()
	return c, err
}

// proxied reports whether the way to h may lead through a proxy.
func (h *host) proxied() bool {
	if h.pool.config.Proxy == nil {
		return false
	}
	proxy, err := h.pool.config.Proxy(&http.Request{URL: &url.URL{Scheme: h.scheme, Host: h.host}, Header: http.Header{}})
	return proxy != nil || err != nil
}

// address returns the host and port to dial.
func (o origin) address() string {
	u, usualPort := url.URL{Host: ascii(o.host)}, "80"
	if o.scheme == "https" {
		usualPort = "443"
	}
	return net.JoinHostPort(u.Hostname(), cmp.Or(u.Port(), usualPort))
}

// ascii gives an international name in Punycode. The standard library offers that
// only as the way in which it writes a Host header.
func ascii(host string) string {
	if !strings.ContainsFunc(host, func(r rune) bool { return r > '~' }) {
		return host
	}
	var text bytes.Buffer
	_ = (&http.Request{URL: &url.URL{Host: strings.ToLower(host)}}).Write(&text) // What is not written cannot be read.
	if req, err := http.ReadRequest(bufio.NewReader(&text)); err == nil {
		return cmp.Or(req.Host, host)
	}
	return host
}
