package inbound

import (
	"context"

	"github.com/seawall-go/seawall/internal/call/hints"
	"github.com/seawall-go/seawall/internal/call/once"
	"github.com/seawall-go/seawall/internal/hidden"
)

// forAdapters is the part of a gate that only this module's adapters can reach.
type forAdapters = hidden.Field[adapterAPI]

type adapterAPI struct{ gate *Gate }

// Config returns the settings in force, which must not be changed. The pointer is the
// same until the next update, so an adapter can tell when to compile the routes again.
func (a *adapterAPI) Config() *Config { return &a.gate.settings.Load().config }

// TakesKeys reports whether a route has idempotency keys.
func (a *adapterAPI) TakesKeys(route string) bool {
	return a.gate.settings.Load().routeOf(route).keeper != nil
}

// Overloaded reports whether the shedder holds requests back, or has just refused some.
func (a *adapterAPI) Overloaded() bool {
	s := a.gate.shedder.Stats()
	return s.Queued > 0 || s.Shedding
}

// Serve is [Gate.Serve] for a request that came with hints, and whose reply will carry
// some. An adapter passes exempt requests by, so one that comes here was routed
// before an update, and is gated.
func (a *adapterAPI) Serve(ctx context.Context, r Request, x *hints.Exchange, fn func(once.Admitted) error) error {
	return a.gate.settings.Load().routeOf(r.Route).serve(ctx, &r, x, x.Keyed, func(v *visit) error { return fn(v) })
}
