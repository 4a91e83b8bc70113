// Package keystage hands an adapter the idempotency stage of a request that a gate
// has admitted, since the adapter must first read the request within its permits.
package keystage

import (
	"context"

	"github.com/seawall-go/seawall/idempotency"
)

// A Stage belongs to one request, and to that request's goroutine.
type Stage interface {
	// Claim is [idempotency.Keeper.Acquire]. A lost claim cancels the request.
	Claim(idempotency.Request) (*idempotency.Claim, []byte, error)
	// Aside calls wait, which waits for something other than the service. If that
	// lasts, the request leaves the shedder until it next gets a claim.
	Aside(wait func())
}

// New returns the stage for work, the context that a gate gave to a request of client.
func New(work context.Context, client string) Stage {
	return work.(interface{ KeyStage(client string) Stage }).KeyStage(client)
}
