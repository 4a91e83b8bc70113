package timeout_test

import (
	"context"
	"errors"
	"math"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/seawall-go/seawall"
	"github.com/seawall-go/seawall/timeout"
)

func run(t *testing.T, config timeout.Config, test func(*testing.T, *timeout.Limits)) {
	t.Helper()
	synctest.Test(t, func(t *testing.T) {
		l, err := timeout.New(config)
		if err != nil {
			t.Fatal(err)
		}
		test(t, l)
	})
}

func takes(d time.Duration) func(context.Context) error {
	return func(ctx context.Context) error {
		select {
		case <-time.After(d):
			return nil
		case <-ctx.Done():
			return ctx.Err()
		}
	}
}

func TestEachLimitFiresAtItsTimeAndSaysWhichItWas(t *testing.T) {
	config := timeout.Config{Connect: time.Second, Read: 2 * time.Second, Attempt: 9 * time.Second, Total: 12 * time.Second}
	hang := takes(time.Hour)
	for kind, c := range map[seawall.TimeoutKind]struct {
		after time.Duration
		call  func(context.Context, *timeout.Limits) error
	}{
		seawall.ConnectTimeout: {time.Second, func(ctx context.Context, l *timeout.Limits) error {
			return l.Do(ctx, func(ctx context.Context) error {
				timeout.Connecting(ctx)
				return hang(ctx)
			})
		}},
		seawall.ReadTimeout: {6500 * time.Millisecond, func(ctx context.Context, l *timeout.Limits) error {
			return l.Do(ctx, func(ctx context.Context) error {
				timeout.Connecting(ctx)
				for range 3 {
					timeout.Progress(ctx)
					time.Sleep(1500 * time.Millisecond)
				}
				timeout.Progress(ctx)
				return hang(ctx)
			})
		}},
		seawall.AttemptTimeout: {9 * time.Second, func(ctx context.Context, l *timeout.Limits) error { return l.Do(ctx, hang) }},
		seawall.TotalTimeout:   {12 * time.Second, func(ctx context.Context, l *timeout.Limits) error { return l.DoTotal(ctx, hang) }},
		seawall.CallerTimeout: {3 * time.Second, func(ctx context.Context, l *timeout.Limits) error {
			ctx, cancel := context.WithTimeout(ctx, 3*time.Second)
			defer cancel()
			return l.Do(ctx, hang)
		}},
	} {
		run(t, config, func(t *testing.T, l *timeout.Limits) {
			start := time.Now()
			err := c.call(t.Context(), l)
			got, _ := errors.AsType[*seawall.TimeoutError](err)
			if got == nil || got.Kind != kind || !errors.Is(err, context.DeadlineExceeded) || time.Since(start) != c.after {
				t.Errorf("%s: after %v: %v", kind, time.Since(start), err)
			}
		})
	}
}

func TestWorkWhoseDeadlineHasPassedNeverStarts(t *testing.T) {
	run(t, timeout.Config{}, func(t *testing.T, l *timeout.Limits) {
		ctx, cancel := context.WithTimeout(t.Context(), 0)
		defer cancel()
		err := l.Do(ctx, func(context.Context) error { panic("it started") })
		if !errors.Is(err, context.DeadlineExceeded) || !seawall.NeverRan(err) {
			t.Errorf("got %v", err)
		}
	})
}

func TestWorkIsWaitedForAndALateSuccessStands(t *testing.T) {
	run(t, timeout.Config{Attempt: time.Second}, func(t *testing.T, l *timeout.Limits) {
		if err := l.Do(t.Context(), func(context.Context) error { time.Sleep(time.Minute); return nil }); err != nil {
			t.Error(err)
		}
	})
}

func TestAnAdaptiveTimeoutFollowsTheDependencyBothWays(t *testing.T) {
	config := timeout.Config{Adaptive: true, Attempt: 5 * time.Second, Floor: 50 * time.Millisecond}
	run(t, config, func(t *testing.T, l *timeout.Limits) {
		const ms = time.Millisecond
		for _, phase := range []struct{ work, least, most time.Duration }{
			{100 * ms, 150 * ms, 160 * ms},
			{800 * ms, 1200 * ms, 1280 * ms},
			{10 * ms, 50 * ms, 50 * ms},
			{time.Hour, 5 * time.Second, 5 * time.Second},
			{100 * ms, 150 * ms, 160 * ms},
		} {
			for range 3000 { // a minute at 50 a second
				go l.Do(t.Context(), takes(phase.work)) //nolint:errcheck // Some must time out.
				time.Sleep(20 * ms)
			}
			if got := l.AttemptTimeout(); got < phase.least || got > phase.most {
				t.Errorf("work of %v: the timeout is %v", phase.work, got)
			}
		}
		time.Sleep(time.Minute)
	})
}

func TestUnsetLimitsFollowThoseThatAreSet(t *testing.T) {
	const s = time.Second
	for _, c := range []struct {
		set                     timeout.Config
		connect, attempt, total time.Duration
	}{
		{timeout.Config{}, 5 * s, 10 * s, 30 * s},
		{timeout.Config{Attempt: 90 * s}, 5 * s, 90 * s, 90 * s},
		{timeout.Config{Total: 2 * s}, 2 * s, 2 * s, 2 * s},
		{timeout.Config{Connect: 20 * s}, 20 * s, 40 * s, 40 * s},
		{timeout.Config{Connect: math.MaxInt64}, math.MaxInt64, math.MaxInt64, math.MaxInt64},
	} {
		got, err := c.set.Resolve()
		if err != nil || got.Connect != c.connect || got.Attempt != c.attempt || got.Total != c.total {
			t.Errorf("%+v became %+v, %v", c.set, got, err)
		}
	}
}

func TestAWrongConfigNamesEveryField(t *testing.T) {
	_, err := timeout.New(timeout.Config{Connect: -1, Total: -1, Floor: time.Hour, Margin: -1})
	for _, field := range []string{"Connect:", "Total:", "Floor:", "Margin:"} {
		if err == nil || !strings.Contains(err.Error(), field) {
			t.Errorf("%q is not in: %v", field, err)
		}
	}
}
