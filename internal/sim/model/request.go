package model

import (
	"context"
	"sync/atomic"

	"github.com/seawall-go/seawall"
	"github.com/seawall-go/seawall/internal/sim/result"
)

// An Origin is whom a call is made for.
type Origin struct {
	// Key is the client's key at a gate.
	Key string
	// Priority is a load's own. The first service knows it without being told, as
	// it would from the user's session.
	Priority seawall.Priority

	arrival result.Arrival
	parent  *Request
	logical *logicalCall // nil unless the system tracks calls
	span    *Span        // the parent of the next; nil unless the run is traced
	only    *Replica     // that may be asked, if not any
	// identity decides which calls the request makes, and for which keys of caches.
	// Every attempt has the same, so a retry asks for what the first attempt did.
	identity uint64

	idempotencyKey string
}

// A Request is one attempt at a call, from its caller or from a proxy on the way.
type Request struct {
	Origin
	Link *Link
	// One of Replica and Proxy is where it goes.
	Replica *Replica
	Proxy   *Proxy

	proxyFailure atomic.Pointer[Failure]
	left         atomic.Bool // the caller has given up
	handled      atomic.Bool // it got a worker
}

// abandoned reports whether an answer can no longer reach the user.
func (r *Request) abandoned() bool {
	for ; r != nil; r = r.parent {
		if r.left.Load() {
			return true
		}
	}
	return false
}

// Attempt is the way of r, which has only its Origin and Link so far, to a replica or proxy and
// back. Deliver is the network's part: it returns once it has the reply, whatever that says, or
// with an error when ctx ends. If Attempt returns an error, the reply never came.
func (r *Request) Attempt(ctx context.Context, deliver func() error) error {
	l := r.Link
	if !l.background {
		if err := l.connect(ctx); err != nil {
			return l.unsent(ctx, err)
		}
		defer l.releaseConnection()
	}
	switch {
	case r.only != nil:
		r.Replica = r.only
	case l.proxy != nil:
		r.Proxy = l.proxy
		return r.carry(ctx, !l.relayed, deliver)
	case l.balancer != nil:
		return r.carryToLeastLoaded(ctx, deliver)
	default:
		r.Replica = l.choose()
	}
	return r.carry(ctx, true, deliver)
}

// carry takes r one hop and back. Of all the hops of a call, one is remote, and crosses the network.
func (r *Request) carry(ctx context.Context, remote bool, deliver func() error) (err error) {
	l, sys := r.Link, r.Link.from.sys
	defer func() { r.left.Store(err != nil) }()
	if err := l.travel(ctx, remote, 0); err != nil {
		return err
	}
	if r.Proxy != nil {
		r.Proxy.followReplicas()
		if err := deliver(); err != nil {
			return err
		}
		return l.travel(ctx, remote, 0)
	}
	now := sys.Now()
	sys.recorder.Receive(r.arrival, l.to.index, now)
	if r.Replica.unreachable(now) {
		if err := l.travel(ctx, remote, 0); err != nil {
			return err
		}
		return l.unsent(ctx, failure(result.Failed, "down", l.To))
	}
	if err := deliver(); err != nil {
		return err
	}
	r.Replica.chargeRefusal(r)
	return l.travel(ctx, remote, r.Replica.faults.at(sys.Now()).lostReplies)
}
