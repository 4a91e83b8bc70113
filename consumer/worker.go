package consumer

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"runtime/debug"
	"time"

	"github.com/seawall-go/seawall"
	"github.com/seawall-go/seawall/internal/call/hints"
	"github.com/seawall-go/seawall/internal/call/job"
	"github.com/seawall-go/seawall/internal/call/verdict"
	"github.com/seawall-go/seawall/internal/container/minheap"
	"github.com/seawall-go/seawall/internal/env"
	"github.com/seawall-go/seawall/outbound"
)

// A step is what is to be done with a message next.
type step uint8

const (
	handle step = iota
	ack
	deadLetter
	release
)

// A message belongs to the loop, except while a worker takes its step.
type message[M any] struct {
	value     M
	received  env.Instant
	step      step
	tries     int // of its step
	cause     error
	notBefore env.Instant
	rerun     bool // it has failed before
	noRetries bool // other messages are failing, so a retry would likely only hold its worker
	crowded   bool // it waits for a slot in a guard, in place of a worker
	due       minheap.Item[env.Instant, *message[M]]
	record
}

// A result is how a step ended, or else the news that its first attempt at a guard has failed.
type result[M any] struct {
	message  *message[M]
	stumbled *job.Dependency
	err      error
	report   job.Report
	timedOut bool
}

// work takes the message's step, and sends the result however that ends.
func (c *Consumer[M]) work(ctx context.Context, m *message[M], results chan<- result[M]) {
	if m.step == handle {
		// As with any retry, guards further down then make one attempt, so that layers do not multiply.
		ctx = hints.WithAttempt(ctx, m.tries)
	}
	j := job.New(c.env, ctx, c.config.Timeout)
	j.NoRetries, j.Stumbled = m.noRetries, func(d *job.Dependency) { results <- result[M]{message: m, stumbled: d} }
	protect(func() error {
		switch m.step {
		case ack:
			return c.queue.Ack(&j.Context, m.value)
		case deadLetter:
			return c.queue.DeadLetter(&j.Context, m.value, m.cause)
		case release:
			return c.queue.Release(&j.Context, m.value)
		}
		return c.handle(outbound.With(j, outbound.Request{}), m.value) // A guard looks for a job only with a request.
	}, func(err error) {
		r := result[M]{message: m, err: err, report: j.Report()}
		if r.timedOut = err != nil && seawall.OutcomeOf(err) != seawall.Success && j.Ending() == env.Expired; r.timedOut {
			r.err = &seawall.TimeoutError{Policy: c.config.Name, Kind: seawall.AttemptTimeout, Limit: c.config.Timeout, Err: err}
		}
		j.Cancel()
		results <- r
	})
}

var errExited = errors.New("seawall: the function ended its goroutine without returning")

// protect calls done with the error of fn, or with one for its panic.
func protect(fn func() error, done func(error)) {
	err := errExited
	defer func() {
		if value := recover(); value != nil {
			err = fmt.Errorf("panic: %v\n\n%s", value, debug.Stack())
		}
		done(err)
	}()
	err = fn()
}

// A failure is what a handler's error says about its message.
type failure struct {
	// suspect means that the message may be the cause.
	suspect bool
	refusal *seawall.Rejection
	// wait is what a dependency has asked for.
	wait time.Duration
}

func (r *result[M]) failure(now env.Instant) (f failure) {
	f.wait = max(verdict.Delay(r.err), r.report.NotBefore.Sub(now))
	own, _ := errors.AsType[*seawall.Rejection](r.err)
	reported, _ := errors.AsType[*seawall.Rejection](r.report.Err) // The handler may have kept only the text.
	f.refusal = cmp.Or(own, reported)
	switch {
	case f.refusal != nil && errors.Is(f.refusal, seawall.ErrRateLimited) && f.refusal.RetryAfter == 0:
		f.refusal, f.suspect = nil, true // It costs more than the limit ever allows.
	case f.refusal != nil, f.wait > 0:
	case r.timedOut:
		f.suspect = true
	default:
		blameless := seawall.OutcomeOf(r.err) == seawall.Ignored && !errors.Is(r.err, context.Canceled)
		f.suspect = !blameless && r.report.Outcome != seawall.Ignored
	}
	return f
}
