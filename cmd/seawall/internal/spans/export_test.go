package spans

import (
	"cmp"
	"encoding/json"
	"fmt"
	"strings"
	"time"

	"go.opentelemetry.io/collector/pdata/pcommon"
	"go.opentelemetry.io/collector/pdata/ptrace"
)

// A made span is one that a test writes, in any format. Its times are in milliseconds.
type made struct {
	trace, id, parent int // The trace defaults to 1.
	service           string
	kind              Kind
	name              string
	start, end        int
	tags              tags
	instance          string
	link              [2]int // a trace and a span
}

type tags = map[string]string

const madeAt = 1_700_000_000_000 // in milliseconds

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func asOTLP(spans ...made) ptrace.Traces {
	traceID := func(n int) pcommon.TraceID { return pcommon.TraceID{0: 7, 14: byte(n >> 8), 15: byte(n)} }
	spanID := func(n int) pcommon.SpanID { return pcommon.SpanID{6: byte(n >> 8), 7: byte(n)} }
	all := ptrace.NewTraces()
	for _, m := range spans {
		resource := all.ResourceSpans().AppendEmpty()
		resource.Resource().Attributes().PutStr("service.name", m.service)
		resource.Resource().Attributes().PutStr("service.instance.id", m.instance)
		span := resource.ScopeSpans().AppendEmpty().Spans().AppendEmpty()
		span.SetTraceID(traceID(cmp.Or(m.trace, 1)))
		span.SetSpanID(spanID(m.id))
		span.SetParentSpanID(spanID(m.parent))
		span.SetName(m.name)
		span.SetKind(ptrace.SpanKind(m.kind) + 1)
		span.SetStartTimestamp(pcommon.NewTimestampFromTime(time.UnixMilli(int64(madeAt + m.start))))
		span.SetEndTimestamp(pcommon.NewTimestampFromTime(time.UnixMilli(int64(madeAt + m.end))))
		for key, value := range m.tags {
			switch key {
			case "error":
				span.Status().SetCode(ptrace.StatusCodeError)
				span.Status().SetMessage(value)
			case "w3c.tracestate":
				span.TraceState().FromRaw(value)
			default:
				span.Attributes().PutStr(key, value)
			}
		}
		if m.link[0] != 0 {
			link := span.Links().AppendEmpty()
			link.SetTraceID(traceID(m.link[0]))
			link.SetSpanID(spanID(m.link[1]))
		}
	}
	return all
}

func asJSON(spans ...made) string {
	return string(must(new(ptrace.JSONMarshaler).MarshalTraces(asOTLP(spans...))))
}

func asProtobuf(spans ...made) string {
	return string(must(new(ptrace.ProtoMarshaler).MarshalTraces(asOTLP(spans...))))
}

type object = map[string]any

func hexTrace(n int) string { return fmt.Sprintf("07%030x", cmp.Or(n, 1)) }

func asZipkin(spans ...made) string {
	var list []object
	for _, m := range spans {
		span := object{
			"traceId": hexTrace(m.trace), "id": fmt.Sprintf("%016x", m.id), "name": m.name, "tags": m.tags,
			"timestamp": (madeAt + m.start) * 1000, "duration": (m.end - m.start) * 1000, "localEndpoint": object{"serviceName": m.service},
		}
		if m.parent != 0 {
			span["parentId"] = fmt.Sprintf("%016x", m.parent)
		}
		if m.kind != Internal {
			span["kind"] = strings.ToUpper(m.kind.String())
		}
		list = append(list, span)
	}
	return string(must(json.Marshal(list)))
}

// asJaeger drops the leading zeros of ids, as Jaeger does.
func asJaeger(spans ...made) string {
	var traces []object
	for _, m := range spans {
		trace := hexTrace(m.trace)[1:]
		list, references := []object{{"key": "span.kind", "value": m.kind.String()}}, []object{}
		for key, value := range m.tags {
			list = append(list, object{"key": key, "value": value})
		}
		if m.link[0] != 0 {
			references = append(references, object{"refType": "FOLLOWS_FROM", "traceID": hexTrace(m.link[0]), "spanID": fmt.Sprintf("%x", m.link[1])})
		}
		if m.parent != 0 {
			references = append(references, object{"refType": "CHILD_OF", "traceID": trace, "spanID": fmt.Sprintf("%x", m.parent)})
		}
		traces = append(traces, object{"traceID": trace, "processes": object{"p1": object{"serviceName": m.service}}, "spans": []object{{
			"traceID": trace, "spanID": fmt.Sprintf("%x", m.id), "operationName": m.name, "processID": "p1", "references": references,
			"startTime": (madeAt + m.start) * 1000, "duration": (m.end - m.start) * 1000, "tags": list,
		}}})
	}
	return string(must(json.Marshal(object{"data": traces, "total": 0, "errors": nil})))
}

// checkout is a tidy trace.
var checkout = []made{
	{id: 1, service: "web", kind: Server, name: "GET", end: 100, tags: tags{"http.method": "GET", "http.target": "/cart/8812?coupon=SECRET"}},
	{id: 2, parent: 1, service: "web", kind: Client, name: "price", start: 10, end: 60},
	{id: 3, parent: 2, service: "prices", kind: Server, name: "price", start: 12, end: 58, tags: tags{"error": "no price"}},
	{id: 4, parent: 3, service: "prices", kind: Client, name: "query", start: 20, end: 50, tags: tags{"db.system": "mysql", "db.statement": "select 1"}},
}

const checkoutOutline = `web server GET /cart/{id} 0-100
  web client price 10-60 to prices
    prices server price 12-58 failed
      prices client SELECT 20-50 to mysql
`
