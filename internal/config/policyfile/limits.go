package policyfile

import (
	"fmt"
	"iter"
	"maps"
	"slices"

	"github.com/seawall-go/seawall/inbound"
	"github.com/seawall-go/seawall/ratelimit"
)

// RateLimits yields the limits of a gate, its plans and its routes, each after its Go path.
func RateLimits(gate inbound.Config) iter.Seq2[string, ratelimit.Config] {
	return func(yield func(string, ratelimit.Config) bool) {
		more := yield("RateLimit", gate.RateLimit)
		for _, name := range slices.Sorted(maps.Keys(gate.Plans)) {
			more = more && yield("Plans["+name+"].RateLimit", gate.Plans[name].RateLimit)
		}
		for i, r := range gate.Routes {
			more = more && yield(fmt.Sprintf("Routes[%d].RateLimit", i), r.RateLimit)
			for _, name := range slices.Sorted(maps.Keys(r.Plans)) {
				more = more && yield(fmt.Sprintf("Routes[%d].Plans[%s]", i, name), r.Plans[name])
			}
		}
	}
}
