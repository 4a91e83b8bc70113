package proxy

import (
	"cmp"
	"iter"
	"maps"
	"net/http"
	"sync/atomic"
	"time"

	"github.com/seawall-go/seawall"
	"github.com/seawall-go/seawall/inbound"
	"github.com/seawall-go/seawall/internal/call/observe"
	"github.com/seawall-go/seawall/internal/config/policyfile"
	"github.com/seawall-go/seawall/internal/env"
	"github.com/seawall-go/seawall/internal/hidden"
	"github.com/seawall-go/seawall/internal/proxy/telemetry"
	"github.com/seawall-go/seawall/outbound"
	"github.com/seawall-go/seawall/policy"
)

// A listener is one entry of the proxy list.
type listener struct {
	*server
	outputs *telemetry.Outputs
	pool    *pool
	cache   lastGoodCache
	// degraded hears of each fallback that is served.
	degraded observe.List

	// These serve unless a policy file has the ones that the listener names.
	ownGate  *inbound.Gate
	ownGuard *outbound.Guard

	gate  atomic.Pointer[inbound.Gate]
	guard atomic.Pointer[outbound.Guard]
}

func (p *Proxy) newListener(c policyfile.Listener, descriptors share) (*listener, error) {
	s, err := listen(c, descriptors, p.logger)
	if err != nil {
		return nil, err
	}
	l := &listener{server: s, outputs: &p.outputs, pool: newPool(s.address(), s.logger, Surroundings{Env: env.New(nil)}, nil)}
	l.cache.now = time.Now
	gate, guard := s.address(), s.address()
	if p.set == nil { // Its own are then the ones that it names.
		gate, guard = cmp.Or(c.Inbound, gate), cmp.Or(c.Outbound, guard)
	}
	// A name alone is never wrong.
	l.ownGate, _ = inbound.New(inbound.Config{Name: gate})
	l.ownGuard, _ = outbound.New(outbound.Config{Name: guard})
	l.Observe(p.logState)
	return l, nil
}

// Observe adds an observer of what the file's set does not hold: l's fallbacks, and its own gate and guard.
func (l *listener) Observe(observer seawall.Observer) {
	l.ownGate.Observe(observer)
	l.ownGuard.Observe(observer)
	l.degraded.Add(observer)
}

// Gates lists l's own gate, while that serves.
func (l *listener) Gates() iter.Seq2[string, *inbound.Gate] {
	return func(yield func(string, *inbound.Gate) bool) {
		if l.gate.Load() == l.ownGate {
			yield(l.ownGate.Config().Name, l.ownGate)
		}
	}
}

// Guards lists l's own guard, while that serves.
func (l *listener) Guards() iter.Seq2[string, *outbound.Guard] {
	return func(yield func(string, *outbound.Guard) bool) {
		if l.guard.Load() == l.ownGuard {
			yield(l.ownGuard.Config().Name, l.ownGuard)
		}
	}
}

// outgoing reports whether l names a guard and no gate, as one for a service's own calls does.
func (l *listener) outgoing() bool {
	c := l.pool.settings.Load().config
	return c.Inbound == "" && c.Outbound != ""
}

// prepare does all that can fail, and returns what puts c, an entry of file, in force.
func (l *listener) prepare(file *policyfile.File, c policyfile.Listener, set *policy.Set) (commit func(), err error) {
	var identity *certificate
	if c.TLS.Cert != "" {
		if identity, err = loadCertificate(c.TLS.Cert, c.TLS.Key, l.logger); err != nil {
			return nil, err
		}
	}
	trust, err := loadTrust(c.UpstreamTLS, l.logger)
	if err != nil {
		return nil, err
	}
	gateConfig, guardConfig, err := file.PoliciesOf(c, l.address())
	if err != nil {
		return nil, err
	}
	return func() {
		// Both configs are resolved, so without their names they are not wrong.
		gateConfig.Name, guardConfig.Name = "", ""
		_ = l.ownGate.Update(gateConfig)
		_ = l.ownGuard.Update(guardConfig)
		hidden.Of(l.ownGuard).AllowFaults(file.Admin.AllowFaults)
		gate, guard := l.ownGate, l.ownGuard
		if set != nil { // Asking by name would keep later files from dropping that name.
			gate = cmp.Or(maps.Collect(set.Gates())[c.Inbound], gate)
			guard = cmp.Or(maps.Collect(set.Guards())[c.Outbound], guard)
		}
		l.identity.Store(identity)
		l.recorder.Store(&telemetry.Recorder{Outputs: *l.outputs, Listener: l.address(), TrustedProxies: hidden.Of(gate).Config().TrustedProxies})
		l.pool.update(c, guardConfig, trust)
		l.handle(l.newHandler(c, gate, guard))
	}, nil
}

// newHandler puts gate and guard in force, and returns the way of the listener's requests.
func (l *listener) newHandler(c policyfile.Listener, gate *inbound.Gate, guard *outbound.Guard) http.Handler {
	l.gate.Store(gate)
	l.guard.Store(guard)
	if len(c.Fallbacks) == 0 { // Nothing would withdraw what is kept.
		l.cache.resize(0)
	} else {
		l.cache.resize(c.LastGoodBytes)
	}
	return withFallbacks(newSite(c, gate, guard, l.pool), c.Fallbacks, l)
}
