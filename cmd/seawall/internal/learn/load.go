package learn

import (
	"math"
	"math/bits"
	"slices"
	"time"
)

const (
	// With fewer traces than this, their times say nothing of the rate.
	fewestForRate = 5
	assumedRate   = 1.0
	// Under this many, every figure is rough.
	fewTraces = 100
	// An export that holds this share of the requests counts as complete.
	nearlyAll = 0.9
)

// arrivals is when the traces began.
type arrivals struct {
	traces   int
	requests float64 // that they stand for
	last     time.Duration
	// gaps holds the times from one to the next, by their number of bits.
	gaps [64]struct {
		count int
		sum   time.Duration
	}
}

// A load is the requests that come to a route from outside.
type load struct {
	route *route
	name  string // in the results of a run
	rate  float64
	even  bool
	roots []*visit
}

func (a *arrivals) add(at time.Duration, weight float64) {
	if gap := max(at-a.last, 0); a.traces > 0 {
		bucket := &a.gaps[bits.Len64(uint64(gap))]
		bucket.count, bucket.sum = bucket.count+1, bucket.sum+gap
	}
	a.traces, a.requests, a.last = a.traces+1, a.requests+weight, at
}

// length returns for how long traces were recorded, and the breaks that this leaves
// out: gaps such as that between the exports of two days.
func (a *arrivals) length() (recorded time.Duration, breaks int) {
	counted := 0
	for size, bucket := range a.gaps {
		shortest := time.Duration(1) << size / 2
		if counted >= max(a.traces*9/10, 1) && shortest > time.Minute && shortest/100 > recorded/time.Duration(counted) {
			breaks += bucket.count
		} else {
			recorded, counted = recorded+bucket.sum, counted+bucket.count
		}
	}
	if counted == 0 {
		return 0, breaks
	}
	return time.Duration(float64(recorded) * float64(a.traces) / float64(counted)), breaks
}

// findLoads works out where requests enter, and how many. A rate that is not zero is the true one of all loads.
func (sys *system) findLoads(traces []keptTrace, rate float64) {
	requests := sys.entries(traces)
	var total float64
	for _, l := range sys.loads {
		total, sys.entered = total+requests[l.route], sys.entered+len(l.roots)
	}
	a := &sys.arrivals
	length, breaks := a.length()
	sys.kept, sys.rate = float64(a.traces)/a.requests, total/length.Seconds()
	known := a.traces >= fewestForRate && length >= time.Duration(a.traces)*time.Microsecond
	switch {
	case rate > 0:
		if known {
			sys.kept = min(sys.kept*sys.rate/rate, 1)
		}
		sys.rate, sys.rateSource = rate, "from --rate"
	case known && sys.kept < 1:
		sys.rateSource = "from a sample of " + percent(sys.kept)
	case !known:
		sys.rate, sys.rateSource = assumedRate, "assumed"
		sys.warn("The traces do not show how many requests come in a second, so the scenario assumes %s. Give the real figure with --rate.", rateText(assumedRate))
	}
	if breaks > 0 && rate == 0 {
		sys.note("The recording has long breaks (%d), which do not count in the rate.", breaks)
	}
	sortBy(sys.loads, func(l *load) float64 { return -requests[l.route] })
	if len(sys.loads) > mostLoads {
		sys.note("Requests enter at %d routes. The scenario has the %d busiest, with the traffic of all.", len(sys.loads), mostLoads)
		for _, l := range sys.loads[mostLoads:] {
			total -= requests[l.route]
		}
		sys.loads = sys.loads[:mostLoads]
	}
	for _, l := range sys.loads {
		l.rate, l.even = sys.rate*requests[l.route]/total, sys.kept >= nearlyAll && evenlySpaced(l.roots)
	}
}

// entries adds a load for each route at which requests enter, and returns how many did.
// A trace whose first span has a missing parent is such a request if that is usual there.
// Otherwise it is a piece of a broken trace, whose request has been counted elsewhere.
func (sys *system) entries(traces []keptTrace) map[*route]float64 {
	roots, orphan := map[*route][]*visit{}, map[*visit]bool{}
	for _, t := range traces {
		roots[t.root.route], orphan[t.root] = append(roots[t.root.route], t.root), t.partial
	}
	requests := map[*route]float64{}
	for _, lenient := range []bool{false, true} {
		for _, s := range sys.services {
			for _, r := range s.routes {
				called := len(r.visits) - len(roots[r])
				own := where(roots[r], func(v *visit) bool { return !orphan[v] })
				if requests[r] = r.whole; lenient || r.served && len(roots[r])-len(own) > called/2 {
					requests[r], own = r.whole+r.partial, roots[r]
				}
				if requests[r] > 0 {
					sys.loads = append(sys.loads, &load{route: r, roots: own})
				}
			}
		}
		if len(sys.loads) > 0 {
			break
		}
	}
	return requests
}

// evenlySpaced reports whether requests come at a fixed pace, as from many load generators.
func evenlySpaced(roots []*visit) bool {
	var gaps []float64
	for i := 1; i < len(roots); i++ {
		gaps = append(gaps, math.Abs(float64(roots[i].sent-roots[i-1].sent)))
	}
	slices.Sort(gaps)
	return len(gaps) >= 20 && quantile(gaps, 0.9) < 2*quantile(gaps, 0.1)
}
