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
		"bare offsets":                  "0\n1.5\n61",
		"out of order":                  "61\n0\n1.5\n",
		"Windows":                       "\uFEFFoffset\r\n0\r\n\r\n1.5\r\n61\r\n",
		"CR alone":                      "# arrivals\r0\r1.5\r61\r",
		"UTF-16":                        "\xff\xfe0\x00\n\x001\x00.\x005\x00\n\x006\x001\x00",
		"a title, empty cells":          "2024 arrivals,\n,\nwhen,size\n0,1\n,\n1.5,2\n61,3\n",
		"a later column":                "id, Timestamp\n7, 2024-03-01T12:00:00Z\n8, 2024-03-01T13:00:01.5+01:00\n9, 2024-03-01 12:01:01\n",
		"an id, then a date":            "id,seen\n1,2024-03-01 12:00:00\n2,2024-03-01 12:00:01.5\n3,2024-03-01 12:01:01\n",
		"a month by name":               "1 Mar 2024 12:00:00\n1 MAR 2024 12:00:01.5\n01 Mar 2024 12:01:01\n",
		"a date and a time":             "date,time\n2024-03-01,23:59:00\n2024-03-01,23:59:01.5\n2024-03-02,00:00:01\n",
		"semicolons":                    "offset;size\n0;1\n1,5;2\n\"61\";3\n",
		"tabs":                          "size\toffset_ms\n\t0\n2\t1500\n3\t61000\n",
		"the day first":                 "14/03/2024 12:00:00\n14/03/2024 12:00:01.5\n14/03/2024 12:01:01\n",
		"the month first":               "id,seen\n1,3/14/2024 11:59:00 AM\n2,3/14/2024 11:59:01.5 am\n3,3/14/2024 12:00:01 PM\n",
		"dots":                          "Datum;Zeit\n14.03.2024;12:00\n14.03.2024;12:00:01,5\n14.03.24;12:01:01\n",
		"a later row settles":           "12/03/2024 23:59:00\n12/03/2024 23:59:01.5\n13/03/2024 00:00:01\n",
		"a later row, in the US":        "date,time\n03-12-2024,23:59:00\n03-12-2024,23:59:01.5\n03-13-2024,0:00:01\n",
		"either order":                  "3/3/2024 9:00:00\n3/3/2024 9:00:01.5\n3/3/2024 9:01:01\n",
		"a row of units":                "time,size\n(ms),bytes\n0,1\n1500,2\n61000,3\n",
		"units of another name":         "when,size\nms,bytes\n0,1\n1500,2\n61000,3\n",
		"a unit for another column":     "size,offset\nbytes,\n1,0\n2,1.5\n3,61\n",
		"a dash for no unit":            "id,offset,area\n-,-,m2\n1,0,1\n2,1.5,1\n3,61,1\n",
		"a format settles the order":    "time\n(MM/DD/YYYY hh:mm:ss)\n01/02/2024 23:59:00\n01/02/2024 23:59:01.5\n01/03/2024 00:00:01\n",
		"a format in the date's column": "date,time\ndd.mm.yyyy,hh:mm:ss\n02.01.2024,23:59:00\n02.01.2024,23:59:01.5\n03.01.2024,00:00:01\n",
		"a row of formats":              "timestamp\nyyyy-mm-dd hh:mm:ss\n2024-03-01 12:00:00\n2024-03-01 12:00:01.5\n2024-03-01 12:01:01\n",
		"totals":                        "offset,size\n0,1\n1.5,2\nSubtotal,3\n61,3\nTotal: 3 rows,6\n",
		"a total of the times":          "id,offset\n1,0\n2,1.5\n3,61\nTOTAL,62.5\nAverage,\n",
		"requests named as totals":      "op,ts\ncount,1709294400\nsum,2024-03-01 12:00:01.5\nget,1709294461\nTotal,3\n",
		"durations":                     "0s\n1500ms\n1m1s\n",
		"seconds since 1970":            "1709294400\n1709294401.5\n1709294461\n",
		"milliseconds":                  "1709294400000\n1709294401500\n1709294461000\n",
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
		"1\n\n2\nsoon\n":                       `t.csv:4: "soon" is not a time`,
		"offset\nsoon\n2\n":                    `t.csv:2: "soon" is not a time`,
		"offset,path\n,/a\n2,/b\n":             `t.csv:2: "" is not a time`,
		"1..5\n2\n":                            `t.csv:1: "1..5" is not a time`,
		"-1\n2\n":                              `t.csv:1: "-1" is not a time`,
		"1\n#N/A\n":                            `t.csv:2: "#N/A" is not a time`,
		"1\nNaN\n":                             `t.csv:2: "NaN" is not a time`,
		"1\n1e30\n":                            `t.csv:2: "1e30" is not a time`,
		"01/02/2024 12:00:00\n":                "t.csv: no row says whether the day or the month comes first",
		"13/02/2024 12:00\n02/13/2024 12:00\n": "t.csv:2: the month comes first here, and the day in a row above",
		"13/13/2024 12:00\n":                   `t.csv:1: "13/13/2024 12:00" is not a time`,
		"30/02/2024 12:00\n":                   `t.csv:1: "30/02/2024 12:00" is not a time`,
		"offset\n1\nms\n2\n":                   `t.csv:3: "ms" is not a time`,
		"1\n2024-03-01 12:00:00\n":             `t.csv:2: "2024-03-01 12:00:00" is not like the times above it`,
		"offset\n1,5\n":                        "t.csv:2: the row has more cells than the header",
		"id,offset\n1,1\n2\n":                  "t.csv:3: the row has no time",
		"1\n\"2\n3\n":                          "t.csv:2: ",
		"timestamp\n\n":                        "t.csv has no arrivals",
		strings.Repeat("words\n", 30) + "1":    `t.csv:21: "words" is not a time`,
	} {
		if _, err := trace.Read("t.csv", strings.NewReader(text)); err == nil || !strings.HasPrefix(err.Error(), want) {
			t.Errorf("%q: got %v, want %s", text, err, want)
		}
	}
}
