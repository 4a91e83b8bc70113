package env

import (
	"math"
	"time"
)

// An Instant is nanoseconds since the origin of an [Env]. Its arithmetic
// saturates, so a huge timeout means never and cannot wrap into the past.
type Instant int64

// Never is later than every other Instant.
const Never Instant = math.MaxInt64

// Add returns t+d.
func (t Instant) Add(d time.Duration) Instant {
	sum := t + Instant(d)
	switch {
	case d > 0 && sum < t:
		return Never
	case d < 0 && sum > t:
		return math.MinInt64
	}
	return sum
}

// Sub returns t-u.
func (t Instant) Sub(u Instant) time.Duration {
	d := time.Duration(t - u)
	switch {
	case t > u && d < 0:
		return math.MaxInt64
	case t < u && d > 0:
		return math.MinInt64
	}
	return d
}

// Scale returns d×f, or the longest Duration if that is too long. Neither may be negative.
func Scale(d time.Duration, f float64) time.Duration {
	if product := float64(d) * f; product < math.MaxInt64 {
		return time.Duration(product)
	}
	return math.MaxInt64
}
