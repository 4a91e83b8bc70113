package learn

import (
	"slices"
	"time"

	"github.com/seawall-go/seawall/cmd/seawall/internal/spans"
)

// A run is the calls to one route that a visit makes in a row.
type run struct {
	interval
	calls []*visit
}

// A slot is a place in a route's order of calls, with the run of each visit that has one there.
type slot struct {
	call
	runs map[*visit]*run
	// width is how many of a run's calls are usually in flight at once.
	width int
}

// A route may be called at this many places of a handler. With more it is a loop, and gets one.
const mostPlaces = 4

// runs splits the visit's calls by route. Calls to a route are one run for as long
// as they follow each other in the same company.
func (v *visit) runs() (runs []*run) {
	var stages [][]*visit
	var end time.Duration
	for _, c := range v.calls {
		if c.isRetry {
			continue
		}
		span := c.span()
		// Clocks round, so an overlap must be more than a sliver.
		if len(stages) == 0 || span.from+(span.to-span.from)/10 >= end {
			stages = append(stages, nil)
		}
		stages[len(stages)-1], end = append(stages[len(stages)-1], c), max(end, span.to)
	}
	var previous []*run
	for _, stage := range stages {
		var current []*run
		for _, calls := range groups(stage, func(c *visit) *route { return c.route }) {
			current = append(current, &run{calls[0].span(), calls})
		}
		if len(previous) == 1 && len(current) == 1 && previous[0].calls[0].route == stage[0].route {
			previous[0].calls = append(previous[0].calls, stage...)
		} else {
			runs, previous = append(runs, current...), current
		}
	}
	for _, r := range runs {
		r.cover()
	}
	return runs
}

// span returns when the caller waited for the call that v began.
func (v *visit) span() interval {
	if v.async {
		return interval{v.sent, v.sent}
	}
	return interval{v.sent, v.last().answered}
}

func (r *run) cover() {
	for _, c := range r.calls {
		r.to = max(r.to, c.span().to)
	}
}

func slotsOf(visits []*visit) (slots []*slot) {
	var all []*run
	for _, v := range visits {
		all = append(all, v.runs()...)
	}
	for _, runs := range groups(all, func(r *run) *route { return r.calls[0].route }) {
		byVisit := groups(runs, func(r *run) *visit { return r.calls[0].caller })
		var counts [mostPlaces + 2]int
		for _, own := range byVisit {
			counts[min(len(own), mostPlaces+1)]++
		}
		places := 1
		if most := slices.Index(counts[:], slices.Max(counts[:])); most <= mostPlaces && counts[most]*10 >= len(byVisit)*8 {
			places = most
		}
		own := make([]*slot, places)
		for i := range own {
			own[i] = &slot{call: call{to: runs[0].calls[0].route}, runs: map[*visit]*run{}}
		}
		for _, runs := range byVisit {
			v := runs[0].calls[0].caller
			for i, r := range runs {
				if s := own[min(i, places-1)]; s.runs[v] == nil {
					s.runs[v] = r
				} else {
					s.runs[v].calls, s.runs[v].to = append(s.runs[v].calls, r.calls...), max(s.runs[v].to, r.to)
				}
			}
		}
		for _, s := range own {
			s.describe(s.runsOf(visits))
		}
		slots = append(slots, own...)
	}
	return slots
}

func (s *slot) runsOf(visits []*visit) (runs []*run) {
	for _, v := range visits {
		if r := s.runs[v]; r != nil {
			runs = append(runs, r)
		}
	}
	return runs
}

func (r *run) failed() bool {
	return slices.ContainsFunc(r.calls, func(c *visit) bool { return c.last().outcome != spans.OK })
}

// describe finds whether the caller waits, whether it survives a failure, and how many calls run at once.
func (s *slot) describe(runs []*run) {
	s.async = len(where(runs, func(r *run) bool { return r.calls[0].async }))*2 > len(runs)
	failed := where(runs, (*run).failed)
	s.optional = !s.async && len(where(failed, func(r *run) bool { return !r.calls[0].caller.failed }))*2 > len(failed)
	var widths []float64
	for _, r := range runs {
		if len(r.calls) > 1 && !s.async {
			times := make([]interval, len(r.calls))
			for i, c := range r.calls {
				times[i] = c.span()
				times[i].to -= (times[i].to - times[i].from) / 10
			}
			if width := peak(times); width < len(times) {
				widths = append(widths, float64(width))
			} else {
				widths = append(widths, mostTimes)
			}
		}
	}
	if slices.Sort(widths); len(widths) > 0 {
		s.width = int(widths[len(widths)*2/3])
	}
}
