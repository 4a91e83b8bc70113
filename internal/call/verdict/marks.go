package verdict

import (
	"cmp"
	"context"
	"errors"
	"time"

	"github.com/seawall-go/seawall"
	"github.com/seawall-go/seawall/internal/call/hints"
	"github.com/seawall-go/seawall/internal/hidden"
)

// Of judges err, the error of work done under ctx, by its marks and by those that
// classify adds if it is not nil. The Err of a success is marked [seawall.Permanent],
// so that whatever stands outside, such as a fallback, takes it for an answer too.
// Likewise, what classify finds [seawall.Blameless] is marked so.
func Of(ctx context.Context, err error, classify func(error) error) *Verdict {
	v, ok := err.(*Verdict) //nolint:errorlint // A Verdict is never wrapped.
	if !ok {
		v = Failure(err)
	}
	if Echoes(ctx, v.Err) {
		return v
	}
	marked := v.Err
	if classify != nil {
		if classified := classify(marked); classified != nil {
			marked = classified
		}
	}
	switch seawall.OutcomeOf(marked) {
	case seawall.Success:
		v.Restrict(Never).outcome, v.callers = seawall.Success, false
	case seawall.Ignored:
		v.outcome = seawall.Ignored
		if _, rejected := errors.AsType[*seawall.Rejection](marked); rejected {
			v.EndedHere(v.Err).Restrict(Never)
		} else if errors.Is(marked, context.Canceled) {
			v.EndedHere(v.Err)
		} else if seawall.OutcomeOf(v.Err) != seawall.Ignored {
			v.Err = seawall.Blameless(v.Err)
		}
	}
	if Unstarted(marked) {
		v.Unstarted()
	}
	v.Delay = cmp.Or(Delay(marked), v.Delay)
	if v.outcome == seawall.Success && !v.callers && seawall.OutcomeOf(v.Err) != seawall.Success {
		v.Err = seawall.Permanent(v.Err)
	}
	return v
}

// Echoes reports whether err is the cause that ctx was ended with. That may be the
// error of other work, as in an errgroup, and then its marks say nothing of this.
func Echoes(ctx context.Context, err error) bool {
	return err != nil && ctx.Err() != nil && errors.Is(err, context.Cause(ctx))
}

// Delay returns the wait that err is marked with, as by [seawall.RetryAfter], or zero.
func Delay(err error) time.Duration {
	if after, ok := errors.AsType[delayed](err); ok {
		return after.RetryAfter()
	}
	return 0
}

type delayed interface {
	error
	RetryAfter() time.Duration
}

// Unstarted reports whether the function that returned err marked it as having
// had no effect. That a call inside the function never ran does not count,
// because the function may have done other work first.
func Unstarted(err error) bool {
	for ; err != nil; err = errors.Unwrap(err) {
		switch e := err.(type) { //nolint:errorlint // The outermost word counts.
		case *report, *seawall.Rejection:
			return false
		case interface{ NeverRan() bool }:
			return e.NeverRan()
		}
	}
	return false
}

// Doubt notes that a call which must not run twice has ended with err, and may have
// run. It tells ctx, and marks a timeout too, in case the call was given another
// context than the watched one. Any other error is the caller's own, and stays as it is.
func Doubt(ctx context.Context, err error) {
	hints.RaiseDoubt(ctx)
	if t, ok := errors.AsType[*seawall.TimeoutError](err); ok {
		*hidden.Of(t) = true
	}
}

// Doubted reports whether err has the mark of [Doubt].
func Doubted(err error) bool {
	t, ok := errors.AsType[*seawall.TimeoutError](err)
	return ok && *hidden.Of(t)
}
