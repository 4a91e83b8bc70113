package learn

import (
	"fmt"
	"slices"
	"time"

	"github.com/seawall-go/seawall/internal/sim/scenario"
)

// These keep a scenario within its own limits, and short enough to read.
const (
	mostInScenario = 100 // services, with their locks
	mostServices   = 90  // which leaves room for some locks
	mostTracked    = 200 // routes of a service, while traces are read
	mostRoutes     = 20  // of a service, in the scenario
	mostLoads      = 100
	mostCalls      = 40 // of a route
	mostReplicas   = 1000

	otherServices = "other-services"
	otherRoutes   = "other"
)

// A system is what is known of the services. Each step of [Run] adds to it.
type system struct {
	services []*service // in the order in which they were first seen
	byName   map[string]*service
	sample   sample
	arrivals arrivals

	loads []*load
	rate  float64 // of all loads, a second
	// rateSource says why the rate is not simply that of the traces, if it is not.
	rateSource string
	kept       float64 // the share of all requests that the export holds
	// entered counts the requests from outside in the sample.
	entered int
	limits  []*limit

	notes, warnings []string
}

type service struct {
	name string
	// traced means that it has spans of its own, and is not only the peer of client spans.
	traced   bool
	routes   []*route
	byName   map[string]*route
	presence map[int]*presence // by replica
	links    []*link           // to the services that it calls
	callees  map[string]*link  // by the name in the traces

	replicas int
	// workers, cores and lock are nil unless the traces show them.
	workers, cores, lock *limit
	// outside is the part of its spans for which a request holds no worker.
	outside  time.Duration
	lockName string
	delay    scenario.Time
}

// A presence is when a replica was seen.
type presence struct {
	first, last time.Duration
	visits      int
}

// A link is all calls from one service to another.
type link struct {
	from, to *service
	attempts []*visit
	guard    guard
	pool     *limit
	// pooledBefore means that a call waits for the pool before its span begins.
	pooledBefore bool
}

type route struct {
	service      *service
	name, method string
	database     bool
	// seen counts its visits in all traces, and visits holds those of the sample.
	seen   int
	visits []*visit
	// whole and partial count the traces that begin here, each for the requests that it stands for.
	whole, partial float64
	// served means that its visits are requests or messages, and not jobs or pieces of a trace.
	served bool

	work, held scenario.Time
	errors     float64
	steps      []step
	// match is its pattern in the scenario, and path a request that matches it.
	match, path string
}

// service returns the service of that name, which is new if there is room for it.
func (sys *system) service(name string) *service {
	if sys.byName[name] == nil && len(sys.services) >= mostServices-1 && name != otherServices {
		sys.note("The traces have more than %d services. %s stands for the rest, and the calls that those make count as its work.", mostServices-1, otherServices)
		name = otherServices
	}
	if sys.byName[name] == nil {
		s := &service{name: name, byName: map[string]*route{}, presence: map[int]*presence{}, callees: map[string]*link{}}
		sys.services, sys.byName[name] = append(sys.services, s), s
	}
	return sys.byName[name]
}

// link returns the way from a service to the one of that name. A scenario has no
// cycles, so a call that would close one goes to a copy of the service.
func (sys *system) link(from *service, name string) *link {
	if l := from.callees[name]; l != nil {
		return l
	}
	to := sys.service(name)
	for n := 2; to.reaches(from, map[*service]bool{}); n++ {
		sys.note("Calls lead back to %s, which a scenario cannot express. They go to a copy with a number after its name, which shares no workers with it.", name)
		to = sys.service(fmt.Sprintf("%s-%d", name, n))
	}
	l := from.linkTo(to)
	if l == nil {
		l = &link{from: from, to: to}
		from.links = append(from.links, l)
	}
	if to.name != otherServices { // Any number of names may lead there.
		from.callees[name] = l
	}
	return l
}

func (s *service) linkTo(to *service) *link {
	if i := slices.IndexFunc(s.links, func(l *link) bool { return l.to == to }); i >= 0 {
		return s.links[i]
	}
	return nil
}

func (s *service) reaches(target *service, tried map[*service]bool) bool {
	if s == target || tried[s] {
		return s == target
	}
	tried[s] = true
	return slices.ContainsFunc(s.links, func(l *link) bool { return l.to.reaches(target, tried) })
}

// route returns the route of that name, which is new if there is room for it.
func (s *service) route(name, method string) *route {
	if s.byName[name] == nil && len(s.routes) >= mostTracked {
		name, method = otherRoutes, ""
	}
	if s.byName[name] == nil {
		r := &route{service: s, name: name, method: method}
		s.routes, s.byName[name] = append(s.routes, r), r
	}
	return s.byName[name]
}

// visits returns those of all its routes that it took part in, in no order.
func (s *service) visits() (all []*visit) {
	for _, r := range s.routes {
		for _, v := range r.visits {
			if v.hasServer == s.traced {
				all = append(all, v)
			}
		}
	}
	return all
}

// countReplicas returns the most that ran at one time, so that a deployment does not double them.
func (s *service) countReplicas() int {
	var lives []interval
	for _, p := range s.presence {
		// A replica lives some gaps longer than it is seen. One that is seen seldom may always have been there.
		margin := forever
		if p.visits >= 10 {
			margin = 3 * (p.last - p.first) / time.Duration(p.visits)
		}
		// During a deployment the old and the new overlap for a while.
		trim := (p.last - p.first) / 10
		lives = append(lives, interval{p.first + trim - margin, p.last - trim + margin})
	}
	return max(peak(lives), 1)
}

// callersFirst returns the services, each before those that it calls.
func (sys *system) callersFirst() (order []*service) {
	var place func(s *service)
	place = func(s *service) {
		if !slices.Contains(order, s) {
			for _, l := range slices.Backward(s.links) {
				place(l.to)
			}
			order = append(order, s)
		}
	}
	for _, s := range slices.Backward(sys.services) {
		if !slices.ContainsFunc(sys.services, func(caller *service) bool { return caller.linkTo(s) != nil }) {
			place(s)
		}
	}
	slices.Reverse(order)
	return order
}

func (sys *system) note(format string, args ...any) {
	if text := fmt.Sprintf(format, args...); !slices.Contains(sys.notes, text) {
		sys.notes = append(sys.notes, text)
	}
}

func (sys *system) warn(format string, args ...any) {
	sys.warnings = append(sys.warnings, fmt.Sprintf(format, args...))
}
