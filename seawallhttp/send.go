package seawallhttp

import (
	"context"
	"crypto/tls"
	"errors"
	"maps"
	"net/http"
	"net/http/httptrace"
	"strings"
	"sync/atomic"

	"github.com/seawall-go/seawall"
	"github.com/seawall-go/seawall/internal/deadline"
	"github.com/seawall-go/seawall/internal/env"
	"github.com/seawall-go/seawall/internal/header"
	"github.com/seawall-go/seawall/internal/hints"
	"github.com/seawall-go/seawall/internal/verdict"
)

// A sending is one attempt at a request.
type sending struct {
	call      *call
	work      deadline.Work
	limits    *deadline.Context
	start     env.Instant
	bySilence bool // the request's body is timed by its silences alone
	relaxed   bool // and the fixed limit starts when it has been sent
	trace     httptrace.ClientTrace
	upload    *upload // nil if there is no body, or it goes bare

	asked, connected, answered atomic.Bool

	resp *http.Response
	body body
}

// send makes one attempt. An error comes as a verdict.
func (c *call) send(ctx context.Context) (*sending, error) {
	work := ctx.(deadline.Work)
	if c.options.Pool != nil {
		c.options.Pool.Begin(work)
	}
	return c.roundTrip(work, c.options.Relay && c.hasBody() && !work.Limits().Lifted())
}

func (c *call) roundTrip(work deadline.Work, relaxed bool) (*sending, error) {
	s := &sending{call: c, work: work, limits: work.Limits(), relaxed: relaxed}
	s.start = s.limits.Env().Recent()
	if relaxed {
		s.limits.Lift()
	}
	s.bySilence = s.limits.Lifted()
	req, err := s.request(work)
	if err != nil {
		return nil, &verdict.Verdict{Err: err, Outcome: seawall.Ignored, Final: true, Unstarted: true, Local: true}
	}
	s.resp, err = c.base.RoundTrip(req) //nolint:bodyclose // The caller, judge or discard does.
	s.answered.Store(true)
	if err != nil {
		v := s.unanswered(err)
		if c.options.Pool != nil && c.options.Pool.Failover(work, v) {
			return c.roundTrip(work, relaxed)
		}
		return nil, v
	}
	return s, s.judge()
}

// request returns the attempt's own copy of the request.
func (s *sending) request(ctx context.Context) (*http.Request, error) {
	c := s.call
	s.trace.GetConn, s.trace.GotConn = s.getConn, s.gotConn
	if c.hasBody() {
		s.trace.WroteRequest = s.wroteRequest
	}
	req := c.req.WithContext(httptrace.WithClientTrace(ctx, &s.trace))
	if req.Header = maps.Clone(req.Header); req.Header == nil {
		req.Header = make(http.Header)
	}
	var told hints.Call
	if !c.options.NoHints {
		told = hints.Of(ctx, s.limits.Env())
	}
	header.HTTP(req.Header).SetHints(told)

	if c.hasBody() {
		var err error
		if req.Body, err = c.body(s); err != nil {
			return nil, err
		}
	}
	if c.keyed() && (!c.repeatable || !s.limits.Settings().DryRun) {
		c.preventResends(req)
	}
	return req, nil
}

// preventResends keeps a keyed request the guard's to repeat. When a reused
// connection breaks, net/http would resend it once for each idle connection.
func (c *call) preventResends(req *http.Request) {
	if !c.direct {
		// This also stops the resends of requests that an HTTP/2 server turned away
		// unread, but the base may need to find the key.
		req.GetBody = nil
		return
	}
	for _, name := range keyHeaders { // net/http looks only for the canonical name.
		if values, ok := req.Header[name]; ok {
			delete(req.Header, name)
			req.Header[strings.ToLower(name)] = values
		}
	}
}

func (s *sending) getConn(string) {
	s.asked.Store(true)
	if !s.call.traced.Load() {
		s.call.traced.Store(true)
	}
	s.limits.Connecting()
}

func (s *sending) gotConn(httptrace.GotConnInfo) {
	s.connected.Store(true)
	if s.call.hasBody() {
		s.limits.Rest()
	} else {
		s.limits.Listen()
	}
}

func (s *sending) wroteRequest(httptrace.WroteRequestInfo) {
	switch {
	case s.answered.Load():
	case s.relaxed:
		s.limits.Rewind()
		if s.answered.Load() { // The response came in between, and is timed by silence.
			s.limits.Lift()
		}
	default:
		s.limits.Listen()
	}
}

// unanswered returns the verdict on an attempt that got no response.
func (s *sending) unanswered(err error) *verdict.Verdict {
	c := s.call
	v := &verdict.Verdict{Err: err, Outcome: seawall.Failure}
	// A base that reports neither step may have sent anything.
	v.Unstarted = s.asked.Load() && !s.connected.Load()
	_, badCertificate := errors.AsType[*tls.CertificateVerificationError](err)
	switch {
	case s.upload != nil && s.upload.atFault():
		v.Outcome, v.Final = seawall.Ignored, true
	case c.traced.Load() && !s.asked.Load() && !s.connected.Load():
		// It failed on this side: it is malformed, or the user's own code had a fault that may pass.
		v.Outcome, v.Final = seawall.Ignored, c.direct
	}
	v.Final = v.Final || badCertificate || !s.mayRepeat(v)
	return v
}

func (s *sending) mayRepeat(v *verdict.Verdict) bool {
	c := s.call
	return (c.repeatable || v.Unstarted || verdict.Unstarted(v.Err)) && (s.limits.Settings().DryRun || c.canResend())
}
