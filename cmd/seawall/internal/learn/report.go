package learn

import (
	"encoding/json"
	"fmt"
	"strings"
	"text/tabwriter"

	"go.yaml.in/yaml/v4"

	"github.com/seawall-go/seawall/internal/sim/scenario"
	"github.com/seawall-go/seawall/internal/sim/table"
)

// A Report is a scenario, and how far it can be trusted.
type Report struct {
	// Text is the scenario's file, and Scenario what that reads as.
	Text     File               `json:"scenario"`
	Scenario *scenario.Scenario `json:"-"`
	// Capacity is nil where the traces do not show it.
	Capacity *Capacity `json:"capacity"`
	Fit      Fit       `json:"fit"`
	// Limits are those that the traces show, the busiest first. Unlimited names the services without one.
	Limits    []Limit  `json:"limits"`
	Unlimited []string `json:"no_limit_seen"`

	Traces int `json:"traces"`
	Spans  int `json:"spans"`
	// Rate is the requests a second, over all loads.
	Rate float64 `json:"rate"`
	// Warnings say where the scenario may mislead, and Notes what was done about untidy traces.
	Warnings []string `json:"warnings"`
	Notes    []string `json:"notes"`
}

// A File is YAML. In JSON it is the same data, without the comments.
type File []byte

// MarshalJSON implements [json.Marshaler].
func (f File) MarshalJSON() ([]byte, error) {
	var data any
	if err := yaml.Unmarshal(f, &data); err != nil {
		return nil, err
	}
	return json.Marshal(data)
}

// A Limit is something of which a service has only so many.
type Limit struct {
	// Service is the one that fills. For a pool that is the one that is called.
	Service string `json:"service"`
	// Kind is workers, cores, lock or pool.
	Kind string `json:"kind"`
	// Caller is the service that has the pool.
	Caller string `json:"caller,omitempty"`
	// Size is that of one replica.
	Size int `json:"size"`
	// Busy is its utilisation, and Waited the share of requests that queued for it.
	Busy   float64 `json:"busy"`
	Waited float64 `json:"waited"`
}

func (l Limit) String() string {
	switch {
	case l.Kind == poolKind:
		return fmt.Sprintf("a pool of %d in %s", l.Size, l.Caller)
	case l.Kind == lockKind && l.Size == 1:
		return "a lock"
	case l.Kind == lockKind:
		return fmt.Sprintf("%d at once in a part of its work", l.Size)
	}
	return counted(l.Size, strings.TrimSuffix(l.Kind, "s"))
}

func (sys *system) describeLimits() (limits []Limit, unlimited []string) {
	limits, unlimited = []Limit{}, []string{}
	for _, l := range sys.limits {
		limits = append(limits, Limit{l.service.name, l.kind, l.caller, l.size, significant(sys.busy(l), 3), significant(float64(l.waiters)/float64(l.users), 3)})
	}
	for _, s := range sys.services {
		if !sys.bounded(s) {
			unlimited = append(unlimited, s.name)
		}
	}
	return limits, unlimited
}

// String returns the summary for a terminal.
func (r *Report) String() string {
	var text strings.Builder
	page := tabwriter.NewWriter(&text, 0, 0, 2, ' ', 0)
	row := func(cells ...string) {
		for i := range cells {
			cells[i] = printable(cells[i])
		}
		fmt.Fprintln(page, strings.Join(cells, "\t"))
	}
	say := func(format string, args ...any) { row(fmt.Sprintf(format, args...)) }

	say("Learned %s from %s (%s), with a load of %s a second.", counted(len(r.Scenario.Services), "service"), counted(r.Traces, "trace"), counted(r.Spans, "span"), number(r.Rate))
	row()
	row("Recorded / simulated", "a second", "median", "p99", "success")
	const mostRows = 20
	for i, f := range r.Fit.Routes {
		if i >= mostRows && !f.Far {
			continue
		}
		both := func(figure func(Figures) string) string { return figure(f.Recorded) + " / " + figure(f.Simulated) }
		success := both(func(f Figures) string { return table.Share(f.Succeeded, f.Requests) })
		if f.Far {
			success += "  far apart"
		}
		row(f.Service+" "+f.Route, number(f.Rate),
			both(func(f Figures) string { return table.Milliseconds(f.Median, f.Succeeded) }),
			both(func(f Figures) string { return table.Milliseconds(f.P99, f.Succeeded) }), success)
	}
	if n := len(r.Fit.Routes); n > mostRows {
		say("--json has all %d routes.", n)
	}
	row()
	if len(r.Limits) > 0 {
		row("Service", "limit", "busy", "waited")
		for _, l := range r.Limits {
			row(l.Service, l.String(), percent(l.Busy), percent(l.Waited))
		}
		row()
	}
	switch {
	case r.Capacity != nil:
		say("Capacity: about %s requests a second, %s times this load. %s fills first.", number(r.Capacity.Rate), number(significant(r.Capacity.Rate/r.Rate, 2)), r.Capacity.Service)
	case len(r.Limits) == 0:
		say("Capacity: not known. The traces show no limit, so every size is assumed.")
	default:
		say("Capacity: not known.")
	}
	if len(r.Unlimited) > 0 && len(r.Limits) > 0 {
		say("The traces show no limit for %s.", listed(r.Unlimited))
	}
	if len(r.Warnings)+len(r.Notes) > 0 {
		row()
	}
	for _, warning := range r.Warnings {
		say("Warning: %s", warning)
	}
	for _, note := range r.Notes {
		say("Note: %s", note)
	}
	_ = page.Flush() // It writes to memory.
	return text.String()
}
