package policyfile

import (
	"fmt"
	"maps"
	"slices"

	"github.com/seawall-go/seawall/internal/check/route"
)

// literalWildcard names the warning that a pattern has another router's wildcard.
const literalWildcard = "literal_wildcard"

// literalWildcards returns those warnings for f, which is resolved.
func (f *File) literalWildcards() (warnings []Warning) {
	review := func(policy, field, match string) {
		if spelled := route.Respell(match); spelled != match {
			text := fmt.Sprintf("%q has another router's wildcard, which here is plain text and matches only itself; write %q", match, spelled)
			warnings = append(warnings, Warning{Problem: f.reading.Problem(field, text), Name: literalWildcard, Policy: policy})
		}
	}
	for _, name := range slices.Sorted(maps.Keys(f.Inbound)) {
		for i, r := range f.Inbound[name].Routes {
			review(name, fmt.Sprintf("Inbound[%s].Routes[%d].Match", name, i), r.Match)
		}
	}
	for i, l := range f.Proxy {
		for j, fallback := range l.Fallbacks {
			review(l.policyName(), fmt.Sprintf("Proxy[%d].Fallbacks[%d].Match", i, j), fallback.Match)
		}
		for j, b := range l.Backends {
			review(l.policyName(), fmt.Sprintf("Proxy[%d].Backends[%d].Match", i, j), b.Match)
		}
	}
	return warnings
}
