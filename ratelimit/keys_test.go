package ratelimit_test

import (
	"runtime"
	"testing"
	"time"

	"github.com/seawall-go/seawall/ratelimit"
)

func TestEveryKeyHasItsOwnLimit(t *testing.T) {
	const keys = 20_000
	r := newRig(t, ratelimit.Config{Rate: ratelimit.Per(1, time.Hour)})
	for round := range 2 {
		equal(t, "passed with the empty key", r.offer("", 1), 1-round)
		for i := range keys {
			equal(t, "passed", r.offer(key(i), 1), 1-round)
		}
		r.update(ratelimit.Config{Rate: ratelimit.Per(1, time.Minute), MaxKeys: 2 * keys})
	}
	equal(t, "stats", r.Stats(), ratelimit.Stats{Keys: keys})
}

func TestALimitedClientStaysLimitedThroughAFloodOfKeys(t *testing.T) {
	eachAlgorithm(t, func(t *testing.T, a ratelimit.Algorithm) {
		for _, count := range []int{1, 5} {
			for _, maxKeys := range []int{2, 100} {
				r := newRig(t, ratelimit.Config{Rate: ratelimit.Per(count, time.Hour), Algorithm: a, MaxKeys: maxKeys, MaxWait: 1})
				r.offer("limited", 10)
				for i := range 5000 {
					r.now += ms
					equal(t, "passed with a fresh key", r.offer(key(i), 1), 1)
				}
				equal(t, "passed", r.offer("limited", 10), 0)
				equal(t, "stats", r.Stats(), ratelimit.Stats{Keys: maxKeys, Evicted: int64(5001 - maxKeys)})
			}
		}
	})
}

func TestAHeavyUserOutlastsLightOnes(t *testing.T) {
	r := newRig(t, ratelimit.Config{Rate: ratelimit.Per(10, time.Hour), MaxKeys: 50})
	r.offer("heavy", 8)
	for i := range 5000 {
		r.offer(key(i), 1)
	}
	equal(t, "passed", r.offer("heavy", 10), 2)
}

func TestIdleKeysMakeRoomBeforeTheTableGrows(t *testing.T) {
	eachAlgorithm(t, func(t *testing.T, a ratelimit.Algorithm) {
		r := newRig(t, ratelimit.Config{Rate: ratelimit.Per(1, time.Second), Algorithm: a, MaxKeys: 4000, MaxWait: 1})
		for i := range 10_000 {
			r.now += 100 * ms
			r.offer(key(i), 2)
			if i > 0 && i%10 != 9 { // The key before is still in its window.
				equal(t, "passed again", r.offer(key(i-1), 1), 0)
			}
		}
		if s := r.Stats(); s.Keys > 100 || s.Evicted > 0 {
			t.Errorf("at most 20 keys are in use, but the stats are %+v", s)
		}
	})
}

func TestAnOldRefusalNoLongerProtectsAKey(t *testing.T) {
	r := newRig(t, ratelimit.Config{Rate: ratelimit.Per(2, time.Second), MaxKeys: 2})
	r.offer("reformed", 3)
	r.now = time.Hour
	r.offer("reformed", 1)
	r.offer("heavy", 2)
	r.offer("fresh", 1)
	equal(t, "passed", r.offer("heavy", 1), 0)
}

func TestACutInMaxKeysKeepsTheLimitedClient(t *testing.T) {
	c := ratelimit.Config{Rate: ratelimit.Per(1, time.Hour)}
	r := newRig(t, c)
	r.offer("limited", 2)
	for i := range 9999 {
		r.offer(key(i), 1)
	}
	for _, c.MaxKeys = range []int{100, 10} {
		r.update(c)
		equal(t, "stats", r.Stats(), ratelimit.Stats{Keys: c.MaxKeys, Evicted: int64(10_000 - c.MaxKeys)})
	}
	equal(t, "passed", r.offer("limited", 1), 0)
}

func heapInUse() int {
	var m runtime.MemStats
	runtime.GC()
	runtime.ReadMemStats(&m)
	return int(m.HeapAlloc)
}

func TestAMillionKeysStayWithin64BytesEach(t *testing.T) {
	const maxKeys = 900_000
	before := heapInUse()
	r := newRig(t, ratelimit.Config{Rate: ratelimit.Per(1, time.Hour), MaxKeys: maxKeys})
	r.offer("limited", 2)
	for i := 1; i <= 1_000_000; i++ {
		r.offer(key(i), 1)
		if i%100_000 == 0 {
			if each := (heapInUse() - before) / r.Stats().Keys; each > 64 {
				t.Fatalf("%d keys take %d bytes each", i, each)
			}
		}
	}
	equal(t, "keys", r.Stats().Keys, maxKeys)
	equal(t, "passed", r.offer("limited", 1), 0)
}
