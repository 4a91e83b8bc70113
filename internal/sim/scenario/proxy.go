package scenario

import (
	"cmp"
	"fmt"
	"iter"
	"net/http"
	"net/url"
	"slices"

	"github.com/seawall-go/seawall/internal/check"
	"github.com/seawall-go/seawall/internal/check/route"
	"github.com/seawall-go/seawall/internal/config/policyfile"
)

// A Listener is what decides the fate of a request in a [policyfile.Listener]. The
// model has no addresses, connections or bodies, so it has no use for the rest.
// Each backend of a listener is a Listener here, with that listener's gate.
type Listener struct {
	// Inbound and Outbound name the gate and the guard. One may be empty, which
	// means one of the listener's own, with the defaults.
	Inbound, Outbound string
	// Match makes it a backend, which takes the calls that match this pattern. Their host is their service's name.
	Match string
	// Weights are the shares of the service's first replicas, in order. Any other has a weight of 1.
	Weights []int
	Health  policyfile.Health
	// RampUp is the slow start of a replica that is new or has come back.
	RampUp policyfile.RampUp
	// Rules says whether an error response is passed on, or counted and retried. Empty means proxy.
	Rules policyfile.Rules
	// RetryKeyed lets a POST or PATCH with an idempotency key be repeated.
	RetryKeyed bool
	// Fallbacks answer in place of a 500, 502, 503 or 504.
	Fallbacks []policyfile.Fallback
}

// Reachable yields the services of a policy file's listeners that a scenario can reach, by the name
// of a gate or guard. Each comes after its Listener, and they are in the order of a scenario's Proxy.
func Reachable(file *policyfile.File) iter.Seq2[Listener, *policyfile.Service] {
	return func(yield func(Listener, *policyfile.Service) bool) {
		for i := range file.Proxy {
			l := &file.Proxy[i]
			offer := func(match string, s *policyfile.Service) bool {
				return len(s.To) == 0 || l.Inbound+s.Outbound == "" || yield(Listener{
					Inbound: l.Inbound, Outbound: s.Outbound, Match: match, Weights: weightsOf(s.To),
					Health: s.Health, RampUp: s.RampUp, Rules: s.Rules, RetryKeyed: s.RetryKeyed, Fallbacks: l.Fallbacks,
				}, s)
			}
			if !offer("", &l.Service) {
				return
			}
			for j := range l.Backends {
				if !offer(l.Backends[j].Match, &l.Backends[j].Service) {
					return
				}
			}
		}
	}
}

func listenersOf(file *policyfile.File) (named []Listener) {
	for l := range Reachable(file) {
		named = append(named, l)
	}
	return named
}

func weightsOf(to []policyfile.Upstream) (weights []int) {
	if slices.ContainsFunc(to, func(u policyfile.Upstream) bool { return u.Weight != nil }) {
		for _, u := range to {
			weights = append(weights, u.Share())
		}
	}
	return weights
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
	if both := s.listener(c, gate, c.Outbound); gate != "" && c.Outbound != "" && both != NoProxy {
		return Path{Beside: NoProxy, Before: both, Relayed: true}
	}
	beside := s.listener(c, "", c.Outbound)
	return Path{Beside: beside, Before: s.listener(c, gate, ""), Relayed: beside != NoProxy}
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
	return service.Inbound != "" && slices.ContainsFunc(s.Proxy, func(l Listener) bool { return l.Inbound == service.Inbound })
}

// listener returns the one for c, among those that have those of the two names that are not empty.
// That is the backend that the proxy would choose, or else the first with no pattern, or else the first.
func (s *Scenario) listener(c Call, gate, guard string) int {
	var named []int
	for i, l := range s.Proxy {
		if gate+guard != "" && (gate == "" || l.Inbound == gate) && (guard == "" || l.Outbound == guard) {
			named = append(named, i)
		}
	}
	if len(named) == 0 {
		return NoProxy
	}
	chosen := slices.IndexFunc(named, func(i int) bool { return s.Proxy[i].Match == "" })
	if backends := slices.DeleteFunc(slices.Clone(named), func(i int) bool { return s.Proxy[i].Match == "" }); len(backends) > 0 {
		t, _ := s.Target(c) // Check reports a wrong route.
		request := &http.Request{Method: t.Method, Host: c.To, URL: &url.URL{Path: t.Path}}
		if found := match(request, backends, func(i int) string { return s.Proxy[i].Match }); found >= 0 {
			return backends[found]
		}
	}
	return named[max(chosen, 0)]
}

// listeners returns the scenario's, with addresses that pass for those which the model has no use for.
func (s *Scenario) listeners() (listeners []policyfile.Listener) {
	for _, l := range s.Proxy {
		listeners = append(listeners, policyfile.Listener{
			Listen: "0", Inbound: l.Inbound, Fallbacks: l.Fallbacks,
			Service: policyfile.Service{
				To: policyfile.Upstreams("http://replicas"), Outbound: l.Outbound, Health: l.Health, RampUp: l.RampUp, Rules: l.Rules, RetryKeyed: l.RetryKeyed,
			},
		})
	}
	return listeners
}

func (s *Scenario) ineffectiveListeners(p *check.Problems) {
	for i, l := range s.Proxy {
		if l.Inbound == "" && l.Outbound == "" {
			p.Add(fmt.Sprintf("Proxy[%d]", i), "no call would pass it; name a service's gate as its inbound, or a call's guard as its outbound")
		}
		if err := new(route.Table).Add(cmp.Or(l.Match, "/")); err != nil {
			p.Add(fmt.Sprintf("Proxy[%d].Match", i), "%v", err)
		}
		wrong := func(weight int) bool { return weight < 0 || weight > policyfile.MostWeight }
		if len(l.Weights) > 0 && (slices.ContainsFunc(l.Weights, wrong) || slices.Max(l.Weights) == 0) {
			p.Add(fmt.Sprintf("Proxy[%d].Weights", i), "give weights from 0 to %d, of which one is above zero", policyfile.MostWeight)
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
