// Under the race detector, fmt's pool drops buffers at random, and so allocations vary. "make test" runs this without it.

//go:build !race

package seawallotel_test

import (
	"context"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"go.opentelemetry.io/otel/trace"

	"github.com/seawall-go/seawall"
	"github.com/seawall-go/seawall/breaker"
	"github.com/seawall-go/seawall/fallback"
	"github.com/seawall-go/seawall/inbound"
	"github.com/seawall-go/seawall/outbound"
	"github.com/seawall-go/seawall/ratelimit"
	"github.com/seawall-go/seawall/retry"
	"github.com/seawall-go/seawall/seawallotel"
	"github.com/seawall-go/seawall/shed"
)

// A path builds a policy, and returns it with a call that takes one way through it.
type path func(ctx context.Context) (seawallotel.Policy, func())

func throughGuard(c outbound.Config, host string, fn func(context.Context) error) path {
	return func(ctx context.Context) (seawallotel.Policy, func()) {
		g := must(outbound.New(c))
		through := g
		if host != "" {
			through = g.Host(host)
		}
		return g, func() { _ = through.Do(ctx, fn) }
	}
}

func throughGate(c inbound.Config, route string, fn func(context.Context) error) path {
	return func(ctx context.Context) (seawallotel.Policy, func()) {
		g := must(inbound.New(c))
		return g, func() { _ = g.Serve(ctx, inbound.Request{Route: route, Client: "client"}, fn) }
	}
}

func TestMetricsAddNoAllocationToACall(t *testing.T) {
	once, noBreaker := ratelimit.Config{Rate: ratelimit.Per(1, time.Hour)}, breaker.Config{Off: true}
	endless := retry.Config{Jitter: retry.NoJitter, Budget: retry.BudgetConfig{Off: true}} // A very short wait takes fewer allocations.
	paths := map[string]struct {
		path  path
		shows string // that the way was taken
	}{
		"a guard's success": {throughGuard(outbound.Config{}, "", succeed), "outbound.duration{outcome=success,policy=} 102 "},
		"a host's success":  {throughGuard(outbound.Config{Name: "a"}, "b", succeed), "outbound.duration{outcome=success,policy=a} 102 "},
		"a guard's failure": {throughGuard(outbound.Config{Retry: noRetry, Breaker: noBreaker}, "", fail), "outbound.calls{outcome=failure,policy=} 102"},
		"a guard's retries": {throughGuard(outbound.Config{Retry: endless, Breaker: noBreaker}, "", fail), "retried{dry_run=false,policy=} 204"},
		"a guard's refusal": {throughGuard(outbound.Config{RateLimit: once}, "", succeed), "reason=rate_limited} 101"},
		"a gate's success":  {throughGate(inbound.Config{}, "/a", succeed), "inbound.duration{outcome=success,policy=,route=/a} 102 "},
		"a gate's failure":  {throughGate(inbound.Config{}, "/a", fail), "inbound.requests{outcome=failure,policy=} 102"},
		"a gate's timeout":  {throughGate(inbound.Config{}, "/a", takes(time.Hour)), "timeout=request} 102"},
		"a gate's refusal":  {throughGate(inbound.Config{RateLimit: once}, "/a", succeed), "reason=rate_limited} 101"},
		"a route too long":  {throughGate(inbound.Config{}, strings.Repeat("a", 300), succeed), "route=other} 102 "},
		"a wait in the queue": {func(ctx context.Context) (seawallotel.Policy, func()) {
			g := must(inbound.New(inbound.Config{Shed: shed.Config{Limit: 1}}))
			return g, func() {
				_ = g.Do(ctx, "", func(ctx context.Context) error { return g.Do(ctx, "", succeed) })
			}
		}, "inbound.queue_wait{policy=} 102 "},
		"a fallback": {func(ctx context.Context) (seawallotel.Policy, func()) {
			p := must(fallback.New(fallback.Config{}))
			return p, func() {
				_, _ = fallback.Get(ctx, p, func(context.Context) (int, error) { return 0, errBoom }, fallback.Default(1))
			}
		}, "source=default} 102"},
	}
	// A caller's sampled span makes exemplars, although nothing records it here.
	sampled := trace.NewSpanContext(trace.SpanContextConfig{TraceID: trace.TraceID{1}, SpanID: trace.SpanID{1}, TraceFlags: trace.FlagsSampled})
	for name, c := range paths {
		for _, ctx := range []context.Context{context.Background(), seawall.WithPriority(trace.ContextWithSpanContext(context.Background(), sampled), seawall.Low)} {
			synctest.Test(t, func(t *testing.T) {
				_, bare := c.path(ctx)
				policy, watched := c.path(ctx)
				r := watch(t, policy)
				bare()
				watched()
				if without, with := testing.AllocsPerRun(100, bare), testing.AllocsPerRun(100, watched); with > without {
					t.Errorf("%s takes %v allocations with metrics, and %v without", name, with, without)
				}
				if len(r.holding(c.shows)) != 1 {
					t.Errorf("%s does not show %s:%s", name, c.shows, r.text())
				}
			})
		}
	}
}
