package table

import (
	"cmp"
	"fmt"
	"maps"
	"math"
	"slices"
	"strings"

	"github.com/seawall-go/seawall/internal/sim/result"
)

const (
	chartWidth   = 60
	mostCharts   = 3 // of each kind
	mostCompared = 6 // runs, beyond which only their success is drawn
)

// charts draws runs over time, each above the other on one scale.
type charts struct {
	*page
	runs    []result.Run
	indent  int
	seconds int
	width   int
}

func (p *page) charts(runs []result.Run) {
	c := charts{page: p, runs: runs, indent: len("fault")}
	for _, run := range runs {
		c.indent, c.seconds = max(c.indent, len([]rune(run.Name))), max(c.seconds, len(run.Timeline))
	}
	c.width = chartWidth - chartWidth%min(c.seconds, chartWidth) // A short run has a whole number of columns to a second.
	c.axis()
	c.success()
	if len(runs) > mostCompared {
		return
	}
	for _, name := range c.strained() {
		c.series("Requests a second at "+name, name, func(s result.ServiceSecond) int { return s.Received })
	}
	queued := func(s result.ServiceSecond) int { return s.Queued }
	if names := c.services(func(s result.Service) float64 { return float64(Peak(s.Timeline, queued)) }); len(names) > 0 {
		c.series("Busy workers at "+names[0], names[0], func(s result.ServiceSecond) int { return s.Busy })
		c.series("Queue at "+names[0], names[0], queued)
	}
	replicas := func(s result.ServiceSecond) int { return s.Replicas }
	changing := c.services(func(s result.Service) float64 { return float64(Peak(s.Timeline, replicas)) })
	for _, name := range changing[:min(len(changing), mostCharts)] {
		c.series("Replicas up at "+name, name, replicas)
	}
	c.backlogs()
	c.breakers()
}

// row draws a timeline of that length, each column from the seconds that fall in it.
func (c *charts) row(label string, length int, column func(from, to int) rune, note string) {
	var text strings.Builder
	for i := range c.width {
		from, to, mark := i*c.seconds/c.width, (i+1)*c.seconds/c.width, ' '
		if from < length {
			mark = column(from, min(max(to, from+1), length))
		}
		text.WriteRune(mark)
	}
	c.line("  %-*s  %s  %s", c.indent, label, text.String(), note)
}

// level draws a share of the full height. Only nothing is drawn as a dot.
func level(share float64) rune {
	switch {
	case math.IsNaN(share):
		return ' '
	case share == 0:
		return '.'
	}
	return []rune("▁▂▃▄▅▆▇█")[min(max(int(math.Round(share*8))-1, 0), 7)]
}

func (c *charts) axis() {
	half := float64(c.seconds) / 2
	middle := Seconds(half)
	if half < 600 && c.seconds%2 == 1 {
		middle = fmt.Sprintf("%gs", half)
	}
	c.line("")
	c.line("  %*s  %-*s%s%*s", c.indent, "", c.width/2, "0s", middle, c.width-c.width/2-len(middle), Seconds(float64(c.seconds)))
	faulty := func(s result.Second) bool { return s.Fault }
	if timeline := c.runs[0].Timeline; slices.ContainsFunc(timeline, faulty) {
		c.row("fault", len(timeline), func(from, to int) rune {
			if slices.ContainsFunc(timeline[from:to], faulty) {
				return '▒'
			}
			return ' '
		}, "")
	}
}

func total(timeline []result.Second) (sum result.Counts) {
	for _, s := range timeline {
		sum.Offered, sum.Succeeded = sum.Offered+s.Offered, sum.Succeeded+s.Succeeded
	}
	return sum
}

func (c *charts) success() {
	c.line("Success, by time of arrival")
	for _, run := range c.runs {
		c.row(run.Name, len(run.Timeline), func(from, to int) rune { return level(total(run.Timeline[from:to]).Success()) }, Share(run.Succeeded, run.Offered))
	}
}

// Peak returns the highest value of any second.
func Peak[S any](timeline []S, value func(S) int) (most int) {
	for _, s := range timeline {
		most = max(most, value(s))
	}
	return most
}

// series draws one figure of a service. If it is the same in every run, it does so once.
func (c *charts) series(title, service string, value func(result.ServiceSecond) int) {
	runs, top, same := c.runs, 1, len(c.runs) > 1
	for _, run := range runs {
		timeline := run.Services[service].Timeline
		top = max(top, Peak(timeline, value))
		same = same && slices.EqualFunc(timeline, runs[0].Services[service].Timeline, func(a, b result.ServiceSecond) bool { return value(a) == value(b) })
	}
	if same {
		runs = []result.Run{{Name: "all", Services: runs[0].Services}}
	}
	c.line("%s", title)
	for _, run := range runs {
		timeline := run.Services[service].Timeline
		c.row(run.Name, len(timeline), func(from, to int) rune {
			return level(float64(Peak(timeline[from:to], value)) / float64(top))
		}, "peak "+Thousands(Peak(timeline, value)))
	}
}

// services returns those with a score above zero in some run, the highest first.
func (c *charts) services(score func(result.Service) float64) []string {
	scores := map[string]float64{}
	for _, run := range c.runs {
		for name, s := range run.Services {
			if v := score(s); v > scores[name] {
				scores[name] = v
			}
		}
	}
	return slices.SortedFunc(maps.Keys(scores), func(a, b string) int { return cmp.Or(cmp.Compare(scores[b], scores[a]), cmp.Compare(a, b)) })
}

// strained returns the services that get background work or, if none does, the
// one whose load differs most between the runs, or else is multiplied most.
func (c *charts) strained() []string {
	if names := c.services(func(s result.Service) float64 { return float64(s.Background) }); len(names) > 0 {
		return names[:min(len(names), mostCharts)]
	}
	names := c.services(func(s result.Service) float64 { return s.Amplification })
	spread := func(name string) float64 {
		var all []float64
		for _, run := range c.runs {
			all = append(all, run.Services[name].Amplification)
		}
		return slices.Max(all) - slices.Min(all)
	}
	slices.SortStableFunc(names, func(a, b string) int { return cmp.Compare(spread(b), spread(a)) })
	return names[:min(len(names), 1)]
}

func (c *charts) breakers() {
	var opened []string
	for _, run := range c.runs {
		for name, b := range run.Breakers {
			if b.Opened > 0 && !slices.Contains(opened, name) {
				opened = append(opened, name)
			}
		}
	}
	slices.Sort(opened)
	for _, name := range opened[:min(len(opened), mostCharts)] {
		c.line("Breaker %s (. closed, █ open, ? half-open)", name)
		for _, run := range c.runs {
			b, ok := run.Breakers[name]
			if !ok {
				continue
			}
			c.row(run.Name, len(b.Timeline), func(from, to int) rune {
				switch states := b.Timeline[from:to]; {
				case slices.Contains(states, "half_open"):
					return '?'
				case slices.Contains(states, "open"):
					return '█'
				}
				return '.'
			}, "opened "+Thousands(b.Opened)+"×")
		}
	}
}
