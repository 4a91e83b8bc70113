// Package httpopt holds the options of package seawallhttp, some of which only
// the proxy may set.
package httpopt

import (
	"net/http"

	"github.com/seawall-go/seawall"
)

// Transport holds the options of a client.
type Transport struct {
	Classify                 func(*http.Response) seawall.Outcome
	NoHints, Hedged, PerHost bool

	// Relay is for requests made on behalf of strangers to an upstream of which
	// nothing is known. An attempt is timed from the end of the request's body to
	// the response's headers, and bodies by silence. A response is repeated only if
	// it was refused as safe, and an error response says nothing to the breaker.
	Relay bool
	// RelayKeyed lets a relay repeat a POST or PATCH that has an idempotency key.
	RelayKeyed bool
}

// Handler holds the options of a server.
type Handler struct {
	ClientKey func(*http.Request) string

	// Relay times a request from the end of its body to the response's headers,
	// and bodies by silence.
	Relay bool
}
