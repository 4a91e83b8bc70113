package retry

import (
	"math"
	"time"

	"github.com/seawall-go/seawall/internal/check"
	"github.com/seawall-go/seawall/internal/env"
)

type slot = env.Slot

// Config holds the settings for retries and hedges. The zero value is the recommended one.
type Config struct {
	slot

	// Off makes every call a single attempt.
	Off bool
	// Attempts counts the first try. Zero means 3.
	Attempts int
	// Base is the ceiling of the first backoff, which then doubles. Zero means
	// 100ms, or Cap if that is less.
	Base time.Duration
	// Cap is the longest backoff. Zero means 5s, or Base if that is more. A
	// server's Retry-After may be longer.
	Cap time.Duration
	// Jitter spreads backoffs out. Empty means FullJitter.
	Jitter Jitter
	Budget BudgetConfig
	Hedge  HedgeConfig
}

// A BudgetConfig holds retries and hedges together to a share of recent
// successes, so that they stop when the dependency can least bear them.
type BudgetConfig struct {
	// Off lets every call use all its attempts.
	Off bool
	// Ratio is the retries allowed for each success in the window. Zero means 0.1.
	Ratio float64
	// Floor is the retries allowed in a window beyond those. Zero means 10.
	Floor int
	// Window is how long successes and retries count. Zero means 10s.
	Window time.Duration

	_ [0]func()
}

// A HedgeConfig says when a hedged call starts another attempt beside a slow one.
// It makes no call hedged: only the verb does.
type HedgeConfig struct {
	// After is a fixed delay or, with Percentile, the least one.
	After time.Duration
	// Percentile sets the delay to that share of recent latencies, once 20 hedged
	// calls have succeeded. Zero means 0.95 unless After is set.
	Percentile float64

	_ [0]func()
}

// Resolve returns a copy of c with its defaults filled in, and an error that
// lists every wrong field.
func (c Config) Resolve() (Config, error) {
	var p check.Problems
	c.Attempts = p.Count("Attempts", c.Attempts, 3, 1_000_000)
	c.Cap = p.Duration("Cap", c.Cap, max(5*time.Second, c.Base))
	if c.Base = p.Duration("Base", c.Base, min(100*time.Millisecond, c.Cap)); c.Base > c.Cap {
		p.Add("Base", "%v is above the cap of %v; lower it or raise the cap", c.Base, c.Cap)
	}
	c.Jitter = check.Choice(&p, "Jitter", c.Jitter, FullJitter, EqualJitter, DecorrelatedJitter, NoJitter)
	c.Budget.Ratio = p.Ratio("Budget.Ratio", c.Budget.Ratio, 0.1, 1)
	c.Budget.Floor = p.Count("Budget.Floor", c.Budget.Floor, 10, math.MaxInt32)
	c.Budget.Window = p.Duration("Budget.Window", c.Budget.Window, 10*time.Second)
	percentile := 0.95
	if c.Hedge.After = p.Duration("Hedge.After", c.Hedge.After, 0); c.Hedge.After > 0 {
		percentile = 0
	}
	c.Hedge.Percentile = p.Ratio("Hedge.Percentile", c.Hedge.Percentile, percentile, 1)
	return c, p.Err()
}
