package outbound

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"sync/atomic"
	"time"

	"github.com/seawall-go/seawall"
	"github.com/seawall-go/seawall/internal/call/quota"
	"github.com/seawall-go/seawall/internal/storage/digest"
)

// Estimate returns a context whose call takes cost from the quota's limit of that name,
// and a function to call with the real cost once the vendor has told it. Without that
// the estimate stands, as it does for each attempt but the last. Use the context for one
// call; it may have estimates for several limits. A guard with no such limit ignores it.
func Estimate(ctx context.Context, limit string, cost int) (_ context.Context, settle func(cost int)) {
	r := *requestOf(ctx)
	e := &estimate{earlier: r.estimate, costs: quota.Costs{}}
	if e.earlier != nil {
		maps.Copy(e.costs, e.earlier.costs)
	}
	e.costs[limit], r.estimate = int64(max(cost, 0)), e
	return context.WithValue(ctx, requestKey{}, &r), func(cost int) {
		if last := e.last.Swap(nil); last != nil {
			last.quota.Correct(limit, int64(max(cost, 0))-last.costs[limit])
		}
	}
}

type estimate struct {
	earlier *estimate
	costs   quota.Costs             // its own and those of the earlier ones
	last    atomic.Pointer[booking] // that is yet to be settled
}

// A booking is an attempt that a quota has counted.
type booking struct {
	quota *quota.Quota
	costs quota.Costs
}

// takeWithQuota takes the quota and then the permits that follow it. It gives back
// what it has counted if the attempt is not sent after all.
func (a *attempt) takeWithQuota(ctx context.Context) error {
	b := &booking{quota: a.settings.quota}
	if e := a.request.estimate; e != nil {
		b.costs = e.costs
	}
	for {
		delay, err := b.quota.Take(ctx, b.costs, a.total().End)
		if err != nil {
			return a.turnedAway(err)
		}
		if delay > 0 {
			a.guard.emit(ctx, seawall.Event{Kind: seawall.Delayed, Duration: delay})
		}
		err = a.takeSlot(ctx)
		if err == nil && b.quota.Holds() { // The hold began while it waited for its slot.
			b.quota.Return(b.costs)
			a.returnSlot()
			continue
		}
		if err == nil {
			err = a.takeProbe()
		}
		if err != nil && !a.settings.DryRun {
			b.quota.Return(b.costs)
			return err
		}
		for e := a.request.estimate; e != nil; e = e.earlier {
			e.last.Store(b)
		}
		return err
	}
}

// hold holds back all calls for d, if the guard has a quota.
func (g *Guard) hold(ctx context.Context, d time.Duration) {
	q := g.settings.Load().quota
	if q == nil || d <= 0 {
		return
	}
	if d = q.Hold(d); d > 0 {
		cause := fmt.Errorf("the dependency wants no calls for %v", d.Round(time.Millisecond))
		g.emit(ctx, seawall.Event{Kind: seawall.StateChanged, Pattern: "quota", State: "held", Duration: d, Err: cause})
	}
}

// updateQuota returns the quota for c, or nil if it has none.
func (g *Guard) updateQuota(c *Config) *quota.Quota {
	if !c.Quota.on() {
		if g.quota != nil {
			g.quota.Update(quota.Settings{})
		}
		return nil
	}
	s := quota.Settings{MaxHold: c.Quota.MaxHold, MaxWait: c.Quota.MaxWait, Store: g.store, Key: digest.Key("quota", c.Name), DryRun: c.DryRun}
	for _, name := range slices.Sorted(maps.Keys(c.Quota.Limits)) {
		l := c.Quota.Limits[name]
		s.Limits = append(s.Limits, quota.Limit{Name: name, Count: int64(l.Rate.Count), Period: l.Rate.Period, Burst: int64(l.Burst)})
	}
	if g.quota == nil {
		g.quota = quota.New(g.env)
	}
	g.quota.Update(s)
	return g.quota
}

// QuotaStats is the state of a guard's quota.
type QuotaStats struct {
	// Held is what is left of the wait that the vendor has asked for.
	Held time.Duration
	// Queued is how many attempts wait for the quota.
	Queued int
	// Unshared counts the attempts that were counted locally because the store failed.
	Unshared int64

	_ struct{}
}

func (s *settings) quotaStats() QuotaStats {
	if s.quota == nil {
		return QuotaStats{}
	}
	stats := s.quota.Stats()
	return QuotaStats{Held: stats.Held, Queued: stats.Queued, Unshared: stats.Unshared}
}
