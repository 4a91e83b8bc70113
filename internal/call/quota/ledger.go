package quota

import (
	"maps"
	"time"

	"github.com/seawall-go/seawall/internal/env"
)

// A Limit is one of a vendor's limits. A zero Burst keeps every span of one Period within Count.
type Limit struct {
	Name         string
	Count, Burst int64
	Period       time.Duration
}

// burstShare is the part of a limit with no Burst that may pass at once. Only the rest is
// earned in a period, so the two never add up to more than the count.
const burstShare = 20

func (l *Limit) burst() int64 {
	if l.Burst > 0 {
		return l.Burst
	}
	return max(l.Count/burstShare, 1)
}

// timeFor returns how long it takes to earn n, which is not negative.
func (l *Limit) timeFor(n int64) time.Duration {
	periods := float64(n) / float64(l.Count)
	if l.Burst == 0 {
		periods *= burstShare / (burstShare - 1.0)
	}
	return env.Scale(l.Period, periods)
}

// Costs are what a call takes from the limits of those names. It takes one from each other limit.
type Costs map[string]int64

func (c Costs) of(l *Limit) int64 {
	if cost, ok := c[l.Name]; ok {
		return cost
	}
	return 1
}

// A ledger is what has been spent of a quota.
type ledger struct {
	hold env.Instant            // no call passes before it
	paid map[string]env.Instant // when each limit will have earned all that it has counted
}

func (l ledger) clone() ledger {
	paid := make(map[string]env.Instant, len(l.paid))
	maps.Copy(paid, l.paid)
	return ledger{l.hold, paid}
}

// turn returns when every limit has room for a call. One that costs more than
// a burst passes when nothing is owed.
func (l *ledger) turn(limits []Limit, now env.Instant, costs Costs) env.Instant {
	at := max(now, l.hold)
	for i := range limits {
		limit := &limits[i]
		if cost := costs.of(limit); cost > 0 {
			at = max(at, l.paid[limit.Name].Add(-limit.timeFor(max(limit.burst()-cost, 0))))
		}
	}
	return at
}

// book counts a call as passing at its turn.
func (l *ledger) book(limits []Limit, at env.Instant, costs Costs) {
	for i := range limits {
		limit := &limits[i]
		l.paid[limit.Name] = max(l.paid[limit.Name], at).Add(limit.timeFor(costs.of(limit)))
	}
}

// correct adds to what was counted, or takes from it. One absurd figure must not stop
// all calls for good, so it adds no more than a limit's count.
func (l *ledger) correct(limits []Limit, now env.Instant, by map[string]int64) {
	for i := range limits {
		limit := &limits[i]
		switch n := by[limit.Name]; {
		case n > 0:
			l.paid[limit.Name] = max(l.paid[limit.Name], now).Add(limit.timeFor(min(n, limit.Count)))
		case n < 0:
			l.paid[limit.Name] = max(l.paid[limit.Name].Add(-limit.timeFor(-n)), 0)
		}
	}
}
