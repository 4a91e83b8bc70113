//go:build !race

// The race detector would make these take minutes.

package drill

import (
	"testing"
	"time"

	"github.com/seawall-go/seawall/outbound"
	"github.com/seawall-go/seawall/ratelimit"
)

func TestAMiniatureHasItsShareOfAQuota(t *testing.T) {
	full := outbound.Config{Quota: &outbound.QuotaConfig{Limits: map[string]outbound.Limit{"requests": {Rate: ratelimit.Per(100, time.Second), Burst: 8}}}}
	small := ratio(4).guard(full, 4)
	if got := small.Quota.Limits["requests"]; got.Rate != ratelimit.Per(25, time.Second) || got.Burst != 2 || !guardLimits(small) || full.Quota.Limits["requests"].Burst != 8 {
		t.Errorf("got %+v from %+v", small.Quota, full.Quota)
	}
}
