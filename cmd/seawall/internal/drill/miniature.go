package drill

import (
	"cmp"
	"context"
	"maps"
	"math"
	"slices"

	"github.com/seawall-go/seawall/inbound"
	"github.com/seawall-go/seawall/internal/env"
	"github.com/seawall-go/seawall/internal/sim/scenario"
	"github.com/seawall-go/seawall/outbound"
	"github.com/seawall-go/seawall/ratelimit"
)

const (
	// harshestBudget is the share of the search's budget that the harshest fault of each kind on each target may take.
	harshestBudget = 0.5
	// leastMiniature is the fewest requests a second that a miniature is offered.
	leastMiniature = 20
	// manyWorkers even out chance among themselves. Fewer, if as busy, would queue for far longer
	// than the original does. So in a miniature their work is constant, and arrivals are even.
	manyWorkers = 8
)

// shrunk returns the system on which the faults are tried, and sets the divisor. That is
// sys itself if the budget allows, or if every miniature of it fails with no fault.
func (d *drill) shrunk(ctx context.Context, sys *system) (*system, error) {
	wanted := math.Ceil(sys.cost(firstOfEach(d.bounded(sys.plan()))...) / (harshestBudget * searchBudget * d.budget.limit))
	for divisor := int(min(wanted, sys.load()/leastMiniature)); divisor > 1; divisor = divisor * 2 / 3 {
		s := miniature(sys.Scenario, divisor)
		if s.Check() != nil {
			continue
		}
		small, err := d.watch(ctx, s)
		if err != nil {
			return nil, err
		}
		if small.healthProblem() == nil {
			d.divisor = divisor
			return small, nil
		}
	}
	return sys, nil
}

// atFullSize returns those of a miniature's weaknesses that the whole system has too.
// Those that the budget does not reach to stay as they are.
func (d *drill) atFullSize(ctx context.Context, r *Report, sys *system, cases []*weakness) (kept []*weakness, err error) {
	for batch := range slices.Chunk(cases, 2) {
		if d.budget.left() < sys.cost(batch[0].trial.fault) {
			kept = append(kept, batch...)
			continue
		}
		symptoms, err := each(ctx, batch, func(ctx context.Context, w *weakness) (*symptom, error) {
			return d.enlarge(ctx, sys, w.symptom, w.candidate)
		})
		if err != nil {
			return nil, err
		}
		for i, w := range batch {
			if w.symptom = symptoms[i]; w.symptom == nil {
				r.dismiss(w.candidate, "in the miniature, but not at full size")
			} else {
				kept = append(kept, w)
			}
		}
	}
	return kept, nil
}

// enlarge returns the symptom that the whole system has where its miniature has h, or nil.
// More workers absorb more, so it may take a harsher fault.
func (d *drill) enlarge(ctx context.Context, sys *system, h *symptom, l candidate) (*symptom, error) {
	for _, f := range slices.Compact([]Fault{h.trial.fault, l.faults[len(l.faults)-1]}) {
		if large, err := d.judge(ctx, sys, l, f, d.Seed); err != nil || large != nil && large.service == l.service {
			return large, err
		}
	}
	return nil, nil
}

// miniature returns s with its load and its capacity divided, so that each service is as
// busy as before. It takes whole processes away first, since that changes nothing for the
// others. Workers, queues and fixed limits take the rest of the division.
func miniature(s *scenario.Scenario, divisor int) *scenario.Scenario {
	if divisor == 1 {
		return s
	}
	small := *s
	small.Services, small.Load = maps.Clone(s.Services), slices.Clone(s.Load)
	gates, guards := map[string]ratio{}, map[string]ratio{} // A policy with several users gets the least division.
	note := func(policies map[string]ratio, name string, by ratio) {
		policies[name] = min(cmp.Or(policies[name], by), by)
	}
	noteGuard := func(c scenario.Call, by ratio) {
		if path := s.PathOf(c); path.Relayed && path.Beside == scenario.NoProxy {
			by = ratio(divisor)
		}
		note(guards, c.Outbound, by)
		if before := s.PathOf(c).Before; before != scenario.NoProxy {
			note(guards, s.Proxy[before].Outbound, ratio(divisor))
		}
	}
	for name, service := range s.Services {
		var by ratio
		small.Services[name], by = smallService(service, divisor)
		if s.GateIsProxy(service) { // One process stands before all the replicas.
			note(gates, service.Inbound, ratio(divisor))
		} else {
			note(gates, service.Inbound, by)
		}
		for _, call := range service.AllCalls("") {
			noteGuard(call, by)
		}
	}
	for i, l := range s.Load {
		var by ratio
		if l.Even = l.Rate.Count > 0; l.Key == "" {
			l.Keys = cmp.Or(l.Keys, l.Instances)
		}
		l.Instances, by = fewer(max(l.Instances, 1), divisor)
		small.Load[i] = scaled(l, 1/float64(divisor))
		noteGuard(l.Call(), by)
	}
	rates := func(by ratio) ratio {
		if s.SharesLimits() {
			return ratio(divisor)
		}
		return by
	}
	small.Inbound, small.Outbound = maps.Clone(s.Inbound), maps.Clone(s.Outbound)
	for name, c := range s.Inbound {
		by := cmp.Or(gates[name], 1)
		small.Inbound[name] = by.gate(c, rates(by))
	}
	for name, c := range s.Outbound {
		by := cmp.Or(guards[name], 1)
		small.Outbound[name] = by.guard(c, rates(by))
	}
	return &small
}

// A ratio is how many times less load a process has in a miniature.
type ratio float64

// fewer divides processes, but leaves two of several, so that one can fail alone.
func fewer(processes, divisor int) (left int, by ratio) {
	left = max((processes+divisor-1)/divisor, min(processes, 2))
	return left, ratio(divisor*left) / ratio(processes)
}

func smallService(s scenario.Service, divisor int) (_ scenario.Service, by ratio) {
	replicas, workers, queue := s.Size()
	s.Replicas, by = fewer(replicas, divisor)
	s.Workers, s.Queue, s.Pool = max(int(math.Round(float64(workers)/float64(by))), 1), new(by.count(queue)), by.count(s.Pool)
	// Workers come whole, so the time of their work makes up for the rounding.
	stretch := float64(s.Workers) * float64(by) / float64(workers)
	changeCalls(&s, func(c *scenario.Call) {
		if c.Pool = by.count(c.Pool); c.Cache != nil {
			c.Cache = new(*c.Cache)
			c.Cache.Keys = by.count(c.Cache.Keys)
		}
	})
	work := func(t scenario.Time) scenario.Time {
		if s.Workers < min(workers, manyWorkers) {
			t = scenario.Time{Constant: t.Average()}
		}
		return t.Scaled(stretch)
	}
	s.Work, s.CrashAbove = work(s.Work), by.count(s.CrashAbove)
	for i := range s.Routes {
		s.Routes[i].Work = work(s.Routes[i].Work)
	}
	if s.UsesCPU() {
		s.Cores = cmp.Or(s.Cores, 1) / float64(by)
	}
	if s.Autoscale != nil {
		share := ratio(replicas) / ratio(s.Replicas)
		s.Autoscale = new(*s.Autoscale)
		s.Autoscale.Min, s.Autoscale.Max = min(share.count(s.Autoscale.Min), s.Replicas), max(share.count(s.Autoscale.Max), s.Replicas)
	}
	return s, by
}

// count divides a limit. Zero, which means none or the default, stays so.
func (by ratio) count(n int) int { return int(math.Ceil(float64(n) / float64(by))) }

func (by ratio) rateLimit(c ratelimit.Config) ratelimit.Config {
	if count := by.count(c.Rate.Count); count > 0 {
		c.Rate = ratelimit.Per(count, env.Scale(c.Rate.Period, float64(count)*float64(by)/float64(c.Rate.Count)))
	}
	c.Burst = by.count(c.Burst)
	return c
}

func (by ratio) gate(c inbound.Config, rates ratio) inbound.Config {
	c.Shed.Limit, c.Shed.Queue = by.count(c.Shed.Limit), by.count(c.Shed.Queue)
	c.RateLimit, c.Routes = rates.rateLimit(c.RateLimit), slices.Clone(c.Routes)
	for i := range c.Routes {
		c.Routes[i].RateLimit = rates.rateLimit(c.Routes[i].RateLimit)
		c.Routes[i].Plans = maps.Clone(c.Routes[i].Plans)
		for name, limit := range c.Routes[i].Plans {
			c.Routes[i].Plans[name] = rates.rateLimit(limit)
		}
	}
	c.Plans = maps.Clone(c.Plans)
	for name, plan := range c.Plans {
		plan.RateLimit = rates.rateLimit(plan.RateLimit)
		c.Plans[name] = plan
	}
	return c
}

func (by ratio) guard(c outbound.Config, rates ratio) outbound.Config {
	b := &c.Bulkhead
	b.Limit, b.Queue, b.Partitions = by.count(b.Limit), by.count(b.Queue), maps.Clone(b.Partitions)
	parts := 0
	for name, size := range b.Partitions {
		b.Partitions[name] = by.count(size)
		parts += b.Partitions[name]
	}
	if b.Limit > 0 {
		b.Limit = max(b.Limit, parts)
	}
	c.RateLimit = rates.rateLimit(c.RateLimit)
	if c.Quota != nil {
		c.Quota = new(*c.Quota)
		c.Quota.Limits = maps.Clone(c.Quota.Limits)
		for name, limit := range c.Quota.Limits {
			small := rates.rateLimit(ratelimit.Config{Rate: limit.Rate, Burst: limit.Burst})
			c.Quota.Limits[name] = outbound.Limit{Rate: small.Rate, Burst: small.Burst}
		}
	}
	return c
}
