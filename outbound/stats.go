package outbound

import (
	"time"

	"github.com/seawall-go/seawall"
	"github.com/seawall-go/seawall/breaker"
	"github.com/seawall-go/seawall/bulkhead"
	"github.com/seawall-go/seawall/internal/call/observe"
	"github.com/seawall-go/seawall/ratelimit"
	"github.com/seawall-go/seawall/retry"
)

// Stats is what a guard has done since it was made, and its state now.
type Stats struct {
	Name   string
	DryRun bool
	seawall.Counts
	// DryRuns counts what a rate limit that alone is a dry run would have done. That is not in Counts.
	DryRuns seawall.Counts
	// Sent counts the times that a call was let through to the dependency: each attempt
	// that was not refused, and each further upstream that the proxy tried in one. The
	// proxy counts its exempt routes here too.
	Sent int64
	// Latency is that of successful attempts.
	Latency seawall.Latency
	// AttemptTimeout is the one in force, which varies if it is adaptive.
	AttemptTimeout time.Duration

	Retry     retry.Stats
	RateLimit ratelimit.Stats
	Quota     QuotaStats
	Bulkhead  bulkhead.Stats
	Breaker   breaker.Stats
	// Streams is how many are open.
	Streams int

	_ struct{}
}

// Stats returns the figures now.
func (g *Guard) Stats() Stats {
	s := g.settings.Load()
	return Stats{
		Name:           s.Name,
		DryRun:         s.DryRun,
		Counts:         g.tally.Counts(),
		DryRuns:        g.dryRuns.Counts(),
		Sent:           g.sent.Load(),
		Latency:        observe.Latency(&g.latencies.Rolling),
		AttemptTimeout: g.timeout.AttemptTimeout(),
		Retry:          g.retry.Stats(),
		RateLimit:      g.limiter.Stats(),
		Quota:          s.quotaStats(),
		Bulkhead:       g.bulkheadStats(s),
		Breaker:        g.breaker.Stats(),
		Streams:        g.openStreams(),
	}
}

func (g *Guard) bulkheadStats(s *settings) bulkhead.Stats {
	stats := g.bulkhead.Stats()
	if s.sizes {
		status := g.sizer.Status()
		stats.Limit, stats.Reason = status.Limit, status.Reason
	}
	return stats
}
