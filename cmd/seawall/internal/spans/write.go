package spans

import (
	"context"
	"encoding/binary"
	"errors"
	"io"
	"math/rand/v2"
	"net/http"
	"strconv"
	"time"

	"go.opentelemetry.io/collector/pdata/pcommon"
	"go.opentelemetry.io/collector/pdata/ptrace"

	"github.com/seawall-go/seawall/internal/sim/model"
	"github.com/seawall-go/seawall/internal/sim/result"
	"github.com/seawall-go/seawall/internal/sim/scenario"
	"github.com/seawall-go/seawall/internal/sim/virtualnet"
)

// An Encoding is one of the two in which the collector's file exporter writes OTLP.
type Encoding int

// Protobuf is several times as fast to write and to read.
const (
	JSONLines Encoding = iota // a request on each line
	Protobuf                  // each request after its length, in four bytes
)

// Simulate runs s, which must have passed its Check, and writes its traces.
func Simulate(ctx context.Context, s *scenario.Scenario, seed uint64, to io.Writer, encoding Encoding) (result.Run, error) {
	w := NewWriter(to, encoding, seed)
	run, err := virtualnet.RunTraced(ctx, s, seed, func(time.Duration) {}, w.Write)
	if err != nil {
		return run, err
	}
	return run, w.Flush()
}

// batchSize is that of the OpenTelemetry SDKs.
const batchSize = 512

// runsBegin is the date of every run, so that a seed gives the same file each time.
var runsBegin = time.Date(2025, time.January, 1, 12, 0, 0, 0, time.UTC)

// A Writer writes the simulator's spans as OTLP, with the attributes that an
// OpenTelemetry SDK would give them and no others.
type Writer struct {
	to       io.Writer
	encoding Encoding
	seed     uint64

	batch     ptrace.Traces
	size      int
	processes map[simulatedProcess]ptrace.SpanSlice // in the batch
	err       error
}

type simulatedProcess struct {
	service string
	replica int
}

// NewWriter returns a writer whose ids follow from seed.
func NewWriter(to io.Writer, encoding Encoding, seed uint64) *Writer {
	return &Writer{to: to, encoding: encoding, seed: seed, batch: ptrace.NewTraces(), processes: map[simulatedProcess]ptrace.SpanSlice{}}
}

// Write adds a span. Flush reports its errors.
func (w *Writer) Write(s model.Span) {
	span := w.spansOf(simulatedProcess{s.Service, s.Replica}).AppendEmpty()
	var trace pcommon.TraceID
	high, low := w.id(^s.Trace), w.id(s.Trace)
	copy(trace[copy(trace[:], high[:]):], low[:])
	span.SetTraceID(trace)
	span.SetSpanID(w.id(s.ID))
	if s.Parent != 0 {
		span.SetParentSpanID(w.id(s.Parent))
	}
	span.SetStartTimestamp(pcommon.NewTimestampFromTime(runsBegin.Add(s.Start)))
	span.SetEndTimestamp(pcommon.NewTimestampFromTime(runsBegin.Add(s.End)))
	switch s.Kind {
	case model.ServerSpan:
		describeRequest(span, s)
	case model.ClientSpan:
		describeCall(span, s)
	case model.ProducerSpan:
		describeMessage(span, s, ptrace.SpanKindProducer, "send")
	case model.ConsumerSpan:
		describeMessage(span, s, ptrace.SpanKindConsumer, "process")
	}
	if w.size++; w.size == batchSize {
		w.err = w.Flush()
	}
}

func (w *Writer) id(n uint64) (id pcommon.SpanID) {
	binary.BigEndian.PutUint64(id[:], rand.NewPCG(w.seed, n).Uint64())
	return id
}

func (w *Writer) spansOf(p simulatedProcess) ptrace.SpanSlice {
	list, known := w.processes[p]
	if !known {
		resource := w.batch.ResourceSpans().AppendEmpty()
		resource.Resource().Attributes().PutStr("service.name", p.service)
		resource.Resource().Attributes().PutStr("service.instance.id", p.service+"-"+strconv.Itoa(p.replica))
		scope := resource.ScopeSpans().AppendEmpty()
		scope.Scope().SetName("seawall/sim")
		list = scope.Spans()
		w.processes[p] = list
	}
	return list
}

// Flush writes the spans that wait, and returns the writer's first error.
func (w *Writer) Flush() error {
	batch, size := w.batch, w.size
	w.batch, w.size = ptrace.NewTraces(), 0
	clear(w.processes)
	if w.err != nil || size == 0 {
		return w.err
	}
	var data []byte
	if w.encoding == Protobuf {
		data, w.err = new(ptrace.ProtoMarshaler).MarshalTraces(batch)
		data = append(binary.BigEndian.AppendUint32(nil, uint32(len(data))), data...)
	} else {
		data, w.err = new(ptrace.JSONMarshaler).MarshalTraces(batch)
		data = append(data, '\n')
	}
	if w.err == nil {
		_, w.err = w.to.Write(data)
	}
	return w.err
}

func describeRequest(span ptrace.Span, s model.Span) {
	span.SetKind(ptrace.SpanKindServer)
	span.SetName(s.Method)
	attributes := span.Attributes()
	attributes.PutStr("http.request.method", s.Method)
	attributes.PutStr("url.path", s.Path)
	if s.Route != "" {
		span.SetName(s.Method + " " + s.Route)
		attributes.PutStr("http.route", s.Route)
	}
	describeReply(span, s, http.StatusInternalServerError)
}

func describeCall(span ptrace.Span, s model.Span) {
	span.SetKind(ptrace.SpanKindClient)
	span.SetName(s.Method)
	attributes := span.Attributes()
	attributes.PutStr("http.request.method", s.Method)
	attributes.PutStr("server.address", s.To)
	attributes.PutStr("url.full", "http://"+s.To+s.Path)
	if s.Resends > 0 {
		attributes.PutInt("http.request.resend_count", int64(s.Resends))
	}
	switch f := s.Failure; {
	case f == nil:
		describeReply(span, s, http.StatusBadRequest)
	case errors.Is(f, context.DeadlineExceeded):
		describeError(span, "context.deadlineExceededError", "context deadline exceeded")
	case errors.Is(f, context.Canceled):
		describeError(span, "*errors.errorString", "context canceled")
	case f.Cause == "down" && f.Service == s.To:
		describeError(span, "*net.OpError", "connection refused")
	default:
		describeReply(span, s, http.StatusBadRequest)
	}
}

// describeReply gives the span its HTTP status, which is an error from leastError up.
func describeReply(span ptrace.Span, s model.Span, leastError int) {
	code := http.StatusInternalServerError
	switch f := s.Failure; {
	case f == nil:
		code = http.StatusOK
	case f.Outcome == result.TimedOut:
		code = http.StatusGatewayTimeout
	case f.Cause == "rate_limited" && f.Service == s.To:
		code = http.StatusTooManyRequests
	case f.Outcome == result.Refused:
		code = http.StatusServiceUnavailable
	}
	span.Attributes().PutInt("http.response.status_code", int64(code))
	if code >= leastError {
		describeError(span, strconv.Itoa(code), "")
	}
}

// describeMessage names the topic after the service that consumes it, and its route.
func describeMessage(span ptrace.Span, s model.Span, kind ptrace.SpanKind, operation string) {
	topic := s.To
	if s.Path != "/" {
		topic += s.Path
	}
	span.SetKind(kind)
	span.SetName(operation + " " + topic)
	span.Attributes().PutStr("messaging.system", "queue")
	span.Attributes().PutStr("messaging.operation.type", operation)
	span.Attributes().PutStr("messaging.destination.name", topic)
	if s.Failure != nil {
		describeError(span, "_OTHER", "")
	}
}

func describeError(span ptrace.Span, kind, message string) {
	span.Attributes().PutStr("error.type", kind)
	span.Status().SetCode(ptrace.StatusCodeError)
	span.Status().SetMessage(message)
}
