// Package scoreboard scores a gate on services drawn at random, in virtual time.
//
// A shedder that is tuned on one service fails on the next. So each [Case] is
// run on many, always from a cold start, and judged by the median and the worst.
// An answer is in time if it comes within 20 times the mean time of work.
package scoreboard

import (
	"fmt"
	"slices"
	"time"

	"github.com/seawall-go/seawall"
	"github.com/seawall-go/seawall/internal/env"
)

// A Case is something that happens to a service, and what a gate must do about it.
type Case struct {
	Name     string
	Measures []Measure
	script   func(*Trial)
}

// A Measure is a figure of a trial, with its target.
type Measure struct {
	Name string
	Of   func(*Trial, []Fate) float64
	// Median and Worst are the targets over many services: the most that is
	// allowed if Ceiling is set, and otherwise the least.
	Median, Worst float64
	Ceiling       bool
}

// Meets reports whether a figure is as good as a target.
func (m Measure) Meets(figure, target float64) bool {
	return figure == target || figure < target == m.Ceiling
}

// WorstOf returns the index of the worst figure.
func (m Measure) WorstOf(figures []float64) int {
	if m.Ceiling {
		return slices.Index(figures, slices.Max(figures))
	}
	return slices.Index(figures, slices.Min(figures))
}

// Trial returns what the case does to a service.
func (c Case) Trial(s Service) *Trial {
	t := newTrial(s)
	c.script(t)
	return t
}

var (
	healthy    = []Measure{{"lost %", lost, 0.1, 0.5, true}}
	overloaded = []Measure{{"goodput %", goodput, 95, 90, false}}
	bystanders = []Measure{{"others lost %", lost, 1, 1, true}}
)

// Cases returns every case but [Replay] and [Drift].
func Cases() []Case {
	cases := []Case{
		{"healthy 0.5×", healthy, func(t *Trial) { t.send(0.5, t.Length(), nil) }},
		{"healthy 0.8×", healthy, func(t *Trial) { t.send(0.8, t.Length(), nil) }},
		{"healthy bursts", healthy, bursts},
	}
	for _, load := range []float64{2, 3, 5} {
		cases = append(cases,
			Case{fmt.Sprintf("%v× cold", load), overloaded, func(t *Trial) { t.send(load, t.Length(), nil) }},
			Case{fmt.Sprintf("%v× warm", load), overloaded, func(t *Trial) {
				t.send(0.6, t.Length(), nil)
				t.from = t.to
				t.send(load, t.Length(), nil)
			}})
	}
	inOutage := func(t *Trial, fates []Fate) float64 { return t.inHandler(fates, t.outage.from, t.outage.to) }
	ofPriority := func(p seawall.Priority) func(*Trial, []Fate) float64 {
		return succeeded(func(r *Request) bool { return r.Priority == p })
	}
	return append(cases,
		Case{"1.1× cold", overloaded, func(t *Trial) { t.send(1.1, t.Length(), nil) }},
		Case{"3× equal clients", overloaded, func(t *Trial) {
			t.send(3, t.Length(), func(r *Request) { r.Client = uint8(t.random.IntN(3)) })
		}},
		Case{"3× callers leave", overloaded, func(t *Trial) {
			t.impatient = true
			t.send(3, t.Length(), nil)
		}},
		Case{"capacity halves", []Measure{{"goodput %", goodput, 90, 90, false}, {"work times in handler", inOutage, 3, 3, true}}, halves},
		Case{"work 3× slower", []Measure{{"lost %", lost, 1, 1, true}}, slower(3)},
		Case{"work 10× slower", []Measure{{"lost %", lost, 1, 1, true}}, slower(10)},
		Case{"mix shifts", healthy, mix},
		Case{"route hangs", bystanders, hangs},
		Case{"route jams", bystanders, jams},
		Case{"long polls", bystanders, polls},
		Case{"priorities", []Measure{{"critical in time %", ofPriority(seawall.Critical), 99, 99, false}, {"low in time %", ofPriority(seawall.Low), 5, 10, true}}, priorities},
		Case{"greedy client", []Measure{{"others in time %", succeeded(func(r *Request) bool { return r.Client != 0 }), 95, 95, false}}, greedy},
		Case{"load falls", []Measure{{"refused %", refused, 0.5, 0.5, true}}, falls},
	)
}

// Drift returns the case of 3× load for the given number of run lengths. Its
// figures are those of the last.
func Drift(lengths int) Case {
	late := func(t *Trial, fates []Fate) float64 { return t.inHandler(fates, t.from, t.to) }
	return Case{fmt.Sprintf("3× for %d lengths", lengths), append([]Measure{{"work times in handler", late, 3, 3, true}}, overloaded...), func(t *Trial) {
		t.send(3, time.Duration(lengths-1)*t.Length(), nil)
		t.from = t.to
		t.send(3, t.Length(), nil)
	}}
}

// Replay returns the healthy case for recorded arrivals, which must be in order.
// Their time is scaled so that the busiest 10 work times run at 0.8× capacity.
// There must be 8 for each slot, and not all at one instant.
func Replay(arrivals []time.Time) Case {
	return Case{"healthy trace", healthy, func(t *Trial) {
		busiest, n := arrivals[len(arrivals)-1].Sub(arrivals[0]), min(8*t.Slots, len(arrivals)-1)
		for i := range len(arrivals) - n {
			busiest = min(busiest, max(arrivals[i+n].Sub(arrivals[i]), time.Microsecond))
		}
		for _, at := range arrivals {
			t.to = env.Instant(env.Scale(at.Sub(arrivals[0]), float64(10*t.Work)/float64(busiest)))
			t.Requests = append(t.Requests, Request{At: t.to, work: t.Shape.draw(t.random, t.Work)})
		}
	}}
}

// bursts idles at 0.05× and jumps to 0.8× for 10 work times in every 40.
func bursts(t *Trial) {
	for t.to < env.Instant(t.Length()) {
		t.send(0.05, 30*t.Work, nil)
		t.send(0.8, 10*t.Work, nil)
	}
}

// halves takes half of the slots for the middle third of the run.
func halves(t *Trial) {
	t.send(0.8, t.Length(), nil)
	t.outage = outage{t.to / 3, 2 * t.to / 3, t.Slots / 2}
}

// slower multiplies the work after a third of the run, and allows for that. The
// load is 0.75× of the capacity that is left.
func slower(factor time.Duration) func(*Trial) {
	return func(t *Trial) {
		length := factor * t.Length() / 3
		t.send(0.75/float64(factor), length/3, nil)
		t.send(0.75/float64(factor), 2*length/3, func(r *Request) { r.work *= factor })
		t.allowed *= factor
	}
}

// mix serves routes of 2ms and 500ms. The slow one's share of the requests moves
// between 2% and 50%. For odd seeds the load stays at 0.8×. For even ones the
// rate stays, so that the load reaches 0.8× when the share is highest.
func mix(t *Trial) {
	const fast, slow = 2 * time.Millisecond, 500 * time.Millisecond
	t.Slots, t.Work, t.allowed = max(t.Slots, 16), slow, 20*slow
	load := func(share float64) float64 { return 0.8 / (share + (1-share)*float64(fast)/float64(slow)) }
	for _, share := range []float64{0.02, 0.5, 0.1, 0.02} {
		l := min(load(share), 5000/t.Capacity())
		if t.Seed%2 == 0 {
			l = load(0.5)
		}
		t.send(l, 50*slow, func(r *Request) {
			if t.random.Float64() >= share {
				r.work = t.Shape.draw(t.random, fast)
			}
		})
	}
}

// hangs sends a fifth of the requests to a route with a dependency of its own.
// After a third of the run that takes 30 seconds or 100 work times to answer.
func hangs(t *Trial) {
	for _, took := range []time.Duration{t.Work, max(30*time.Second, 100*t.Work), max(30*time.Second, 100*t.Work)} {
		t.send(1, t.Length()/3, func(r *Request) {
			if t.random.IntN(5) == 0 {
				r.apart, r.work = true, took
			}
		})
	}
}

// jams is like hangs, but the route's dependency has as many
// slots as the service and gets 20 times slower, so that a queue builds there.
func jams(t *Trial) {
	t.sideSlots = t.Slots
	for _, factor := range []time.Duration{1, 20, 20} {
		t.send(0.75, t.Length()/3, func(r *Request) {
			if t.random.IntN(5) == 0 {
				r.apart, r.work = true, factor*r.work
			}
		})
	}
}

// polls parks 5,000 requests, which arrive within a second, a tenth of the way
// into the run, and stay for half of it. Nothing marks them as streams.
func polls(t *Trial) {
	t.send(0.8, t.Length(), nil)
	for range 5000 {
		at := (t.to / 10).Add(env.Scale(time.Second, t.random.Float64()))
		t.Requests = append(t.Requests, Request{At: at, apart: true, work: t.Length() / 2})
	}
	t.sort()
}

// priorities is 3× load, of which a fifth is critical and two fifths are low.
func priorities(t *Trial) {
	t.send(3, t.Length(), func(r *Request) {
		r.Priority = []seawall.Priority{seawall.Critical, seawall.Normal, seawall.Normal, seawall.Low, seawall.Low}[t.random.IntN(5)]
	})
}

// greedy is 3× load from 2, 10 or 100 clients. All but one send half of a fair share.
func greedy(t *Trial) {
	clients := []int{2, 10, 100}[t.Seed%3]
	t.send(3, t.Length(), func(r *Request) {
		if c := t.random.IntN(6 * clients); c < clients {
			r.Client = uint8(c)
		}
	})
}

// falls counts from a second or 10 work times after the load fell.
func falls(t *Trial) {
	t.send(3, t.Length()/2, nil)
	t.from = t.to.Add(max(time.Second, 10*t.Work))
	t.send(0.5, t.Length()/2, nil)
}
