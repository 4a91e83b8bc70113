// Package job is one run of work for which nobody waits, such as a queue's message. It
// travels in the context, and the guards that the work calls tell it what they see.
package job

import (
	"context"
	"errors"
	"slices"
	"sync"
	"time"

	"github.com/seawall-go/seawall"
	"github.com/seawall-go/seawall/internal/call/verdict"
	"github.com/seawall-go/seawall/internal/env"
)

// mostDependencies bounds those that a job remembers.
const mostDependencies = 64

// A Dependency stands for one guard, or for the source of one cache. Only its address matters.
type Dependency struct{ _ byte }

// A Job is the context of the work. It must be ended with Cancel.
type Job struct {
	env.Context
	// These are set before the work begins. NoRetries keeps guards from repeating a failure.
	// Stumbled, which must not block, is told of the first attempt that fails before the Report.
	NoRetries bool
	Stumbled  func(*Dependency)

	mu      sync.Mutex
	waiting int           // calls that have stopped the clock
	left    time.Duration // on the stopped clock
	report  Report
}

// A Report is what the guards have said.
type Report struct {
	// Answered lists the dependencies whose calls succeeded.
	Answered []*Dependency
	// Failed, unless it is nil, is the last dependency whose call did not, with that call's Outcome and Err.
	Failed  *Dependency
	Outcome seawall.Outcome
	Err     error
	// NotBefore is when that dependency has asked to be called again.
	NotBefore env.Instant
}

// New returns a job that may work for timeout.
func New(e *env.Env, parent context.Context, timeout time.Duration) *Job {
	j := new(Job)
	j.Init(e, parent, min(e.Now().Add(timeout), env.Never-1))
	return j
}

type key struct{}

// Of returns the job that ctx belongs to, or nil.
func Of(ctx context.Context) *Job {
	j, _ := ctx.Value(key{}).(*Job)
	return j
}

// Value implements [context.Context].
func (j *Job) Value(k any) any {
	if _, ok := k.(key); ok {
		return j
	}
	return j.Context.Value(k)
}

// StopClock keeps the time until StartClock from counting against the timeout.
func (j *Job) StopClock() {
	j.mu.Lock()
	defer j.mu.Unlock()
	if j.waiting++; j.waiting == 1 {
		now := j.Env().Now()
		j.Move(now, func(end, alarm env.Instant) (_, _ env.Instant) {
			j.left = end.Sub(now)
			return env.Never, alarm
		})
	}
}

// StartClock ends one StopClock.
func (j *Job) StartClock() {
	j.mu.Lock()
	defer j.mu.Unlock()
	if j.waiting--; j.waiting == 0 {
		now := j.Env().Now()
		j.Move(now, func(_, alarm env.Instant) (_, _ env.Instant) { return min(now.Add(j.left), env.Never-1), alarm })
	}
}

// Attempted notes an attempt that returned an error, and may amend its verdict.
func (j *Job) Attempted(d *Dependency, v *verdict.Verdict) {
	j.mu.Lock()
	defer j.mu.Unlock()
	if v.Delay > 0 {
		j.report.NotBefore = max(j.report.NotBefore, j.Env().Now().Add(v.Delay))
	}
	if v.Outcome() != seawall.Failure {
		return
	}
	if j.NoRetries {
		v.Restrict(verdict.Never)
	}
	if j.Stumbled != nil {
		j.Stumbled(d)
		j.Stumbled = nil
	}
}

// Called notes the end of a call.
func (j *Job) Called(d *Dependency, outcome seawall.Outcome, err error) {
	j.mu.Lock()
	defer j.mu.Unlock()
	switch r := &j.report; {
	case outcome == seawall.Success:
		if r.Failed == d {
			r.Failed, r.Outcome, r.Err = nil, "", nil
		}
		if len(r.Answered) < mostDependencies && !slices.Contains(r.Answered, d) {
			r.Answered = append(r.Answered, d)
		}
	case !errors.Is(err, context.Canceled):
		r.Failed, r.Outcome, r.Err = d, outcome, err
	}
}

// Awaited notes the end of work that was shared, so that its guards may have told only another job.
// If one has told this job of a failure, that says more.
func (j *Job) Awaited(d *Dependency, err error) {
	outcome := seawall.Success
	if err != nil {
		outcome = seawall.OutcomeOf(err)
	}
	j.mu.Lock()
	told := j.report.Failed != nil
	j.mu.Unlock()
	if outcome == seawall.Success || !told {
		j.Called(d, outcome, err)
	}
}

// Report returns what has been noted, once the work is over.
func (j *Job) Report() Report {
	j.mu.Lock()
	defer j.mu.Unlock()
	j.Stumbled = nil
	return j.report
}
