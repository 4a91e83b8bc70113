package service

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/redis/go-redis/v9"

	"github.com/seawall-go/seawall/fallback"
)

type product struct {
	Name  string
	Cents int
}

// replica has the cache of docs/cache.md.
func replica(t *testing.T, client *redis.Client, config fallback.CacheConfig, timeout time.Duration) *fallback.Cache[string, product] {
	cache := must(fallback.NewCache[string, product](config))
	err := cache.UseRemote(fallback.Remote[string]{
		Get: func(ctx context.Context, key string) ([]byte, error) { return client.Get(ctx, key).Bytes() },
		Set: func(ctx context.Context, key string, data []byte, ttl time.Duration) error {
			return client.Set(ctx, key, data, ttl).Err()
		},
		Delete:  func(ctx context.Context, key string) error { return client.Del(ctx, key).Err() },
		Miss:    redis.Nil,
		Timeout: timeout,
	})
	if err != nil {
		t.Fatal(err)
	}
	return cache
}

// browse has 50 callers read 20 products each, and returns the loads.
func browse(t *testing.T, cache *fallback.Cache[string, product], shelf string) int64 {
	var loads atomic.Int64
	var callers sync.WaitGroup
	for range 50 {
		callers.Go(func() {
			for i := range 20 {
				want := product{fmt.Sprint(shelf, i), i}
				a, err := cache.Get(t.Context(), want.Name, func(context.Context) (product, error) {
					loads.Add(1)
					time.Sleep(time.Millisecond)
					return want, nil
				})
				if a.Value != want || err != nil {
					t.Errorf("got %+v and %v, want %+v", a, err, want)
				}
			}
		})
	}
	callers.Wait()
	return loads.Load()
}

func TestReplicasShareACacheInRedis(t *testing.T) {
	t.Parallel()
	_, client := newRedis(t)
	config := fallback.CacheConfig{TTL: time.Hour}
	one, two := replica(t, client, config, time.Minute), replica(t, client, config, time.Minute)
	first := browse(t, one, "tea")
	await(t, "Redis has every product", func() bool { return client.DBSize(t.Context()).Val() == 20 })
	second := browse(t, two, "tea")
	if err := one.Invalidate(t.Context(), "tea7"); err != nil {
		t.Fatal(err)
	}
	if third := browse(t, two, "tea"); first != 20 || second != 0 || third != 1 || one.Stats().RemoteFailures != 0 {
		t.Errorf("%d, %d and %d loads, and %+v", first, second, third, one.Stats())
	}

	cold := replica(t, client, fallback.CacheConfig{TTL: time.Nanosecond}, time.Minute)
	a, err := cold.Get(t.Context(), "tea3", func(context.Context) (product, error) { return product{}, errors.New("down") })
	if ttl := client.TTL(t.Context(), "tea3").Val(); err != nil || a.Value.Cents != 3 || !a.Degraded() || ttl <= time.Hour || ttl > 2*time.Hour {
		t.Errorf("with the source down: %+v and %v, and the key lasts %v", a, err, ttl)
	}
}

func TestARedisThatHangsOrDiesDoesNotFloodTheSource(t *testing.T) {
	t.Parallel()
	server, client := newRedis(t)
	cache := replica(t, client, fallback.CacheConfig{TTL: time.Hour}, 0)
	if err := server.Freeze(); err != nil {
		t.Fatal(err)
	}
	hung := browse(t, cache, "tea")
	server.Stop()
	if dead := browse(t, cache, "tea") + browse(t, cache, "coffee"); hung != 20 || dead != 20 {
		t.Errorf("%d loads while it hung, and %d while it was dead", hung, dead)
	}
	if err := server.Restart(); err != nil {
		t.Fatal(err)
	}
	n := 0
	await(t, "Redis is used again", func() bool {
		n++
		must(cache.Get(t.Context(), fmt.Sprint(n), func(context.Context) (product, error) { return product{}, nil }))
		return client.DBSize(t.Context()).Val() > 0
	})
}
