package drill

import (
	"fmt"
	"slices"
	"strings"
	"text/tabwriter"
	"unicode"
	"unicode/utf8"
)

const pageWidth = 100

// String returns the report as "seawall drill" prints it.
func (r *Report) String() string {
	var p page
	for _, text := range r.opening() {
		p.wrap("", "", text)
	}
	for i := range r.Findings {
		p.finding(i+1, &r.Findings[i])
	}
	p.WriteString("\nMargins\n")
	grid := tabwriter.NewWriter(&p, 0, 0, 2, ' ', 0)
	for _, row := range r.marginRows() {
		fmt.Fprintln(grid, "  "+strings.Join(row, "\t"))
	}
	_ = grid.Flush() // A page takes every write.
	if r.Recovery != nil {
		p.wrap("  ", "  ", r.Recovery.Text)
	}
	p.WriteString("\nWhat was tried\n")
	for _, text := range slices.Concat(r.Tried.Text, r.Notes) {
		p.wrap("  - ", "    ", text)
	}
	if r.Against != nil {
		p.WriteString("\n" + oneLine(r.Against.heading()) + "\n")
		p.fields(r.Against.fields())
	}
	if r.Fix != nil {
		p.fixes(r.Fix)
	}
	p.WriteString("\n" + r.verdict() + "\n")
	return p.String()
}

// A page is text in the making.
type page struct{ strings.Builder }

// words splits text. Names come from a file, so control characters are left out.
func words(text string) []string {
	return strings.FieldsFunc(text, func(r rune) bool { return unicode.IsSpace(r) || unicode.IsControl(r) })
}

func oneLine(text string) string { return strings.Join(words(text), " ") }

// wrap adds a paragraph whose first line and other lines have a prefix each.
func (p *page) wrap(first, other, text string) {
	line := first
	for i, word := range words(text) {
		if i > 0 && utf8.RuneCountInString(line+word) >= pageWidth {
			p.WriteString(line + "\n")
			line = other
		} else if i > 0 {
			line += " "
		}
		line += word
	}
	p.WriteString(line + "\n")
}

const fieldIndent = "          "

func (p *page) fields(fields []field) {
	for _, f := range fields {
		p.wrap(fmt.Sprintf("   %-7s", f.name), fieldIndent, f.text)
	}
}

func (p *page) finding(n int, f *Finding) {
	fmt.Fprintf(p, "\n%d. %s\n", n, f.Kind.Heading())
	p.WriteString("   " + oneLine(f.Text) + ".\n") // for grep
	p.fields(f.fields())
	if f.Cure != nil {
		p.WriteString("\n")
		for line := range strings.Lines(f.Cure.Settings) {
			p.WriteString(fieldIndent + line)
		}
	}
}

func (p *page) fixes(f *Fixes) {
	p.WriteString("\n" + oneLine(f.heading()) + "\n")
	for _, c := range f.Changes {
		p.wrap(" - ", "   ", c.Text+".")
		p.fields(c.fields())
	}
	if outcome := f.outcome(); len(outcome) > 0 {
		p.WriteString("\nOutcome\n")
		p.fields(outcome)
	}
}
