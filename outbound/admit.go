package outbound

import (
	"context"
	"errors"

	"github.com/seawall-go/seawall"
	"github.com/seawall-go/seawall/bulkhead"
	"github.com/seawall-go/seawall/internal/call/hints"
	"github.com/seawall-go/seawall/internal/call/observe"
	"github.com/seawall-go/seawall/internal/call/sizing"
	"github.com/seawall-go/seawall/internal/call/verdict"
	"github.com/seawall-go/seawall/internal/hidden"
	"github.com/seawall-go/seawall/ratelimit"
)

// admit takes the attempt's permits and starts its clock, or returns the verdict
// on why it may not run.
func (a *attempt) admit(ctx context.Context) error {
	if a.request != &ordinary {
		ctx = a.enter(ctx)
	}
	var err error
	switch {
	case !a.settings.waits && !a.inJob, a.settings.DryRun:
		err = a.takePermits(ctx)
	case a.inJob:
		err = a.awaitForJob(ctx)
	default:
		err = a.awaitPermits(ctx)
	}
	a.Init(a.guard.env, ctx, &a.settings.limits, a.limit())
	if err != nil {
		if err = a.refused(err); err != nil {
			return a.unstarted(err)
		}
	}
	if a.start >= a.total().End && !a.settings.DryRun {
		return a.unstarted(context.DeadlineExceeded)
	}
	if a.stream {
		a.probe.Took(0)
		a.Lift()
	}
	if a.ticket.Watched() && a.repeatable && a.settings.cuts {
		a.guard.sizer.MayCut(&a.ticket, a.Context)
	}
	if sent := a.CountSend(); !a.settings.timesAll {
		a.guard.sizer.Sample(&a.ticket, sent)
	}
	return nil
}

// awaitPermits is takePermits for a guard whose stages may wait. A wait must leave
// time to run, or under steady overload every call would start just too late.
func (a *attempt) awaitPermits(ctx context.Context) error {
	e := a.guard.env
	left := min(a.total().End, e.Deadline(ctx)).Sub(a.start)
	usual, _ := a.guard.latencies.Get(a.start, 0.9)
	wait := e.WithDeadline(ctx, a.start.Add(left-min(2*usual, left/2)))
	defer wait.Cancel()
	err := a.takePermits(wait)
	a.start = max(a.start, e.Recent())
	if errors.Is(err, context.DeadlineExceeded) && ctx.Err() == nil {
		return &seawall.Rejection{Reason: seawall.ErrFull}
	}
	return err
}

// takePermits is the order of the stages.
func (a *attempt) takePermits(ctx context.Context) (err error) {
	// An open breaker first, so that a doomed call spends no token and waits in no queue.
	if err = hidden.Of(a.guard.breaker).Check(); err == nil {
		// The rate limit before the bulkhead, so that waiting for a token holds no slot.
		err = a.takeTokens(ctx)
	}
	if err != nil {
		return a.turnedAway(err)
	}
	// The quota after the rate limit, so that it counts a call when it is sent.
	if a.settings.quota != nil {
		return a.takeWithQuota(ctx)
	}
	if err = a.takeSlot(ctx); err != nil {
		return err
	}
	// The breaker's permit last, so that a probe never queues, and a refusal above
	// never counts against the dependency.
	return a.takeProbe()
}

func (a *attempt) takeProbe() error { return hidden.Of(a.guard.breaker).Acquire(&a.probe) }

// turnedAway notes an attempt that did not get as far as the bulkhead.
func (a *attempt) turnedAway(err error) error {
	if a.settings.sizes {
		a.guard.sizer.TurnedAway(a.start)
	}
	return err
}

func (a *attempt) takeTokens(ctx context.Context) error {
	dryRun := a.settings.RateLimit.DryRun
	delay, err := hidden.Of(a.guard.limiter).Take(ctx, ratelimit.Request{Cost: a.request.Cost, Wait: a.inJob}, !a.settings.DryRun && !dryRun)
	if err == nil && delay > 0 {
		a.guard.emit(ctx, seawall.Event{Kind: seawall.Delayed, Duration: delay, DryRun: dryRun})
	}
	if !dryRun {
		return err
	}
	if r, ok := errors.AsType[*seawall.Rejection](err); ok {
		a.report(ctx, r, err, true)
	}
	return nil
}

func (a *attempt) takeSlot(ctx context.Context) (err error) {
	g, r := a.guard, bulkhead.Request{Partition: a.request.Partition, Weight: a.request.Weight}
	switch {
	case a.stream:
		a.slot, err = g.streams.TryAcquire(bulkhead.Request{})
	case a.settings.sizes:
		if inUse := hidden.Of(g.bulkhead).Count(&a.slot, r.Weight); inUse == 0 || !g.sizer.AdmitQuickly(&a.ticket, inUse) {
			err = a.askSizer(ctx, inUse)
		}
	case a.settings.DryRun || a.settings.Bulkhead.MaxWait == 0:
		a.slot, err = g.bulkhead.TryAcquire(r)
	default:
		asked := g.env.Recent()
		a.slot, err = g.bulkhead.Acquire(ctx, r)
		if waited := g.env.Recent().Sub(asked); waited >= observe.LeastWait {
			g.emit(ctx, seawall.Event{Kind: seawall.Queued, Duration: waited})
		}
	}
	return err
}

// returnSlot undoes takeSlot.
func (a *attempt) returnSlot() {
	a.slot.Done(seawall.Ignored)
	a.dropTicket()
	a.slot, a.ticket = bulkhead.Permit{}, sizing.Ticket{}
}

// refused names and reports a pattern's refusal. It returns the error to act on,
// which in a dry run is none.
func (a *attempt) refused(err error) error {
	r, ok := errors.AsType[*seawall.Rejection](err)
	if !ok {
		return err
	}
	a.report(a.Parent(), r, err, a.settings.DryRun)
	if a.settings.DryRun {
		return nil
	}
	return r
}

// report names and reports r, which err holds.
func (a *attempt) report(ctx context.Context, r *seawall.Rejection, err error, dryRun bool) {
	r.Policy = a.settings.Name
	if a.noteRefusal(r, err, dryRun); dryRun {
		hints.Spare(ctx, r)
	}
	a.guard.emit(ctx, seawall.Event{Kind: seawall.Refused, Err: r, DryRun: dryRun})
}

// unstarted returns the verdict on an attempt that was refused, or whose context
// ended before it could run.
func (a *attempt) unstarted(err error) error {
	a.outcome = seawall.Ignored
	if _, refused := errors.AsType[*seawall.Rejection](err); !refused {
		err = a.Explain(a.began, err)
		if t, ok := errors.AsType[*seawall.TimeoutError](err); ok {
			a.guard.emit(a.Parent(), seawall.Event{Kind: seawall.TimedOut, Err: t})
		}
	}
	return verdict.Refusal(err)
}
