package consumer_test

import (
	"context"
	"testing"
	"testing/synctest"
	"time"

	"github.com/seawall-go/seawall/consumer"
	"github.com/seawall-go/seawall/fallback"
	"github.com/seawall-go/seawall/outbound"
)

func newCache(t *testing.T) *fallback.Cache[int, int] {
	c, err := fallback.NewCache[int, int](fallback.CacheConfig{TTL: time.Hour})
	if err != nil {
		t.Fatal(err)
	}
	return c
}

func TestHitsOfACacheProveNothingAgainstMessagesThatShareALoad(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		b, source, cache, began := newBroker(t, 2000), newGuard(t, outbound.Config{}), newCache(t), time.Now()
		cache.Store(0, 0)
		b.consume(consumer.Config{}, func(ctx context.Context, m int) error {
			key := 0
			if m < 8 {
				key = 1
			}
			_, err := cache.Get(ctx, key, func(ctx context.Context) (int, error) {
				return 0, source.Do(ctx, func(ctx context.Context) error {
					return takes(ctx, time.Second, failIf(time.Since(began) < time.Minute))
				})
			})
			return takes(ctx, 100*ms, err)
		})
		time.Sleep(2 * time.Minute)
		b.want(2000)
	})
}

func TestAKeyThatNeverLoadsWhileOthersDoIsPoison(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		b, cache := newBroker(t, 500), newCache(t)
		b.consume(consumer.Config{}, func(ctx context.Context, m int) error {
			_, err := cache.Get(ctx, m, func(ctx context.Context) (int, error) { return 0, takes(ctx, 50*ms, failIf(m == 3)) })
			return err
		})
		time.Sleep(time.Minute)
		b.want(499, 3)
	})
}
