package seawallhttp

import (
	"net/http"

	"github.com/seawall-go/seawall/inbound"
	"github.com/seawall-go/seawall/internal/adapter/httpserver"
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
// A call in gRPC, gRPC-Web or Connect is judged by its own status, and refused in its own protocol.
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
	var o handlerOptions
	for _, option := range options {
		option(&o)
	}
	return httpserver.New(gate, next, o.Options)
}

// A HandlerOption changes how [Handler] reads requests.
type HandlerOption func(*handlerOptions)

type handlerOptions struct{ httpserver.Options }

// ClientKey names the client of each request, such as its signed-in user, in
// place of the rate limit's Key. If key returns "", the client is its address.
func ClientKey(key func(*http.Request) string) HandlerOption {
	return func(o *handlerOptions) { o.ClientKey = key }
}

// KeyScope says whose idempotency key each request carries, such as its signed-in
// user, in place of the header that the gate's settings name. Requests for which
// scope returns "" are anonymous.
func KeyScope(scope func(*http.Request) string) HandlerOption {
	return func(o *handlerOptions) { o.KeyScope = scope }
}

// Error answers a request with the error of a guarded call: 429 if it was rate
// limited, 503 for another refusal, 504 for a timeout, 499 if the client has left,
// and otherwise 502. The body is application/problem+json, and gives away nothing
// of the error's own text. The errors of package idempotency get the gate's own answers.
// An error marked [seawall.RetryAfter] is sent with that Retry-After. Behind a gate, an RPC
// is answered in its own protocol.
//
// If the handler has had no effect, mark err with [seawall.NotStarted], and
// the gate tells the client that it is safe to ask again. Without the mark, the
// answer to a request with an idempotency key is stored, even a guard's refusal.
func Error(w http.ResponseWriter, err error) { httpserver.Error(w, nil, err) }
