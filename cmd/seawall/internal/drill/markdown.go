package drill

import (
	"fmt"
	"regexp"
	"slices"
	"strings"
)

// Markdown returns the report as a page for a pull request or a job's summary.
func (r *Report) Markdown() string {
	var b strings.Builder
	// say adds a line whose arguments stay text.
	say := func(format string, texts ...string) {
		args := make([]any, len(texts))
		for i, text := range texts {
			args[i] = markup.ReplaceAllString(oneLine(text), `\$0`)
		}
		fmt.Fprintf(&b, format+"\n", args...)
	}
	say("# Seawall drill\n\n**%s**", r.verdict())
	for _, text := range r.opening() {
		say("\n%s", text)
	}
	if r.Against != nil {
		say("\n## %s\n", r.Against.heading())
		for _, f := range r.Against.fields() {
			say("- **%s:** %s", f.name, f.text)
		}
	}
	if r.Fix != nil {
		say("\n## %s\n", r.Fix.heading())
		for _, c := range r.Fix.Changes {
			say("- %s.", c.Text)
			for _, f := range c.fields() {
				say("  - **%s:** %s", f.name, f.text)
			}
		}
		for _, f := range r.Fix.outcome() {
			say("- **%s:** %s", f.name, f.text)
		}
	}
	for i, f := range r.Findings {
		say("\n## %s. %s\n\n%s.\n", fmt.Sprint(i+1), f.Kind.Heading(), f.Text)
		for _, field := range f.fields() {
			say("- **%s:** %s", field.name, field.text)
		}
		if f.Cure != nil {
			fence := "```"
			for strings.Contains(f.Cure.Settings, fence) {
				fence += "`"
			}
			fmt.Fprintf(&b, "\n%syaml\n%s%[1]s\n", fence, f.Cure.Settings)
		}
	}
	say("\n## Margins\n")
	for i, row := range r.marginRows() {
		if say("|"+strings.Repeat(" %s |", len(row)), row...); i == 0 {
			say("|" + strings.Repeat("---|", len(row)))
		}
	}
	if r.Recovery != nil {
		say("\n%s", r.Recovery.Text)
	}
	say("\n## What was tried\n")
	for _, text := range slices.Concat(r.Tried.Text, r.Notes) {
		say("- %s", text)
	}
	return b.String()
}

// markup matches the characters that could begin emphasis, a link, a tag, a cell, a heading or a list.
var markup = regexp.MustCompile("[\\\\`*_\\[\\]<>|#&~$@!]|^[-+=]")
