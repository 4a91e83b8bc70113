package scenario

import (
	"fmt"
	"math"
	"slices"
	"time"

	"github.com/seawall-go/seawall/internal/env"
	"github.com/seawall-go/seawall/internal/sim/trace"
	"github.com/seawall-go/seawall/ratelimit"
)

const leastScale, mostScale = 0.001, 1000

// Scaled returns a copy of s with every load multiplied by factor. The copy may
// exceed the limits, so it needs a Check.
func (s *Scenario) Scaled(factor float64) (*Scenario, error) {
	if !(factor >= leastScale && factor <= mostScale) {
		return nil, fmt.Errorf("%v is out of range; give a factor from %v to %v, such as 1.5", factor, leastScale, mostScale)
	}
	scaled := *s
	scaled.Load = slices.Clone(s.Load)
	for i, l := range s.Load {
		if float64(len(l.recorded))*factor > trace.MostArrivals {
			return nil, fmt.Errorf("%s would have more than %d arrivals; give a smaller factor", l.Trace, trace.MostArrivals)
		}
		scaled.Load[i] = l.Scaled(factor)
	}
	return &scaled, nil
}

// Scaled returns l with factor times as many requests.
func (l Load) Scaled(factor float64) Load {
	l.Rate, l.RampTo = scaleRate(l.Rate, factor), scaleRate(l.RampTo, factor)
	l.Burst, l.Users = scaleCount(l.Burst, factor), scaleCount(l.Users, factor)
	if l.Trace != "" {
		l.recorded = scaleArrivals(l.recorded, factor)
	}
	return l
}

// scaleRate changes the count if that stays whole, which is exact, and otherwise the period.
func scaleRate(r ratelimit.Rate, factor float64) ratelimit.Rate {
	if count := float64(r.Count) * factor; math.Abs(count-math.Round(count)) < 1e-9 && count <= math.MaxInt32 {
		r.Count = int(math.Round(count))
	} else {
		r.Period = max(env.Scale(r.Period, 1/factor), 1)
	}
	return r
}

// scaleCount rounds to the nearest, but keeps at least one.
func scaleCount(n int, factor float64) int {
	return max(int(math.Round(float64(n)*factor)), min(n, 1))
}

// scaleArrivals keeps the shape of a trace in time. It leaves arrivals out evenly, or
// adds them evenly between those that were recorded.
func scaleArrivals(times []time.Duration, factor float64) []time.Duration {
	if factor == 1 {
		return times
	}
	scaled := make([]time.Duration, scaleCount(len(times), factor))
	for i := range scaled {
		whole, part := math.Modf(float64(i) / factor)
		before := min(int(whole), len(times)-1)
		scaled[i] = times[before] + env.Scale(times[min(before+1, len(times)-1)]-times[before], part)
	}
	return scaled
}
