package learn

import (
	"math"
	"slices"
	"time"

	"github.com/seawall-go/seawall/cmd/seawall/internal/spans"
	"github.com/seawall-go/seawall/internal/sim/scenario"
)

// A step is calls that run side by side, or else one call whose repeats run in turn.
type step struct {
	calls    []call
	together bool
}

// A call is an entry in a route's list of calls.
type call struct {
	to              *route
	chance          float64
	times           scenario.Times
	optional, async bool
	fallback        *route
}

const (
	mostWaves = 10
	mostTimes = 1000
	// A share this near to all is all, and the rest are lost spans.
	always = 0.995
)

// findSteps works out which calls the route makes. A visit that failed may have stopped
// early, so how often and in what order is taken from the others.
func (sys *system) findSteps(r *route) {
	visits := where(r.visits, func(v *visit) bool { return v.hasServer })
	slots := slotsOf(visits)
	if complete := where(visits, func(v *visit) bool { return v.outcome == spans.OK }); len(complete) > 0 {
		visits = complete
	}
	slots = where(slots, func(s *slot) bool { return len(s.runsOf(visits)) > 0 })
	if len(slots) > mostCalls {
		sys.note("%s makes more than %d different calls for %s. The rarest are left out.", r.service.name, mostCalls, r.name)
		sortBy(slots, func(s *slot) int { return -len(s.runs) })
		slots = slots[:mostCalls]
	}
	var group []*slot
	flush := func() {
		r.steps, group = append(r.steps, stepsOf(group, visits, r.service)...), nil
	}
	for _, s := range withFallbacks(inOrder(slots, visits), visits) {
		if len(group) > 0 && !s.joins(group, visits) {
			flush()
		}
		group = append(group, s)
	}
	if len(group) > 0 {
		flush()
	}
	const mostSteps = 99 // with that of a lock, the most that a scenario takes
	r.steps = r.steps[:min(len(r.steps), mostSteps)]
}

// inOrder sorts the slots: each time it takes the one that the others least often come before.
func inOrder(slots []*slot, visits []*visit) (ordered []*slot) {
	const enough = 2000
	late := map[[2]*slot]float64{} // the share of visits with both in which the first comes after the second
	for i, a := range slots {
		for _, b := range slots[:i] {
			var after moments
			for _, v := range visits[:min(len(visits), enough)] {
				if x, y := a.runs[v], b.runs[v]; x != nil && y != nil {
					after.add(truth(x.from >= y.from))
				}
			}
			if after.n > 0 {
				late[[2]*slot{a, b}], late[[2]*slot{b, a}] = after.mean, 1-after.mean
			}
		}
	}
	for left := slices.Clone(slots); len(left) > 0; {
		sums := make([]float64, len(left))
		for i, a := range left {
			for _, b := range left {
				sums[i] += late[[2]*slot{a, b}]
			}
		}
		next := slices.Index(sums, slices.Min(sums))
		ordered = append(ordered, left[next])
		left = slices.Delete(left, next, next+1)
	}
	return ordered
}

// withFallbacks folds a call that is made when another has failed, and only then, into that other.
func withFallbacks(slots []*slot, visits []*visit) (kept []*slot) {
	for _, s := range slots {
		i := slices.IndexFunc(kept, func(first *slot) bool {
			if !first.optional || s.async {
				return false
			}
			both, either := 0, 0
			for _, v := range visits {
				failed, called := first.runs[v] != nil && first.runs[v].failed(), s.runs[v] != nil
				both, either = both+int(truth(failed && called)), either+int(truth(failed || called))
			}
			return both >= 3 && both*10 >= either*9 && both < len(first.runs)
		})
		if i < 0 {
			kept = append(kept, s)
		} else {
			kept[i].fallback, kept[i].optional = s.to, false
		}
	}
	return kept
}

// joins reports whether most of the slot's time is spent beside that of the group.
// A scenario makes the repeats of such calls side by side too, so calls in turn stay apart.
func (s *slot) joins(group []*slot, visits []*visit) bool {
	apart := func(s *slot) bool { return s.async || s.width == 1 }
	if apart(s) || apart(group[0]) {
		return false
	}
	var shared, possible time.Duration
	for _, own := range s.runsOf(visits) {
		others := interval{own.to + forever, own.from - forever}
		for _, other := range group {
			if r := other.runs[own.calls[0].caller]; r != nil {
				others = interval{min(others.from, r.from), max(others.to, r.to)}
			}
		}
		if others.from <= others.to {
			shared += max(min(own.to, others.to)-max(own.from, others.from), 0)
			possible += min(own.to-own.from, others.to-others.from)
		}
	}
	return shared*2 > possible
}

func stepsOf(group []*slot, visits []*visit, caller *service) (steps []step) {
	s := group[0]
	if len(group) == 1 && s.width <= 1 {
		for _, c := range s.entries(visits) {
			steps = append(steps, step{calls: []call{c}})
		}
		return steps
	}
	var calls []call
	for _, s := range group {
		calls = append(calls, s.entries(visits)...)
	}
	if len(group) > 1 || caller.linkTo(s.to.service).pool != nil {
		return []step{{calls, true}}
	}
	// Each request has only so many in flight, and no shared pool explains that, so they go in waves.
	waves := min(max(int(math.Round(s.counts(visits).mean/float64(s.width))), 1), mostWaves)
	for i := range waves {
		wave := calls[0]
		wave.times = scenario.Times{Constant: (wave.times.Constant + waves - 1 - i) / waves, Mean: wave.times.Mean / float64(waves)}
		steps = append(steps, step{[]call{wave}, true})
	}
	steps[waves-1].calls = append(steps[waves-1].calls, calls[1:]...)
	return steps
}

// counts returns the numbers of calls in the runs of those visits that have one.
func (s *slot) counts(visits []*visit) (m moments) {
	for _, r := range s.runsOf(visits) {
		m.add(float64(len(r.calls)))
	}
	return m
}

// entries returns the calls that make the slot's runs.
func (s *slot) entries(visits []*visit) []call {
	counts, c := s.counts(visits), s.call
	if c.chance = counts.n / float64(len(visits)); c.chance >= always {
		c.chance = 1
	}
	mean := min(counts.mean, mostTimes)
	// A Poisson number may be zero, and those visits have no run.
	poisson := mean
	for range 50 {
		poisson = mean * -math.Expm1(-poisson)
	}
	if spread := mean * (1 + poisson - mean); mean > 1.05 && counts.variance() > 0.6*spread {
		if c.times.Mean, c.chance = significant(poisson, 3), c.chance*mean/poisson; c.chance > 0.97 {
			c.times.Mean, c.chance = significant(min(poisson*c.chance, mostTimes), 3), 1
		}
		return []call{c}
	}
	whole := math.Round(mean)
	if math.Abs(mean-whole) <= 0.02*mean {
		c.times.Constant = int(whole)
		return []call{c}
	}
	whole, part := math.Modf(mean)
	extra := c
	c.times.Constant, extra.chance = int(whole), c.chance*part
	return []call{c, extra}
}
