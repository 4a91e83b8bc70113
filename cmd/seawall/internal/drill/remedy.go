package drill

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"time"

	"github.com/seawall-go/seawall/inbound"
	"github.com/seawall-go/seawall/internal/sim/scenario"
	"github.com/seawall-go/seawall/outbound"
)

// A remedy adds one known cure to a patch, or nothing if that does not apply.
type remedy func(*patch)

// remedySets returns what to try, from the least change to the most.
func (h *symptom) remedySets() (sets [][]remedy) {
	everything := []remedy{gates, budgets, breakers, timeouts, bulkheads}
	switch {
	case h.kind == Duplicate:
		return [][]remedy{{keys}, {once}}
	case h.kind == Harm:
		return h.harmRemedies()
	case h.queue != nil:
		sets = [][]remedy{{timeouts}, {maxAges}, {timeouts, maxAges}}
	case h.kind == Spread && h.trial.fault.Store:
		sets = [][]remedy{{storeTimeout}, {gate}}
	case h.kind == Collapse && h.trial.crashing(h.service, h.span):
		sets = [][]remedy{{gate}, {gateBelowCrash}, {gateBelowCrash, budgets}, everything}
	case h.kind == Amplification:
		sets = [][]remedy{{budgets}, {budgets, breakers}, {gates}, {gates, budgets, breakers}}
	case h.kind == Spread:
		sets = [][]remedy{{defaultGuards}, {bulkheads}, {timeouts}, {timeouts, bulkheads}, {constantWork}, {gate, budgets}, everything}
	case len(h.endless()) > 0:
		sets = [][]remedy{{timeouts}, {gate}, everything}
	default:
		sets = [][]remedy{{constantWork}, {coalescing}, {gate}, {budgets}, {timeouts}, {gate, budgets}, {gate, coalescing}, {bulkheads}, {gates, budgets, timeouts}, everything}
	}
	// What is there and only watches comes before anything new.
	sets = append([][]remedy{nil}, sets...)
	for i := range sets {
		sets[i] = append([]remedy{enforce}, sets[i]...)
	}
	return sets
}

func gate(p *patch) { p.addGates([]string{p.bottleneck}) }

// gates puts one on every service on the way.
func gates(p *patch) {
	services := []string{p.service, p.bottleneck}
	for _, l := range p.sys.toward(p.service) {
		services = append(services, l.To)
	}
	p.addGates(services)
}

func (p *patch) addGates(services []string) {
	services = keep(distinct(services), func(name string) bool { return slices.Contains(p.sys.ServiceNames(), name) && !p.sys.gated(name) })
	for _, name := range services {
		policy := p.sys.Services[name].Inbound
		if policy == "" {
			p.ownGate(name, func(*inbound.Config) {})
			continue
		}
		shedding, _ := inbound.Config{}.Resolve() // To name any setting of a stage turns it on.
		edit(&p.changes.Inbound, policy, func(c *inbound.Config) { c.Shed.Order = shedding.Shed.Order })
	}
	p.name("a gate on %s", services)
}

// gateBelowCrash admits half of the requests that would crash a replica.
func gateBelowCrash(p *patch) {
	limit := max(p.sys.Services[p.service].CrashAbove/2, 1)
	if p.sys.GateIsProxy(p.sys.Services[p.service]) {
		limit *= p.sys.replicas(p.service)
	}
	p.ownGate(p.service, func(c *inbound.Config) { c.Shed.Limit = limit })
	p.name(fmt.Sprintf("a gate with a limit of %d on %%s", limit), []string{p.service})
}

// coalescing lets the misses for one key share a call, in the caches on the way.
func coalescing(p *patch) {
	var caches []string
	for _, l := range p.sys.toward(p.service) {
		if l.Cache != nil && !l.Cache.Coalesce {
			caches = append(caches, l.from)
			p.editLink(l, func(c *scenario.Call) {
				if c.Cache != nil {
					c.Cache = new(*c.Cache)
					c.Cache.Coalesce = true
				}
			})
		}
	}
	p.name("coalescing to the cache of %s", distinct(caches))
}

// storeTimeout gives up on the store after a few times its usual delay.
func storeTimeout(p *patch) {
	const least = 20 * time.Millisecond
	store := p.sys.StoreInForce()
	if fitting := max(least, 10*store.Delay.Average().Round(time.Millisecond)); p.sys.Store != nil && fitting < store.Timeout {
		p.changes.Store = &scenario.Store{Timeout: fitting}
		p.name("a timeout of %s for the store", []string{fitting.String()})
	}
}

func budgets(p *patch) {
	p.amend("a retry budget in %s", p.sys.looseBudget, func(policy string, c *outbound.Config) {
		c.Retry.Budget.Ratio = usualRetry.Budget.Ratio
		// A floor that is not set tunes itself, and is left so.
		c.Retry.Budget.Floor = min(p.sys.Outbound[policy].Retry.Budget.Floor, usualRetry.Budget.Floor)
	})
}

func breakers(p *patch) {
	lacks := func(c scenario.Call) bool { return p.sys.guarded(c) && p.sys.guard(c).Breaker.Off }
	p.amend("a breaker in %s", lacks, func(policy string, _ *outbound.Config) { p.on[stage(policy, "Breaker")] = "" })
}

// amend changes the policies of the calls on the way that need it.
func (p *patch) amend(format string, needs func(scenario.Call) bool, change func(policy string, c *outbound.Config)) {
	var policies []string
	for _, l := range p.sys.toward(p.service) {
		if needs(l.Call) {
			policies = append(policies, l.Outbound)
			edit(&p.changes.Outbound, l.Outbound, func(c *outbound.Config) { change(l.Outbound, c) })
		}
	}
	p.name(format, distinct(policies))
}

// timeouts gives the calls to and from the service a few times what they usually take.
func timeouts(p *patch) {
	var calls []string
	for _, l := range p.sys.links("") {
		if l.isLoad || l.To != p.service && l.from != p.service {
			continue
		}
		fitting := roundUp(3 * p.sys.latency(l.To))
		if p.sys.guarded(l.Call) && p.sys.guard(l.Call).Timeout.Attempt <= fitting {
			continue
		}
		calls = append(calls, fmt.Sprintf("%v for calls to %s", fitting, l.To))
		p.ownGuard(l, func(c *outbound.Config) {
			if c.Timeout.Attempt = fitting; p.sys.Outbound[l.Outbound].Timeout.Connect > fitting {
				c.Timeout.Connect = fitting
			}
		})
	}
	p.name("an attempt timeout of %s", distinct(calls))
}

// defaultGuards gives the calls to the service a bulkhead that sizes itself, in a guard of their own.
func defaultGuards(p *patch) {
	var guards, bulkheads []string
	for _, l := range p.sys.toward(p.service) {
		if l.isLoad || l.To != p.service {
			continue
		}
		switch calls := fmt.Sprintf("calls from %s to %s", l.from, l.To); {
		case l.Outbound == "":
			guards = append(guards, calls)
			p.ownGuard(l, func(*outbound.Config) {})
		case p.sys.guarded(l.Call) && p.sys.guard(l.Call).Bulkhead.Off:
			bulkheads = append(bulkheads, calls)
			policy := p.ownGuard(l, func(c *outbound.Config) { c.Bulkhead.Off = false })
			p.on[stage(policy, "Bulkhead")] = ""
		}
	}
	p.name("a default guard for %s", distinct(guards))
	p.name("a bulkhead for %s", distinct(bulkheads))
}

// bulkheads leave the calls to the service room for their usual number, and
// at most half of what their caller has.
func bulkheads(p *patch) {
	var calls []string
	for _, l := range p.sys.toward(p.service) {
		if l.isLoad || l.To != p.service {
			continue
		}
		caller := p.sys.Services[l.from]
		_, room, _ := caller.Size()
		if caller.Pool > 0 {
			room = min(room, caller.Pool)
		}
		usual := p.sys.usual(l.To)
		limit := max(min(room/2, int(math.Ceil(3*(usual.busy+usual.queued)/float64(l.processes)))+10), 1)
		if b := p.sys.guard(l.Call).Bulkhead; p.sys.guarded(l.Call) && !b.Off && (b.Limit > 0 && b.Limit <= limit || len(b.Partitions) > 0) && !p.shared(l) {
			continue
		}
		calls = append(calls, fmt.Sprintf("%d for calls from %s to %s", limit, l.from, l.To))
		p.ownGuard(l, func(c *outbound.Config) { c.Bulkhead.Off, c.Bulkhead.Limit = false, limit })
	}
	p.name("a bulkhead of %s", distinct(calls))
}

// constantWork stops background work from reacting to failures.
func constantWork(p *patch) {
	var services []string
	for _, name := range p.sys.ServiceNames() {
		steady := func(field string, u *scenario.Background) *scenario.Background {
			if u == nil || !u.Reactive {
				return nil
			}
			services, p.on["Services["+name+"]."+field+".Reactive"] = append(services, name), ""
			return new(scenario.Background)
		}
		s := p.sys.Services[name]
		if health, config, dns := steady("Health", s.Health), steady("Config", s.Config), steady("DNS", s.DNS); cmp.Or(health, config, dns) != nil {
			edit(&p.changes.Services, name, func(s *scenario.Service) { s.Health, s.Config, s.DNS = health, config, dns })
		}
	}
	p.name("constant background work in %s", distinct(services))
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
