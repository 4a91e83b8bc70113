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
