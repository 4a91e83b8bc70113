package outbound

import (
	"math"

	"github.com/seawall-go/seawall/breaker"
	"github.com/seawall-go/seawall/bulkhead"
	"github.com/seawall-go/seawall/internal/check"
	"github.com/seawall-go/seawall/internal/env"
	"github.com/seawall-go/seawall/ratelimit"
	"github.com/seawall-go/seawall/retry"
	"github.com/seawall-go/seawall/timeout"
)

type slot = env.Slot

// Config holds the settings of a guard. The zero value is the recommended one.
type Config struct {
	slot

	// Name names the dependency in errors, events and logs. An update may leave
	// it out, and cannot change it.
	Name string `file:"-"`
	// DryRun makes the guard refuse, cut, delay and repeat nothing, and count what it would have.
	DryRun bool

	Timeout timeout.Config
	// Retry's budget, unless it is given a Floor, allows few retries to a dependency that has stopped working.
	Retry retry.Config
	// RateLimit counts attempts. It is off without a Rate.
	RateLimit ratelimit.Config
	// Quota keeps calls within a vendor's limits, and holds them all back when the vendor
	// asks for a wait. It is off unless named.
	Quota *QuotaConfig
	// Bulkhead sizes itself unless it has a setting. It then limits calls only while the dependency
	// is not keeping up, or while they hold all of the program's workers.
	Bulkhead bulkhead.Config
	// Breaker is the textbook one if it has a setting. With none it opens only after 20 failures
	// in a row, lets a few probes pass while it is open, and closes at the first success.
	Breaker breaker.Config

	// MaxStreams is how many streams may be open. They take no slot of the
	// bulkhead. Zero means 10,000.
	MaxStreams int
	// MaxHosts is how many guards [Guard.Host] keeps. Zero means 1,000.
	MaxHosts int
}

// Resolve returns a copy of c with its defaults filled in, and an error that
// lists every wrong field. A bulkhead, a breaker and a budget's Floor that tune
// themselves stay unset.
func (c Config) Resolve() (Config, error) {
	var p check.Problems
	var err error
	totalUnset := c.Timeout.Total == 0
	c.Timeout, err = c.Timeout.Resolve()
	p.Nest("Timeout", err)
	floorUnset := c.Retry.Budget.Floor == 0
	c.Retry, err = c.Retry.Resolve()
	p.Nest("Retry", err)
	if floorUnset {
		c.Retry.Budget.Floor = 0
	}
	if totalUnset && !c.Retry.Off {
		c.Timeout.Total = max(c.Timeout.Total, env.Scale(c.Timeout.Attempt, float64(c.Retry.Attempts)))
	}

	if c.RateLimit.Key != "" {
		p.Add("RateLimit.Key", "a guard has one limit for all its calls; leave the key out")
		c.RateLimit.Key = ""
	}
	c.RateLimit, err = c.RateLimit.Resolve()
	p.Nest("RateLimit", err)
	c.Quota, err = c.Quota.resolve()
	p.Nest("Quota", err)
	if !c.sizesItself() {
		c.Bulkhead, err = c.Bulkhead.Resolve()
		p.Nest("Bulkhead", err)
	}
	if !c.trickles() {
		c.Breaker, err = c.breaker().Resolve()
		p.Nest("Breaker", err)
	}

	c.MaxStreams = p.Count("MaxStreams", c.MaxStreams, 10_000, math.MaxInt32>>2)
	c.MaxHosts = p.Count("MaxHosts", c.MaxHosts, 1000, 1_000_000)
	return c, p.Err()
}

// The patterns' own defaults.
var (
	usualTimeout, _ = timeout.Config{}.Resolve()
	usualRetry, _   = retry.Config{}.Resolve()
	usualBreaker, _ = breaker.Config{}.Resolve()
)

// sizesItself reports whether the bulkhead has no setting other than Off.
func (c *Config) sizesItself() bool {
	b := &c.Bulkhead
	return b.Limit == 0 && b.MaxWait == 0 && b.Queue == 0 && len(b.Partitions) == 0
}

// cuts reports whether the bulkhead may end attempts early. Whoever raises the attempt timeout expects slow calls.
func (c *Config) cuts() bool {
	return c.sizesItself() && !c.Bulkhead.Off && !c.DryRun && c.Timeout.Attempt <= usualTimeout.Attempt
}

// wary reports whether the budget's floor is only for a dependency that works. Whoever raises the attempts wants them made.
func (c *Config) wary() bool {
	return c.Retry.Budget.Floor == 0 && c.Retry.Attempts <= usualRetry.Attempts
}

// trickles reports whether the breaker has no setting other than Off.
func (c *Config) trickles() bool {
	b := &c.Breaker
	return b.FailureRatio == 0 && b.MinCalls == 0 && b.Window == 0 && b.Consecutive == 0 &&
		b.Slow == 0 && b.SlowRatio == 0 && b.Cooldown == 0 && b.Probes == 0
}

// breaker returns the breaker's settings, with a window in which timeouts can add up.
func (c *Config) breaker() breaker.Config {
	b := c.Breaker
	if b.Window == 0 {
		b.Window = max(usualBreaker.Window, env.Scale(c.Timeout.Attempt, 2))
	}
	return b
}

// bulkhead returns the bulkhead's settings. One that sizes itself only counts.
func (c *Config) bulkhead() bulkhead.Config {
	b := c.Bulkhead
	b.Off = b.Off || c.sizesItself()
	return b
}
