package hints

import (
	"context"
	"sync/atomic"
	"time"
)

// A Held is the idempotency key that some work runs under. The zero value is none.
type Held struct {
	// Token names the claim to the work that this work calls.
	Token string
	// Key is the key as it is stored, and so tells scopes and keepers apart.
	Key, Fingerprint string
	TTL              time.Duration
	// Rerun is set once the work has said that it is safe to run again.
	Rerun *atomic.Bool
}

// MayRerun reports whether the work has said so.
func (h Held) MayRerun() bool { return h.Rerun != nil && h.Rerun.Load() }

type heldKey struct{}

// WithHeld returns the context of work that runs under h.
func WithHeld(ctx context.Context, h Held) context.Context {
	if h.Key == "" {
		return ctx
	}
	return context.WithValue(ctx, heldKey{}, &h)
}

// HeldBy returns the nearest key that the work of ctx runs under.
func HeldBy(ctx context.Context) Held {
	if h, ok := ctx.Value(heldKey{}).(*Held); ok {
		return *h
	}
	return Held{}
}

// Claim returns the token of the nearest claim that the work of ctx is done under, or "".
func Claim(ctx context.Context) string { return HeldBy(ctx).Token }
