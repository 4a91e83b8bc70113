package drill

import (
	"fmt"
	"math"
	"slices"
	"time"

	"github.com/seawall-go/seawall/inbound"
	"github.com/seawall-go/seawall/outbound"
)

// timeouts gives the calls to and from the service a few times what they usually take.
func timeouts(p *patch) {
	var calls []string
	for _, l := range p.sys.links("") {
		if l.isLoad && !l.isForward || l.To != p.service && l.from != p.service {
			continue
		}
		fitting := roundUp(3 * p.sys.latency(l.To))
		if p.sys.guarded(l) && p.sys.guard(l).Timeout.Attempt <= fitting || !p.takes(l.words()) {
			continue
		}
		calls = append(calls, fmt.Sprintf("%v for calls to %s", fitting, l.To))
		p.ownGuard(l, func(c *outbound.Config) {
			c.Timeout.Attempt, c.Timeout.Connect = fitting, min(c.Timeout.Connect, fitting)
		})
	}
	p.name(aNumber, "an attempt timeout of %s", distinct(calls))
}

// longerTimeouts raises those on the way to a few times what the service usually takes.
func longerTimeouts(p *patch) {
	fitting := roundUp(3 * p.sys.latency(p.service))
	tight := func(l link) bool { return p.sys.guarded(l) && p.sys.guard(l).Timeout.Attempt < fitting }
	p.amend(aNumber, "an attempt timeout of "+fitting.String()+" in %s", tight, func(c *outbound.Config) {
		if c.Timeout.Attempt = fitting; c.Timeout.Total > 0 {
			c.Timeout.Total = max(c.Timeout.Total, fitting)
		}
	})
	if policy := p.sys.Services[p.service].Inbound; p.sys.Inbound[policy].Timeout > 0 && p.sys.Inbound[policy].Timeout < fitting {
		p.ownGate(p.service, func(c *inbound.Config) { c.Timeout = fitting })
		p.name(aNumber, "a timeout of "+fitting.String()+" in the gate %s", []string{policy})
	}
}

// timelyTotals ends the calls that a service can do without, retries and all, in half of the time that its own callers allow.
func timelyTotals(p *patch) {
	p.limitTotals(func(l link) bool { return l.dispensable }, func(l link) time.Duration { return p.sys.timeAllowed(l.from) / 2 })
}

// briefTotals also ends the calls to the service so soon that they cannot hold more than half of their caller's idle workers.
func briefTotals(p *patch) {
	p.limitTotals(func(l link) bool { return l.dispensable || l.To == p.service }, func(l link) time.Duration {
		caller := p.sys.usual(l.from)
		rate := max(min(caller.received*l.Repeats(), p.sys.usual(l.To).received), 1)
		return min(p.sys.timeAllowed(l.from)/2, time.Duration((p.sys.workers(l.from)-caller.busy)/2/rate*float64(time.Second)))
	})
}

func (p *patch) limitTotals(wanted func(link) bool, most func(link) time.Duration) {
	var calls []string
	for _, l := range p.sys.toward(p.service) {
		if l.isLoad || l.Async != nil || !wanted(l) {
			continue
		}
		total := roundDown(min(most(l), seconds(leastGrace)))
		if p.sys.guarded(l) && p.sys.guard(l).Timeout.Total <= total || !p.takes(l.words()) {
			continue
		}
		calls = append(calls, fmt.Sprintf("%v for %s", total, l.words()))
		p.ownGuard(l, func(c *outbound.Config) {
			c.Timeout.Total, c.Timeout.Attempt, c.Timeout.Connect = total, min(c.Timeout.Attempt, total), min(c.Timeout.Connect, total)
		})
	}
	p.name(aNumber, "a total timeout of %s", distinct(calls))
}

// timeAllowed returns the least time that anyone on the way to a service waits for an answer.
func (sys *system) timeAllowed(service string) time.Duration {
	least := time.Duration(math.MaxInt64)
	allow := func(limit time.Duration) {
		if limit > 0 {
			least = min(least, limit)
		}
	}
	for _, l := range sys.toward(service) {
		if gate := sys.Inbound[sys.Services[l.To].Inbound]; !gate.DryRun {
			allow(gate.Timeout)
		}
		if sys.guarded(l) {
			allow(sys.guard(l).Timeout.Attempt)
		}
	}
	for _, l := range sys.Load {
		if sys.reach(l.Call(), service, map[request]float64{}) > 0 {
			allow(l.Patience)
		}
	}
	return least
}

// latency returns a bound on the p99 of a service: that of the slowest client that calls it.
func (sys *system) latency(service string) (longest time.Duration) {
	for _, name := range sys.clients() {
		if slices.ContainsFunc(sys.links(name), func(l link) bool { return l.To == service }) {
			longest = max(longest, milliseconds(sys.baseline.Clients[name].Latency.P99))
		}
	}
	return longest
}

// roundUp returns the next time that a person would write, from 100ms.
func roundUp(d time.Duration) time.Duration {
	for unit := 100 * time.Millisecond; ; unit *= 10 {
		for _, n := range []time.Duration{1, 2, 3, 5} {
			if n*unit >= d {
				return n * unit
			}
		}
	}
}

// roundDown returns the last time that a person would write, down to 10ms.
func roundDown(d time.Duration) time.Duration {
	last := 10 * time.Millisecond
	for unit := last; ; unit *= 10 {
		for _, n := range []time.Duration{1, 2, 3, 5} {
			if n*unit > d {
				return last
			}
			last = n * unit
		}
	}
}
