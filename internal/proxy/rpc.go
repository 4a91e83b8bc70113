package proxy

import (
	"errors"
	"io"
	"net/http"
	"slices"
	"time"

	"github.com/seawall-go/seawall/internal/adapter/httpserver"
	"github.com/seawall-go/seawall/internal/adapter/problem"
	"github.com/seawall-go/seawall/internal/adapter/rpc"
	"github.com/seawall-go/seawall/internal/call/deadline"
	"github.com/seawall-go/seawall/internal/call/hints"
	"github.com/seawall-go/seawall/internal/env"
)

// A call is what an exchange has to know if its request is an RPC.
type call struct {
	protocol rpc.Protocol
	unary    bool
	arrived  time.Time
	due      time.Time // the deadline that the latest upstream was told, if any
	passed   bool      // the response has gone on to the client
	messaged bool      // a message of the response has come
	// status is the HTTP status that means how the latest attempt has ended, once its own status has come.
	status int
}

func (s *site) callOf(w http.ResponseWriter, r *http.Request) call {
	c := call{protocol: rpc.ProtocolOf(r)}
	if c.protocol != rpc.None {
		c.unary = c.protocol == rpc.ConnectUnary || s.unary.Has(r.URL.Path) || slices.Contains(s.config.GRPC.Unary, "/")
		c.arrived = time.Now().Add(-httpserver.SinceArrival(w))
	}
	return c
}

// shortenTimeout tells an upstream what is left of the client's deadline. The proxy's own timeouts end
// at the response's headers, and an upstream would apply them to a whole stream. Nothing on the wire
// tells a stream from a unary call, so they count only for methods that are known to be unary.
func (x *exchange) shortenTimeout(h http.Header) {
	var told hints.Call
	asked, ok := x.call.protocol.Timeout(h)
	told.Shorten(asked-time.Since(x.call.arrived), ok)
	if x.call.unary && !x.attempt.IsStream() {
		if end, ok := x.attempt.Deadline(); ok {
			told.Shorten(time.Until(end), true)
		}
		// These limits start afresh when the request's body ends.
		for _, work := range [...]deadline.Work{x.pace.gate, x.attempt} {
			if work != nil && !work.Limits().Settings().DryRun {
				told.Shorten(work.Limits().Length(), true)
			}
		}
	}
	if x.call.due = (time.Time{}); told.HasLeft {
		x.call.protocol.SetTimeout(h, told.Left)
		x.call.due = time.Now().Add(told.Left)
	}
}

// expireIfDue makes a timeout of an attempt that its upstream has given up at the deadline which it
// was told. The attempt's own limit may start later, and is lifted by the response's headers.
func (x *exchange) expireIfDue() {
	limits := x.attempt.Limits()
	if x.call.due.IsZero() || time.Now().Before(x.call.due) || x.route.Hurried || limits.Settings().DryRun {
		return
	}
	now := limits.Env().Now()
	limits.Move(now, func(_, silence env.Instant) (_, _ env.Instant) { return now, silence })
}

// outlastedItsTime reports whether a time limit has ended a stream that had begun to answer.
// That is how a subscription with no news ends, so it says nothing against the upstream.
func (x *exchange) outlastedItsTime() bool {
	return x.call.messaged && !x.call.unary && x.attempt.Err() != nil
}

func (relay) Messaged(attempt deadline.Work) {
	x := exchangeOf(attempt)
	x.call.messaged = true
	x.route.Messaged()
}

// Ended judges the upstream by the status of an RPC, as it does by that of any other response.
func (relay) Ended(attempt deadline.Work, code rpc.Code, advice hints.Advice) {
	x := exchangeOf(attempt)
	x.pace.pause()
	x.entry.Ended(code)
	if x.call.status = code.HTTPStatus(); x.call.passed && x.site.leavesToUpstream(x.call.status) {
		x.noAnswer()
	}
	if code == rpc.DeadlineExceeded {
		if x.expireIfDue(); x.route.Hurried { // An impatient client proves nothing.
			return
		}
	}
	x.route.Replied(x.call.status, "the RPC status "+code.String(), advice)
	x.route.Completed()
}

// A grpcBody ends a gRPC response that breaks with a status. A reset would reach the client
// as Internal, which it takes for a bug, and not for a reason to call again.
type grpcBody struct {
	io.ReadCloser
	resp *http.Response
}

func (b grpcBody) Read(p []byte) (int, error) {
	n, err := b.ReadCloser.Read(p)
	if errors.Is(err, io.EOF) {
		dropSafe(b.resp.Trailer)
	} else if err != nil && !hints.Outlasts(b.resp.Request.Context()) { // The work for a key must be recorded as interrupted.
		x := exchangeOf(b.resp.Request.Context())
		if x.pace.pause(); x.pace.refusal != nil {
			err = x.pace.refusal
			hints.Report(x, err)
		}
		b.resp.Trailer = http.Header{}
		rpc.SetStatus(b.resp.Trailer, problem.Of(err))
		err = io.EOF
	}
	return n, err
}
