package table

import (
	"fmt"
	"math"
	"slices"
	"strings"

	"github.com/seawall-go/seawall/internal/sim/result"
)

// Comparison returns a few plain figures of each run, in a column of its own. The runs
// must have the same duration and faults, and faulty is the service that has them.
func Comparison(r *result.Report, faulty string) string {
	const step, barWidth = 2, 16
	runs := r.Runs()
	var p page
	row := func(label string, cell func(run *result.Run) string) {
		text := fmt.Sprintf("%-30s", label)
		for i := range runs {
			text += fmt.Sprintf("%-*s", barWidth+9, cell(&runs[i]))
		}
		p.line("%s", text)
	}
	row("Requests that succeeded", func(run *result.Run) string { return run.Name })
	for from := 0; from < len(r.Timeline); from += step {
		to := min(from+step, len(r.Timeline))
		label := fmt.Sprintf("  %2d-%2ds", from, to)
		if slices.ContainsFunc(r.Timeline[from:to], func(s result.Second) bool { return s.Fault }) {
			label += "  " + faulty + " is slow"
		}
		row(label, func(run *result.Run) string {
			sum := total(run.Timeline[from:to])
			if sum.Offered == 0 {
				return "-"
			}
			filled := int(math.Round(sum.Success() * barWidth))
			return fmt.Sprintf("%s%s %3.0f%%", strings.Repeat("█", filled), strings.Repeat("·", barWidth-filled), 100*sum.Success())
		})
	}
	p.line("")
	row("Success in all", func(run *result.Run) string {
		return Share(run.Succeeded, run.Offered) + " of " + Thousands(run.Offered)
	})
	row("Wait for an answer: median", func(run *result.Run) string { return Milliseconds(run.Wait.P50, run.Offered-run.Unfinished) })
	row("Wait for an answer: p99", func(run *result.Run) string { return Milliseconds(run.Wait.P99, run.Offered-run.Unfinished) })
	row("Calls that reached "+faulty, func(run *result.Run) string { return Thousands(run.Services[faulty].Received) })
	row("Time to recover once healed", func(run *result.Run) string {
		if !run.Recovered {
			return "did not recover"
		}
		if *run.RecoverySeconds == 0 {
			return "under 1s"
		}
		return Recovery(run)
	})
	if warning := busyMachine(r); warning != "" {
		p.line("")
		p.line("%s", warning)
	}
	return p.String()
}
