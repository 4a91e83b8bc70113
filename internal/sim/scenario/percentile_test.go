package scenario

import (
	"math"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"time"
)

func TestAMeasuredTimeHasItsPercentilesAndItsAverage(t *testing.T) {
	const ms, n = time.Millisecond, 100_000
	measured := Time{P10: 4 * ms, Median: 5 * ms, P75: 6 * ms, P90: 80 * ms, P99: 95 * ms, Max: 100 * ms}
	random := rand.New(rand.NewPCG(1, 2))
	var samples []time.Duration
	var sum, squares, underWay float64
	for range n {
		sample := measured.Draw(random)
		samples, sum, squares = append(samples, sample), sum+float64(sample), squares+float64(sample)*float64(sample)
	}
	for range n / 50 {
		underWay += float64(measured.DrawUnderWay(random))
	}
	slices.Sort(samples)
	for name, pair := range map[string][2]time.Duration{
		"p10": {samples[n/10], 4 * ms}, "median": {samples[n/2], 5 * ms}, "p90": {samples[n*9/10], 80 * ms},
		"p99": {samples[n*99/100], 95 * ms}, "max": {samples[n-1], 100 * ms},
		"average":   {measured.Average(), time.Duration(sum / n)},
		"doubled":   {measured.Scaled(2).Average(), time.Duration(2 * sum / n)},
		"under way": {time.Duration(underWay * 50 / n), time.Duration(squares / sum)},
	} {
		if math.Abs(float64(pair[0])/float64(pair[1])-1) > 0.05 {
			t.Errorf("%s is %v, want %v", name, pair[0], pair[1])
		}
	}
}

func TestWrongPercentilesAreRefused(t *testing.T) {
	for work, want := range map[string]string{
		"{p90: 5ms}":                         "go with a median and a p99",
		"{mean: 5ms, max: 9ms}":              "go with a median and a p99",
		"{median: 5ms, p90: 4ms, p99: 9ms}":  "work.p90: 4ms is below the median of 5ms",
		"{median: 5ms, p99: 9ms, max: 8ms}":  "work.max: 8ms is below the p99 of 9ms",
		"{p10: 6ms, median: 5ms, p99: 9ms}":  "work.median: 5ms is below the p10 of 6ms",
		"{median: 5ms, p95: 0ms, p99: -1ms}": "negative",
	} {
		_, err := Parse("s.yaml", []byte("duration: 1s\nload: [{to: a, rate: 1/s}]\nservices: {a: {work: "+work+"}}"), nil)
		if err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v, want %q", work, err, want)
		}
	}
}
