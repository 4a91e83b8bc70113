package httpsend

import (
	"cmp"
	"maps"
	"net"
	"net/http"
	"slices"
	"strconv"
	"strings"
	"sync/atomic"
	"time"
)

// A host is the connections to one origin. The pool's lock guards it.
type host struct {
	pool *Pool
	origin
	// conns are those that can take a request: the idle ones of HTTP/1, the newest
	// last, and all of HTTP/2.
	conns   []*conn
	open    int     // connections and dials, also those that are not in conns
	waiting []*dial // whose own requests would take any connection, the oldest first
	latest  *dial   // under way, if any
	shares  bool    // its last connection was HTTP/2

	// The server last closed a connection that had been idle this long, if closes.
	closesAfter time.Duration
	closes      bool
}

// A conn is one connection. The pool's lock guards the fields after the gap.
type conn struct {
	link
	direct   *direct // the link, if it is one
	host     *host
	socket   net.Conn // below any TLS
	shared   bool     // by many requests, as HTTP/2 allows
	dialTook time.Duration
	// unansweredSince is when the first gRPC call after the latest response went out, or nil.
	unansweredSince atomic.Pointer[time.Time]

	kept      bool // in its host's list
	ended     bool
	leases    int // of a shared one, whose round trips have not returned
	idleSince time.Time
	mayIdle   time.Duration
}

func (c *conn) idle() bool         { return !c.shared || c.leases == 0 && c.InFlight() == 0 }
func (c *conn) expires() time.Time { return c.idleSince.Add(c.mayIdle) }

func (p *Pool) host(to origin) *host {
	h := p.hosts[to]
	if h == nil {
		if len(p.hosts) >= 2*mostKept { // Until then a host with no connection keeps what it has learnt.
			maps.DeleteFunc(p.hosts, func(_ origin, h *host) bool { return h.open == 0 })
		}
		h = &host{pool: p, origin: to, shares: p.config.H2C && !to.upgrade}
		p.hosts[to] = h
	}
	return h
}

// take returns the lease of a kept connection, or the zero lease.
func (h *host) take(now time.Time) lease {
	for _, c := range slices.Backward(h.conns) {
		l := lease{conn: c, since: now, wasIdle: c.idle()}
		if l.wasIdle {
			l.idleFor = now.Sub(c.idleSince)
		}
		switch {
		case l.idleFor >= c.mayIdle && l.wasIdle: // The sweeper is about to close it.
		case c.shared:
			if c.Err() == nil && c.Available() > 0 && !c.silent(now) {
				c.leases++
				return l
			}
		case !h.aboutToClose(c, l.idleFor):
			h.closes = h.closes && l.idleFor < h.closesAfter // Past that time, it was no rule of the server's.
			h.remove(c)
			return l
		}
	}
	return lease{}
}

func (h *host) closedAfter(idle time.Duration) { h.closesAfter, h.closes = idle, true }

// aboutToClose reports whether c has been idle for about as long as the server last
// allowed. A request would race the close, and a write that loses cannot be repeated.
func (h *host) aboutToClose(c *conn, idleFor time.Duration) bool {
	return h.closes && (idleFor-h.closesAfter).Abs() <= h.closesAfter/4+c.dialTook
}

// heedKeepAlive shortens an idle time to well within what a response's Keep-Alive allows.
func heedKeepAlive(h http.Header, idle time.Duration) time.Duration {
	for _, line := range h["Keep-Alive"] {
		for parameter := range strings.SplitSeq(line, ",") {
			name, value, _ := strings.Cut(parameter, "=")
			if seconds, _ := strconv.ParseUint(strings.Trim(value, ` "`), 10, 31); seconds > 0 && strings.EqualFold(strings.TrimSpace(name), "timeout") {
				idle = min(idle, time.Duration(seconds)*time.Second/4*3)
			}
		}
	}
	return idle
}

// release ends a lease. The connection may then wait for mayIdle.
func (p *Pool) release(c *conn, mayIdle time.Duration) {
	p.mu.Lock()
	if c.shared {
		c.leases--
	}
	spare := c.host.keep(c, mayIdle)
	p.mu.Unlock()
	if spare != nil {
		spare.Close()
	}
}

// keep offers c to later requests. It returns a connection to close, if there is one too many.
func (h *host) keep(c *conn, mayIdle time.Duration) (spare *conn) {
	p := h.pool
	c.idleSince, c.mayIdle = time.Now(), mayIdle
	switch {
	case c.ended:
		return nil
	case p.closing && c.idle():
		h.remove(c)
		return c
	case c.kept:
		return nil
	case c.shared: // It goes before the older ones, so that those take the requests and it falls idle.
		h.conns = slices.Insert(h.conns, 0, c)
	case len(h.waiting) > 0 && !h.aboutToClose(c, 0):
		h.waiting[0].deliver(lease{conn: c, since: c.idleSince, wasIdle: true})
		return nil
	default:
		h.conns = append(h.conns, c)
	}
	c.kept = true
	p.kept++
	if p.sweepBy(c.expires()); c.direct != nil {
		p.sweepBy(c.idleSince.Add(watchAfter))
	}
	if len(h.conns) > cmp.Or(p.config.PerHost, mostKept) {
		spare = h.longestIdle(nil)
	} else if p.kept > mostKept {
		for _, h := range p.hosts {
			spare = h.longestIdle(spare)
		}
	}
	if spare != nil {
		spare.host.remove(spare)
	}
	return spare
}

// longestIdle returns the connection that has been idle longest, among h's and found.
func (h *host) longestIdle(found *conn) *conn {
	for _, c := range h.conns {
		if (found == nil || c.idleSince.Before(found.idleSince)) && c.idle() {
			found = c
		}
	}
	return found
}

func (h *host) remove(c *conn) {
	for i := len(h.conns) - 1; c.kept; i-- {
		if h.conns[i] == c {
			h.conns, c.kept = slices.Delete(h.conns, i, i+1), false
			h.pool.kept--
		}
	}
}

// changed is c's state hook. net/http may merge two changes, and so hide that a
// connection was used in between, but it always reports the close.
func (c *conn) changed() {
	closed := c.Err() != nil
	if !closed && (!c.shared || c.InFlight() > 0) {
		return
	}
	h, p := c.host, c.host.pool
	p.mu.Lock()
	var spare *conn
	switch {
	case c.ended:
	case closed:
		if c.kept && !c.shared { // Then it was not this side that closed it.
			h.closedAfter(time.Since(c.idleSince))
		}
		h.remove(c)
		c.ended = true
		h.open--
	case c.kept:
		spare = h.keep(c, c.mayIdle)
	}
	p.mu.Unlock()
	if spare != nil {
		spare.Close()
	}
}

func (p *Pool) sweepBy(at time.Time) {
	if !p.sweepAt.IsZero() && !at.Before(p.sweepAt) {
		return
	}
	if p.sweepAt = at; p.sweeper == nil {
		p.sweeper = time.AfterFunc(time.Until(at), p.sweep)
	} else {
		p.sweeper.Reset(time.Until(at))
	}
}

func (c *conn) watchIfIdle(now time.Time) {
	switch {
	case c.direct == nil || c.direct.watched != nil:
	case now.Sub(c.idleSince) >= watchAfter:
		c.direct.watch()
	default:
		c.host.pool.sweepBy(now.Add(watchAfter))
	}
}

// sweep closes the connections that have been idle for too long.
func (p *Pool) sweep() {
	const leastPause = 100 * time.Millisecond // so that one sweep closes many
	var expired []*conn
	p.mu.Lock()
	now := time.Now()
	if p.sweepAt = (time.Time{}); p.sweeper != nil {
		p.sweeper.Stop()
	}
	for _, h := range p.hosts {
		for _, c := range h.conns {
			switch left := c.expires().Sub(now); {
			case !c.idle():
				p.sweepBy(now.Add(max(c.mayIdle, leastPause)))
			case left > 0 && !p.closing:
				p.sweepBy(now.Add(max(left, leastPause)))
				c.watchIfIdle(now)
			default:
				expired = append(expired, c)
			}
		}
	}
	for _, c := range expired {
		c.host.remove(c)
	}
	p.mu.Unlock()
	for _, c := range expired {
		c.Close()
	}
}
