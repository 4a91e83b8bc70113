package spans

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"strconv"
	"time"

	jsoniter "github.com/json-iterator/go"
)

// These are the parts of Jaeger's JSON that matter here. Jaeger keeps its own types internal.
type (
	jaegerProcess struct {
		ServiceName string      `json:"serviceName"`
		Tags        []jaegerTag `json:"tags"`
	}
	jaegerSpan struct {
		TraceID       string         `json:"traceID"`
		SpanID        string         `json:"spanID"`
		ParentSpanID  string         `json:"parentSpanID"`
		OperationName string         `json:"operationName"`
		ProcessID     string         `json:"processID"`
		Process       *jaegerProcess `json:"process"`
		StartTime     json.Number    `json:"startTime"` // in microseconds
		Duration      json.Number    `json:"duration"`
		Tags          []jaegerTag    `json:"tags"`
		References    []struct {
			RefType string `json:"refType"`
			TraceID string `json:"traceID"`
			SpanID  string `json:"spanID"`
		} `json:"references"`
		Logs []struct {
			Fields []jaegerTag `json:"fields"`
		} `json:"logs"`
	}
	jaegerTag struct {
		Key   string          `json:"key"`
		Value json.RawMessage `json:"value"`
	}
)

// jaegerJSON is the decoder that OTLP's library has. That of the standard library takes three times as long.
var jaegerJSON = jsoniter.Config{CaseSensitive: true, ObjectFieldMustBeSimpleString: true}.Froze()

var errJaeger = errors.New("it does not follow Jaeger's schema")

// decodeJaeger goes through a trace twice, since its processes come after its spans.
func (b *batch) decodeJaeger(trace []byte) error {
	var traceID string
	origins, s := map[string]origin{}, scannerOf(trace)
	err := s.fields(func(key []byte) error {
		switch string(key) {
		case "traceID":
			return decodeNext(s, &b.scratch, &traceID)
		case "processes":
			return s.fields(func(id []byte) error {
				var p jaegerProcess
				err := decodeNext(s, &b.scratch, &p)
				if len(origins) < mostTraceSpans {
					origins[string(id)] = p.origin()
				}
				return err
			})
		}
		return s.skip()
	})
	if err != nil {
		return errJaeger
	}
	spans, s := 0, scannerOf(trace)
	return s.fields(func(key []byte) error {
		if string(key) != "spans" {
			return s.skip()
		}
		return s.elements(func() error {
			if spans++; spans > mostTraceSpans {
				return fmt.Errorf("its trace has more than %d spans", mostTraceSpans)
			}
			var span jaegerSpan
			switch err := decodeNext(s, &b.scratch, &span); {
			case err == nil:
				b.entries = append(b.entries, span.entry(traceID, origins[span.ProcessID]))
			case errors.Is(err, errJaeger) || errors.Is(err, errTooLarge):
				b.rejected = append(b.rejected, err)
			default:
				return errJaeger
			}
			return nil
		})
	})
}

func decodeNext[T any](s *scanner, scratch *[]byte, into *T) (err error) {
	if *scratch, err = s.value((*scratch)[:0], largestSpan); err == nil && jaegerJSON.Unmarshal(*scratch, into) != nil {
		return errJaeger
	}
	return err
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
	value = bytes.TrimSpace(value)
	if len(value) >= 2 && value[0] == '"' && bytes.IndexByte(value, '\\') < 0 {
		return string(value[1 : len(value)-1])
	}
	if len(value) == 0 || value[0] != '"' || json.Unmarshal(value, &text) != nil {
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
