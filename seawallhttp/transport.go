package seawallhttp

import (
	"net/http"

	"github.com/seawall-go/seawall"
	"github.com/seawall-go/seawall/internal/adapter/httpclient"
	"github.com/seawall-go/seawall/internal/adapter/rpc"
	"github.com/seawall-go/seawall/outbound"
)

// Transport returns a RoundTripper that sends every request through guard. If base
// is nil it has a connection pool of its own, which no other dependency can fill.
//
// A request is repeated if its method is idempotent, if it has an Idempotency-Key,
// if it was never sent, or if the server refused it as safe to repeat. A body
// that has been read is repeated only through Request.GetBody. When retries stop
// at an error response, the caller gets that response. Timeouts cover the
// response's body, and permits are held until it ends or is closed.
//
// Every send is an attempt that the guard counts: net/http's own resends are left
// out of the pool, and stopped in a base. A request that meets a connection which
// the server had closed is sent once more, even if retries are off, if it may be repeated.
//
// A call in gRPC, gRPC-Web or Connect is judged by its own status, and is sent with the
// attempt's deadline. Most are POSTs, so see [Idempotent].
//
// An upgrade or a text/event-stream response is a stream, as is a call marked by
// [outbound.With]: it is timed only by its silences.
func Transport(guard *outbound.Guard, base http.RoundTripper, options ...TransportOption) http.RoundTripper {
	var o transportOptions
	for _, option := range options {
		option(&o)
	}
	return httpclient.New(guard, base, o.Options)
}

// A TransportOption changes how [Transport] makes calls.
type TransportOption func(*transportOptions)

type transportOptions struct{ httpclient.Options }

// Judge replaces [OutcomeOf] as the judge of responses. A success is never
// repeated. The others are, if the request allows it. The function must leave the
// body unread, or put back one that reads the same. When the status of an RPC comes after
// the headers, it is asked with that as the trailer Grpc-Status, and no body.
func Judge(outcomeOf func(*http.Response) seawall.Outcome) TransportOption {
	return func(o *transportOptions) { o.Judge = outcomeOf }
}

// NoHints is for calls to a vendor: it sends no Seawall-* header and heeds none.
func NoHints() TransportOption {
	return func(o *transportOptions) { o.NoHints = true }
}

// Hedged hedges GET, HEAD and OPTIONS requests that have no body, as
// [github.com/seawall-go/seawall/outbound.Hedge] does.
func Hedged() TransportOption {
	return func(o *transportOptions) { o.Hedged = true }
}

// PerHost gives each host a guard of its own, from
// [github.com/seawall-go/seawall/outbound.Guard.Host], so that one broken host
// does not close the way to the others.
func PerHost() TransportOption {
	return func(o *transportOptions) { o.PerHost = true }
}

// AddKeys gives each POST and PATCH that has no Idempotency-Key a random one, the
// same on every attempt, and so lets it be repeated. Use it only for a server that
// honours keys.
func AddKeys() TransportOption {
	return func(o *transportOptions) { o.AddKeys = true }
}

// NotStartedOn429 takes a 429 to mean that the request had no effect, and so lets even
// a POST with no key be repeated after one. Use it only for a vendor that promises this.
func NotStartedOn429() TransportOption {
	return func(o *transportOptions) { o.NotStartedOn429 = true }
}

// Idempotent lets calls in gRPC, gRPC-Web or Connect be repeated if they are to these
// methods, such as "/shop.Cart/Get", or whole services, such as "/shop.Cart/".
func Idempotent(names ...string) TransportOption {
	return func(o *transportOptions) {
		if o.Idempotent == nil {
			o.Idempotent = rpc.Methods{}
		}
		o.Idempotent.Add(names)
	}
}

// OutcomeOf is the usual judge of a response: 408 and every 5xx but 501 are
// failures, 429 is ignored, and any other status is a success, since the
// dependency answered. A 200 with a Grpc-Status header or trailer is judged by that.
func OutcomeOf(resp *http.Response) seawall.Outcome { return httpclient.OutcomeOf(resp) }
