package policyfile

import (
	"cmp"
	"time"

	"github.com/seawall-go/seawall/inbound"
	"github.com/seawall-go/seawall/outbound"
)

// PoliciesOf returns the settings of the gate and the guard of l, a listener of f. One
// that l does not name is given the name own, and resolves as if the file had it so.
func (f *File) PoliciesOf(l Listener, own string) (inbound.Config, outbound.Config, error) {
	gate, guard := f.Inbound[l.Inbound], f.Outbound[l.Outbound]
	l.Inbound, l.Outbound = cmp.Or(l.Inbound, own), cmp.Or(l.Outbound, own)
	alone, err := File{
		DryRun:   f.DryRun,
		Inbound:  map[string]inbound.Config{l.Inbound: gate},
		Outbound: map[string]outbound.Config{l.Outbound: guard},
		Proxy:    []Listener{l},
	}.Resolve()
	return alone.Inbound[l.Inbound], alone.Outbound[l.Outbound], err
}

// gatesBefore returns the gates of each guard's listeners. The gates of f are resolved.
func (f *File) gatesBefore() map[string][]inbound.Config {
	gates := map[string][]inbound.Config{}
	for _, l := range f.Proxy {
		gate, named := f.Inbound[l.Inbound]
		if !named {
			gate, _ = gate.Resolve() // The zero value is right.
		}
		gates[l.Outbound] = append(gates[l.Outbound], gate)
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
