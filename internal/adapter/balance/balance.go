// Package balance chooses among a proxy's upstreams. It sends each request to the one
// with the least load, within their weights and ramp-ups, sets failing ones aside, and fails
// a request over to another.
//
// It knows no sockets and reads time through the seam, so that the simulator can run
// it too. T is whatever its user needs in order to reach an upstream.
package balance

import (
	"maps"
	"math"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/seawall-go/seawall/internal/env"
)

// A Balancer holds the upstreams of one service. It is safe for concurrent use.
type Balancer[T any] struct {
	env      *env.Env
	settings atomic.Pointer[Settings[T]]
	turn     atomic.Uint32 // breaks ties
	ramping  atomic.Bool   // an upstream may be ramping up

	// Without weights or a ramp-up, no choice takes the lock.
	mu        sync.Mutex
	allWarmAt env.Instant
	choices   uint64
	credits   map[string]float64 // what each group is owed
	weights   map[string]float64 // room for one choice
}

// Settings must not change once they are in force.
type Settings[T any] struct {
	// Upstreams keep their state from one Settings to the next.
	Upstreams []*Upstream[T]
	// Healthy says what health checks know of an upstream. It is nil if there are none.
	Healthy func(T) bool
	// Failover lets an attempt go on to another upstream.
	Failover bool
	// Weights holds each group's share of the requests. If it is nil, load alone decides.
	Weights map[string]int
	// RampUp is how long an upstream that is new or has come back takes to get its whole share.
	RampUp time.Duration
	// Overloaded reports whether requests wait or are refused before they come to the balancer. It may be nil.
	Overloaded func() bool
}

// New returns a balancer, which must be given upstreams before its first request.
func New[T any](e *env.Env) *Balancer[T] {
	b := &Balancer[T]{env: e, credits: map[string]float64{}, weights: map[string]float64{}}
	b.Update(Settings[T]{})
	return b
}

// Update puts s in force.
func (b *Balancer[T]) Update(s Settings[T]) {
	b.mu.Lock()
	defer b.mu.Unlock()
	if old := b.settings.Swap(&s); old != nil && !maps.Equal(old.Weights, s.Weights) {
		clear(b.credits)
	}
}

// Passes reports whether u is up, as far as health checks know.
func (b *Balancer[T]) Passes(u *Upstream[T]) bool { return b.settings.Load().passes(u) }

func (s *Settings[T]) passes(u *Upstream[T]) bool { return s.Healthy == nil || s.Healthy(u.Target) }

// heedsHealth is false while no upstream passes, since the check may be what broke.
// Requests alone then tell the upstreams apart.
func (s *Settings[T]) heedsHealth() bool { return slices.ContainsFunc(s.Upstreams, s.passes) }

// choose returns the upstream with the least load, among the fit if there are any,
// and then among those not tried. It returns nil only if all are barred.
func (b *Balancer[T]) choose(tried, barred []*Upstream[T]) (best *Upstream[T], fit bool) {
	s := b.settings.Load()
	if len(s.Upstreams) == 1 && len(barred) == 0 {
		return s.Upstreams[0], true
	}
	const wasTried, unfit, down = 1 << 40, 1 << 41, 1 << 42 // each outweighs any load
	heed := s.heedsHealth()
	least, start := int64(math.MaxInt64), int(b.turn.Add(1)%uint32(len(s.Upstreams)))
	uneven := s.Weights != nil || b.ramping.Load()
	equals := make([]*Upstream[T], 0, 16) // those that differ from the best only in load
	for i := range s.Upstreams {
		u := s.Upstreams[(start+i)%len(s.Upstreams)]
		cost := u.Load()
		switch {
		case slices.Contains(barred, u):
			continue
		case heed && !s.passes(u):
			cost += down
		case !u.Aside():
		case len(tried) == 0 && u.claimTrial(b.env.Now()):
			return u, false
		default:
			cost += unfit
		}
		if slices.Contains(tried, u) {
			cost += wasTried
		}
		if uneven && cost/wasTried <= least/wasTried {
			if cost/wasTried < least/wasTried {
				equals = equals[:0]
			}
			equals = append(equals, u)
		}
		if cost < least {
			best, least = u, cost
		}
	}
	if len(equals) > 1 {
		best = b.apportion(s, equals)
	}
	return best, least < unfit
}

// canSpareOne keeps error responses from setting aside more than half of the
// upstreams, since a broken route is broken on all of them.
func (s *Settings[T]) canSpareOne() bool {
	aside := 1
	for _, u := range s.Upstreams {
		if u.Aside() {
			aside++
		}
	}
	return aside <= len(s.Upstreams)/2
}
