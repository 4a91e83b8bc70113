package inbound_test

import (
	"context"
	"errors"
	"net/netip"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"pgregory.net/rapid"

	"github.com/seawall-go/seawall"
	"github.com/seawall-go/seawall/inbound"
	"github.com/seawall-go/seawall/ratelimit"
	"github.com/seawall-go/seawall/shed"
	"github.com/seawall-go/seawall/timeout"
)

const ms = time.Millisecond

// run runs a test in fake time, and then checks that the gate holds nothing.
func run(t *testing.T, config inbound.Config, test func(*testing.T, *inbound.Gate)) {
	t.Helper()
	synctest.Test(t, func(t *testing.T) {
		g, err := inbound.New(config)
		if err != nil {
			t.Fatal(err)
		}
		test(t, g)
		time.Sleep(1000 * time.Hour)
		if s := g.Stats(); s.Shed.InFlight != 0 || s.Shed.Queued != 0 || s.Streams != 0 {
			t.Errorf("left over: %+v, and %d streams", s.Shed, s.Streams)
		}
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

func succeed(context.Context) error { return nil }

func hourly(n int) ratelimit.Config { return ratelimit.Config{Rate: ratelimit.Per(n, time.Hour)} }

// passed returns how many of ten requests are admitted.
func passed(ctx context.Context, g *inbound.Gate, r inbound.Request) (n int) {
	for range 10 {
		if g.Serve(ctx, r, succeed) == nil {
			n++
		}
	}
	return n
}

func TestARouteReplacesTheGatesSettings(t *testing.T) {
	config := inbound.Config{Name: "api", Timeout: time.Second, RateLimit: hourly(4), Routes: []inbound.Route{
		{Match: "/reports", Timeout: time.Minute, Priority: seawall.Low, RateLimit: hourly(2)},
		{Match: "/free", RateLimit: ratelimit.Config{Off: true}},
		{Match: "/shared"},
		{Match: "/healthz", Exempt: true},
	}}
	run(t, config, func(t *testing.T, g *inbound.Gate) {
		for _, c := range []struct {
			route  string
			passed int
		}{{"/reports", 2}, {"/free", 10}, {"/shared", 4}, {"", 0}, {"a label", 0}, {"/healthz", 10}} {
			if got := passed(t.Context(), g, inbound.Request{Route: c.route}); got != c.passed {
				t.Errorf("%q: %d passed, want %d", c.route, got, c.passed)
			}
		}
		if s := g.Stats(); s.Succeeded != 16 || s.Refused.RateLimited != 34 {
			t.Errorf("stats %+v", s)
		}
		err := g.Serve(t.Context(), inbound.Request{Route: "/reports", Client: "new"}, func(ctx context.Context) error {
			if p := seawall.PriorityOf(ctx); p != seawall.Low {
				t.Errorf("the priority is %v", p)
			}
			return takes(time.Hour)(ctx)
		})
		if want := "seawall: api: the request timeout of 1m0s ran out"; err == nil || err.Error() != want || seawall.NeverRan(err) {
			t.Errorf("got %v", err)
		}
	})
}

func TestUpdateKeepsTheTokensOfGateAndRoutes(t *testing.T) {
	config := inbound.Config{RateLimit: hourly(3), Routes: []inbound.Route{{Match: "/login", RateLimit: hourly(2)}}}
	run(t, config, func(t *testing.T, g *inbound.Gate) {
		before := passed(t.Context(), g, inbound.Request{}) + passed(t.Context(), g, inbound.Request{Route: "/login"})
		config.Routes[0].RateLimit = hourly(3)
		if g.Config().Routes[0].RateLimit.Rate.Count != 2 {
			t.Error("the gate shares the caller's routes")
		}
		if err := g.Update(config); err != nil {
			t.Fatal(err)
		}
		if after := passed(t.Context(), g, inbound.Request{}) + passed(t.Context(), g, inbound.Request{Route: "/login"}); before != 5 || after != 1 {
			t.Errorf("%d passed before and %d after", before, after)
		}
	})
}

func TestARequestMayCostMoreAndWaitInPlaceOfRefusal(t *testing.T) {
	run(t, inbound.Config{RateLimit: ratelimit.Config{Rate: ratelimit.Per(2, time.Second)}}, func(t *testing.T, g *inbound.Gate) {
		start := time.Now()
		if got := passed(t.Context(), g, inbound.Request{Cost: 2, Wait: true}); got != 10 || time.Since(start) != 9*time.Second || g.Stats().Delayed != 9 {
			t.Errorf("%d passed in %v", got, time.Since(start))
		}
	})
}

func TestWorkWhoseDeadlineHasPassedNeverStartsAndCostsNoToken(t *testing.T) {
	run(t, inbound.Config{RateLimit: hourly(1)}, func(t *testing.T, g *inbound.Gate) {
		ctx, cancel := context.WithTimeout(t.Context(), 0)
		defer cancel()
		err := g.Do(ctx, "", func(context.Context) error { panic("it started") })
		if !errors.Is(err, context.DeadlineExceeded) || !seawall.NeverRan(err) || passed(t.Context(), g, inbound.Request{}) != 1 {
			t.Errorf("got %v", err)
		}
	})
}

func TestAHandlerThatPassesOnARefusalStillRan(t *testing.T) {
	run(t, inbound.Config{}, func(t *testing.T, g *inbound.Gate) {
		err := g.Do(t.Context(), "", func(context.Context) error { return &seawall.Rejection{Reason: seawall.ErrOpen} })
		if !errors.Is(err, seawall.ErrOpen) || seawall.NeverRan(err) || g.Stats().Refused.Open != 0 {
			t.Errorf("got %v, %+v", err, g.Stats())
		}
	})
}

func TestCancelledRequestsLeaveTheLatencyAlone(t *testing.T) {
	run(t, inbound.Config{}, func(t *testing.T, g *inbound.Gate) {
		_ = g.Do(t.Context(), "", takes(100*ms))
		before := g.Stats().Latency
		for range 200 {
			ctx, cancel := context.WithCancel(t.Context())
			time.AfterFunc(ms, cancel)
			_ = g.Do(ctx, "", takes(100*ms))
		}
		if s := g.Stats(); s.Latency != before || before.P50 < 100*ms || s.Ignored != 200 || s.TimedOut != 0 {
			t.Errorf("stats %+v", s)
		}
	})
}

func TestStreamsHaveTheirOwnCapAndAreTimedBySilence(t *testing.T) {
	config := inbound.Config{
		Timeout: time.Second, MaxStreams: 1, Shed: shed.Config{Limit: 1},
		Routes: []inbound.Route{{Match: "/poll", Stream: true, Timeout: time.Minute}},
	}
	run(t, config, func(t *testing.T, g *inbound.Gate) {
		start := time.Now()
		err := g.Serve(t.Context(), inbound.Request{Route: "/poll"}, func(ctx context.Context) error {
			second, plain := g.Serve(t.Context(), inbound.Request{Stream: true}, succeed), g.Do(t.Context(), "", succeed)
			if !errors.Is(second, seawall.ErrFull) || plain != nil {
				t.Errorf("a second stream got %v, a plain request %v", second, plain)
			}
			time.Sleep(30 * time.Second)
			timeout.Progress(ctx)
			return takes(time.Hour)(ctx)
		})
		if cut, _ := errors.AsType[*seawall.TimeoutError](err); cut == nil || cut.Kind != seawall.ReadTimeout || time.Since(start) != 90*time.Second {
			t.Errorf("after %v: %v", time.Since(start), err)
		}
	})
}

func TestADryRunChangesNothingAndCountsWhatItWould(t *testing.T) {
	run(t, inbound.Config{DryRun: true, Timeout: time.Second, RateLimit: hourly(2), Shed: shed.Config{Limit: 1}}, func(t *testing.T, g *inbound.Gate) {
		start := time.Now()
		err := g.Do(t.Context(), "", func(ctx context.Context) error {
			if got := passed(t.Context(), g, inbound.Request{}); got != 10 {
				t.Errorf("%d passed", got)
			}
			return takes(time.Minute)(ctx)
		})
		s := g.Stats()
		if err != nil || time.Since(start) != time.Minute || s.Refused != (seawall.Refusals{RateLimited: 9, Overloaded: 1}) || s.TimedOut != 1 || s.Succeeded != 11 {
			t.Errorf("got %v, %+v", err, s)
		}
	})
}

func TestNothingIsLostUnderRandomCancellationAndPanics(t *testing.T) {
	type plan struct {
		Start, Patience, Work uint8
		Panic, Stream, Wait   bool
	}
	rapid.Check(t, func(r *rapid.T) {
		plans := rapid.SliceOfN(rapid.Make[plan](), 1, 30).Draw(r, "plans")
		config := inbound.Config{
			Timeout: 100 * ms, MaxStreams: 2, Shed: shed.Config{Limit: 2, Queue: 4},
			RateLimit: ratelimit.Config{Rate: ratelimit.Per(5, 20*ms)},
		}
		run(t, config, func(t *testing.T, g *inbound.Gate) {
			var callers sync.WaitGroup
			for _, p := range plans {
				callers.Go(func() {
					defer func() { _ = recover() }()
					time.Sleep(time.Duration(p.Start) * ms)
					ctx, cancel := context.WithCancel(t.Context())
					time.AfterFunc(time.Duration(p.Patience)*ms, cancel)
					_ = g.Serve(ctx, inbound.Request{Stream: p.Stream, Wait: p.Wait}, func(ctx context.Context) error {
						if s := g.Stats(); s.Shed.InFlight > 2 || s.Streams > 2 {
							t.Errorf("over a limit: %+v", s)
						}
						err := takes(time.Duration(p.Work) * ms)(ctx)
						if p.Panic {
							panic("bug")
						}
						return err
					})
				})
			}
			callers.Wait()
			if s := g.Stats(); int(s.Succeeded+s.Failed+s.Ignored) != len(plans) {
				t.Errorf("%d requests were counted as %+v", len(plans), s.Counts)
			}
		})
	})
}

func TestAWrongConfigNamesEveryField(t *testing.T) {
	_, err := inbound.New(inbound.Config{
		Timeout: -1, Shed: shed.Config{Limit: -1}, TrustedPeers: []netip.Prefix{{}},
		Routes: []inbound.Route{
			{Match: "checkout"}, {Match: "/a"}, {Match: "/a"}, {Match: "post /b", Priority: 9}, {},
			{Match: "/c", Exempt: true, Stream: true}, {Match: "/d", RateLimit: ratelimit.Config{Key: "ip"}},
			{Match: "shop.Cart/Get"},
		},
	})
	for _, text := range []string{
		"Timeout:", "Shed.Limit:", "TrustedPeers[0]:", "Routes[0].Match:", `Routes[2].Match: pattern "/a" conflicts with pattern "/a"`,
		"write POST", "Routes[3].Priority:", "Routes[4].Match:", "Routes[5].Exempt:", "Routes[6].RateLimit.Key:",
		"write /shop.Cart/Get",
	} {
		if err == nil || !strings.Contains(err.Error(), text) {
			t.Errorf("%q is not in: %v", text, err)
		}
	}
}

func TestAHealthyRequestAllocatesOnce(t *testing.T) {
	g, _ := inbound.New(inbound.Config{})
	if n := testing.AllocsPerRun(200, func() { _ = g.Do(context.Background(), "client", succeed) }); n > 1 {
		t.Errorf("%v allocations", n)
	}
}
