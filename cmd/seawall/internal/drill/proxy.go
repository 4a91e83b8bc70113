package drill

import (
	"slices"

	"github.com/seawall-go/seawall/internal/config/policyfile"
	"github.com/seawall-go/seawall/internal/sim/scenario"
)

// withForwards adds a link for each proxy that passes one of the links on through a guard which that does not name.
func (sys *system) withForwards(links []link) []link {
	for _, l := range links {
		path := sys.PathOf(l.Call)
		if path.Before == scenario.NoProxy || path.Relayed && path.Beside == scenario.NoProxy {
			continue
		}
		call := scenario.Call{To: l.To, Route: l.Route, Keyed: l.Keyed, Outbound: sys.Proxy[path.Before].Outbound}
		if forward := (link{Call: call, isLoad: true, isForward: true, processes: 1}); !slices.Contains(links, forward) {
			links = append(links, forward)
		}
	}
	return links
}

// proxyOf returns the index of the listener in which the link's guard runs, or [scenario.NoProxy].
func (sys *system) proxyOf(l link) int {
	switch path := sys.PathOf(l.Call); {
	case path.Beside != scenario.NoProxy:
		return path.Beside
	case path.Relayed || l.isForward:
		return path.Before
	}
	return scenario.NoProxy
}

// proxyRepeats reports whether a link's proxy may send its request again. It goes by the method, whatever the verb.
func (sys *system) proxyRepeats(l link) bool {
	listener := sys.Proxy[sys.proxyOf(l)]
	return sys.idempotent(l.Call) || l.Keyed && (listener.RetryKeyed || listener.Rules == policyfile.LibraryRules)
}

// behindKeys reports whether a link's repeats begin behind the gate of its service, which then cannot know them.
func (sys *system) behindKeys(l link) bool {
	return sys.proxyOf(l) != scenario.NoProxy && sys.proxyOf(l) == sys.PathOf(l.Call).Before
}
