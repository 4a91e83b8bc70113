package outbound

import (
	"context"

	"github.com/seawall-go/seawall"
	"github.com/seawall-go/seawall/internal/call/deadline"
	"github.com/seawall-go/seawall/internal/call/job"
	"github.com/seawall-go/seawall/internal/call/verdict"
	"github.com/seawall-go/seawall/internal/env"
)

// A plan is what the attempts of one call share. It never changes.
type plan struct {
	guard    *Guard
	settings *settings
	request  *Request
	began    env.Instant
	// repeatable work leaves nothing in doubt if it is cut short.
	repeatable bool
}

func (p *plan) total() deadline.Limit {
	return deadline.After(p.began, deadline.Total, p.settings.Timeout.Total)
}

// A call is one use of a verb. It belongs to one goroutine.
type call struct {
	plan
	ctx     context.Context
	tried   bool
	adapted bool            // an adapter makes it, and injects the faults itself
	outcome seawall.Outcome // a failure until it has a result, as after a panic
	err     error
	kept    bool // an attempt outlives the verb, and will end the call
}

func (c *call) begin(ctx context.Context, g *Guard, repeatable bool) {
	c.guard, c.settings, c.request, c.began = g, g.settings.Load(), requestOf(ctx), g.env.Now()
	c.ctx, c.repeatable, c.outcome = ctx, repeatable, seawall.Failure
}

// overlapping returns a copy of c for an attempt on another goroutine.
func (c *call) overlapping() *call { return &call{plan: c.plan, tried: true} }

// try is the life of one attempt.
func (c *call) try(ctx context.Context, fn func(context.Context) error) error {
	var a attempt
	c.prepare(&a, new(deadline.Context))
	defer a.releaseUnshared()
	if err := a.admit(ctx); err != nil {
		return err
	}
	if !c.adapted {
		if f := c.guard.hooks.faults.Next(); f != nil {
			return a.judge(runUnder(a.Context, f, fn))
		}
	}
	return a.judge(fn(a.Context))
}

// open is try for an attempt that lives on if the caller is to have its result. That
// may be so beside an error, as with an error response whose body is yet to be read.
func (c *call) open(ctx context.Context, fn func(deadline.Opening) (hasResult bool, err error)) (kept *attempt, err error) {
	both := new(struct {
		attempt attempt
		limits  deadline.Context
	})
	a := &both.attempt
	c.prepare(a, &both.limits)
	defer func() {
		if kept == nil {
			a.release()
		}
	}()
	if err := a.admit(ctx); err != nil {
		return nil, err
	}
	hasResult, err := fn(a)
	if hasResult {
		return a, a.keep(err)
	}
	return nil, a.judge(err)
}

// result takes the error that the retries ended with, and returns the caller's.
func (c *call) result(err error) error {
	switch v, judged := err.(*verdict.Verdict); { //nolint:errorlint // A Verdict is never wrapped.
	case err == nil:
		c.outcome = seawall.Success
	case judged:
		c.outcome, c.err = v.Outcome(), v.Err
	case c.ctx.Err() == context.DeadlineExceeded: // before the first attempt
		c.outcome, c.err = seawall.Ignored, &seawall.TimeoutError{Policy: c.settings.Name, Kind: seawall.CallerTimeout, Err: err}
	default:
		c.outcome, c.err = seawall.Ignored, err
	}
	return c.err
}

func (c *call) end() {
	if !c.kept {
		c.finished(c.ctx, c.outcome, c.err, c.request.Stream)
	}
}

func (p *plan) finished(ctx context.Context, outcome seawall.Outcome, err error, stream bool) {
	g := p.guard
	g.tally.Finished(outcome)
	if p.request != &ordinary {
		if j := job.Of(ctx); j != nil {
			j.Called(&g.dependency, outcome, err)
		}
	}
	if g.hooks.observers.Any() {
		g.emit(ctx, seawall.Event{Kind: seawall.Finished, Outcome: outcome, Duration: g.env.Now().Sub(p.began), Err: err, Stream: stream})
	}
}
