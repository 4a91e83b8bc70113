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
	Retry   retry.Config
	// RateLimit counts attempts. It is off without a Rate.
	RateLimit ratelimit.Config
	Bulkhead  bulkhead.Config
	Breaker   breaker.Config

	// MaxStreams is how many streams may be open. They take no slot of the
	// bulkhead. Zero means 10,000.
	MaxStreams int
	// MaxHosts is how many guards [Guard.Host] keeps. Zero means 1,000.
	MaxHosts int
}

// Resolve returns a copy of c with its defaults filled in, and an error that
// lists every wrong field.
func (c Config) Resolve() (Config, error) {
	var p check.Problems
	var err error
	totalUnset := c.Timeout.Total == 0
	c.Timeout, err = c.Timeout.Resolve()
	p.Nest("Timeout", err)
	c.Retry, err = c.Retry.Resolve()
	p.Nest("Retry", err)
	if totalUnset && !c.Retry.Off {
		c.Timeout.Total = max(c.Timeout.Total, env.Scale(c.Timeout.Attempt, float64(c.Retry.Attempts)))
	}

	if c.RateLimit.Key != "" {
		p.Add("RateLimit.Key", "a guard has one limit for all its calls; leave the key out")
		c.RateLimit.Key = ""
	}
	c.RateLimit, err = c.RateLimit.Resolve()
	p.Nest("RateLimit", err)
	c.Bulkhead, err = c.Bulkhead.Resolve()
	p.Nest("Bulkhead", err)

	windowUnset := c.Breaker.Window == 0
	c.Breaker, err = c.Breaker.Resolve()
	p.Nest("Breaker", err)
	if windowUnset {
		c.Breaker.Window = max(c.Breaker.Window, env.Scale(c.Timeout.Attempt, 2))
	}

	c.MaxStreams = p.Count("MaxStreams", c.MaxStreams, 10_000, math.MaxInt32>>2)
	c.MaxHosts = p.Count("MaxHosts", c.MaxHosts, 1000, 1_000_000)
	return c, p.Err()
}
