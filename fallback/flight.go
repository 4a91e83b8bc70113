package fallback

import (
	"container/list"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"runtime/debug"
	"time"

	"github.com/seawall-go/seawall/internal/env"
)

const (
	// mostQueued bounds the loads that wait for one of MaxLoads.
	mostQueued = 10_000
	// longestRetry is how long a last good value serves, at most, before a source that failed is asked again.
	longestRetry = time.Second
)

// A flight is one load, which its readers share. It may store its result only while it is
// the cache's flight for its key. The cache's lock guards it.
type flight[K comparable, V any] struct {
	key        K
	ctx        context.Context
	load       func(context.Context) (V, error)
	began, end env.Instant
	readers    map[*reader[K, V]]struct{}
	queued     *list.Element // nil once it has started

	done  bool
	value V
	err   error
}

// flightFor returns the load of key, which it starts or queues if there is none. It returns nil if the queue is full.
func (c *Cache[K, V]) flightFor(ctx context.Context, key K, now env.Instant, load func(context.Context) (V, error)) *flight[K, V] {
	if f := c.flights[key]; f != nil && now < f.end && (!f.done || now < f.began.Add(c.config.TTL)) {
		return f
	}
	if c.queue.Len() == mostQueued {
		return nil
	}
	f := &flight[K, V]{key: key, ctx: context.WithoutCancel(ctx), load: load, began: now, end: now.Add(c.config.Timeout), readers: map[*reader[K, V]]struct{}{}}
	c.flights[key], f.queued = f, c.queue.PushBack(f)
	c.startLoads()
	return f
}

func (c *Cache[K, V]) startLoads() {
	for c.queue.Len() > 0 && c.loading < c.config.MaxLoads {
		f := c.queue.Remove(c.queue.Front()).(*flight[K, V])
		f.queued = nil
		c.loading++
		c.stats.Loads++
		c.env.Go(func() { c.fly(f) })
	}
}

// leave drops a load that has not started with its last reader. One that has started goes on, and fills the cache.
func (c *Cache[K, V]) leave(key K, r *reader[K, V]) {
	f := r.flight
	if delete(f.readers, r); len(f.readers) == 0 && f.queued != nil {
		c.queue.Remove(f.queued)
		if c.flights[key] == f {
			delete(c.flights, key)
		}
	}
}

func (c *Cache[K, V]) fly(f *flight[K, V]) {
	ctx := c.env.WithDeadline(f.ctx, f.end)
	var value V
	err := errors.New("seawall: the function ended its goroutine without returning")
	defer func() {
		if panicked := recover(); panicked != nil {
			err = logPanic(panicked)
		}
		ctx.Cancel()
		c.share(f, c.land(f, value, err))
	}()
	value, err = f.load(ctx)
}

// logPanic is for a goroutine on which no caller could recover.
func logPanic(value any) error {
	slog.Error("seawall: a function of a cache panicked", "panic", value, "stack", string(debug.Stack()))
	return fmt.Errorf("seawall: a function of a cache panicked: %v", value)
}

// land gives the readers their result. It returns the entry that it has stored, if any.
func (c *Cache[K, V]) land(f *flight[K, V], value V, err error) (stored *entry[V]) {
	c.mu.Lock()
	defer c.mu.Unlock()
	f.done, f.value, f.err = true, value, err
	for r := range f.readers {
		r.signal.Send()
	}
	c.loading--
	c.startLoads()
	if c.flights[f.key] != f {
		return nil
	}
	if err != nil || c.remote.Load() == nil { // Otherwise it stays until the remote cache has its value.
		delete(c.flights, f.key)
	}
	switch now := c.env.Now(); {
	case err == nil:
		return c.put(f.key, value, now)
	case permanent(err):
		c.entries.Delete(f.key)
	default:
		if e := c.usable(f.key, now); e != nil {
			e.failure, e.retry = err, now.Add(env.Scale(min(c.config.TTL/10, longestRetry), 0.5+c.env.Float64()/2))
		}
	}
	return nil
}

// share tells the remote cache what a load has found. The cache counts its failures, and nobody else is there to tell.
func (c *Cache[K, V]) share(f *flight[K, V], stored *entry[V]) {
	defer func() {
		if panicked := recover(); panicked != nil {
			_ = logPanic(panicked) // The readers have had their answer.
		}
	}()
	switch r := c.remote.Load(); {
	case r == nil:
	case stored != nil && !c.publish(r, f, stored), permanent(f.err) && r.usable():
		_ = r.delete(f.ctx, f.key)
	}
}

// publish writes the flight's entry to the remote cache, and ends the flight. It returns
// false if the key was invalidated meanwhile, which the write may have undone.
func (c *Cache[K, V]) publish(r *remote[K], f *flight[K, V], stored *entry[V]) (valid bool) {
	var shared bool
	defer func() {
		c.mu.Lock()
		defer c.mu.Unlock()
		if valid = c.flights[f.key] == f; valid {
			delete(c.flights, f.key)
		}
		if shared {
			stored.shared = c.shares.Add(1)
		}
	}()
	shared = c.push(f.ctx, r, f.key, stored, c.settings().MaxAge)
	return
}
