package ratelimit

import (
	"math"
	"time"

	"github.com/seawall-go/seawall/internal/check"
	"github.com/seawall-go/seawall/internal/env"
)

// An Algorithm is a way to count calls against a Rate.
type Algorithm string

// The algorithms.
const (
	// TokenBucket passes up to Burst at once, and earns them back at the rate.
	TokenBucket Algorithm = "token_bucket"
	// LeakyBucket spaces calls evenly, and queues up to Burst of them.
	LeakyBucket Algorithm = "leaky_bucket"
	// FixedWindow passes Count in each period, so twice that across the edge of two.
	FixedWindow Algorithm = "fixed_window"
	// SlidingLog passes Count in any span of one period. It keeps the time of
	// each call, in up to about 32 bytes × Count for every key.
	SlidingLog Algorithm = "sliding_log"
	// SlidingCounter estimates the sliding log from the counts of two fixed windows.
	SlidingCounter Algorithm = "sliding_counter"
)

type slot = env.Slot

// Config holds the settings of a limiter. The zero value passes everything.
type Config struct {
	slot

	// Off passes everything.
	Off bool
	// Rate is the limit for each key. Zero passes everything.
	Rate Rate
	// Burst is how much a token bucket passes at once, or how much may wait in a
	// leaky bucket. Zero means Rate.Count. The other algorithms have none.
	Burst int
	// Algorithm is how calls are counted. Empty means TokenBucket.
	Algorithm Algorithm
	// MaxWait is how long a call may wait for its turn. Zero refuses it at once,
	// except in a leaky bucket, where it waits if the queue has room.
	MaxWait time.Duration
	// MaxKeys is how many keys are remembered. Zero means 100,000.
	MaxKeys int
	// Key is where a gate's adapter finds the client's key: "ip", "header:NAME",
	// or "none" for one limit that all share. Empty means "ip". A Limiter used
	// alone takes its keys from each Request.
	Key string
	// DryRun makes a gate or guard count what this limit would refuse or delay, and let it
	// pass. A Limiter used alone has no such counts, and ignores it.
	DryRun bool
}

const (
	mostKeys   = 100_000_000
	mostLogged = 1_000_000
)

// Resolve returns a copy of c with its defaults filled in, and an error that
// lists every wrong field.
func (c Config) Resolve() (Config, error) {
	var p check.Problems
	c.Algorithm = check.Choice(&p, "Algorithm", c.Algorithm, TokenBucket, LeakyBucket, FixedWindow, SlidingLog, SlidingCounter)
	switch {
	case c.Rate == Rate{}:
		if c.Burst > 0 && !c.Off {
			p.Add("Rate", "it is missing, so the burst would limit nothing; give a rate such as 100/s")
		}
	case c.Rate.Count < 1:
		p.Add("Rate", "%v would pass nothing; give a count of 1 or more, or leave the rate out for no limit", c.Rate)
	case c.Rate.Period <= 0:
		p.Add("Rate", "%v needs a period above zero, as in %d/s", c.Rate, c.Rate.Count)
	case c.Algorithm == SlidingLog && c.Rate.Count > mostLogged:
		p.Add("Rate", "%v is too much for %s, which keeps every call; give a count of at most %d, or choose %s", c.Rate, SlidingLog, mostLogged, SlidingCounter)
	}
	if c.Algorithm == TokenBucket || c.Algorithm == LeakyBucket {
		c.Burst = p.Count("Burst", c.Burst, max(c.Rate.Count, 0), math.MaxInt)
	} else if c.Burst != 0 {
		p.Add("Burst", "%s has no burst, since a window's whole count may pass at once; leave it out, or choose %s", c.Algorithm, TokenBucket)
	}
	c.MaxWait = p.Duration("MaxWait", c.MaxWait, 0)
	c.MaxKeys = p.Count("MaxKeys", c.MaxKeys, 100_000, mostKeys)
	if !p.Header("Key", c.Key) && c.Key != "" && c.Key != "ip" && c.Key != "none" {
		p.Add("Key", "%q is not known; write ip, none or header:NAME", c.Key)
	}
	return c, p.Err()
}
