package drill

import (
	"context"
	"fmt"
	"time"

	"github.com/seawall-go/seawall/internal/sim/result"
	"github.com/seawall-go/seawall/internal/sim/scenario"
	"github.com/seawall-go/seawall/internal/sim/virtualnet"
)

// The phases of a trial, in seconds.
const (
	// warmUp fills the windows of budgets and breakers before the fault.
	warmUp = 10
	// glance is how long after the fault a first run goes on. Most end there.
	glance = 15
	// leastGrace is the time that a system has to recover, and verdict how long it
	// is then judged for.
	leastGrace, verdict = 30, 15
	// longWatch tells a slow recovery from none.
	longWatch = 300
)

// A trial is one run of a system with one fault.
type trial struct {
	sys      *system
	fault    Fault
	scenario *scenario.Scenario
	run      result.Run
	// The fault is over at the second healed, and load from the second end on is not judged.
	healed, end int
}

// simulate waits for its turn, and runs s.
func (d *drill) simulate(ctx context.Context, s *scenario.Scenario, seed uint64) (result.Run, error) {
	if err := d.slots.Acquire(ctx, 1); err != nil {
		return result.Run{}, err
	}
	defer d.slots.Release(1)
	if err := s.Check(); err != nil {
		return result.Run{}, fmt.Errorf("the system is too large to drill: %w", err)
	}
	d.runs.Add(1)
	return virtualnet.Run(ctx, s, seed, func(time.Duration) {})
}

// try runs a fault, and watches for some seconds after it.
func (d *drill) try(ctx context.Context, sys *system, f Fault, seed uint64, watch int) (t *trial, err error) {
	s := *sys.Scenario
	t = &trial{sys: sys, fault: f, scenario: &s, healed: warmUp + f.Seconds, end: warmUp + f.Seconds + watch}
	s.Duration = seconds(t.end)
	if watch > glance {
		// The last requests have the system to themselves, which would flatter it.
		s.Duration += sys.longestWait()
	}
	f.inflict(&s, seconds(warmUp))
	for _, name := range s.ServiceNames() { // These only measure.
		s.Expect = append(s.Expect, t.amplificationAt(name, mostAttempts))
	}
	t.run, err = d.simulate(ctx, &s, seed)
	return t, err
}

// grace returns the seconds that the system may take to recover. A breaker that
// stays open for its cooldown, and then ramps up, does as it was told.
func (sys *system) grace() int {
	grace := seconds(leastGrace)
	for _, l := range sys.links("") {
		if b := sys.guard(l.Call).Breaker; sys.guarded(l.Call) && !b.Off {
			grace = max(grace, min(3*b.Cooldown, seconds(longWatch-verdict)))
		}
	}
	return int(grace / time.Second)
}

// longestWait returns about how long a user may wait, up to half a minute.
func (sys *system) longestWait() (longest time.Duration) {
	for _, l := range sys.Load {
		wait := l.Patience
		if g := sys.guard(l.Call()); wait == 0 {
			wait = min(g.Timeout.Total, g.Timeout.Attempt*time.Duration(min(max(g.Retry.Attempts, 1), 100)))
		}
		longest = max(longest, wait)
	}
	return min(longest, 30*time.Second).Round(time.Second)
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
	return span{0, sys.Seconds()}.state(sys.calm.Services[service])
}
