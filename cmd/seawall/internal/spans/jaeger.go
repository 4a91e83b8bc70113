package spans

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"strconv"
	"time"
)

// These are the parts of Jaeger's JSON that matter here. Jaeger keeps its own types internal.
type (
	jaegerExport struct {
		TraceID   string
		Spans     []json.RawMessage
		Processes map[string]jaegerProcess
	}
	jaegerProcess struct {
		ServiceName string
		Tags        []jaegerTag
	}
	jaegerSpan struct {
		TraceID, SpanID, ParentSpanID string
		OperationName, ProcessID      string
		Process                       *jaegerProcess
		References                    []struct{ RefType, TraceID, SpanID string }
		StartTime, Duration           json.Number // in microseconds
		Tags                          []jaegerTag
		Logs                          []struct{ Fields []jaegerTag }
	}
	jaegerTag struct {
		Key   string
		Value json.RawMessage
	}
)

func (b *batch) decodeJaeger(data []byte) error {
	var trace jaegerExport
	if err := json.Unmarshal(data, &trace); err != nil {
		return schemaError("Jaeger", err)
	}
	origins := map[string]origin{}
	for id, p := range trace.Processes {
		origins[id] = p.origin()
	}
	if len(trace.Spans) > mostTraceSpans {
		return fmt.Errorf("its trace has more than %d spans", mostTraceSpans)
	}
	for _, data := range trace.Spans {
		var span jaegerSpan
		if len(data) > largestSpan {
			b.rejected = append(b.rejected, errTooLarge)
		} else if err := json.Unmarshal(data, &span); err != nil {
			b.rejected = append(b.rejected, schemaError("Jaeger", err))
		} else {
			b.entries = append(b.entries, span.entry(trace.TraceID, origins[span.ProcessID]))
		}
	}
	return nil
}

// schemaError names the field at fault, and none of its value.
func schemaError(format string, err error) error {
	if wrong, ok := errors.AsType[*json.UnmarshalTypeError](err); ok && wrong.Field != "" {
		return fmt.Errorf("its %s is not of the type that %s gives it", cleanName(wrong.Field), format)
	}
	return fmt.Errorf("it does not follow %s's schema", format)
}

func (p *jaegerProcess) origin() origin {
	var a attributes
	a.set("service.name", p.ServiceName)
	a.setTags(p.Tags)
	return a.origin()
}

func (a *attributes) setTags(tags []jaegerTag) {
	for _, tag := range tags {
		if s, known := slots[tag.Key]; known {
			a.put(s, textOf(tag.Value))
		}
	}
}

// textOf returns a JSON string's text, or any other value as it is written.
func textOf(value json.RawMessage) (text string) {
	if json.Unmarshal(value, &text) != nil {
		return string(value)
	}
	return text
}

func (s *jaegerSpan) entry(traceID string, o origin) entry {
	e := entry{origin: o}
	if s.Process != nil {
		e.origin = s.Process.origin()
	}
	e.trace = jaegerID(cmp.Or(s.TraceID, traceID))
	e.id, e.parent = spanKey(e.trace, jaegerID(s.SpanID)), spanKey(e.trace, jaegerID(s.ParentSpanID))
	e.start, e.end = microseconds(s.StartTime), unknownTime
	if duration := microseconds(cmp.Or(s.Duration, "0")); duration >= 0 {
		e.end = instant(uint64(e.start+duration), time.Nanosecond)
	}
	var a attributes
	a.setTags(s.Tags)
	for _, log := range s.Logs {
		var said attributes
		said.setTags(log.Fields)
		a.values[errorTextField] += said.values[errorTypeField] + said.values[errorTextField]
		if len(a.values[errorTextField]) > 10*longestName {
			break
		}
	}
	a.describe(&e, s.OperationName, false)
	for _, r := range s.References { // A link of OpenTelemetry's is a FOLLOWS_FROM, and a parent comes before it.
		trace := cmp.Or(jaegerID(r.TraceID), e.trace)
		parent := spanKey(trace, jaegerID(r.SpanID))
		switch {
		case trace == e.trace && r.RefType != "FOLLOWS_FROM":
			e.parent, e.flags = parent, e.flags&^(follows|linked)
			return e
		case e.parent != 0:
		case trace == e.trace:
			e.parent, e.flags = parent, e.flags|follows
		case e.kind == Consumer:
			e.parent, e.linkedTrace, e.flags = parent, trace, e.flags|linked
		}
	}
	return e
}

// jaegerID gives a hexadecimal id the key that it has in the other formats. Jaeger drops leading zeros.
func jaegerID(id string) uint64 {
	if id == "" {
		return 0
	}
	cut := max(len(id)-16, 0)
	high, badHigh := strconv.ParseUint(cmp.Or(id[:cut], "0"), 16, 64)
	low, badLow := strconv.ParseUint(id[cut:], 16, 64)
	if badHigh != nil || badLow != nil {
		return hashOf(id)
	}
	return traceKey(high, low)
}

func microseconds(n json.Number) time.Duration {
	if whole, err := strconv.ParseUint(string(n), 10, 64); err == nil {
		return instant(whole, time.Microsecond)
	}
	if f, err := n.Float64(); err == nil && f >= 0 && f < float64(latest) {
		return instant(uint64(f), time.Microsecond)
	}
	return unknownTime
}
