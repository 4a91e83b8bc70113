package retry

import (
	"context"
	"fmt"
	"time"

	"github.com/seawall-go/seawall"
	"github.com/seawall-go/seawall/internal/call/hints"
	"github.com/seawall-go/seawall/internal/call/verdict"
	"github.com/seawall-go/seawall/internal/env"
)

// A call holds the rules on whether one more attempt is made, for retries and
// hedges alike, and the history from which the final error is written.
type call struct {
	retrier    *Retrier
	config     *Config
	ctx        context.Context
	began      env.Instant
	once       bool // the verb says that the work must not run twice
	repeatable bool // work that began may be repeated
	first      int  // the number of the first attempt
	attempts   int  // started so far
	backoff    backoff
	races      backoff // the waits after lost races, each of which is for an attempt that does not count

	last   *verdict.Verdict
	real   error // the last error that came from the dependency
	ran    bool  // some attempt may have had an effect
	failed bool  // some attempt was a failure
	final  bool  // some attempt forbade another
	spent  bool  // this call, or a layer below, has had its retries
	judged bool  // the attempts return verdicts, so the caller expects one
}

// begin starts the history of a call whose first attempt has been started.
func (r *Retrier) begin(ctx context.Context, began env.Instant, repeatable bool) call {
	first := hints.Attempt(ctx)
	return call{retrier: r, config: r.config.Load(), ctx: ctx, began: began, once: !repeatable, repeatable: repeatable && first == 1, first: first, attempts: 1}
}

func (c *call) record(err error) {
	v, judged := err.(*verdict.Verdict) //nolint:errorlint // A Verdict is never wrapped.
	if !judged {
		v = verdict.Of(c.ctx, err, nil)
		if cause := c.ctx.Err(); cause != nil && v.Outcome() != seawall.Success {
			v.EndedHere(verdict.Because(cause, err)).Excuse().Restrict(verdict.Never)
		}
	}
	c.last, c.judged = v, judged
	if !v.Local() {
		c.real = v.Err
	}
	if v.Outcome() == seawall.Success {
		c.retrier.budget.earn(c.retrier.env.Now())
	}
	c.ran = c.ran || v.MayHaveRun()
	c.failed = c.failed || v.Outcome() == seawall.Failure
	c.final = c.final || v.Final() && (!v.Local() || v.MayHaveRun()) // A hedge's refusal binds no other attempt.
	c.spent = c.spent || v.Repeat() == verdict.Spent
}

// backOff decides whether the last failure is retried, and after how long.
func (c *call) backOff() (time.Duration, bool) {
	v, e := c.last, c.retrier.env
	if v.Repeat() == verdict.AtOnce && !c.final {
		c.report(seawall.Event{Kind: seawall.Retried, Err: v.Err})
		return 0, true
	}
	if c.final || v.Final() || c.config.Off || c.config.Attempts == 1 || !c.repeatable && v.MayHaveRun() {
		return 0, false
	}
	latest := e.Deadline(c.ctx)
	if v.Until != 0 {
		latest = min(latest, v.Until)
	}
	if v.Repeat() == verdict.Soon {
		return c.raceAgain(latest)
	}
	// From here on the failure is this layer's to retry. If it will not, nor should those above.
	dryRun := v.Repeat() == verdict.Rehearsed
	c.spent = !dryRun
	delay := c.backoff.next(c.config, e.Float64(), v.Delay)
	if c.attempts-c.races.waits >= c.config.Attempts || e.Now().Add(delay) >= latest {
		return 0, false
	}
	ok := c.spend(seawall.Event{Kind: seawall.Retried, Duration: delay, Err: v.Err, DryRun: dryRun})
	return delay, ok && !dryRun
}

// A race is over when its winner commits, so the waits start far below those for an outage.
var raceWaits = Config{Base: 4 * time.Millisecond, Cap: 500 * time.Millisecond, Jitter: FullJitter}

// mostRaces lasts about as long as the default total timeout.
const mostRaces = 100

// raceAgain is backOff after a lost race.
func (c *call) raceAgain(latest env.Instant) (time.Duration, bool) {
	e := c.retrier.env
	delay := c.races.next(&raceWaits, e.Float64(), c.last.Delay)
	if c.spent = c.races.waits > mostRaces || e.Now().Add(delay) >= latest; c.spent {
		return 0, false
	}
	c.report(seawall.Event{Kind: seawall.Retried, Duration: delay, Err: c.last.Err})
	return delay, true
}

// spend draws one more attempt from the budget, and reports it as e.
func (c *call) spend(e seawall.Event) bool {
	r := c.retrier
	ok := r.budget.spend(r.env.Now(), c.began, &c.config.Budget)
	if !ok {
		e.Kind, e.Duration = seawall.OverBudget, 0
	}
	c.report(e)
	return ok
}

// report counts the decision on the next attempt, and tells the observers.
func (c *call) report(e seawall.Event) {
	r := c.retrier
	switch e.Kind {
	case seawall.OverBudget:
		r.overBudget.Add(1)
	case seawall.Hedged:
		r.hedged.Add(1)
	default:
		r.retried.Add(1)
	}
	e.Attempt = c.first + c.attempts
	r.observers.Emit(c.ctx, e)
}

// mayOverlap reports whether a hedge may start, budget aside.
func (c *call) mayOverlap() bool {
	return c.repeatable && !c.final && !c.config.Off && c.attempts < c.config.Attempts
}

// notBefore returns when the dependency is willing to see another attempt.
func (c *call) notBefore() env.Instant { return c.retrier.env.Now().Add(c.last.Delay) }

func (c *call) nextAttempt(ctx context.Context) context.Context {
	c.attempts++
	return hints.WithAttempt(ctx, c.first+c.attempts-1)
}

// failure returns the call's error. Interruption is the error of its context, if
// that is what ended it.
func (c *call) failure(interruption error) error {
	err, outcome := c.last.Err, c.last.Outcome()
	switch {
	case interruption != nil:
		err, outcome = verdict.Because(interruption, err), seawall.Ignored
	case c.failed && outcome == seawall.Ignored && c.ctx.Err() == nil:
		outcome = seawall.Failure
	}
	if c.last.Local() && c.real != nil {
		err = fmt.Errorf("%w; before that: %w", err, c.real)
	}
	if c.spent && outcome != seawall.Success {
		hints.Spend(c.ctx)
	}
	if c.once && c.ran && outcome != seawall.Success {
		verdict.Doubt(c.ctx, err)
	}
	if err = verdict.Report(err, !c.ran); c.judged {
		return c.last.For(err, outcome)
	}
	return err
}
