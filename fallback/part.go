package fallback

import (
	"context"
	"time"

	"github.com/seawall-go/seawall/internal/env"
)

// A Part is one piece of a page. Make it with [Essential] or [Optional].
type Part struct {
	name      string
	essential bool
	fetch     func(ctx context.Context, e *env.Env, grace time.Duration) result
	// abandon answers without calling anything, for a fetch that is not waited for.
	abandon func(ended context.Context, e *env.Env, cause error) result
}

// A result is a part's Answer without its type. Only write touches the caller's
// variable, and only the caller's goroutine calls it.
type result struct {
	source     Source
	cause, err error
	write      func()
}

// Essential is a part without which there is no page. It is fetched as by [Get],
// and its answer goes to into, unless that is nil.
func Essential[T any](name string, into *Answer[T], primary func(context.Context) (T, error), alternatives ...Alternative[T]) Part {
	part := Optional(name, into, primary, alternatives...)
	part.essential = true
	return part
}

// Optional is a part that a page can do without. If it is too slow, its last
// good value or default stands in. If nothing does, or its error is
// [seawall.Permanent], it is left out: its answer is [FromNowhere].
func Optional[T any](name string, into *Answer[T], primary func(context.Context) (T, error), alternatives ...Alternative[T]) Part {
	untyped := func(a Answer[T], err error) result {
		return result{a.Source, a.Cause, err, func() {
			if into != nil {
				*into = a
			}
		}}
	}
	return Part{
		name: name,
		fetch: func(ctx context.Context, e *env.Env, grace time.Duration) result {
			return untyped(chain[T](alternatives).run(ctx, e, grace, primary))
		},
		abandon: func(ended context.Context, e *env.Env, cause error) result {
			return untyped(chain[T](alternatives).recover(ended, e, 0, cause))
		},
	}
}
