package constantwork_test

import (
	"context"
	"errors"
	"testing"
	"testing/synctest"
	"time"

	"github.com/seawall-go/seawall"
	"github.com/seawall-go/seawall/constantwork"
)

func TestThresholdsHoldBothWays(t *testing.T) {
	// A check passes (p) or fails (f), and the target is then healthy (+) or not (-).
	for script, want := range map[string]string{
		"ffpf":        "--++",
		"pffpff":      "++++++",
		"pfffpfppfff": "+++----+++-",
		"fffpp":       "----+",
	} {
		config := constantwork.CheckerConfig{Targets: []string{"a"}}
		w := newWorld(t, 1, &config)
		var c *constantwork.Checker
		seen := "" // before each check
		c = must(constantwork.NewChecker(config, func(context.Context, string) error {
			i := len(seen)
			seen += map[bool]string{true: "+", false: "-"}[c.Healthy("a")]
			if i < len(script) && script[i] == 'f' {
				return errDown
			}
			return nil
		}))
		w.start(c)
		w.advance(2 * time.Minute)
		if got := seen[:len(script)+1]; got != "-"+want {
			t.Errorf("%s: got %s, want -%s", script, got, want)
		}
	}
}

func TestStuckCheckHarmsNoOtherTargetAndDoesNotPileUp(t *testing.T) {
	config := constantwork.CheckerConfig{Targets: []string{"stuck", "fine"}}
	w := newWorld(t, 1, &config)
	calls := map[string]int{}
	c := must(constantwork.NewChecker(config, func(_ context.Context, target string) error {
		if calls[target]++; target == "stuck" && calls[target] == 2 {
			w.stall(time.Hour)
		}
		return nil
	}))
	w.start(c)
	w.advance(time.Hour)
	if calls["stuck"] != 2 || calls["fine"] < 720 || c.Healthy("stuck") || !c.Healthy("fine") {
		t.Errorf("calls %v, stats %+v", calls, c.Stats())
	}
	w.advance(time.Minute)
	w.wantStates(t, "stuck up", "fine up", "stuck down", "stuck up")
}

func TestUpdateKeepsTheStateOfTargetsThatStay(t *testing.T) {
	config := constantwork.CheckerConfig{Targets: []string{"stays", "goes"}}
	w := newWorld(t, 1, &config)
	c := must(constantwork.NewChecker(config, func(ctx context.Context, _ string) error { return w.Env().Sleep(ctx, 10*ms) }))
	update := func(targets ...string) {
		if err := c.Update(constantwork.CheckerConfig{Targets: targets}); err != nil {
			t.Fatal(err)
		}
	}
	w.start(c)
	w.advance(ms)
	update("stays") // during the first check
	w.advance(time.Minute)
	update("new", "stays", "new")
	if c.Update(constantwork.CheckerConfig{Period: -1}) == nil || !c.Healthy("stays") || c.Healthy("goes") || c.Healthy("new") || len(c.Stats().Targets) != 2 {
		t.Errorf("stats %+v", c.Stats())
	}
	w.advance(time.Minute)
	w.wantStates(t, "stays up", "new up")
	if n := testing.AllocsPerRun(100, func() { c.Healthy("stays") }); n != 0 {
		t.Errorf("Healthy allocates %v times", n)
	}
}

func TestStoppingIsNotAFailedCheck(t *testing.T) {
	config := constantwork.CheckerConfig{Targets: []string{"a", "b"}, DownAfter: 1}
	w := newWorld(t, 1, &config)
	c := must(constantwork.NewChecker(config, func(ctx context.Context, _ string) error { return w.hang(ctx) }))
	w.start(c)
	w.advance(ms)
	w.ctx.Cancel()
	w.advance(time.Minute)
	w.wantStates(t)
}

func TestCheckerRunsOnRealGoroutinesWhileItIsUpdated(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		config := constantwork.CheckerConfig{Targets: []string{"fine", "hung"}}
		c := must(constantwork.NewChecker(config, func(ctx context.Context, target string) error {
			if target == "hung" {
				<-ctx.Done()
			}
			return ctx.Err()
		}))
		c.Observe(func(context.Context, seawall.Event) { _ = c.Update(config) })
		ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
		defer cancel()
		go func() {
			for ctx.Err() == nil {
				_ = c.Update(config)
				c.Healthy("fine")
				time.Sleep(100 * ms)
			}
		}()
		_ = c.Run(ctx)
		time.Sleep(sec)
		s := c.Stats()
		if _, ok := errors.AsType[*seawall.TimeoutError](s.Targets[1].Err); !ok || !s.Targets[0].Healthy || s.Targets[1].Healthy || s.Failures < 11 {
			t.Errorf("stats %+v", s)
		}
	})
}

func TestPanicInACheckComesOutOfRun(t *testing.T) {
	c := must(constantwork.NewChecker(constantwork.CheckerConfig{Targets: []string{"a"}, Timeout: time.Minute}, func(context.Context, string) error { panic("bug") }))
	defer func() {
		if r := recover(); r != "bug" {
			t.Errorf("recovered %v", r)
		}
	}()
	_ = c.Run(t.Context())
}
