package model

import (
	"strings"
	"time"
)

// A Span is what a tracing library would record of one attempt, request or message.
// Users and background work leave none, and neither do proxies.
type Span struct {
	// Trace, ID and Parent count from 1. A trace has the ID of its first span, whose Parent is 0.
	Trace, ID, Parent uint64
	Kind              SpanKind
	Service           string
	Replica           int // from 1
	// To, Method and Path are the request's. Route is the pattern that matched, if any.
	To, Method, Path, Route string
	Resends                 int
	Start, End              time.Duration
	Failure                 *Failure // nil after a success
}

// A SpanKind is a span's part in a call.
type SpanKind int

// The kinds are OpenTelemetry's.
const (
	ServerSpan SpanKind = iota
	ClientSpan
	ProducerSpan
	ConsumerSpan
)

// beginSpan returns a span of parent's process. Parent may be nil.
func (sys *System) beginSpan(parent *Span, kind SpanKind, l *Link) *Span {
	id := sys.spans.Add(1)
	s := &Span{Trace: id, ID: id, Kind: kind, To: l.To, Method: l.Method, Path: l.Path, Start: sys.Now()}
	if parent != nil {
		s.Trace, s.Parent, s.Service, s.Replica = parent.Trace, parent.ID, parent.Service, parent.Replica
	}
	return s
}

// BeginAttempt makes the span of an attempt the parent of what from causes. Attempts count
// from 1. It returns nil if the attempt leaves no span.
func (l *Link) BeginAttempt(from *Origin, attempt int) *Span {
	if from.span == nil || from.span.Kind == ProducerSpan { // A broker delivers that.
		return nil
	}
	from.span = l.from.sys.beginSpan(from.span, ClientSpan, l)
	from.span.Resends = max(attempt-1, 0)
	return from.span
}

// BeginServing returns the span of r, which has just reached its replica, or nil if it leaves none.
func (r *Request) BeginServing() *Span {
	l, kind := r.Link, ServerSpan
	if l.from.sys.Spans == nil || l.background {
		return nil
	}
	if l.Async != nil {
		kind = ConsumerSpan
	}
	r.span = l.from.sys.beginSpan(r.span, kind, l)
	r.span.Service, r.span.Replica = l.To, r.Replica.number
	pattern := l.to.routes[l.Handler].Match
	if path := strings.IndexByte(pattern, '/'); path >= 0 {
		r.span.Route = pattern[path:]
	}
	return r.span
}

// EndSpan reports a span that l began, unless it is nil.
func (l *Link) EndSpan(s *Span, err error) {
	if s == nil {
		return
	}
	if s.End = l.from.sys.Now(); err != nil {
		s.Failure = Explain(err, l.To)
	}
	l.from.sys.Spans(*s)
}
