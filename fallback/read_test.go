package fallback_test

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/seawall-go/seawall"
	"github.com/seawall-go/seawall/fallback"
)

var errSource = errors.New("the source is down")

// A source answers with the number of the load.
type source struct {
	takes            atomic.Int64
	err              atomic.Pointer[error]
	loads, now, most atomic.Int64
}

func newSource() *source {
	s := new(source)
	s.behave(100*time.Millisecond, nil)
	return s
}

func (s *source) behave(takes time.Duration, err error) {
	s.takes.Store(int64(takes))
	s.err.Store(&err)
}

func (s *source) load(ctx context.Context) (int, error) {
	n, now := s.loads.Add(1), s.now.Add(1)
	defer s.now.Add(-1)
	for most := s.most.Load(); now > most && !s.most.CompareAndSwap(most, now); most = s.most.Load() {
		continue
	}
	select {
	case <-time.After(time.Duration(s.takes.Load())):
		return int(n), *s.err.Load()
	case <-ctx.Done():
		return 0, ctx.Err()
	}
}

func readThrough(t *testing.T, config fallback.CacheConfig) *fallback.Cache[int, int] {
	c, err := fallback.NewCache[int, int](config)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { time.Sleep(2 * time.Hour) })
	return c
}

func wantRead(t *testing.T, c *fallback.Cache[int, int], s *source, value int, from fallback.Source, after time.Duration) fallback.Answer[int] {
	t.Helper()
	began := time.Now()
	a, err := c.Get(t.Context(), 0, s.load)
	if a.Value != value || a.Source != from || time.Since(began) != after || (err != nil) != (from == fallback.FromNowhere) {
		t.Errorf("got %d from %s after %v, and %v; want %d from %s after %v", a.Value, a.Source, time.Since(began), err, value, from, after)
	}
	synctest.Wait()
	return a
}

func readAll(t *testing.T, c *fallback.Cache[int, int], s *source, readers, keys int) {
	var all sync.WaitGroup
	for i := range readers {
		all.Go(func() {
			if _, err := c.Get(t.Context(), i%keys, s.load); err != nil {
				t.Error(err)
			}
		})
	}
	all.Wait()
	synctest.Wait()
}

const loadTime = 100 * time.Millisecond

func TestMissesShareOneLoadThatOutlivesTheCallerWhoBeganIt(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		c, s := readThrough(t, fallback.CacheConfig{}), newSource()
		ctx, cancel := context.WithCancel(t.Context())
		time.AfterFunc(loadTime/2, cancel)
		go func() {
			if _, err := c.Get(ctx, 0, s.load); !errors.Is(err, context.Canceled) {
				t.Errorf("got %v", err)
			}
		}()
		synctest.Wait()
		readAll(t, c, s, 100, 1)
		time.Sleep(time.Second)
		if a := wantRead(t, c, s, 1, fallback.FromCache, 0); a.Degraded() || a.Age != time.Second || c.Stats() != (fallback.CacheStats{Keys: 1, Hits: 1, Misses: 101, Loads: 1}) {
			t.Errorf("got %+v and %+v", a, c.Stats())
		}
	})
}

func TestKeysThatWereLoadedTogetherAreRefreshedEarlyAndApart(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		c, s := readThrough(t, fallback.CacheConfig{MaxLoads: 200}), newSource()
		readAll(t, c, s, 200, 200)
		for second := 1; second <= 70; second++ {
			time.Sleep(time.Second)
			before := s.loads.Load()
			readAll(t, c, s, 200, 200)
			if loads := s.loads.Load() - before; loads > 50 || loads > 0 && (second < 45 || second > 57) {
				t.Errorf("%d loads in second %d", loads, second)
			}
		}
		if stats := c.Stats(); stats.Misses != 200 || stats.Loads != 400 {
			t.Errorf("got %+v", stats)
		}
	})
}

func TestAStaleValueServesWhileTheSourceIsDownAndNoLonger(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		c, s := readThrough(t, fallback.CacheConfig{Name: "prices"}), newSource()
		var degraded int64
		c.Observe(func(_ context.Context, e seawall.Event) {
			if e.Kind == seawall.Degraded && e.Policy == "prices" {
				degraded++
			}
		})
		wantRead(t, c, s, 1, fallback.FromPrimary, loadTime)
		time.Sleep(2 * time.Minute)
		s.behave(loadTime, errSource)
		wantRead(t, c, s, 1, fallback.FromLastGood, loadTime)
		if a := wantRead(t, c, s, 1, fallback.FromLastGood, 0); !errors.Is(a.Cause, errSource) || s.loads.Load() != 2 {
			t.Errorf("got %+v after %d loads", a, s.loads.Load())
		}
		time.Sleep(time.Second)
		s.behave(time.Hour, nil)
		wantRead(t, c, s, 1, fallback.FromLastGood, time.Second)
		wantRead(t, c, s, 1, fallback.FromLastGood, 0)
		time.Sleep(3 * time.Minute)
		if a := wantRead(t, c, s, 0, fallback.FromNowhere, 30*time.Second); !errors.Is(a.Cause, context.DeadlineExceeded) {
			t.Errorf("got %+v", a)
		}
		s.behave(loadTime, nil)
		wantRead(t, c, s, 5, fallback.FromPrimary, loadTime)
		if degraded != 4 || c.Stats().Stale != 4 {
			t.Errorf("%d events, and %+v", degraded, c.Stats())
		}
	})
}

func TestAResolvedConfigMayHaveItsMaxAgeLowered(t *testing.T) {
	config, _ := fallback.CacheConfig{}.Resolve()
	config.MaxAge = time.Second
	if config, err := config.Resolve(); err != nil || config.TTL != time.Second {
		t.Errorf("got %+v and %v", config, err)
	}
}

func TestALoadThatPanicsFailsItsReadersAndFreesItsPlace(t *testing.T) {
	defer slog.SetDefault(slog.Default())
	slog.SetDefault(slog.New(slog.DiscardHandler))
	synctest.Test(t, func(t *testing.T) {
		c := readThrough(t, fallback.CacheConfig{MaxLoads: 1})
		if _, err := c.Get(t.Context(), 0, func(context.Context) (int, error) { panic("boom") }); !strings.Contains(fmt.Sprint(err), "boom") {
			t.Errorf("got %v", err)
		}
		wantRead(t, c, newSource(), 1, fallback.FromPrimary, loadTime)
	})
}

func TestALoadThatNobodyWaitsForAnyMoreNeverStarts(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		c, s := readThrough(t, fallback.CacheConfig{MaxLoads: 1}), newSource()
		for key := range 5 {
			ctx, cancel := context.WithTimeout(t.Context(), time.Millisecond)
			_, _ = c.Get(ctx, key, s.load)
			cancel()
		}
		time.Sleep(time.Second)
		if wantRead(t, c, s, 1, fallback.FromCache, 0); s.loads.Load() != 1 {
			t.Errorf("%d loads", s.loads.Load())
		}
	})
}

// A server is a remote cache.
type server struct {
	values  sync.Map
	trouble atomic.Pointer[func(call string) error]
	calls   atomic.Int64
}

var errMiss = errors.New("no such key")

func (s *server) suffer(trouble func(call string) error) { s.trouble.Store(&trouble) }

func (s *server) reach(call string, do func()) error {
	s.calls.Add(1)
	if trouble := s.trouble.Load(); trouble != nil {
		if err := (*trouble)(call); err != nil {
			return err
		}
	}
	do()
	return nil
}

func (s *server) replica(t *testing.T) *fallback.Cache[int, int] {
	c := readThrough(t, fallback.CacheConfig{})
	err := c.UseRemote(fallback.Remote[int]{
		Get: func(_ context.Context, key int) ([]byte, error) {
			value, found := s.values.Load(key)
			if err := s.reach("get", func() {}); err != nil {
				return nil, err
			}
			if !found {
				return nil, errMiss
			}
			return value.([]byte), nil
		},
		Set: func(_ context.Context, key int, data []byte, _ time.Duration) error {
			return s.reach("set", func() { s.values.Store(key, data) })
		},
		Delete: func(_ context.Context, key int) error { return s.reach("delete", func() { s.values.Delete(key) }) },
		Miss:   errMiss,
	})
	if err != nil {
		t.Fatal(err)
	}
	return c
}

func TestReplicasShareValuesTheirAgesAndTheirEnds(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		remote, s := new(server), newSource()
		one, two := remote.replica(t), remote.replica(t)
		remote.values.Store(0, []byte("not a record"))
		wantRead(t, one, s, 1, fallback.FromPrimary, loadTime)
		wantRead(t, two, s, 1, fallback.FromCache, 0)
		if err := one.Invalidate(t.Context(), 0); err != nil {
			t.Fatal(err)
		}
		wantRead(t, two, s, 2, fallback.FromPrimary, loadTime)
		time.Sleep(2 * time.Minute)
		s.behave(loadTime, errSource)
		if a := wantRead(t, one, s, 2, fallback.FromLastGood, loadTime); a.Age != 2*time.Minute+loadTime {
			t.Errorf("got %+v", a)
		}
		s.behave(loadTime, seawall.Permanent(errSource))
		wantRead(t, two, s, 0, fallback.FromNowhere, loadTime)
		s.behave(loadTime, errSource)
		wantRead(t, one, s, 0, fallback.FromNowhere, loadTime)
		if n := one.Stats().RemoteFailures + two.Stats().RemoteFailures; n != 0 {
			t.Errorf("%d misses were failures", n)
		}
	})
}

func TestWhatWasLoadedBeforeAnInvalidationIsNotKept(t *testing.T) {
	for _, when := range []time.Duration{loadTime / 2, loadTime * 3 / 2} { // during the load, and during the write
		synctest.Test(t, func(t *testing.T) {
			remote, s := new(server), newSource()
			remote.suffer(func(call string) error {
				if call == "set" {
					time.Sleep(loadTime)
				}
				return nil
			})
			c := remote.replica(t)
			time.AfterFunc(when, func() { _ = c.Invalidate(t.Context(), 0) })
			wantRead(t, c, s, 1, fallback.FromPrimary, loadTime)
			time.Sleep(time.Second)
			wantRead(t, c, s, 2, fallback.FromPrimary, loadTime)
		})
	}
}

func TestWhatTheRemoteCacheHeldBeforeAnInvalidationDoesNotComeBack(t *testing.T) {
	for name, invalidate := range map[string]func(*testing.T, *server, *fallback.Cache[int, int], *source){
		"a slow read": func(t *testing.T, remote *server, c *fallback.Cache[int, int], s *source) {
			remote.suffer(func(call string) error {
				if call == "get" {
					time.Sleep(20 * time.Millisecond)
				}
				return nil
			})
			go c.Get(t.Context(), 0, s.load) //nolint:errcheck // It may have either value.
			time.Sleep(10 * time.Millisecond)
			_ = c.Invalidate(t.Context(), 0)
		},
		"a delete that failed": func(t *testing.T, remote *server, c *fallback.Cache[int, int], _ *source) {
			remote.suffer(func(string) error { return errSource })
			if c.Invalidate(t.Context(), 0) == nil {
				t.Error("the failure was not reported")
			}
			remote.suffer(func(string) error { return nil })
		},
	} {
		synctest.Test(t, func(t *testing.T) {
			remote, s := new(server), newSource()
			c := remote.replica(t)
			wantRead(t, c, s, 1, fallback.FromPrimary, loadTime)
			invalidate(t, remote, c, s)
			if a, err := c.Get(t.Context(), 0, s.load); a.Value != 2 {
				t.Errorf("after %s: got %+v and %v", name, a, err)
			}
			time.Sleep(time.Second)
			if a, err := c.Get(t.Context(), 0, s.load); a.Value != 2 || a.Source != fallback.FromCache {
				t.Errorf("later, after %s: got %+v and %v", name, a, err)
			}
		})
	}
}

func TestAMissThatWasReadBeforeALoadEndedStartsNoOther(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		remote, s := new(server), newSource()
		remote.suffer(func(string) error { time.Sleep(20 * time.Millisecond); return nil })
		c := remote.replica(t)
		for range 200 {
			go c.Get(t.Context(), 0, s.load) //nolint:errcheck // The loads are counted.
			time.Sleep(time.Millisecond)
		}
		if time.Sleep(time.Second); s.loads.Load() != 1 {
			t.Errorf("%d loads", s.loads.Load())
		}
	})
}

func TestARemoteCacheThatFailsDoesNotFloodTheSource(t *testing.T) {
	for name, test := range map[string]struct {
		trouble   func(call string) error
		mostCalls int64
	}{
		"down": {func(string) error { return errSource }, 530},
		"hung": {func(string) error { time.Sleep(time.Hour); return nil }, 530},
		"full": {func(call string) error { return map[string]error{"set": errSource}[call] }, 11_000},
	} {
		synctest.Test(t, func(t *testing.T) {
			remote, s := new(server), newSource()
			c := remote.replica(t)
			remote.suffer(test.trouble)
			for range 20 {
				readAll(t, c, s, 500, 100)
				time.Sleep(time.Second)
			}
			if s.loads.Load() != 100 || s.most.Load() != 32 || remote.calls.Load() > test.mostCalls || c.Stats().RemoteFailures == 0 {
				t.Errorf("%s: %d loads, %d at once, and %d calls to the cache", name, s.loads.Load(), s.most.Load(), remote.calls.Load())
			}
			remote.trouble.Store(nil)
			time.Sleep(time.Minute)
			wantRead(t, c, s, 101, fallback.FromPrimary, loadTime)
			wantRead(t, remote.replica(t), s, 101, fallback.FromCache, 0)
		})
	}
}
