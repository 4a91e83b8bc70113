package trace

import (
	"fmt"
	"math"
	"strconv"
	"strings"
	"time"
)

// Each layout takes a fraction of a second too. Those that put the day or the
// month first are left out, since they cannot be told apart.
var layouts = []string{
	"2006-01-02 15:04:05",
	"2006-01-02T15:04:05Z07:00",
	"2006-01-02T15:04:05",
	"2006-01-02 15:04:05Z07:00",
	"2006-01-02 15:04:05Z07",
	"2006-01-02T15:04:05Z0700",
	"2006-01-02 15:04:05 Z0700",
	"2006-01-02 15:04:05 UTC",
	"2006/01/02 15:04:05",
	"2 Jan 2006 15:04:05",
	"02/Jan/2006:15:04:05 Z0700",
}

func parseDate(cell string) (stamp time.Time, ok bool) {
	for _, layout := range layouts {
		if stamp, err := time.Parse(layout, cell); err == nil && stamp.Year() >= 1970 && stamp.Year() < 2200 {
			return stamp, true
		}
	}
	return stamp, false
}

func isDate(cell string) bool {
	_, ok := parseDate(cell)
	return ok
}

// parse reads a time. An absolute one counts from 1970.
func (t *table) parse(cell string) (at time.Duration, absolute bool, err error) {
	number := cell
	if t.decimalComma {
		number = strings.Replace(cell, ",", ".", 1)
	}
	if v, err := strconv.ParseFloat(number, 64); err == nil && v >= 0 && v < 9e18 {
		// A count since 1970 shows its unit by its size.
		for unit, least := time.Nanosecond, 1e18; unit <= time.Second; unit, least = unit*1000, least/1000 {
			if v >= least && v < 9*least && unit <= t.unit {
				return time.Duration(math.Round(v * float64(unit))), true, nil
			}
		}
		if v *= float64(t.unit); v < 1e18 {
			return time.Duration(math.Round(v)), false, nil
		}
	}
	if d, err := time.ParseDuration(number); err == nil && d >= 0 {
		return d, false, nil
	}
	if stamp, ok := parseDate(cell); ok {
		return time.Duration(stamp.UnixNano()), true, nil
	}
	return 0, false, fmt.Errorf("%.40q is not a time; write seconds from the start, such as 1.5, or a timestamp such as 2024-03-01 12:00:00.250", cell)
}
