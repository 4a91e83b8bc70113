package drill

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"math"
	"slices"
	"time"

	"github.com/seawall-go/seawall/internal/sim/result"
	"github.com/seawall-go/seawall/internal/sim/scenario"
	"github.com/seawall-go/seawall/ratelimit"
)

const (
	// baselineRun is how long a system is watched with no fault.
	baselineRun = 60 * time.Second
	// leastPatience is how long a user waits if the scenario sets no limit. Without
	// one, an answer after an hour would be a success.
	leastPatience = 5 * time.Second
)

// A system is a scenario with steady load and no fault, and how that fares.
type system struct {
	*scenario.Scenario
	baseline result.Run
	// written is the scenario as the user gave it. Only the system that is drilled has it.
	written *scenario.Scenario
}

// watch runs s with no fault.
func (d *drill) watch(ctx context.Context, s *scenario.Scenario) (sys *system, err error) {
	sys = &system{Scenario: s}
	sys.baseline, err = d.simulate(ctx, s, d.Seed, toTheEnd)
	return sys, err
}

// steady returns a scenario of a minute with no fault, which needs no policy file.
func steady(written *scenario.Scenario) scenario.Scenario {
	s := *written
	s.Version, s.Name, s.Seeds, s.Policy, s.Faults, s.Expect, s.Duration = 1, "", 0, "", nil, nil, baselineRun
	return s
}

// normalSystem returns the system of a scenario, with notes on what it changed.
func (d *drill) normalSystem(ctx context.Context, written *scenario.Scenario) (*system, []string, error) {
	s := steady(written)
	var notes []string
	if s.Load, notes = normalLoad(written); len(s.Load) == 0 {
		return nil, nil, errors.New("a drill needs a steady load, and this scenario has only single bursts; add one such as {to: web, rate: 100/s}")
	}
	sys, err := d.watch(ctx, &s)
	if err != nil {
		return nil, nil, err
	}
	var endless []string
	patience := max(leastPatience, roundUp(4*milliseconds(sys.baseline.Latency.P99)))
	for i := range s.Load {
		if l := &s.Load[i]; l.Patience == 0 && !sys.guarded(link{Call: l.Call()}) {
			l.Patience, endless = patience, append(endless, l.Label())
		}
	}
	if len(endless) > 0 {
		notes = append(notes, fmt.Sprintf("Nothing limits how long the users of %s wait, so they were given a patience of %v.", list(endless), patience))
		if sys.baseline.Unfinished > 0 { // A user who waited for a lost reply asked for nothing more.
			if sys, err = d.watch(ctx, &s); err != nil {
				return nil, nil, err
			}
		}
	}
	if sys.baseline.Offered < minSample {
		return nil, nil, fmt.Errorf("the normal load is %d requests a minute, which is too few to judge by; give at least %d", sys.baseline.Offered, minSample)
	}
	for _, name := range sys.clients() {
		if c := sys.baseline.Clients[name].Counts; c.Offered < minPerMinute {
			notes = append(notes, fmt.Sprintf("The load %s has only %d requests a minute, so harm to it alone may be missed.", name, c.Offered))
		} else if inFull(c) < collapsed {
			notes = append(notes, fmt.Sprintf("Even with no fault, only %s of the load %s gets a full answer, so harm to it may be missed.", percent(inFull(c)), name))
		}
	}
	sys.written = written
	return sys, notes, nil
}

// Requests returns about how many the services get in a minute of the normal load
// of s. A drill runs that for many minutes, however short s is.
func Requests(s *scenario.Scenario) float64 {
	minute := *s
	minute.Duration = baselineRun
	minute.Load, _ = normalLoad(s)
	requests, _ := minute.Requests()
	return requests
}

// normalLoad returns the loads that run together for the longest time, made steady.
func normalLoad(s *scenario.Scenario) (normal []scenario.Load, notes []string) {
	notes = []string{}
	edges := []time.Duration{s.Duration}
	for _, l := range s.Load {
		edges = append(edges, l.At, s.End(l.At, l.For))
	}
	slices.Sort(edges)
	runsAt := func(l scenario.Load, t time.Duration) bool {
		return l.At <= t && t < s.End(l.At, l.For) && (l.Burst == 0 || l.Every > 0)
	}
	var longest, moment time.Duration
	spans := map[string]time.Duration{} // by which loads run
	for i, t := range edges[:len(edges)-1] {
		var running []int
		for j, l := range s.Load {
			if runsAt(l, t) {
				running = append(running, j)
			}
		}
		key := fmt.Sprint(running)
		if spans[key] += edges[i+1] - t; len(running) > 0 && spans[key] > longest {
			longest, moment = spans[key], t
		}
	}
	for _, l := range s.Load {
		switch {
		case !runsAt(l, moment):
			notes = append(notes, fmt.Sprintf("The load %s from %v comes and goes, so it was left out.", l.Label(), l.At))
			continue
		case l.Trace != "":
			l.Rate, l.Trace, l.Speed = rateOf(meanRate(s, &l)), "", 0
			notes = append(notes, fmt.Sprintf("The trace of %s was replaced by random arrivals at its mean, %s a second.", l.Label(), number(scenario.PerSecond(l.Rate))))
		case l.RampTo != ratelimit.Rate{}:
			l.RampTo = ratelimit.Rate{}
			notes = append(notes, fmt.Sprintf("The ramp of %s was held at its start, %s a second.", l.Label(), number(scenario.PerSecond(l.Rate))))
		}
		l.At, l.For = 0, 0
		normal = append(normal, l)
	}
	return normal, notes
}

// meanRate is that of the part of a trace that the scenario replays.
func meanRate(s *scenario.Scenario, l *scenario.Load) float64 {
	speed, span := cmp.Or(l.Speed, 1), s.End(l.At, l.For)-l.At
	arrivals := l.Recorded()
	n, _ := slices.BinarySearchFunc(arrivals, span.Seconds()*speed, func(at time.Duration, end float64) int { return cmp.Compare(at.Seconds(), end) })
	return float64(n) / max(arrivals[max(n, 1)-1].Seconds()/speed, 1)
}

func rateOf(perSecond float64) ratelimit.Rate {
	if perSecond >= 50 || perSecond == math.Round(perSecond) && perSecond > 0 {
		return ratelimit.Per(int(math.Round(perSecond)), time.Second)
	}
	return ratelimit.Per(max(int(math.Round(60*perSecond)), 1), time.Minute)
}

// scaled returns l with factor times as many requests, or with as many as a scenario may have.
func scaled(l scenario.Load, factor float64) scenario.Load {
	l = l.Scaled(factor)
	l.Burst, l.Users = min(l.Burst, scenario.MostInProgress), min(l.Users, scenario.MostInProgress)
	return l
}

// under returns the system's scenario with factor times its load.
func (sys *system) under(factor float64) *scenario.Scenario {
	s := *sys.Scenario
	s.Load = slices.Clone(s.Load)
	for i, l := range s.Load {
		s.Load[i] = scaled(l, factor)
	}
	return &s
}

// load returns the requests in a second: as written for a rate, and else as measured.
func (sys *system) load() (total float64) {
	for _, l := range sys.Load {
		if l.Rate.Count == 0 {
			return float64(sys.baseline.Offered) / baselineRun.Seconds()
		}
		total += scenario.PerSecond(l.Rate)
	}
	return total
}

func (sys *system) clients() []string { return slices.Sorted(maps.Keys(sys.baseline.Clients)) }

func milliseconds(ms float64) time.Duration { return time.Duration(ms * float64(time.Millisecond)) }
