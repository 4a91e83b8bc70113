package retry_test

import (
	"context"
	"errors"
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/seawall-go/seawall"
	"github.com/seawall-go/seawall/retry"
)

var (
	errBoom   = errors.New("boom")
	unlimited = retry.BudgetConfig{Off: true}
)

func run(t *testing.T, config retry.Config, test func(*testing.T, *retry.Retrier)) {
	t.Helper()
	synctest.Test(t, func(t *testing.T) {
		r, err := retry.New(config)
		if err != nil {
			t.Fatal(err)
		}
		test(t, r)
	})
}

// waits returns the backoffs of a call that always fails with err.
func waits(ctx context.Context, r *retry.Retrier, err error) (waits []time.Duration) {
	var last time.Time
	_ = r.Do(ctx, func(context.Context) error {
		if !last.IsZero() {
			waits = append(waits, time.Since(last))
		}
		last = time.Now()
		return err
	})
	return waits
}

func TestBackoffDoublesToTheCapAndStaysThere(t *testing.T) {
	config := retry.Config{Attempts: 1100, Base: time.Second, Cap: 30 * time.Second, Jitter: retry.NoJitter, Budget: unlimited}
	run(t, config, func(t *testing.T, r *retry.Retrier) {
		got := waits(t.Context(), r, errBoom)
		for i, wait := range got {
			if want := min(time.Second<<min(i, 5), 30*time.Second); wait != want {
				t.Fatalf("wait %d is %v, want %v", i+1, wait, want)
			}
		}
		if len(got) != 1099 {
			t.Errorf("%d waits", len(got))
		}
	})
}

func TestEachJitterFillsItsRange(t *testing.T) {
	for jitter, want := range map[retry.Jitter][2]time.Duration{ // of the second wait
		retry.FullJitter:         {0, 2 * time.Second},
		retry.EqualJitter:        {time.Second, 2 * time.Second},
		retry.DecorrelatedJitter: {time.Second, 5 * time.Second},
	} {
		run(t, retry.Config{Base: time.Second, Jitter: jitter, Budget: unlimited}, func(t *testing.T, r *retry.Retrier) {
			var seconds []time.Duration
			for range 1000 {
				seconds = append(seconds, waits(t.Context(), r, errBoom)[1])
			}
			low, high, slack := slices.Min(seconds), slices.Max(seconds), (want[1]-want[0])/10
			if low < want[0] || low > want[0]+slack || high > want[1] || high < want[1]-slack {
				t.Errorf("%s: waits from %v to %v, want %v", jitter, low, high, want)
			}
		})
	}
}

func TestTheServersDelayIsKeptAndSpreadOut(t *testing.T) {
	run(t, retry.Config{Attempts: 2, Budget: unlimited}, func(t *testing.T, r *retry.Retrier) {
		seen := map[time.Duration]bool{}
		for range 20 {
			wait := waits(t.Context(), r, seawall.RetryAfter(errBoom, time.Minute))[0]
			if seen[wait] = true; wait < time.Minute || wait > time.Minute+100*time.Millisecond {
				t.Fatalf("waited %v", wait)
			}
		}
		if len(seen) < 10 {
			t.Errorf("only %d different waits", len(seen))
		}
	})
}

func TestAWaitPastTheDeadlineIsNotBegun(t *testing.T) {
	for _, err := range []error{errBoom, seawall.RetryAfter(errBoom, time.Hour), seawall.RetryAfter(errBoom, math.MaxInt64)} {
		run(t, retry.Config{Base: 10 * time.Second, Jitter: retry.EqualJitter}, func(t *testing.T, r *retry.Retrier) {
			ctx, cancel := context.WithTimeout(t.Context(), time.Second)
			defer cancel()
			start := time.Now()
			got := r.Do(ctx, func(context.Context) error { return err })
			if !errors.Is(got, errBoom) || time.Since(start) != 0 || r.Stats().BudgetLeft != 10 {
				t.Errorf("after %v: %v, %+v", time.Since(start), got, r.Stats())
			}
		})
	}
}

func TestCancellingDuringBackoffKeepsBothErrors(t *testing.T) {
	run(t, retry.Config{Base: time.Minute, Jitter: retry.NoJitter}, func(t *testing.T, r *retry.Retrier) {
		ctx, cancel := context.WithCancel(t.Context())
		time.AfterFunc(time.Second, cancel)
		if err := r.Do(ctx, func(context.Context) error { return errBoom }); !errors.Is(err, context.Canceled) || !errors.Is(err, errBoom) {
			t.Errorf("got %v", err)
		}
	})
}

func TestWhatEachVerbRepeats(t *testing.T) {
	for _, c := range []struct {
		err      error
		do, once int
	}{
		{errBoom, 3, 1},
		{seawall.Permanent(errBoom), 1, 1},
		{fmt.Errorf("dial: %w", seawall.NotStarted(errBoom)), 3, 3},
		{errors.Join(errBoom, seawall.NotStarted(errBoom)), 3, 1},
		{&seawall.Rejection{Reason: seawall.ErrOpen}, 1, 1},
	} {
		run(t, retry.Config{}, func(t *testing.T, r *retry.Retrier) {
			var do, once int
			_ = r.Do(t.Context(), func(ctx context.Context) error { do = retry.Attempt(ctx); return c.err })
			_ = r.Once(t.Context(), func(context.Context) error { once++; return c.err })
			if do != c.do || once != c.once {
				t.Errorf("%v: Do ran %d times and Once %d, want %d and %d", c.err, do, once, c.do, c.once)
			}
		})
	}
}

func TestHalfFailingMakesOneAndAHalfTimesTheCallsWithOneRetryAndOneAndThreeQuartersWithTwo(t *testing.T) {
	for attempts, want := range map[int]float64{2: 1.5, 3: 1.75} {
		run(t, retry.Config{Attempts: attempts, Budget: unlimited}, func(t *testing.T, r *retry.Retrier) {
			chance, sent := rand.New(rand.NewPCG(1, 2)), 0
			for range 10_000 {
				_ = r.Do(t.Context(), func(context.Context) error {
					sent++
					return []error{nil, errBoom}[chance.IntN(2)]
				})
			}
			if got := float64(sent) / 10_000; math.Abs(got-want) > 0.02 {
				t.Errorf("%d attempts: %v sent for each call, want %v", attempts, got, want)
			}
		})
	}
}

func TestTheBudgetIsATenthOfRecentSuccessesPlusTheFloor(t *testing.T) {
	run(t, retry.Config{Base: time.Microsecond}, func(t *testing.T, r *retry.Retrier) {
		retriesOfAThousandFailures := func() (n int) {
			for range 1000 {
				n += len(waits(t.Context(), r, errBoom))
			}
			return n
		}
		succeed := func() {
			for range 500 {
				_ = r.Do(t.Context(), func(context.Context) error { return nil })
			}
		}
		cold := retriesOfAThousandFailures()
		succeed()
		earned := retriesOfAThousandFailures()
		succeed()
		time.Sleep(11 * time.Second)
		if later := retriesOfAThousandFailures(); cold != 10 || earned != 50 || later != 10 {
			t.Errorf("retries: %d cold, %d after 500 successes, %d once those were old", cold, earned, later)
		}
	})
}

func TestNestedRetriersAddAndDoNotMultiply(t *testing.T) {
	run(t, retry.Config{Budget: unlimited}, func(t *testing.T, r *retry.Retrier) {
		sent := 0
		_ = r.Do(t.Context(), func(ctx context.Context) error {
			return r.Do(ctx, func(context.Context) error { sent++; return errBoom })
		})
		if sent != 5 {
			t.Errorf("%d sent", sent)
		}
	})
}

func TestAWrongConfigNamesEveryField(t *testing.T) {
	_, err := retry.New(retry.Config{
		Attempts: -1, Base: time.Minute, Cap: time.Second, Jitter: "some",
		Budget: retry.BudgetConfig{Ratio: 10}, Hedge: retry.HedgeConfig{Percentile: 95},
	})
	for _, text := range []string{"Attempts:", "Base:", "full, equal, decorrelated, none", "Budget.Ratio:", "Hedge.Percentile:"} {
		if err == nil || !strings.Contains(err.Error(), text) {
			t.Errorf("%q is not in: %v", text, err)
		}
	}
}
