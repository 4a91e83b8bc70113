// Package report shows simulated runs as HTML with SVG charts: for the lab's pages,
// and as a file that needs nothing else.
package report

import (
	_ "embed"
	"html/template"
	"io"
	"maps"
	"slices"

	"github.com/seawall-go/seawall/internal/sim/result"
	"github.com/seawall-go/seawall/internal/sim/scenario"
	"github.com/seawall-go/seawall/internal/sim/table"
)

// Style is the style sheet of all that this package writes.
//
//go:embed style.css
var Style string

//go:embed report.html
var source string

// Templates returns a new set that has "row", for a [Row], and "summary" and "details", for a [Report].
func Templates() *template.Template {
	return template.Must(template.New("file").Funcs(template.FuncMap{
		"style": func() template.CSS { return template.CSS(Style) },
		"share": table.Share, "thousands": table.Thousands, "milliseconds": table.Milliseconds, "reason": table.Reason,
	}).Parse(source))
}

// A Report is a scenario's runs, ready to be shown.
type Report struct {
	*result.Report
	Summary [][]string // the first row is the heading
	Clients []string   // if there are several
	Columns []Column
	Rows    []Row
}

// New draws the charts that say something about r, which is the result of the scenarios.
func New(scenarios []*scenario.Scenario, r *result.Report) (*Report, error) {
	runs := r.Runs()
	report := &Report{Report: r, Summary: table.Summary(runs)}
	columns, clients := make([]Column, len(runs)), map[string]result.Client{}
	var queued, duplicated, opened, scaled, async bool
	for i := range runs {
		columns[i] = Column{runs[i].Name, scenarios[i], &runs[i]}
		maps.Copy(clients, runs[i].Clients)
		scaled, async = scaled || len(replicas(&runs[i])) > 0, async || len(runs[i].Queues) > 0
		for _, s := range runs[i].Services {
			duplicated = duplicated || s.Duplicated > 0
			queued = queued || slices.ContainsFunc(s.Timeline, func(s result.ServiceSecond) bool { return s.Queued > 0 })
		}
		for _, b := range runs[i].Breakers {
			opened = opened || b.Opened > 0
		}
	}
	if len(clients) > 1 {
		report.Clients = slices.Sorted(maps.Keys(clients))
	}
	dull := map[string]bool{
		"success": report.Clients == nil, "queued": !queued, "duplicated": !duplicated,
		"replicas": !scaled, "backlog": !async, "age": !async, "breakers": !opened,
	}
	var charts []Chart
	for _, show := range []string{"requests", "success", "latency", "received", "busy", "queued", "duplicated", "replicas", "backlog", "age", "breakers"} {
		if !dull[show] {
			charts = append(charts, Chart{Show: show})
		}
	}
	var err error
	report.Columns = columns
	report.Rows, err = Draw(charts, columns)
	return report, err
}

// Conditions says for how long and how the scenarios were run.
func (r *Report) Conditions() string { return table.Conditions(r.Report) }

// Expected returns how many expectations the runs have, and how many of them were not met.
func (r *Report) Expected() (count struct{ All, Missed int }) {
	for _, run := range r.Runs() {
		for _, e := range run.Expectations {
			if count.All++; !e.Met {
				count.Missed++
			}
		}
	}
	return count
}

// Write writes r as one page, which has no script and refers to no other file.
func (r *Report) Write(w io.Writer) error { return Templates().Execute(w, r) }
