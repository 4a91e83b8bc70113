package scenario

import (
	"math"
	"math/rand/v2"
	"time"

	"github.com/seawall-go/seawall/internal/check"
	"github.com/seawall-go/seawall/internal/env"
)

// A Time is how long something takes. The zero value takes no time.
type Time struct {
	// Constant is always the same. A file may give it bare, as in "work: 10ms".
	Constant time.Duration `file:",short"`
	// Mean is that of an exponential distribution.
	Mean time.Duration
	// Median and P99 are those of a lognormal one.
	Median, P99 time.Duration
	// P10, P25, P75, P90 and P95 are further percentiles, for a measured distribution that is not lognormal.
	P10, P25, P75, P90, P95 time.Duration
	// Max is the longest that a time with a median can be. Zero means no limit.
	Max time.Duration
}

const z99 = 2.3263478740408408 // standard deviations below which 99% lie

// Draw returns one sample.
func (t Time) Draw(r *rand.Rand) time.Duration {
	switch {
	case t.Mean > 0:
		return env.Scale(t.Mean, r.ExpFloat64())
	case t.measured():
		return t.At(r.NormFloat64())
	case t.Median > 0:
		return env.Scale(t.Median, math.Pow(float64(t.P99)/float64(t.Median), r.NormFloat64()/z99))
	}
	return t.Constant
}

// DrawUnderWay returns the whole length of the one that is under way at an arbitrary
// instant. That is more often a long one than Draw gives.
func (t Time) DrawUnderWay(r *rand.Rand) time.Duration {
	if t.Mean > 0 {
		return env.Scale(t.Mean, r.ExpFloat64()+r.ExpFloat64())
	}
	if t.measured() {
		return t.drawByLength(r)
	}
	return env.Scale(t.Draw(r), math.Exp(t.logVariance()))
}

// logVariance is that of the logarithm of a lognormal time, and zero for another.
func (t Time) logVariance() float64 {
	if t.Median == 0 {
		return 0
	}
	sigma := math.Log(float64(t.P99)/float64(t.Median)) / z99
	return sigma * sigma
}

// meanSeconds returns the mean of the samples.
func (t Time) meanSeconds() float64 {
	if t.measured() {
		return t.measuredMean()
	}
	return t.typical().Seconds() * math.Exp(t.logVariance()/2)
}

// Average returns the mean of the samples, whatever the form.
func (t Time) Average() time.Duration {
	if t.Median == 0 {
		return t.typical()
	}
	return env.Scale(time.Second, t.meanSeconds())
}

// Scaled returns a time whose samples are factor times as long.
func (t Time) Scaled(factor float64) Time {
	for _, d := range []*time.Duration{&t.Constant, &t.Mean, &t.P10, &t.P25, &t.Median, &t.P75, &t.P90, &t.P95, &t.P99, &t.Max} {
		*d = env.Scale(*d, factor)
	}
	return t
}

// typical returns a time near the middle of the samples.
func (t Time) typical() time.Duration { return max(t.Constant, t.Mean, t.Median) }

func (t Time) check(p *check.Problems, field string) {
	switch {
	case min(t.Constant, t.Mean, t.P10, t.P25, t.Median, t.P75, t.P90, t.P95, t.P99, t.Max) < 0:
		p.Add(field, "a time cannot be negative")
	case count(t.Constant > 0, t.Mean > 0, t.Median > 0 || t.P99 > 0) > 1:
		p.Add(field, "give a constant, a mean, or a median with a p99, and not several")
	case (t.Median > 0) != (t.P99 > 0):
		p.Add(field, "a median and a p99 go together; write {median: 5ms, p99: 40ms}")
	case t.P99 < t.Median:
		p.Add(field+".P99", "%v is below the median of %v", t.P99, t.Median)
	case t.measured():
		t.checkPercentiles(p, field)
	}
}

// count returns how many of the conditions hold.
func count(conditions ...bool) (n int) {
	for _, holds := range conditions {
		if holds {
			n++
		}
	}
	return n
}
