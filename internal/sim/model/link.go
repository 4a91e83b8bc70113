package model

import (
	"context"
	"sync/atomic"
	"time"

	"github.com/seawall-go/seawall"
	"github.com/seawall-go/seawall/internal/call/deadline"
	"github.com/seawall-go/seawall/internal/env"
	"github.com/seawall-go/seawall/internal/sim/result"
	"github.com/seawall-go/seawall/internal/sim/scenario"
	"github.com/seawall-go/seawall/outbound"
)

// A Link is one process's way to one route of a service.
type Link struct {
	scenario.Call
	scenario.Target
	// Guard is nil if the call is unprotected, or its guard is a proxy's.
	Guard *outbound.Guard

	from       *process
	to         *service
	proxy      *Proxy    // the first on the way; nil if there is none
	relayed    bool      // that proxy has the call's guard
	balancer   *balancer // nil unless it chooses the least loaded
	caller     Caller
	pool       *slots // of connections to that service alone; nil if there is none
	place      int    // among its handler's links
	background bool   // its requests are background work, and cause no calls
	turn       atomic.Uint64
}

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

func (p *process) newLink(call scenario.Call) (*Link, error) {
	return p.newLinkOn(call, p.sys.scenario.PathOf(call))
}

func (p *process) newLinkOn(call scenario.Call, path scenario.Path) (l *Link, err error) {
	sys := p.sys
	target, known := sys.targets[call]
	if !known {
		if target, err = sys.scenario.Target(call); err != nil {
			return nil, err
		}
		sys.targets[call] = target
	}
	l = &Link{Call: call, Target: target, from: p, to: sys.byName[call.To], relayed: path.Relayed}
	if !target.Reads() {
		sys.tracksCalls.Store(true)
	}
	l.turn.Store(sys.random.Uint64() >> 1) // so that callers do not all begin with one replica
	l.addBalancer()
	if err := l.addProxies(path); err != nil {
		return nil, err
	}
	if call.Outbound != "" && !l.relayed {
		if l.Guard, err = p.guard(call.Outbound); err != nil {
			return nil, err
		}
	}
	l.caller = sys.Network.Dial(l)
	return l, nil
}

// call makes a call with all its attempts. Its error is a [*Failure].
func (l *Link) call(ctx context.Context, from Origin) (degraded bool, err error) {
	if l.Partition != "" {
		ctx = outbound.With(ctx, outbound.Request{Partition: l.Partition})
	}
	from.logical = from.logical.child(l.place)
	if from.idempotencyKey == "" {
		from.idempotencyKey = l.newKey()
	}
	if degraded, err = l.caller(ctx, from); err == nil {
		return degraded, nil
	}
	if !l.background {
		l.from.backgroundWork.react()
	}
	return false, Explain(err, l.To)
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

// unsent ends an attempt that got no connection. That takes an instant, or retries
// with no backoff would never let anything else run.
func (l *Link) unsent(ctx context.Context, err error) error {
	_ = l.from.sys.Env.Sleep(ctx, time.Nanosecond) // The guard sees for itself if ctx has ended.
	return seawall.NotStarted(err)
}

// connect finds the address and takes a connection, within the guard's connect timeout.
func (l *Link) connect(ctx context.Context) error {
	p := l.from
	if l.Guard != nil {
		limits := deadline.From(ctx)
		if p.pool != nil || l.pool != nil || p.backgroundWork.lookUp != nil {
			limits.Connecting()
		}
		defer limits.Listen()
	}
	if p.backgroundWork.lookUp != nil {
		if err := p.backgroundWork.lookUp(ctx, l.To); err != nil {
			return err
		}
	}
	return l.takeConnection(ctx)
}

// choose takes the replicas in turn, and passes over those that are known to be
// down, unless all are.
func (l *Link) choose() (r *Replica) {
	replicas := l.to.serving()
	for range len(replicas) + 1 { // One more than all, or the turn would stand still.
		if r = replicas[l.turn.Add(1)%uint64(len(replicas))]; !l.from.backgroundWork.avoids(r) {
			break
		}
	}
	return r
}

// travel is one direction of the network. Whoever waits for a lost message waits until ctx ends,
// except a broker: it delivers again what is not acknowledged, and its consumer is not held up.
func (l *Link) travel(ctx context.Context, remote bool, loss float64) error {
	sys, network := l.from.sys, l.to.network
	if !remote {
		network = &scenario.Network{}
	}
	if sys.happens(either(network.Loss, loss)) {
		if l.Async != nil && l.Guard == nil {
			return failure(result.Failed, "lost", l.To)
		}
		return sys.Env.Wait(ctx, nil, env.Never)
	}
	if delay := network.Delay.Draw(sys.random); delay > 0 {
		return sys.Env.Sleep(ctx, delay)
	}
	return nil
}
