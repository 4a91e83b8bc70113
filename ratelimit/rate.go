package ratelimit

import (
	"errors"
	"fmt"
	"math"
	"strconv"
	"strings"
	"time"
)

// A Rate is a count per period. The zero value is no limit, and its text is empty.
type Rate struct {
	Count  int
	Period time.Duration
}

// Per returns the rate of count per period.
func Per(count int, period time.Duration) Rate { return Rate{Count: count, Period: period} }

const day = 24 * time.Hour

// units are longest first, and the first name of each is the one printed.
var units = []struct {
	length time.Duration
	names  []string
}{
	{day, []string{"d", "day", "days"}},
	{time.Hour, []string{"h", "hr", "hrs", "hour", "hours"}},
	{time.Minute, []string{"m", "min", "mins", "minute", "minutes"}},
	{time.Second, []string{"s", "sec", "secs", "second", "seconds"}},
	{time.Millisecond, []string{"ms", "millisecond", "milliseconds"}},
}

// String returns text such as 100/s or 10/30s.
func (r Rate) String() string {
	if r == (Rate{}) {
		return ""
	}
	for _, unit := range units {
		switch {
		case r.Period == unit.length:
			return fmt.Sprintf("%d/%s", r.Count, unit.names[0])
		case r.Period > 0 && r.Period%unit.length == 0:
			return fmt.Sprintf("%d/%d%s", r.Count, int64(r.Period/unit.length), unit.names[0])
		}
	}
	return fmt.Sprintf("%d/%v", r.Count, r.Period)
}

// MarshalText returns the same text as String.
func (r Rate) MarshalText() ([]byte, error) { return []byte(r.String()), nil }

// UnmarshalText reads a whole number, a slash or "per", and a period: 100/s,
// 5/m, 1000/h, 2/d, 10/30s, 100 per minute. Case and spaces around the parts do
// not matter. After an error, r is as it was.
func (r *Rate) UnmarshalText(text []byte) error {
	const longest = 100
	if len(text) > longest {
		return fmt.Errorf("%d bytes are too long for a rate; write one such as 100/s", len(text))
	}
	rate, err := parseRate(strings.ToLower(strings.TrimSpace(string(text))))
	if err != nil {
		return fmt.Errorf("%q %w", text, err)
	}
	*r = rate
	return nil
}

func parseRate(text string) (Rate, error) {
	if text == "" {
		return Rate{}, nil
	}
	left, right, cut := strings.Cut(strings.Replace(text, "per", "/", 1), "/")
	left, right = strings.TrimSpace(left), strings.TrimSpace(right)
	count, err := strconv.Atoi(left)
	switch {
	case err == nil && count < 1:
		return Rate{}, errors.New("would pass nothing; give a count of 1 or more, or leave the rate out for no limit")
	case err == nil && right == "":
		return Rate{}, fmt.Errorf("has no period; write %[1]d/s, %[1]d/m or %[1]d/h", count)
	case !cut:
		return Rate{}, errors.New("is not a rate; write a count and a period, such as 100/s")
	case errors.Is(err, strconv.ErrRange):
		return Rate{}, fmt.Errorf("has a count out of range; give from 1 to %d", math.MaxInt)
	case err != nil:
		return Rate{}, errors.New("needs a whole number in plain digits as its count; write 1000/s, or 1/2s for half a call a second")
	}
	period := parsePeriod(right)
	if period <= 0 {
		return Rate{}, errors.New("has no usable period; write s, m, h or d, or a time such as 30s, above zero and under 292 years")
	}
	return Per(count, period), nil
}

// parsePeriod returns zero for text that it cannot read.
func parsePeriod(text string) time.Duration {
	for _, unit := range units {
		for _, name := range unit.names {
			if text == name {
				return unit.length
			}
			number, ok := strings.CutSuffix(text, name)
			n, err := strconv.ParseInt(strings.TrimSpace(number), 10, 64)
			if ok && err == nil && n > 0 && n <= int64(math.MaxInt64/unit.length) {
				return time.Duration(n) * unit.length
			}
		}
	}
	period, _ := time.ParseDuration(text)
	return period
}
