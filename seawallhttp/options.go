package seawallhttp

import (
	"net/http"

	"github.com/seawall-go/seawall"
	"github.com/seawall-go/seawall/internal/hidden"
	"github.com/seawall-go/seawall/internal/httpopt"
)

// A TransportOption changes how [Transport] makes calls.
type TransportOption func(*transportOptions)

type transportOptions struct {
	hidden.Field[httpopt.Transport]
}

// Judge replaces [OutcomeOf] as the judge of responses. A success is never
// repeated. The others are, if the request allows it. The function must leave the
// body unread, or put back one that reads the same.
func Judge(judge func(*http.Response) seawall.Outcome) TransportOption {
	return func(o *transportOptions) { hidden.Of(o).Judge = judge }
}

// NoHints is for calls to a vendor: it sends no Seawall-* header and heeds none.
func NoHints() TransportOption {
	return func(o *transportOptions) { hidden.Of(o).NoHints = true }
}

// Hedged hedges GET, HEAD and OPTIONS requests that have no body, as
// [github.com/seawall-go/seawall/outbound.Hedge] does.
func Hedged() TransportOption {
	return func(o *transportOptions) { hidden.Of(o).Hedged = true }
}

// PerHost gives each host a guard of its own, from
// [github.com/seawall-go/seawall/outbound.Guard.Host], so that one broken host
// does not close the way to the others.
func PerHost() TransportOption {
	return func(o *transportOptions) { hidden.Of(o).PerHost = true }
}

// A HandlerOption changes how [Handler] reads requests.
type HandlerOption func(*handlerOptions)

type handlerOptions struct{ hidden.Field[httpopt.Handler] }

// ClientKey names the client of each request, such as its signed-in user, in
// place of the rate limit's Key. If key returns "", the client is its address.
func ClientKey(key func(*http.Request) string) HandlerOption {
	return func(o *handlerOptions) { hidden.Of(o).ClientKey = key }
}

// OutcomeOf is the usual judge of a response: 408 and every 5xx but 501 are
// failures, 429 is ignored, and any other status is a success, since the
// dependency answered.
func OutcomeOf(resp *http.Response) seawall.Outcome { return outcomeOf(resp.StatusCode) }

func outcomeOf(status int) seawall.Outcome {
	switch {
	case status == http.StatusTooManyRequests:
		return seawall.Ignored
	case status == http.StatusRequestTimeout, status/100 == 5 && status != http.StatusNotImplemented:
		return seawall.Failure
	}
	return seawall.Success
}
