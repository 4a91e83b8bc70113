package policyfile

import (
	"fmt"
	"slices"
	"strings"

	"github.com/seawall-go/seawall/internal/check"
	"github.com/seawall-go/seawall/internal/check/route"
)

const mostBackends = 1000 // of a listener

// A Backend is the service for those requests of a listener that match a pattern.
// It takes none of its settings from the listener.
type Backend struct {
	// Match is a pattern of [net/http.ServeMux], such as "/search/" or
	// "api.example.com/". The most specific one wins, and one with a host before any without.
	Match string
	Service
}

// Services returns the backends of l, after one with no Match for l's own upstreams, if it has any.
func (l Listener) Services() []Backend {
	if len(l.To) == 0 {
		return l.Backends
	}
	return append([]Backend{{Service: l.Service}}, l.Backends...)
}

func resolveBackends(p *check.Problems, backends []Backend, listen string) []Backend {
	if len(backends) > mostBackends {
		p.Add("Backends", "%d backends are too many; the most is %d", len(backends), mostBackends)
		return nil
	}
	backends = slices.Clone(backends)
	var table route.Table
	for i := range backends {
		p.Nest(fmt.Sprintf("Backends[%d]", i), backends[i].resolve(&table, listen))
	}
	return backends
}

func (b *Backend) resolve(table *route.Table, listen string) error {
	var p check.Problems
	switch host := route.Host(b.Match); {
	case b.Match == "":
		p.Add("Match", "it is missing; write a pattern such as /search/ or api.example.com/")
	case strings.Contains(b.Match, "://"):
		p.Add("Match", "a pattern has no scheme; write one such as api.example.com/")
	case !strings.Contains(b.Match, "/"):
		p.Add("Match", "%q has no path; write %q for all of a host, or a path such as /search/", b.Match, b.Match+"/")
	case strings.Contains(host, "*"):
		p.Add("Match", "a host cannot have a wildcard; list each host, or let the listener's own upstreams take the rest")
	case strings.Count(host, ":") == 1 || strings.Contains(host, "]:"):
		p.Add("Match", "%q would match no request, since hosts are compared without their ports; leave the port out", b.Match)
	default:
		if err := table.Add(b.Match); err != nil {
			p.Add("Match", "%v", err)
		}
	}
	b.Service.resolve(&p, listen)
	return p.Err()
}

// unusedSetting names the warning that a setting does nothing where it stands.
const unusedSetting = "unused_setting"

// unusedSettings returns those warnings for the listeners of f that have only backends.
func (f *File) unusedSettings() (warnings []Warning) {
	for i, l := range f.Proxy {
		review := func(field string, set bool) {
			if set && len(l.To) == 0 {
				text := "it is only for the listener's own upstreams, and there are none; move it into each backend that needs it"
				warnings = append(warnings, Warning{Problem: f.reading.Problem(fmt.Sprintf("Proxy[%d].%s", i, field), text), Name: unusedSetting, Policy: l.policyName()})
			}
		}
		review("Outbound", l.Outbound != "")
		review("Host", l.Host != "")
		review("UpstreamTLS", l.UpstreamTLS != UpstreamTLS{})
		review("Health", l.Health != Health{})
		review("RampUp", l.RampUp != RampUp{})
		review("Rules", l.Rules != "")
		review("RetryKeyed", l.RetryKeyed)
	}
	return warnings
}
