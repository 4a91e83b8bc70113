package learn

import (
	"slices"
	"time"

	"github.com/seawall-go/seawall/cmd/seawall/internal/spans"
	"github.com/seawall-go/seawall/internal/sim/scenario"
)

// enoughSamples is how many a distribution needs before doubtful ones are left out.
const enoughSamples = 30

// surest returns the visits whose own time is known best.
func surest(visits []*visit) []*visit {
	if served := where(visits, func(v *visit) bool { return v.hasServer }); len(served) > 0 {
		visits = served
	}
	sure := where(visits, func(v *visit) bool { return !v.unsure })
	if len(sure) >= min(enoughSamples, (len(visits)+1)/2) {
		return sure
	}
	return visits
}

// findWork works out the route's own time and its own errors.
func (r *route) findWork() {
	visits := surest(r.visits)
	if holders := where(visits, func(v *visit) bool { return v.held > 0 }); len(holders) > 0 {
		visits = holders
		r.held = distribution(sortedSeconds(visits, func(v *visit) time.Duration { return v.held }), 0)
	}
	whole := quantile(sortedSeconds(visits, func(v *visit) time.Duration { return v.duration() - v.waited }), 0.5)
	r.work = distribution(sortedSeconds(visits, func(v *visit) time.Duration {
		if !v.hasServer && v.cutShort() {
			return 2 * v.work() // All that is known is that it would have taken longer.
		}
		return max(v.work()-v.held, 0)
	}), whole)
	survived := map[*route]bool{}
	for _, s := range r.steps {
		for _, c := range s.calls {
			survived[c.to] = c.optional || c.async || c.fallback != nil
		}
	}
	own := where(r.visits, func(v *visit) bool {
		passedOn := slices.ContainsFunc(v.calls, func(c *visit) bool { return c.retry == nil && c.outcome != spans.OK && !survived[c.route] })
		return (v.failed || v.outcome == spans.Failed) && v.outcome != spans.Canceled && !v.cutShort() && !passedOn
	})
	r.errors = float64(len(own)) / float64(len(r.visits))
}

// cutShort reports whether the timeout of the caller's guard ended v.
func (v *visit) cutShort() bool {
	return v.outcome == spans.TimedOut && v.caller != nil && v.caller.route.service.linkTo(v.route.service).guard.timeout > 0
}

// findDelay works out the time of the network, which is what callers wait beyond the
// service's own spans when there is no queue. It is left out where it makes no difference.
func (s *service) findDelay() {
	if s.outside > 0 {
		s.delay = scenario.Time{Constant: rounded(s.outside.Seconds() / 2)}
	}
	visits := s.visits()
	direct := where(visits, func(v *visit) bool { return v.hasClient && !v.async && !v.delayed && v.outcome == spans.OK })
	if outside := where(visits, func(v *visit) bool { return !v.hasClient }); len(direct) == 0 || len(outside) > len(visits)/2 {
		return
	}
	ways := sortedSeconds(direct, func(v *visit) time.Duration { return (v.transit() + s.outside) / 2 })
	way, whole := momentsOf(ways).mean, momentsOf(sortedSeconds(direct, (*visit).duration)).mean
	switch {
	case 2*way > whole/4:
		s.delay = distribution(ways, whole)
	case 2*way > whole/100:
		s.delay = scenario.Time{Constant: rounded(way)}
	}
}
