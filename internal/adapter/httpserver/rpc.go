package httpserver

import (
	"cmp"
	"context"
	"errors"
	"net/http"
	"strconv"
	"strings"
	"time"

	"github.com/seawall-go/seawall"
	"github.com/seawall-go/seawall/internal/adapter/header"
	"github.com/seawall-go/seawall/internal/adapter/judge"
	"github.com/seawall-go/seawall/internal/adapter/problem"
	"github.com/seawall-go/seawall/internal/adapter/rpc"
	"github.com/seawall-go/seawall/internal/call/hints"
	"github.com/seawall-go/seawall/internal/call/verdict"
)

// A call is what a response has to know if its request is an RPC.
type call struct {
	protocol rpc.Protocol
	kind     string // the request's content type
	arrived  time.Time
	retried  bool // by gRPC's own policy

	problem *problem.Problem // that Seawall has spelt, in place of an answer of the handler's
	// Once the response has begun, it has either a scanner or an HTTP status that says how the call ends.
	scanner *rpc.Scanner
	status  int
}

// callOf returns nil if r is no RPC.
func callOf(r *http.Request) *call {
	protocol := rpc.ProtocolOf(r)
	if protocol == rpc.None {
		return nil
	}
	return &call{protocol: protocol, kind: header.First(r.Header, "Content-Type"), arrived: time.Now(), retried: r.Header[rpc.RetriedField.HTTP] != nil}
}

// SinceArrival returns how long ago the RPC that w answers came to the gate. It is zero on an exempt route.
func SinceArrival(w http.ResponseWriter) time.Duration {
	if gated, ok := unwrapTo[*response](w); ok && gated.call != nil {
		return time.Since(gated.call.arrived)
	}
	return 0
}

// Report notes that the handler of ctx ends its RPC because of err, and returns the answer that it is to give.
func Report(ctx context.Context, err error) problem.Problem {
	if errors.Is(err, context.Canceled) && ctx.Err() == nil {
		err = errFailed // Something else was cancelled, and the client is still waiting.
	}
	hints.Report(ctx, err)
	return problemOf(err)
}

// meaning returns the HTTP status that means what a response's status and headers say so far.
func (w *response) meaning(status int) int {
	if w.call != nil && w.call.protocol.Frames(status, w.Header()) {
		if code, early := rpc.CodeIn(w.Header()); early {
			return code.HTTPStatus()
		}
	}
	return status
}

// beginCall is the part of begin that is for an RPC.
func (w *response) beginCall(status int) {
	c, h := w.call, w.Header()
	c.scanner, c.status = nil, w.meaning(status)
	_, early := rpc.CodeIn(h)
	switch {
	case c.problem != nil:
		c.status = rpc.CodeOf(*c.problem).HTTPStatus()
	case !early && c.protocol.Frames(status, h):
		c.scanner = rpc.NewScanner(h)
		if w.exchange.Reported() != nil { // So the call is about to fail, and a last frame cannot be added to.
			w.explain(problemOf(w.exchange.Reported()).Status, "")
		} else if advice := w.advice(); advice != "" {
			h.Set(header.Retry.HTTP, string(advice))
		}
		return
	}
	w.explain(c.status, "")
}

// end follows the handler. It returns the response's status or, for an RPC, the one that means how the call has ended.
func (w *response) end() (status int) {
	if w.call == nil || w.hijacked != nil {
		return w.status
	}
	c, h := w.call, w.Header()
	if _, early := rpc.CodeIn(h); early && w.status == 0 {
		w.WriteHeader(http.StatusOK)
	}
	if status = c.status; c.scanner != nil {
		status = c.scanner.End(takeTrailers(h)).Code.HTTPStatus()
	}
	if err := w.exchange.Reported(); err != nil && status >= http.StatusBadRequest && w.err == nil {
		w.err, w.exchange.Began = err, !verdict.Unstarted(err)
	}
	if c.scanner != nil && c.protocol == rpc.GRPC {
		w.explain(status, http.TrailerPrefix)
	}
	return status
}

// takeTrailers returns the status that a handler has left in h, whether or not it has declared that
// trailer. It removes a word that no work began, which holds for one hop.
func takeTrailers(h http.Header) http.Header {
	trailer := http.Header{}
	for key, values := range h {
		switch name := strings.TrimPrefix(key, http.TrailerPrefix); {
		case strings.EqualFold(name, rpc.StatusField.HTTP) && len(values) > 0:
			trailer[rpc.StatusField.HTTP] = values
		case strings.EqualFold(name, header.Retry.HTTP) && rpc.Advice(values) == hints.Safe:
			delete(h, key)
		}
	}
	return trailer
}

// explain adds the reason, the advice and the pushback of a call that ends as status means. The prefix makes them trailers.
func (w *response) explain(status int, prefix string) {
	set := func(name, value string) {
		if value != "" {
			w.Header()[prefix+name] = []string{value}
		}
	}
	var p problem.Problem
	switch err := w.exchange.Reported(); {
	case status < http.StatusBadRequest:
		return
	case w.call.problem != nil:
		p = *w.call.problem
	case err != nil:
		p = problemOf(err)
	}
	var advice hints.Advice
	if outcomeOfCall(status) != seawall.Success {
		advice = w.advice()
	}
	set(rpc.ReasonField.HTTP, p.Reason)
	set(header.Retry.HTTP, string(advice))
	set(rpc.PushbackField.HTTP, rpc.PushbackFor(p.RetryAfter, advice))
	if p.RetryAfter > 0 && prefix == "" {
		set("Retry-After", strconv.FormatInt(header.Ceil(p.RetryAfter, time.Second), 10))
	}
}

func (w *response) advice() hints.Advice {
	advice := w.exchange.Advice()
	if verdict.Unstarted(w.exchange.Reported()) {
		advice = cmp.Or(advice, hints.Safe)
	}
	if advice == hints.Safe && w.call.retried {
		return "" // A guard hears only of the last of gRPC's own tries, and an earlier one may have run.
	}
	return advice
}

func outcomeOfCall(status int) seawall.Outcome {
	if status == problem.StatusClientLeft {
		return rpc.Canceled.Outcome()
	}
	return judge.Status(status)
}

// callError returns the error that an RPC amounts to, if it ends as status means.
func (w *response) callError(status int) error {
	switch outcome := outcomeOfCall(status); {
	case w.err != nil && (outcome == seawall.Success) == (seawall.OutcomeOf(w.err) == seawall.Success):
		return w.err
	case outcome == seawall.Success:
		return w.cutoff.failure()
	case outcome == seawall.Failure:
		return errFailed
	case status == problem.StatusClientLeft:
		return context.Canceled
	}
	return &seawall.Rejection{Reason: seawall.ErrRateLimited}
}
