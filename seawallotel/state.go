package seawallotel

import (
	"context"
	"iter"
	"time"

	"go.opentelemetry.io/otel/metric"

	"github.com/seawall-go/seawall"
	"github.com/seawall-go/seawall/breaker"
	"github.com/seawall-go/seawall/constantwork"
	"github.com/seawall-go/seawall/fallback"
	"github.com/seawall-go/seawall/inbound"
	"github.com/seawall-go/seawall/outbound"
)

// A set has guards and gates that come and go, as a policy file does.
type set interface {
	Gates() iter.Seq2[string, *inbound.Gate]
	Guards() iter.Seq2[string, *outbound.Guard]
}

// A poller is also the reloading of a set.
type poller interface {
	Stats() constantwork.PollerStats
}

// A reading is the values of one collection. Policies that share a name add up.
type reading struct {
	table  *table
	values map[*series]float64
	// What the guards of hosts had sent at the collection before, and have now.
	sentBefore, sentNow map[*outbound.Guard]int64
}

func (w *watcher) collect(_ context.Context, to metric.Observer) error {
	w.collecting.Lock()
	defer w.collecting.Unlock()
	r := reading{&w.series, map[*series]float64{}, w.sentByHosts, map[*outbound.Guard]int64{}}
	w.sentByHosts = r.sentNow
	for _, p := range w.policies {
		r.policy(p)
	}
	for _, s := range w.series.all() {
		if n := s.events.Load(); n > 0 {
			r.values[s] += float64(n)
		}
	}
	for s, value := range r.values {
		to.ObserveFloat64(w.observables[s.family], value, s.labels)
	}
	return nil
}

func (r reading) add(f *family, k key, n int64) {
	k.family = f
	r.values[r.table.get(k)] += float64(n)
}

// state counts one thing in the state that it is in, and shows the others as zero.
func state[S ~string](r reading, f *family, k key, now S, all ...S) {
	for _, s := range all {
		r.add(f, k.with(string(s)), 0)
	}
	r.add(f, k.with(string(now)), 1)
}

func (k key) with(detail string) key {
	k.detail = detail
	return k
}

// A composite is a policy whose parts come and go, as the proxy's health checks do.
type composite interface {
	Parts() []interface{ Observe(seawall.Observer) }
}

func (r reading) policy(p Policy) {
	if s, ok := p.(set); ok {
		for _, gate := range s.Gates() {
			r.gate(gate)
		}
		for _, guard := range s.Guards() {
			r.guard(guard)
		}
	}
	switch p := p.(type) {
	case *inbound.Gate:
		r.gate(p)
	case *outbound.Guard:
		r.guard(p)
	case *fallback.Policy:
		s := p.Stats()
		r.add(fresh, key{policy: s.Name}, s.Fresh)
		r.add(failed, key{policy: s.Name}, s.Failed)
	case poller:
		s := p.Stats()
		r.work(s.Name, "poller", s.Age, s.Failures)
	case *constantwork.Resolver:
		r.resolver(p.Stats())
	case *constantwork.Checker:
		r.checker(p.Stats())
	case composite:
		for _, part := range p.Parts() {
			r.policy(part)
		}
	}
}

// zeros shows a stack's counters before their first event, which a rate would
// otherwise miss.
func (r reading) zeros(s *stack, k key) {
	for _, outcome := range []seawall.Outcome{seawall.Success, seawall.Failure, seawall.Ignored} {
		r.add(s.finished, key{policy: k.policy, detail: string(outcome)}, 0)
	}
	r.add(s.delayed, k, 0)
	for _, reason := range s.reasons {
		for k.priority = seawall.Low; k.priority <= seawall.Critical; k.priority++ {
			r.add(s.refused, k.with(reason.String()), 0)
		}
	}
}

func (r reading) gate(g *inbound.Gate) {
	s := g.Stats()
	ever, now := key{policy: s.Name}, key{policy: s.Name, dryRun: s.DryRun}
	r.zeros(gates, now)
	r.add(gates.timedOut, now.with(string(seawall.RequestTimeout)), 0)
	r.add(gates.streams, now, int64(s.Streams))
	r.add(shedLimit, now, int64(s.Shed.Limit))
	r.add(shedInFlight, now, int64(s.Shed.InFlight))
	r.add(shedQueued, now, int64(s.Shed.Queued))
	r.add(gates.unshared, ever, s.RateLimit.Unshared)
	r.add(keysEvicted, ever, s.RateLimit.Evicted)
	r.add(claimed, ever, s.Idempotency.Claimed)
	r.add(replayed, ever, s.Idempotency.Replayed)
	r.add(foundInFlight, ever, s.Idempotency.FoundInFlight)
	r.add(reused, ever, s.Idempotency.Reused)
	r.add(unavailable, ever, s.Idempotency.Unavailable)
	r.add(lost, ever, s.Idempotency.Lost)
	r.add(inDoubt, ever, s.Idempotency.InDoubt)
	r.add(foundInDoubt, ever, s.Idempotency.FoundInDoubt)
	r.add(unrecorded, ever, int64(s.Idempotency.Unrecorded))
	r.add(buffered, ever, int64(s.Idempotency.Buffered))
}

func (r reading) guard(g *outbound.Guard) {
	c := g.Config()
	now := key{policy: c.Name, dryRun: c.DryRun}
	r.zeros(guards, now)
	r.add(guards.timedOut, now.with(string(seawall.AttemptTimeout)), 0)
	for _, f := range []*family{retried, hedged, overBudget, breakerOpened} {
		r.add(f, now, 0)
	}
	// Not that of its hosts, or the count would fall when one is forgotten.
	stats := g.Stats()
	r.add(guards.unshared, key{policy: c.Name}, stats.RateLimit.Unshared+stats.Quota.Unshared)
	for _, each := range append(g.Hosts(), g) {
		s := each.Stats()
		if each == g {
			r.add(sent, key{policy: c.Name}, s.Sent)
		} else { // The series keeps what a host has sent, so that it does not fall when that is forgotten.
			r.table.get(key{family: sent, policy: c.Name}).events.Add(s.Sent - r.sentBefore[each])
			r.sentNow[each] = s.Sent
		}
		r.add(guards.streams, now, int64(s.Streams))
		r.add(bulkheadInFlight, now, int64(s.Bulkhead.InFlight))
		r.add(bulkheadQueued, now, int64(s.Bulkhead.Queued))
		if !c.Bulkhead.Off {
			r.add(bulkheadLimit, now, int64(s.Bulkhead.Limit))
		}
		if !c.Retry.Off && !c.Retry.Budget.Off {
			r.add(budgetLeft, now, int64(s.Retry.BudgetLeft))
		}
		state(r, breakerState, now, s.Breaker.State, breaker.Closed, breaker.Open, breaker.HalfOpen)
	}
}

func (r reading) resolver(s constantwork.ResolverStats) {
	var oldest time.Duration
	for _, name := range s.Hosts {
		oldest = max(oldest, name.Age)
	}
	r.work(s.Name, "resolver", oldest, s.Failures)
}

func (r reading) checker(s constantwork.CheckerStats) {
	if len(s.Targets) > 0 { // With none, it has nothing to grow old.
		r.work(s.Name, "checker", s.Age, s.Failures)
	}
	for _, target := range s.Targets {
		now := "down"
		if target.Healthy {
			now = "up"
		}
		state(r, workTargets, key{policy: s.Name}, now, "up", "down")
	}
}

func (r reading) work(name, kind string, age time.Duration, failures int64) {
	r.add(workFailures, key{policy: name, detail: kind}, failures)
	s := r.table.get(key{family: workAge, policy: name, detail: kind})
	r.values[s] = max(r.values[s], age.Seconds())
}
