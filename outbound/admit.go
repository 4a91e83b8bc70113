package outbound

import (
	"context"
	"errors"

	"github.com/seawall-go/seawall"
	"github.com/seawall-go/seawall/bulkhead"
	"github.com/seawall-go/seawall/internal/verdict"
	"github.com/seawall-go/seawall/ratelimit"
)

// admit takes the attempt's permits and starts its clock, or returns the verdict
// on why it may not run.
func (a *attempt) admit() error {
	if err := a.takePermits(); err != nil {
		if err = a.refused(err); err != nil {
			return a.unstarted(err)
		}
	}
	if a.settings.waits {
		a.start = max(a.start, a.guard.env.Recent())
		a.Set(a.start, a.limit())
	}
	if a.start >= a.total().End && !a.settings.DryRun {
		return a.unstarted(context.DeadlineExceeded)
	}
	if a.stream {
		a.probe.Untimed()
		a.Lift()
	}
	return nil
}

// takePermits is the order of the stages.
func (a *attempt) takePermits() (err error) {
	g := a.guard
	// An open breaker first, so that a doomed call spends no token and waits in no queue.
	if err = g.breaker.Check(); err != nil {
		return err
	}
	// The rate limit before the bulkhead, so that waiting for a token holds no slot.
	if err = a.takeTokens(); err != nil {
		return err
	}
	if a.slot, err = a.takeSlot(); err != nil {
		return err
	}
	// The breaker's permit last, so that a probe never queues, and a refusal above
	// never counts against the dependency.
	a.probe, err = g.breaker.Acquire()
	return err
}

func (a *attempt) takeTokens() error {
	take := (*ratelimit.Limiter).Acquire
	if a.settings.DryRun {
		take = (*ratelimit.Limiter).Reserve
	}
	quota, err := take(a.guard.limiter, a.Context, ratelimit.Request{Cost: a.request.Cost})
	if err == nil && quota.Delay > 0 {
		a.guard.emit(a.Parent(), seawall.Event{Kind: seawall.Delayed, Duration: quota.Delay})
	}
	return err
}

func (a *attempt) takeSlot() (bulkhead.Permit, error) {
	r := bulkhead.Request{Partition: a.request.Partition, Weight: a.request.Weight}
	switch {
	case a.stream:
		return a.guard.streams.TryAcquire(bulkhead.Request{})
	case a.settings.DryRun:
		return a.guard.bulkhead.TryAcquire(r)
	}
	return a.guard.bulkhead.Acquire(a.Context, r)
}

// refused names and reports a pattern's refusal. It returns the error to act on,
// which in a dry run is none.
func (a *attempt) refused(err error) error {
	r, ok := errors.AsType[*seawall.Rejection](err)
	if !ok {
		return err
	}
	r.Policy = a.settings.Name
	a.guard.emit(a.Parent(), seawall.Event{Kind: seawall.Refused, Err: r})
	if a.settings.DryRun {
		return nil
	}
	return r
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
	return &verdict.Verdict{Err: err, Outcome: seawall.Ignored, Final: true, Unstarted: true, Local: true}
}
