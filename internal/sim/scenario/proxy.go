package scenario

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/seawall-go/seawall/internal/check"
	"github.com/seawall-go/seawall/internal/config/policyfile"
)

// A Listener is what decides the fate of a request in a [policyfile.Listener]. The
// model has no addresses, connections or bodies, so it has no use for the rest.
type Listener struct {
	// Inbound and Outbound name the gate and the guard. One may be empty, which
	// means one of the listener's own, with the defaults.
	Inbound, Outbound string
	Health            policyfile.Health
	// RetryKeyed lets a POST or PATCH with an idempotency key be repeated.
	RetryKeyed bool
	// Fallbacks answer in place of a 500, 502, 503 or 504.
	Fallbacks []policyfile.Fallback
}

// listenersOf returns those of a policy file that a scenario can reach, by the name of a gate or guard.
func listenersOf(file *policyfile.File) (named []Listener) {
	for _, l := range file.Proxy {
		if l.Inbound != "" || l.Outbound != "" {
			named = append(named, Listener{Inbound: l.Inbound, Outbound: l.Outbound, Health: l.Health, RetryKeyed: l.RetryKeyed, Fallbacks: l.Fallbacks})
		}
	}
	return named
}

// A Path is the proxies that a call passes. Each is an index of the scenario's Proxy, or [NoProxy].
type Path struct {
	// Beside runs beside each caller, since it names the call's guard.
	Beside int
	// Before runs once, before all replicas, since it names the service's gate.
	Before int
	// Relayed means that the call's guard is in one of the two, and not in the caller.
	Relayed bool
}

// NoProxy stands for none in a [Path].
const NoProxy = -1

// Direct is the path of a call that passes no proxy.
var Direct = Path{Beside: NoProxy, Before: NoProxy}

// PathOf returns the proxies of c. Replicas take the messages of a queue themselves, so those pass none.
func (s *Scenario) PathOf(c Call) Path {
	if c.Async != nil {
		return Direct
	}
	gate := s.Services[c.To].Inbound
	if both := s.listener(gate, c.Outbound); gate != "" && c.Outbound != "" && both != NoProxy {
		return Path{Beside: NoProxy, Before: both, Relayed: true}
	}
	beside := s.listener("", c.Outbound)
	return Path{Beside: beside, Before: s.listener(gate, ""), Relayed: beside != NoProxy}
}

// OwnPolicy is what the results call a gate or guard that its listener does not name.
const OwnPolicy = "proxy"

// ProxyName returns what the results call the proxy that stands before a service.
func ProxyName(service string) string { return "proxy of " + service }

// BreakersOf returns the names that the results have for the breakers on the way of a call.
func (s *Scenario) BreakersOf(caller string, c Call) (names []string) {
	path := s.PathOf(c)
	if c.Outbound != "" && (!path.Relayed || path.Beside != NoProxy) {
		names = append(names, caller+"/"+c.Outbound)
	}
	if path.Before != NoProxy {
		names = append(names, ProxyName(c.To)+"/"+cmp.Or(s.Proxy[path.Before].Outbound, OwnPolicy))
	}
	return names
}

// GateIsProxy reports whether the service's gate stands in a proxy, and not in each replica.
func (s *Scenario) GateIsProxy(service Service) bool {
	return s.listener(service.Inbound, "") != NoProxy
}

// listener returns the first that has those of the two names that are not empty.
func (s *Scenario) listener(gate, guard string) int {
	return slices.IndexFunc(s.Proxy, func(l Listener) bool {
		return gate+guard != "" && (gate == "" || l.Inbound == gate) && (guard == "" || l.Outbound == guard)
	})
}

// listeners returns the scenario's, with addresses that pass for those which the model has no use for.
func (s *Scenario) listeners() (listeners []policyfile.Listener) {
	for _, l := range s.Proxy {
		listeners = append(listeners, policyfile.Listener{
			Listen: "0", Inbound: l.Inbound, Fallbacks: l.Fallbacks,
			Service: policyfile.Service{To: policyfile.Upstreams("http://replicas"), Outbound: l.Outbound, Health: l.Health, RetryKeyed: l.RetryKeyed},
		})
	}
	return listeners
}

func (s *Scenario) ineffectiveListeners(p *check.Problems) {
	for i, l := range s.Proxy {
		if l.Inbound == "" && l.Outbound == "" {
			p.Add(fmt.Sprintf("Proxy[%d]", i), "no call would pass it; name a service's gate as its inbound, or a call's guard as its outbound")
		}
	}
}

func (s *Scenario) ineffectiveBalance(p *check.Problems, field string, call Call) {
	switch {
	case call.Balance == "":
	case call.Async != nil:
		p.Add(field+".Balance", "each replica takes messages when it has room; leave it out")
	case s.PathOf(call) != Direct:
		p.Add(field+".Balance", "a proxy chooses among the replicas of %s; leave it out", call.To)
	}
}

// callers yields each call with the most processes that make it.
func (s *Scenario) callers(yield func(Call, int) bool) {
	for _, service := range s.Services {
		for _, call := range service.AllCalls("") {
			if !yield(call, service.MostReplicas()) {
				return
			}
		}
	}
	for _, l := range s.Load {
		if !yield(l.Call(), max(l.Instances, 1)) {
			return
		}
	}
}

// upstreams counts those of the callers that keep track of each: proxies beside them, and their own balancers.
func (s *Scenario) upstreams() (n int) {
	for call, callers := range s.callers {
		if s.PathOf(call).Beside != NoProxy || call.Balance == LeastLoaded {
			n += callers * s.Services[call.To].MostReplicas()
		}
	}
	return n
}

// proxiesBeside counts the proxies that run beside callers.
func (s *Scenario) proxiesBeside() (n int) {
	for call, callers := range s.callers {
		if s.PathOf(call).Beside != NoProxy {
			n += callers
		}
	}
	return n
}
