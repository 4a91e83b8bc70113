package drill

import (
	"context"
	"fmt"
	"maps"
	"slices"

	"github.com/seawall-go/seawall/internal/sim/result"
	"github.com/seawall-go/seawall/internal/sim/scenario"
)

// roomier is how many times larger an assumed size is made, to see whether a finding rests on it.
const roomier = 10

// assumed returns the services that have a size which nobody has measured.
func (sys *system) assumed() []string {
	return keep(sys.ServiceNames(), func(name string) bool { return len(sys.Services[name].Assumed) > 0 })
}

// assumes reports whether a service's limit, as a Margin names it, is no more than assumed.
func (sys *system) assumes(service, limit string) bool {
	sizes := sys.Services[service].Assumed
	return slices.Contains(sizes, scenario.Size(limit)) || slices.Contains(sizes, scenario.ReplicasSize)
}

// roomy returns the system with more of all that is assumed of some services.
func (sys *system) roomy(services []string) *system {
	s := *sys.Scenario
	s.Services = maps.Clone(s.Services)
	for _, name := range services {
		edit(&s.Services, name, func(service *scenario.Service) {
			replicas, workers, _ := service.Size()
			assumes := func(size scenario.Size) bool { return slices.Contains(service.Assumed, size) }
			if assumes(scenario.WorkersSize) {
				service.Workers = roomier * workers
			}
			if assumes(scenario.CoresSize) && service.UsesCPU() {
				service.Cores = roomier * max(service.Cores, 1)
			}
			if assumes(scenario.PoolSize) {
				service.Pool *= roomier
				changeCalls(service, func(c *scenario.Call) { c.Pool *= roomier })
			}
			if assumes(scenario.ReplicasSize) {
				service.Replicas, service.Autoscale = roomier*replicas, nil
			}
		})
	}
	return &system{Scenario: &s, baseline: sys.baseline}
}

// restsOn returns the services whose assumed sizes a finding rests on: with more room there, shows
// reports false. Suspects are the services to try alone. If none is enough alone, it returns them all.
func restsOn(ctx context.Context, sys *system, suspects []string, shows func(context.Context, *system) (bool, error)) ([]string, error) {
	gone := func(ctx context.Context, services []string) (bool, error) {
		roomy := sys.roomy(services)
		if roomy.Check() != nil { // It is beyond the simulator's limits, so the doubt stays.
			return true, nil
		}
		still, err := shows(ctx, roomy)
		return !still, err
	}
	if len(suspects) == 0 {
		return nil, nil
	}
	if all, err := gone(ctx, suspects); !all || err != nil {
		return nil, err
	}
	if len(suspects) == 1 {
		return suspects, nil
	}
	alone, err := each(ctx, suspects, func(ctx context.Context, name string) (bool, error) { return gone(ctx, []string{name}) })
	if err != nil || !slices.Contains(alone, true) {
		return suspects, err
	}
	return keep(suspects, func(name string) bool { return alone[slices.Index(suspects, name)] }), nil
}

// assumptions returns the services whose assumed sizes a weakness of small rests on. The
// mildest fault is at the edge, where any change tips it, so the harshest must be gone too.
func (d *drill) assumptions(ctx context.Context, small *system, w *weakness) ([]string, error) {
	suspects := keep(small.assumed(), func(name string) bool {
		usual := w.trial.sys.usual(name)
		return w.trial.fault.any(func(f Fault) bool { return f.Target == name }) ||
			slices.ContainsFunc(w.trial.run.Services[name].Timeline, func(s result.ServiceSecond) bool {
				return float64(s.Busy+s.Queued) > 2*(usual.busy+usual.queued)+1
			})
	})
	return restsOn(ctx, small, suspects, func(ctx context.Context, roomy *system) (bool, error) {
		f, err := d.persists(ctx, roomy, w.candidate, w.probes(1), nil)
		return f != nil, err
	})
}

func assumedScope(services []string) string {
	return fmt.Sprintf("Some sizes of %s are assumed, and not measured. If the real ones are smaller, the system may have weaknesses that this drill cannot see.", list(services))
}

// restOn records the services whose assumed sizes the finding rests on, if any.
func (f *Finding) restOn(services []string) {
	if f.Assumed = services; len(services) > 0 {
		f.Cause += fmt.Sprintf(" This finding rests on an assumed size of %s: with %d times as much, it is gone. Measure that, and drill again.", list(services), roomier)
	}
}
