package fallback

import (
	"time"

	"github.com/seawall-go/seawall/internal/check"
	"github.com/seawall-go/seawall/internal/env"
)

type slot = env.Slot

// Config holds the settings of a [Policy]. The zero value is the recommended one.
type Config struct {
	slot

	// Name is the Policy of its events and timeouts. It may be empty, and an update cannot change it.
	Name string `file:"-"`
	// Patience is how long a page waits for its optional parts, from its start.
	// They also have whatever time the essential parts take. Zero means 100ms.
	Patience time.Duration
	// Grace is how long the alternatives made by [Try] have, between them, once
	// the caller's deadline has run out. Zero means 100ms.
	Grace time.Duration
}

// Resolve returns a copy of c with its defaults filled in, and an error that
// lists every wrong field.
func (c Config) Resolve() (Config, error) {
	var p check.Problems
	c.Patience = p.Duration("Patience", c.Patience, 100*time.Millisecond)
	c.Grace = p.Duration("Grace", c.Grace, 100*time.Millisecond)
	return c, p.Err()
}

// CacheConfig holds the settings of a [Cache]. The zero value is the recommended one.
type CacheConfig struct {
	slot

	// Name is the Policy of its events and timeouts. It may be empty, and an update cannot change it.
	Name string `file:"-"`
	// TTL is how long a value is fresh, so that Get does not wait for the source. Zero
	// means a minute. It is lowered to MaxAge if that is less.
	TTL time.Duration
	// MaxAge is how long after it was stored a value may serve while the source fails.
	// Zero means 5 minutes, or twice TTL if that is more.
	MaxAge time.Duration
	// MaxKeys is how many keys are remembered. Beyond it, the one used longest
	// ago is forgotten. Zero means 1,024.
	MaxKeys int
	// Patience is how long Get waits for a load if it has a stale value to answer with. Zero means 1s.
	Patience time.Duration
	// Timeout limits a load, with its wait for one of MaxLoads. Zero means 30s.
	Timeout time.Duration
	// MaxLoads is how many loads run at once, so that an empty cache cannot flood the source. Zero means 32.
	MaxLoads int
}

// Resolve returns a copy of c with its defaults filled in, and an error that
// lists every wrong field.
func (c CacheConfig) Resolve() (CacheConfig, error) {
	var p check.Problems
	c.MaxAge = p.Duration("MaxAge", c.MaxAge, max(5*time.Minute, env.Scale(max(c.TTL, 0), 2)))
	c.TTL = min(p.Duration("TTL", c.TTL, time.Minute), c.MaxAge)
	c.Patience = p.Duration("Patience", c.Patience, time.Second)
	c.Timeout = p.Duration("Timeout", c.Timeout, 30*time.Second)
	c.MaxLoads = p.Count("MaxLoads", c.MaxLoads, 32, 1_000_000)
	c.MaxKeys = p.Count("MaxKeys", c.MaxKeys, 1024, 100_000_000)
	return c, p.Err()
}
