// Package store says what Seawall needs of a place that keeps its state.
//
// State in memory ends with its process, and each replica has its own: a retry
// that reaches another replica runs again, and a limit of 100 on ten replicas is
// a limit of 1,000. Package bolt keeps idempotency keys in a file, package postgres
// shares them across a fleet, and package valkey shares rate limits too. A store of
// your own needs one method, and package storetest checks it.
package store

import (
	"context"
	"errors"
	"time"
)

// ErrScheme is what opening a store fails with if the URL names another kind of store.
var ErrScheme = errors.New("its scheme is not one of this kind of store")

// A Store holds values that expire. It must be safe for concurrent use, and bound
// the time of each call by itself, since the context may have no deadline.
//
// A key is at most 64 ASCII letters, digits and colons, and holds no user's text.
type Store interface {
	// Swap returns the value that key had and, if that was old, replaces it with
	// next for ttl, all in one atomic step. An empty value stands for none, so an
	// empty old creates the key and an empty next deletes it. Nobody changes the
	// three values afterwards.
	//
	// A value must last for its ttl, by the store's clock. A full store refuses new
	// keys, and still finds, renews and removes those that it holds, and replaces
	// their values with ones no longer.
	//
	// After an error the swap may or may not have happened, unless
	// [github.com/seawall-go/seawall.NeverRan] says that it did not. A store may repeat
	// a swap whose reply was lost, and so find next. A swap that creates a key, or gives
	// it another value that is no longer, may be undone by a later one. So it must not take
	// effect after one that was begun once it had returned, unless its context was cancelled.
	// Once a store has been closed, its errors match [io/fs.ErrClosed].
	Swap(ctx context.Context, key string, old, next []byte, ttl time.Duration) (found []byte, err error)
}

// A Limiter is a Store that can also count calls against a rate limit, by its own
// clock. With any other Store, rate limits stay local.
type Limiter interface {
	Store
	// Book counts the call in one atomic step, unless it would have to wait too
	// long. It must answer or fail quickly, because every limited call waits for it.
	// After an error the call may have been counted, but not twice.
	Book(ctx context.Context, key string, call Call) (Booking, error)
}

// A Call is work that asks to pass a rate limit.
type Call struct {
	// Count per Period is the rate. Burst is the size of a token bucket, or zero
	// for a sliding counter. Package ratelimit defines both.
	Count, Burst int64
	Period       time.Duration
	// Cost is at least one. Above the burst, or a sliding counter's count, it is
	// refused with no Delay.
	Cost int64
	// MaxWait is the longest wait with which the call is booked.
	MaxWait time.Duration

	_ struct{}
}

// A Booking is the answer to a Call.
type Booking struct {
	Booked bool
	// Delay is how long until the call's turn, whether or not it was booked.
	Delay time.Duration
	// Remaining is how much of the limit is left, and Reset how long until all of it is back.
	Remaining int64
	Reset     time.Duration

	_ struct{}
}
