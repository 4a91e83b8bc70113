//go:build !race

package learn

import (
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"time"

	"github.com/seawall-go/seawall/internal/sim/scenario"
	"github.com/seawall-go/seawall/ratelimit"
)

// randomSystem draws 3 to 15 services in up to 4 layers, with no limits yet and a load of one a second.
func randomSystem(r *rand.Rand) *scenario.Scenario {
	names, layers := make([]string, 3+r.IntN(13)), []int{0}
	services := make([]scenario.Service, len(names))
	callees := make([][]int, len(names))
	for i := range names {
		names[i] = fmt.Sprintf("s%02d", i)
		for range 1 + r.IntN(4)/3 {
			services[i].Routes = append(services[i].Routes, scenario.Route{
				Match: fmt.Sprintf("GET /r%c", 'a'+len(services[i].Routes)), Work: randomTime(r),
			})
		}
		if r.IntN(4) == 0 {
			services[i].Replicas = 2 + r.IntN(2)
		}
		if r.IntN(5) == 0 {
			services[i].Errors = 0.02 * r.Float64()
		}
		if i == 0 {
			continue
		}
		caller := r.IntN(i)
		for layers[caller] == 3 {
			caller = r.IntN(i)
		}
		layers, callees[caller] = append(layers, layers[caller]+1), append(callees[caller], i)
		if second := r.IntN(i); r.IntN(5) == 0 && second != caller && layers[second] < layers[i] {
			callees[second] = append(callees[second], i)
		}
	}
	s := &scenario.Scenario{Services: map[string]scenario.Service{}}
	if r.IntN(2) == 0 {
		s.Network.Delay = scenario.Time{Constant: time.Duration(100+r.IntN(900)) * time.Microsecond}
	}
	for i, service := range services {
		for _, to := range callees[i] {
			for _, target := range services[to].Routes {
				from := &service.Routes[r.IntN(len(service.Routes))]
				from.Calls = withCall(r, from.Calls, scenario.Call{To: names[to], Route: target.Match})
			}
		}
		if i == 0 { // Users leave no spans, so their network would not be in the traces.
			service.Network = &scenario.Network{}
		}
		s.Services[names[i]] = service
	}
	for i, route := range services[0].Routes {
		s.Load = append(s.Load, scenario.Load{To: names[0], Route: route.Match, Rate: ratelimit.Per(1+i*r.IntN(4), time.Second)})
	}
	return s
}

func randomTime(r *rand.Rand) scenario.Time {
	typical := time.Duration(float64(time.Millisecond) * math.Pow(50, r.Float64()))
	switch r.IntN(5) {
	case 0:
		return scenario.Time{Constant: typical}
	case 1, 2:
		return scenario.Time{Mean: typical}
	}
	return scenario.Time{Median: typical, P99: time.Duration(float64(typical) * (1.5 + 6.5*r.Float64()))}
}

// withCall adds a call, now and then with a chance or repeats, beside the last, or as a message.
func withCall(r *rand.Rand, steps []scenario.Step, call scenario.Call) []scenario.Step {
	switch r.IntN(12) {
	case 0, 1, 2:
		call.Chance = new(0.2 + 0.6*r.Float64())
	case 3:
		call.Times.Constant = 2 + r.IntN(2)
	case 4:
		call.Times.Mean = 1 + r.Float64()
	case 5:
		call.Async = &scenario.Async{}
	}
	last := len(steps) - 1
	if last < 0 || call.Async != nil || steps[last].Async != nil || r.IntN(3) > 0 {
		return append(steps, scenario.Step{Call: call})
	}
	steps[last] = scenario.Step{Together: append(steps[last].Members(), call)}
	return steps
}

// callGraph lists who calls which route.
func callGraph(s *scenario.Scenario) (edges []string) {
	var follow func(from string, c scenario.Call)
	follow = func(from string, c scenario.Call) {
		edge := from + " > " + c.To + " " + c.Route
		if c.Async != nil { // Its spans name a topic, and no route.
			edge = from + " > " + c.To + " async"
		}
		edges = append(edges, edge)
		for next := range s.Handler(c).EachCall() {
			follow(c.To, next)
		}
	}
	for _, l := range s.Load {
		follow("load", l.Call())
	}
	slices.Sort(edges)
	return slices.Compact(edges)
}
