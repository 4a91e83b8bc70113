package backends

import (
	"math"
	"sync/atomic"
)

// buckets are in seconds, and are those that package seawallotel asks for.
var buckets = [...]float64{.0005, .001, .0025, .005, .01, .025, .05, .1, .25, .5, 1, 2.5, 5, 10, 30, 60}

// times is a histogram. The zero value is ready.
type times struct {
	microseconds atomic.Uint64
	counts       [len(buckets) + 1]atomic.Uint64
}

func (t *times) add(seconds float64) {
	i := 0
	for i < len(buckets) && seconds > buckets[i] {
		i++
	}
	t.counts[i].Add(1)
	t.microseconds.Add(uint64(math.Round(seconds * 1e6)))
}

// A reading is the sum of some histograms at one moment.
type reading struct {
	count   uint64
	seconds float64
	counts  [len(buckets) + 1]uint64
}

// add returns the count of t alone.
func (r *reading) add(t *times) (count uint64) {
	for i := range r.counts {
		n := t.counts[i].Load()
		r.counts[i] += n
		count += n
	}
	r.count += count
	r.seconds += float64(t.microseconds.Load()) / 1e6
	return count
}
