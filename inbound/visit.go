package inbound

import (
	"cmp"
	"context"
	"errors"

	"github.com/seawall-go/seawall"
	"github.com/seawall-go/seawall/bulkhead"
	"github.com/seawall-go/seawall/internal/call/deadline"
	"github.com/seawall-go/seawall/internal/call/hints"
	"github.com/seawall-go/seawall/internal/call/verdict"
	"github.com/seawall-go/seawall/internal/env"
	"github.com/seawall-go/seawall/shed"
)

// A visit is one request's way through the gate, and is the context of its handler.
type visit struct {
	deadline.Context
	route    *routeState
	label    string // the Route that it came with
	kind     string
	client   string
	exchange *hints.Exchange // nil unless an adapter brought it

	arrived, start env.Instant // at the gate, and in the handler
	rateLimit      *rateLimit  // the latest that it was held to
	slot           shed.Permit
	place          bulkhead.Permit // among the streams
	stream         bool
	overflow       bool // it is a stream with no place

	outcome seawall.Outcome // a failure until it is judged, as after a panic
	err     error
	// unserved means that a policy further in refused the work, as an open breaker
	// does. The client sees a failure, but the shedder has nothing to learn from it.
	unserved bool
	refusal  error // the gate's own latest
}

func (l *routeState) arrive(ctx context.Context, r *Request, x *hints.Exchange, keyed bool) *visit {
	now := l.gate.env.Now()
	v := &visit{
		route: l, label: r.Route, client: r.Client, kind: cmp.Or(r.Kind, r.Route), exchange: x,
		arrived: now, start: now, stream: l.stream || r.Stream, outcome: seawall.Failure,
	}
	limit := deadline.After(now, deadline.Request, l.timeout)
	// Keyed work that was cut short for its caller would have that failure replayed to the retry.
	outlasts := keyed && l.keeper != nil && ctx.Err() == nil
	limits := &l.limits
	if outlasts {
		if ctx = deadline.Detach(ctx); limits.DryRun { // Nothing else could end the work.
			limits = new(l.limits)
			limits.DryRun = false
		}
	}
	inherited := seawall.PriorityOf(ctx)
	priority := inherited
	if l.priority != seawall.Normal {
		priority = l.priority
	}
	if x != nil {
		x.Outlasts = outlasts || x.HasLeft && hints.Outlasts(ctx)
		if x.HasLeft && x.Left < l.timeout && (!x.Outlasts || x.Left <= 0 && !l.limits.DryRun) {
			limit = deadline.After(now, deadline.Caller, x.Left)
		}
		if x.HasPriority && (x.Trusted || x.Priority < priority) {
			priority = x.Priority
		}
	}
	if priority != inherited {
		ctx = seawall.WithPriority(ctx, priority)
	}
	v.Init(l.gate.env, ctx, limits, limit)
	return v
}

// Value implements [context.Context].
func (v *visit) Value(key any) any {
	if v.exchange != nil {
		if value := v.exchange.Value(key); value != nil {
			return value
		}
	}
	return v.Context.Value(key)
}

// judge sets the outcome of a handler that ended with err, and returns the caller's error.
func (v *visit) judge(err error) error {
	g := v.route.gate
	now := g.env.Now()
	v.outcome = seawall.OutcomeOf(err)
	var timedOut *seawall.TimeoutError
	neverRan := verdict.Unstarted(err) && !verdict.Echoes(v.Parent(), err)
	if v.outcome != seawall.Success {
		if cut := v.Explain(v.start, err); cut != nil {
			err, v.outcome = cut, seawall.Ignored
			if timedOut, _ = cut.(*seawall.TimeoutError); timedOut != nil { //nolint:errorlint // One further down is another policy's.
				v.outcome = v.Blame(timedOut, v.start, &g.latencies, v.route.timeout)
			}
		} else if r, ok := errors.AsType[*seawall.Rejection](err); ok {
			v.unserved = !errors.Is(r, v.refusal) && !errors.Is(r, seawall.ErrRateLimited)
		}
	}
	if v.route.limits.DryRun && timedOut == nil {
		if timedOut = v.Overrun(now); timedOut != nil {
			hints.Spare(v, timedOut)
		}
	}
	if v.outcome == seawall.Success && !v.stream {
		g.latencies.Add(now, now.Sub(v.start))
	}
	if timedOut != nil {
		v.emit(seawall.Event{Kind: seawall.TimedOut, Err: timedOut})
	}
	if err != nil {
		v.err = verdict.Report(err, neverRan)
	}
	return v.err
}

// turnAway returns the caller's error for a request that was refused, or whose
// context ended before it could run.
func (v *visit) turnAway(err error) error {
	v.outcome = seawall.Ignored
	if _, refused := errors.AsType[*seawall.Rejection](err); !refused {
		err = v.Explain(v.arrived, err)
		if t, ok := errors.AsType[*seawall.TimeoutError](err); ok {
			v.emit(seawall.Event{Kind: seawall.TimedOut, Err: t})
		}
	}
	v.err = verdict.Report(err, true)
	return v.err
}

func (v *visit) leave() {
	g := v.route.gate
	v.Cancel()
	if v.overflow {
		g.overflow.Add(-1)
	}
	v.place.Done(v.outcome)
	v.slot.Done(v.outcome)
	seen := v.outcome
	if v.unserved {
		seen = seawall.Failure
	}
	g.tally.Finished(seen)
	if g.observers.Any() {
		v.emit(seawall.Event{Kind: seawall.Finished, Outcome: seen, Duration: g.env.Now().Sub(v.arrived), Err: v.err, Stream: v.stream})
	}
}

func (v *visit) emit(e seawall.Event) {
	if e.Route = v.label; e.Kind == seawall.Refused {
		v.refusal = e.Err
	}
	e.DryRun = e.DryRun || v.route.limits.DryRun
	v.route.gate.emit(v.Parent(), e)
}
