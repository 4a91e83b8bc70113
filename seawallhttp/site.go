package seawallhttp

import (
	"cmp"
	"net/http"
	"net/netip"
	"slices"
	"strings"

	"github.com/seawall-go/seawall/idempotency"
	"github.com/seawall-go/seawall/inbound"
	"github.com/seawall-go/seawall/internal/route"
)

// A site is a gate's settings, compiled for HTTP.
type site struct {
	config *inbound.Config
	table  route.Table
	routes map[string]*siteRoute
	other  siteRoute
}

type siteRoute struct {
	match       string
	exempt      bool
	keyHeader   string              // that names the client, if any
	keyless     bool                // all clients count as one
	idempotency *idempotency.Config // nil if keys are ignored
}

func compile(config *inbound.Config) *site {
	s := &site{config: config, routes: make(map[string]*siteRoute)}
	s.other.setKey(config.RateLimit.Key)
	s.other.idempotency = config.Idempotency
	for _, r := range config.Routes {
		compiled := s.other
		compiled.match, compiled.exempt = r.Match, r.Exempt
		if r.RateLimit.Key != "" {
			compiled.setKey(r.RateLimit.Key)
		}
		compiled.idempotency = cmp.Or(r.Idempotency, config.Idempotency)
		_ = s.table.Add(r.Match) // The gate has checked it.
		s.routes[r.Match] = &compiled
	}
	return s
}

func (r *siteRoute) setKey(key string) {
	r.keyHeader, r.keyless = "", key == "none"
	if name, ok := strings.CutPrefix(key, "header:"); ok {
		r.keyHeader = http.CanonicalHeaderKey(name)
	}
}

func (s *site) route(r *http.Request) *siteRoute {
	if len(s.routes) == 0 {
		return &s.other
	}
	match, exact := s.table.Match(r)
	// The handler may read /admin/../healthz otherwise than we do.
	if found := s.routes[match]; found != nil && (exact || !found.exempt) {
		return found
	}
	return &s.other
}

// client returns the key of the request's client.
func (s *site) client(r *http.Request, route *siteRoute, custom func(*http.Request) string) string {
	var key string
	switch {
	case route.keyless:
		return ""
	case custom != nil:
		key = custom(r)
	case route.keyHeader != "":
		key = first(r.Header, route.keyHeader)
	default:
		return s.address(r)
	}
	if key == "" {
		// No header can hold a NUL, so nobody can name another's address as a key.
		return "\x00" + s.address(r)
	}
	return key
}

// address returns the client's address or, for IPv6, its /64, all of which one client may hold.
func (s *site) address(r *http.Request) string {
	addr, ok := parseAddress(r.RemoteAddr)
	switch {
	case !ok:
		return r.RemoteAddr
	case holds(s.config.TrustedProxies, addr):
		addr = s.forwardedFor(r, addr)
	case addr.Is4() && r.RemoteAddr[0] != '[':
		host, _, _ := strings.Cut(r.RemoteAddr, ":")
		return host
	}
	if addr.Is4() {
		return addr.String()
	}
	return netip.PrefixFrom(addr, 64).Masked().String()
}

// forwardedFor follows X-Forwarded-For from its end, for as long as a trusted
// proxy wrote it. What stands before that is whatever the client sent.
func (s *site) forwardedFor(r *http.Request, addr netip.Addr) netip.Addr {
	for _, hops := range slices.Backward(r.Header["X-Forwarded-For"]) {
		for hops != "" {
			comma := strings.LastIndexByte(hops, ',')
			hop, ok := parseAddress(strings.TrimSpace(hops[comma+1:]))
			if !ok {
				return addr
			}
			if addr, hops = hop, hops[:max(comma, 0)]; !holds(s.config.TrustedProxies, addr) {
				return addr
			}
		}
	}
	return addr
}

func (s *site) trustsPeer(r *http.Request) bool {
	addr, ok := parseAddress(r.RemoteAddr)
	return ok && holds(s.config.TrustedPeers, addr)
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
