package inbound_test

import (
	"context"
	"crypto/sha256"
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/seawall-go/seawall"
	"github.com/seawall-go/seawall/inbound"
	"github.com/seawall-go/seawall/ratelimit"
)

func perHour(n int) ratelimit.Config { return ratelimit.Config{Rate: ratelimit.Per(n, time.Hour)} }

func tried(c ratelimit.Config) ratelimit.Config { c.DryRun = true; return c }

func keyedBy(key string, c ratelimit.Config) ratelimit.Config { c.Key = key; return c }

func plansGate(t *testing.T, c inbound.Config) *inbound.Gate {
	t.Helper()
	g, err := inbound.New(c)
	if err != nil {
		t.Fatal(err)
	}
	return g
}

// passes returns how many of 20 requests pass.
func passes(g *inbound.Gate, route, client string) (n int) {
	for range 20 {
		_ = g.Serve(context.Background(), inbound.Request{Route: route, Client: client}, func(context.Context) error { n++; return nil })
	}
	return n
}

func TestTheNarrowestLimitHoldsForAClient(t *testing.T) {
	c := inbound.Config{
		RateLimit: keyedBy("header:X-Api-Key", perHour(2)),
		Plans: map[string]inbound.Plan{
			"gold":     {Keys: []string{"ann", fmt.Sprintf("sha256:%X", sha256.Sum256([]byte("bob")))}, RateLimit: perHour(5)},
			"team":     {Keys: []string{"cy", "di"}, RateLimit: keyedBy("none", perHour(7))},
			"internal": {Keys: []string{"ops", "10.0.0.0/8"}, RateLimit: ratelimit.Config{Off: true}},
		},
		Routes: []inbound.Route{
			{Match: "/login", RateLimit: perHour(1)},
			{Match: "/search", Plans: map[string]ratelimit.Config{"gold": perHour(9), "internal": perHour(3)}},
		},
	}
	g := plansGate(t, c)
	for _, step := range []struct {
		route, client string
		want          int
	}{
		{"", "eve", 2}, {"", "ann", 5}, {"", "bob", 5}, {"", "ops", 20}, {"", "cy", 7}, {"", "di", 0},
		{"", "10.1.1.1", 2}, {"", "\x0010.1.1.1", 20}, // A header proves no address.
		{"/login", "ops", 1}, {"/login", "ann", 1}, {"/search", "ann", 9}, {"/search", "ops", 3}, {"/search", "eve", 0},
	} {
		if got := passes(g, step.route, step.client); got != step.want {
			t.Errorf("%q on %q: %d passed, want %d", step.client, step.route, got, step.want)
		}
	}
	c.Plans["gold"] = inbound.Plan{Keys: []string{"ann", "eve"}, RateLimit: perHour(5)}
	if err := g.Update(c); err != nil {
		t.Fatal(err)
	}
	if got := fmt.Sprint(passes(g, "", "ann"), passes(g, "", "eve"), passes(g, "", "bob")); got != "0 5 2" {
		t.Errorf("after an update, the one that stays, joins and leaves pass %s", got)
	}
}

func TestTheNarrowestRangeGivesAnAddressItsPlan(t *testing.T) {
	g := plansGate(t, inbound.Config{RateLimit: perHour(1), Plans: map[string]inbound.Plan{
		"wide":   {Keys: []string{"10.9.9.9/8", "2001:db8::/32"}, RateLimit: perHour(3)},
		"narrow": {Keys: []string{"::ffff:10.0.0.5", "2001:DB8:0:1::7"}, RateLimit: perHour(5)},
	}})
	for client, want := range map[string]int{"10.0.0.4": 3, "10.0.0.5": 5, "11.0.0.5": 1, "2001:db8:0:1::/64": 5, "2001:db8:0:2::/64": 3, "::/64": 1, "": 1} {
		if got := passes(g, "", client); got != want {
			t.Errorf("%s: %d passed, want %d", client, got, want)
		}
	}
}

func TestALimitOrRouteThatIsADryRunIsCountedApartAndTheRestStaysInForce(t *testing.T) {
	for name, c := range map[string]struct {
		config                 inbound.Config
		passed, refused, would int64
	}{
		"the gate's limit": {inbound.Config{RateLimit: tried(perHour(2))}, 20, 0, 18},
		"a route's limit":  {inbound.Config{RateLimit: perHour(5), Routes: []inbound.Route{{Match: "/a", RateLimit: tried(perHour(2))}}}, 5, 15, 18},
		"a plan's limit":   {inbound.Config{RateLimit: perHour(5), Plans: map[string]inbound.Plan{"p": {Keys: []string{"ann"}, RateLimit: tried(perHour(3))}}}, 5, 15, 17},
		"the route":        {inbound.Config{RateLimit: perHour(5), Routes: []inbound.Route{{Match: "/a", DryRun: true}}}, 20, 0, 15},
		"another route":    {inbound.Config{RateLimit: perHour(5), Routes: []inbound.Route{{Match: "/b", DryRun: true}}}, 5, 15, 0},
	} {
		g, events := plansGate(t, c.config), map[bool]int64{}
		g.Observe(func(_ context.Context, e seawall.Event) {
			if e.Kind == seawall.Refused {
				events[e.DryRun]++
			}
		})
		passed, s := passes(g, "/a", "ann"), g.Stats()
		if int64(passed) != c.passed || s.Refused.RateLimited != c.refused || s.DryRuns.Refused.RateLimited != c.would || events[false] != c.refused || events[true] != c.would {
			t.Errorf("%s: %d passed; refused %+v, in dry runs %+v; events %v", name, passed, s.Refused, s.DryRuns.Refused, events)
		}
	}
}

func TestPlansThatWouldMisleadAreRefused(t *testing.T) {
	plan := func(limit ratelimit.Config, keys ...string) map[string]inbound.Plan {
		return map[string]inbound.Plan{"gold": {Keys: keys, RateLimit: limit}}
	}
	gold, onRoute := plan(perHour(1), "sesame"), map[string]ratelimit.Config{"gold": perHour(1)}
	for want, c := range map[string]inbound.Config{
		"has no clients":      {Plans: plan(perHour(1))},
		"change nothing":      {Plans: plan(ratelimit.Config{}, "sesame")},
		"64 hexadecimal":      {Plans: plan(perHour(1), "sha256:sesame")},
		"no range":            {Plans: plan(perHour(1), "10.0.0.0/33")},
		"by the gate's key; ": {Plans: plan(keyedBy("header:A", perHour(1)), "sesame")},
		"clients apart":       {Plans: gold, RateLimit: keyedBy("none", perHour(1))},
		"in the plan gold":    {Plans: map[string]inbound.Plan{"gold": gold["gold"], "tin": gold["gold"]}},
		"plan's name":         {Plans: map[string]inbound.Plan{"a\nb": gold["gold"]}},
		"has no plan":         {Routes: []inbound.Route{{Match: "/a", Plans: onRoute}}},
		"route has another":   {Plans: gold, Routes: []inbound.Route{{Match: "/a", RateLimit: keyedBy("none", perHour(1)), Plans: onRoute}}},
		"stays in force":      {RateLimit: perHour(1), Routes: []inbound.Route{{Match: "/a", RateLimit: tried(keyedBy("none", perHour(1)))}}},
		"to try out":          {Routes: []inbound.Route{{Match: "/a", RateLimit: ratelimit.Config{DryRun: true}}}},
		"bypasses the gate":   {Routes: []inbound.Route{{Match: "/a", Exempt: true, DryRun: true}}},
	} {
		if _, err := c.Resolve(); err == nil || !strings.Contains(err.Error(), want) || strings.Contains(err.Error(), "sesame") {
			t.Errorf("got %v, want %q and no key", err, want)
		}
	}
}
