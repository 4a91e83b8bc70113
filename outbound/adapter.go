package outbound

import (
	"context"
	"io"
	"time"

	"github.com/seawall-go/seawall/internal/call/deadline"
	"github.com/seawall-go/seawall/internal/hidden"
)

// forAdapters is the part of a guard that only this module's adapters can reach.
type forAdapters = hidden.Field[adapterAPI]

// An adapterAPI has the verbs whose function is given the attempt itself, or returns verdicts.
// Those must forbid a repeat where the work is not repeatable. They also run each send under
// NextFault, so that an injected failure is judged by the rules of their protocol.
type adapterAPI struct{ guard *Guard }

// Do is [Guard.Do].
func (a *adapterAPI) Do(ctx context.Context, repeatable bool, fn func(context.Context) error) error {
	return a.guard.do(ctx, repeatable, true, fn)
}

// Open is [Open]. If fn has a result beside its error, that ends the call, and done is for the result.
func (a *adapterAPI) Open(ctx context.Context, repeatable bool, fn func(deadline.Opening) (hasResult bool, err error)) (done func(error), err error) {
	return a.guard.open(ctx, repeatable, fn)
}

// OpenHedged is [OpenHedged] for results that are discarded by closing them.
func (a *adapterAPI) OpenHedged(ctx context.Context, fn func(deadline.Opening) (io.Closer, error)) (winner io.Closer, done func(error), err error) {
	return openHedged(ctx, a.guard, fn, func(loser io.Closer) { loser.Close() })
}

// HasQuota reports whether Hold would do anything.
func (a *adapterAPI) HasQuota() bool { return a.guard.settings.Load().quota != nil }

// Hold holds back all calls for d, because a response to the call of ctx has asked for that.
func (a *adapterAPI) Hold(ctx context.Context, d time.Duration) { a.guard.hold(ctx, d) }

// Full reports whether the bulkhead has no slot left.
func (a *adapterAPI) Full() bool {
	s := a.guard.bulkheadStats(a.guard.settings.Load())
	return s.Limit > 0 && s.InFlight >= s.Limit
}

// CountSend counts a send to the guard's dependency that has passed the guard by.
func (a *adapterAPI) CountSend() { a.guard.sent.Add(1) }
