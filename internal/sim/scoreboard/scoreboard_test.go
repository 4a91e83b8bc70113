// These runs are long and have one thread each, so the race detector would find
// nothing and make them far slower. "make test" runs them without it.

//go:build !race

package scoreboard

import (
	"math"
	"slices"
	"testing"
	"time"
)

// few are small runs from the seeds that are reported on, with every shape of work.
func few() (services []Service) {
	for seed := uint64(1); len(services) < 3; seed++ {
		s := Draw(seed)
		seen := slices.ContainsFunc(services, func(other Service) bool { return other.Shape == s.Shape })
		if !seen && s.Slots >= 8 && s.Slots <= 32 && s.Capacity()*s.Length().Seconds() < 10_001 {
			services = append(services, s)
		}
	}
	return services
}

func meets(t *testing.T, c Case, s Service) {
	t.Helper()
	trial := c.Trial(s)
	timings := trial.Default()
	for _, m := range c.Measures {
		if figure := m.Of(trial, timings); !m.Meets(figure, m.Worst) {
			t.Errorf("%v: %s is %.2f, and the target %v", trial.Service, m.Name, figure, m.Worst)
		}
	}
}

func TestTheDefaultGateMeetsItsTargets(t *testing.T) {
	services := few()
	// These add time and little else to the cases that are left.
	similar := []string{"healthy 0.5×", "2× cold", "2× warm", "3× cold", "5× warm"}
	for i, c := range slices.DeleteFunc(Cases(), func(c Case) bool { return c.Extra || slices.Contains(similar, c.Name) }) {
		t.Run(c.Name, func(t *testing.T) {
			t.Parallel()
			meets(t, c, services[i%len(services)])
		})
	}
}

func TestAPerfectLimitAnswersAtCapacityAndNoGateCollapses(t *testing.T) {
	for _, s := range few() {
		trial := newTrial(s)
		trial.send(3, s.Length(), nil)
		if share := trial.Answers(trial.Perfect(), 0, trial.to) / s.Capacity() / s.Length().Seconds(); share < 0.96 || share > 1.04 {
			t.Errorf("%v: a perfect limit answers %.2f of the capacity", s, share)
		}
		if figure := goodput(trial, trial.Unprotected()); figure > 20 {
			t.Errorf("%v: goodput is %.0f%% with no gate", s, figure)
		}
	}
}

func TestARefusalAndADelayAreBothLosses(t *testing.T) {
	trial := newTrial(Service{Slots: 100, Work: time.Second, Shape: Constant})
	trial.send(0.1, 100*time.Second, nil)
	one := 100 / float64(len(trial.Requests))
	for _, timing := range []Timing{{}, {Ended: trial.to * 2}} {
		timings := trial.Unprotected()
		if timings[7] = timing; lost(trial, timings) != one {
			t.Errorf("%+v loses %v%%, want %v%%", timing, lost(trial, timings), one)
		}
	}
}

func TestAFigureThatIsNoNumberMeetsNoTarget(t *testing.T) {
	if healthy[0].Meets(math.NaN(), 1) || overloaded[0].Meets(math.NaN(), 1) {
		t.Error("NaN meets a target")
	}
}

func TestASeedFixesARun(t *testing.T) {
	trial := newTrial(few()[0])
	trial.send(3, 50*trial.Work, func(r *Request) { r.Client = uint8(trial.random.IntN(100)) })
	if !slices.Equal(trial.Default(), trial.Default()) {
		t.Error("two runs differ")
	}
}

func TestTheControllerIsNotMisled(t *testing.T) {
	for _, test := range []struct {
		by, name string
		seed     uint64
	}{
		{"a stall during a dip", "3× stalls", 1108},
		{"a larger share of slow work", "mix shifts", 1037},
		{"a dip that sees only quick work", "3× two routes", 1020},
		{"work whose callers have left", "3× callers leave", 1078},
		{"cache hits that pass the queue", "3× beside cache hits", 1003},
		{"a hang of the route that took most of the time", "slow route hangs", 1044},
		{"errors that take no longer than answers", "after errors", 1019},
		{"health checks before the first traffic", "after probes", 1019},
		{"a pause of the whole process", "3× after a pause", 1002},
		{"a start at which nothing succeeds", "3× starts stalled", 1002},
		{"a dip in which most callers leave", "3× callers leave", 1012},
		{"many routes that each begin in a queue", "3× on 40 routes, named", 1010},
		{"a busy route that is late by chance beside a jammed one", "route jams, named", 38},
		{"a large service that is still ramping up", "healthy routes, named", 1021},
	} {
		t.Run(test.by, func(t *testing.T) {
			t.Parallel()
			cases := Cases()
			meets(t, cases[slices.IndexFunc(cases, func(c Case) bool { return c.Name == test.name })], Draw(test.seed))
		})
	}
}
