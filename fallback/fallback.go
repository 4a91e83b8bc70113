// Package fallback gives a plainer answer when the best one cannot be had.
//
// A page that needs five services is down whenever any one of them is, even the
// one that only suggests what else to buy. [Get] answers a failed call from a
// chain of alternatives: the last good value, another source, a default.
// [Policy.Gather] fetches the parts of a page together, and leaves out the
// optional ones that fail or lag. [Cache.Get] reads through a cache, whose stale
// values serve while the source is down. Every [Answer] says whether it is degraded, and why.
package fallback

import (
	"context"
	"sync/atomic"
	"time"

	"github.com/seawall-go/seawall"
	"github.com/seawall-go/seawall/internal/call/observe"
	"github.com/seawall-go/seawall/internal/check"
	"github.com/seawall-go/seawall/internal/env"
)

// A Policy times, counts and reports the fallbacks of one call or page, for
// values of any type. It is safe for concurrent use.
type Policy struct {
	env       *env.Env
	config    atomic.Pointer[Config]
	observers observe.List

	fresh, degraded, leftOut, failed atomic.Int64
}

// A Source says where an answer came from. That of a [Try] is its name.
type Source string

// The sources.
const (
	FromPrimary  Source = "primary"   // the function that was asked first
	FromCache    Source = "cache"     // a Cache, with a value that is fresh
	FromLastGood Source = "last_good" // a Cache, in place of a call that failed
	FromDefault  Source = "default"   // a Default
	FromNowhere  Source = "nowhere"   // nothing answered, and Value is zero
)

// An Answer is a value, and how good it is.
type Answer[T any] struct {
	Value  T
	Source Source
	// Cause is why the primary function did not answer, or nil if it did.
	Cause error
	// Age is how long ago a value from a Cache was stored. Otherwise it is zero.
	Age time.Duration

	_ struct{}
}

// Degraded reports whether the value stands in for one that could not be had.
func (a Answer[T]) Degraded() bool { return a.Cause != nil }

// New returns a policy, or an error that lists every wrong field.
func New(config Config) (*Policy, error) {
	p := &Policy{env: env.From(&config)}
	p.config.Store(&Config{Name: config.Name})
	if err := p.Update(config); err != nil {
		return nil, err
	}
	return p, nil
}

// Update changes the settings of later calls. A wrong config changes nothing.
func (p *Policy) Update(config Config) error {
	config, err := config.Resolve()
	if err := check.KeepName(&config.Name, p.config.Load().Name, err); err != nil {
		return err
	}
	p.config.Store(&config)
	return nil
}

// Observe adds an observer. It gets a [seawall.Degraded] event for each degraded
// answer, with the Cause as Err, the Source as State and a part's name as Route.
func (p *Policy) Observe(o seawall.Observer) { p.observers.Add(o) }

// Get calls primary, and if that fails returns the first answer among the
// alternatives. All run on the caller's goroutine. A timeout is a failure like
// any other, even when it is the deadline of ctx.
//
// Two errors end the chain, wherever they arise: the cancellation of ctx, since
// nobody wants an answer, and a [seawall.Permanent] error, since it is one. If
// nothing answers, the error wraps that of every function that was called.
func Get[T any](ctx context.Context, p *Policy, primary func(context.Context) (T, error), alternatives ...Alternative[T]) (Answer[T], error) {
	config := p.config.Load()
	a, err := chain[T](alternatives).run(ctx, p.env, config.Grace, primary)
	if err != nil {
		p.fail(ctx, err)
		return a, err
	}
	p.report(ctx, config, "", a.Source, a.Cause)
	return a, nil
}

func (p *Policy) fail(ctx context.Context, err error) {
	if !final(ctx, err) {
		p.failed.Add(1)
	}
}

func (p *Policy) report(ctx context.Context, config *Config, part string, source Source, cause error) {
	switch {
	case cause == nil:
		p.fresh.Add(1)
		return
	case source == FromNowhere:
		p.leftOut.Add(1)
	default:
		p.degraded.Add(1)
	}
	p.observers.Emit(ctx, seawall.Event{Kind: seawall.Degraded, Policy: config.Name, Route: part, State: string(source), Err: cause})
}

// Stats counts what a policy has done since it was made.
type Stats struct {
	Name string
	// Fresh and Degraded count the answers of primary functions and of
	// alternatives, one for each call or part of a page.
	Fresh, Degraded int64
	// LeftOut counts optional parts for which nothing answered.
	LeftOut int64
	// Failed counts calls and pages that ran out of alternatives. A
	// cancellation or a Permanent error is not counted.
	Failed int64

	_ struct{}
}

// Stats returns the counts now.
func (p *Policy) Stats() Stats {
	return Stats{Name: p.config.Load().Name, Fresh: p.fresh.Load(), Degraded: p.degraded.Load(), LeftOut: p.leftOut.Load(), Failed: p.failed.Load()}
}
