// Package httpserver passes HTTP requests through a gate, for package seawallhttp and for the proxy.
package httpserver

import (
	"net/http"
	"strings"

	"github.com/seawall-go/seawall/inbound"
	"github.com/seawall-go/seawall/internal/adapter/header"
	"github.com/seawall-go/seawall/internal/adapter/routing"
	"github.com/seawall-go/seawall/internal/call/deadline"
	"github.com/seawall-go/seawall/internal/call/once"
	"github.com/seawall-go/seawall/internal/hidden"
)

// Options are those that package seawallhttp describes, and the proxy's.
type Options struct {
	ClientKey, KeyScope func(*http.Request) string
	// KeySpace names the service that a request is for, if the gate stands before several. Each has its own idempotency keys.
	KeySpace func(*http.Request) string
	// Relay times a request from the end of its body to the response's headers,
	// and bodies by silence.
	Relay bool
}

// New returns the handler.
func New(gate *inbound.Gate, next http.Handler, options Options) http.Handler {
	return &handler{gate: gate, next: next, options: options, sites: routing.Follow(gate)}
}

// WorkOf returns the work of the request that w answers, or nil if its route is exempt.
func WorkOf(w http.ResponseWriter) deadline.Work {
	if gated, ok := unwrapTo[*response](w); ok {
		return gated.work
	}
	return nil
}

type handler struct {
	gate    *inbound.Gate
	next    http.Handler
	options Options
	sites   *routing.Source
}

// ServeHTTP implements [http.Handler].
func (h *handler) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	route := h.sites.Current().Route(func() *http.Request { return r })
	witness := WitnessOf(w)
	if witness != nil {
		witness.Routed(route.Match)
	}
	if route.Exempt {
		h.next.ServeHTTP(w, r)
		return
	}
	resp := &response{w: w, relay: h.options.Relay, call: callOf(r)}
	fields := header.HTTP(r.Header)
	resp.exchange.Call, resp.exchange.Trusted = fields.Hints(), route.Trusts(r.RemoteAddr)
	var custom func() string
	if h.options.ClientKey != nil {
		custom = func() string { return h.options.ClientKey(r) }
	}
	request := inbound.Request{Route: route.Match, Kind: h.kind(route.Match, r, resp.call != nil), Client: route.Client(r.RemoteAddr, fields, custom)}
	if witness != nil {
		witness.Gated(request.Client, &resp.exchange)
	}
	next := h.next
	if resp.exchange.Keyed = route.NeedsClaim(fields) && !header.IsSafe(r.Method); resp.exchange.Keyed {
		next = &keyed{handler: h, route: route, w: resp, client: request.Client}
	}

	err := hidden.Of(h.gate).Serve(r.Context(), request, &resp.exchange, func(work once.Admitted) error {
		return resp.serve(work, next, r)
	})
	if err != nil && resp.status == 0 {
		resp.fail(err)
	}
	if resp.exchange.Declined() {
		declineOutside(w, resp.status)
	}
}

// longestMethod bounds the path of an RPC that is the name of its kind.
const longestMethod = 100

// kind names the work of r. The handler may stand before a mux, or within one.
func (h *handler) kind(declared string, r *http.Request, isRPC bool) string {
	pattern := r.Pattern
	if mux, ok := h.next.(*http.ServeMux); ok {
		if _, pattern = mux.Handler(r); pattern == "" {
			return "" // Whatever is not found is one kind of work.
		}
	}
	if strings.HasSuffix(pattern, "*") { // That is how chi spells all paths below one.
		pattern = ""
	}
	var method string
	if isRPC && len(r.URL.Path) <= longestMethod && !strings.Contains(r.URL.Path, " ") {
		method = r.URL.Path
	}
	return routing.Kind(r.Method, r.URL.Path, pattern, declared, method)
}
