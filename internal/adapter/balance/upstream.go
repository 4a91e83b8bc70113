package balance

import (
	"sync"
	"sync/atomic"
	"time"

	"github.com/seawall-go/seawall/internal/env"
)

// Failures in a row add up to strikes, by how surely each is the upstream's own.
const (
	errorStrikes   = 1 // a 5xx response, which may be one broken route
	silenceStrikes = 2 // no response, or a broken one
	absenceStrikes = 5 // no connection
	mostStrikes    = 5 // sets it aside

	firstRest   = time.Second
	longestRest = 8 * time.Second
)

// An Upstream is what requests have shown of one target. Only Target needs to be set.
type Upstream[T any] struct {
	Target T
	// Group is what it shares with the other addresses of its name. They have one weight together.
	Group string
	load  atomic.Int64

	// These are under the balancer's lock.
	warmAt env.Instant // when its ramp-up ends
	turns  float64     // that it has earned during that
	chosen uint64      // the number of its latest choice, which breaks ties

	// These are written under mu, and let a healthy upstream be used without it.
	strikes atomic.Int32
	aside   atomic.Bool

	mu    sync.Mutex
	cause error // of the latest strike
	rest  time.Duration
	due   env.Instant // of its next trial, while it is aside
}

// Load returns how many requests are under way.
func (u *Upstream[T]) Load() int64 { return u.load.Load() }

// Aside reports whether failures have set the upstream aside.
func (u *Upstream[T]) Aside() bool { return u.aside.Load() }

// strike records a failure. Unless mayRest, it does not set the upstream aside.
func (u *Upstream[T]) strike(now env.Instant, strikes int32, cause error, mayRest bool) {
	u.mu.Lock()
	defer u.mu.Unlock()
	u.cause = cause
	u.strikes.Store(min(u.strikes.Load()+strikes, mostStrikes))
	if mayRest && u.strikes.Load() == mostStrikes && !u.aside.Swap(true) {
		u.rest, u.due = firstRest, now.Add(firstRest)
	}
}

// answered records a whole response that was no failure, and reports whether it ends a time aside.
func (u *Upstream[T]) answered() (back bool) {
	if u.strikes.Load() == 0 {
		return false
	}
	u.mu.Lock()
	defer u.mu.Unlock()
	u.strikes.Store(0)
	return u.aside.Swap(false)
}

// claimTrial reports whether an upstream that is aside has rested for long enough
// to be given one request. If so, the next trial is further off.
func (u *Upstream[T]) claimTrial(now env.Instant) bool {
	u.mu.Lock()
	defer u.mu.Unlock()
	if now < u.due {
		return false
	}
	u.rest = min(2*u.rest, longestRest)
	u.due = now.Add(u.rest)
	return true
}

// LastFailure returns the cause of the latest strike, or nil.
func (u *Upstream[T]) LastFailure() error {
	u.mu.Lock()
	defer u.mu.Unlock()
	return u.cause
}
