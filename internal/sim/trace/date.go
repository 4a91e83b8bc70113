package trace

import (
	"errors"
	"regexp"
	"strings"
	"time"
)

// Each layout takes a fraction of a second too.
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
	"2006-01-02 15:04",
	"2006-01-02 3:04:05 PM",
	"2006-01-02 3:04 PM",
}

// parseDate returns the time since 1970 of a date whose order is plain.
func parseDate(cell string) (at time.Duration, ok bool) {
	for _, layout := range layouts {
		if stamp, err := time.Parse(layout, cell); err == nil && stamp.Year() >= 1970 && stamp.Year() < 2200 {
			return time.Duration(stamp.UnixNano()), true
		}
	}
	return 0, false
}

func isDate(cell string) bool {
	_, ok := parseDate(cell)
	return ok || parseLocalDate(cell).readable()
}

// A localDate has its year last, and so may have two readings.
type localDate struct {
	dayFirst, monthFirst time.Duration
	byDay, byMonth       bool // which of them are dates
}

func (d localDate) readable() bool { return d.byDay || d.byMonth }

var yearLast = regexp.MustCompile(`^(\d\d?)[/.-](\d\d?)[/.-](\d{4}|\d\d),?[ T]+(.+)$`)

func parseLocalDate(cell string) (d localDate) {
	parts := yearLast.FindStringSubmatch(cell)
	if parts == nil {
		return d
	}
	pad := func(digits, full string) string { return full[:len(full)-len(digits)] + digits }
	first, second, year := pad(parts[1], "00"), pad(parts[2], "00"), pad(parts[3], "2000")
	clock := strings.ToUpper(strings.ReplaceAll(parts[4], "\u202f", " ")) // Some locales put that before AM.
	d.dayFirst, d.byDay = parseDate(year + "-" + second + "-" + first + " " + clock)
	d.monthFirst, d.byMonth = parseDate(year + "-" + first + "-" + second + " " + clock)
	return d
}

// A dateOrder finds out whether a file puts the day or the month first.
type dateOrder struct {
	day, month bool      // a row could only be read with that first
	doubts     []reading // of the rows that were read with the day first, before any had settled it
}

// A reading is what an arrival's time is if the month comes first.
type reading struct {
	arrival int
	at      time.Duration
}

// declare takes the order from a format such as dd/mm/yyyy.
func (o *dateOrder) declare(format string) {
	o.day, o.month = strings.HasPrefix(format, "dd"), strings.HasPrefix(format, "mm") && strings.Contains(format, "dd")
}

// read returns the time of the arrival with that index, as far as the rows so far tell.
func (o *dateOrder) read(d localDate, arrival int) (time.Duration, error) {
	switch {
	case o.day && !d.byDay:
		return 0, errors.New("the month comes first here, and the day in a row above; use one order")
	case o.month && !d.byMonth:
		return 0, errors.New("the day comes first here, and the month in a row above; use one order")
	}
	if o.day, o.month = o.day || !d.byMonth, o.month || !d.byDay; o.month {
		return d.monthFirst, nil
	}
	if !o.day && d.dayFirst != d.monthFirst {
		o.doubts = append(o.doubts, reading{arrival, d.monthFirst})
	}
	return d.dayFirst, nil
}

// settle corrects the times that were read before the order was known.
func (o *dateOrder) settle(times []time.Duration) error {
	switch {
	case o.month:
		for _, r := range o.doubts {
			times[r.arrival] = r.at
		}
	case !o.day && len(o.doubts) > 0:
		return errors.New("no row says whether the day or the month comes first, so the dates are ambiguous; write them as 2024-03-01")
	}
	return nil
}
