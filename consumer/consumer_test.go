package consumer_test

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"runtime"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/seawall-go/seawall"
	"github.com/seawall-go/seawall/breaker"
	"github.com/seawall-go/seawall/bulkhead"
	"github.com/seawall-go/seawall/consumer"
	"github.com/seawall-go/seawall/outbound"
	"github.com/seawall-go/seawall/ratelimit"
	"github.com/seawall-go/seawall/timeout"
)

var guards = map[string]outbound.Config{
	"default":  {},
	"textbook": {Breaker: breaker.Config{Consecutive: 3, MinCalls: 5, Cooldown: time.Minute}},
	"narrow":   {Bulkhead: bulkhead.Config{Limit: 2}},
	"limited":  {RateLimit: ratelimit.Config{Rate: ratelimit.Per(50, time.Second), Burst: 1}},
}

func TestAnOutageFailsNoMessageAndPoisonStallsNothing(t *testing.T) {
	for name, config := range guards {
		for _, workers := range []int{1, 8, 64} {
			for _, first := range []int{0, 101, 500} { // before the outage, as it begins, and after it
				if name != "default" && first != 101 {
					continue
				}
				t.Run(fmt.Sprint(name, workers, "/", first), func(t *testing.T) {
					synctest.Test(t, func(t *testing.T) {
						b, g, poison := newBroker(t, 1005), newGuard(t, config), numbers(first, first+5)
						var back atomic.Pointer[time.Time]
						var done, inOutage atomic.Int64
						c, stop := b.consume(consumer.Config{Workers: workers}, func(ctx context.Context, m int) error {
							return g.Do(ctx, func(ctx context.Context) error {
								if m == 100 {
									back.CompareAndSwap(nil, new(time.Now().Add(30*time.Second)))
								}
								if at := back.Load(); at != nil && time.Now().Before(*at) {
									inOutage.Add(1)
									return takes(ctx, ms, errBoom)
								}
								if slices.Contains(poison, m) {
									return takes(ctx, 10*ms, errBoom)
								}
								done.Add(1)
								return takes(ctx, 10*ms, nil)
							})
						})
						time.Sleep(20 * time.Second)
						if s := c.Stats(); !s.Paused || s.Held > 100+2*workers {
							t.Errorf("in the outage: %+v", s)
						}
						time.Sleep(time.Minute)
						_ = stop()
						b.want(1000, poison...)
						if stall := b.longestStall(*back.Load()); stall > time.Second || done.Load() != 1000 || inOutage.Load() > int64(250+4*workers) {
							t.Errorf("it stalled for %v, did %d, and made %d calls in the outage", stall, done.Load(), inOutage.Load())
						}
						if s := g.Stats().Breaker; s.Opened > 0 || !slices.Equal(b.states, []string{"paused", "running"}) {
							t.Errorf("the breaker is %+v, and the states were %v", s, b.states)
						}
					})
				})
			}
		}
	}
}

func TestPoisonOfEveryKindIsGivenUpAndOpensNoBreaker(t *testing.T) {
	for name, test := range map[string]struct {
		poison func(context.Context) error
		cause  string
	}{
		"error":     {func(context.Context) error { return errBoom }, "boom"},
		"permanent": {func(context.Context) error { return seawall.Permanent(errBoom) }, "boom"},
		"panic":     {func(context.Context) error { panic("boom") }, "panic: boom"},
		"exit":      {func(context.Context) error { runtime.Goexit(); return nil }, "without returning"},
		"hang":      {func(ctx context.Context) error { return takes(ctx, time.Hour, nil) }, "jobs: the attempt timeout of 500ms"},
	} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				b, outer, inner, began := newBroker(t, 3000), newGuard(t, guards["textbook"]), newGuard(t, guards["textbook"]), time.Now()
				_, stop := b.consume(consumer.Config{Name: "jobs", Timeout: 500 * ms}, func(ctx context.Context, m int) error {
					return outer.Do(ctx, func(ctx context.Context) error {
						return inner.Do(ctx, func(ctx context.Context) error {
							if m < 7 {
								return test.poison(ctx)
							}
							return takes(ctx, 50*ms, nil)
						})
					})
				})
				time.Sleep(time.Minute)
				_ = stop()
				b.want(2993, numbers(0, 7)...)
				if stall, opened := b.longestStall(began), outer.Stats().Breaker.Opened+inner.Stats().Breaker.Opened; stall > time.Second || opened > 0 {
					t.Errorf("it stalled for %v, and %d breakers opened", stall, opened)
				}
				if !strings.Contains(fmt.Sprint(b.causes), test.cause) {
					t.Errorf("the causes are %v", b.causes)
				}
			})
		})
	}
}

func TestARunOfPoisonThatLooksLikeAnOutageIsGotPast(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		b, began := newBroker(t, 2000), time.Now()
		b.consume(consumer.Config{}, func(ctx context.Context, m int) error { return takes(ctx, 10*ms, failIf(m < 50)) })
		time.Sleep(5 * time.Minute)
		if b.want(1950, numbers(0, 50)...); b.longestStall(began) > time.Second {
			t.Errorf("it stalled for %v", b.longestStall(began))
		}
	})
}

func TestPoisonThatWasGivenUpNoLongerLooksLikeAnOutage(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		b, poison := newBroker(t, 20), []int{0, 1, 2, 3, 18}
		b.consume(consumer.Config{Workers: 1}, func(_ context.Context, m int) error { return failIf(slices.Contains(poison, m)) })
		time.Sleep(time.Minute)
		b.want(15, poison...)
	})
}

func TestMuchPoisonCannotFillTheRoomForGood(t *testing.T) {
	for _, poison := range []int{2, 4} { // of every six
		synctest.Test(t, func(t *testing.T) {
			b := newBroker(t, 400)
			c, _ := b.consume(consumer.Config{MaxHeld: 64}, func(ctx context.Context, m int) error {
				return takes(ctx, ms, failIf(m*poison%6 < poison && m < 300))
			})
			for range 600 {
				if time.Sleep(time.Second); c.Stats().Held > 64 {
					t.Fatalf("got %+v", c.Stats())
				}
			}
			if s := c.Stats(); s.Done != int64(400-50*poison) || s.DeadLetters != int64(50*poison) || s.Paused {
				t.Errorf("with %d of 6: got %+v", poison, s)
			}
		})
	}
}

func TestAFlakyDependencyMakesNoPoison(t *testing.T) {
	for _, share := range []float64{0.1, 0.5, 0.8} {
		synctest.Test(t, func(t *testing.T) {
			b := newBroker(t, 1000)
			var mu sync.Mutex
			dice := rand.New(rand.NewPCG(1, 2))
			b.consume(consumer.Config{}, func(ctx context.Context, _ int) error {
				mu.Lock()
				fails := dice.Float64() < share
				mu.Unlock()
				return takes(ctx, 10*ms, failIf(fails))
			})
			time.Sleep(time.Hour)
			b.want(1000)
		})
	}
}

func TestAFlappingDependencyMakesNoPoison(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		b, began := newBroker(t, 1000), time.Now()
		b.consume(consumer.Config{}, func(ctx context.Context, _ int) error {
			return takes(ctx, 50*ms, failIf(time.Since(began)%(10*time.Second) > time.Second && time.Since(began) < time.Minute))
		})
		time.Sleep(time.Hour)
		b.want(1000)
	})
}

func TestMessagesThatNeedNoBrokenDependencyProveNothingAgainstThoseThatDo(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		b, mail, began := newBroker(t, 3000), newGuard(t, outbound.Config{}), time.Now()
		var calls atomic.Int64
		c, _ := b.consume(consumer.Config{}, func(ctx context.Context, m int) error {
			if m%10 != 0 {
				return takes(ctx, 50*ms, nil)
			}
			return mail.Do(ctx, func(context.Context) error {
				calls.Add(1)
				return failIf(time.Since(began) < time.Minute)
			})
		})
		time.Sleep(59 * time.Second)
		if s := c.Stats(); s.Done != 2700 || calls.Load() > 600 {
			t.Errorf("%d calls in the outage, and %+v", calls.Load(), s)
		}
		time.Sleep(2 * time.Second)
		b.want(3000)
	})
}

func TestAnErrorThatAsksForPatienceIsNeverPoison(t *testing.T) {
	g := func(t *testing.T, ctx context.Context, fails bool, err error) error {
		if fails {
			return errors.New(newGuard(t, outbound.Config{}).Once(ctx, func(context.Context) error { return err }).Error())
		}
		return nil
	}
	for _, err := range []error{
		seawall.Blameless(errBoom), seawall.RetryAfter(errBoom, time.Second),
		&seawall.Rejection{Reason: seawall.ErrFull}, &seawall.Rejection{Reason: seawall.ErrOpen, RetryAfter: time.Second},
	} {
		synctest.Test(t, func(t *testing.T) {
			b, began := newBroker(t, 1000), time.Now()
			b.consume(consumer.Config{}, func(ctx context.Context, m int) error {
				if early := time.Since(began) < 30*time.Second; m == 0 && early {
					return err
				} else if m == 1 { // The handler keeps only the text, but the guard has seen the error.
					return g(t, ctx, early, err)
				}
				return takes(ctx, 200*ms, nil)
			})
			time.Sleep(time.Minute)
			b.want(1000)
		})
	}
}

func TestALoneFailureWaitsForOthersOrForMaxWait(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		b := newBroker(t, 1)
		b.consume(consumer.Config{MaxWait: time.Hour}, func(_ context.Context, m int) error { return failIf(m != 1) })
		time.Sleep(10 * time.Minute)
		b.want(0)
		b.send(1, 2)
		time.Sleep(10 * time.Second)
		b.want(1, 0)
		b.send(2, 3)
		time.Sleep(59 * time.Minute)
		b.want(1, 0)
		time.Sleep(time.Minute + ms)
		b.want(1, 0, 2)
	})
}

func TestItPausesForABreakerThatOthersOpenedAndForASpentQuota(t *testing.T) {
	for name, block := range map[string]func(*outbound.Guard){
		"breaker": func(g *outbound.Guard) {
			_ = g.Force(breaker.Open)
			time.AfterFunc(5*time.Minute, func() { _ = g.Force(breaker.Closed) })
		},
		"quota": func(g *outbound.Guard) {
			_ = g.Once(context.Background(), func(context.Context) error { return seawall.RetryAfter(errBoom, 5*time.Minute) })
		},
	} {
		synctest.Test(t, func(t *testing.T) {
			b, g := newBroker(t, 1000), newGuard(t, outbound.Config{Quota: &outbound.QuotaConfig{}})
			block(g)
			c, _ := b.consume(consumer.Config{}, func(ctx context.Context, _ int) error {
				return g.Do(ctx, func(context.Context) error { return nil })
			})
			time.Sleep(4 * time.Minute)
			if s := c.Stats(); !s.Paused || s.Held > 80 {
				t.Errorf("%s: got %+v", name, s)
			}
			time.Sleep(time.Minute + time.Second)
			b.want(1000)
		})
	}
}

func TestWaitingUsesUpNoTimeout(t *testing.T) {
	rate, limits := ratelimit.Per(1, 4*time.Second), timeout.Config{Total: 5 * time.Second}
	for name, config := range map[string]outbound.Config{
		"rate limit": {Timeout: limits, RateLimit: ratelimit.Config{Rate: rate}},
		"quota":      {Timeout: limits, Quota: &outbound.QuotaConfig{Limits: map[string]outbound.Limit{"calls": {Rate: rate, Burst: 1}}}},
	} {
		synctest.Test(t, func(t *testing.T) {
			b, g := newBroker(t, 1), newGuard(t, config)
			c, _ := b.consume(consumer.Config{Timeout: 3 * time.Second}, func(ctx context.Context, _ int) error {
				return errors.Join(
					g.Do(ctx, func(context.Context) error { return nil }),
					g.Do(ctx, func(ctx context.Context) error { return takes(ctx, 2*time.Second, nil) }),
				)
			})
			time.Sleep(7 * time.Second)
			if s := c.Stats(); s.Done != 1 || s.Retried != 0 {
				t.Errorf("%s: got %+v", name, s)
			}
		})
	}
}

func TestABrokerThatFailsIsAskedAgainAndNoWorkIsRepeated(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		b, began := newBroker(t, 100), time.Now()
		var refused, runs atomic.Int64
		b.trouble = func(string) error {
			if since := time.Since(began); since > 25*ms && since < 10*time.Second {
				refused.Add(1)
				return errBoom
			}
			return nil
		}
		b.consume(consumer.Config{}, func(ctx context.Context, m int) error {
			runs.Add(1)
			return takes(ctx, 10*ms, seawall.Permanent(failIf(m == 20)))
		})
		time.Sleep(time.Minute)
		if b.want(99, 20); runs.Load() != 100 || refused.Load() > 300 {
			t.Errorf("%d runs, and %d calls that failed", runs.Load(), refused.Load())
		}
	})
}

func TestAPermanentErrorOfReceiveEndsTheRun(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		b := newBroker(t, 0)
		b.trouble = func(string) error { return seawall.Permanent(errBoom) }
		c, _ := consumer.New(consumer.Config{}, b.queue(), func(context.Context, int) error { return nil })
		if err := c.Run(t.Context()); !errors.Is(err, errBoom) {
			t.Errorf("got %v", err)
		}
	})
}

func TestShutdownFinishesWhatRunsAndReleasesWhatWaits(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		b := newBroker(t, 100)
		c, stop := b.consume(consumer.Config{Workers: 4}, func(ctx context.Context, m int) error {
			if m == 0 {
				return seawall.RetryAfter(errBoom, time.Minute)
			}
			return takes(ctx, time.Second, nil)
		})
		time.Sleep(500 * ms)
		if err := c.Run(t.Context()); err == nil {
			t.Error("it ran twice at once")
		}
		if err := stop(); err != nil || !slices.Equal(b.released, []int{0}) || len(b.ready) != 92 {
			t.Errorf("got %v, released %v and left %d", err, b.released, len(b.ready))
		}
		if b.want(7); c.Stats() != (consumer.Stats{Done: 7, Released: 1, Retried: 1}) {
			t.Errorf("got %+v", c.Stats())
		}
	})
}

func TestADrainThatRunsOutCancelsAndReleasesTheRest(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		b := newBroker(t, 100)
		_, stop := b.consume(consumer.Config{Workers: 2, Drain: 3 * time.Second}, func(ctx context.Context, m int) error {
			if m == 0 {
				time.Sleep(10 * time.Second)
			}
			return takes(ctx, time.Hour, nil)
		})
		synctest.Wait()
		began := time.Now()
		err := stop()
		if slices.Sort(b.released); !strings.Contains(fmt.Sprint(err), "4 messages unfinished") || time.Since(began) != 4*time.Second || !slices.Equal(b.released, []int{1, 2, 3}) {
			t.Errorf("got %v after %v, and released %v", err, time.Since(began), b.released)
		}
		time.Sleep(time.Minute)
		b.want(0)
	})
}

func TestWrongSettingsAreAllNamed(t *testing.T) {
	_, err := consumer.New(consumer.Config{Workers: -1, Drain: -1}, consumer.Queue[int]{}, nil)
	for _, field := range []string{"Workers", "Drain", "Queue", "handle"} {
		if !strings.Contains(fmt.Sprint(err), field) {
			t.Errorf("%s is not in %v", field, err)
		}
	}
}
