package inbound

import (
	"cmp"
	"errors"

	"github.com/seawall-go/seawall"
	"github.com/seawall-go/seawall/internal/call/hints"
	"github.com/seawall-go/seawall/internal/env"
	"github.com/seawall-go/seawall/ratelimit"
)

// limits reports whether c refuses anything, and replaces whether it takes the place of a wider limit.
func limits(c ratelimit.Config) bool   { return !c.Off && c.Rate != ratelimit.Rate{} }
func replaces(c ratelimit.Config) bool { return c.Off || limits(c) }

// A limitID says whose a rate limit is. It is zero for the gate's.
type limitID struct{ route, plan string }

// A rateLimit is one of a gate's limits, under one version of its settings.
type rateLimit struct {
	limitID
	limiter *ratelimit.Limiter // nil if it is off
	dryRun  bool
	pooled  bool // a plan's clients share it
}

// makeLimits makes the limits of s. Those that old has too keep their counts.
func (g *Gate) makeLimits(s, old *settings) error {
	c := &s.config
	s.other.rateLimit, s.members = &rateLimit{limiter: g.limiter, dryRun: c.RateLimit.DryRun}, newPlanMembers(c)
	s.rateLimits = map[limitID]*rateLimit{}
	var errs []error
	add := func(id limitID, config ratelimit.Config) *rateLimit {
		if !replaces(config) {
			return nil
		}
		l := &rateLimit{limitID: id, dryRun: config.DryRun, pooled: id.plan != "" && config.Key == "none"}
		var err error
		switch was := old.rateLimits[id]; {
		case config.Off:
		case was != nil && was.limiter != nil:
			l.limiter, err = was.limiter, was.limiter.Update(config)
		default:
			env.Attach(&config, g.env)
			l.limiter, err = ratelimit.New(config)
		}
		s.rateLimits[id], errs = l, append(errs, err)
		return l
	}
	for name, plan := range c.Plans {
		add(limitID{plan: name}, plan.RateLimit)
	}
	for _, r := range c.Routes {
		s.routes[r.Match].rateLimit = add(limitID{route: r.Match}, r.RateLimit)
		for name, config := range r.Plans {
			add(limitID{r.Match, name}, config)
		}
	}
	return errors.Join(errs...)
}

// limitsOf returns the limits that may hold for a client on the route, the narrowest first. Some are nil.
func (l *routeState) limitsOf(client string) (all [4]*rateLimit) {
	s := l.settings
	if all[3] = s.other.rateLimit; l.match != "" {
		all[1] = l.rateLimit
	}
	if s.members == nil {
		return all
	}
	if plan := s.members.planOf(client); plan != "" {
		if all[2] = s.rateLimits[limitID{plan: plan}]; l.match != "" {
			all[0] = s.rateLimits[limitID{l.match, plan}]
		}
	}
	return all
}

// takeTokens holds the request to its narrowest limit. One that is a dry run only counts,
// and replaces nothing, so that trying a limit out takes no protection away.
func (v *visit) takeTokens(r *Request) error {
	for _, l := range v.route.limitsOf(r.Client) {
		switch {
		case l == nil:
		case l.limiter == nil:
			return nil
		case !l.dryRun:
			return v.takeFrom(l, r, v.route.limits.DryRun)
		default:
			if refusal, ok := errors.AsType[*seawall.Rejection](v.takeFrom(l, r, true)); ok {
				v.report(refusal, refusal, true)
			}
		}
	}
	return nil
}

func (v *visit) takeFrom(l *rateLimit, r *Request, dryRun bool) (err error) {
	var q ratelimit.Quota
	request := ratelimit.Request{Key: r.Client, Cost: r.Cost, Wait: r.Wait}
	if v.rateLimit = l; l.pooled {
		request.Key = ""
	}
	if dryRun {
		q, err = l.limiter.Reserve(v, request)
	} else if q, err = l.limiter.Acquire(v, request); v.exchange != nil && q.Limit > 0 {
		name := cmp.Or(l.route, l.plan, v.route.limits.Policy)
		v.exchange.Quota = hints.Quota{Policy: name, Limit: q.Limit, Remaining: q.Remaining, Window: q.Window, Reset: q.Reset}
	}
	if err == nil && q.Delay > 0 {
		v.emit(seawall.Event{Kind: seawall.Delayed, Duration: q.Delay, DryRun: dryRun})
	}
	return err
}

// describe names the limit in the cause of a refusal.
func (id limitID) describe() string {
	switch {
	case id.plan != "":
		return "the rate limit of its plan, " + id.plan
	case id.route != "":
		return "the route's rate limit"
	}
	return "the gate's rate limit"
}

// storeName is what follows the gate's name in that of the limit's state.
func (id limitID) storeName() string {
	if id.plan == "" {
		return "\n" + id.route
	}
	return "\n" + id.route + "\n" + id.plan
}
