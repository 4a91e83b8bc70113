package seawallgrpc

import (
	"cmp"
	"context"
	"errors"
	"time"

	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/metadata"
	"google.golang.org/grpc/status"

	"github.com/seawall-go/seawall"
	"github.com/seawall-go/seawall/internal/adapter/header"
	"github.com/seawall-go/seawall/internal/adapter/problem"
	"github.com/seawall-go/seawall/internal/adapter/rpc"
	"github.com/seawall-go/seawall/internal/call/hints"
	"github.com/seawall-go/seawall/internal/call/verdict"
)

// An answer is how a call at a gate ends, if not with a reply. Interceptors further
// out get it as their error, and can still match its cause.
type answer struct {
	cause  error
	status *status.Status
	// Only the gate's own answers have these.
	reason     string
	retryAfter time.Duration
}

func (a *answer) Error() string              { return a.cause.Error() }
func (a *answer) Unwrap() error              { return a.cause }
func (a *answer) GRPCStatus() *status.Status { return a.status }

// refusal answers err in the gate's own name.
func refusal(err error) *answer { return answerWith(problem.Of(err), err) }

func answerWith(p problem.Problem, cause error) *answer {
	return &answer{cause, status.New(codeOf(p), p.Detail), p.Reason, p.RetryAfter}
}

// answerTo answers the error of a handler that was given work.
func answerTo(work context.Context, err error) *answer {
	a := &answer{cause: err, status: statusOf(err)}
	_, chosen := err.(statusError) //nolint:errorlint // A status at the top is the handler's own choice,
	_, guards := err.(*guardError) //nolint:errorlint // unless a guard put it there.
	if p := problem.Of(err); p != problem.Failed && (!chosen || guards) {
		if p.Status == problem.StatusClientLeft && work.Err() == nil {
			p = problem.Failed // Something else was cancelled, and the client is still waiting.
		}
		a = answerWith(p, err)
	}
	if errors.Is(work.Err(), context.DeadlineExceeded) && (OutcomeOf(a.status) == seawall.Failure || a.status.Code() == codes.Canceled) {
		return answerWith(problem.Of(context.DeadlineExceeded), err) // The handler is reporting our deadline.
	}
	return a
}

// forGate returns the cause, marked so that the gate gives it the outcome of the status.
func (a *answer) forGate() error {
	cause := a.cause
	if OutcomeOf(a.status) == seawall.Success {
		return seawall.Permanent(cause)
	}
	// Neither a dependency's answer nor a stray cancellation excuses another status.
	if seawall.OutcomeOf(cause) == seawall.Success || a.reason == problem.Failed.Reason && errors.Is(cause, context.Canceled) {
		cause = a.status.Err()
	}
	switch {
	case a.status.Code() == codes.Canceled:
		return verdict.Because(context.Canceled, cause)
	case a.status.Code() == codes.ResourceExhausted && a.reason == "":
		return verdict.Because(&seawall.Rejection{Reason: seawall.ErrRateLimited}, cause)
	}
	return cause
}

// trailer returns what the gate adds to the answer.
func (a *answer) trailer(v *visit) metadata.MD {
	md := metadata.MD{}
	if a.reason != "" {
		md.Set(rpc.ReasonField.GRPC, a.reason)
	}
	var advice hints.Advice
	if OutcomeOf(a.status) != seawall.Success {
		advice = v.exchange.Advice()
	}
	if advice == hints.Safe && v.fields.Values(rpc.RetriedField) != nil {
		advice = "" // A guard hears only of the last of gRPC's own tries, and an earlier one may have run.
	}
	// Even no advice is sent, since gRPC cannot take back a "safe" that the handler
	// has copied from another server.
	md.Set(header.Retry.GRPC, string(advice))
	if pushback := rpc.PushbackFor(cmp.Or(verdict.Delay(a.cause), a.retryAfter), advice); pushback != "" {
		md.Set(rpc.PushbackField.GRPC, pushback)
	}
	return md
}
