package seawall

import (
	"errors"
	"fmt"
	"time"
)

// The reasons for a [Rejection]. Match them with [errors.Is].
var (
	ErrOpen        = errors.New("the circuit breaker is open")
	ErrRateLimited = errors.New("the rate limit is reached")
	ErrFull        = errors.New("every slot is taken")
	ErrOverloaded  = errors.New("the service is overloaded")
)

// A Rejection is a policy's refusal to start a piece of work.
type Rejection struct {
	// Policy is the name of the guard or gate. It is empty for a pattern used alone.
	Policy string
	// Reason is ErrOpen, ErrRateLimited, ErrFull or ErrOverloaded.
	Reason error
	// RetryAfter is how long until another try may pass, or zero if nobody knows.
	RetryAfter time.Duration

	_ struct{}
}

func (r *Rejection) Error() string {
	text := fmt.Sprintf("%s%v", prefix(r.Policy), r.Reason)
	if r.RetryAfter > 0 {
		text += "; retry after " + max(r.RetryAfter, time.Millisecond).Round(time.Millisecond).String()
	}
	return text
}

// Unwrap returns the reason.
func (r *Rejection) Unwrap() error { return r.Reason }

func prefix(policy string) string {
	if policy == "" {
		return "seawall: "
	}
	return "seawall: " + policy + ": "
}
