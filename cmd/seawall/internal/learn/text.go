package learn

import (
	"fmt"
	"math"
	"regexp"
	"strconv"
	"strings"
	"time"
	"unicode"

	"github.com/seawall-go/seawall/internal/config/document"
	"github.com/seawall-go/seawall/internal/sim/scenario"
	"github.com/seawall-go/seawall/internal/sim/table"
)

var (
	plainWord = regexp.MustCompile(`^[A-Za-z/_]([A-Za-z0-9/_. -]*[A-Za-z0-9/_])?$`)
	reserved  = regexp.MustCompile(`(?i)^(y|n|yes|no|on|off|true|false|null)$`)
)

// quoted returns a name from the traces as YAML that means that text, and nothing else.
func quoted(name string) string {
	if plainWord.MatchString(name) && !reserved.MatchString(name) {
		return name
	}
	return strconv.Quote(strings.ToValidUTF8(name, "?"))
}

// printable keeps a name from the traces from ending a comment, or from steering a terminal.
func printable(text string) string {
	return strings.Map(func(r rune) rune {
		if !unicode.IsPrint(r) {
			return ' '
		}
		return r
	}, text)
}

func number(x float64) string { return strconv.FormatFloat(significant(x, 3), 'f', -1, 64) }

func percent(share float64) string {
	return strconv.FormatFloat(significant(100*share, 2), 'f', -1, 64) + "%"
}

func counted(n int, thing string) string {
	if n != 1 {
		thing += "s"
	}
	return table.Thousands(n) + " " + thing
}

// listed joins a few names, and counts the rest.
func listed(names []string) string {
	const most = 6
	switch n := len(names); {
	case n > most:
		return fmt.Sprintf("%s and %d more", strings.Join(names[:most-1], ", "), n-most+1)
	case n > 1:
		return strings.Join(names[:n-1], ", ") + " and " + names[n-1]
	}
	return strings.Join(names, "")
}

// rateText writes a rate as a whole count in a period that keeps it to a percent or so.
func rateText(perSecond float64) string {
	for _, unit := range []struct {
		name    string
		seconds float64
	}{{"s", 1}, {"m", 60}, {"h", 3600}} {
		if count := perSecond * unit.seconds; count >= 0.5 && math.Abs(math.Round(count)/count-1) < 0.01 {
			return fmt.Sprintf("%.0f/%s", count, unit.name)
		}
	}
	return fmt.Sprintf("%.0f/d", max(perSecond*86400, 1))
}

func durationText(d time.Duration) string {
	if d > time.Minute && d%time.Minute == 0 {
		return fmt.Sprintf("%dm", d/time.Minute)
	}
	if d >= time.Second {
		return strconv.FormatFloat(float64(d)/float64(time.Second), 'f', -1, 64) + "s"
	}
	return strconv.FormatFloat(float64(d)/float64(time.Millisecond), 'f', -1, 64) + "ms"
}

func timeText(t scenario.Time) string {
	var f flow
	switch {
	case t.Mean > 0:
		f.add("mean", durationText(t.Mean))
	case t.Median == 0:
		return durationText(t.Constant)
	}
	for _, p := range t.Percentiles() {
		f.addIf(*p.Value > 0, document.Key(p.Field), durationText(*p.Value))
	}
	f.addIf(t.Max > 0, "max", durationText(t.Max))
	return f.String()
}

// A flow is a YAML mapping on one line.
type flow []string

func (f *flow) add(key, value string) { *f = append(*f, key+": "+value) }

func (f *flow) addIf(wanted bool, key, value string) {
	if wanted {
		f.add(key, value)
	}
}

func (f flow) String() string { return "{" + strings.Join(f, ", ") + "}" }
