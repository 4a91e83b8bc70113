package proxy

import (
	"context"
	"crypto/tls"
	"errors"
	"log/slog"
	"net"
	"net/http"
	"net/netip"
	"net/url"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/seawall-go/seawall/constantwork"
	"github.com/seawall-go/seawall/internal/adapter/balance"
	"github.com/seawall-go/seawall/internal/adapter/httpsend"
	"github.com/seawall-go/seawall/internal/adapter/rpc"
	"github.com/seawall-go/seawall/internal/config/policyfile"
	"github.com/seawall-go/seawall/internal/env"
	"github.com/seawall-go/seawall/outbound"
)

// A pool keeps the upstreams of one listener, their health and their addresses.
type pool struct {
	Surroundings
	logger   *slog.Logger
	resolver *constantwork.Resolver
	checker  *constantwork.Checker
	dial     dialFunc
	settings atomic.Pointer[poolSettings]
	balancer *balance.Balancer[*upstream]

	mu sync.Mutex // orders updates and ticks
}

// poolSettings never change once they are in force.
type poolSettings struct {
	config    policyfile.Listener
	upstreams []*upstream
	byName    map[string]*upstream
	trust     *tls.Config
	dialLimit time.Duration
	idleLimit time.Duration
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
	p.checker.Observe(logStates(logger, "health"))
	p.dial = p.resolver.Dialer(func(ctx context.Context, network, address string) (net.Conn, error) {
		dialer := net.Dialer{Timeout: p.settings.Load().dialLimit}
		return dialer.DialContext(ctx, network, address)
	})
	return p
}

// update puts resolved settings in force. Upstreams that stay keep their state.
func (p *pool) update(c policyfile.Listener, guard outbound.Config, trust *tls.Config) {
	p.mu.Lock()
	defer p.mu.Unlock()
	old := p.settings.Load()
	next := &poolSettings{
		config: c, trust: trust, idleLimit: guard.Timeout.Idle, byName: make(map[string]*upstream),
		dialLimit: max(guard.Timeout.Connect, 30*time.Second), // The attempt gives up first.
	}
	balancing := balance.Settings[*upstream]{Failover: !guard.DryRun && !guard.Retry.Off && guard.Retry.Attempts > 1}
	if c.Health.Path != "" {
		balancing.Healthy = func(u *upstream) bool { return p.checker.Healthy(u.name) }
	}
	if balancing.Failover && len(c.To) > 1 { // The dial gives up first, so that the attempt can go elsewhere.
		next.dialLimit = min(guard.Timeout.Connect/5*4, guard.Timeout.Attempt/2)
	}
	// An edit of something else must not cost every connection a new handshake.
	retrust := old.trust == nil || c.UpstreamTLS != old.config.UpstreamTLS || !trust.RootCAs.Equal(old.trust.RootCAs)
	for _, name := range c.To {
		u := old.byName[name]
		if u == nil {
			u = &upstream{name: name}
			u.Target = u
			if u.url, _ = url.Parse(name); u.url.Scheme == "h2c" { // The policy has checked it.
				u.url.Scheme = "http"
			}
		}
		if u.conns.Load() == nil || retrust && u.url.Scheme == "https" {
			u.reconnect(p.dial, trust)
		}
		next.upstreams, next.byName[name] = append(next.upstreams, u), u
		balancing.Upstreams = append(balancing.Upstreams, &u.Upstream)
	}
	p.balancer.Update(balancing)
	p.settings.Store(next)
	for _, u := range old.upstreams {
		if next.byName[u.name] == nil {
			u.conns.Load().CloseIdleConnections()
		}
	}

	h := c.Health
	health := constantwork.CheckerConfig{Period: h.Period, Timeout: h.Timeout, DownAfter: h.DownAfter, UpAfter: h.UpAfter}
	if h.Path != "" {
		health.Targets = c.To
	}
	// The policy has checked both.
	_ = p.checker.Update(health)
	_ = p.resolver.Update(constantwork.ResolverConfig{Period: c.DNS.Period, Timeout: c.DNS.Timeout, MaxAge: c.DNS.MaxAge})
}

func (p *pool) send(u *upstream, s *httpsend.Send, req *http.Request) (*http.Response, error) {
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
		req.Host = r.config.Host
		req.Header.Set("User-Agent", "seawall-health-check")
		return u.conns.Load().Get(req, r.idleLimit)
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
	// These fail only with the error of ctx.
	loops.Go(func() { _ = p.resolver.Run(ctx) })
	loops.Go(func() { _ = p.checker.Run(ctx) })
	every(ctx, tickPeriod, p.tick)
	loops.Wait()
	p.settings.Load().closeIdle()
}

func (r *poolSettings) closeIdle() {
	for _, u := range r.upstreams {
		u.conns.Load().CloseIdleConnections()
	}
}

// tick follows names that have moved, and logs upstreams that have changed state.
func (p *pool) tick(now time.Time) {
	p.mu.Lock()
	defer p.mu.Unlock()
	known := make(map[string][]netip.Addr)
	for _, name := range p.resolver.Stats().Hosts {
		known[name.Host] = slices.SortedFunc(slices.Values(name.Addrs), netip.Addr.Compare)
	}
	r := p.settings.Load()
	for _, u := range r.upstreams {
		// A busy connection never falls idle, so it would keep to an old address for good.
		if addrs := known[strings.ToLower(u.url.Hostname())]; addrs != nil && !slices.Equal(addrs, u.addrs) {
			u.reconnect(p.dial, r.trust)
			u.addrs = addrs
		}
		if aside := u.Aside(); aside != u.loggedAside && now.Sub(u.loggedAt) >= quietAfterState {
			if u.loggedAside, u.loggedAt = aside, now; aside {
				p.logger.Warn("upstream is failing", "upstream", u.name, "error", u.LastFailure())
			} else {
				p.logger.Info("upstream answers again", "upstream", u.name)
			}
		}
	}
}
