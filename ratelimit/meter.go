package ratelimit

import (
	"time"

	"github.com/seawall-go/seawall/internal/env"
)

// A meter is one key's state under one algorithm, and its zero value is a key
// never seen. Its methods depend on their arguments alone, and know nothing of
// locks or of where the state is kept. Now never steps back, and a cost is from
// 1 to the rule's limit. A plain copy of a meter can be put back later, to undo
// the booking that followed it.
type meter[S any] interface {
	*S
	// earliest returns when cost may pass, which is now or later.
	earliest(r *rule, now env.Instant, cost int64) env.Instant
	// book counts cost as passing at the time that earliest has just returned.
	book(r *rule, now, at env.Instant, cost int64)
	// unchanged reports whether nothing was booked since the copy was taken, just
	// after a booking that is still to come.
	unchanged(since S) bool
	// usage returns how much is left, and how long until the key is as new.
	usage(r *rule, now env.Instant) (remaining int64, reset time.Duration)
	// carry restates the usage for another rule of the same algorithm.
	carry(from, to *rule, now env.Instant)
}

// A rule is the settings that give a meter its meaning.
type rule struct {
	algorithm Algorithm
	count     int64
	period    time.Duration
	limit     int64         // the burst of a bucket, or the count of a window
	window    time.Duration // how long it takes to earn the limit

	leaky, sliding bool // the algorithm, without comparing strings on every call
}

func newRule(c *Config) rule {
	r := rule{
		algorithm: c.Algorithm,
		count:     int64(c.Rate.Count),
		period:    c.Rate.Period,
		limit:     int64(c.Rate.Count),
		leaky:     c.Algorithm == LeakyBucket,
		sliding:   c.Algorithm == SlidingCounter,
	}
	if c.Burst > 0 {
		r.limit = int64(c.Burst)
	}
	r.window = r.timeFor(r.limit)
	return r
}

// timeFor returns how long it takes to earn n.
func (r *rule) timeFor(n int64) time.Duration {
	return time.Duration(product(n, r.period).overUp(r.count))
}
