package constantwork_test

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"net/netip"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/seawall-go/seawall"
	"github.com/seawall-go/seawall/constantwork"
)

func addrs(list string) (all []netip.Addr) {
	for s := range strings.FieldsSeq(list) {
		all = append(all, netip.MustParseAddr(s))
	}
	return all
}

// A zone is a resolver whose lookups take 1s, and give every name the same answer.
type zone struct {
	*world
	*constantwork.Resolver
	answer string
	err    error
	asked  int
}

func newZone(t *testing.T, config constantwork.ResolverConfig) *zone {
	z := &zone{world: newWorld(t, 1, &config), answer: "127.0.0.1"}
	z.Resolver = must(constantwork.NewResolver(config, func(ctx context.Context, _ string) ([]netip.Addr, error) {
		z.asked++
		err := z.Env().Sleep(ctx, sec)
		return addrs(z.answer), errors.Join(err, z.err)
	}))
	return z
}

type reply struct {
	addrs []netip.Addr
	err   error
	done  bool
}

// ask begins a call of Lookup, and lets no time pass.
func (z *zone) ask(ctx context.Context, host string) *reply {
	r := new(reply)
	z.Go(func() {
		r.addrs, r.err = z.Lookup(ctx, host)
		r.done = true
	})
	z.advance(0)
	return r
}

func (r *reply) want(t *testing.T, list string, err error) {
	t.Helper()
	if !r.done || !slices.Equal(r.addrs, addrs(list)) || !errors.Is(r.err, err) {
		t.Errorf("got %v, %v, done %t; want %s, %v", r.addrs, r.err, r.done, list, err)
	}
}

func TestOldAddressesServeUpToTheMaximumAge(t *testing.T) {
	z := newZone(t, constantwork.ResolverConfig{Period: 10 * sec, MaxAge: 30 * sec})
	z.start(z.Resolver)
	z.ask(z.ctx, "db")
	z.advance(sec)
	z.err = errDown
	z.advance(14 * sec)
	z.ask(z.ctx, "DB").want(t, "127.0.0.1", nil)
	if n := z.Stats().Hosts[0]; n.Age != 14*sec || !errors.Is(n.Err, errDown) {
		t.Errorf("stats %+v", n)
	}
	z.advance(30 * sec)
	z.ask(z.ctx, "db").want(t, "", errDown)
	z.answer, z.err = "127.0.0.2", nil
	z.advance(11 * sec)
	z.ask(z.ctx, "db").want(t, "127.0.0.2", nil)
	z.wantStates(t, "db stale", "db unresolved", "db resolved")
}

func TestKnownNameNeverWaitsAndOutlivesAnEmptyAnswer(t *testing.T) {
	z := newZone(t, constantwork.ResolverConfig{})
	z.answer = "::ffff:127.0.0.1 127.0.0.1"
	z.start(z.Resolver)
	z.ask(z.ctx, "db")
	z.advance(sec)
	z.answer = ""
	for range 200 {
		r := z.ask(z.ctx, "db")
		r.want(t, "127.0.0.1", nil)
		clear(r.addrs) // It is the caller's own.
		z.advance(300 * ms)
	}
}

func TestCallerWhoCancelsLeavesTheSharedLookupToTheOther(t *testing.T) {
	z := newZone(t, constantwork.ResolverConfig{})
	first := z.ask(z.ctx, "db")
	second := z.ask(context.Background(), "db")
	z.ctx.Cancel()
	z.advance(0)
	first.want(t, "", context.Canceled)
	z.advance(sec)
	second.want(t, "127.0.0.1", nil)
	if z.asked != 1 {
		t.Errorf("%d lookups", z.asked)
	}
}

func TestFirstLookupEndsAtTheTimeout(t *testing.T) {
	z := newZone(t, constantwork.ResolverConfig{Timeout: 100 * ms})
	r := z.ask(z.ctx, "db")
	z.advance(100 * ms)
	r.want(t, "", context.DeadlineExceeded)
}

func TestNamesStayFreshWithoutRun(t *testing.T) {
	z := newZone(t, constantwork.ResolverConfig{})
	z.ask(z.ctx, "db")
	z.advance(time.Minute)
	z.answer = "127.0.0.2"
	z.ask(z.ctx, "db").want(t, "127.0.0.1", nil)
	z.advance(sec)
	z.ask(z.ctx, "db").want(t, "127.0.0.2", nil)
	z.advance(2 * time.Hour)
	z.answer = "127.0.0.3"
	r := z.ask(z.ctx, "db")
	z.advance(sec)
	r.want(t, "127.0.0.3", nil)
}

func TestNamesAndTheirLookupsAreBounded(t *testing.T) {
	z := newZone(t, constantwork.ResolverConfig{MaxHosts: 10})
	for round := range 5 {
		for i := range 10 {
			z.ask(z.ctx, fmt.Sprint("host", round, "-", i))
		}
		z.ask(z.ctx, "one-too-many").want(t, "", seawall.ErrFull)
		z.advance(sec)
	}
	if n := len(z.Stats().Hosts); n != 10 || z.asked != 50 {
		t.Errorf("%d names, %d lookups", n, z.asked)
	}
	if err := z.Update(constantwork.ResolverConfig{MaxHosts: 1}); err != nil || len(z.Stats().Hosts) != 1 {
		t.Errorf("error %v, stats %+v", err, z.Stats())
	}
}

func TestAddressesAndImpossibleNamesAreNotLookedUp(t *testing.T) {
	z := newZone(t, constantwork.ResolverConfig{})
	z.ask(z.ctx, "::1").want(t, "::1", nil)
	if z.ask(z.ctx, "").err == nil || z.ask(z.ctx, strings.Repeat("a", 255)).err == nil || z.asked != 0 {
		t.Errorf("%d lookups", z.asked)
	}
}

func TestPanicInAFirstLookupReleasesItsCallers(t *testing.T) {
	var log strings.Builder
	defer slog.SetDefault(slog.Default())
	slog.SetDefault(slog.New(slog.NewTextHandler(&log, nil)))
	var config constantwork.ResolverConfig
	z := &zone{world: newWorld(t, 1, &config)}
	z.Resolver = must(constantwork.NewResolver(config, func(context.Context, string) ([]netip.Addr, error) { panic("bug") }))
	if r := z.ask(z.ctx, "db"); !strings.Contains(fmt.Sprint(r.err), "panicked") || !strings.Contains(log.String(), "bug") {
		t.Errorf("error %v, log %q", r.err, log.String())
	}
}

func TestObserverMayAskForTheNameThatFailed(t *testing.T) {
	z := newZone(t, constantwork.ResolverConfig{})
	z.err = errDown
	var seen error
	z.Observe(func(ctx context.Context, e seawall.Event) { _, seen = z.Lookup(ctx, e.Route) })
	r := z.ask(z.ctx, "db")
	z.advance(sec)
	r.want(t, "", errDown)
	if !errors.Is(seen, errDown) {
		t.Errorf("the observer got %v", seen)
	}
}

func TestDefaultTimeoutOutlastsADeadFirstServer(t *testing.T) {
	var config constantwork.ResolverConfig
	z := &zone{world: newWorld(t, 1, &config)}
	z.Resolver = must(constantwork.NewResolver(config, func(ctx context.Context, _ string) ([]netip.Addr, error) {
		return addrs("127.0.0.1"), z.Env().Sleep(ctx, 6*sec)
	}))
	r := z.ask(z.ctx, "db")
	z.advance(6 * sec)
	r.want(t, "127.0.0.1", nil)
}
