// Package routing compiles a gate's settings for its adapters: which route a request
// takes, who its client is and whether it is trusted.
package routing

import (
	"cmp"
	"net"
	"net/http"
	"net/netip"
	"slices"
	"strings"
	"sync"
	"sync/atomic"

	"github.com/seawall-go/seawall/idempotency"
	"github.com/seawall-go/seawall/inbound"
	"github.com/seawall-go/seawall/internal/adapter/header"
	"github.com/seawall-go/seawall/internal/check/route"
	"github.com/seawall-go/seawall/internal/hidden"
)

// A Source follows a gate's updates.
type Source struct {
	gate      *inbound.Gate
	site      atomic.Pointer[Site]
	compiling sync.Mutex
}

// Follow returns the source of gate's sites.
func Follow(gate *inbound.Gate) *Source {
	s := &Source{gate: gate}
	s.site.Store(compile(hidden.Of(s.gate).Config()))
	return s
}

// Current compiles the gate's settings after an update. One request does that,
// and the others go on with the old ones meanwhile.
func (s *Source) Current() *Site {
	if s.site.Load().config != hidden.Of(s.gate).Config() && s.compiling.TryLock() {
		defer s.compiling.Unlock()
		s.site.Store(compile(hidden.Of(s.gate).Config()))
	}
	return s.site.Load()
}

// A Site is one version of a gate's settings.
type Site struct {
	config *inbound.Config
	table  route.Table
	routes map[string]*Route
	other  Route
}

// A Route is the settings of the requests that one pattern matches, or that none does.
type Route struct {
	Match       string
	Exempt      bool
	Idempotency *idempotency.Config // nil if keys are ignored

	config    *inbound.Config
	keyHeader header.Name // that names the client, if any
	dryRun    bool
	keyless   bool // all clients count as one
}

func compile(config *inbound.Config) *Site {
	s := &Site{config: config, routes: make(map[string]*Route)}
	s.other = Route{Idempotency: config.Idempotency, config: config, dryRun: config.DryRun}
	s.other.setKey(config.RateLimit.Key)
	for _, r := range config.Routes {
		compiled := s.other
		compiled.Match, compiled.Exempt, compiled.dryRun = r.Match, r.Exempt, config.DryRun || r.DryRun
		if r.RateLimit.Key != "" {
			compiled.setKey(r.RateLimit.Key)
		}
		compiled.Idempotency = cmp.Or(r.Idempotency, config.Idempotency)
		_ = s.table.Add(r.Match) // The gate has checked it.
		s.routes[r.Match] = &compiled
	}
	return s
}

func (r *Route) setKey(key string) {
	r.keyHeader, r.keyless = header.Name{}, key == "none"
	if name, ok := strings.CutPrefix(key, "header:"); ok {
		r.keyHeader = header.Named(name)
	}
}

// Route returns the route of the HTTP request that describe returns. It calls
// that only if there is a choice.
func (s *Site) Route(describe func() *http.Request) *Route {
	if len(s.routes) == 0 {
		return &s.other
	}
	match, exact := s.table.Match(describe())
	// The handler may read /admin/../healthz otherwise than we do.
	if found := s.routes[match]; found != nil && (exact || !found.Exempt) {
		return found
	}
	return &s.other
}

// Client returns the key of the client whose request came from remote. Custom
// names it in place of the settings, unless it is nil.
func (r *Route) Client(remote string, fields header.Fields, custom func() string) string {
	var key string
	switch {
	case r.keyless:
		return ""
	case custom != nil:
		key = custom()
	case r.keyHeader != header.Name{}:
		key = fields.First(r.keyHeader)
	default:
		return r.address(remote, fields)
	}
	if key == "" {
		// No header can hold a NUL, so nobody can name another's address as a key.
		return "\x00" + r.address(remote, fields)
	}
	return key
}

// address returns the client's address or, for IPv6, its /64, all of which one client may hold.
func (r *Route) address(remote string, fields header.Fields) string {
	addr, ok := parseAddress(remote)
	switch {
	case !ok:
		return remote
	case holds(r.config.TrustedProxies, addr):
		addr = followForwardedFor(r.config.TrustedProxies, fields, addr)
	case addr.Is4() && remote[0] != '[':
		host, _, _ := strings.Cut(remote, ":")
		return host
	}
	if addr.Is4() {
		return addr.String()
	}
	return netip.PrefixFrom(addr, 64).Masked().String()
}

// ClientAddress returns the address of the client whose request came from remote, perhaps through trusted proxies.
func ClientAddress(trusted []netip.Prefix, remote string, fields header.Fields) string {
	if ComesFrom(trusted, remote) {
		addr, _ := parseAddress(remote)
		return followForwardedFor(trusted, fields, addr).String()
	}
	host, _, _ := net.SplitHostPort(remote) // It is that of a socket.
	return host
}

var forwardedFor = header.Named("X-Forwarded-For")

// followForwardedFor follows X-Forwarded-For from its end, for as long as a trusted
// proxy wrote it. What stands before that is whatever the client sent.
func followForwardedFor(trusted []netip.Prefix, fields header.Fields, addr netip.Addr) netip.Addr {
	for _, hops := range slices.Backward(fields.Values(forwardedFor)) {
		for hops != "" {
			comma := strings.LastIndexByte(hops, ',')
			hop, ok := parseAddress(strings.TrimSpace(hops[comma+1:]))
			if !ok {
				return addr
			}
			if addr, hops = hop, hops[:max(comma, 0)]; !holds(trusted, addr) {
				return addr
			}
		}
	}
	return addr
}

// Trusts reports whether remote is one of the trusted peers.
func (r *Route) Trusts(remote string) bool { return ComesFrom(r.config.TrustedPeers, remote) }

// ComesFrom reports whether remote, an address with or without a port, is in one of the ranges.
func ComesFrom(ranges []netip.Prefix, remote string) bool {
	if len(ranges) == 0 {
		return false
	}
	addr, ok := parseAddress(remote)
	return ok && holds(ranges, addr)
}

// parseAddress reads an address with or without a port.
func parseAddress(text string) (netip.Addr, bool) {
	withPort, err := netip.ParseAddrPort(text)
	addr := withPort.Addr()
	if err != nil {
		addr, err = netip.ParseAddr(strings.Trim(text, "[]"))
	}
	return addr.Unmap().WithZone(""), err == nil
}

func holds(ranges []netip.Prefix, addr netip.Addr) bool {
	return slices.ContainsFunc(ranges, func(p netip.Prefix) bool { return p.Contains(addr) })
}
