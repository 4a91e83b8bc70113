package seawallotel_test

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net/netip"
	"os"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"go.opentelemetry.io/otel/sdk/metric"

	"github.com/seawall-go/seawall"
	"github.com/seawall-go/seawall/breaker"
	"github.com/seawall-go/seawall/bulkhead"
	"github.com/seawall-go/seawall/constantwork"
	"github.com/seawall-go/seawall/fallback"
	"github.com/seawall-go/seawall/idempotency"
	"github.com/seawall-go/seawall/inbound"
	"github.com/seawall-go/seawall/outbound"
	"github.com/seawall-go/seawall/policy"
	"github.com/seawall-go/seawall/ratelimit"
	"github.com/seawall-go/seawall/retry"
	"github.com/seawall-go/seawall/seawallotel"
	"github.com/seawall-go/seawall/shed"
	"github.com/seawall-go/seawall/store"
	"github.com/seawall-go/seawall/timeout"
)

var noRetry = retry.Config{Off: true}

func TestAGuardShowsItsCallsRetriesBudgetAndBreaker(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		g := must(outbound.New(outbound.Config{
			Name:    "db",
			Timeout: timeout.Config{Attempt: time.Second},
			Retry:   retry.Config{Attempts: 2, Budget: retry.BudgetConfig{Floor: 1}},
			Breaker: breaker.Config{Consecutive: 3},
		}))
		heard := 0
		g.Observe(func(context.Context, seawall.Event) { heard++ })
		r := watch(t, g)
		_ = g.Do(t.Context(), takes(250*time.Millisecond))
		r.want(
			"outbound.calls{outcome=success,policy=db} 1",
			"outbound.calls{outcome=failure,policy=db} 0",
			"outbound.duration{outcome=success,policy=db} 1 in 0.25",
			"outbound.retry.budget_left{dry_run=false,policy=db} 1",
			"outbound.breaker.state{dry_run=false,policy=db,state=closed} 1",
		)
		if heard != 1 {
			t.Errorf("the program's own observer heard %d events", heard)
		}

		_ = g.Do(t.Context(), fail)
		_ = g.Do(t.Context(), takes(time.Hour))
		_ = g.Do(seawall.WithPriority(t.Context(), seawall.Low), succeed)
		r.want(
			"outbound.calls{outcome=failure,policy=db} 2",
			"outbound.calls{outcome=ignored,policy=db} 1",
			"outbound.retry.retried{dry_run=false,policy=db} 1",
			"outbound.retry.over_budget{dry_run=false,policy=db} 1",
			"outbound.retry.budget_left{dry_run=false,policy=db} 0",
			"outbound.timed_out{dry_run=false,policy=db,timeout=attempt} 1",
			"outbound.refused{dry_run=false,policy=db,priority=low,reason=open} 1",
			"outbound.refused{dry_run=false,policy=db,priority=normal,reason=open} 0",
			"outbound.breaker.opened{dry_run=false,policy=db} 1",
			"outbound.breaker.state{dry_run=false,policy=db,state=closed} 0",
			"outbound.breaker.state{dry_run=false,policy=db,state=open} 1",
		)
		time.Sleep(time.Minute)
		r.want("outbound.breaker.state{dry_run=false,policy=db,state=half_open} 1")
	})
}

func TestAGateAndAGuardOfOneNameShowTheirOwnLimitsAndQueues(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		gate := must(inbound.New(inbound.Config{Name: "x", Shed: shed.Config{Limit: 1, Queue: 1}, Routes: []inbound.Route{{Match: "/pay", Priority: seawall.Critical}}}))
		guard := must(outbound.New(outbound.Config{Name: "x", Bulkhead: bulkhead.Config{Limit: 2, MaxWait: 5 * time.Second}}))
		r := watch(t, gate, guard)
		var work sync.WaitGroup
		for range 3 {
			work.Go(func() { _ = gate.Serve(t.Context(), inbound.Request{Route: "/pay", Wait: true}, takes(time.Second)) })
			work.Go(func() { _ = guard.Do(t.Context(), takes(2*time.Second)) })
		}
		synctest.Wait()
		r.want(
			"inbound.shed.limit{dry_run=false,policy=x} 1",
			"inbound.shed.in_flight{dry_run=false,policy=x} 1",
			"inbound.shed.queued{dry_run=false,policy=x} 1",
			"inbound.refused{dry_run=false,policy=x,priority=critical,reason=overloaded} 1",
			"outbound.bulkhead.limit{dry_run=false,policy=x} 2",
			"outbound.bulkhead.in_flight{dry_run=false,policy=x} 2",
			"outbound.bulkhead.queued{dry_run=false,policy=x} 1",
		)
		work.Wait()
		r.want(
			"inbound.queue_wait{policy=x} 1 in 1",
			"inbound.requests{outcome=success,policy=x} 2",
			"inbound.duration{outcome=success,policy=x,route=/pay} 2 in 3",
			"outbound.queue_wait{policy=x} 1 in 2",
			"outbound.calls{outcome=success,policy=x} 3",
		)
	})
}

func TestADryRunIsCountedApartAlsoAfterItEnds(t *testing.T) {
	config := inbound.Config{Name: "api", DryRun: true, RateLimit: ratelimit.Config{Rate: ratelimit.Per(1, time.Hour)}}
	g := must(inbound.New(config))
	r := watch(t, g)
	for i := range 4 {
		config.DryRun = i < 3
		_ = g.Update(config)
		_ = g.Do(t.Context(), "secret", succeed)
	}
	r.want(
		"inbound.refused{dry_run=true,policy=api,priority=normal,reason=rate_limited} 2",
		"inbound.refused{dry_run=false,policy=api,priority=normal,reason=rate_limited} 1",
		"inbound.requests{outcome=success,policy=api} 3",
	)
	r.wantNo("secret")
}

func TestAStreamIsCountedAndNotTimed(t *testing.T) {
	gate, guard := must(inbound.New(inbound.Config{Name: "api"})), must(outbound.New(outbound.Config{Name: "db"}))
	r := watch(t, gate, guard)
	_ = gate.Serve(t.Context(), inbound.Request{Stream: true}, func(ctx context.Context) error {
		ctx = outbound.With(ctx, outbound.Request{Stream: true})
		_, done, _ := outbound.Open(ctx, guard, func(context.Context) (int, error) { return 0, nil })
		r.want("inbound.streams{dry_run=false,policy=api} 1", "outbound.streams{dry_run=false,policy=db} 1")
		done(nil)
		return guard.Do(ctx, succeed)
	})
	r.want("inbound.requests{outcome=success,policy=api} 1", "outbound.calls{outcome=success,policy=db} 2")
	r.wantNo("duration")
}

func TestReplaysStayCountedWhenTheirRouteIsRemoved(t *testing.T) {
	g := must(inbound.New(inbound.Config{Name: "api", Routes: []inbound.Route{{Match: "/pay", Idempotency: &idempotency.Config{}}}}))
	r := watch(t, g)
	for _, payload := range []string{"a", "a", "a", "b"} {
		key := idempotency.Request{Key: "k", Fingerprint: payload}
		_, _ = inbound.Keyed(t.Context(), g, inbound.Request{Route: "/pay"}, key, func(context.Context) (int, error) { return 1, nil })
	}
	for _, config := range []inbound.Config{g.Config(), {Name: "api"}, {Name: "api"}} {
		_ = g.Update(config)
		r.want("inbound.idempotency.claimed{policy=api} 1", "inbound.idempotency.replayed{policy=api} 2", "inbound.idempotency.reused{policy=api} 1")
	}
}

// A brokenStore takes every claim while it is up, and then says that another owns the key.
type brokenStore struct{ down atomic.Bool }

func (s *brokenStore) Swap(_ context.Context, _ string, old, _ []byte, _ time.Duration) ([]byte, error) {
	switch {
	case s.down.Load():
		return nil, errBoom
	case len(old) > 0:
		return []byte("another's"), nil
	}
	return nil, nil
}

func (*brokenStore) Book(context.Context, string, store.Call) (store.Booking, error) {
	return store.Booking{}, errBoom
}

func TestAFailingStoreShows(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		limit, broken := ratelimit.Config{Rate: ratelimit.Per(100, time.Second)}, &brokenStore{}
		gate := must(inbound.New(inbound.Config{Name: "api", RateLimit: limit, Idempotency: &idempotency.Config{}}))
		guard := must(outbound.New(outbound.Config{Name: "db", RateLimit: limit}))
		if err := errors.Join(gate.UseStore(broken), guard.UseStore(broken)); err != nil {
			t.Fatal(err)
		}
		r := watch(t, gate, guard)
		for i := range 3 {
			broken.down.Store(i > 0)
			_, _ = inbound.Keyed(t.Context(), gate, inbound.Request{}, idempotency.Request{Key: fmt.Sprint(i)}, func(ctx context.Context) (int, error) {
				return 1, guard.Do(ctx, succeed)
			})
		}
		time.Sleep(time.Hour) // for the claims that may have been made to be given up
		r.want(
			"inbound.idempotency.lost{policy=api} 1",
			"inbound.idempotency.unavailable{policy=api} 2",
			"inbound.rate_limit.unshared{policy=api} 3",
			"outbound.rate_limit.unshared{policy=db} 1",
		)
	})
}

func TestDelaysEvictionsAndRepeatsInFlightShow(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		limit := ratelimit.Config{Rate: ratelimit.Per(1, time.Second), MaxWait: 2 * time.Second, MaxKeys: 1}
		gate := must(inbound.New(inbound.Config{Name: "api", RateLimit: limit, Idempotency: &idempotency.Config{}}))
		guard := must(outbound.New(outbound.Config{Name: "db", RateLimit: limit}))
		r := watch(t, gate, guard)
		for range 3 {
			_ = guard.Do(t.Context(), succeed)
		}
		var again func(context.Context) (int, error)
		again = func(ctx context.Context) (int, error) {
			return inbound.Keyed(ctx, gate, inbound.Request{}, idempotency.Request{Key: "k"}, again)
		}
		_, _ = again(t.Context())
		r.want("outbound.delayed{dry_run=false,policy=db} 2", "inbound.delayed{dry_run=false,policy=api} 1", "inbound.idempotency.found_in_flight{policy=api} 1")

		for i := range 1000 {
			_ = gate.Do(t.Context(), fmt.Sprint("secret", i), succeed)
		}
		if evicted := gate.Stats().RateLimit.Evicted; evicted == 0 {
			t.Error("no client was forgotten")
		} else {
			r.want(fmt.Sprint("inbound.rate_limit.evicted{policy=api} ", evicted))
		}
		r.wantNo("secret")
	})
}

func TestOneProviderServesSeveralWatches(t *testing.T) {
	r := rig{t, metric.NewManualReader()}
	provider := metric.NewMeterProvider(metric.WithReader(r.reader))
	for _, name := range []string{"a", "b"} {
		g := must(outbound.New(outbound.Config{Name: name}))
		if err := seawallotel.Watch(provider, g); err != nil {
			t.Fatal(err)
		}
		_ = g.Do(t.Context(), succeed)
	}
	r.want("outbound.calls{outcome=success,policy=a} 1", "outbound.calls{outcome=success,policy=b} 1")
	if timed := r.holding("outbound.duration"); len(timed) != 2 {
		t.Errorf("%q", timed)
	}
}

func TestHostsCountUnderTheirGuardAlsoWhenForgotten(t *testing.T) {
	g := must(outbound.New(outbound.Config{Name: "eu/hooks", MaxHosts: 2, Retry: noRetry, Breaker: breaker.Config{Consecutive: 1, Cooldown: time.Hour}}))
	r := watch(t, g)
	for i := range 5 {
		_ = g.Host(fmt.Sprint("secret/", i)).Do(t.Context(), fail)
	}
	r.want(
		"outbound.calls{outcome=failure,policy=eu/hooks} 5",
		"outbound.breaker.opened{dry_run=false,policy=eu/hooks} 5",
		"outbound.breaker.state{dry_run=false,policy=eu/hooks,state=open} 2",
	)
	r.wantNo("secret")
	r.wantNo("budget_left")
}

// gates is a policy whose events have many names.
type gates []*inbound.Gate

func (all gates) Observe(o seawall.Observer) {
	for _, g := range all {
		g.Observe(o)
	}
}

func TestLabelsAreBoundedAndNothingGoesUncounted(t *testing.T) {
	g := must(inbound.New(inbound.Config{Name: "api", Shed: shed.Config{Off: true}}))
	r := watch(t, g)
	for _, route := range []string{"\xff", strings.Repeat("x", 257)} {
		_ = g.Serve(t.Context(), inbound.Request{Route: route}, succeed)
	}
	var callers sync.WaitGroup
	for caller := range 4 {
		callers.Go(func() {
			for i := range 250 {
				_ = g.Serve(t.Context(), inbound.Request{Route: fmt.Sprint(caller, "/", i)}, succeed)
			}
			r.lines()
		})
	}
	callers.Wait()
	if all, rest := r.holding("inbound.duration"), r.holding("route=other} 802 in"); len(all) != 201 || len(rest) != 1 {
		t.Errorf("%d series, and %q", len(all), r.holding("route=other"))
	}

	var many gates
	for i := range 1100 {
		many = append(many, must(inbound.New(inbound.Config{Name: fmt.Sprint(i)})))
	}
	r = watch(t, many)
	for _, gate := range many {
		_ = gate.Do(t.Context(), "", fail)
	}
	r.want("inbound.requests{outcome=failure,policy=999} 1", "inbound.requests{outcome=failure,policy=other} 100")
}

func TestFallbacksShowWhatAnswered(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		p := must(fallback.New(fallback.Config{Name: "page"}))
		r := watch(t, p)
		good := func(context.Context) (int, error) { return 1, nil }
		bad := func(context.Context) (int, error) { return 0, errBoom }
		_, _ = fallback.Get(t.Context(), p, bad)
		_ = p.Gather(t.Context(),
			fallback.Essential("cart", nil, good),
			fallback.Essential("price", nil, bad, fallback.Try("replica", good)),
			fallback.Optional("ideas", nil, bad),
		)
		r.want(
			"fallback.fresh{policy=page} 1",
			"fallback.failed{policy=page} 1",
			"fallback.degraded{policy=page,route=price,source=replica} 1",
			"fallback.left_out{policy=page,route=ideas} 1",
		)
	})
}

func TestConstantWorkShowsItsAge(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		poller := must(constantwork.NewPoller(constantwork.PollerConfig{Name: "flags"}, func(context.Context) (io.ReadCloser, error) { return nil, errBoom }, func([]byte) error { return nil }))
		resolver := must(constantwork.NewResolver(constantwork.ResolverConfig{Name: "dns"}, func(context.Context, string) ([]netip.Addr, error) {
			return []netip.Addr{netip.IPv6Loopback()}, nil
		}))
		checker := must(constantwork.NewChecker(constantwork.CheckerConfig{Name: "pool", Targets: []string{"secret", "b", "c"}}, func(_ context.Context, target string) error {
			return map[string]error{"secret": errBoom}[target]
		}))
		r := watch(t, poller, resolver, checker)
		_ = poller.Load(t.Context())
		for _, host := range []string{"secret.test", "other.test"} {
			time.Sleep(time.Second)
			_, _ = resolver.Lookup(t.Context(), host)
		}
		ctx, stop := context.WithCancel(t.Context())
		go func() { _ = checker.Run(ctx) }()
		synctest.Wait()
		stop()
		time.Sleep(5 * time.Second)
		r.want(
			"constantwork.age{kind=poller,policy=flags} 7",
			"constantwork.age{kind=resolver,policy=dns} 6",
			"constantwork.age{kind=checker,policy=pool} 5",
			"constantwork.failures{kind=poller,policy=flags} 1",
			"constantwork.targets{policy=pool,state=up} 2",
			"constantwork.targets{policy=pool,state=down} 1",
		)
		r.wantNo("secret")
	})
}

func TestASetFollowsItsReloadsAndShowsTheAgeOfItsFile(t *testing.T) {
	t.Chdir(t.TempDir())
	synctest.Test(t, func(t *testing.T) {
		write := func(text string) {
			if err := os.WriteFile("seawall.yaml", []byte(text+"\n"), 0o600); err != nil {
				t.Fatal(err)
			}
		}
		write("inbound: {api: {}}")
		set := must(policy.Load("seawall.yaml"))
		r := watch(t, set)
		time.Sleep(3 * time.Second)
		r.want("inbound.shed.limit{dry_run=false,policy=api} 0", "constantwork.age{kind=poller,policy=seawall.yaml} 3")

		go func() { _ = set.Run(t.Context()) }()
		write("outbound: {db: {bulkhead: {limit: 7}}}")
		time.Sleep(5 * time.Second)
		_ = must(set.Guard("db")).Do(t.Context(), succeed)
		r.want("outbound.calls{outcome=success,policy=db} 1", "outbound.bulkhead.limit{dry_run=false,policy=db} 7")
		r.wantNo("policy=api")

		write("outbound: {db: {bulkhead: {limit: 8}}, cache: {}}")
		time.Sleep(5 * time.Second)
		for _, guard := range set.Guards() {
			_ = guard.Do(t.Context(), succeed)
		}
		write("outbound: {db: {bulkhead: {limit: 9}}}")
		time.Sleep(5 * time.Second)
		r.want("outbound.calls{outcome=success,policy=db} 2", "outbound.bulkhead.limit{dry_run=false,policy=db} 9", "outbound.calls{outcome=success,policy=cache} 1")
		r.wantNo("outbound.breaker.state{dry_run=false,policy=cache")
	})
}

func TestANilPolicyIsAnError(t *testing.T) {
	g := must(outbound.New(outbound.Config{}))
	for _, missing := range []seawallotel.Policy{nil, (*inbound.Gate)(nil)} {
		if err := seawallotel.Watch(nil, g, missing); err == nil || !strings.Contains(err.Error(), "policy 2 of the 2") {
			t.Error(err)
		}
	}
}
