package proxy

import (
	"context"
	"errors"
	"log/slog"
	"maps"
	"net"
	"net/http"
	"net/netip"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/seawall-go/seawall"
	"github.com/seawall-go/seawall/constantwork"
	"github.com/seawall-go/seawall/internal/adapter/balance"
	"github.com/seawall-go/seawall/internal/adapter/httpsend"
	"github.com/seawall-go/seawall/internal/adapter/rpc"
	"github.com/seawall-go/seawall/internal/config/policyfile"
	"github.com/seawall-go/seawall/internal/env"
)

// A pool keeps the upstreams of one backend, their health and their addresses.
type pool struct {
	Surroundings
	logger   *slog.Logger
	resolver *constantwork.Resolver
	checker  *constantwork.Checker
	dial     dialFunc
	settings atomic.Pointer[poolSettings]
	balancer *balance.Balancer[*upstream]

	mu sync.Mutex // orders the changes of settings
}

// poolSettings never change once they are in force.
type poolSettings struct {
	setup
	addresses map[string][]netip.Addr // of the URLs that have names
	upstreams []*upstream
	byName    map[string]*upstream
	dialLimit time.Duration
}

// lookupFunc finds the addresses of a name. Nil means as the system does.
type lookupFunc = func(ctx context.Context, host string) ([]netip.Addr, error)

func newPool(name string, logger *slog.Logger, around Surroundings, lookup lookupFunc) *pool {
	p := &pool{Surroundings: around, logger: logger, balancer: balance.New[*upstream](around.Env)}
	p.settings.Store(&poolSettings{})
	// A name alone is never wrong.
	p.resolver, _ = constantwork.NewResolver(constantwork.ResolverConfig{Name: name}, lookup)
	checks := constantwork.CheckerConfig{Name: name}
	env.Attach(&checks, around.Env)
	p.checker, _ = constantwork.NewChecker(checks, p.check)
	p.resolver.Observe(logStates(logger, "dns"))
	p.checker.Observe(func(_ context.Context, e seawall.Event) {
		if u := p.settings.Load().byName[e.Route]; u != nil && e.State == "up" {
			p.balancer.RampUp(&u.Upstream)
		}
	})
	p.checker.Observe(logStates(logger, "health"))
	p.dial = func(ctx context.Context, network, address string) (net.Conn, error) {
		dialer := net.Dialer{Timeout: p.settings.Load().dialLimit}
		return dialer.DialContext(ctx, network, address)
	}
	return p
}

// update puts resolved settings in force.
func (p *pool) update(s setup) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.arrange(s, p.settings.Load().addresses)
	dns := s.config.DNS // The policy has checked it.
	_ = p.resolver.Update(constantwork.ResolverConfig{Period: dns.Period, Timeout: dns.Timeout, MaxAge: dns.MaxAge})
}

// urls returns those that may get requests.
func (p *pool) urls() (urls []string) {
	for _, to := range p.settings.Load().config.To {
		if to.Share() > 0 {
			urls = append(urls, to.URL)
		}
	}
	return urls
}

// arrange makes the upstreams of s, whose names have these addresses. Those that stay
// keep their state, and those that are new are ramped up. The lock is held.
func (p *pool) arrange(s setup, addresses map[string][]netip.Addr) {
	old, c := p.settings.Load(), s.config
	next := &poolSettings{setup: s, addresses: addresses, byName: make(map[string]*upstream)}
	// An edit of something else must not cost every connection a new handshake.
	retrust := old.trust == nil || c.UpstreamTLS != old.config.UpstreamTLS || !s.trust.RootCAs.Equal(old.trust.RootCAs)
	served := map[string]bool{}
	for _, u := range old.upstreams {
		served[u.Group] = true
	}
	var fresh []*upstream
	for _, to := range c.To {
		was, now := old.addresses[to.URL], addresses[to.URL]
		each := apart(now, len(c.To))
		if to.Share() == 0 {
			continue
		} else if each == nil {
			each = []netip.Addr{{}}
		}
		for _, addr := range each {
			u, moved := old.byName[nameOf(to.URL, addr)], !addr.IsValid() && was != nil && !slices.Equal(was, now)
			if u == nil {
				u = newUpstream(to.URL, addr)
				// An address that has served under its name is not new.
				if len(served) > 0 && (!served[to.URL] || addr.IsValid() && was != nil && !slices.Contains(was, addr)) {
					fresh = append(fresh, u)
				}
			}
			u.setup.Store(&next.setup)
			// A busy connection never falls idle, so it would keep to an old address for good.
			if u.conns.Load() == nil || moved || retrust && u.url.Scheme == "https" {
				u.reconnect(p.dialerOf(u), s.trust)
			}
			next.upstreams, next.byName[u.name] = append(next.upstreams, u), u
		}
	}
	balancing := p.balancing(next)
	next.dialLimit = max(s.guard.Timeout.Connect, 30*time.Second) // The attempt gives up first.
	if n := len(next.upstreams); balancing.Failover && n > 1 || n > len(c.To) {
		// The dial gives up first, so that the attempt can go elsewhere.
		next.dialLimit = min(s.guard.Timeout.Connect/5*4, s.guard.Timeout.Attempt/2)
	}
	p.settings.Store(next)
	p.balancer.Update(balancing)
	for _, u := range fresh {
		p.balancer.RampUp(&u.Upstream)
	}
	for _, u := range old.upstreams {
		if next.byName[u.name] == nil {
			u.conns.Load().CloseIdleConnections()
		}
	}
	_ = p.checker.Update(next.checks()) // The policy has checked it.
}

func (p *pool) balancing(r *poolSettings) balance.Settings[*upstream] {
	c, guard := &r.config, &r.guard
	s := balance.Settings[*upstream]{Failover: !guard.DryRun && !guard.Retry.Off && guard.Retry.Attempts > 1, RampUp: c.RampUp.Over, Overloaded: r.overloaded}
	if c.Health.Path != "" {
		s.Healthy = func(u *upstream) bool { return p.checker.Healthy(u.name) }
	}
	if slices.ContainsFunc(c.To, func(to policyfile.Upstream) bool { return to.Weight != nil && *to.Weight > 0 }) {
		s.Weights = map[string]int{}
		for _, to := range c.To {
			s.Weights[to.URL] = to.Share()
		}
	}
	for _, u := range r.upstreams {
		s.Upstreams = append(s.Upstreams, &u.Upstream)
	}
	return s
}

func (r *poolSettings) checks() constantwork.CheckerConfig {
	h := r.config.Health
	c := constantwork.CheckerConfig{Period: h.Period, Timeout: h.Timeout, DownAfter: h.DownAfter, UpAfter: h.UpAfter}
	if h.Path != "" {
		for _, u := range r.upstreams {
			c.Targets = append(c.Targets, u.name)
		}
	}
	return c
}

func (p *pool) send(u *upstream, s *httpsend.Send, req *http.Request) (*http.Response, error) {
	u.edit(req)
	if p.Wire != nil {
		return p.Wire.Send(u.name, u.conns.Load(), s, req)
	}
	return u.conns.Load().Send(s, req)
}

type roundTripperFunc func(*http.Request) (*http.Response, error)

func (f roundTripperFunc) RoundTrip(req *http.Request) (*http.Response, error) { return f(req) }

func (p *pool) check(ctx context.Context, name string) error {
	r := p.settings.Load()
	u := r.byName[name]
	if u == nil {
		return errors.New("the upstream has been removed")
	}
	if p.Wire != nil {
		return p.Wire.Check(ctx, name)
	}
	client := &http.Client{Transport: roundTripperFunc(func(req *http.Request) (*http.Response, error) {
		req = req.Clone(ctx)
		req.Header.Set("User-Agent", "seawall-health-check")
		u.edit(req)
		return u.conns.Load().Get(req, r.guard.Timeout.Idle)
	})}
	origin, health := u.url.Scheme+"://"+u.url.Host, r.config.Health
	if health.GRPC {
		return rpc.CheckHealth(ctx, client.Transport, origin+health.Path, health.Service)
	}
	return constantwork.HTTPCheck(client)(ctx, origin+health.Path)
}

// run does the pool's background work until ctx ends.
func (p *pool) run(ctx context.Context) {
	var loops sync.WaitGroup
	first, cancel := context.WithTimeout(ctx, firstLookup)
	p.follow(first)
	cancel()
	// These fail only with the error of ctx.
	loops.Go(func() { _ = p.resolver.Run(ctx) })
	loops.Go(func() { _ = p.checker.Run(ctx) })
	every(ctx, tickPeriod, func(now time.Time) {
		p.follow(first) // That has ended, so no lookup is waited for.
		p.logChanges(now)
	})
	loops.Wait()
	p.settings.Load().closeIdle()
}

func (r *poolSettings) closeIdle() {
	for _, u := range r.upstreams {
		u.conns.Load().CloseIdleConnections()
	}
}

// follow makes the upstreams those that the names stand for now.
func (p *pool) follow(ctx context.Context) {
	addresses := p.lookUp(ctx)
	p.mu.Lock()
	defer p.mu.Unlock()
	if r := p.settings.Load(); !maps.EqualFunc(addresses, r.addresses, slices.Equal) {
		p.arrange(r.setup, addresses)
	}
}

// logChanges logs the upstreams that have changed state.
func (p *pool) logChanges(now time.Time) {
	for _, u := range p.settings.Load().upstreams {
		if aside := u.Aside(); aside != u.loggedAside && now.Sub(u.loggedAt) >= quietAfterState {
			if u.loggedAside, u.loggedAt = aside, now; aside {
				p.logger.Warn("upstream is failing", "upstream", u.name, "error", u.LastFailure())
			} else {
				p.logger.Info("upstream answers again", "upstream", u.name)
			}
		}
	}
}
