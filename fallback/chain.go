package fallback

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/seawall-go/seawall"
	"github.com/seawall-go/seawall/internal/env"
)

// An Alternative is one way to answer when the primary function cannot. Make it
// with [Cache.LastGood], [Try] or [Default]. The zero value never answers.
type Alternative[T any] struct {
	source Source
	call   func(context.Context) (T, error)
	recall func() (value T, age time.Duration, ok bool) // never waits
	learn  func(T, error)                               // from the primary function
}

// Default always answers with value, which every caller then shares.
func Default[T any](value T) Alternative[T] {
	return Alternative[T]{source: FromDefault, recall: func() (T, time.Duration, bool) { return value, 0, true }}
}

// Try calls fn, whose answers have name as their Source. It gets the caller's
// context, or one that lasts for Config.Grace if the caller's deadline has run
// out. To let the chain go on, it returns an error that is not [seawall.Permanent].
func Try[T any](name string, fn func(context.Context) (T, error)) Alternative[T] {
	return Alternative[T]{source: Source(name), call: fn}
}

type chain[T any] []Alternative[T]

// run asks primary and then the chain. With no grace, nothing more is called
// once ctx has ended.
func (c chain[T]) run(ctx context.Context, e *env.Env, grace time.Duration, primary func(context.Context) (T, error)) (Answer[T], error) {
	value, err := primary(ctx)
	for _, alternative := range c {
		if alternative.learn != nil {
			alternative.learn(value, err)
		}
	}
	if err == nil {
		return Answer[T]{Value: value, Source: FromPrimary}, nil
	}
	return c.recover(ctx, e, grace, err)
}

// recover walks the chain because of cause.
func (c chain[T]) recover(ctx context.Context, e *env.Env, grace time.Duration, cause error) (Answer[T], error) {
	err, live := cause, ctx
	for _, alternative := range c {
		if final(ctx, err) {
			break
		}
		if alternative.recall != nil {
			if value, age, ok := alternative.recall(); ok {
				return Answer[T]{Value: value, Source: alternative.source, Cause: cause, Age: age}, nil
			}
		}
		if alternative.call == nil {
			continue
		}
		if grace > 0 && errors.Is(ctx.Err(), context.DeadlineExceeded) {
			extended := e.WithDeadline(context.WithoutCancel(ctx), e.Now().Add(grace))
			defer extended.Cancel()
			live, grace = extended, 0
		}
		if live.Err() != nil {
			continue
		}
		value, failure := alternative.call(live)
		if failure == nil {
			return Answer[T]{Value: value, Source: alternative.source, Cause: cause}, nil
		}
		err = fmt.Errorf("%w; then %s: %w", err, alternative.source, failure)
	}
	if cancelled(ctx) && !errors.Is(err, context.Canceled) {
		err = fmt.Errorf("%w: %w", context.Canceled, err)
	}
	return Answer[T]{Source: FromNowhere, Cause: cause}, err
}

// final reports whether the caller must see err, whatever else could answer.
func final(ctx context.Context, err error) bool { return permanent(err) || cancelled(ctx) }

func permanent(err error) bool { return err != nil && seawall.OutcomeOf(err) == seawall.Success }

func cancelled(ctx context.Context) bool { return errors.Is(ctx.Err(), context.Canceled) }
