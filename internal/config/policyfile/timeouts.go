package policyfile

import (
	"cmp"
	"errors"
	"slices"
	"time"

	"github.com/seawall-go/seawall/inbound"
	"github.com/seawall-go/seawall/outbound"
)

// PoliciesOf returns the settings of the gate and the guard of l, a listener of f. One
// that l does not name is given the name own, and resolves as if the file had it so.
func (f *File) PoliciesOf(l Listener, own string) (inbound.Config, outbound.Config, error) {
	gate := f.Inbound[l.Inbound]
	gate.Name, gate.DryRun = cmp.Or(l.Inbound, own), gate.DryRun || f.DryRun
	gate, gateErr := gate.Resolve()
	guard, err := f.GuardOf(l.Service, gate, own)
	return gate, guard, errors.Join(gateErr, err)
}

// GuardOf is [File.PoliciesOf] for the guard of any service behind gate, which is resolved.
func (f *File) GuardOf(s Service, gate inbound.Config, own string) (outbound.Config, error) {
	guard := f.Outbound[s.Outbound]
	guard.Name, guard.DryRun = cmp.Or(s.Outbound, own), guard.DryRun || f.DryRun
	if s.Rules != LibraryRules {
		guard = withGateTimeouts(guard, gate)
	}
	return guard.Resolve()
}

// gatesBefore returns the gates that stand before each guard, where it serves by one of
// the rules. The gates of f are resolved.
func (f *File) gatesBefore(rules ...Rules) map[string][]inbound.Config {
	gates := map[string][]inbound.Config{}
	for _, l := range f.Proxy {
		gate, named := f.Inbound[l.Inbound]
		if !named {
			gate, _ = gate.Resolve() // The zero value is right.
		}
		for _, b := range append([]Backend{{Service: l.Service}}, l.Backends...) {
			if slices.Contains(rules, cmp.Or(b.Rules, ProxyRules)) {
				gates[b.Outbound] = append(gates[b.Outbound], gate)
			}
		}
	}
	return gates
}

// longestRequest returns how long a resolved gate lets a request take, streams aside.
func longestRequest(gate inbound.Config) time.Duration {
	longest := gate.Timeout
	for _, r := range gate.Routes {
		if !r.Stream {
			longest = max(longest, r.Timeout)
		}
	}
	return longest
}

// withGateTimeouts returns guard with the limits that it leaves unset raised to what the
// gates before it allow, since nothing is known of the service behind a listener.
// The gates are resolved, and guard is not.
func withGateTimeouts(guard outbound.Config, gates ...inbound.Config) outbound.Config {
	var attempt, silence time.Duration
	for _, gate := range gates {
		attempt, silence = max(attempt, longestRequest(gate)), max(silence, gate.ReadTimeout)
		for _, r := range gate.Routes {
			silence = max(silence, r.Timeout)
		}
	}
	t := &guard.Timeout
	if t.Total > 0 {
		attempt = min(attempt, t.Total)
	}
	t.Attempt = cmp.Or(t.Attempt, attempt)
	t.Read = cmp.Or(t.Read, max(silence, t.Attempt))
	return guard
}
