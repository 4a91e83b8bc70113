// Package trace reads the arrival times of requests from a CSV file.
package trace

import (
	"bufio"
	"bytes"
	"cmp"
	"encoding/csv"
	"errors"
	"fmt"
	"io"
	"regexp"
	"slices"
	"strings"
	"time"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/runes"
	"golang.org/x/text/transform"
)

// MostArrivals is how many a trace may have.
const MostArrivals = 5_000_000

const (
	mostBytes    = 256 << 20
	mostPreamble = 20 // rows of titles and headers
)

// Read returns the arrivals in order. Offsets stay as they are, and timestamps
// count from the earliest. The name is for messages.
func Read(name string, file io.Reader) ([]time.Duration, error) {
	limited := &io.LimitedReader{R: file, N: mostBytes + 1}
	text := bufio.NewReaderSize(transform.NewReader(limited, unicode.BOMOverride(transform.Nop)), 16<<10)
	start, _ := text.Peek(text.Size()) // A failure comes again with the rows.
	var lines io.Reader = text
	if !bytes.ContainsRune(start, '\n') { // Excel on a Mac can end lines with CR alone.
		lines = transform.NewReader(text, runes.Map(func(r rune) rune {
			if r == '\r' {
				return '\n'
			}
			return r
		}))
	}
	rows := csv.NewReader(lines)
	rows.Comma, rows.FieldsPerRecord, rows.ReuseRecord = separator(start), -1, true
	rows.TrimLeadingSpace = rows.Comma != '\t'
	t := table{unit: time.Second, date: -1, decimalComma: rows.Comma != ','}
	for {
		row, err := rows.Read()
		switch malformed, ok := errors.AsType[*csv.ParseError](err); {
		case limited.N == 0:
			return nil, fmt.Errorf("%s is larger than the limit of %d MiB", name, mostBytes>>20)
		case err == io.EOF:
			return t.arrivals(name)
		case ok:
			return nil, fmt.Errorf("%s:%d: %w", name, malformed.StartLine, malformed.Err)
		case err != nil:
			return nil, err
		}
		if err := t.add(row); err != nil {
			line, _ := rows.FieldPos(0)
			return nil, fmt.Errorf("%s:%d: %w", name, line, err)
		}
	}
}

// separator returns a tab or semicolon if half the lines have one, and otherwise a comma.
func separator(start []byte) rune {
	lines := bytes.FieldsFunc(start, func(r rune) bool { return r == '\n' || r == '\r' })
	for _, candidate := range "\t;" {
		with := slices.DeleteFunc(slices.Clone(lines), func(line []byte) bool { return !bytes.ContainsRune(line, candidate) })
		if 2*len(with) > len(lines) {
			return candidate
		}
	}
	return ','
}

// A table is what is known of a file so far.
type table struct {
	column, date int // date is -1 unless the day has a column of its own
	unit         time.Duration
	decimalComma bool
	width        int // of the header, if it names the column
	preamble     int

	order    dateOrder
	absolute bool
	times    []time.Duration // since 1970, if absolute
}

var (
	timeColumn   = regexp.MustCompile(`^(?:(?:request|start|event|created|received)[ _-]?)?(?:@?time[ _-]?stamps?|times?|date[ _-]?time|offsets?|arrivals?(?:[ _-]?time)?|ts?|at|seconds)(?:[ _(\[-]+(ms|us|s|utc)[)\]]?)?$`)
	word         = regexp.MustCompile(`^\D|\pL{3}`)
	dateFormat   = regexp.MustCompile(`^(?:utc|gmt|(?:yy|dd|mm|hh)[ymdhsftz /.:-]*)$`)
	summaryLabel = regexp.MustCompile(`(?i)^(?:(?:grand |sub[ -]?)?totals?|sum|average|avg|mean|count|min(?:imum)?|max(?:imum)?)(?:$|[ :(])`)
)

var unitNames = map[string]time.Duration{
	"ns": time.Nanosecond, "nanoseconds": time.Nanosecond,
	"us": time.Microsecond, "µs": time.Microsecond, "μs": time.Microsecond, "microseconds": time.Microsecond,
	"ms": time.Millisecond, "msec": time.Millisecond, "milliseconds": time.Millisecond,
	"s": time.Second, "sec": time.Second, "secs": time.Second, "seconds": time.Second,
	"min": time.Minute, "minutes": time.Minute, "h": time.Hour, "hours": time.Hour,
}

func (t *table) add(row []string) error {
	for i := range row {
		row[i] = strings.TrimSpace(row[i])
	}
	for len(row) > 0 && row[len(row)-1] == "" {
		row = row[:len(row)-1]
	}
	if len(row) == 0 || len(t.times) == 0 && t.preface(row) || t.summary(row) {
		return nil
	}
	if len(t.times) == 0 && t.width == 0 { // No header names the column, and the first may be an id.
		t.findDate(row)
	}
	switch {
	case len(t.times) == MostArrivals:
		return fmt.Errorf("there are more than %d arrivals", MostArrivals)
	case t.width == 1 && len(row) > 1:
		return errors.New("the row has more cells than the header; write a decimal point, not a comma")
	case max(t.column, t.date) >= len(row):
		return errors.New("the row has no time")
	}
	cell := t.cell(row)
	at, absolute, err := t.parse(cell)
	if err == nil && len(t.times) > 0 && absolute != t.absolute {
		err = fmt.Errorf("%.40q is not like the times above it; give only timestamps, or only offsets", cell)
	}
	t.times, t.absolute = append(t.times, at), absolute
	return err
}

// cell returns the time of a row as it is written, or "" if the row is too short.
func (t *table) cell(row []string) string {
	switch {
	case max(t.column, t.date) >= len(row):
		return ""
	case t.date >= 0:
		return row[t.date] + " " + row[t.column]
	}
	return row[t.column]
}

// findDate takes the first column of the row that holds a date, with its time of day there or in the next.
func (t *table) findDate(row []string) {
	for i, cell := range row {
		if isDate(cell) {
			t.column = i
			return
		} else if i+1 < len(row) && isDate(cell+" "+row[i+1]) {
			t.date, t.column = i, i+1
			return
		}
	}
}

// preface reports whether a row before the first arrival is a title, a header or a row of units.
func (t *table) preface(row []string) bool {
	if t.preamble++; t.preamble > mostPreamble {
		return false
	}
	heading := t.width == 0 && t.heading(row)
	return t.preamble > 1 && t.units(row) || heading
}

// units reports whether a row below the header gives the units of the columns, and learns that of the time.
func (t *table) units(row []string) bool {
	var name string
	if t.column < len(row) {
		name = strings.ToLower(strings.Trim(row[t.column], "()[]-–— "))
	}
	if unit, ok := unitNames[name]; ok {
		t.unit = unit
		return true
	}
	if dateFormat.MatchString(name) {
		t.order.declare(strings.ToLower(strings.TrimLeft(t.cell(row), "([ ")))
		return true
	}
	return name == "" && !slices.ContainsFunc(row, isData)
}

// isData tells a number or a path, which no unit is.
func isData(cell string) bool {
	return beginsWithDigit(cell) || strings.HasPrefix(cell, "/") && unitNames[cell[1:]] == 0
}

func beginsWithDigit(cell string) bool { return cell != "" && cell[0] >= '0' && cell[0] <= '9' }

// summary reports whether a row holds totals and no arrival. A row with a timestamp
// is an arrival whatever its first cell says.
func (t *table) summary(row []string) bool {
	first := slices.IndexFunc(row, func(cell string) bool { return cell != "" })
	if beginsWithDigit(row[first]) || !summaryLabel.MatchString(row[first]) {
		return false
	}
	cell := t.cell(row)
	if isDate(cell) {
		return false
	}
	_, absolute, _ := t.parse(cell)
	return !absolute
}

// heading reports whether a row is a title or a header, and learns the columns from it.
func (t *table) heading(row []string) bool {
	for i, cell := range row {
		if name := timeColumn.FindStringSubmatch(strings.ToLower(cell)); name != nil {
			t.column, t.width = i, len(row)
			t.unit = cmp.Or(unitNames[name[1]], t.unit)
			if name[0] == "time" {
				t.date = slices.IndexFunc(row, func(cell string) bool { return strings.EqualFold(cell, "date") })
			}
			return true
		}
	}
	if isDate(row[0]) {
		return false
	}
	_, _, err := t.parse(row[0])
	return err != nil && (row[0] == "" || word.MatchString(strings.TrimPrefix(row[0], "-")))
}

func (t *table) arrivals(name string) ([]time.Duration, error) {
	if len(t.times) == 0 {
		return nil, fmt.Errorf("%s has no arrivals; give a time on each row, in the first column or one headed timestamp", name)
	}
	if err := t.order.settle(t.times); err != nil {
		return nil, fmt.Errorf("%s: %w", name, err)
	}
	slices.Sort(t.times)
	if first := t.times[0]; t.absolute {
		for i := range t.times {
			t.times[i] -= first
		}
	}
	return t.times, nil
}
