package trace_test

import (
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/seawall-go/seawall/internal/sim/trace"
)

func TestATraceReadsTheSameHoweverItWasSaved(t *testing.T) {
	want := []time.Duration{0, 1500 * time.Millisecond, 61 * time.Second}
	for name, text := range map[string]string{
		"bare offsets":         "0\n1.5\n61",
		"out of order":         "61\n0\n1.5\n",
		"Windows":              "\uFEFFoffset\r\n0\r\n\r\n1.5\r\n61\r\n",
		"CR alone":             "# arrivals\r0\r1.5\r61\r",
		"UTF-16":               "\xff\xfe0\x00\n\x001\x00.\x005\x00\n\x006\x001\x00",
		"a title, empty cells": "2024 arrivals,\n,\nwhen,size\n0,1\n,\n1.5,2\n61,3\n",
		"a later column":       "id, Timestamp\n7, 2024-03-01T12:00:00Z\n8, 2024-03-01T13:00:01.5+01:00\n9, 2024-03-01 12:01:01\n",
		"an id, then a date":   "id,seen\n1,2024-03-01 12:00:00\n2,2024-03-01 12:00:01.5\n3,2024-03-01 12:01:01\n",
		"a month by name":      "1 Mar 2024 12:00:00\n1 MAR 2024 12:00:01.5\n01 Mar 2024 12:01:01\n",
		"a date and a time":    "date,time\n2024-03-01,23:59:00\n2024-03-01,23:59:01.5\n2024-03-02,00:00:01\n",
		"semicolons":           "offset;size\n0;1\n1,5;2\n\"61\";3\n",
		"tabs":                 "size\toffset_ms\n\t0\n2\t1500\n3\t61000\n",
		"durations":            "0s\n1500ms\n1m1s\n",
		"seconds since 1970":   "1709294400\n1709294401.5\n1709294461\n",
		"milliseconds":         "1709294400000\n1709294401500\n1709294461000\n",
	} {
		got, err := trace.Read("t.csv", strings.NewReader(text))
		for i := range got {
			got[i] = got[i].Round(time.Microsecond)
		}
		if err != nil || !slices.Equal(got, want) {
			t.Errorf("%s: got %v, %v", name, got, err)
		}
	}
}

func TestAnUnreadableRowIsNamedByItsLine(t *testing.T) {
	for text, want := range map[string]string{
		"1\n\n2\nsoon\n":                    `t.csv:4: "soon" is not a time`,
		"offset\nsoon\n2\n":                 `t.csv:2: "soon" is not a time`,
		"1..5\n2\n":                         `t.csv:1: "1..5" is not a time`,
		"-1\n2\n":                           `t.csv:1: "-1" is not a time`,
		"1\n#N/A\n":                         `t.csv:2: "#N/A" is not a time`,
		"1\nNaN\n":                          `t.csv:2: "NaN" is not a time`,
		"1\n1e30\n":                         `t.csv:2: "1e30" is not a time`,
		"01/02/2024 12:00:00\n":             `t.csv:1: "01/02/2024 12:00:00" is not a time`,
		"1\n2024-03-01 12:00:00\n":          `t.csv:2: "2024-03-01 12:00:00" is not like the times above it`,
		"offset\n1,5\n":                     "t.csv:2: the row has more cells than the header",
		"id,offset\n1,1\n2\n":               "t.csv:3: the row has no time",
		"1\n\"2\n3\n":                       "t.csv:2: ",
		"timestamp\n\n":                     "t.csv has no arrivals",
		strings.Repeat("words\n", 30) + "1": `t.csv:21: "words" is not a time`,
	} {
		if _, err := trace.Read("t.csv", strings.NewReader(text)); err == nil || !strings.HasPrefix(err.Error(), want) {
			t.Errorf("%q: got %v, want %s", text, err, want)
		}
	}
}
