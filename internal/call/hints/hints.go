// Package hints holds what a call tells the service that it reaches, and what
// that service says back, apart from how a protocol spells them.
package hints

import (
	"context"
	"sync/atomic"
	"time"

	"github.com/seawall-go/seawall"
	"github.com/seawall-go/seawall/internal/env"
)

// Call is what travels with one attempt.
type Call struct {
	// Left is the time that the caller will wait, if HasLeft.
	Left    time.Duration
	HasLeft bool
	// Priority is what the caller claims, if HasPriority.
	Priority    seawall.Priority
	HasPriority bool
	// Attempt is 2 or more on a retry.
	Attempt int
	// Claim is the token of the idempotency claim that the caller holds, if any.
	Claim string
}

// Shorten takes left as the time that the caller will wait, if it is known and the least so far.
func (c *Call) Shorten(left time.Duration, known bool) {
	if known && (!c.HasLeft || left < c.Left) {
		c.Left, c.HasLeft = left, true
	}
}

// Of returns the hints for an attempt made with ctx.
func Of(ctx context.Context, e *env.Env) Call {
	c := Call{Priority: seawall.PriorityOf(ctx), Attempt: Attempt(ctx), Claim: Claim(ctx)}
	c.HasPriority = c.Priority != seawall.Normal
	if deadline := e.Deadline(ctx); deadline != env.Never {
		c.Left, c.HasLeft = max(deadline.Sub(e.Now()), 0), true
	}
	return c
}

// Advice is what a failed reply says about retrying.
type Advice string

// The advice that a reply can carry. The zero value is none.
const (
	No   Advice = "no"   // a layer below has retried already
	Safe Advice = "safe" // no work began
)

// An Exchange is one request at a gate. The adapter fills in the first group of
// fields, and reads the second to write the reply.
type Exchange struct {
	Call
	// Trusted lets the caller raise its priority, and gives its deadline full weight.
	Trusted bool
	// Keyed means that the request is to pass the idempotency stage.
	Keyed bool

	// Began is set when the handler starts.
	Began bool
	// Outlasts is set if the work goes on when its caller leaves.
	Outlasts bool
	Quota    Quota
	// Holds is the request's own idempotency key, if it has claimed one.
	Holds *Held

	spent, declined  atomic.Bool
	reported, spared atomic.Pointer[error]
}

// Quota is what is left of the client's rate limit. Limit is zero if it has none.
type Quota struct {
	Policy           string
	Limit, Remaining int
	Window, Reset    time.Duration
}

// Advice returns what a failed reply should say.
func (x *Exchange) Advice() Advice {
	switch {
	case x.spent.Load():
		return No
	case !x.Began:
		return Safe
	}
	return ""
}

type (
	attemptKey  struct{}
	exchangeKey struct{}
)

// Value is for the Value method of the request's context. It returns nil for
// keys that are not this package's.
func (x *Exchange) Value(key any) any {
	switch key.(type) {
	case exchangeKey:
		return x
	case attemptKey:
		return max(x.Attempt, 1)
	case heldKey:
		if x.Holds != nil {
			return x.Holds
		}
	}
	return nil
}

// WithAttempt returns the context of attempt number n.
func WithAttempt(ctx context.Context, n int) context.Context {
	return context.WithValue(ctx, attemptKey{}, n)
}

// Attempt returns the number of the attempt that ctx belongs to, from 1.
func Attempt(ctx context.Context) int {
	n, _ := ctx.Value(attemptKey{}).(int)
	return max(n, 1)
}

// Decline notes that the answer to the request of ctx is not that of its work, and
// so must not be stored: a service or gate further in refused it, or knows its key.
func Decline(ctx context.Context) {
	if x, ok := ctx.Value(exchangeKey{}).(*Exchange); ok {
		x.declined.Store(true)
	}
}

// Declined reports whether the answer must not be stored: no work began, or
// [Decline] was called.
func (x *Exchange) Declined() bool { return !x.Began || x.declined.Load() }

// Outlasts reports whether ctx belongs to work that goes on when its caller leaves.
func Outlasts(ctx context.Context) bool {
	x, ok := ctx.Value(exchangeKey{}).(*Exchange)
	return ok && x.Outlasts
}

// TimedByUntrusted reports whether the request of ctx has a deadline from a caller
// who is not trusted.
func TimedByUntrusted(ctx context.Context) bool {
	x, ok := ctx.Value(exchangeKey{}).(*Exchange)
	return ok && x.HasLeft && !x.Trusted
}

// Spend notes that a call made for the request of ctx has had its retries.
func Spend(ctx context.Context) {
	if x, ok := ctx.Value(exchangeKey{}).(*Exchange); ok {
		x.spent.Store(true)
	}
}
