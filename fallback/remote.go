package fallback

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"sync"
	"sync/atomic"
	"time"

	"github.com/seawall-go/seawall"
	"github.com/seawall-go/seawall/internal/check"
	"github.com/seawall-go/seawall/internal/env"
	"github.com/seawall-go/seawall/internal/env/task"
)

// A Remote is a cache outside the process, such as Redis. Values go there as JSON, so
// they must survive that.
type Remote[K comparable] struct {
	// Get returns what Set was given for key. For a miss it returns nothing, or Miss.
	Get func(ctx context.Context, key K) ([]byte, error)
	// Set stores data, which is of no use after ttl.
	Set    func(ctx context.Context, key K, data []byte, ttl time.Duration) error
	Delete func(ctx context.Context, key K) error
	// Miss is the error by which the functions say that there is no such key, such as redis.Nil.
	Miss error
	// Timeout is how long each of them is waited for, even if it ignores its context. Zero means 250ms.
	Timeout time.Duration

	_ [0]func()
}

// UseRemote makes [Cache.Get] read r first and store there what it loads, so that a fleet
// shares one cache. Memory keeps a copy of what was read, which serves while r fails.
func (c *Cache[K, V]) UseRemote(r Remote[K]) error {
	var p check.Problems
	if r.Get == nil || r.Set == nil || r.Delete == nil {
		p.Add("Remote", "a function is missing; give Get, Set and Delete")
	}
	r.Timeout = p.Duration("Timeout", r.Timeout, 250*time.Millisecond)
	if len(p) == 0 {
		c.remote.Store(&remote[K]{Remote: r, env: c.env, emit: c.emit})
	}
	return p.Err()
}

const (
	// After mostFailures in a row, a remote cache gets one call in each probeEvery until one succeeds.
	mostFailures = 5
	probeEvery   = time.Second
	// largestRecord is the most that is read or written for one key.
	largestRecord = 64 << 20
)

type remote[K comparable] struct {
	Remote[K]
	env    *env.Env
	emit   func(context.Context, seawall.Event)
	failed atomic.Int64

	mu        sync.Mutex
	failures  int // in a row
	nextProbe env.Instant
}

// usable reports whether to make a call that can be done without.
func (r *remote[K]) usable() bool {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.failures < mostFailures {
		return true
	}
	now := r.env.Now()
	if now < r.nextProbe {
		return false
	}
	r.nextProbe = now.Add(probeEvery)
	return true
}

// call runs fn on a goroutine of its own, so that it need not be waited for. Its context does not
// end with the caller's, since a client would close a good connection for that.
func (r *remote[K]) call(ctx context.Context, fn func(context.Context) ([]byte, error)) ([]byte, error) {
	end := r.env.Now().Add(r.Timeout)
	own := r.env.WithDeadline(context.WithoutCancel(ctx), end)
	group := task.NewGroup[[]byte](r.env, nil)
	defer group.Close()
	group.Go(0, func() ([]byte, error) {
		defer own.Cancel()
		return fn(own)
	})
	result, ok := group.Next(ctx, end)
	switch {
	case !ok && cancelled(ctx):
		return nil, ctx.Err()
	case !ok:
		result.Err = cmp.Or(ctx.Err(), error(&seawall.TimeoutError{Kind: seawall.AttemptTimeout, Limit: r.Timeout}))
	case r.Miss != nil && errors.Is(result.Err, r.Miss):
		result.Value, result.Err = nil, nil
	}
	r.record(ctx, result.Err)
	return result.Value, result.Err
}

func (r *remote[K]) record(ctx context.Context, err error) {
	r.mu.Lock()
	was := r.failures >= mostFailures
	if err == nil {
		r.failures = 0
	} else {
		r.failed.Add(1)
		r.failures, r.nextProbe = min(r.failures+1, mostFailures), r.env.Now().Add(probeEvery)
	}
	is := r.failures >= mostFailures
	r.mu.Unlock()
	if is && !was {
		r.emit(ctx, seawall.Event{Kind: seawall.StateChanged, Pattern: "cache", State: "failing", Err: err})
	} else if was && !is {
		r.emit(ctx, seawall.Event{Kind: seawall.StateChanged, Pattern: "cache", State: "working"})
	}
}

func (r *remote[K]) delete(ctx context.Context, key K) error {
	_, err := r.call(ctx, func(ctx context.Context) ([]byte, error) { return nil, r.Delete(ctx, key) })
	return err
}

// A record is a value as a remote cache holds it.
type record[V any] struct {
	Stored int64 `json:"stored"` // in Unix nanoseconds
	Value  V     `json:"value"`
}

// pull brings the memory's entry for key into line with the remote cache, if that answers.
func (c *Cache[K, V]) pull(ctx context.Context, r *remote[K], key K) {
	if ctx.Err() != nil || !r.usable() {
		return
	}
	asked := c.shares.Load()
	data, err := r.call(ctx, func(ctx context.Context) ([]byte, error) { return r.Get(ctx, key) })
	if err != nil {
		return
	}
	var found record[V]
	readable := len(data) <= largestRecord && json.Unmarshal(data, &found) == nil
	c.mu.Lock()
	defer c.mu.Unlock()
	void, _ := c.buried.Get(key)
	hit := readable && found.Stored > void
	held, _ := c.entries.Get(key)
	switch {
	case held != nil && hit && held.stamp == found.Stored:
		held.shared = min(held.shared, c.shares.Add(1))
	case held != nil && held.shared > asked && (!hit || held.stamp > found.Stored): // The answer cannot have known of it.
	case hit:
		now := c.env.Now()
		age := max(c.env.Time(now).Sub(time.Unix(0, found.Stored)), 0)
		e := c.put(key, found.Value, now.Add(-age))
		e.stamp, e.shared = found.Stored, c.shares.Add(1)
	default:
		c.entries.Delete(key)
	}
}

// push stores an entry in the remote cache, and reports whether it is there.
func (c *Cache[K, V]) push(ctx context.Context, r *remote[K], key K, e *entry[V], ttl time.Duration) bool {
	if !r.usable() {
		return false
	}
	data, err := json.Marshal(record[V]{e.stamp, e.value})
	if err == nil && len(data) > largestRecord {
		err = errors.New("seawall: the value is too large for a remote cache; the most is 64 MiB")
	}
	if err != nil {
		r.record(ctx, err)
		return false
	}
	_, err = r.call(ctx, func(ctx context.Context) ([]byte, error) { return nil, r.Set(ctx, key, data, ttl) })
	return err == nil
}
