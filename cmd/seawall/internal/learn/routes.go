package learn

import (
	"slices"
	"time"
)

// arrange gives each route and link its visits, and settles which routes there are.
func (sys *system) arrange(traces []keptTrace) {
	var all []*visit
	var walk func(v *visit)
	walk = func(v *visit) {
		all = append(all, v)
		for _, call := range v.calls {
			walk(call)
		}
	}
	for _, t := range traces {
		walk(t.root)
	}
	adoptUnanswered(all)
	for _, v := range all {
		v.route.visits = append(v.route.visits, v)
		if v.caller != nil {
			l := v.caller.route.service.linkTo(v.route.service)
			l.attempts = append(l.attempts, v)
		}
	}
	for _, s := range sys.services {
		s.routes = slices.DeleteFunc(s.routes, func(r *route) bool { return len(r.visits) == 0 })
		s.links = slices.DeleteFunc(s.links, func(l *link) bool { return len(l.attempts) == 0 })
		s.traced = slices.ContainsFunc(s.routes, func(r *route) bool { return slices.ContainsFunc(r.visits, func(v *visit) bool { return v.hasServer }) })
		s.replicas = s.countReplicas()
		sys.foldRoutes(s)
	}
	sys.services = slices.DeleteFunc(sys.services, func(s *service) bool { return len(s.routes) == 0 })
	sys.services = sys.callersFirst()
}

// adoptUnanswered gives a route to each call that a traced service has no span of. The
// caller names it in its own way, so it takes the route that the caller mostly asks for.
func adoptUnanswered(all []*visit) {
	type way struct {
		from *route
		to   *service
	}
	usual, counts := map[way]*route{}, map[[2]*route]int{}
	for _, v := range all {
		if v.caller != nil && v.hasServer && !v.inferred {
			from := v.caller.route
			counts[[2]*route{from, v.route}]++
			if w := (way{from, v.route.service}); counts[[2]*route{from, v.route}] > counts[[2]*route{from, usual[w]}] {
				usual[w] = v.route
			}
		}
	}
	for _, v := range all {
		if v.caller != nil && !v.route.served {
			if r := usual[way{v.caller.route, v.route.service}]; r != nil {
				v.route = r
			}
		}
	}
}

// foldRoutes orders the routes by their shares of the requests and of the time, and makes one of the least.
func (sys *system) foldRoutes(s *service) {
	spent := map[*route]time.Duration{}
	var visits, total float64
	for _, r := range s.routes {
		for _, v := range r.visits {
			spent[r] += v.duration()
		}
		visits, total = visits+float64(len(r.visits)), total+float64(spent[r])
	}
	sortBy(s.routes, func(r *route) float64 {
		if r.name == otherRoutes {
			return 0
		}
		return -float64(len(r.visits))/visits - float64(spent[r])/max(total, 1)
	})
	if len(s.routes) <= mostRoutes {
		return
	}
	sys.note("%s has more than %d routes. The route /%s stands for those with the least traffic.", s.name, mostRoutes, otherRoutes)
	other := &route{service: s, name: otherRoutes}
	for _, r := range s.routes[mostRoutes-1:] {
		for _, v := range r.visits {
			v.route = other
		}
		other.visits, other.seen = append(other.visits, r.visits...), other.seen+r.seen
		other.whole, other.partial, other.served = other.whole+r.whole, other.partial+r.partial, other.served || r.served
	}
	s.routes = append(s.routes[:mostRoutes-1], other)
}

// dropUnused removes the routes that only pieces of broken traces begin at, unless a service has no others.
func (sys *system) dropUnused() {
	for _, s := range sys.services {
		used := where(s.routes, func(r *route) bool {
			return slices.ContainsFunc(r.visits, func(v *visit) bool { return v.caller != nil }) ||
				slices.ContainsFunc(sys.loads, func(l *load) bool { return l.route == r })
		})
		if len(used) > 0 {
			s.routes = used
		}
	}
}
