package drill

import (
	"slices"

	"github.com/seawall-go/seawall/internal/sim/scenario"
	"github.com/seawall-go/seawall/outbound"
	"github.com/seawall-go/seawall/retry"
)

// A link is one call of the system, with who makes it.
type link struct {
	scenario.Call
	// from is a service, unless isLoad. Then it is the name of a load, or empty if
	// isForward: that is a proxy's call to the replicas behind it.
	from              string
	isLoad, isForward bool
	processes         int
	// dispensable means that the caller can answer without it.
	dispensable bool
	isFallback  bool
	// handler is the index of the caller's that makes it.
	handler int
}

func (l link) caller() string {
	switch {
	case l.isForward:
		return "the proxy"
	case l.isLoad:
		return "clients"
	}
	return l.from
}

func (l link) words() string { return "calls from " + l.caller() + " to " + l.To }

// below returns the calls that c causes directly, with their fallbacks.
func (sys *system) below(c scenario.Call) (links []link) {
	replicas, _, _ := sys.Services[c.To].Size()
	target, _ := sys.Target(c)
	for next := range sys.Services[c.To].Handlers()[target.Handler].EachCall() {
		links = append(links, link{Call: next, from: c.To, handler: target.Handler, processes: replicas, dispensable: next.Optional || next.Fallback != nil || next.Async != nil})
		if next.Fallback != nil {
			links = append(links, link{Call: next.Fallback.Call(), from: c.To, processes: replicas, dispensable: true, isFallback: true})
		}
	}
	return links
}

// links returns, once each, those that a client's requests can take. An empty client means all.
func (sys *system) links(client string) (links []link) {
	for _, l := range sys.Load {
		if client == "" || l.Label() == client {
			links = append(links, link{Call: l.Call(), from: l.Label(), isLoad: true, processes: max(l.Instances, 1)})
		}
	}
	return sys.withForwards(sys.caused(links))
}

// caused adds to some links, once each, all that they lead to.
func (sys *system) caused(links []link) []link {
	seen := map[link]bool{}
	for i := 0; i < len(links); i++ {
		for _, next := range sys.below(links[i].Call) {
			if !seen[next] {
				seen[next], links = true, append(links, next)
			}
		}
	}
	return links
}

// needs reports whether a client's requests cannot all be answered while some services are broken.
func (sys *system) needs(client string, broken ...string) bool {
	return slices.ContainsFunc(sys.Load, func(l scenario.Load) bool {
		return l.Label() == client && sys.fails(l.Call(), broken, map[request]bool{})
	})
}

// alwaysNeeds reports whether none of a client's requests can be answered without a service.
func (sys *system) alwaysNeeds(client, service string) bool {
	return !slices.ContainsFunc(sys.Load, func(l scenario.Load) bool {
		return l.Label() == client && !sys.fails(l.Call(), []string{service}, map[request]bool{})
	}) && !slices.ContainsFunc(sys.toward(service), func(l link) bool { return l.Chance != nil || l.Cache != nil || l.Times.Mean > 0 })
}

// A request is what a call asks for, whoever makes it and how.
type request struct{ to, route string }

// fails reports whether a call can fail because some services are broken.
func (sys *system) fails(c scenario.Call, broken []string, known map[request]bool) bool {
	if c.Keyed && slices.Contains(broken, theStore) && sys.takesKeys(c) && sys.sharesKeys(c.To) {
		return true
	}
	fails, ok := known[request{c.To, c.Route}]
	if !ok {
		dns := sys.Services[c.To].DNS
		fails = slices.Contains(broken, c.To) || slices.ContainsFunc(sys.below(c), func(next link) bool {
			switch {
			case next.Optional || next.isFallback || next.Async != nil:
				return false
			case next.Fallback != nil:
				return sys.fails(next.Call, broken, known) && sys.fails(next.Fallback.Call(), broken, known)
			}
			return dns != nil && slices.Contains(broken, dns.Service) || sys.fails(next.Call, broken, known)
		})
		known[request{c.To, c.Route}] = fails
	}
	return fails
}

// expected adds up a figure over one call of c and all that it leads to. Made says how
// often a link is taken for each request to its caller.
func (sys *system) expected(c scenario.Call, known map[request]float64, figure func(scenario.Call) float64, made func(link) float64) float64 {
	sum, ok := known[request{c.To, c.Route}]
	if !ok {
		sum = figure(c)
		for _, next := range sys.below(c) {
			sum += made(next) * sys.expected(next.Call, known, figure, made)
		}
		known[request{c.To, c.Route}] = sum
	}
	return sum
}

// isAt is the figure that counts the requests to a service.
func isAt(service string) func(scenario.Call) float64 {
	return func(c scenario.Call) float64 {
		if c.To == service {
			return 1
		}
		return 0
	}
}

// reach returns how many requests a service can get for one call of c, with every
// fallback asked, no cache hit and nothing retried.
func (sys *system) reach(c scenario.Call, service string, known map[request]float64) float64 {
	return sys.expected(c, known, isAt(service), link.Repeats)
}

// toward returns the links that lead to a service, directly or not.
func (sys *system) toward(service string) []link {
	known := map[request]float64{}
	return slices.DeleteFunc(sys.links(""), func(l link) bool { return sys.reach(l.Call, service, known) == 0 })
}

// around returns the links that lead to a service, and those that it calls over.
func (sys *system) around(service string) []link {
	return append(sys.toward(service), keep(sys.links(""), func(l link) bool { return !l.isLoad && l.from == service })...)
}

// calls reports whether a request to one service can lead to a request to another.
func (sys *system) calls(from, to string) bool {
	return slices.ContainsFunc(sys.toward(to), func(l link) bool { return !l.isLoad && l.from == from })
}

// guarded reports whether a guard is in force for a link. A proxy that names none has one with the defaults.
func (sys *system) guarded(l link) bool {
	return (l.Outbound != "" || l.isForward) && !sys.Outbound[l.Outbound].DryRun
}

// sharesGuard reports whether a link's caller calls another service through the same guard.
func (sys *system) sharesGuard(l link) bool {
	return slices.ContainsFunc(sys.links(""), func(o link) bool { return o.caller() == l.caller() && o.Outbound == l.Outbound && o.To != l.To })
}

func (sys *system) gated(service string) bool {
	name := sys.Services[service].Inbound
	return name != "" && !sys.Inbound[name].DryRun && !sys.Inbound[name].Shed.Off
}

// guard returns the settings of a guarded call, with their defaults.
func (sys *system) guard(l link) outbound.Config {
	config, _ := sys.Outbound[l.Outbound].Resolve()
	if i := sys.proxyOf(l); i != scenario.NoProxy { // Its timeouts follow the listener's gate.
		policies, _ := sys.Policies()
		_, config, _ = policies.PoliciesOf(policies.Proxy[i], scenario.OwnPolicy)
	}
	return config
}

// repeats reports whether a call may make more than one attempt.
func (sys *system) repeats(l link) bool {
	retry := sys.guard(l).Retry
	return sys.guarded(l) && !retry.Off && retry.Attempts > 1 && (sys.proxyOf(l) == scenario.NoProxy || sys.proxyRepeats(l))
}

// usualRetry has the default budget, with the most that its floor allows.
var usualRetry, _ = retry.Config{}.Resolve()

// looseBudget reports whether a call repeats with no budget, or with more than the default.
func (sys *system) looseBudget(l link) bool {
	budget, usual := sys.guard(l).Retry.Budget, usualRetry.Budget
	return sys.repeats(l) && (budget.Off || budget.Ratio > usual.Ratio || budget.Floor > usual.Floor)
}
