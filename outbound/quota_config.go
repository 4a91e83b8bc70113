package outbound

import (
	"fmt"
	"maps"
	"math"
	"slices"
	"time"

	"github.com/seawall-go/seawall/internal/check"
	"github.com/seawall-go/seawall/ratelimit"
)

// A QuotaConfig keeps a guard within a vendor's quota. When the vendor asks one call
// to wait, or says that the quota is spent, the guard holds back all of them.
type QuotaConfig struct {
	// Off holds nothing back.
	Off bool
	// Limits are the vendor's limits, by names that you choose, such as requests and
	// tokens. An attempt takes one from each, unless the call has an estimate for it.
	Limits map[string]Limit
	// MaxWait is how long an attempt may wait for the quota. Zero means as long as
	// the call's deadline and total timeout allow.
	MaxWait time.Duration
	// MaxHold is the longest that one response holds calls back. Zero means 10 minutes.
	MaxHold time.Duration

	_ [0]func()
}

// A Limit is one of a vendor's limits. A file may give its rate alone.
type Limit struct {
	// Rate is the limit as the vendor states it.
	Rate ratelimit.Rate `file:",short"`
	// Burst makes the limit a token bucket of that size. Zero paces calls so that no
	// span of one period has more than the count: 5% pass at once, and 95% evenly.
	Burst int

	_ [0]func()
}

const mostLimits = 16

func (c *QuotaConfig) on() bool { return c != nil && !c.Off }

func (c *QuotaConfig) clone() *QuotaConfig {
	if c == nil {
		return nil
	}
	own := *c
	own.Limits = maps.Clone(c.Limits)
	return &own
}

func (c *QuotaConfig) resolve() (*QuotaConfig, error) {
	if c = c.clone(); c == nil {
		return nil, nil
	}
	var p check.Problems
	c.MaxWait = p.Duration("MaxWait", c.MaxWait, 0)
	c.MaxHold = p.Duration("MaxHold", c.MaxHold, 10*time.Minute)
	if len(c.Limits) > mostLimits {
		p.Add("Limits", "%d limits are too many; the most is %d", len(c.Limits), mostLimits)
		return c, p.Err()
	}
	for _, name := range slices.Sorted(maps.Keys(c.Limits)) {
		limit, field := c.Limits[name], fmt.Sprintf("Limits[%s]", name)
		if limit.Rate.Count < 1 || limit.Rate.Period <= 0 {
			p.Add(field+".Rate", "a limit needs a count and a period above zero; give a rate such as 500/m")
		}
		p.Count(field+".Burst", limit.Burst, 0, math.MaxInt)
	}
	return c, p.Err()
}
