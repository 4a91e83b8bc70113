package drill

import (
	"fmt"
	"slices"
	"strings"

	"github.com/dustin/go-humanize/english"
)

// This file has what a report says in every format.

const (
	mostListed  = 5  // other faults of a finding
	mostChanges = 10 // of success, in each direction
)

// A field is a text with a label.
type field struct{ name, text string }

func (r *Report) opening() (texts []string) {
	if r.Title != "" {
		texts = append(texts, r.Title)
	}
	if r.Fix != nil && len(r.Fix.Changes) > 0 {
		texts = append(texts, "This is the drill of the files after their changes.")
	}
	return append(slices.Concat(texts, r.Scope), fmt.Sprintf("With no fault, %s of %s succeed.", percent(r.Success), perSecond(r.Load)))
}

func (r *Report) verdict() string {
	found := english.Plural(len(r.Findings), "weakness", "weaknesses") + " found"
	switch accepted := r.accepted(); {
	case len(r.Findings) == 0:
		return "No weakness found."
	case accepted > 0 && !r.Healthy:
		return found + ", and accepted. No fault was tried, so this drill has tested nothing."
	case accepted > 0:
		return fmt.Sprintf("%s: %d accepted, %d new.", found, accepted, len(r.Findings)-accepted)
	}
	return found + "."
}

func (f *Finding) fields() []field {
	fields := []field{{"Cause", f.Cause}, {"Id", f.ID}}
	if f.Accepted != "" {
		fields = append(fields, field{"Known", "It is accepted: " + f.Accepted})
	}
	if f.Kind == Unhealthy {
		return fields
	}
	fields = append(fields, field{"Seen", f.seen()})
	for _, failed := range f.Failed {
		fields = append(fields, field{"Tried", failed + "."})
	}
	switch {
	case f.Cure != nil && f.Cure.LeftOut > 0:
		return append(fields, field{"Cure", fmt.Sprintf("Add %s. With that, the finding's file passes, and %d of the %d faults bring no new finding. The others were left out:", f.Cure.Text, f.Cure.Faults, f.Cure.Faults+f.Cure.LeftOut)})
	case f.Cure != nil:
		return append(fields, field{"Cure", fmt.Sprintf("Add %s. With that, the finding's file passes, and all %d faults bring no new finding:", f.Cure.Text, f.Cure.Faults)})
	case f.CureSkipped:
		return append(fields, field{"Cure", "The search for one was left out, to save time."})
	}
	return append(fields, field{"Cure", "No known cure held."})
}

func (f *Finding) seen() string {
	seen := fmt.Sprintf("Under seeds %d to %d.", f.Seeds[0], f.Seeds[len(f.Seeds)-1])
	if f.Miniature {
		seen += " It was run only on the miniature, to save time."
	}
	if len(f.Also) == 0 {
		return seen
	}
	var also []string
	for _, fault := range f.Also[:min(len(f.Also), mostListed)] {
		also = append(also, fault.String())
	}
	if more := len(f.Also) - mostListed; more > 0 {
		also = append(also, fmt.Sprintf("and %d more", more))
	}
	return seen + " Also with " + strings.Join(also, "; ") + "."
}

func (c *Comparison) heading() string {
	return fmt.Sprintf("Against %s, on the same %s", c.Policy, english.Plural(c.Faults, "fault", ""))
}

func (c *Comparison) fields() (fields []field) {
	add := func(name string, changes []Change) {
		shown := min(len(changes), len(keep(changes, func(c Change) bool { return c.ID != "" }))+mostChanges)
		for _, change := range changes[:shown] {
			fields = append(fields, field{name, change.Text})
		}
		if more := len(changes) - shown; more > 0 {
			fields = append(fields, field{name, fmt.Sprintf("So is success with %d more, which --json lists.", more)})
		}
	}
	add("Worse", c.Worse)
	add("Better", c.Better)
	if len(fields) == 0 {
		fields = append(fields, field{"Same", "Nothing changed."})
	}
	if len(c.Unchanged) > 0 {
		fields = append(fields, field{"Same", "Both have " + list(c.Unchanged) + "."})
	}
	return fields
}

func (f *Fixes) heading() string {
	switch {
	case f.Created:
		return "Created " + f.Policy
	case len(f.Changes) == 0:
		return "Nothing was changed in " + f.Policy + " or the scenario"
	}
	return "Changes to " + f.Policy + " and the scenario"
}

func (c *FileChange) fields() []field {
	fields := []field{{"Why", c.Reason}}
	for _, e := range c.Edits {
		switch {
		case e.From == "":
			fields = append(fields, field{"Added", fmt.Sprintf("%s: %s: %s", e.File, e.Key, e.To)})
		case e.To == "":
			fields = append(fields, field{"Gone", fmt.Sprintf("%s: %s: %s", e.File, e.Key, e.From)})
		default:
			fields = append(fields, field{"Set", fmt.Sprintf("%s: %s: %s, which was %s", e.File, e.Key, e.To, e.From)})
		}
	}
	return fields
}

// outcome says what became of the findings.
func (f *Fixes) outcome() (fields []field) {
	if len(f.Cured) > 0 {
		fields = append(fields, field{"Cured", list(f.Cured) + "."})
		fields = append(fields, field{"Next", "The gates and guards protect nothing until your program loads them from " + f.Policy + ", or a listener of the proxy names them."})
	}
	for _, left := range f.Left {
		fields = append(fields, field{"Left", left.ID + ". " + left.Reason})
	}
	return fields
}

// marginRows returns a table with its header.
func (r *Report) marginRows() [][]string {
	rows := [][]string{{"service", "load", "in use", "capacity", "margin", "mildest fault with a finding"}}
	for _, m := range r.Margins {
		used, capacity, margin, breaks := percent(m.Busy), number(m.Capacity)+"/s", fmt.Sprintf("%.3g×", m.Factor), "-"
		if m.Busy < 0.01 { // Something that the model leaves out would give way first.
			used, capacity, margin = "under 1%", "-", "over 100×"
		}
		limit := m.Limit
		if m.Assumed {
			limit += " (assumed)"
		}
		if m.Breaks != nil {
			breaks = oneLine(m.Breaks.String())
		}
		rows = append(rows, []string{oneLine(m.Service), number(m.Load) + "/s", used + " of " + limit, capacity, margin, breaks})
	}
	return rows
}
