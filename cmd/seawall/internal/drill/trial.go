package drill

import (
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/seawall-go/seawall/internal/sim/result"
	"github.com/seawall-go/seawall/internal/sim/scenario"
	"github.com/seawall-go/seawall/internal/sim/virtualnet"
)

// The phases of a trial, in seconds.
const (
	// warmUp fills the windows of budgets and breakers before the fault.
	warmUp = 10
	// shortWatch is the least time for which a system is watched after the fault.
	shortWatch = 10
	// leastGrace is the time that a system has to recover, and judgedSpan how long
	// it is then judged for.
	leastGrace, judgedSpan = 30, 15
	// longWatch tells a slow recovery from none.
	longWatch = 300
)

// A trial is one run of a system with one fault.
type trial struct {
	sys      *system
	fault    Fault
	seed     uint64
	scenario *scenario.Scenario
	run      result.Run
	// The fault is over at the second healed, and load from the second end on is not judged.
	healed, end int
}

// simulate waits for its turn, and runs s for as long as that is wanted.
func (d *drill) simulate(ctx context.Context, s *scenario.Scenario, seed uint64, wanted func(time.Duration, func() result.Run) bool) (result.Run, error) {
	if err := d.slots.Acquire(ctx, 1); err != nil {
		return result.Run{}, err
	}
	defer d.slots.Release(1)
	if err := s.Check(); err != nil {
		return result.Run{}, fmt.Errorf("the system is too large to drill: %w", err)
	}
	d.runs.Add(1)
	run, err := virtualnet.RunWhile(ctx, s, seed, wanted)
	d.budget.charge(&run)
	return run, err
}

func toTheEnd(time.Duration, func() result.Run) bool { return true }

// try runs a fault, and watches for some seconds after it, or until enough says
// that it has seen enough. Load goes on until every request that is judged has
// ended, since the last ones of a run have the system to themselves.
func (d *drill) try(ctx context.Context, sys *system, f Fault, seed uint64, watch int, enough func(*trial) bool) (t *trial, err error) {
	const lookEvery, overtime = 2 * time.Second, time.Minute
	s := *sys.Scenario
	t = &trial{sys: sys, fault: f, seed: seed, scenario: &s, healed: warmUp + sys.length(f)}
	s.Duration = seconds(t.healed+watch) + overtime
	f.addTo(&s, seconds(warmUp))
	for _, name := range s.ServiceNames() { // These only measure.
		s.Expect = append(s.Expect, t.amplificationAt(name, mostAttempts))
	}
	look, stopped := seconds(t.healed+shortWatch+1), false
	t.run, err = d.simulate(ctx, &s, seed, func(now time.Duration, sofar func() result.Run) bool {
		if now < look {
			return true
		}
		t.run, look = sofar(), now.Truncate(time.Second)+lookEvery
		t.end = min(int(now/time.Second), t.healed+watch)
		if open := slices.IndexFunc(t.run.Timeline[:t.end], func(s result.Second) bool { return s.Unfinished > 0 }); open >= 0 {
			t.end = open
		}
		stopped = t.end == t.healed+watch || t.end >= t.healed+shortWatch && enough(t)
		return !stopped
	})
	if err != nil {
		return nil, fmt.Errorf("with %v: %w", f, err)
	}
	if stopped { // A run that ends here is the same up to here.
		short := s
		short.Duration, t.scenario = min(look-lookEvery+time.Second, s.Duration), &short
	} else {
		t.end = t.healed + watch
	}
	return t, nil
}

// grace returns the seconds that the system may take to recover. A textbook breaker that
// stays open for its cooldown, and then ramps up, does as it was told. The default one has no cooldown.
func (sys *system) grace() int {
	grace := seconds(leastGrace)
	for _, l := range sys.links("") {
		if b := sys.guard(l).Breaker; sys.guarded(l) && !b.Off {
			grace = max(grace, min(3*b.Cooldown, seconds(longWatch-2*judgedSpan)))
		}
	}
	for _, service := range sys.Services {
		if service.CrashAbove > 0 { // One may crash in the fault's last instant.
			grace = max(grace, min(seconds(leastGrace)+service.Restart, seconds(longWatch-2*judgedSpan)))
		}
	}
	return int(grace / time.Second)
}

func seconds(n int) time.Duration { return time.Duration(n) * time.Second }

// A span is the seconds from one up to another.
type span struct{ from, to int }

// last returns the last seconds that are judged.
func (t *trial) last(n int) span { return span{t.end - n, t.end} }

func (s span) count(timeline []result.Counts) (sum result.Counts) {
	for _, c := range timeline[s.from:s.to] {
		sum.Offered, sum.Succeeded, sum.Degraded = sum.Offered+c.Offered, sum.Succeeded+c.Succeeded, sum.Degraded+c.Degraded
	}
	return sum
}

// during returns the span of the fault and the short watch.
func (t *trial) during() span { return span{warmUp, t.healed + shortWatch} }

// affected counts the requests of a client that arrive in that span. An empty client means all.
func (t *trial) affected(client string) result.Counts {
	if client != "" {
		return t.during().count(t.run.Clients[client].Timeline)
	}
	all := make([]result.Counts, len(t.run.Timeline))
	for i, second := range t.run.Timeline {
		all[i] = second.Counts
	}
	return t.during().count(all)
}

// A state is that of a service, as a mean over some seconds.
type state struct{ received, busy, queued float64 }

func (s span) state(service result.Service) (mean state) {
	for _, second := range service.Timeline[s.from:s.to] {
		mean.received += float64(second.Received)
		mean.busy += float64(second.Busy)
		mean.queued += float64(second.Queued)
	}
	n := float64(s.to - s.from)
	return state{mean.received / n, mean.busy / n, mean.queued / n}
}

// usual returns the state of a service with no fault.
func (sys *system) usual(service string) state {
	return span{0, sys.Seconds()}.state(sys.baseline.Services[service])
}
