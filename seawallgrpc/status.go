package seawallgrpc

import (
	"errors"
	"time"

	"google.golang.org/genproto/googleapis/rpc/errdetails"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	"github.com/seawall-go/seawall"
	"github.com/seawall-go/seawall/internal/adapter/problem"
	"github.com/seawall-go/seawall/internal/adapter/rpc"
)

// OutcomeOf is the usual judge of a status. Unknown, DeadlineExceeded, Internal,
// Unavailable and DataLoss are failures, ResourceExhausted and Canceled are
// ignored, and any other code is a success, since the dependency answered.
func OutcomeOf(s *status.Status) seawall.Outcome { return rpc.Code(s.Code()).Outcome() }

func codeOf(p problem.Problem) codes.Code { return codes.Code(rpc.CodeOf(p)) }

// retryInfo returns the delay that a status asks for in its details, or zero.
func retryInfo(s *status.Status) time.Duration {
	for _, detail := range s.Proto().GetDetails() {
		if info := new(errdetails.RetryInfo); detail.UnmarshalTo(info) == nil {
			return max(info.GetRetryDelay().AsDuration(), 0)
		}
	}
	return 0
}

// A statusError is an error in which package status finds a status.
type statusError interface {
	error
	GRPCStatus() *status.Status
}

// statusOf is [status.Convert], but a wrapper that adds no text, such as a mark,
// leaves the message as it was.
func statusOf(err error) *status.Status {
	if inner, ok := errors.AsType[statusError](err); ok && inner.Error() == err.Error() {
		err = inner
	}
	return status.Convert(err)
}

// A guardError is a guard's error with the status that it amounts to.
type guardError struct {
	error
	status *status.Status
}

func (e *guardError) Unwrap() error              { return e.error }
func (e *guardError) GRPCStatus() *status.Status { return e.status }

// callError returns what the caller gets for a guard's error: gRPC's own, if the
// guard had nothing to add to that, and otherwise one that serves both
// [status.FromError] and [errors.Is].
func callError(err error) error {
	if failed, bare := err.(*attemptError); bare { //nolint:errorlint // The top is what matters.
		return failed.error
	}
	code := codeOf(problem.Of(err))
	// The server's status is a better answer than the refusal to ask again.
	if failed, ok := errors.AsType[*attemptError](err); ok && code != codes.Canceled && code != codes.DeadlineExceeded {
		return &guardError{err, statusOf(failed.error)}
	}
	return &guardError{err, status.New(code, err.Error())}
}
