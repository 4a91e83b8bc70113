package lab

import (
	"iter"
	"slices"

	"github.com/seawall-go/seawall/internal/config/policyfile"
	"github.com/seawall-go/seawall/internal/sim/scenario"
)

// A link is one way in which a client or service uses a service.
type link struct {
	from, to string
	breakers []string // on its way, as a run names them
	// queued means that a queue lies between the two, and background that no request waits.
	queued, background bool
}

// uses yields each link from a service.
func uses(s *scenario.Scenario, name string) iter.Seq[link] {
	service := s.Services[name]
	return func(yield func(link) bool) {
		for _, call := range service.AllCalls("") {
			if !yield(link{from: name, to: call.To, breakers: s.BreakersOf(name, call), queued: call.Async != nil}) {
				return
			}
		}
		for _, work := range []*scenario.Background{service.Health, service.Config, service.DNS} {
			if work != nil && !yield(link{from: name, to: work.Service, background: true}) {
				return
			}
		}
	}
}

// depths returns the column of each service, which is to the right of all that use it, and of their queues.
// Background work can close a cycle, and then one arrow runs backwards.
func depths(s *scenario.Scenario) map[string]int {
	var order []string // each after all that it uses
	seen := map[string]bool{}
	var visit func(name string)
	visit = func(name string) {
		if !seen[name] {
			seen[name] = true
			for l := range uses(s, name) {
				visit(l.to)
			}
			order = append(order, name)
		}
	}
	for _, l := range s.Load {
		visit(l.To)
	}
	for _, name := range s.ServiceNames() {
		visit(name)
	}
	depth, placed := map[string]int{}, map[string]bool{}
	for _, name := range slices.Backward(order) {
		depth[name], placed[name] = max(depth[name], 1), true
		for l := range uses(s, name) {
			least := depth[name] + 1
			if l.queued {
				least++
			}
			if !placed[l.to] {
				depth[l.to] = max(depth[l.to], least)
			}
		}
	}
	return depth
}

// sharesState reports whether a service keeps idempotency keys or a rate limit in the store.
func sharesState(s *scenario.Scenario, service scenario.Service) bool {
	gate := s.Inbound[service.Inbound]
	shares := gate.Idempotency != nil
	for _, limit := range policyfile.RateLimits(gate) {
		shares = shares || limit.Rate.Count > 0
	}
	for _, route := range gate.Routes {
		shares = shares || route.Idempotency != nil
	}
	for _, call := range service.AllCalls("") {
		shares = shares || s.Outbound[call.Outbound].RateLimit.Rate.Count > 0 || s.Outbound[call.Outbound].Quota != nil
	}
	return service.SharedKeys || shares && s.Store != nil
}

// proxies says whether requests come in to a service through a proxy, and whether calls go out through one.
func proxies(s *scenario.Scenario, service scenario.Service) string {
	in, out := s.GateIsProxy(service), false
	for _, call := range service.AllCalls("") {
		out = out || s.PathOf(call).Beside != scenario.NoProxy
	}
	switch {
	case in && out:
		return "proxy in, out"
	case in:
		return "proxy in"
	case out:
		return "proxy out"
	}
	return ""
}
