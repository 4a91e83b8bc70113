package spans

import (
	"fmt"
	"slices"
	"strings"
	"testing"
)

// read returns the traces and notes of some exports.
func read(t testing.TB, exports ...string) ([]*Trace, []string) {
	t.Helper()
	var r Recording
	defer r.Close()
	for _, export := range exports {
		if err := r.Read(t.Context(), "export", strings.NewReader(export)); err != nil {
			t.Fatal(err)
		}
	}
	return tracesOf(t, &r), r.Notes()
}

// tracesOf also checks what [Trace] and [Span] promise.
func tracesOf(t testing.TB, r *Recording) (traces []*Trace) {
	t.Helper()
	for trace, err := range r.Traces(t.Context()) {
		if err != nil {
			t.Fatal(err)
		}
		if len(traces) > 0 && trace.Root.Start < traces[len(traces)-1].Root.Start {
			t.Fatal("the traces are out of order")
		}
		trace.Root.Walk(func(s *Span) {
			if broken := brokenPromise(s); broken != "" {
				t.Fatalf("%s: %+v in\n%s", broken, s, outline(trace))
			}
		})
		traces = append(traces, trace)
	}
	return traces
}

func brokenPromise(s *Span) string {
	switch {
	case s.Service == "" || s.Name == "" || s.Kind == Client && s.Peer == "":
		return "a name is empty"
	case s.End < s.Start:
		return "it ends before it starts"
	case s.Kind == Client && len(s.Children) > 0 && s.Peer != s.Children[0].Service:
		return "its peer is not its server"
	}
	since := s.Start
	for _, child := range s.Children {
		switch {
		case child.Start < since:
			return "a child starts too early"
		case child.Service != s.Service && child.Kind != Server && child.Kind != Consumer:
			return "a child is in another service"
		case s.Kind == Client && child.Kind != Server:
			return "a client's child is no server"
		}
		since = child.Start
	}
	return ""
}

// outline has a line for each span, with times in milliseconds from the start of its trace.
func outline(traces ...*Trace) string {
	var text strings.Builder
	for _, trace := range traces {
		var write func(s *Span, indent string)
		write = func(s *Span, indent string) {
			fmt.Fprintf(&text, "%s%s %v %s %d-%d", indent, s.Service, s.Kind, s.Name, (s.Start - trace.Root.Start).Milliseconds(), (s.End - trace.Root.Start).Milliseconds())
			for _, extra := range []struct {
				has  bool
				text string
			}{{s.Peer != "", "to " + s.Peer}, {s.Status != OK, s.Status.String()}, {s.Inferred, "inferred"}, {s == trace.Root && trace.Partial, "partial"}} {
				if extra.has {
					text.WriteString(" " + extra.text)
				}
			}
			text.WriteString("\n")
			for _, child := range s.Children {
				write(child, indent+"  ")
			}
		}
		write(trace.Root, "")
	}
	return text.String()
}

func hasNote(sentences []string, kind note, count int) bool {
	return slices.Contains(sentences, fmt.Sprintf("%s: %d.", noteTexts[kind], count))
}
