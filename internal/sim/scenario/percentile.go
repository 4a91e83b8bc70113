package scenario

import (
	"math"
	"math/rand/v2"
	"time"

	"github.com/seawall-go/seawall/internal/check"
	"github.com/seawall-go/seawall/internal/config/document"
	"github.com/seawall-go/seawall/internal/env"
)

// A Percentile is one point of a [Time] that has a median.
type Percentile struct {
	// Field is its name in Time.
	Field string
	// Z is where it lies in a standard normal distribution.
	Z     float64
	Value *time.Duration
}

// Percentiles returns those that t can have, in order. The value of one that is not given is zero.
func (t *Time) Percentiles() [7]Percentile {
	return [...]Percentile{
		{"P10", -1.28155, &t.P10}, {"P25", -0.67449, &t.P25}, {"Median", 0, &t.Median},
		{"P75", 0.67449, &t.P75}, {"P90", 1.28155, &t.P90}, {"P95", 1.64485, &t.P95}, {"P99", z99, &t.P99},
	}
}

// measured reports whether t has more than the two points of a lognormal.
func (t Time) measured() bool { return t.P10|t.P25|t.P75|t.P90|t.P95|t.Max != 0 }

// At returns the sample of a time with a median that lies where z does in a standard
// normal distribution. Its logarithm is a straight line from each percentile to the
// next, and the lines at both ends go on.
func (t Time) At(z float64) time.Duration {
	var low, high Percentile
	for _, p := range t.Percentiles() {
		if *p.Value == 0 {
			continue
		}
		if low, high = high, p; low.Value != nil && z <= high.Z {
			break
		}
	}
	sample := env.Scale(*low.Value, math.Pow(float64(*high.Value)/float64(*low.Value), (z-low.Z)/(high.Z-low.Z)))
	if t.Max > 0 {
		return min(sample, t.Max)
	}
	return sample
}

// measuredMean integrates the samples, in seconds.
func (t Time) measuredMean() (seconds float64) {
	const reach, step = 6.0, 0.05 // standard deviations
	for z := -reach; z < reach; z += step {
		seconds += t.At(z).Seconds() * math.Exp(-z*z/2) * step / math.Sqrt(2*math.Pi)
	}
	return seconds
}

// drawByLength picks one of many samples, each with a chance in proportion to its length.
func (t Time) drawByLength(r *rand.Rand) (chosen time.Duration) {
	var total float64
	for range 100 {
		sample := t.Draw(r)
		if total += float64(sample); r.Float64()*total < float64(sample) {
			chosen = sample
		}
	}
	return chosen
}

func (t Time) checkPercentiles(p *check.Problems, field string) {
	if t.Median == 0 {
		p.Add(field, "other percentiles and a max go with a median and a p99; write {median: 5ms, p90: 30ms, p99: 40ms}")
		return
	}
	points := t.Percentiles()
	before := Percentile{Value: new(time.Duration)}
	for _, point := range append(points[:], Percentile{Field: "Max", Value: &t.Max}) {
		if *point.Value == 0 {
			continue
		}
		if *point.Value < *before.Value {
			p.Add(field+"."+point.Field, "%v is below the %s of %v", *point.Value, document.Key(before.Field), *before.Value)
		}
		before = point
	}
}
