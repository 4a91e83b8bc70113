package outbound

import (
	"cmp"
	"errors"
	"fmt"
	"sync/atomic"
	"time"

	"github.com/seawall-go/seawall"
	"github.com/seawall-go/seawall/breaker"
	"github.com/seawall-go/seawall/internal/call/observe"
	"github.com/seawall-go/seawall/internal/env"
)

var errNoPlace = errors.New("as many streams are open as max_streams allows")

// Refusals returns the guard's recent refusals, the latest first.
func (a *adapterAPI) Refusals() []observe.Refusal { return a.guard.journal.Refusals(a.guard.env) }

// noteRefusal keeps r, which err holds, with its cause.
func (a *attempt) noteRefusal(r *seawall.Rejection, err error, dryRun bool) {
	j, now := &a.guard.journal, a.guard.env.Recent()
	var cause string
	switch reason := observe.ReasonOf(r); {
	case reason == observe.Open:
		cause = cmp.Or(j.Cause(now, "breaker"), seawall.ErrOpen.Error())
	case reason == observe.RateLimited:
		cause = cmp.Or(j.Cause(now, "quota"), "the calls have used up the guard's rate limit or quota")
	case a.stream || errors.Is(err, errNoPlace):
		cause = errNoPlace.Error()
	default:
		cause = cmp.Or(j.Cause(now, "bulkhead"), "the bulkhead has no free slot")
	}
	j.Refused(now, r, cause, "", "", dryRun)
}

// noteChange completes e, a change of state, with the guard's counts and with what has opened its breaker.
func (g *Guard) noteChange(e *seawall.Event) {
	now, sample := g.env.Now(), g.failures.text.Load()
	if e.Pattern == "breaker" && e.State == string(breaker.Open) && sample != nil && int64(now) < g.failures.due.Load() {
		e.Err = fmt.Errorf("%w; a recent error: %s", e.Err, *sample)
	}
	g.journal.Changed(now, e, g.tally.Counts())
}

// samplePeriod keeps an outage from paying for the text of every error.
const samplePeriod = 100 * time.Millisecond

// A failureSample is the text of a recent failure. The error itself may hold a whole response.
type failureSample struct {
	text atomic.Pointer[string]
	due  atomic.Int64 // an env.Instant
}

func (s *failureSample) offer(now env.Instant, err error) {
	if due := s.due.Load(); int64(now) >= due && s.due.CompareAndSwap(due, int64(now.Add(samplePeriod))) {
		s.text.Store(new(fmt.Sprintf("%.300v", err)))
	}
}
