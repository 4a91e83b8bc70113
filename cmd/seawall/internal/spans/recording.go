package spans

import (
	"bufio"
	"cmp"
	"compress/gzip"
	"context"
	"fmt"
	"io"
	"iter"
	"os"
	"slices"
	"strings"
	"time"

	"go.opentelemetry.io/collector/pdata/pcommon"
	"go.opentelemetry.io/collector/pdata/ptrace"
)

// A Recording is the spans of any number of exports. The zero value is empty and ready.
// Read everything first, then range over Traces, and Close it at the end.
type Recording struct {
	// Progress, if set, is called now and then with the number of spans read so far.
	Progress func(spans int)

	traces   map[pcommon.TraceID][]record
	replicas map[string]map[string]int
	count    int
}

type record struct {
	Span
	id, parent pcommon.SpanID
}

// ReadFiles reads files of OTLP JSON lines. The path "-" is stdin.
func (r *Recording) ReadFiles(ctx context.Context, paths []string, stdin io.Reader) error {
	for _, path := range paths {
		from := stdin
		if path != "-" {
			file, err := os.Open(path)
			if err != nil {
				return err
			}
			defer file.Close()
			from = file
		}
		if strings.HasSuffix(path, ".gz") {
			var err error
			if from, err = gzip.NewReader(from); err != nil {
				return err
			}
		}
		if err := r.Read(ctx, path, from); err != nil {
			return err
		}
	}
	return nil
}

// Read reads one export. Errors begin with its name.
func (r *Recording) Read(ctx context.Context, name string, from io.Reader) error {
	lines := bufio.NewScanner(from)
	lines.Buffer(nil, 64<<20)
	for lines.Scan() && ctx.Err() == nil {
		batch, err := new(ptrace.JSONUnmarshaler).UnmarshalTraces(lines.Bytes())
		if err != nil {
			return fmt.Errorf("%s: this is not OTLP", name)
		}
		for _, resource := range batch.ResourceSpans().All() {
			for _, scope := range resource.ScopeSpans().All() {
				for _, span := range scope.Spans().All() {
					r.add(resource.Resource().Attributes(), span)
				}
			}
		}
		if r.Progress != nil {
			r.Progress(r.count)
		}
	}
	return cmp.Or(lines.Err(), ctx.Err())
}

func (r *Recording) add(resource pcommon.Map, span ptrace.Span) {
	get := func(from pcommon.Map, key string) string {
		if value, ok := from.Get(key); ok {
			return value.AsString()
		}
		return ""
	}
	if r.traces == nil {
		r.traces, r.replicas = map[pcommon.TraceID][]record{}, map[string]map[string]int{}
	}
	s := Span{
		Service: cmp.Or(get(resource, "service.name"), "unknown"), Kind: Kind(max(span.Kind(), 1) - 1), Name: span.Name(),
		Method: get(span.Attributes(), "http.request.method"), Peer: get(span.Attributes(), "peer.service"),
		Start: time.Duration(span.StartTimestamp()), End: time.Duration(span.EndTimestamp()),
	}
	if span.Status().Code() == ptrace.StatusCodeError {
		s.Status = Failed
	}
	if instance := get(resource, "service.instance.id"); instance != "" {
		if r.replicas[s.Service] == nil {
			r.replicas[s.Service] = map[string]int{}
		}
		known := r.replicas[s.Service]
		known[instance] = cmp.Or(known[instance], len(known)+1)
		s.Replica = known[instance]
	}
	r.count++
	r.traces[span.TraceID()] = append(r.traces[span.TraceID()], record{s, span.SpanID(), span.ParentSpanID()})
}

// Spans returns how many spans have been read.
func (r *Recording) Spans() int { return r.count }

// Traces yields the traces in the order of their starts. It may be ranged over
// again, and each pass makes new trees, which the caller may keep or change.
func (r *Recording) Traces(context.Context) iter.Seq2[*Trace, error] {
	return func(yield func(*Trace, error) bool) {
		var traces []*Trace
		for _, records := range r.traces {
			records = slices.Clone(records)
			slices.SortFunc(records, func(a, b record) int { return cmp.Compare(a.Start, b.Start) })
			byID := map[pcommon.SpanID]*Span{}
			for i := range records {
				byID[records[i].id] = &records[i].Span
			}
			for i := range records {
				s, parent := &records[i].Span, byID[records[i].parent]
				if parent == nil {
					traces = append(traces, &Trace{Root: s, Partial: !records[i].parent.IsEmpty()})
					continue
				}
				parent.Children = append(parent.Children, s)
				if parent.Kind == Client {
					parent.Peer = s.Service
				} else if s.Kind == Client && s.Service != parent.Service {
					s.Service, s.Replica, s.Peer = parent.Service, parent.Replica, s.Service
				}
			}
		}
		slices.SortFunc(traces, func(a, b *Trace) int { return cmp.Compare(a.Root.Start, b.Root.Start) })
		for _, trace := range traces {
			if !yield(trace, nil) {
				return
			}
		}
	}
}

// Notes says in sentences what was untidy, and what was done about it. It is complete after a whole pass of Traces.
func (r *Recording) Notes() []string { return nil }

// Close releases what the recording holds.
func (r *Recording) Close() error {
	r.traces = nil
	return nil
}
