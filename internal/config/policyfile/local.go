package policyfile

import (
	"fmt"
	"maps"
	"slices"

	"github.com/seawall-go/seawall/internal/check"
	"github.com/seawall-go/seawall/ratelimit"
)

// localLimit names the warning that a shared store cannot count for a rate limit.
const localLimit = "local_limit"

// localLimits returns those warnings for f, which is resolved.
func (f *File) localLimits() (warnings []Warning) {
	if f.Store.IsLocal() || f.Store.IsPostgres() {
		return nil
	}
	review := func(policy, field string, c ratelimit.Config) {
		if c.Off || c.Rate.Count == 0 || check.Shareable(c.Algorithm) {
			return
		}
		field += ".Algorithm"
		text := fmt.Sprintf("%s stays local, so each replica passes all of %v; to share it through the store, write %s or %s", c.Algorithm, c.Rate, ratelimit.TokenBucket, ratelimit.SlidingCounter)
		warnings = append(warnings, Warning{Problem: f.reading.Problem(field, text), Name: localLimit, Policy: policy})
	}
	for _, name := range slices.Sorted(maps.Keys(f.Inbound)) {
		for field, c := range RateLimits(f.Inbound[name]) {
			review(name, "Inbound["+name+"]."+field, c)
		}
	}
	for _, name := range slices.Sorted(maps.Keys(f.Outbound)) {
		review(name, "Outbound["+name+"].RateLimit", f.Outbound[name].RateLimit)
	}
	return warnings
}
