package table

import (
	"maps"
	"math"
	"slices"
	"strings"
	"time"

	"github.com/seawall-go/seawall/internal/sim/result"
)

// queueNames returns those of all runs, in order.
func queueNames(runs []result.Run) []string {
	all := map[string]result.Queue{}
	for _, run := range runs {
		maps.Copy(all, run.Queues)
	}
	return slices.Sorted(maps.Keys(all))
}

// queues has a table for the messages of each async call.
func (p *page) queues(runs []result.Run) {
	for _, name := range queueNames(runs) {
		rows := [][]string{{"Messages of " + name, "sent", "delivered", "dropped", "left", "peak backlog", "oldest", "caught up"}}
		for _, run := range runs {
			q, ok := run.Queues[name]
			if !ok {
				continue
			}
			caughtUp := "never"
			if q.CaughtUpSeconds != nil {
				caughtUp = Seconds(*q.CaughtUpSeconds)
			}
			rows = append(rows, []string{
				"  " + run.Name, Thousands(q.Sent), Thousands(q.Delivered), Thousands(q.Dropped), Thousands(q.Sent - q.Delivered - q.Dropped),
				Thousands(q.Backlog), Seconds(q.OldestSeconds), caughtUp,
			})
		}
		p.line("")
		p.grid(rows)
	}
}

// backlogs draws the first queues.
func (c *charts) backlogs() {
	names := queueNames(c.runs)
	for _, name := range names[:min(len(names), mostCharts)] {
		top := 1
		for _, run := range c.runs {
			top = max(top, run.Queues[name].Backlog)
		}
		c.line("Backlog of %s", name)
		for _, run := range c.runs {
			if q, ok := run.Queues[name]; ok {
				c.row(run.Name, len(q.Timeline), func(from, to int) rune {
					return level(float64(Peak(q.Timeline[from:to], func(s result.QueueSecond) int { return s.Backlog })) / float64(top))
				}, "peak "+Thousands(q.Backlog))
			}
		}
	}
}

// Seconds writes a time, rounded up to the second. From ten minutes on, it is in minutes and hours.
func Seconds(seconds float64) string {
	d := time.Duration(math.Ceil(seconds)) * time.Second
	if d < 10*time.Minute {
		return Thousands(int(d/time.Second)) + "s"
	}
	return strings.Replace(strings.TrimSuffix(d.Round(time.Minute).String(), "0s"), "h0m", "h", 1)
}
