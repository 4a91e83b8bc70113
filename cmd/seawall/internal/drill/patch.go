package drill

import (
	"fmt"
	"maps"
	"slices"

	"github.com/seawall-go/seawall/inbound"
	"github.com/seawall-go/seawall/internal/config/document"
	"github.com/seawall-go/seawall/internal/sim/scenario"
	"github.com/seawall-go/seawall/outbound"
)

// A burden is what a change asks of those who must live with it. They rise in this order.
type burden int

const (
	aDefault burden = iota
	// aNumber must be kept right as the system changes.
	aNumber
	// aCodeChange is beyond any policy file.
	aCodeChange
)

// A site is where a remedy is applied.
type site struct {
	service    string // as in a Finding
	bottleneck string // where the backlog is
}

func (h *symptom) site() site { return site{h.service, h.trial.bottleneck(h.span)} }

// A patch is a change to a system, in the making.
type patch struct {
	site
	before *scenario.Scenario
	// sys has the changes so far, and the baseline from before them.
	sys *system
	// loads are the changes to the calls of loads, which sys has only as the drill made them steady.
	loads []func(*scenario.Load)
	// moved has the guard that calls were given, since a link that was listed earlier names the old one.
	moved map[guardedCalls]string
	// subjects are the services, policies and calls that were changed. If only is not empty, no other may be.
	subjects []string
	only     string
	names    []string
	burden   burden
}

// guardedCalls are all those from one caller to one service through one guard, or through none.
type guardedCalls struct{ from, to, guard string }

func newPatch(sys *system, at site) *patch {
	s := *sys.Scenario
	s.Inbound, s.Outbound, s.Services = maps.Clone(s.Inbound), maps.Clone(s.Outbound), maps.Clone(s.Services)
	s.Load, s.Proxy = slices.Clone(s.Load), slices.Clone(s.Proxy)
	return &patch{site: at, before: sys.Scenario, sys: &system{Scenario: &s, baseline: sys.baseline}, moved: map[guardedCalls]string{}}
}

// settings returns the patch as YAML, for a scenario that has these loads. A list is
// replaced whole, and the loads of a trial are not those that the user wrote.
func (p *patch) settings(loads []scenario.Load) ([]byte, error) {
	before, after := *p.before, *p.sys.Scenario
	before.Load, after.Load = loads, p.changed(loads)
	return document.Diff(before, after)
}

// changed returns a copy of loads with the patch's changes.
func (p *patch) changed(loads []scenario.Load) []scenario.Load {
	loads = slices.Clone(loads)
	for i := range loads {
		for _, change := range p.loads {
			change(&loads[i])
		}
	}
	return loads
}

// takes reports whether a remedy may change a subject, which it then must.
func (p *patch) takes(subject string) bool {
	if p.only != "" && p.only != subject {
		return false
	}
	p.subjects = append(p.subjects, subject)
	return true
}

// name records what was done, if it was done to anything.
func (p *patch) name(b burden, format string, subjects []string) {
	if len(subjects) > 0 {
		p.names, p.burden = append(p.names, fmt.Sprintf(format, list(subjects))), max(p.burden, b)
	}
}

// edit changes an entry of a map that may be nil.
func edit[V any](m *map[string]V, key string, change func(*V)) {
	if *m == nil {
		*m = map[string]V{}
	}
	value := (*m)[key]
	change(&value)
	(*m)[key] = value
}

// unused returns a name like want that is not taken.
func unused[V any](taken map[string]V, want string) string {
	name := want
	for n := 2; ; n++ {
		if _, found := taken[name]; !found {
			return name
		}
		name = fmt.Sprintf("%s-%d", want, n)
	}
}

// ownGate changes the gate of a service. If it has none, it gets the idle one that bears its name, or a new one.
func (p *patch) ownGate(service string, change func(*inbound.Config)) {
	policy := p.sys.Services[service].Inbound
	if policy == "" {
		policy = policyName(service)
		if slices.ContainsFunc(p.sys.ServiceNames(), func(other string) bool { return p.sys.Services[other].Inbound == policy }) ||
			slices.ContainsFunc(p.sys.Proxy, func(l scenario.Listener) bool { return l.Inbound == policy }) {
			policy = unused(p.sys.Inbound, policy)
		}
		edit(&p.sys.Services, service, func(s *scenario.Service) { s.Inbound = policy })
	}
	edit(&p.sys.Inbound, policy, change)
}

// shared reports whether a link's policy also guards calls to another service.
func (p *patch) shared(l link) bool {
	return slices.ContainsFunc(p.sys.links(""), func(other link) bool { return other.Outbound == l.Outbound && other.To != l.To })
}

// idleGuard returns the guard that is named after the link's calls or their service and that nothing uses, or "".
func (p *patch) idleGuard(l link) string {
	for _, name := range []string{l.guardName(), policyName(l.To)} {
		_, found := p.sys.Outbound[name]
		if found && !slices.ContainsFunc(p.sys.links(""), func(other link) bool { return other.Outbound == name }) &&
			!slices.ContainsFunc(p.sys.Proxy, func(l scenario.Listener) bool { return l.Outbound == name }) {
			return name
		}
	}
	return ""
}

func (l link) guardName() string { return policyName(l.caller() + "-to-" + l.To) }

// ownGuard changes the policy of a link. If it has none, or shares one with calls to another
// service, it gets its own. A proxy's guard keeps its name, since that is what puts it in the proxy.
func (p *patch) ownGuard(l link, change func(*outbound.Config)) {
	calls := guardedCalls{l.caller(), l.To, l.Outbound}
	policy, moved := p.moved[calls]
	switch {
	case moved:
	case l.Outbound != "" && (p.sys.proxyOf(l) != scenario.NoProxy || !p.shared(l)):
		policy = l.Outbound
	default:
		if policy = p.idleGuard(l); policy == "" || l.Outbound != "" {
			policy = unused(p.sys.Outbound, l.guardName())
			config := p.sys.Outbound[l.Outbound]
			if !p.sys.guarded(l) && p.sys.unguardedWrites(l) { // A cure must not begin to repeat a write.
				config.Retry.Off = true
			}
			edit(&p.sys.Outbound, policy, func(c *outbound.Config) { *c = config })
		}
		p.moved[calls] = policy
		p.reroute(l, policy)
	}
	edit(&p.sys.Outbound, policy, change)
}

// reroute makes the calls of a link go through a policy.
func (p *patch) reroute(l link, policy string) {
	if l.isForward {
		p.sys.Proxy[p.sys.proxyOf(l)].Outbound = policy
		return
	}
	p.editCalls(l, func(c *scenario.Call) {
		if c.To == l.To && c.Outbound == l.Outbound {
			c.Outbound = policy
		}
		if f := c.Fallback; f != nil && f.To == l.To && f.Outbound == l.Outbound {
			c.Fallback = &scenario.Fallback{To: f.To, Route: f.Route, Outbound: policy}
		}
	})
}

// editCalls offers every call of a link's caller to change.
func (p *patch) editCalls(l link, change func(*scenario.Call)) {
	if !l.isLoad {
		edit(&p.sys.Services, l.from, func(s *scenario.Service) { changeCalls(s, change) })
		return
	}
	p.loads = append(p.loads, func(load *scenario.Load) {
		c := load.Call()
		change(&c)
		load.Outbound, load.Verb, load.Keyed = c.Outbound, c.Verb, c.Keyed
	})
	p.sys.Load = p.changed(p.before.Load)
}

// changeCalls gives a service a changed copy of its calls.
func changeCalls(s *scenario.Service, change func(*scenario.Call)) {
	s.Calls, s.Routes = scenario.EditCalls(s.Calls, change), slices.Clone(s.Routes)
	for i := range s.Routes {
		s.Routes[i].Calls = scenario.EditCalls(s.Routes[i].Calls, change)
	}
}
