package fallback_test

import (
	"errors"
	"math"
	"testing"
	"testing/synctest"
	"time"

	"github.com/seawall-go/seawall"
	"github.com/seawall-go/seawall/fallback"
)

func newCache[K comparable](t *testing.T, config fallback.CacheConfig) *fallback.Cache[K, string] {
	t.Helper()
	c, err := fallback.NewCache[K, string](config)
	if err != nil {
		t.Fatal(err)
	}
	return c
}

func TestLastGoodServesUntilItsMaximumAge(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		p, _ := newPolicy(t)
		c := newCache[string](t, fallback.CacheConfig{MaxAge: time.Minute})
		_, _ = fallback.Get(t.Context(), p, gives("25"), c.LastGood("kettle"))
		time.Sleep(time.Minute)
		a, _ := fallback.Get(t.Context(), p, fails(errDown), c.LastGood("kettle"))
		wantAnswer(t, a, "25", fallback.FromLastGood, errDown)
		if a.Age != time.Minute {
			t.Errorf("age %v", a.Age)
		}
		time.Sleep(time.Nanosecond) // Serving it did not make it younger.
		if _, err := fallback.Get(t.Context(), p, fails(errDown), c.LastGood("kettle")); !errors.Is(err, errDown) {
			t.Errorf("too old: %v", err)
		}
		if s := c.Stats(); s != (fallback.CacheStats{Hits: 1, Misses: 1}) {
			t.Errorf("stats %+v", s)
		}
	})
}

func TestOnlyThePrimarysValueForThatKeyIsKept(t *testing.T) {
	p, _ := newPolicy(t)
	c := newCache[string](t, fallback.CacheConfig{})
	c.Store("pot", "40")
	for range 2 {
		a, _ := fallback.Get(t.Context(), p, fails(errDown), c.LastGood("kettle"), fallback.Try("replica", gives("guess")))
		wantAnswer(t, a, "guess", "replica", errDown)
	}
}

func TestOutageDoesNotBringBackWhatWasDeleted(t *testing.T) {
	p, _ := newPolicy(t)
	c := newCache[string](t, fallback.CacheConfig{})
	c.Store("kettle", "25")
	_, _ = fallback.Get(t.Context(), p, fails(seawall.Permanent(errors.New("gone"))), c.LastGood("kettle"))
	if a, err := fallback.Get(t.Context(), p, fails(errDown), c.LastGood("kettle")); err == nil {
		t.Errorf("got %+v", a)
	}
}

func TestCacheStaysWithinItsLimit(t *testing.T) {
	c := newCache[float64](t, fallback.CacheConfig{MaxKeys: 10})
	for i := range 1000 {
		c.Store(float64(i), "v")
	}
	if err := c.Update(fallback.CacheConfig{MaxKeys: -1}); err == nil || c.Stats().Keys != 10 {
		t.Errorf("error %v, stats %+v", err, c.Stats())
	}
	if err := c.Update(fallback.CacheConfig{MaxKeys: 2}); err != nil || c.Stats().Keys != 2 {
		t.Errorf("error %v, stats %+v", err, c.Stats())
	}
	c.Store(math.NaN(), "v")
	for key, want := range map[float64]bool{997: false, 998: true, 999: true} {
		if _, _, ok := c.Load(key); ok != want {
			t.Errorf("key %v is held: %t", key, ok)
		}
	}
}
