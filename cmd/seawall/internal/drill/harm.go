package drill

import (
	"context"
	"fmt"
	"maps"
	"slices"

	"github.com/seawall-go/seawall/breaker"
	"github.com/seawall-go/seawall/bulkhead"
	"github.com/seawall-go/seawall/inbound"
	"github.com/seawall-go/seawall/internal/config/policyfile"
	"github.com/seawall-go/seawall/internal/sim/result"
	"github.com/seawall-go/seawall/internal/sim/scenario"
	"github.com/seawall-go/seawall/internal/sim/table"
	"github.com/seawall-go/seawall/outbound"
	"github.com/seawall-go/seawall/ratelimit"
	"github.com/seawall-go/seawall/shed"
)

const (
	// harmMargin is the share of requests by which the policies must fall short of none.
	harmMargin = 0.15
	// mostSlower is how many times its usual latency a service's answer is still worth waiting for.
	mostSlower = 10
)

// harm returns the symptom of policies that did worse than none in a trial, or nil. What
// a rate limit refuses was meant, and so is what a timeout ends under a harsh fault. So
// the policies must also do worse than those limits alone. To refuse what a stalled or
// overloaded service could only answer late is no harm either.
//
// It judges all requests together and then each load, whose ruin the many others of a large system would hide.
func (d *drill) harm(ctx context.Context, t *trial) (*symptom, error) {
	if t.fault.any(Fault.stallsService) || !t.sys.protected() {
		return nil, nil
	}
	var suspects []*symptom
	for _, client := range slices.Insert(t.sys.clients(), 0, "") {
		if got := t.affected(client); got.Success() < t.attainable(client)-shortfall(got) {
			suspects = append(suspects, &symptom{trial: t, kind: Harm, span: t.during(), client: client, got: got.Success(), limit: 1})
		}
	}
	rivals := []*system{t.sys.stripped(func(bool) bool { return false })}
	if harsh := t.fault.any(Fault.harsh); harsh || t.sys.rateLimited() {
		rivals = slices.Insert(rivals, 0, t.sys.stripped(func(limited bool) bool { return harsh || limited }))
	}
	var reason result.Reason
	for i := 0; i < len(rivals) && len(suspects) > 0; i++ {
		other, err := d.try(ctx, rivals[i], t.fault, t.seed, shortWatch, (*trial).settled)
		if err != nil || other.overloaded() {
			return nil, err
		}
		suspects = keep(suspects, func(h *symptom) bool { return h.fallsShortOf(other) })
		if i == 0 {
			reason = added(t.run.Causes, other.run.Causes)
		}
	}
	if len(suspects) == 0 {
		return nil, nil
	}
	h := suspects[0]
	h.reason, h.service = reason, reason.Service
	return h, nil
}

// shortfall returns the share of some requests by which the policies must fall short. Few need more, against chance.
func shortfall(c result.Counts) float64 { return max(harmMargin, 2*minSample/float64(c.Offered)) }

// fallsShortOf holds h to a rival's trial. Users who wait for each answer ask more often of a
// system that refuses at once, so counts must agree with shares. To give up one load for the
// sake of others is what a priority or a bulkhead is for, so most of the loss must be net.
func (h *symptom) fallsShortOf(rival *trial) bool {
	got, other := h.trial.affected(h.client), rival.affected(h.client)
	h.bare, h.limit = other.Success(), min(h.limit, other.Success()-shortfall(got))
	lost, net := other.Succeeded-got.Succeeded, rival.affected("").Succeeded-h.trial.affected("").Succeeded
	return h.got < h.limit && lost > 0 && 2*net > lost
}

// stalls reports whether a fault keeps replicas from answering while their callers still wait.
func (f Fault) stalls() bool {
	return f.Kind == "hung" || f.Kind == "slow" && f.Strength > mostSlower
}

// stallsService is false for one replica, since the others can answer.
func (f Fault) stallsService() bool { return f.stalls() && f.Replica == 0 }

// overloaded reports whether some service has more than it can do during the fault. The queue of a stalled replica is no sign of that.
func (t *trial) overloaded() bool {
	return slices.ContainsFunc(t.sys.ServiceNames(), func(name string) bool {
		if t.fault.any(func(f Fault) bool { return f.Target == name && f.stalls() }) {
			return false
		}
		now, usual := span{warmUp, t.healed}.state(t.run.Services[name]), t.sys.usual(name)
		return now.queued > 2*usual.queued+1 || t.sys.Services[name].UsesCPU() && now.busy > mostSlower*usual.busy+minSample
	})
}

// harsh reports whether a fault keeps answers back for so long that a timeout is meant to end the wait.
func (f Fault) harsh() bool {
	return f.stalls() || f.Kind == "lost_replies" || f.Kind == "lost_capacity" && f.Strength > 0.5 || f.kind().factor && f.Strength > 2
}

// attainable returns a bound on the success of a client, or of all, in a system that
// repeats nothing. It saves the runs that could not show harm.
func (t *trial) attainable(client string) float64 {
	f, lost := t.fault, 0.0
	if f.Replica == 0 && slices.Contains([]string{"down", "errors", "lost_replies"}, f.Kind) {
		for _, name := range t.sys.clients() {
			if (client == "" || client == name) && t.sys.alwaysNeeds(name, f.Target) {
				lost += f.Strength * float64(span{warmUp, t.healed}.count(t.run.Clients[name].Timeline).Offered)
			}
		}
	}
	return 1 - lost/float64(t.affected(client).Offered)
}

// added returns the reason that is commoner in a than in b by the most.
func added(a, b []result.Cause) (reason result.Reason) {
	counts := map[result.Reason]int{}
	for _, c := range b {
		counts[c.Reason] = c.Count
	}
	most := 0
	for i, c := range a {
		if more := c.Count - counts[c.Reason]; i == 0 || more > most {
			reason, most = c.Reason, more
		}
	}
	return reason
}

// protected reports whether any policy is in force.
func (sys *system) protected() bool {
	return slices.ContainsFunc(sys.links(""), func(l link) bool {
		gate := sys.Services[l.To].Inbound
		return sys.guarded(l) || gate != "" && !sys.Inbound[gate].DryRun
	})
}

func limits(c ratelimit.Config) bool { return !c.Off && !c.DryRun && c.Rate.Count > 0 }

func guardLimits(c outbound.Config) bool {
	return limits(c.RateLimit) || c.Quota != nil && !c.Quota.Off && len(c.Quota.Limits) > 0
}

func gateLimits(c inbound.Config) bool {
	for _, limit := range policyfile.RateLimits(c) {
		if limits(limit) {
			return true
		}
	}
	return false
}

func (sys *system) rateLimited() bool {
	return slices.ContainsFunc(sys.links(""), func(l link) bool {
		return guardLimits(sys.Outbound[l.Outbound]) || gateLimits(sys.Inbound[sys.Services[l.To].Inbound])
	})
}

// stripped returns the system with its policies as dry runs. Those that are spared keep their
// timeouts and rate limits, and spared is told if one has a rate limit. Users wait as long as before.
func (sys *system) stripped(spared func(limited bool) bool) *system {
	s := *sys.Scenario
	s.Inbound, s.Outbound, s.Load = maps.Clone(s.Inbound), maps.Clone(s.Outbound), sys.waitingLoads()
	for name, c := range s.Inbound {
		c.DryRun, c.Shed.Off = c.DryRun || !spared(gateLimits(c)), true
		s.Inbound[name] = c
	}
	for name, c := range s.Outbound {
		c.DryRun, c.Retry.Off, c.Breaker.Off, c.Bulkhead.Off = c.DryRun || !spared(guardLimits(c)), true, true, len(c.Bulkhead.Partitions) == 0
		s.Outbound[name] = c
	}
	return &system{Scenario: &s, baseline: sys.baseline}
}

// waitingLoads returns the loads with users who wait only as long as their guard allows, even if that is gone.
func (sys *system) waitingLoads() []scenario.Load {
	loads := slices.Clone(sys.Load)
	for i, load := range loads {
		if l := (link{Call: load.Call()}); load.Patience == 0 && sys.guarded(l) {
			loads[i].Patience = sys.guard(l).Timeout.Total
		}
	}
	return loads
}

func (h *symptom) harmCause() string {
	cause, known := map[string]string{
		"open":       "A breaker refuses calls to %s that would have succeeded. It opens too readily, or stays open for too long.",
		"full":       "A bulkhead refuses calls that %s has room for.",
		"overloaded": "The gate of %s sheds requests that it has room for.",
	}[h.reason.Cause]
	switch {
	case known:
		return fmt.Sprintf(cause, h.service)
	case h.reason.Outcome == result.TimedOut && h.reason.Cause != "caller" && !h.trial.fault.any(Fault.harsh):
		return fmt.Sprintf("A timeout ends calls to %s that would have been answered in time. It leaves too little room above the usual latency.", h.service)
	}
	return "The failure that the policies add most of is: " + table.Reason(h.reason) + "."
}

func (h *symptom) harmRemedies() [][]remedy {
	all := []remedy{defaultBreakers, defaultBulkheads, defaultShedding}
	if first := map[string]remedy{"open": defaultBreakers, "full": defaultBulkheads, "overloaded": defaultShedding}[h.reason.Cause]; first != nil {
		return [][]remedy{{first}, all, {longerTimeouts}}
	}
	return [][]remedy{{longerTimeouts}, {budgets}, all, {gate, budgets}}
}

func defaultBreakers(p *patch) {
	textbook := func(l link) bool {
		return p.sys.guarded(l) && !p.sys.guard(l).Breaker.Off && p.sys.guard(l).Breaker.Cooldown > 0
	}
	p.amend(aDefault, "the default breaker in %s, in place of the one with settings", textbook, func(c *outbound.Config) { c.Breaker = breaker.Config{} })
}

func defaultBulkheads(p *patch) {
	fixed := func(l link) bool {
		b := p.sys.Outbound[l.Outbound].Bulkhead
		return p.sys.guarded(l) && !b.Off && b.Limit > 0 && len(b.Partitions) == 0
	}
	p.amend(aDefault, "a bulkhead that sizes itself in %s, in place of the fixed one", fixed, func(c *outbound.Config) { c.Bulkhead = bulkhead.Config{} })
}

func defaultShedding(p *patch) {
	policy := p.sys.Services[p.service].Inbound
	if s := p.sys.Inbound[policy].Shed; p.sys.gated(p.service) && (s.Limit > 0 || s.Queue > 0 || s.MaxWait > 0) {
		p.ownGate(p.service, func(c *inbound.Config) { c.Shed = shed.Config{} })
		p.name(aDefault, "the default load shedding in %s, in place of its settings", []string{policy})
	}
}
