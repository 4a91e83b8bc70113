package admin

import (
	"cmp"
	"net/http"
	"slices"

	"github.com/seawall-go/seawall/internal/call/observe"
	"github.com/seawall-go/seawall/internal/hidden"
)

const (
	// mostListed bounds the list, since a guard may have many hosts.
	mostListed  = 1000
	mostClients = 100
)

type refusal struct {
	// Section is inbound or outbound.
	Section, Policy string
	observe.Refusal
}

func (c *Config) refusals(w http.ResponseWriter, _ *http.Request) {
	var all []refusal
	add := func(section, policy string, kept []observe.Refusal) {
		for _, r := range kept {
			all = append(all, refusal{section, policy, r})
		}
	}
	for name, gate := range c.Gates {
		add("inbound", name, hidden.Of(gate).Refusals())
	}
	for name, guard := range c.Guards {
		add("outbound", name, hidden.Of(guard).Refusals())
		for _, host := range guard.Hosts() {
			add("outbound", host.Config().Name, hidden.Of(host).Refusals())
		}
	}
	slices.SortStableFunc(all, func(a, b refusal) int { return b.Last.Compare(a.Last) })
	writeJSON(w, struct {
		Refusals []refusal
		Clients  []refusedClient
	}{all[:min(len(all), mostListed)], c.refusedClients()})
}

type refusedClient struct {
	Policy string
	observe.RefusedClient
}

func (c *Config) refusedClients() []refusedClient {
	var all []refusedClient
	for name, gate := range c.Gates {
		for _, client := range hidden.Of(gate).RefusedClients() {
			all = append(all, refusedClient{name, client})
		}
	}
	slices.SortFunc(all, func(a, b refusedClient) int {
		return cmp.Or(cmp.Compare(b.Count, a.Count), cmp.Compare(a.Policy, b.Policy), cmp.Compare(a.Client, b.Client))
	})
	return all[:min(len(all), mostClients)]
}
