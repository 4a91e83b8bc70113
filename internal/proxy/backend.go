package proxy

import (
	"cmp"
	"crypto/tls"
	"errors"
	"log/slog"
	"net/http"
	"strings"
	"sync/atomic"

	"github.com/seawall-go/seawall/inbound"
	"github.com/seawall-go/seawall/internal/check/route"
	"github.com/seawall-go/seawall/internal/config/policyfile"
	"github.com/seawall-go/seawall/internal/env"
	"github.com/seawall-go/seawall/internal/hidden"
	"github.com/seawall-go/seawall/internal/proxy/telemetry"
	"github.com/seawall-go/seawall/outbound"
)

// A backend is one service behind a listener. It outlives reloads that keep its pattern.
type backend struct {
	match string // empty for the listener's own upstreams
	name  string // of its pool and of its own guard
	pool  *pool
	guard atomic.Pointer[outbound.Guard]
	// ownGuard serves unless a policy file has the one that the backend names.
	ownGuard *outbound.Guard
	// stop ends the pool's background work. It is nil until that begins.
	stop func()
}

// newBackend names its own guard after itself, unless it is given a name for that.
func (l *listener) newBackend(match, guard string) *backend {
	b, logger := &backend{match: match, name: l.address()}, l.logger
	if match != "" {
		b.name, logger = b.name+"@"+strings.Join(strings.Fields(match), "_"), logger.With("backend", match)
	}
	b.pool = newPool(b.name, logger, Surroundings{Env: env.New(nil)}, l.owner.backends.Lookup)
	b.ownGuard, _ = outbound.New(outbound.Config{Name: cmp.Or(guard, b.name)}) // A name alone is never wrong.
	b.ownGuard.Observe(l.owner.logState)
	for _, part := range [...]observable{b.ownGuard, b.pool.resolver, b.pool.checker} {
		part.Observe(l.owner.observers.Emit)
	}
	return b
}

// A setup is a backend's settings, with all that they name read from files and the environment.
type setup struct {
	// config is the listener's, with the backend's service in place of its own.
	config            policyfile.Listener
	guard             outbound.Config
	trust             *tls.Config
	request, response headerEdits
	overloaded        func() bool // nil until the gate and the guard are known
}

// overloadOf returns a function that reports whether the gate or the guard has run out of room.
func overloadOf(gate *inbound.Gate, guard *outbound.Guard) func() bool {
	return func() bool { return hidden.Of(gate).Overloaded() || hidden.Of(guard).Full() }
}

func loadSetup(c policyfile.Listener, s policyfile.Service, guard outbound.Config, logger *slog.Logger) (setup, error) {
	trust, trustErr := loadTrust(s.UpstreamTLS, logger)
	request, requestErr := loadEdits(c.RequestHeaders, s.RequestHeaders)
	response, responseErr := loadEdits(c.ResponseHeaders, s.ResponseHeaders)
	c.Service = s
	return setup{config: c, guard: guard, trust: trust, request: request, response: response}, errors.Join(trustErr, requestErr, responseErr)
}

// A router hands each request to the site of its backend.
type router struct {
	table route.Table
	sites map[string]*site // by pattern
}

func (t *router) add(match string, s *site) {
	if t.sites[match] = s; match != "" {
		_ = t.table.Add(match) // The policy has checked it.
	}
}

// find returns nil if no backend matches r, and the listener has no upstreams of its own.
func (t *router) find(r *http.Request) *site {
	match, _ := t.table.Match(r)
	return t.sites[match]
}

var errNoBackend = errors.New("no backend serves this host and path")

// ServeHTTP implements [http.Handler].
func (t *router) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	match, _ := t.table.Match(r)
	if s := t.sites[match]; s != nil {
		telemetry.EntryOf(w).Reached(match)
		s.ServeHTTP(w, r)
	} else {
		telemetry.EntryOf(w).Declined("no_backend", errNoBackend)
		http.Error(w, errNoBackend.Error(), http.StatusNotFound)
	}
}

// keySpace keeps one host's stored responses from answering for another. A fingerprint covers only the path.
func (t *router) keySpace(r *http.Request) string {
	match, _ := t.table.Match(r)
	return route.Host(match)
}

// handler leaves the router out if it has no choice to make.
func (t *router) handler() http.Handler {
	if only := t.sites[""]; only != nil && len(t.sites) == 1 {
		return only
	}
	return t
}
