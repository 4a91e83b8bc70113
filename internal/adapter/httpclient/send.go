package httpclient

import (
	"context"
	"crypto/tls"
	"errors"
	"maps"
	"net/http"
	"sync/atomic"

	"github.com/seawall-go/seawall/internal/adapter/header"
	"github.com/seawall-go/seawall/internal/adapter/httpsend"
	"github.com/seawall-go/seawall/internal/adapter/rpc"
	"github.com/seawall-go/seawall/internal/call/deadline"
	"github.com/seawall-go/seawall/internal/call/fault"
	"github.com/seawall-go/seawall/internal/call/hints"
	"github.com/seawall-go/seawall/internal/call/verdict"
	"github.com/seawall-go/seawall/internal/env"
	"github.com/seawall-go/seawall/internal/hidden"
)

// mostResends is for shared connections that a server keeps retiring. Each send can have an even
// chance of meeting one, so with the 7 of net/http, which also backs off, some calls would fail.
const mostResends = 20

// A sending is one attempt at a request.
type sending struct {
	call      *call
	work      deadline.Opening
	limits    *deadline.Context
	start     env.Instant
	bySilence bool // the request's body is timed by its silences alone
	relaxed   bool // and the fixed limit starts when it has been sent
	injected  bool // a fault has failed it, and no upstream is to blame
	wire      httpsend.Send
	upload    *upload // nil if there is no body, or it goes bare

	answered atomic.Bool

	resp   *http.Response
	unread bool    // it is an error response that the caller is to have, with its body still to come
	frames *frames // its body, if it is that of an RPC whose status is still to come
	body   body
}

// send makes one attempt. An error comes as a verdict.
func (c *call) send(work deadline.Opening) (*sending, error) {
	if c.streams.likely(c.req) {
		err := work.ExpectStream()
		if err == nil && c.options.Relay != nil {
			err = c.options.Relay.ExpectStream(work)
		}
		if err != nil {
			return nil, verdict.Refusal(err)
		}
	}
	if c.options.Relay != nil {
		c.options.Relay.Begin(work)
	}
	// A fault would hold the body back, and with it the start of a relaxed limit.
	f := hidden.Of(c.guard).NextFault()
	return c.roundTrip(work, f, f == nil && c.relaysUpload && !work.Limits().Lifted())
}

func (c *call) roundTrip(work deadline.Opening, f *fault.Fault, relaxed bool) (*sending, error) {
	s := &sending{call: c, work: work, limits: work.Limits(), relaxed: relaxed}
	s.start = s.limits.Env().Recent()
	if relaxed {
		s.limits.Lift()
	}
	s.bySilence = s.limits.Lifted()
	req, err := s.request(work)
	if err != nil {
		return nil, verdict.Refusal(err)
	}
	s.wire.Attempt, s.wire.Fresh, s.wire.Idle = s, c.resends.Load() > 0, s.limits.Settings().Idle
	if f == nil {
		s.resp, err = c.sender.Send(&s.wire, req) //nolint:bodyclose // The caller, judge or Close does.
	} else {
		s.resp, err = s.sendUnder(f, req) //nolint:bodyclose // as above
	}
	s.answered.Store(true)
	if err != nil {
		v := s.unanswered(err.(*httpsend.Failure)) //nolint:errorlint // A sender gives no other.
		if c.options.Relay != nil && !s.injected && c.options.Relay.Failover(work, v) {
			s.limits.CountSend()
			return c.roundTrip(work, nil, relaxed)
		}
		return nil, v
	}
	return s, s.judge()
}

// request returns the attempt's own copy of the request.
func (s *sending) request(ctx context.Context) (*http.Request, error) {
	c := s.call
	req := c.req.WithContext(ctx)
	if req.Header = maps.Clone(req.Header); req.Header == nil {
		req.Header = make(http.Header)
	}
	var told hints.Call
	if !c.options.NoHints {
		told = hints.Of(ctx, s.limits.Env())
	}
	header.HTTP(req.Header).SetHints(told)
	if c.protocol != rpc.None && c.options.Relay == nil {
		s.setTimeout(req.Header)
	}

	if c.hasBody() {
		var err error
		if req.Body, err = c.body(s); err != nil {
			return nil, err
		}
	}
	return req, nil
}

// Connecting implements [httpsend.Attempt].
func (s *sending) Connecting() { s.limits.Connecting() }

// Connected implements [httpsend.Attempt].
func (s *sending) Connected() {
	if s.call.hasBody() {
		s.limits.Rest()
	} else {
		s.limits.Listen()
	}
}

// Resent implements [httpsend.Attempt].
func (s *sending) Resent() { s.limits.CountSend() }

// Stop implements [httpsend.Attempt].
func (s *sending) Stop() { s.limits.Cancel() }

// Uploaded implements [httpsend.Attempt].
func (s *sending) Uploaded() {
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
func (s *sending) unanswered(failure *httpsend.Failure) *verdict.Verdict {
	c := s.call
	v := verdict.Failure(failure.Err)
	switch failure.Kind {
	case httpsend.Unreachable:
		if _, badCertificate := errors.AsType[*tls.CertificateVerificationError](v.Unstarted().Err); badCertificate {
			v.Restrict(verdict.Never)
		}
	case httpsend.Shortage:
		v.Excuse().Unstarted()
	case httpsend.Malformed:
		v.Excuse().Restrict(verdict.Never)
	case httpsend.Withheld: // The user's own code had a fault, which may pass.
		v.Excuse()
	case httpsend.Stale, httpsend.Unprocessed:
		// Twice in one call is the dependency's doing, unless it could have no connection of its own.
		if n := c.resends.Add(1); n == 1 || failure.Crowded && n <= mostResends {
			v = verdict.Resend(failure.Err)
		}
		if failure.Kind == httpsend.Unprocessed {
			v.Unstarted()
		}
	}
	if failure.Kind == httpsend.Stale || failure.Kind == httpsend.Lost && !verdict.Unstarted(v.Err) {
		c.mayHaveRun()
	}
	if s.upload != nil && s.upload.atFault() {
		v.Excuse().Restrict(verdict.Never)
	}
	s.restrict(v)
	return v
}

// restrict forbids a repeat that would be unsafe, or for which there is no body.
func (s *sending) restrict(v *verdict.Verdict) {
	c := s.call
	safe := c.repeatable || !v.MayHaveRun() || verdict.Unstarted(v.Err)
	onlyCounted := s.limits.Settings().DryRun && v.Repeat() != verdict.AtOnce
	if v.Final() || !safe || !onlyCounted && !c.canResend() || c.options.Relay != nil && !c.options.Relay.CanResend(s.work) {
		v.Restrict(verdict.Never)
	}
}
