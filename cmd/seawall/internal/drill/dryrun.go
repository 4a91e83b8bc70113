package drill

import (
	"github.com/seawall-go/seawall/inbound"
	"github.com/seawall-go/seawall/outbound"
)

// dryRuns names policies that only watch.
type dryRuns struct{ gates, guards []string }

// dryRuns returns those that the links pass through.
func (sys *system) dryRuns(links []link) (dry dryRuns) {
	for _, l := range links {
		if gate := sys.Services[l.To].Inbound; sys.Inbound[gate].DryRun {
			dry.gates = append(dry.gates, gate)
		}
		if sys.Outbound[l.Outbound].DryRun {
			dry.guards = append(dry.guards, l.Outbound)
		}
	}
	return dryRuns{distinct(dry.gates), distinct(dry.guards)}
}

func (dry dryRuns) any() bool { return len(dry.names()) > 0 }

func (dry dryRuns) names() (names []string) {
	for _, name := range dry.gates {
		names = append(names, "the gate "+name)
	}
	for _, name := range dry.guards {
		names = append(names, "the guard "+name)
	}
	return names
}

func (dry dryRuns) sentence() string {
	return "A dry run only watches and protects nothing, and dry_run is set in " + list(dry.names()) + "."
}

// enforce ends the dry runs around the service. The remedies after it see them in force.
func enforce(p *patch) {
	dry := p.sys.dryRuns(p.sys.around(p.service))
	for _, name := range dry.gates {
		edit(&p.sys.Inbound, name, func(c *inbound.Config) { c.DryRun = false })
	}
	for _, name := range dry.guards {
		edit(&p.sys.Outbound, name, func(c *outbound.Config) { c.DryRun = false })
	}
	p.name(aDefault, "dry_run: false to %s", dry.names())
}
