package learn

import (
	"context"
	"maps"
	"slices"
	"time"

	"github.com/seawall-go/seawall/internal/sim/result"
	"github.com/seawall-go/seawall/internal/sim/scenario"
	"github.com/seawall-go/seawall/internal/sim/virtualnet"
	"github.com/seawall-go/seawall/timeout"
)

// Capacity is where the system is full.
type Capacity struct {
	// Rate is the requests a second, over all loads in their recorded mix.
	Rate float64 `json:"rate"`
	// Service is the one that fills first.
	Service string `json:"service"`
}

const (
	// At the capacity, a service with no known limit would usually have some number in flight. The
	// capacity is in doubt if that is more than this many times the most that it ever had.
	inDoubt = 1.1
	// It is no estimate if that is this many times as much, and the first known limit is under half busy.
	farBeyond = 1.2
	halfBusy  = 2
	// With a capacity of less than this many times the load, queues do not settle.
	nearlyFull = 1.05
)

// perSecond returns how often something happens that did so many times in the sample.
func (sys *system) perSecond(times int) float64 {
	return sys.rate * float64(times) / float64(max(sys.entered, 1))
}

// busy returns the limit's utilisation.
func (sys *system) busy(l *limit) float64 {
	return sys.perSecond(l.users) * l.held / float64(l.size*l.replicas)
}

// capacity returns nil if the traces show no limit, or none that is likely to be the first.
func (sys *system) capacity(ctx context.Context, s *scenario.Scenario, seed uint64) (*Capacity, error) {
	if len(sys.limits) == 0 {
		return nil, nil
	}
	sortBy(sys.limits, func(l *limit) float64 { return -sys.busy(l) })
	first := sys.limits[0]
	factor := 1 / max(sys.busy(first), 0.001)
	// A request holds its worker while it queues further down, and those queues grow with the load.
	if slices.ContainsFunc(sys.limits, sys.holdsThroughQueue) && factor < 100 {
		most, err := throughput(ctx, s, factor, seed)
		if err != nil {
			return nil, err
		}
		factor = min(factor, most)
	}
	rate := significant(sys.rate*factor, 3)

	if factor < nearlyFull {
		sys.warn("%s was at its capacity during the recording, so the scenario is overloaded. Lower its load before you drill it.", first.service.name)
	}

	var doubted []string
	far := false
	for _, other := range sys.services {
		if usual, most := sys.crowd(other); !sys.bounded(other) && usual*factor > inDoubt*most {
			doubted, far = append(doubted, other.name), far || usual*factor > farBeyond*most
		}
	}
	switch {
	case far && factor > halfBusy:
		sys.warn("The capacity is not known. %s would fill at %s a second, but %s may fill before that. Record traces under more load.", first.service.name, number(rate), listed(doubted))
		return nil, nil
	case len(doubted) > 0:
		sys.warn("The capacity may be lower. At %s a second, %s would have more requests in flight than the traces ever show.", number(rate), listed(doubted))
	}
	return &Capacity{rate, first.service.name}, nil
}

// crowd returns the mean and the peak of the requests that one replica has in flight.
func (sys *system) crowd(s *service) (usual, most float64) {
	visits := s.visits()
	for _, own := range groups(visits, func(v *visit) int { return v.replica }) {
		stays := make([]interval, len(own))
		for i, v := range own {
			stays[i] = interval{v.start, v.end}
			usual += v.duration().Seconds()
		}
		most = max(most, float64(peak(stays)))
	}
	usual *= sys.perSecond(1) / float64(s.replicas)
	return usual, max(most, usual)
}

// bounded reports whether the traces show how many requests the service takes at once.
func (sys *system) bounded(s *service) bool {
	return slices.ContainsFunc(sys.limits, func(l *limit) bool { return l.service == s })
}

// holdsThroughQueue reports whether a request may wait for another limit while it holds l.
func (sys *system) holdsThroughQueue(l *limit) bool {
	return slices.ContainsFunc(sys.limits, func(other *limit) bool {
		return other != l && (l.kind == workersKind || l.kind == poolKind || l.around != nil) && l.service.reaches(other.service, map[*service]bool{})
	})
}

// throughput offers a little over that many times the load, and returns how many times it the system serves.
func throughput(ctx context.Context, s *scenario.Scenario, factor float64, seed uint64) (float64, error) {
	offered := 1.1 * factor
	s, err := s.Scaled(min(offered, 1000))
	if err != nil {
		return 0, err
	}
	// A timeout would turn the backlog into errors and retries.
	s.Outbound = maps.Clone(s.Outbound)
	for name, guard := range s.Outbound {
		guard.Timeout = timeout.Config{Attempt: longestRun, Connect: longestRun / 2}
		s.Outbound[name] = guard
	}
	// The run must be long beside a request, or those that are still under way would count as a backlog.
	const fewestLatencies = 20
	var rate, latency float64
	traffic := s.Traffic()
	for _, l := range s.Load {
		rate, latency = rate+scenario.PerSecond(l.Rate), max(latency, traffic.Seconds(l.Call()))
	}
	if s.Duration = lengthFor(s, max(4000, 2*fewestLatencies*latency*rate)); s.Duration.Seconds() < fewestLatencies*latency {
		return factor, nil
	}
	var runs []result.Run
	warm := s.Duration / 3
	_, err = virtualnet.RunWhile(ctx, s, seed, func(now time.Duration, sofar func() result.Run) bool {
		if len(runs) == 0 && now >= warm || now >= s.Duration {
			runs = append(runs, sofar())
		}
		return len(runs) < 2
	})
	if err != nil || len(runs) < 2 {
		return factor, ctx.Err() // A run that outgrows the simulator leaves the estimate as it was.
	}
	served := 1.0
	for name, after := range runs[1].Clients {
		before := runs[0].Clients[name]
		if sent := after.Offered - before.Offered; sent >= 200 {
			served = min(served, float64(after.Succeeded+after.Failed-before.Succeeded-before.Failed)/float64(sent))
		}
	}
	if served == 0 {
		return factor, nil
	}
	return offered * served, nil
}
