package outbound

import (
	"context"

	"github.com/seawall-go/seawall/internal/call/deadline"
	"github.com/seawall-go/seawall/retry"
)

// Do calls fn on the caller's goroutine, and may repeat it, one run at a time.
// The context that fn is given ends with the attempt.
//
// The error is fn's own, a [*seawall.Rejection] or a [*seawall.TimeoutError], or
// matches [context.Canceled]. Whatever stopped the retries, the last error from
// the dependency is there for [errors.Is]. [seawall.NeverRan] tells whether the
// call certainly had no effect.
func (g *Guard) Do(ctx context.Context, fn func(context.Context) error) error {
	return g.do(ctx, true, false, fn)
}

func (g *Guard) do(ctx context.Context, repeatable, adapted bool, fn func(context.Context) error) error {
	var c call
	c.begin(ctx, g, repeatable)
	c.adapted = adapted
	defer c.end()
	return c.result(g.retry.Do(ctx, func(ctx context.Context) error { return c.try(ctx, fn) }))
}

// Once is Do for work that must not run twice. It repeats fn only after an error
// marked [seawall.NotStarted].
func (g *Guard) Once(ctx context.Context, fn func(context.Context) error) error {
	var c call
	c.begin(ctx, g, false)
	defer c.end()
	return c.result(g.retry.Once(ctx, func(ctx context.Context) error { return c.try(ctx, fn) }))
}

// Get is [Guard.Do] with a result. With an error it returns the zero value.
func Get[T any](ctx context.Context, g *Guard, fn func(context.Context) (T, error)) (T, error) {
	var value, none T
	err := g.Do(ctx, func(ctx context.Context) (err error) {
		value, err = fn(ctx)
		return err
	})
	if err != nil {
		return none, err
	}
	return value, nil
}

// Open is [Get] for a result that is read after fn returns, such as rows or a
// body. The attempt, with its context, time limits and permits, lives until done
// is called with the error of that reading, or nil. Done is never nil, and only
// the first call of it counts. An error given to done is not retried, and no mark
// that the classifier gives it comes back.
func Open[T any](ctx context.Context, g *Guard, fn func(context.Context) (T, error)) (value T, done func(error), err error) {
	return openValue(ctx, g, func(attempt deadline.Opening) (T, error) { return produce(attempt, g, fn, closeLost) })
}

func openValue[T any](ctx context.Context, g *Guard, fn func(deadline.Opening) (T, error)) (value T, done func(error), err error) {
	done, err = g.open(ctx, true, func(attempt deadline.Opening) (_ bool, err error) {
		value, err = fn(attempt)
		return err == nil, err
	})
	if err != nil {
		var none T
		return none, done, err
	}
	return value, done, nil
}

func (g *Guard) open(ctx context.Context, repeatable bool, fn func(deadline.Opening) (hasResult bool, err error)) (done func(error), err error) {
	var c call
	c.begin(ctx, g, repeatable)
	var kept *attempt
	defer func() {
		if kept != nil && !c.kept { // An observer has panicked.
			kept.abandon()
		}
		c.end()
	}()
	err = g.retry.Do(ctx, func(ctx context.Context) (err error) {
		kept, err = c.open(ctx, fn)
		return err
	})
	if kept == nil {
		return func(error) {}, c.result(err)
	}
	c.kept = true
	return kept.done, nil
}

// Hedge is [Get] for work whose runs may overlap, such as a read. When an attempt
// is slow it starts another beside it, each on a goroutine of its own, and the
// first answer wins. The losers are cancelled and not waited for. If one succeeds
// all the same, its value goes to discard, which may be nil. A panic in fn reaches
// the caller, or is logged to the default logger if Hedge has returned.
func Hedge[T any](ctx context.Context, g *Guard, fn func(context.Context) (T, error), discard func(T)) (T, error) {
	value, done, err := OpenHedged(ctx, g, fn, discard)
	done(nil)
	return value, err
}

// OpenHedged is [Hedge] with a winner that lives until done, as in [Open].
func OpenHedged[T any](ctx context.Context, g *Guard, fn func(context.Context) (T, error), discard func(T)) (value T, done func(error), err error) {
	return openHedged(ctx, g, func(attempt deadline.Opening) (T, error) { return produce(attempt, g, fn, discard) }, discard)
}

func openHedged[T any](ctx context.Context, g *Guard, fn func(deadline.Opening) (T, error), discard func(T)) (value T, done func(error), err error) {
	if g.settings.Load().DryRun {
		return openValue(ctx, g, fn)
	}
	type answer struct {
		value T
		from  *attempt
	}
	var c call
	c.begin(ctx, g, true)
	defer c.end()
	winner, release, err := retry.Hedge(ctx, g.retry, func(ctx context.Context) (a answer, err error) {
		a.from, err = c.overlapping().open(ctx, func(attempt deadline.Opening) (_ bool, err error) {
			a.value, err = fn(attempt)
			return err == nil, err
		})
		return a, err
	}, func(loser answer) {
		defer loser.from.abandon()
		if discard != nil {
			discard(loser.value)
		}
	})
	if err != nil {
		return value, func(error) {}, c.result(err)
	}
	c.kept = true
	return winner.value, func(err error) {
		defer release()
		winner.from.done(err)
	}, nil
}
