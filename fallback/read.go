package fallback

import (
	"context"
	"errors"

	"github.com/seawall-go/seawall"
	"github.com/seawall-go/seawall/internal/call/job"
	"github.com/seawall-go/seawall/internal/env"
)

// Get reads through the cache. A value younger than TTL is the answer, [FromCache], and is
// loaded again in the background shortly before it expires. Otherwise Get waits for load.
// If that fails, or takes longer than Patience, a value younger than MaxAge is the answer,
// [FromLastGood]. A [seawall.Permanent] error is returned, and forgets the key.
//
// Callers that need the same key share one load, which runs on a goroutine of its own. Its
// context has the values of the first caller's, and ends only after Timeout. So load must
// not use what its caller may close, such as a transaction. A panic in it is logged, and is
// an error to the callers.
func (c *Cache[K, V]) Get(ctx context.Context, key K, load func(context.Context) (V, error)) (Answer[V], error) {
	if key != key {
		return Answer[V]{Source: FromNowhere}, errors.New("seawall: a key with a NaN in it can never be found in a cache")
	}
	if r := c.remote.Load(); r != nil {
		c.pull(ctx, r, key)
	}
	a, w := c.lookUp(ctx, key, load)
	if w != nil {
		a = c.await(ctx, key, w)
	}
	if a.Source == FromPrimary || a.Source == FromNowhere { // To a consumer, a hit must not pass for a sign that the source is up.
		if j := job.Of(ctx); j != nil {
			j.Awaited(&c.source, a.Cause)
		}
	}
	if a.Source == FromNowhere {
		return a, a.Cause
	}
	if a.Degraded() {
		c.emit(ctx, seawall.Event{Kind: seawall.Degraded, State: string(a.Source), Err: a.Cause})
	}
	return a, nil
}

// A reader waits for a load.
type reader[K comparable, V any] struct {
	flight *flight[K, V]
	signal *env.Signal
	limit  seawall.TimeoutError // on its wait
	until  env.Instant
}

// lookUp returns the answer, or else a reader that has joined a load.
func (c *Cache[K, V]) lookUp(ctx context.Context, key K, load func(context.Context) (V, error)) (Answer[V], *reader[K, V]) {
	c.mu.Lock()
	defer c.mu.Unlock()
	now := c.env.Now()
	e := c.usable(key, now)
	if e != nil && now.Sub(e.stored) < c.config.TTL {
		c.stats.Hits++
		if now >= e.nextLoad(c.env, c.config.TTL) && c.loading < c.config.MaxLoads {
			c.flightFor(ctx, key, now, load)
		}
		return Answer[V]{Value: e.value, Source: FromCache, Age: now.Sub(e.stored)}, nil
	}
	c.stats.Misses++
	if e != nil && now < e.retry {
		return c.settleFor(ctx, key, e.failure), nil
	}
	if err := ctx.Err(); err != nil {
		return c.settleFor(ctx, key, err), nil
	}
	f := c.flightFor(ctx, key, now, load)
	if f == nil {
		return c.settleFor(ctx, key, &seawall.Rejection{Policy: c.config.Name, Reason: seawall.ErrFull}), nil
	}
	if f.done { // It is still being written to the remote cache.
		return c.answerOf(ctx, key, f), nil
	}
	r := &reader[K, V]{flight: f, signal: c.env.NewSignal(), until: f.end}
	r.limit = seawall.TimeoutError{Policy: c.config.Name, Kind: seawall.TotalTimeout, Limit: c.config.Timeout}
	// Patience counts from the load's start, so that a source that hangs delays only the first readers.
	if patience := f.began.Add(c.config.Patience); e != nil && patience < f.end {
		r.until, r.limit.Kind, r.limit.Limit = patience, PatienceTimeout, c.config.Patience
	}
	f.readers[r] = struct{}{}
	return Answer[V]{}, r
}

func (c *Cache[K, V]) await(ctx context.Context, key K, r *reader[K, V]) Answer[V] {
	for f := r.flight; ; {
		err := c.env.Wait(ctx, r.signal, r.until)
		c.mu.Lock()
		if err == nil && r.until < f.end && c.usable(key, c.env.Now()) == nil { // What it was to fall back on is gone.
			r.until, r.limit.Kind, r.limit.Limit = f.end, seawall.TotalTimeout, c.config.Timeout
		}
		if !f.done && err == nil && c.env.Now() < r.until {
			c.mu.Unlock()
			continue
		}
		defer c.mu.Unlock()
		c.leave(key, r)
		if f.done {
			return c.answerOf(ctx, key, f)
		}
		if err == nil {
			err = &r.limit
		}
		return c.settleFor(ctx, key, err)
	}
}

func (c *Cache[K, V]) answerOf(ctx context.Context, key K, f *flight[K, V]) Answer[V] {
	if f.err != nil {
		return c.settleFor(ctx, key, f.err)
	}
	return Answer[V]{Value: f.value, Source: FromPrimary}
}

// settleFor returns the last good value, if there is one and it may stand in after cause.
func (c *Cache[K, V]) settleFor(ctx context.Context, key K, cause error) Answer[V] {
	now := c.env.Now()
	e := c.usable(key, now)
	if e == nil || final(ctx, cause) {
		return Answer[V]{Source: FromNowhere, Cause: cause}
	}
	c.stats.Stale++
	return Answer[V]{Value: e.value, Source: FromLastGood, Cause: cause, Age: now.Sub(e.stored)}
}

// Invalidate forgets key, in the remote cache too. Call it after the source has changed. A load
// that this cache has under way is then not stored. After an error, other replicas may still find the key.
func (c *Cache[K, V]) Invalidate(ctx context.Context, key K) error {
	r := c.remote.Load()
	if r == nil || key != key {
		c.Delete(key)
		return nil
	}
	c.bury(key)
	return r.delete(ctx, key)
}

// bury forgets key, and keeps its values so far from coming back from the remote cache. A read
// or a write of one may be under way, and the delete may fail.
func (c *Cache[K, V]) bury(key K) {
	c.mu.Lock()
	defer c.mu.Unlock()
	until, _ := c.buried.Get(key)
	if e, ok := c.entries.Get(key); ok {
		until = max(until, e.stamp)
	}
	c.buried.Put(key, max(until, c.env.Time(c.env.Now()).UnixNano()), c.config.MaxKeys)
	delete(c.flights, key)
	c.entries.Delete(key)
}
