// Package storeguard has what the stores on a server share: the settings of their guards,
// from which the simulator builds its own too, and the deadline of a claim.
package storeguard

import (
	"time"

	"github.com/seawall-go/seawall/breaker"
	"github.com/seawall-go/seawall/bulkhead"
	"github.com/seawall-go/seawall/outbound"
	"github.com/seawall-go/seawall/retry"
	"github.com/seawall-go/seawall/timeout"
)

// A store's timeout is how long a rate limit waits for it. The settings are valid for each in this range.
const (
	DefaultTimeout  = 250 * time.Millisecond
	ShortestTimeout = time.Millisecond
	LongestTimeout  = time.Minute
)

// KeyTimeouts is how many of those timeouts an idempotency key waits.
const KeyTimeouts = 8

// Slots is how many calls each guard lets through at once.
const Slots = 1024

// Limits returns the guard of rate limits, for a store with the given timeout.
func Limits(limit time.Duration) outbound.Config { return guard("store/limits", limit, limit) }

// Keys returns the guard of idempotency keys. They cannot do without the store, so they wait longer for it.
func Keys(limit time.Duration) outbound.Config {
	return guard("store/keys", KeyTimeouts/2*limit, KeyTimeouts*limit)
}

func guard(name string, attempt, total time.Duration) outbound.Config {
	return outbound.Config{
		Name:    name,
		Timeout: timeout.Config{Attempt: attempt, Total: total},
		// One broken connection fails every call on it, and each needs its second try.
		Retry:    retry.Config{Attempts: 2, Base: time.Millisecond, Budget: retry.BudgetConfig{Off: true}},
		Bulkhead: bulkhead.Config{Limit: Slots, MaxWait: attempt, Queue: 16 * Slots},
		Breaker:  breaker.Config{Cooldown: time.Second},
	}
}
