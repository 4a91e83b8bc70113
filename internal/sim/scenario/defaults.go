package scenario

import (
	"cmp"
	"maps"
	"math"
	"slices"
	"time"

	"github.com/seawall-go/seawall/ratelimit"
)

// Label returns the name of the run.
func (s *Scenario) Label() string { return cmp.Or(s.Name, "base") }

// ServiceNames returns the names of the services in a fixed order.
func (s *Scenario) ServiceNames() []string { return slices.Sorted(maps.Keys(s.Services)) }

// Seconds returns the length of the timeline.
func (s *Scenario) Seconds() int { return int((s.Duration + time.Second - 1) / time.Second) }

// End returns the end of a span that starts at at and lasts for length, or to the
// end of the run if that is zero or sooner.
func (s *Scenario) End(at, length time.Duration) time.Duration {
	if length == 0 || length > s.Duration-at {
		return s.Duration
	}
	return at + length
}

// Size returns the numbers of replicas at the start, of workers in each, and of places in each queue.
func (s Service) Size() (replicas, workers, queue int) {
	queue = 10_000
	if s.Queue != nil {
		queue = *s.Queue
	}
	replicas = s.Replicas
	if s.Autoscale != nil {
		replicas = max(replicas, s.Autoscale.Min)
	}
	return max(replicas, 1), cmp.Or(s.Workers, 1000), queue
}

// MostReplicas returns how many replicas the service can come to have.
func (s Service) MostReplicas() int {
	if s.Autoscale != nil {
		return max(s.Autoscale.Max, 1)
	}
	return max(s.Replicas, 1)
}

// UsesCPU reports whether some request takes CPU time.
func (s Service) UsesCPU() bool {
	return slices.ContainsFunc(s.Handlers(), func(r Route) bool { return *r.CPU != Time{} })
}

// Momentary reports whether all that f does is to empty caches once.
func (f *Fault) Momentary() bool { return f.Cold && f.effects() == 1 && f.For == 0 && f.Flap == 0 }

func (f *Fault) effects() int {
	return count(f.Slow != 0, f.Errors != 0, f.Down, f.Hung, f.LostCapacity != 0, f.LostReplies != 0, f.Cold)
}

// WorkersLeft returns that share of the workers, to the nearest whole one.
func WorkersLeft(workers int, share float64) int { return int(math.Round(float64(workers) * share)) }

// Handlers returns the service's routes, and last what it does for other requests.
// The CPU and Errors of each are set.
func (s Service) Handlers() []Route {
	handlers := append(slices.Clip(s.Routes), Route{Work: s.Work, Calls: s.Calls, Parallel: s.Parallel, Patience: s.Patience})
	cpu, errors := s.CPU, s.Errors
	for i := range handlers {
		h := &handlers[i]
		h.CPU, h.Errors = cmp.Or(h.CPU, &cpu), cmp.Or(h.Errors, &errors)
	}
	return handlers
}

// Label returns the name of the load's results. Loads with one name are counted together.
func (l *Load) Label() string { return cmp.Or(l.Name, l.Route, l.To) }

// Call returns what each of the load's requests does.
func (l *Load) Call() Call {
	return Call{To: l.To, Route: l.Route, Outbound: l.Outbound, Verb: l.Verb, Keyed: l.Keyed, Balance: l.Balance}
}

// Recorded returns the arrival times of the load's trace, from zero and in order.
func (l *Load) Recorded() []time.Duration { return l.recorded }

// ReplaySpeed returns how many times as fast as it was recorded the load's trace is replayed.
func (l *Load) ReplaySpeed() float64 { return cmp.Or(l.Speed, 1) }

// Call returns the fallback as a call.
func (f *Fallback) Call() Call { return Call{To: f.To, Route: f.Route, Outbound: f.Outbound} }

// PerSecond returns r as a number.
func PerSecond(r ratelimit.Rate) float64 {
	if r.Period == 0 {
		return 0
	}
	return float64(r.Count) / r.Period.Seconds()
}

// Trouble returns when the first fault or passing load begins, and when the last
// is over. For a fault that never lifts, that is its start.
func (s *Scenario) Trouble() (begins, ends time.Duration, found bool) {
	begins = s.Duration
	note := func(at, end time.Duration) {
		if end >= s.Duration {
			end = at
		}
		begins, ends, found = min(begins, at), max(ends, end), true
	}
	for _, f := range s.Faults {
		end := s.End(f.At, f.For)
		if f.Down && end < s.Duration {
			end = min(end+s.Services[f.Service].Restart, s.Duration-1)
		}
		note(f.At, end)
	}
	for _, l := range s.Load {
		if end := s.End(l.At, l.For); l.At > 0 && end < s.Duration {
			note(l.At, end)
		} else if l.At > 0 && l.Burst > 0 && l.Every == 0 {
			note(l.At, l.At)
		}
	}
	return begins, ends, found
}
