package proxy

import (
	"cmp"
	"fmt"
	"maps"
	"net/http"
	"slices"
	"sync/atomic"
	"time"

	"github.com/seawall-go/seawall/inbound"
	"github.com/seawall-go/seawall/internal/adapter/httpserver"
	"github.com/seawall-go/seawall/internal/call/observe"
	"github.com/seawall-go/seawall/internal/config/policyfile"
	"github.com/seawall-go/seawall/internal/hidden"
	"github.com/seawall-go/seawall/internal/proxy/telemetry"
	"github.com/seawall-go/seawall/outbound"
)

// A listener is one entry of the proxy list.
type listener struct {
	*server
	owner *Proxy // nil in a simulation
	cache lastGoodCache
	// degraded hears of each fallback that is served.
	degraded observe.List

	gate atomic.Pointer[inbound.Gate]
	// ownGate serves unless a policy file has the one that the listener names.
	ownGate *inbound.Gate
	version atomic.Pointer[version]
	closed  atomic.Bool
	serving bool // only Run and its reloads use it
}

// A version is a listener under one version of the policy. It never changes once it is in force.
type version struct {
	config   policyfile.Listener
	backends []*backend // that of its own upstreams first, if it has any
}

func (p *Proxy) newListener(c policyfile.Listener, descriptors share) (*listener, error) {
	s, err := listen(c, descriptors, p.logger)
	if err != nil {
		return nil, err
	}
	l := &listener{server: s, owner: p}
	l.version.Store(&version{})
	l.cache.now = time.Now
	l.ownGate, _ = inbound.New(inbound.Config{Name: cmp.Or(p.ownName(c.Inbound), s.address())}) // A name alone is never wrong.
	l.ownGate.Observe(p.logState)
	l.ownGate.Observe(p.observers.Emit)
	l.degraded.Add(p.observers.Emit)
	return l, nil
}

// ownName returns the name for a listener's own gate or guard. With no file, its own are the ones that it names.
func (p *Proxy) ownName(named string) string {
	if p.set == nil {
		return named
	}
	return ""
}

func (l *listener) backends() []*backend { return l.version.Load().backends }

// close cuts off the requests under way, which must not then be taken for those of clients that left.
func (l *listener) close() {
	l.closed.Store(true)
	l.server.close()
}

// outgoing reports whether l names a guard and no gate, as one for a service's own calls does.
func (l *listener) outgoing() bool {
	c := l.version.Load().config
	return c.Inbound == "" && slices.ContainsFunc(c.Services(), func(b policyfile.Backend) bool { return b.Outbound != "" })
}

// prepare does all that can fail, and returns what puts c, an entry of file, in force.
func (l *listener) prepare(file *policyfile.File, c policyfile.Listener) (commit func(), err error) {
	var identity *certificate
	if c.TLS.Cert != "" {
		if identity, err = loadCertificate(c.TLS.Cert, c.TLS.Key, l.logger); err != nil {
			return nil, err
		}
	}
	unmatched, err := loadEdits(c.ResponseHeaders)
	if err != nil {
		return nil, err
	}
	gateConfig, _, err := file.PoliciesOf(c, l.address())
	if err != nil {
		return nil, err
	}
	services := c.Services()
	setups := make([]setup, len(services))
	for i, s := range services {
		guard, err := file.GuardOf(s.Service, gateConfig, "")
		if err == nil {
			setups[i], err = loadSetup(c, s.Service, guard, l.logger)
		}
		if err != nil && s.Match != "" {
			return nil, fmt.Errorf("the backend %s: %w", s.Match, err)
		} else if err != nil {
			return nil, err
		}
	}
	return func() {
		gateConfig.Name = "" // The configs are resolved, so without their names they are not wrong.
		_ = l.ownGate.Update(gateConfig)
		gate, guards := l.ownGate, map[string]*outbound.Guard{}
		if set := l.owner.set; set != nil { // Asking by name would keep later files from dropping that name.
			gate, guards = cmp.Or(maps.Collect(set.Gates())[c.Inbound], gate), maps.Collect(set.Guards())
		}
		l.identity.Store(identity)
		l.recorder.Store(&telemetry.Recorder{Outputs: l.owner.outputs, Listener: l.address(), Closed: &l.closed, TrustedProxies: hidden.Of(gate).Config().TrustedProxies})
		gone, next := map[string]*backend{}, &version{config: c}
		for _, b := range l.backends() {
			gone[b.match] = b
		}
		for i, s := range services {
			b := gone[s.Match]
			if delete(gone, s.Match); b == nil {
				b = l.newBackend(s.Match, l.owner.ownName(s.Outbound))
			}
			setups[i].guard.Name = ""
			_ = b.ownGuard.Update(setups[i].guard)
			hidden.Of(b.ownGuard).AllowFaults(file.Admin.AllowFaults)
			b.guard.Store(cmp.Or(guards[s.Outbound], b.ownGuard))
			setups[i].overloaded = overloadOf(gate, b.guard.Load())
			b.pool.update(setups[i])
			next.backends = append(next.backends, b)
		}
		l.handle(l.newHandler(next, gate, setups, unmatched))
		for _, b := range gone {
			b.stop()
		}
	}, nil
}

// newHandler puts v and gate in force, and returns the way of the listener's requests:
//
//	edits of headers > fallback > gate > router > site
func (l *listener) newHandler(v *version, gate *inbound.Gate, setups []setup, unmatched headerEdits) http.Handler {
	l.gate.Store(gate)
	l.version.Store(v)
	if len(v.config.Fallbacks) == 0 { // Nothing would withdraw what is kept.
		l.cache.resize(0)
	} else {
		l.cache.resize(v.config.LastGoodBytes)
	}
	t := &router{sites: map[string]*site{}}
	for i, b := range v.backends {
		t.add(b.match, newSite(setups[i], gate, b))
	}
	gated := httpserver.New(gate, t.handler(), httpserver.Options{Relay: true, ClientKey: v.backends[0].pool.ClientKey, KeySpace: t.keySpace})
	return withEdits(withFallbacks(gated, v.config.Fallbacks, l), t, unmatched)
}
