package learn

import (
	"cmp"
	"math"
	"slices"
	"time"
)

// forever is longer than any recording, and can be added to any time of one.
const forever = 20 * 365 * 24 * time.Hour

// quantile interpolates between sorted values, of which there must be some.
func quantile(sorted []float64, share float64) float64 {
	whole, part := math.Modf(share * float64(len(sorted)-1))
	low := sorted[int(whole)]
	return low + part*(sorted[min(int(whole)+1, len(sorted)-1)]-low)
}

// moments is the count, mean and variance of the values that were added.
type moments struct{ n, mean, squares float64 }

func (m *moments) add(x float64) {
	m.n++
	step := x - m.mean
	m.mean += step / m.n
	m.squares += step * (x - m.mean)
}

func (m *moments) variance() float64 { return m.squares / max(m.n, 1) }

func momentsOf(values []float64) (m moments) {
	for _, x := range values {
		m.add(x)
	}
	return m
}

type interval struct{ from, to time.Duration }

// peak returns the most intervals that overlap.
func peak(intervals []interval) (most int) {
	starts, ends := make([]time.Duration, len(intervals)), make([]time.Duration, len(intervals))
	for i, in := range intervals {
		starts[i], ends[i] = in.from, in.to
	}
	slices.Sort(starts)
	slices.Sort(ends)
	ended := 0
	for i, start := range starts {
		for ended < i && ends[ended] <= start {
			ended++
		}
		most = max(most, i+1-ended)
	}
	return most
}

// groups splits a list by a key, in the order in which the keys first appear.
func groups[T any, K comparable](list []T, key func(T) K) (parts [][]T) {
	index := map[K]int{}
	for _, item := range list {
		k := key(item)
		i, known := index[k]
		if !known {
			i, index[k], parts = len(parts), len(parts), append(parts, nil)
		}
		parts[i] = append(parts[i], item)
	}
	return parts
}

// where returns the items that meet a condition.
func where[T any](list []T, holds func(T) bool) (some []T) {
	for _, item := range list {
		if holds(item) {
			some = append(some, item)
		}
	}
	return some
}

// sortedSeconds returns a time of each item, in seconds and in order.
func sortedSeconds[T any](list []T, of func(T) time.Duration) []float64 {
	values := make([]float64, len(list))
	for i, item := range list {
		values[i] = of(item).Seconds()
	}
	slices.Sort(values)
	return values
}

func duration(seconds float64) time.Duration { return time.Duration(seconds * float64(time.Second)) }

// significant rounds x to that many digits.
func significant(x float64, digits int) float64 {
	if x == 0 {
		return 0
	}
	shift := float64(digits) - math.Ceil(math.Log10(math.Abs(x)))
	if shift < 0 {
		return math.Round(x/math.Pow(10, -shift)) * math.Pow(10, -shift)
	}
	return math.Round(x*math.Pow(10, shift)) / math.Pow(10, shift)
}

// truth returns 1 or 0, for counting.
func truth(holds bool) float64 {
	if holds {
		return 1
	}
	return 0
}

// sortBy sorts by a key, and keeps the order of equals so that results repeat.
func sortBy[T any, K cmp.Ordered](list []T, key func(T) K) {
	slices.SortStableFunc(list, func(a, b T) int { return cmp.Compare(key(a), key(b)) })
}
