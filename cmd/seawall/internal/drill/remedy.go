package drill

import (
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
	defaults := []remedy{gates, budgets, breakers, guardsOnTheWay}
	everything := append(slices.Clip(defaults), timeouts, bulkheads)
	switch {
	case h.kind == Duplicate:
		return [][]remedy{{keys}, {once}, {noRetries}}
	case h.kind == Harm:
		return h.harmRemedies()
	case h.queue != nil:
		sets = [][]remedy{{guardsTo}, {timeouts}, {maxAges}, {timeouts, maxAges}}
	case h.kind == Spread && h.trial.fault.Store:
		sets = [][]remedy{{storeTimeout}, {gate}}
	case h.kind == Collapse && h.trial.crashing(h.service, h.span):
		sets = [][]remedy{{gate}, {gateBelowCrash}, {gateBelowCrash, budgets}, everything}
	case h.kind == Amplification:
		sets = [][]remedy{{budgets}, {budgets, breakers}, {gates}, {gates, budgets, breakers}}
	case h.kind == Spread:
		sets = [][]remedy{
			{guardsTo}, {guardsOnTheWay}, {timelyTotals}, {bulkheads}, {timeouts}, {timeouts, bulkheads}, {guardsOnTheWay, timelyTotals}, {briefTotals},
			{constantWork}, {gate, budgets}, defaults, everything, append(slices.Clip(defaults), briefTotals),
		}
	case len(h.endless()) > 0:
		sets = [][]remedy{{guardsFrom}, {guardsFrom, gate}, {timeouts}, {gate}, {guardsFrom, gates, budgets, guardsOnTheWay}, everything}
	default:
		sets = [][]remedy{
			// A guard comes before a gate, since the service may be a database or a vendor, which can have none.
			{constantWork}, {coalescing}, {guardsTo}, {gate}, {budgets}, {timeouts}, {gate, budgets}, {gate, coalescing}, {gate, guardsFrom}, {bulkheads},
			defaults, {gates, budgets, timeouts}, everything,
		}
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
	services = keep(distinct(services), func(name string) bool {
		return slices.Contains(p.sys.ServiceNames(), name) && !p.sys.gated(name) && p.takes(name)
	})
	for _, name := range services {
		p.ownGate(name, func(c *inbound.Config) { c.Shed.Off = false })
	}
	p.name(aDefault, "a gate on %s", services)
}

// gateBelowCrash admits half of the requests that would crash a replica.
func gateBelowCrash(p *patch) {
	limit := max(p.sys.Services[p.service].CrashAbove/2, 1)
	if p.sys.GateIsProxy(p.sys.Services[p.service]) {
		limit *= p.sys.replicas(p.service)
	}
	p.ownGate(p.service, func(c *inbound.Config) { c.Shed.Off, c.Shed.Limit = false, limit })
	p.name(aNumber, fmt.Sprintf("a gate with a limit of %d on %%s", limit), []string{p.service})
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
	p.name(aCodeChange, "coalescing to the cache of %s", distinct(caches))
}

// storeTimeout gives up on the store after a few times its usual delay. In production that is a part of its URL.
func storeTimeout(p *patch) {
	const least = 20 * time.Millisecond
	store := p.sys.StoreInForce()
	if fitting := max(least, 10*store.Delay.Average().Round(time.Millisecond)); p.sys.Store != nil && fitting < store.Timeout {
		p.sys.Store = &scenario.Store{Delay: store.Delay, Timeout: fitting}
		p.name(aCodeChange, "a timeout of %s for the store", []string{fitting.String()})
	}
}

// budgets turns the default budget on, and takes away the settings that loosen it.
func budgets(p *patch) {
	p.amend(aDefault, "a retry budget in %s", p.sys.looseBudget, func(c *outbound.Config) {
		b := &c.Retry.Budget
		if b.Off = false; b.Ratio > usualRetry.Budget.Ratio {
			b.Ratio = 0
		}
		if b.Floor > usualRetry.Budget.Floor {
			b.Floor = 0
		}
	})
}

func breakers(p *patch) {
	lacks := func(l link) bool { return p.sys.guarded(l) && p.sys.guard(l).Breaker.Off }
	p.amend(aDefault, "a breaker in %s", lacks, func(c *outbound.Config) { c.Breaker.Off = false })
}

// amend changes the policies of the calls on the way that need it.
func (p *patch) amend(b burden, format string, needs func(link) bool, change func(*outbound.Config)) {
	var policies []string
	for _, l := range p.sys.toward(p.service) {
		if l.Outbound != "" && needs(l) && p.takes(l.Outbound) {
			policies = append(policies, l.Outbound)
			edit(&p.sys.Outbound, l.Outbound, change)
		}
	}
	p.name(b, format, distinct(policies))
}

func guardsTo(p *patch) {
	p.addGuards(keep(p.sys.toward(p.service), func(l link) bool { return l.To == p.service }))
}

func guardsFrom(p *patch) {
	p.addGuards(keep(p.sys.links(""), func(l link) bool { return l.from == p.service }))
}

func guardsOnTheWay(p *patch) { p.addGuards(p.sys.toward(p.service)) }

// addGuards gives the services' calls among the links a bulkhead that sizes itself, in a guard of their own.
func (p *patch) addGuards(links []link) {
	var guards, idle, bulkheads, parted []string
	for _, l := range links {
		if _, moved := p.moved[guardedCalls{l.caller(), l.To, l.Outbound}]; moved || l.isLoad {
			continue
		}
		done, calls := &guards, l.words()
		switch {
		case l.Outbound == "" && p.idleGuard(l) != "":
			done, calls = &idle, p.idleGuard(l)+" for "+calls
		case l.Outbound == "":
		case p.sys.guarded(l) && p.sys.guard(l).Bulkhead.Off:
			done = &bulkheads
		case p.sys.guarded(l) && p.sys.proxyOf(l) == scenario.NoProxy && p.sys.sharesGuard(l):
			done = &parted
		default:
			continue
		}
		if p.takes(l.words()) {
			*done = append(*done, calls)
			p.ownGuard(l, func(c *outbound.Config) { c.Bulkhead.Off = false })
		}
	}
	p.name(aDefault, "a default guard for %s", distinct(guards))
	p.name(aDefault, "the guard %s", distinct(idle))
	p.name(aDefault, "a bulkhead for %s", distinct(bulkheads))
	p.name(aDefault, "a guard of their own for %s", distinct(parted))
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
		if b := p.sys.guard(l).Bulkhead; p.sys.guarded(l) && !b.Off && (b.Limit > 0 && b.Limit <= limit || len(b.Partitions) > 0) && !p.shared(l) || !p.takes(l.words()) {
			continue
		}
		calls = append(calls, fmt.Sprintf("%d for %s", limit, l.words()))
		p.ownGuard(l, func(c *outbound.Config) { c.Bulkhead.Off, c.Bulkhead.Limit = false, limit })
	}
	p.name(aNumber, "a bulkhead of %s", distinct(calls))
}

// constantWork stops background work from reacting to failures.
func constantWork(p *patch) {
	var services []string
	for _, name := range p.sys.ServiceNames() {
		edit(&p.sys.Services, name, func(s *scenario.Service) {
			for _, work := range []**scenario.Background{&s.Health, &s.Config, &s.DNS} {
				if *work != nil && (*work).Reactive {
					steady := **work
					steady.Reactive, *work, services = false, &steady, append(services, name)
				}
			}
		})
	}
	p.name(aCodeChange, "constant background work in %s", distinct(services))
}
