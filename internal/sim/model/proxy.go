package model

import (
	"context"
	"errors"
	"net/http"
	"slices"
	"strconv"
	"strings"

	"github.com/seawall-go/seawall"
	"github.com/seawall-go/seawall/inbound"
	"github.com/seawall-go/seawall/internal/adapter/httpsend"
	"github.com/seawall-go/seawall/internal/call/verdict"
	"github.com/seawall-go/seawall/internal/config/policyfile"
	"github.com/seawall-go/seawall/internal/proxy"
	"github.com/seawall-go/seawall/internal/sim/scenario"
	"github.com/seawall-go/seawall/outbound"
)

// A Proxy is a listener of the real proxy, with the replicas of one service as its
// upstreams, or with another proxy that stands before those.
type Proxy struct {
	*proxy.Embedded
	sys      *System
	to       *service
	follower follower
	gate     *inbound.Gate
	next     *Proxy              // nil if the upstreams are replicas
	replicas map[string]*Replica // by their URLs
	weights  []int               // of the first replicas
	checks   *Link               // nil without health checks
}

// A proxyKey tells a process's proxies apart.
type proxyKey struct {
	listener int
	to       *service
	next     *Proxy
}

// addProxies finds the first proxy that the link's calls pass, if any.
func (l *Link) addProxies(path scenario.Path) (err error) {
	if path.Before != scenario.NoProxy {
		if l.proxy, err = l.to.front.proxyOf(proxyKey{path.Before, l.to, nil}); err != nil {
			return err
		}
	}
	if path.Beside != scenario.NoProxy {
		l.proxy, err = l.from.proxyOf(proxyKey{path.Beside, l.to, l.proxy})
	}
	return err
}

func (p *process) proxyOf(key proxyKey) (*Proxy, error) {
	if known := p.proxies[key]; known != nil {
		return known, nil
	}
	sys := p.sys
	config := sys.policies.Proxy[key.listener]
	config.Fallbacks = ignoringModelHeaders(config.Fallbacks)
	gate, guard, err := p.policiesOf(key)
	if err != nil {
		return nil, err
	}
	made := &Proxy{sys: sys, to: key.to, gate: gate, next: key.next, weights: sys.scenario.Proxy[key.listener].Weights, replicas: map[string]*Replica{}}
	made.Embedded = proxy.Embed(config, gate, guard, proxy.Surroundings{
		Env: sys.Env, Wire: (*upstreamWire)(made), ClientKey: func(r *http.Request) string { return RequestOf(r.Context()).Key },
	})
	for _, r := range key.to.replicas {
		made.replicas[urlOf(r)] = r
	}
	made.followReplicas()
	if config.Health.Path != "" {
		path, _, _ := strings.Cut(config.Health.Path, "?")
		if made.checks, err = p.newLinkOn(scenario.Call{To: key.to.name, Route: path}, scenario.Direct); err != nil {
			return nil, err
		}
		made.checks.background, made.checks.proxy = true, key.next
		p.addLoop(made.CheckHealth)
	}
	if p.proxies == nil {
		p.proxies = map[proxyKey]*Proxy{}
	}
	p.proxies[key] = made
	return made, nil
}

func urlOf(r *Replica) string { return "http://upstream-" + strconv.Itoa(r.number) }

// followReplicas is the reload by which a proxy learns what the autoscaler has done.
func (p *Proxy) followReplicas() {
	p.follower.follow(p.to, func(serving []*Replica) {
		if p.next != nil { // One URL stands for that proxy.
			serving = serving[:1]
		}
		var to []policyfile.Upstream
		for _, r := range serving {
			u := policyfile.Upstream{URL: urlOf(r)}
			if i := slices.Index(p.to.replicas[:min(len(p.weights), len(p.to.replicas))], r); i >= 0 {
				u.Weight = &p.weights[i]
			}
			to = append(to, u)
		}
		if !slices.ContainsFunc(to, func(u policyfile.Upstream) bool { return u.Share() > 0 }) { // No proxy would load that.
			to[0].Weight = nil
		}
		p.SetUpstreams(to)
	})
}

// policiesOf returns a listener's gate and guard. Listeners that name the same one share it.
func (p *process) policiesOf(key proxyKey) (gate *inbound.Gate, guard *outbound.Guard, err error) {
	policies := &p.sys.policies
	listener := policies.Proxy[key.listener]
	gateConfig, guardConfig, err := policies.PoliciesOf(listener, scenario.OwnPolicy)
	if err != nil {
		return nil, nil, err
	}
	if listener.Outbound != "" {
		guard, err = p.guard(listener.Outbound)
	} else {
		guard, err = p.newGuard(guardConfig)
	}
	if err != nil {
		return nil, nil, err
	}
	for other, known := range p.proxies {
		if listener.Inbound != "" && policies.Proxy[other.listener].Inbound == listener.Inbound {
			return known.gate, guard, nil
		}
	}
	if gate, err = p.newGate(gateConfig, p == &key.to.front && key.to.SharedKeys); err != nil {
		return nil, nil, err
	}
	gate.Observe(noteFailure)
	if p == &key.to.front {
		key.to.frontGate = gate
	}
	return gate, guard, nil
}

// noteFailure keeps why a proxy's gate or guard ended a request, which its response does not say in full.
func noteFailure(ctx context.Context, e seawall.Event) {
	if e.Kind == seawall.Finished && e.Err != nil {
		req := RequestOf(ctx)
		req.proxyFailure.Store(Explain(e.Err, req.Link.To))
	}
}

// An upstreamWire is a Proxy in its role as a [proxy.Wire].
type upstreamWire Proxy

// A Forwarding is a request that a proxy sends to an upstream.
type Forwarding struct {
	*Request
	HTTP *http.Request
	// Send and Connections are the proxy's own means of sending it for real.
	Send        *httpsend.Send
	Connections httpsend.Sender
}

// Send implements [proxy.Wire].
func (w *upstreamWire) Send(upstream string, connections httpsend.Sender, s *httpsend.Send, r *http.Request) (resp *http.Response, err error) {
	ctx := r.Context()
	in := RequestOf(ctx)
	out := &Request{Origin: in.Origin, Link: in.Link, Proxy: w.next}
	if out.parent = in; w.next == nil {
		out.Replica = w.replicas[upstream]
	}
	s.Attempt.Connected()
	// The network lies behind the call's guard.
	err = out.carry(ctx, in.Link.relayed && in.Proxy == in.Link.proxy, func() (err error) {
		resp, err = w.sys.Network.Forward(Forwarding{out, r, s, connections}) //nolint:bodyclose // The proxy does, and it is in memory.
		return err
	})
	if err == nil {
		return resp, nil
	}
	failure, known := errors.AsType[*httpsend.Failure](err)
	switch {
	case known:
	case verdict.Unstarted(err):
		failure = &httpsend.Failure{Kind: httpsend.Unreachable, Err: err}
	default:
		failure = &httpsend.Failure{Kind: httpsend.Lost, Err: err}
	}
	return nil, failure
}

// Check implements [proxy.Wire].
func (w *upstreamWire) Check(ctx context.Context, upstream string) error {
	from := Origin{Key: scenario.OwnPolicy}
	if w.next == nil {
		from.only = w.replicas[upstream]
	}
	_, err := w.checks.call(ctx, from)
	return err
}

// Breaks reports whether err, the answer of the request's replica, stands for a
// connection that broke as the replica went down. Only a proxy tells that from an error response.
func (r *Request) Breaks(err error) bool {
	if err == nil || r.parent == nil || r.parent.Proxy == nil {
		return false
	}
	f := Explain(err, r.Link.To)
	return f.Cause == "down" && f.Service == r.Link.To
}
