package backends

import (
	"cmp"
	"context"
	"net/http"
	"net/url"
	"strconv"
	"strings"

	"go.opentelemetry.io/otel/attribute"
	"go.opentelemetry.io/otel/codes"
	"go.opentelemetry.io/otel/propagation"
	sdk "go.opentelemetry.io/otel/sdk/trace"
	"go.opentelemetry.io/otel/trace"

	"github.com/seawall-go/seawall/internal/adapter/problem"
	"github.com/seawall-go/seawall/internal/proxy/telemetry"
)

// A tracer makes spans by OpenTelemetry's semantic conventions for HTTP.
type tracer struct {
	provider   *sdk.TracerProvider
	queue      *spanQueue
	tracer     trace.Tracer
	propagates bool
}

// spans are those of one request.
type spans struct {
	owner           *tracer
	request         *telemetry.Request
	ctx             context.Context
	continued       bool // the trace is the client's
	server, attempt trace.Span
}

// Begin implements [telemetry.Tracer].
func (t *tracer) Begin(q *telemetry.Request, h http.Header) telemetry.Trace {
	s := &spans{owner: t, request: q, ctx: context.Background()}
	if t.propagates {
		s.ctx = propagation.TraceContext{}.Extract(s.ctx, propagation.HeaderCarrier(h))
		s.continued = trace.SpanContextFromContext(s.ctx).IsValid()
	}
	s.ctx, s.server = t.tracer.Start(s.ctx, s.name(), trace.WithSpanKind(trace.SpanKindServer), trace.WithTimestamp(q.Start))
	if c := s.server.SpanContext(); c.IsSampled() {
		q.TraceID = c.TraceID().String()
	}
	return s
}

// method has few values, whatever clients send.
func (s *spans) method() string {
	switch method := s.request.Method; method {
	case "GET", "HEAD", "POST", "PUT", "PATCH", "DELETE", "OPTIONS", "TRACE", "CONNECT", "QUERY":
		return method
	}
	return "_OTHER"
}

func (s *spans) name() string { return strings.Replace(s.method(), "_OTHER", "HTTP", 1) }

// BeginAttempt implements [telemetry.Trace].
func (s *spans) BeginAttempt(h http.Header) {
	q := s.request
	ctx, span := s.owner.tracer.Start(s.ctx, s.name(), trace.WithSpanKind(trace.SpanKindClient), trace.WithTimestamp(q.Start.Add(q.Last.Began)))
	if s.attempt = span; !s.owner.propagates {
		return
	}
	fields := propagation.MapCarrier{}
	propagation.TraceContext{}.Inject(ctx, fields)
	h.Set("Traceparent", fields["traceparent"])
	if !s.continued { // Otherwise it goes on as it came.
		h.Del("Tracestate")
	}
}

// EndAttempt implements [telemetry.Trace].
func (s *spans) EndAttempt() {
	if !s.attempt.IsRecording() {
		return
	}
	q, a := s.request, &s.request.Last
	var all attributes
	all.text("http.request.method", s.method())
	all.number("http.request.resend_count", q.Attempts-1)
	all.text("seawall.upstream", a.Upstream)
	if u, err := url.Parse(a.Upstream); err == nil {
		all.address(u)
		all.text("url.full", strings.Replace(u.Scheme, "h2c", "http", 1)+"://"+u.Host+strings.TrimSuffix(u.EscapedPath(), "/")+q.Path)
	}
	var reason string
	result := a.Result
	if a.Failed() {
		reason = problem.Of(a.Err).Reason
	} else {
		result.Err = nil
	}
	all.finish(s.attempt, &result, reason, http.StatusBadRequest)
	s.attempt.End(trace.WithTimestamp(q.Start.Add(a.Began + a.Duration)))
}

// End implements [telemetry.Trace].
func (s *spans) End() {
	if !s.server.IsRecording() {
		return
	}
	q := s.request
	var all attributes
	route := cmp.Or(q.Route, q.Backend)
	if i := strings.IndexByte(route, '/'); i >= 0 { // A match may begin with a method and a host.
		s.server.SetName(s.name() + " " + route[i:])
		all.text("http.route", route[i:])
	}
	scheme := "http"
	if q.Secure {
		scheme = "https"
	}
	all.text("http.request.method", s.method())
	all.text("url.scheme", scheme)
	all.text("url.path", q.Path)
	all.address(&url.URL{Host: q.Host})
	all.text("client.address", q.Client)
	all.text("user_agent.original", q.UserAgent)
	all.text("network.protocol.version", strings.Replace(strings.TrimPrefix(q.Protocol, "HTTP/"), "2.0", "2", 1))
	all.text("seawall.request_id", q.ID)
	all.text("seawall.backend", q.Backend)
	all.text("seawall.reason", q.Reason)
	all.text("seawall.refused_by", q.RefusedBy)
	if q.DryRun != nil {
		all.text("seawall.dry_run_reason", q.DryRun.Reason)
		all.text("seawall.dry_run_by", q.DryRun.By)
	}
	all.text("seawall.fallback", q.Fallback)
	result := q.Result
	if q.Fallback != "" || result.Meaning() < http.StatusInternalServerError && q.Reason != telemetry.CutShort {
		result.Err = nil // The server has not failed.
	}
	all.finish(s.server, &result, q.Reason, http.StatusInternalServerError)
	s.server.End(trace.WithTimestamp(q.Start.Add(q.Duration)))
}

// attributes leave out what is empty or zero.
type attributes []attribute.KeyValue

func (a *attributes) text(key attribute.Key, value string) {
	if value != "" {
		*a = append(*a, key.String(clean(value)))
	}
}

// clean makes a text fit for OTLP, where one that is not UTF-8 would lose its whole batch.
func clean(text string) string {
	return strings.Clone(strings.ToValidUTF8(telemetry.Cut(text), "\ufffd"))
}

func (a *attributes) number(key attribute.Key, value int) {
	if value != 0 {
		*a = append(*a, key.Int(value))
	}
}

func (a *attributes) address(u *url.URL) {
	port, _ := strconv.Atoi(u.Port()) // It may be missing.
	a.text("server.address", u.Hostname())
	a.number("server.port", port)
}

// finish gives span the attributes and the result, which is an error if it has one, or from the status least on.
func (a attributes) finish(span trace.Span, r *telemetry.Result, reason string, least int) {
	a.number("http.response.status_code", r.Status)
	status := strconv.Itoa(r.Status)
	if r.HasCode {
		a, status = append(a, attribute.Int("rpc.grpc.status_code", int(r.Code))), r.Code.String()
	}
	switch {
	case r.Err != nil:
		a.text("error.type", reason)
		span.SetStatus(codes.Error, clean(r.Err.Error()))
	case r.Meaning() >= least:
		a.text("error.type", status)
		span.SetStatus(codes.Error, "")
	}
	span.SetAttributes(a...)
}
