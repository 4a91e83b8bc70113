package model

import (
	"context"
	"net/netip"

	"github.com/seawall-go/seawall"
	"github.com/seawall-go/seawall/breaker"
	"github.com/seawall-go/seawall/inbound"
	"github.com/seawall-go/seawall/internal/env"
	"github.com/seawall-go/seawall/outbound"
)

// A process is a replica, a client instance or a service's proxy, in its role as the owner of policies.
type process struct {
	sys            *System
	name           string                     // of its service or load, or the service's ProxyName
	guards         map[string]*outbound.Guard // one for each policy, as in a real program
	proxies        map[proxyKey]*Proxy
	balancers      map[*service]*balancer
	pool           *slots       // nil if connections are not limited
	store          *storeClient // nil until it is needed
	backgroundWork backgroundWork
	breakers       []func(breaker.State) // report the state of each

	// Only a replica's process has these. Any other lasts as long as the run.
	life  *env.Context
	loops []func() // of background work, which end with life
}

// addLoop adds background work that lasts as long as the process.
func (p *process) addLoop(loop func(context.Context) error) {
	// A loop fails only with the error of its context.
	if sys := p.sys; p.life == nil {
		sys.jobs = append(sys.jobs, func() { _ = loop(sys.Life) })
	} else {
		p.loops = append(p.loops, func() { _ = loop(p.life) })
	}
}

func (p *process) guard(policy string) (*outbound.Guard, error) {
	if g := p.guards[policy]; g != nil {
		return g, nil
	}
	g, err := p.newGuard(p.sys.policies.Outbound[policy])
	if p.guards == nil {
		p.guards = map[string]*outbound.Guard{}
	}
	p.guards[policy] = g
	return g, err
}

func (p *process) newGuard(config outbound.Config) (*outbound.Guard, error) {
	env.Attach(&config, p.sys.Env)
	g, err := outbound.New(config)
	if err != nil {
		return nil, err
	}
	if !config.Breaker.Off {
		report := p.sys.recorder.Breaker(p.name + "/" + config.Name)
		p.breakers = append(p.breakers, report)
		g.Observe(func(_ context.Context, e seawall.Event) {
			// A replica that is let go still finishes its calls, but its breakers are out of the results.
			if e.Kind == seawall.StateChanged && e.Pattern == "breaker" && (p.life == nil || p.life.Err() == nil) {
				report(breaker.State(e.State))
			}
		})
	}
	return g, p.useStore(g, false)
}

func (p *process) newGate(config inbound.Config, sharedKeys bool) (*inbound.Gate, error) {
	if len(config.TrustedPeers) > 0 { // The model has no addresses, so every caller is among them.
		config.TrustedPeers = []netip.Prefix{netip.MustParsePrefix("127.0.0.0/8")}
	}
	requireNoKeys(&config)
	env.Attach(&config, p.sys.Env)
	g, err := inbound.New(config)
	if err != nil {
		return nil, err
	}
	return g, p.useStore(g, sharedKeys)
}
