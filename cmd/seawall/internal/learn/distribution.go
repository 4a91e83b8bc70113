package learn

import (
	"math"
	"time"

	"github.com/seawall-go/seawall/internal/sim/scenario"
)

// distribution returns the simplest time distribution that fits sorted samples, in seconds.
// They are a part of something that takes whole seconds, and errors that are small beside that do not count.
func distribution(sorted []float64, whole float64) scenario.Time {
	at := func(z float64) time.Duration { return rounded(quantile(sorted, (1+math.Erf(z/math.Sqrt2))/2)) }
	mean, n := momentsOf(sorted).mean, float64(len(sorted))
	const near = 0.03
	if (at(2.5) - at(-2.5)).Seconds() <= near*max(at(0).Seconds(), whole/2) {
		return scenario.Time{Constant: rounded(mean)}
	}
	var full scenario.Time
	for _, p := range full.Percentiles() {
		*p.Value = at(p.Z)
	}
	// misfit returns how far the worst percentile is off, beyond what chance explains, and which that is.
	misfit := func(model func(z float64) time.Duration) (worst float64, index int) {
		for i, p := range full.Percentiles() {
			chance := 2.5 * math.Exp(p.Z*p.Z/6) / math.Sqrt(n) // in standard deviations of the normal
			got := model(p.Z)
			off := max(at(p.Z-chance)-got, got-at(p.Z+chance)).Seconds() / max(p.Value.Seconds(), mean, whole/2)
			if off > worst {
				worst, index = off, i
			}
		}
		return worst, index
	}
	exponential := func(z float64) time.Duration { return duration(-mean * math.Log(math.Erfc(z/math.Sqrt2)/2)) }
	if off, _ := misfit(exponential); off < near && n >= enoughSamples {
		return scenario.Time{Mean: rounded(mean)}
	}
	t := scenario.Time{Median: full.Median, P99: full.P99}
	if n < enoughSamples {
		return t
	}
	for range full.Percentiles() {
		off, worst := misfit(t.At)
		if off < near {
			break
		}
		*t.Percentiles()[worst].Value, t.Max = *full.Percentiles()[worst].Value, rounded(sorted[len(sorted)-1])
	}
	if math.Abs(t.Average().Seconds()-mean) > near*max(mean, whole/2) {
		t, t.Max = full, rounded(sorted[len(sorted)-1])
		return withMean(t, mean, near)
	}
	return t
}

// withMean moves one upper percentile to bring the mean near, since capacity follows the
// mean. That is needed where samples fall into two heaps, and a percentile lies at the edge of one.
func withMean(t scenario.Time, mean, near float64) scenario.Time {
	off := func(t scenario.Time) float64 { return math.Abs(t.Average().Seconds()/mean - 1) }
	best := t
	for i := len(t.Percentiles()) - 2; t.Percentiles()[i].Z > 0 && off(best) > near; i-- {
		moved := t
		points := moved.Percentiles()
		low, high := *points[i-1].Value, *points[i+1].Value
		for range 12 {
			if *points[i].Value = rounded(math.Sqrt(low.Seconds() * high.Seconds())); moved.Average().Seconds() < mean {
				low = *points[i].Value
			} else {
				high = *points[i].Value
			}
		}
		if off(moved) < off(best)-near/2 {
			best = moved
		}
	}
	// Where a heap begins just above the median, no percentile can move there, and the upper ones make up for that.
	const mostStretch = 1.15
	if best.P75 > 2*best.Median && off(best) > near {
		stretch := min(max(mean/best.Average().Seconds(), 1), mostStretch)
		for _, upper := range []*time.Duration{&best.P75, &best.P90, &best.P95, &best.P99, &best.Max} {
			*upper = rounded(stretch * upper.Seconds())
		}
	}
	return best
}

// rounded returns seconds with three digits, as at least a microsecond.
func rounded(seconds float64) time.Duration {
	return max(time.Duration(math.Round(significant(seconds*1e6, 3))), 1) * time.Microsecond
}
