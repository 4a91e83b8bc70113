package policy_test

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/seawall-go/seawall"
	"github.com/seawall-go/seawall/fallback"
	"github.com/seawall-go/seawall/policy"
	"github.com/seawall-go/seawall/ratelimit"
)

func TestFallbacksAndCachesFollowTheFile(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		const file = "outbound: {db: }\nfallbacks: {page: {patience: %v}}\ncaches: {prices: {ttl: 1s, max_age: %v}}\n"
		l := follow(t, write(t, "", fmt.Sprintf(file, "300ms", "1h")))
		degraded := map[string]int{}
		l.Observe(func(_ context.Context, e seawall.Event) {
			if e.Kind == seawall.Degraded {
				degraded[e.Policy]++
			}
		})
		page, err := l.Fallback("page")
		must(t, err)
		prices, err := policy.Cache[string, int](l.Set, "prices")
		must(t, err)
		prices.Store("tea", 3)
		check := func(patience time.Duration, serves bool) {
			t.Helper()
			time.Sleep(10 * time.Minute)
			began := time.Now()
			must(t, page.Gather(t.Context(), fallback.Optional("ideas", nil, func(ctx context.Context) (int, error) { <-ctx.Done(); return 0, ctx.Err() })))
			_, err := prices.Get(t.Context(), "tea", func(context.Context) (int, error) { return 0, errors.New("down") })
			if time.Since(began) != patience || (err == nil) != serves {
				t.Errorf("the page took %v, and the cache gave %v", time.Since(began), err)
			}
		}
		check(300*time.Millisecond, true)
		write(t, l.path, fmt.Sprintf(file, "2s", "1m"))
		check(2*time.Second, false)
		write(t, l.path, "outbound: {db: }\n")
		check(2*time.Second, false)

		again, _ := policy.Cache[string, int](l.Set, "prices")
		_, err = policy.Cache[int, int](l.Set, "prices")
		if again != prices || !strings.Contains(fmt.Sprint(err), "is in use as") || degraded["page"] != 3 || degraded["prices"] != 1 {
			t.Errorf("got %v, and the events %v", err, degraded)
		}
	})
}

func TestAQuotaInTheFile(t *testing.T) {
	set, err := policy.Load(write(t, "", "outbound:\n  a: {quota: on}\n  b:\n    quota:\n      limits: {requests: 500/m, tokens: {rate: 9000/m, burst: 9000}}\n"))
	must(t, err)
	a, _ := set.Guard("a")
	b, _ := set.Guard("b")
	limits := b.Config().Quota.Limits
	if a.Config().Quota.MaxHold != 10*time.Minute || limits["requests"].Rate != ratelimit.Per(500, time.Minute) || limits["tokens"].Burst != 9000 {
		t.Errorf("got %+v and %+v", a.Config().Quota, limits)
	}
	for quota, key := range map[string]string{
		"{limits: {requests: 500}}": "limits.requests", "{limits: {requests: }}": "limits.requests", "{max_wait: 0s}": "max_wait",
		"{limits: {a: {rate: 1/s, burst: 0}}}": "limits.a.burst", "{not_started_on_429: true}": "not_started_on_429",
	} {
		if _, err := policy.Load(write(t, "", "outbound: {a: {quota: "+quota+"}}\n")); !strings.Contains(fmt.Sprint(err), key) {
			t.Errorf("%s gives %v", quota, err)
		}
	}
}
