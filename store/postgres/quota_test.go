package postgres

import (
	"context"
	"crypto/rand"
	"errors"
	"testing"
	"time"

	"github.com/seawall-go/seawall"
	"github.com/seawall-go/seawall/internal/testing/postgrestest"
	"github.com/seawall-go/seawall/outbound"
	"github.com/seawall-go/seawall/ratelimit"
)

func TestReplicasShareAQuotaAndKeepTheirOwnRateLimits(t *testing.T) {
	t.Parallel()
	url := postgrestest.NewDatabase(t).URL() + patient
	stores := []*Store{newStore(t, url, time.Hour), newStore(t, url, time.Hour)}
	// passes counts those of ten calls to two replicas. A quota that finds its store slow counts alone, and then the trial is void.
	passes := func(config outbound.Config) (passed int) {
		eventually(t, "the store answers in time", func() bool {
			config.Name, passed = rand.Text(), 0
			for _, s := range stores {
				guard, err := outbound.New(config)
				if err != nil || guard.UseStore(s) != nil {
					t.Fatal("the guard cannot be made:", err)
				}
				for range 5 {
					if err := guard.Do(t.Context(), func(context.Context) error { return nil }); !errors.Is(err, seawall.ErrRateLimited) {
						passed++
					}
				}
				if guard.Stats().Quota.Unshared > 0 {
					return false
				}
			}
			return true
		})
		return passed
	}
	daily := ratelimit.Per(3, 24*time.Hour)
	if n := passes(outbound.Config{Quota: &outbound.QuotaConfig{Limits: map[string]outbound.Limit{"requests": {Rate: daily, Burst: 3}}}}); n != 3 {
		t.Errorf("%d calls passed a quota of 3", n)
	}
	if n := passes(outbound.Config{RateLimit: ratelimit.Config{Rate: daily, Burst: 3}}); n != 6 {
		t.Errorf("%d calls passed two rate limits of 3", n)
	}
}
