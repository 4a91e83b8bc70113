package trace_test

import (
	"fmt"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/seawall-go/seawall/internal/sim/trace"
)

func FuzzATraceIsInOrderAndReadsBackOrItsErrorNamesALine(f *testing.F) {
	for _, text := range []string{
		"61\n0\n1.5\n", "\uFEFFoffset;size\r\n1,5;2\r\n\"61\";3\r\n", "\xff\xfe0\x00\n\x001\x00", "# title\r1s\r2562047h\r",
		"date,time\n2024-03-01,23:59:00\n2199-03-02,00:00:01\n", "id\tts_ms\n1\t1709294400000\n", "1970-01-01T00:00:00+14:00\n8999999999\n",
	} {
		f.Add(text)
	}
	placed := regexp.MustCompile(`^t\.csv(:[1-9]\d*: | has no arrivals)\PC+$`)
	f.Fuzz(func(t *testing.T, text string) {
		times, err := trace.Read("t.csv", strings.NewReader(text))
		if err != nil {
			if !placed.MatchString(err.Error()) {
				t.Fatalf("%q is not one line with a place", err)
			}
			return
		}
		if len(times) == 0 || times[0] < 0 || !slices.IsSorted(times) {
			t.Fatalf("it was read as %v", times)
		}
		var written strings.Builder
		for _, at := range times {
			fmt.Fprintln(&written, at)
		}
		if again, err := trace.Read("t.csv", strings.NewReader(written.String())); err != nil || !slices.Equal(again, times) {
			t.Fatalf("%v was read back as %v, %v", times, again, err)
		}
	})
}
