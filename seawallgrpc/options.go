package seawallgrpc

import (
	"context"

	"google.golang.org/grpc/status"

	"github.com/seawall-go/seawall"
)

// A ClientOption changes how a client's interceptor makes calls.
type ClientOption func(*client)

// Idempotent declares that unary methods may be repeated, as idempotency_level
// does in a proto file. Each name is a method, "/shop.Cart/Get", or a whole
// service, "/shop.Cart/".
func Idempotent(names ...string) ClientOption {
	return func(c *client) { c.idempotent.Add(names) }
}

// Hedged hedges unary methods, as [github.com/seawall-go/seawall/outbound.Hedge]
// does: those whose idempotency_level is NO_SIDE_EFFECTS, and those named as for
// [Idempotent], which it declares to have none.
func Hedged(names ...string) ClientOption {
	return func(c *client) {
		c.hedging = true
		c.idempotent.Add(names)
		c.hedged.Add(names)
	}
}

// AddKeys gives each unary call that has no idempotency-key a random one, the same
// on every attempt, and so lets it be repeated. It leaves out idempotent methods.
// Use it only for a server that honours keys.
func AddKeys() ClientOption {
	return func(c *client) { c.addKeys = true }
}

// Judge replaces [OutcomeOf] as the judge of every status but OK. A success is
// never repeated. The others are, if the call allows it.
func Judge(judge func(*status.Status) seawall.Outcome) ClientOption {
	return func(c *client) { c.classify = judge }
}

// NoHints is for calls to a vendor: it sends no seawall-* metadata and heeds none.
// The deadline and the pushback are gRPC's own, and stay.
func NoHints() ClientOption {
	return func(c *client) { c.noHints = true }
}

// A ServerOption changes how a server's interceptor reads calls.
type ServerOption func(*server)

// ClientKey names the client of each call, such as its signed-in user, in place of
// the rate limit's Key. If key returns "", the client is its address.
func ClientKey(key func(context.Context) string) ServerOption {
	return func(s *server) { s.clientKey = key }
}

// KeyScope says whose idempotency key each call carries, such as the subject of its
// certificate, in place of the metadata that the gate's settings name. Calls for
// which scope returns "" are anonymous.
func KeyScope(scope func(context.Context) string) ServerOption {
	return func(s *server) { s.keyScope = scope }
}
