// Package table writes reports for a terminal.
package table

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/seawall-go/seawall/internal/sim/result"
)

// Report returns the runs side by side, with charts and the results of their expectations.
func Report(r *result.Report) string {
	var p page
	runs := r.Runs()
	if r.Title != "" {
		p.line("%s", r.Title)
	}
	p.line("%s", Conditions(r))
	p.line("")
	p.grid(Summary(runs))
	p.groups("Success and p99 by client", runs, func(run result.Run) map[string]result.Tally {
		tallies := map[string]result.Tally{}
		for name, client := range run.Clients {
			tallies[name] = client.Tally
		}
		return tallies
	}, strings.Compare)
	rank := func(name string) int { return slices.Index([]string{"critical", "high", "normal", "low"}, name) }
	p.groups("By priority", runs, func(run result.Run) map[string]result.Tally { return run.Priorities }, func(a, b string) int { return rank(a) - rank(b) })
	p.queues(runs)
	p.charts(runs)
	p.causes(runs)
	p.expectations(r)
	return p.String()
}

// Conditions says for how long and how the report's scenarios were run.
func Conditions(r *result.Report) string {
	where, load := "in virtual time", ""
	if r.Live {
		where = "on real servers"
	}
	if r.Scale != 0 && r.Scale != 1 {
		load = fmt.Sprintf(", at %g× the load", r.Scale)
	}
	text := fmt.Sprintf("%s %s%s, seed %d", Seconds(float64(len(r.Timeline))), where, load, r.Seed)
	if warning := busyMachine(r); warning != "" {
		text += ". " + warning
	}
	return text
}

// busyMachine returns a warning if a live run was disturbed, and otherwise "".
func busyMachine(r *result.Report) string {
	pause, disturbed := r.Disturbed()
	if !disturbed {
		return ""
	}
	return fmt.Sprintf("The machine was busy and kept a run waiting for %.1fs, which may have made the figures worse.", pause.Seconds())
}

// Summary has a heading and a row for each run, and leaves out the columns that say nothing.
func Summary(runs []result.Run) [][]string {
	rows := [][]string{{"", "offered", "success", "degraded", "refused", "timed out", "failed", "unfinished", "p50", "p99", "amplified", "wasted", "duplicated", "recovery"}}
	for _, run := range runs {
		var worked, wasted, duplicated int
		for _, s := range run.Services {
			worked, wasted, duplicated = worked+s.Worked, wasted+s.Wasted, duplicated+s.Duplicated
		}
		n := run.Offered
		rows = append(rows, []string{
			run.Name, Thousands(n), Share(run.Succeeded, n),
			Share(run.Degraded, n), Share(run.Refused, n), Share(run.TimedOut, n), Share(run.Failed, n), Share(run.Unfinished, n),
			Milliseconds(run.Latency.P50, run.Succeeded), Milliseconds(run.Latency.P99, run.Succeeded),
			fmt.Sprintf("%.2f×", run.Amplification), Share(wasted, worked), Thousands(duplicated), Recovery(&run),
		})
	}
	troubled := slices.ContainsFunc(runs, func(run result.Run) bool { return run.Troubled })
	for column := len(rows[0]) - 1; column > 2; column-- {
		says := slices.ContainsFunc(rows[1:], func(row []string) bool { return row[column] != "0%" && row[column] != "0" && row[column] != "-" })
		if !says || rows[0][column] == "recovery" && !troubled {
			for i := range rows {
				rows[i] = slices.Delete(rows[i], column, column+1)
			}
		}
	}
	return rows
}

// groups has a column for each group of requests, unless there is only one.
func (p *page) groups(title string, runs []result.Run, of func(result.Run) map[string]result.Tally, order func(a, b string) int) {
	all := map[string]result.Tally{}
	for _, run := range runs {
		maps.Copy(all, of(run))
	}
	if len(all) < 2 {
		return
	}
	p.line("")
	p.line("%s", title)
	for names := range slices.Chunk(slices.SortedFunc(maps.Keys(all), order), 5) {
		rows := [][]string{append([]string{""}, names...)}
		for _, run := range runs {
			row, tallies := []string{"  " + run.Name}, of(run)
			for _, name := range names {
				t := tallies[name]
				row = append(row, fmt.Sprintf(" %5s %6s", Share(t.Succeeded, t.Offered), Milliseconds(t.Latency.P99, t.Succeeded)))
			}
			rows = append(rows, row)
		}
		p.grid(rows)
	}
}

func (p *page) causes(runs []result.Run) {
	width := 0
	runs = slices.DeleteFunc(slices.Clone(runs), func(run result.Run) bool { return len(run.Causes) == 0 })
	for _, run := range runs {
		width = max(width, len([]rune(run.Name)))
	}
	if len(runs) > 0 {
		p.line("")
		p.line("Commonest causes")
	}
	for _, run := range runs {
		var causes []string
		for _, c := range run.Causes[:min(len(run.Causes), 2)] {
			causes = append(causes, fmt.Sprintf("%s (%s)", Reason(c.Reason), Thousands(c.Count)))
		}
		p.line("  %-*s  %s", width, run.Name, strings.Join(causes, ", "))
	}
}

func (p *page) expectations(r *result.Report) {
	var total int
	var misses []string
	for _, run := range r.Runs() {
		total += len(run.Expectations)
		for _, v := range run.Expectations {
			if !v.Met {
				misses = append(misses, fmt.Sprintf("%s: %s: got %s, wanted %s (seed %d)", run.Name, v.Figure, v.Got, v.Wanted, v.Seed))
			}
		}
	}
	if total == 0 {
		return
	}
	p.line("")
	p.line("Expectations: %d of %d met", total-len(misses), total)
	for _, miss := range misses {
		p.line("  FAILED %s", miss)
	}
}
