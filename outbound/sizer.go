package outbound

import (
	"context"
	"errors"
	"time"

	"github.com/seawall-go/seawall"
	"github.com/seawall-go/seawall/internal/call/deadline"
	"github.com/seawall-go/seawall/internal/call/hints"
	"github.com/seawall-go/seawall/internal/call/sizing"
	"github.com/seawall-go/seawall/internal/call/verdict"
	"github.com/seawall-go/seawall/internal/env"
)

// shortDeadline is the longest that shows a caller to be waiting, and not a job that limits each of its items.
const shortDeadline = 3 * time.Second

// askSizer gives back the attempt's slot, unless the sizer has room for it.
func (a *attempt) askSizer(ctx context.Context, inUse int) error {
	g := a.guard
	now, due := max(a.start, g.env.Recent()), g.env.Deadline(ctx)
	c := sizing.Call{
		Slots: inUse, Left: min(a.limit().End, due).Sub(now),
		Serving: due.Sub(a.began) <= shortDeadline || inHandler(ctx),
	}
	if inUse > 0 && g.sizer.Admit(&a.ticket, now, c) {
		return nil
	}
	a.slot.Done(seawall.Ignored)
	return &seawall.Rejection{Reason: seawall.ErrFull}
}

// inHandler reports whether ctx is that of a request to a gate, or to a server that an adapter knows.
func inHandler(ctx context.Context) bool {
	limits := deadline.From(ctx)
	return limits != nil && (limits.Kind() == deadline.Request || limits.Kind() == deadline.Caller) || hints.Serving(ctx)
}

// answered notes what came of the run, mainly for the sizer. The verdict is nil if it returned no error.
func (a *attempt) answered(now env.Instant, v *verdict.Verdict) {
	if v != nil && a.outcome == seawall.Failure {
		a.guard.failures.offer(now, v.Err)
	}
	result := sizing.Failed
	switch {
	case a.outcome == seawall.Success:
		result = sizing.Succeeded
	case v == nil || !v.Local():
	case a.outcome == seawall.Failure:
		result = sizing.Unanswered
	default:
		result = sizing.Abandoned
	}
	a.guard.sizer.Done(&a.ticket, now, now.Sub(a.start), result)
}

// dropTicket is for an attempt that was never judged.
func (a *attempt) dropTicket() {
	if a.ticket != (sizing.Ticket{}) {
		a.guard.sizer.Done(&a.ticket, a.start, 0, sizing.Abandoned)
	}
}

func (g *Guard) resized(status sizing.Status) {
	e := seawall.Event{Kind: seawall.StateChanged, Pattern: "bulkhead", State: string(status.State)}
	if status.Reason != "" {
		e.Err = errors.New(status.Reason)
	}
	g.emit(context.Background(), e)
}
