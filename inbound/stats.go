package inbound

import (
	"github.com/seawall-go/seawall"
	"github.com/seawall-go/seawall/idempotency"
	"github.com/seawall-go/seawall/internal/call/observe"
	"github.com/seawall-go/seawall/ratelimit"
	"github.com/seawall-go/seawall/shed"
)

// Stats is what a gate has done since it was made, and its state now. Requests on
// exempt routes are not in it.
type Stats struct {
	Name   string
	DryRun bool
	seawall.Counts
	// DryRuns counts what single routes and limits that are dry runs would have done. That is not in Counts.
	DryRuns seawall.Counts
	// Latency is the time in the handler of requests that succeeded.
	Latency seawall.Latency

	// RateLimit adds up the limits of the gate, its routes and its plans.
	RateLimit ratelimit.Stats
	Shed      shed.Stats
	// Kinds is what the shedder knows of each kind of work.
	Kinds []shed.KindStats
	// Idempotency adds up the keys of the gate and its routes.
	Idempotency idempotency.Stats
	// Streams is how many are open.
	Streams int

	_ [0]func()
}

// Stats returns the figures now.
func (g *Gate) Stats() Stats {
	settings := g.settings.Load()
	s := Stats{
		Name:      settings.other.limits.Policy,
		DryRun:    settings.other.limits.DryRun,
		Counts:    g.tally.Counts(),
		DryRuns:   g.dryRuns.Counts(),
		Latency:   observe.Latency(&g.latencies),
		RateLimit: g.limiter.Stats(),
		Shed:      g.shedder.Stats(),
		Kinds:     g.shedder.Kinds(),
		Streams:   g.openStreams(),
	}
	s.Idempotency = g.keeper.Stats()
	s.Idempotency.Memory, s.Idempotency.Buffered = g.memory.Size(), g.buffers.Used()
	addLimits(&s.RateLimit, settings.retired)
	for _, l := range settings.rateLimits {
		if l.limiter != nil {
			addLimits(&s.RateLimit, l.limiter.Stats())
		}
	}
	return s
}

// retire keeps the counts of what old has and s has not, so that no count falls in an update.
func (s *settings) retire(old *settings) {
	s.retired = old.retired
	for id, was := range old.rateLimits {
		if now := s.rateLimits[id]; was.limiter != nil && (now == nil || was.limiter != now.limiter) {
			last := was.limiter.Stats()
			last.Keys, last.Queued = 0, 0
			addLimits(&s.retired, last)
		}
	}
}

func addLimits(sum *ratelimit.Stats, s ratelimit.Stats) {
	sum.Keys += s.Keys
	sum.Queued += s.Queued
	sum.Evicted += s.Evicted
	sum.Unshared += s.Unshared
}
