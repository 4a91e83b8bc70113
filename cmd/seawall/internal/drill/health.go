package drill

import (
	"context"
	"fmt"
	"slices"

	"github.com/seawall-go/seawall/internal/sim/result"
	"github.com/seawall-go/seawall/internal/sim/scenario"
	"github.com/seawall-go/seawall/internal/sim/table"
)

// healthy is the least success of a system with no fault.
const healthy = 0.95

// A healthProblem is what is wrong with a system that has no fault.
type healthProblem struct {
	service, text, cause string
	expectation          scenario.Expectation
}

// healthProblem returns nil if the system is healthy. A rate limit that refuses a
// client does as it was told.
func (sys *system) healthProblem() *healthProblem {
	limited := 0
	causes := slices.DeleteFunc(slices.Clone(sys.baseline.Causes), func(c result.Cause) bool {
		if c.Cause == "rate_limited" {
			limited += c.Count
		}
		return c.Cause == "rate_limited"
	})
	admitted := sys.baseline.Offered - limited
	if admitted < minSample {
		admitted, causes = sys.baseline.Offered, sys.baseline.Causes
	}
	a := &healthProblem{text: fmt.Sprintf("With no fault, only %s of requests succeed", percent(sys.baseline.Success()))}
	a.expectation.Success = scenario.Bound(scenario.Share.Format(healthy * float64(admitted) / float64(sys.baseline.Offered)))
	failing := float64(sys.baseline.Succeeded) < healthy*float64(admitted)
	if name := sys.overloaded(); name != "" {
		if !failing {
			a.text = fmt.Sprintf("With no fault, the queue of %s grows without end", name)
			a.expectation = scenario.Expectation{P99: scenario.Bound(scenario.Span.Format(sys.baseline.Latency.P50 / 1000))}
		}
		a.service = name
		a.cause = fmt.Sprintf("%s gets %s requests a second, which is more than it can do.", name, number(sys.usual(name).received))
		return a
	}
	if !failing {
		return sys.growingQueue()
	}
	a.service, a.cause = sys.Load[0].To, "Requests never get an answer."
	if len(causes) > 0 {
		a.service, a.cause = causes[0].Service, "The commonest failure is: "+table.Reason(causes[0].Reason)+"."
	}
	return a
}

// overloaded returns the last service of a chain whose queue only grows, or "".
func (sys *system) overloaded() (found string) {
	third := sys.Seconds() / 3
	for _, name := range sys.ServiceNames() {
		queued := func(part int) float64 {
			return span{part * third, (part + 1) * third}.state(sys.baseline.Services[name]).queued
		}
		_, _, room := sys.Services[name].Size()
		grows := queued(0) < queued(1) && queued(1) < queued(2) && queued(2) > queued(0)+sys.usual(name).received+minSample
		if (grows || room > 0 && queued(2) > 0.9*float64(room*sys.replicas(name))) && (found == "" || sys.calls(found, name)) {
			found = name
		}
	}
	return found
}

// unhealthy gives r its one finding.
func (d *drill) unhealthy(ctx context.Context, r *Report, sys *system, a *healthProblem) (err error) {
	f := Finding{
		ID: findingID(Unhealthy, a.service), Kind: Unhealthy, Service: a.service, Seeds: []uint64{d.Seed},
		Text: a.text, Cause: a.cause, Also: []Fault{}, Failed: []string{},
	}
	assumed, err := restsOn(ctx, sys, sys.assumed(), func(ctx context.Context, roomy *system) (bool, error) {
		roomy, err := d.watch(ctx, roomy.Scenario)
		return err != nil || roomy.healthProblem() != nil, err
	})
	if err != nil {
		return err
	}
	f.restOn(assumed)
	f.Scenario, err = reproduction(sys.Scenario, a.expectation, &f, nil)
	r.Findings = append(r.Findings, f)
	return err
}
