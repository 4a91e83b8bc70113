package spans

import (
	"bytes"
	"encoding/base64"
	"encoding/binary"
	"encoding/hex"
	"errors"
	"fmt"
	"regexp"
	"time"

	"go.opentelemetry.io/collector/pdata/pcommon"
	"go.opentelemetry.io/collector/pdata/ptrace"
	"google.golang.org/protobuf/encoding/protowire"
)

// The libraries' own errors quote the input, which may be personal.
var (
	errOTLPSpan     = errors.New("it does not follow OTLP's schema for a span")
	errOTLPResource = errors.New("its resource does not follow OTLP's schema")
)

// request decodes a resource or a span, as the only thing in a request.
func (b *batch) request(f format, data []byte, isSpan bool) (ptrace.ResourceSpans, bool) {
	var all ptrace.Traces
	var err error
	if f == otlpJSON {
		before, after := `{"resourceSpans":[{"resource":`, `}]}`
		if isSpan {
			before, after = `{"resourceSpans":[{"scopeSpans":[{"spans":[`, `]}]}]}`
		}
		b.scratch = append(append(append(b.scratch[:0], before...), data...), after...)
		all, err = new(ptrace.JSONUnmarshaler).UnmarshalTraces(b.scratch)
	} else {
		path := []protowire.Number{resourceSpansField, resourceField}
		if isSpan {
			path = []protowire.Number{resourceSpansField, scopeSpansField, spansField}
		}
		b.scratch = append(appendHeaders(b.scratch[:0], path, len(data)), data...)
		all, err = new(ptrace.ProtoUnmarshaler).UnmarshalTraces(b.scratch)
	}
	if err != nil || all.ResourceSpans().Len() != 1 {
		return ptrace.ResourceSpans{}, false
	}
	only := all.ResourceSpans().At(0)
	return only, !isSpan || only.ScopeSpans().Len() == 1 && only.ScopeSpans().At(0).Spans().Len() == 1
}

// appendHeaders opens a field within a field, down to one of that size.
func appendHeaders(b []byte, path []protowire.Number, size int) []byte {
	for i, number := range path {
		length := size
		for range path[i+1:] {
			length = 1 + protowire.SizeBytes(length) // Each of these tags is one byte.
		}
		b = protowire.AppendVarint(protowire.AppendTag(b, number, protowire.BytesType), uint64(length))
	}
	return b
}

func (b *batch) decodeOTLP(data []byte, p piece) error {
	r := p.resource
	r.once.Do(func() {
		if len(r.data) == 0 {
			return
		}
		var a attributes
		if decoded, ok := b.request(p.format, r.data, false); ok {
			a.setAll(decoded.Resource().Attributes())
		} else {
			r.err = errOTLPResource
		}
		r.origin = a.origin()
	})
	if r.err != nil {
		return r.err
	}
	decoded, ok := b.request(p.format, data, true)
	if !ok && p.format == otlpJSON {
		data = withHexIDs(data)
		if decoded, ok = b.request(p.format, data, true); !ok && len(b.rejected) == 0 { // Only the first cause is shown.
			return b.blameField(data)
		}
	}
	if !ok {
		return errOTLPSpan
	}
	b.entries = append(b.entries, entryOf(decoded.ScopeSpans().At(0).Spans().At(0), r.origin))
	return nil
}

// blameField decodes each field of a span alone, to name the one at fault.
func (b *batch) blameField(span []byte) error {
	blame, s := errOTLPSpan, scannerOf(span)
	_ = s.fields(func(key []byte) error { // If its syntax is at fault, no field is.
		alone, err := s.value(fmt.Appendf(nil, `{"%s":`, key), largestSpan)
		if _, ok := b.request(otlpJSON, append(alone, '}'), true); !ok && err == nil {
			blame = fmt.Errorf("its field %s does not follow OTLP's schema", printable(cleanName(string(key))))
			return blame
		}
		return err
	})
	return blame
}

var base64ID = regexp.MustCompile(`[iI]d"\s*:\s*"([A-Za-z0-9+/]{11}=|[A-Za-z0-9+/]{22}==)"`)

// withHexIDs converts the ids that a general protobuf library writes, as in Tempo's answers.
func withHexIDs(span []byte) []byte {
	return base64ID.ReplaceAllFunc(span, func(field []byte) []byte {
		value := bytes.LastIndexByte(field[:len(field)-1], '"') + 1
		id, _ := base64.StdEncoding.AppendDecode(nil, field[value:len(field)-1]) // The pattern has checked it.
		return append(hex.AppendEncode(bytes.Clone(field[:value]), id), '"')
	})
}

func (a *attributes) setAll(all pcommon.Map) {
	for key, value := range all.All() {
		if s, known := slots[key]; known && value.Type() != pcommon.ValueTypeMap && value.Type() != pcommon.ValueTypeSlice {
			a.put(s, value.AsString())
		}
	}
}

func entryOf(span ptrace.Span, o origin) entry {
	e := entry{origin: o}
	e.trace = otlpTrace(span.TraceID())
	e.id, e.parent = otlpSpan(e.trace, span.SpanID()), otlpSpan(e.trace, span.ParentSpanID())
	e.start, e.end = instant(uint64(span.StartTimestamp()), time.Nanosecond), instant(uint64(span.EndTimestamp()), time.Nanosecond)
	if span.EndTimestamp() == 0 || span.StartTimestamp() == 0 && e.end > longestSpan {
		e.start = unknownTime
	}
	if kind := span.Kind(); kind >= ptrace.SpanKindServer && kind <= ptrace.SpanKindConsumer {
		e.kind = Server + Kind(kind-ptrace.SpanKindServer)
	}
	if e.kind == Consumer && e.parent == 0 && span.Links().Len() > 0 { // A batch's work goes to its first message.
		link := span.Links().At(0)
		if trace := otlpTrace(link.TraceID()); trace != 0 {
			e.linkedTrace, e.parent, e.flags = trace, otlpSpan(trace, link.SpanID()), linked
		}
	}
	var a attributes
	a.setAll(span.Attributes())
	a.set("w3c.tracestate", span.TraceState().AsRaw())
	failed := span.Status().Code() == ptrace.StatusCodeError
	if failed {
		for _, event := range span.Events().All() {
			if event.Name() == "exception" {
				a.setAll(event.Attributes())
			}
		}
		a.values[errorTextField] += " " + span.Status().Message()
	}
	a.describe(&e, span.Name(), failed)
	return e
}

func otlpTrace(id pcommon.TraceID) uint64 {
	return traceKey(binary.BigEndian.Uint64(id[:8]), binary.BigEndian.Uint64(id[8:]))
}

func otlpSpan(trace uint64, id pcommon.SpanID) uint64 {
	return spanKey(trace, binary.BigEndian.Uint64(id[:]))
}
