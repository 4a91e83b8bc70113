package policyfile

import (
	"cmp"
	"fmt"
	"maps"
	"net/netip"
	"slices"
	"strings"
)

// unmatchedPlans returns a warning for each plan that lists a key which no client of the proxy can have.
// A gate that no listener names is passed over, since a program may name its clients itself.
func (f *File) unmatchedPlans() (warnings []Warning) {
	noAddress := func(key string) bool {
		address, _, _ := strings.Cut(key, "/")
		_, err := netip.ParseAddr(address)
		return err != nil
	}
	for _, name := range slices.Sorted(maps.Keys(f.Inbound)) {
		gate := f.Inbound[name]
		if !strings.EqualFold(cmp.Or(gate.RateLimit.Key, "ip"), "ip") || !slices.ContainsFunc(f.Proxy, func(l Listener) bool { return l.Inbound == name }) {
			continue
		}
		for _, plan := range slices.Sorted(maps.Keys(gate.Plans)) {
			if i := slices.IndexFunc(gate.Plans[plan].Keys, noAddress); i >= 0 {
				const text = `the gate knows its clients by address, so none has this key; give its rate_limit a key such as "header:X-Api-Key"`
				field := fmt.Sprintf("Inbound[%s].Plans[%s].Keys[%d]", name, plan, i)
				warnings = append(warnings, Warning{Problem: f.reading.Problem(field, text), Name: unusedSetting, Policy: name})
			}
		}
	}
	return warnings
}
