package proxy

import (
	"maps"
	"net/http"
	"time"

	"github.com/seawall-go/seawall/admin"
	"github.com/seawall-go/seawall/internal/config/policyfile"
	"github.com/seawall-go/seawall/internal/hidden"
	"github.com/seawall-go/seawall/internal/proxy/telemetry"
)

func adminListener(c policyfile.Admin) policyfile.Listener {
	return policyfile.Listener{Listen: c.Listen, HeaderTimeout: 5 * time.Second, IdleTimeout: 30 * time.Second, MaxHeaderBytes: 16 << 10, MaxConnections: 1000}
}

// adminHandler shows the gates and guards of the listeners and of the file, as they are now.
func (p *Proxy) adminHandler(token string) http.Handler {
	gates, guards := maps.Collect(ownPolicies{p}.Gates()), maps.Collect(ownPolicies{p}.Guards())
	if p.set != nil {
		maps.Insert(gates, p.set.Gates())
		maps.Insert(guards, p.set.Guards())
	}
	config := admin.Config{Gates: maps.All(gates), Guards: maps.All(guards), Metrics: p.metrics, Ready: p.ready.Load, Token: token}
	*hidden.Of(&config) = p.state
	return admin.Handler(config)
}

// watch starts to measure the policies, and returns the handler for Prometheus.
func (p *Proxy) watch() (http.Handler, telemetry.Meter, error) {
	policies := []observable{ownPolicies{p}}
	if p.set != nil {
		policies = append(policies, p.set)
	}
	return p.backends.Metrics(policies, p.figures)
}

type listenerState struct {
	Listen        string
	Upstreams     []upstreamState
	LastGoodBytes int
	// IdleClosed counts the clients that were closed for want of file descriptors.
	Clients    int
	IdleClosed int64
}

type logState struct{ Dropped int64 }

type upstreamState struct {
	URL string
	// Backend is the pattern of its backend, or empty for the listener's own upstreams.
	Backend string
	// Healthy is what health checks say, and Aside what requests do.
	Healthy, Aside bool
	InFlight       int64
	LastFailure    error
}

func (p *Proxy) state() map[string]any {
	var listeners []listenerState
	for _, l := range p.current() {
		listeners = append(listeners, l.state())
	}
	sections := map[string]any{
		"proxy": listeners, "log": logState{telemetry.DroppedBy(p.logger)}, "access_log": logState{p.outputs.Log.Dropped()}, "spans": logState{p.outputs.SpansDropped()},
	}
	if p.set != nil {
		sections["reload"] = p.set.Stats()
	}
	return sections
}

func (l *listener) state() listenerState {
	s := listenerState{Listen: l.address(), LastGoodBytes: l.cache.size(), Clients: l.socket.connected(), IdleClosed: l.socket.idleClosed.Load()}
	for _, b := range l.backends() {
		for _, u := range b.pool.settings.Load().upstreams {
			s.Upstreams = append(s.Upstreams, upstreamState{u.name, b.match, b.pool.balancer.Passes(&u.Upstream), u.Aside(), u.Load(), u.LastFailure()})
		}
	}
	return s
}
