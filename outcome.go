package seawall

import (
	"context"
	"errors"
)

// An Outcome is what a piece of work says about the health of whoever did it.
type Outcome string

const (
	// Success means that an answer came, even if the answer was no.
	Success Outcome = "success"
	// Failure means that the work broke or took too long.
	Failure Outcome = "failure"
	// Ignored means that nothing was learnt, as when the caller left. It teaches
	// a breaker or a latency estimate nothing.
	Ignored Outcome = "ignored"
)

// OutcomeOf returns the outcome of work that ended with err, for ending a permit
// by hand. Nil and [Permanent] errors are successes. A cancellation, a [Rejection]
// and a [Blameless] error are ignored. Every other error is a failure.
func OutcomeOf(err error) Outcome {
	if err == nil {
		return Success
	}
	if isBlameless(err) {
		return Ignored
	}
	if _, ok := errors.AsType[*permanent](err); ok {
		return Success
	}
	if _, ok := errors.AsType[*Rejection](err); ok || errors.Is(err, context.Canceled) {
		return Ignored
	}
	return Failure
}
