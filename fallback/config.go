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
	Name string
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

	// MaxAge is how long a value may serve after it was stored. Zero means 5 minutes.
	MaxAge time.Duration
	// MaxKeys is how many keys are remembered. Beyond it, the one used longest
	// ago is forgotten. Zero means 1,024.
	MaxKeys int
}

// Resolve returns a copy of c with its defaults filled in, and an error that
// lists every wrong field.
func (c CacheConfig) Resolve() (CacheConfig, error) {
	var p check.Problems
	c.MaxAge = p.Duration("MaxAge", c.MaxAge, 5*time.Minute)
	c.MaxKeys = p.Count("MaxKeys", c.MaxKeys, 1024, 100_000_000)
	return c, p.Err()
}
