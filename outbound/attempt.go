package outbound

import (
	"sync"

	"github.com/seawall-go/seawall"
	"github.com/seawall-go/seawall/breaker"
	"github.com/seawall-go/seawall/bulkhead"
	"github.com/seawall-go/seawall/internal/call/deadline"
	"github.com/seawall-go/seawall/internal/call/hints"
	"github.com/seawall-go/seawall/internal/call/job"
	"github.com/seawall-go/seawall/internal/call/sizing"
	"github.com/seawall-go/seawall/internal/call/verdict"
	"github.com/seawall-go/seawall/internal/env"
	"github.com/seawall-go/seawall/internal/hidden"
)

// An attempt is one run of a call's function. Unless it is kept, it stays on the
// stack, and its context is all that a call allocates.
type attempt struct {
	*deadline.Context
	plan
	start    env.Instant      // of the run, after any wait
	outcome  seawall.Outcome  // a failure until it is judged, as after a panic
	slot     bulkhead.Permit  // of the bulkhead, or among the streams
	place    *bulkhead.Permit // among the streams, if it has traded its slot for one
	ticket   sizing.Ticket
	probe    breaker.Permit
	stream   bool
	overflow bool // it is a stream, with a slot of the bulkhead for its place
	awaited  bool // the stream's opening is no answer
	ended    bool
	inJob    bool
	mu       sync.Mutex // orders becoming a stream and ending
}

// prepare readies a zero attempt, with a zero context that admit will start.
func (c *call) prepare(a *attempt, limits *deadline.Context) {
	// Field by field, since a copy of the whole plan would wait for the stores that have just made it.
	a.guard, a.settings, a.request, a.began, a.repeatable = c.guard, c.settings, c.request, c.began, c.repeatable
	a.Context, a.start, a.outcome, a.stream = limits, c.began, seawall.Failure, c.request.Stream
	if c.tried {
		a.start = c.guard.env.Now()
	}
	c.tried = true
}

// limit returns the time that the run has: its own, or what is left of the call's.
func (a *attempt) limit() deadline.Limit {
	own := deadline.After(a.start, deadline.Attempt, a.guard.timeout.AttemptTimeout())
	if total := a.total(); total.End < own.End {
		return total
	}
	return own
}

// Restart implements [deadline.Opening].
func (a *attempt) Restart() {
	waited := a.start
	if a.start = a.guard.env.Now(); a.stream {
		a.Listen()
	} else if !a.Replace(a.start, a.limit()) {
		a.start = waited
	}
}

// judge sets the outcome of a run that ended with err, and returns the verdict.
func (a *attempt) judge(err error) error {
	g, weight := a.guard, a.ticket.Weight()
	if err == nil && weight == 0 { // Reading the clock is the dearest part of a call.
		a.outcome, a.ticket = seawall.Success, sizing.Ticket{}
		return nil
	}
	now := g.env.Now()
	var v *verdict.Verdict
	var timedOut *seawall.TimeoutError
	if err == nil {
		a.outcome = seawall.Success
	} else {
		v = a.verdict(err)
		if v.Outcome() != seawall.Success {
			timedOut = a.blame(v)
		}
		a.outcome = v.Outcome()
	}
	if a.settings.DryRun && timedOut == nil {
		if timedOut = a.Overrun(now); timedOut != nil {
			a.outcome = seawall.Failure // as the breaker would have heard it
			hints.Spare(a.Parent(), timedOut)
		}
	}
	a.answered(now, v)
	if !a.stream {
		took := now.Sub(a.start)
		if a.outcome == seawall.Success {
			g.latencies.AddMany(now, took, weight)
		}
		if a.outcome == seawall.Success || timedOut != nil && timedOut.Kind == seawall.AttemptTimeout {
			record := *hidden.Of(g.timeout)
			record(took)
		}
	}
	if timedOut != nil {
		g.emit(a.Parent(), seawall.Event{Kind: seawall.TimedOut, Err: timedOut})
	}
	if v == nil {
		return nil
	}
	return v
}

func (a *attempt) verdict(err error) *verdict.Verdict {
	var classify func(error) error
	if f := a.guard.hooks.classify.Load(); f != nil {
		classify = *f
	}
	v := verdict.Of(a.Parent(), err, classify)
	if a.NeverConnected(v.Err) {
		v.Unstarted()
	}
	if v.Until = a.total().End; a.settings.DryRun {
		v.Rehearse()
	}
	if a.inJob {
		job.Of(a.Parent()).Attempted(&a.guard.dependency, v)
	}
	if !v.Conflict {
		a.guard.hold(a.Parent(), v.Delay)
	}
	return v
}

// blame amends v if the run was cut short, and returns the timeout if one did it.
func (a *attempt) blame(v *verdict.Verdict) *seawall.TimeoutError {
	cut := a.Explain(a.start, v.Err)
	if cut == nil {
		return nil
	}
	v.EndedHere(cut)
	t, _ := cut.(*seawall.TimeoutError) //nolint:errorlint // One further down is another policy's.
	if t == nil || t.Kind == seawall.CallerTimeout {
		v.Restrict(verdict.Never)
	} else if t.Kind == seawall.BulkheadTimeout {
		v.Restrict(verdict.Never)     // A retry would keep the worker that the cut was to free.
		a.probe.Done(seawall.Ignored) // Calls are cut many at a time, which would look like a streak.
	}
	if t == nil || a.Blame(t, a.start, &a.guard.latencies.Rolling, min(a.settings.Timeout.Attempt, a.settings.Timeout.Total)) != seawall.Failure {
		v.Excuse()
	}
	return t
}

// keep readies an attempt to outlive its function, which returned err with a
// result that the caller is to have.
func (a *attempt) keep(err error) error {
	var v *verdict.Verdict
	if err == nil {
		a.outcome = seawall.Success
	} else {
		v = a.verdict(err)
		if !a.settings.DryRun {
			v.Restrict(verdict.Never)
		}
		a.outcome, err = v.Outcome(), v
	}
	a.answered(a.guard.env.Now(), v)
	switch {
	case a.awaited:
	case a.stream: // The dependency has answered, and a probe must not last as long as a stream.
		a.probe.Done(a.outcome)
	case a.settings.Breaker.Slow > 0: // From here on, the caller sets the pace.
		a.probe.Took(a.guard.env.Now().Sub(a.start))
	}
	return err
}

// done ends a kept attempt, and its call.
func (a *attempt) done(err error) {
	a.mu.Lock()
	ended := a.ended
	a.ended = true
	a.mu.Unlock()
	if ended {
		return
	}
	defer func() {
		a.release()
		a.finished(a.Parent(), a.outcome, err, a.stream)
	}()
	if a.awaited && a.guard.env.Now().Sub(a.start) > a.settings.Timeout.Attempt {
		a.probe.Done(seawall.Ignored) // Many quiet streams end with one connection, and that is one failure at most.
	}
	if a.outcome != seawall.Success {
		// The result itself was a failure, however its reading went.
		a.guard.env.Now() // for the permits
	} else if v, ok := a.judge(err).(*verdict.Verdict); ok { //nolint:errorlint // A Verdict is never wrapped.
		err = v.Err
	}
}

// abandon ends a kept attempt whose result nobody wants.
func (a *attempt) abandon() {
	a.outcome = seawall.Ignored
	a.release()
}

// release ends an attempt that an adapter has been given.
func (a *attempt) release() {
	a.Cancel()
	if a.overflow {
		a.guard.overflow.Add(-1)
	} else if a.place != nil {
		a.place.Done(a.outcome)
	}
	a.slot.Done(a.outcome)
	a.dropTicket()
	a.probe.Done(a.outcome) // last, because it may call an observer
}

// releaseUnshared ends an attempt that only its own goroutine has seen.
func (a *attempt) releaseUnshared() {
	a.Cancel()
	hidden.Of(a.guard.bulkhead).Done(&a.slot)
	a.dropTicket()
	hidden.Of(a.guard.breaker).Done(&a.probe, a.outcome)
}
