package deadline

import (
	"context"
	"errors"
	"time"

	"github.com/seawall-go/seawall"
	"github.com/seawall-go/seawall/internal/call/hints"
	"github.com/seawall-go/seawall/internal/call/verdict"
	"github.com/seawall-go/seawall/internal/container/quantile"
	"github.com/seawall-go/seawall/internal/env"
)

// Explain returns the error of work that began at start and ended with err, made
// to say what cut it short: a [*seawall.TimeoutError], or a match for
// [context.Canceled]. It returns nil if nothing did. Call it before Cancel.
func (c *Context) Explain(start env.Instant, err error) error {
	if handedOver(c.Times()) { // Only the adapter's own timer can have.
		if t, ok := errors.AsType[*seawall.TimeoutError](err); ok {
			return t
		}
		return nil
	}
	e := c.Env()
	if c.Ending() == env.Expired {
		t := c.own(err)
		if end, _ := c.Times(); c.state.Load()&cut != 0 {
			t.Kind, t.Limit = seawall.BulkheadTimeout, end.Sub(start)
		}
		return t
	}
	cause := c.Parent().Err()
	if cause == context.Canceled {
		return verdict.Because(cause, err)
	}
	// The caller's timer may be a little later than whatever else it has set off.
	if now := e.Now(); cause != nil || e.Deadline(c.Parent()) <= now {
		allowed := max(min(e.Deadline(c.Parent()), now).Sub(start), 0)
		return &seawall.TimeoutError{Policy: c.settings.Policy, Kind: seawall.CallerTimeout, Limit: allowed, Err: err}
	}
	return nil
}

// Overrun returns the limit that has run out by now, or nil. It serves dry runs,
// whose work is never cut short.
func (c *Context) Overrun(now env.Instant) *seawall.TimeoutError {
	if end, silence := c.Times(); now < min(end, silence) {
		return nil
	}
	return c.own(nil)
}

// Expiry returns the [*seawall.TimeoutError] of the limit of c that has ended it, or nil.
func (c *Context) Expiry() error {
	if c.Ending() != env.Expired || c.state.Load()&cut != 0 {
		return nil
	}
	return c.own(nil)
}

var kindNames = [...]seawall.TimeoutKind{
	Attempt: seawall.AttemptTimeout,
	Total:   seawall.TotalTimeout,
	Request: seawall.RequestTimeout,
	Caller:  seawall.CallerTimeout,
}

func (c *Context) own(err error) *seawall.TimeoutError {
	t := &seawall.TimeoutError{Policy: c.settings.Policy, Err: err}
	switch end, silence := c.Times(); {
	case end <= silence:
		t.Kind, t.Limit = kindNames[c.kind], c.length
	case c.state.Load()&connecting != 0:
		t.Kind, t.Limit = seawall.ConnectTimeout, c.settings.Connect
	default:
		t.Kind, t.Limit = seawall.ReadTimeout, c.settings.Read
	}
	return t
}

// Blame returns the outcome of work that began at start, and that t cut short.
// Usual is the time that its policy allows such work.
//
// It is a failure if the work had its usual time. If a caller's deadline or the
// end of a total left it less, it is one only if that was still far longer than
// recent successes needed, so that a healthy service cannot be made to look sick.
// Far longer is a twentieth of the usual time before the first success, and at
// least that for a deadline which an untrusted caller chose.
func (c *Context) Blame(t *seawall.TimeoutError, start env.Instant, successes *quantile.Rolling, usual time.Duration) seawall.Outcome {
	had := t.Limit
	switch end, _ := c.Times(); t.Kind {
	case seawall.CallerTimeout:
	case seawall.TotalTimeout:
		if had = end.Sub(start); had >= usual/2 {
			return seawall.Failure
		}
	default:
		return seawall.Failure
	}
	least := 50 * time.Millisecond // Below this, a pause of the machine is as likely a cause.
	p99, n := successes.At(0.99)
	if n == 0 || t.Kind == seawall.CallerTimeout && hints.TimedByUntrusted(c.Parent()) {
		least = max(least, usual/20)
	}
	if had >= max(4*p99, least) {
		return seawall.Failure
	}
	return seawall.Ignored
}
