package admin_test

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"log/slog"
	"maps"
	"net/http"
	"slices"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/seawall-go/seawall"
	"github.com/seawall-go/seawall/admin"
	"github.com/seawall-go/seawall/breaker"
	"github.com/seawall-go/seawall/bulkhead"
	"github.com/seawall-go/seawall/inbound"
	"github.com/seawall-go/seawall/outbound"
	"github.com/seawall-go/seawall/ratelimit"
	"github.com/seawall-go/seawall/shed"
)

var hourly = ratelimit.Config{Rate: ratelimit.Rate{Count: 1, Period: time.Hour}}

func succeed(context.Context) error { return nil }

func fail(context.Context) error { return errors.New("connection refused") }

// refusalsOf returns a line for each entry of the list. Either policy may be nil.
func refusalsOf(t *testing.T, gate *inbound.Gate, guard *outbound.Guard) (lines []string) {
	t.Helper()
	var config admin.Config
	if gate != nil {
		config.Gates = maps.All(map[string]*inbound.Gate{"api": gate})
	}
	if guard != nil {
		config.Guards = maps.All(map[string]*outbound.Guard{"db": guard})
	}
	var list struct{ Refusals []map[string]any }
	if err := json.Unmarshal(ask(admin.Handler(config), loopback, "GET", site+"/refusals", "").Body.Bytes(), &list); err != nil {
		t.Fatal(err)
	}
	for _, r := range list.Refusals {
		lines = append(lines, fmt.Sprintf("%v %v.%v %v [%v|%v] dry=%v: %v", r["count"], r["section"], r["policy"], r["reason"], r["route"], r["client"], r["dry_run"], r["cause"]))
	}
	return lines
}

func wantLines(t *testing.T, got []string, want ...string) {
	t.Helper()
	if !slices.Equal(got, want) {
		t.Errorf("got\n%s\nwant\n%s", strings.Join(got, "\n"), strings.Join(want, "\n"))
	}
}

func TestAnOpenBreakerIsExplainedInTheLogAndInTheList(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		guard, _ := outbound.New(outbound.Config{Name: "db", Breaker: breaker.Config{Consecutive: 3, Probes: 1}})
		var log bytes.Buffer
		guard.Observe(seawall.Log(slog.New(slog.NewTextHandler(&log, nil))))
		for range 10 {
			_ = guard.Once(t.Context(), fail)
		}
		wantLines(t, refusalsOf(t, nil, guard), "7 outbound.db open [|] dry=false: 3 calls in a row failed; a recent error: connection refused")
		time.Sleep(time.Minute)
		_ = guard.Once(t.Context(), fail)
		var changes []string
		for line := range strings.Lines(log.String()) {
			_, change, _ := strings.Cut(strings.TrimSpace(line), "policy=db pattern=breaker ")
			changes = append(changes, change)
		}
		wantLines(t, changes,
			`state=open error="3 calls in a row failed; a recent error: connection refused" succeeded=0 failed=2 refused=0 timed_out=0`,
			`state=half_open succeeded=0 failed=1 refused=7 timed_out=0`,
			`state=open error="a probe failed; a recent error: connection refused" succeeded=0 failed=0 refused=0 timed_out=0`)
	})
}

func TestEachOfAGuardsLimitsIsToldFromTheOthers(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		guard, _ := outbound.New(outbound.Config{Name: "db", Bulkhead: bulkhead.Config{Limit: 1}, MaxStreams: 1})
		twice := func(ctx context.Context, g *outbound.Guard) {
			time.Sleep(time.Second)
			_ = g.Once(ctx, func(context.Context) error { return g.Once(ctx, succeed) })
		}
		twice(t.Context(), guard)
		twice(outbound.With(t.Context(), outbound.Request{Stream: true}), guard.Host("a"))
		_ = guard.Update(outbound.Config{DryRun: true, RateLimit: hourly})
		twice(t.Context(), guard)
		wantLines(t, refusalsOf(t, nil, guard),
			"1 outbound.db rate_limited [|] dry=true: the calls have used up the guard's rate limit or quota",
			"1 outbound.db/a full [|] dry=false: as many streams are open as max_streams allows",
			"1 outbound.db full [|] dry=false: the bulkhead has no free slot")
	})
}

func TestAGateNamesTheRouteAndTheClientButNoSecret(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		gate, _ := inbound.New(inbound.Config{RateLimit: hourly, Shed: shed.Config{Limit: 1}, Routes: []inbound.Route{{Match: "/search", RateLimit: hourly}}})
		for _, r := range []inbound.Request{{Client: "192.0.2.1", Route: "/search"}, {Client: "2001:db8::/64"}, {Client: "sesame"}, {Client: strings.Repeat("x", 65)}} {
			for range 3 {
				_ = gate.Serve(t.Context(), r, succeed)
			}
		}
		_ = gate.Do(t.Context(), "a", func(context.Context) error { return gate.Do(t.Context(), "b", succeed) })
		wantLines(t, refusalsOf(t, gate, nil),
			"1 inbound.api overloaded [|] dry=false: more requests arrive than the fixed limit of 1 lets through",
			"2 inbound.api rate_limited [|sha256:9537c5fdf120] dry=false: the client has used up the gate's rate limit",
			"2 inbound.api rate_limited [|sha256:d0c04f4b1951] dry=false: the client has used up the gate's rate limit",
			"2 inbound.api rate_limited [|2001:db8::/64] dry=false: the client has used up the gate's rate limit",
			"2 inbound.api rate_limited [/search|192.0.2.1] dry=false: the client has used up the route's rate limit")
	})
}

func TestTheListIsBoundedAndKeepsAClientThatIsStillRefused(t *testing.T) {
	gate, _ := inbound.New(inbound.Config{RateLimit: hourly})
	for i := range 1000 {
		for _, client := range []string{fmt.Sprint(i), fmt.Sprint(i), "192.0.2.1"} {
			_ = gate.Do(t.Context(), client, succeed)
		}
	}
	if lines := refusalsOf(t, gate, nil); len(lines) != 101 || !strings.HasPrefix(lines[0], "999 inbound.api rate_limited [|192.0.2.1]") {
		t.Errorf("there are %d, and the first is %s", len(lines), lines[0])
	}
}

func TestACrowdOfClientsLosesNoCountAndHidesNoShedding(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		gate, _ := inbound.New(inbound.Config{RateLimit: hourly, Shed: shed.Config{Limit: 1}})
		_ = gate.Do(t.Context(), "first", func(context.Context) error { return gate.Do(t.Context(), "second", succeed) })
		for i := range 2000 {
			_ = gate.Do(t.Context(), fmt.Sprint(i/2), succeed)
		}
		lines := refusalsOf(t, gate, nil)
		if len(lines) != 102 || !strings.HasPrefix(lines[100], "900 inbound.api rate_limited [|] ") || !strings.HasPrefix(lines[101], "1 inbound.api overloaded") {
			t.Errorf("there are %d, and the last are %q", len(lines), lines[len(lines)-2:])
		}
	})
}

func TestStrangersCannotListRefusals(t *testing.T) {
	h, _ := guarding("")
	if got := ask(h, stranger, "GET", site+"/refusals", "").Code; got != http.StatusForbidden {
		t.Errorf("got %d", got)
	}
}

func TestAVendorsWaitIsTheCauseWhileItLasts(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		guard, _ := outbound.New(outbound.Config{Quota: &outbound.QuotaConfig{}, RateLimit: ratelimit.Config{Rate: hourly.Rate, Burst: 2}})
		_ = guard.Once(t.Context(), func(ctx context.Context) error { return seawall.RetryAfter(fail(ctx), time.Minute) })
		_ = guard.Once(t.Context(), succeed)
		wantLines(t, refusalsOf(t, nil, guard), "1 outbound.db rate_limited [|] dry=false: the dependency wants no calls for 1m0s")
		time.Sleep(2 * time.Minute)
		for range 2 {
			_ = guard.Once(t.Context(), succeed)
		}
		if lines := refusalsOf(t, nil, guard); !strings.HasSuffix(lines[0], "used up the guard's rate limit or quota") {
			t.Errorf("after the wait: %q", lines)
		}
	})
}
