package seawallhttp

import (
	"context"
	"net/http"
	"sync"
	"sync/atomic"

	"github.com/seawall-go/seawall/inbound"
	"github.com/seawall-go/seawall/internal/httpopt"
)

// Handler returns a handler that passes every request through gate on its way to
// next, or to [http.DefaultServeMux] if that is nil.
//
// A request that is rate limited gets 429, one that is shed gets 503, and one
// whose time ran out before next had an answer gets 504, each with an
// application/problem+json body. The deadline ends the request's context and cuts
// off a stalled read or write, but next is always waited for, and a late success
// is still sent. Nothing is added to a response that has begun.
//
// Where the gate has Idempotency, a request with an Idempotency-Key runs once, also
// if its client leaves. Its response is held back until it is stored, and repeats get it.
//
// A text/event-stream response or a hijacked connection is a stream, as is a
// request on a route marked as one: it is timed only by its silences. After a
// hijack, ServeHTTP returns when the connection has been closed.
func Handler(gate *inbound.Gate, next http.Handler, options ...HandlerOption) http.Handler {
	if next == nil {
		next = http.DefaultServeMux
	}
	h := &handler{gate: gate, next: next}
	for _, option := range options {
		option(&h.options)
	}
	h.site.Store(compile(gate.Config()))
	return h
}

type handler struct {
	gate      *inbound.Gate
	next      http.Handler
	options   httpopt.Handler
	site      atomic.Pointer[site]
	compiling sync.Mutex
}

// currentSite compiles the gate's settings after an update. One request does
// that, and the others go on with the old ones meanwhile.
func (h *handler) currentSite() *site {
	if h.site.Load().config != h.gate.Config() && h.compiling.TryLock() {
		defer h.compiling.Unlock()
		h.site.Store(compile(h.gate.Config()))
	}
	return h.site.Load()
}

// ServeHTTP implements [http.Handler].
func (h *handler) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	site := h.currentSite()
	route := site.route(r)
	if route.exempt {
		h.next.ServeHTTP(w, r)
		return
	}
	resp := &response{w: w, relay: h.options.Relay}
	resp.exchange.Call = readHints(r.Header)
	resp.exchange.Trusted = len(site.config.TrustedPeers) > 0 && site.trustsPeer(r)
	request := inbound.Request{Route: route.match, Client: site.client(r, route, h.options.ClientKey)}
	request.Exchange = &resp.exchange
	next := h.next
	if request.Keyed = needsClaim(r, route.idempotency, site.config.DryRun); request.Keyed {
		next = keyed{handler: h, config: route.idempotency, w: resp, client: request.Client}
	}

	err := h.gate.Serve(r.Context(), request, func(ctx context.Context) error {
		return resp.serve(ctx, next, r)
	})
	if err != nil && resp.status == 0 {
		resp.fail(err)
	}
	if !resp.exchange.Began || resp.exchange.Declined() {
		declineOutside(w, resp.status)
	}
}
