// Package judge says what a reply means for the attempt that got it. HTTP, gRPC, the
// proxy and the simulator each read their replies, and all ask here.
package judge

import (
	"net/http"
	"time"

	"github.com/seawall-go/seawall"
	"github.com/seawall-go/seawall/internal/call/hints"
	"github.com/seawall-go/seawall/internal/call/verdict"
)

// Status is the usual outcome of a reply with an HTTP status.
func Status(status int) seawall.Outcome {
	switch {
	case status == http.StatusTooManyRequests:
		return seawall.Ignored
	case status == http.StatusRequestTimeout, status/100 == 5 && status != http.StatusNotImplemented:
		return seawall.Failure
	}
	return seawall.Success
}

// A Key is what an attempt has to do with an idempotency key.
type Key uint8

// The uses of a key.
const (
	NoKey       Key = iota
	KeySent         // for the first time in this call
	KeyRepeated     // after an attempt that may have run
)

// KeyOf returns the use of a key by a call of which some attempt may have begun.
func KeyOf(keyed, began bool) Key {
	switch {
	case !keyed:
		return NoKey
	case began:
		return KeyRepeated
	}
	return KeySent
}

// A Reply is what a server said, apart from how its protocol spells that.
type Reply struct {
	// Outcome is that of its status alone.
	Outcome seawall.Outcome
	// Conflict means that the status is HTTP's 409 or gRPC's Aborted.
	Conflict bool
	// RetryAfter is the wait that it asks for, if it Waits.
	RetryAfter time.Duration
	Waits      bool
	Advice     hints.Advice
	// LastWord means that asking again would only get the same, as with a replay.
	LastWord bool
}

// stillRunning reports whether an earlier request with the key is in flight, so that a
// later one will get its result. To a first attempt, a conflict with no wait is the work's own answer.
func (r Reply) stillRunning(key Key) bool {
	return r.Conflict && !r.LastWord && (key == KeyRepeated || key == KeySent && r.Waits)
}

// Verdict judges a reply that its caller reports as err.
func (r Reply) Verdict(err error, key Key) *verdict.Verdict {
	if r.Outcome == seawall.Success && !r.stillRunning(key) {
		return verdict.Answer(err)
	}
	v := verdict.Failure(err)
	if v.Delay, v.Conflict = r.RetryAfter, r.Conflict; r.Outcome != seawall.Failure || r.stillRunning(key) {
		v.Excuse()
	}
	switch r.Advice {
	case hints.Safe:
		v.Excuse().Unstarted()
	case hints.No:
		v.Restrict(verdict.Spent)
	}
	if r.LastWord {
		v.Restrict(verdict.Never)
	}
	return v
}

// Relayed amends the verdict on a reply for a proxy, which knows nothing of its upstream.
// An error response may be one broken route, so it says nothing to the breaker, and it
// goes to the client unless it was refused as safe to repeat.
func Relayed(v *verdict.Verdict) {
	if v.Excuse().MayHaveRun() {
		v.Restrict(verdict.Never)
	}
}
