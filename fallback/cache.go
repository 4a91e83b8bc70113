package fallback

import (
	"container/list"
	"context"
	"math"
	"sync"
	"sync/atomic"
	"time"

	"github.com/seawall-go/seawall"
	"github.com/seawall-go/seawall/internal/call/job"
	"github.com/seawall-go/seawall/internal/call/observe"
	"github.com/seawall-go/seawall/internal/check"
	"github.com/seawall-go/seawall/internal/container/lru"
	"github.com/seawall-go/seawall/internal/env"
)

// A Cache keeps the last good value of each key. [Cache.Get] reads through it, to save
// calls. With [Cache.LastGood] it is read only when one fails. Values are shared and not copied, so nobody may change
// one. It is safe for concurrent use.
type Cache[K comparable, V any] struct {
	env       *env.Env
	remote    atomic.Pointer[remote[K]]
	shares    atomic.Int64 // numbers those values, to tell which of them a read could have found
	observers observe.List
	source    job.Dependency

	mu      sync.Mutex
	config  CacheConfig
	entries lru.Map[K, *entry[V]]
	buried  lru.Map[K, int64] // for keys that were invalidated, the latest stamp that is void
	flights map[K]*flight[K, V]
	queue   list.List // of the flights that wait for one of MaxLoads
	loading int
	stats   CacheStats
}

type entry[V any] struct {
	value  V
	stored env.Instant
	stamp  int64   // the same in Unix nanoseconds, which names the value in a remote cache
	shared int64   // its number among the values known to be in the remote cache, or unshared
	early  float64 // the share of the TTL after which it is refreshed; zero until Get has drawn it

	failure error       // of the last load since then
	retry   env.Instant // no other load starts before it
}

const unshared = math.MaxInt64

// Each process refreshes each value at a time of its own between these shares of the TTL.
const earliestRefresh, latestRefresh = 0.75, 0.95

func (e *entry[V]) nextLoad(random *env.Env, ttl time.Duration) env.Instant {
	if e.early == 0 {
		e.early = earliestRefresh + (latestRefresh-earliestRefresh)*random.Float64()
	}
	return max(e.stored.Add(env.Scale(ttl, e.early)), e.retry)
}

// NewCache returns an empty cache, or an error that lists every wrong field.
func NewCache[K comparable, V any](config CacheConfig) (*Cache[K, V], error) {
	c := &Cache[K, V]{env: env.From(&config), config: CacheConfig{Name: config.Name}, flights: map[K]*flight[K, V]{}}
	if err := c.Update(config); err != nil {
		return nil, err
	}
	return c, nil
}

// Update changes the settings, and keeps the values that still fit. A wrong
// config changes nothing.
func (c *Cache[K, V]) Update(config CacheConfig) error {
	config, err := config.Resolve()
	c.mu.Lock()
	defer c.mu.Unlock()
	if err := check.KeepName(&config.Name, c.config.Name, err); err != nil {
		return err
	}
	c.config = config
	c.entries.Trim(config.MaxKeys)
	c.buried.Trim(config.MaxKeys)
	c.startLoads()
	return nil
}

// Observe adds an observer. It gets a [seawall.Degraded] event for each stale answer of Get,
// and StateChanged when the remote cache is "failing" and when it is "working" again.
func (c *Cache[K, V]) Observe(o seawall.Observer) { c.observers.Add(o) }

func (c *Cache[K, V]) emit(ctx context.Context, e seawall.Event) {
	e.Policy = c.settings().Name
	c.observers.Emit(ctx, e)
}

func (c *Cache[K, V]) settings() CacheConfig {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.config
}

// LastGood answers with the value of key, unless that is too old. It also stores
// each value that the primary function returns, and forgets the key when that
// returns a [seawall.Permanent] error, so that an outage cannot bring back what
// was deleted. The key must hold all that the value depends on, such as the user.
func (c *Cache[K, V]) LastGood(key K) Alternative[V] {
	return Alternative[V]{
		source: FromLastGood,
		recall: func() (V, time.Duration, bool) { return c.Load(key) },
		learn: func(value V, err error) {
			if err == nil {
				c.Store(key, value)
			} else if permanent(err) {
				c.Delete(key)
			}
		},
	}
}

// Store makes value the last good one of key, in memory.
func (c *Cache[K, V]) Store(key K, value V) {
	if key != key { // A key with a NaN in it could never be found or evicted.
		return
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	delete(c.flights, key)
	c.put(key, value, c.env.Now())
}

func (c *Cache[K, V]) put(key K, value V, stored env.Instant) *entry[V] {
	void, _ := c.buried.Get(key)
	e := &entry[V]{value: value, stored: stored, stamp: max(c.env.Time(stored).UnixNano(), void+1), shared: unshared}
	c.entries.Put(key, e, c.config.MaxKeys)
	return e
}

// usable returns the entry of key, unless it has none within the maximum age.
func (c *Cache[K, V]) usable(key K, now env.Instant) *entry[V] {
	e, ok := c.entries.Get(key)
	if ok && now.Sub(e.stored) > c.config.MaxAge {
		c.entries.Delete(key)
		return nil
	}
	return e
}

// Load returns the value of key and its age, or false if there is none within
// the maximum age.
func (c *Cache[K, V]) Load(key K) (value V, age time.Duration, ok bool) {
	c.mu.Lock()
	defer c.mu.Unlock()
	now := c.env.Now()
	if e := c.usable(key, now); e != nil {
		c.stats.Hits++
		return e.value, now.Sub(e.stored), true
	}
	c.stats.Misses++
	return value, 0, false
}

// Delete forgets key, in memory. See [Cache.Invalidate].
func (c *Cache[K, V]) Delete(key K) {
	c.mu.Lock()
	defer c.mu.Unlock()
	delete(c.flights, key)
	c.entries.Delete(key)
}

// CacheStats is the state of a cache.
type CacheStats struct {
	// Keys is how many values are held, some of which may be too old to serve.
	Keys int
	// Hits and Misses count the times that a value was needed. To Get, a stale one is a miss.
	Hits, Misses int64
	// Loads counts those that Get has started, and Stale its answers with a last good value.
	Loads, Stale int64
	// RemoteFailures counts the calls to the remote cache that failed or took too long.
	RemoteFailures int64

	_ struct{}
}

// Stats returns the state now.
func (c *Cache[K, V]) Stats() CacheStats {
	c.mu.Lock()
	defer c.mu.Unlock()
	s := c.stats
	s.Keys = c.entries.Len()
	if r := c.remote.Load(); r != nil {
		s.RemoteFailures = r.failed.Load()
	}
	return s
}
