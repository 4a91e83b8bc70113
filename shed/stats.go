package shed

import (
	"context"
	"fmt"
	"time"

	"github.com/seawall-go/seawall"
	"github.com/seawall-go/seawall/internal/env"
)

// Shedding has stopped once nothing was refused for this long, so that a limit
// on the edge does not flood the observers.
const calmAfter = 5 * time.Second

// Stats is the state of a shedder.
type Stats struct {
	// Limit is how many requests may run at once, or zero while there is no limit.
	// An adaptive limit leaves out requests that hang while later ones are answered.
	Limit            int
	InFlight, Queued int
	// Shedding reports whether a request was refused in the last 5 seconds.
	Shedding bool
	// Reason says why in plain words, for people. It is empty unless Shedding.
	Reason string

	_ struct{}
}

// Stats returns the state now.
func (s *Shedder) Stats() Stats {
	now := s.env.Now()
	s.mu.Lock()
	defer s.mu.Unlock()
	stats := Stats{InFlight: s.inFlight, Queued: s.queue.len()}
	if s.finder.phase != open && !s.finder.lapsed(now) {
		stats.Limit = s.finder.limit
	} else if !s.config.Off {
		stats.Limit = s.config.Limit
	}
	if s.shedding && now.Sub(s.lastRefusal) <= calmAfter {
		stats.Shedding, stats.Reason = true, s.reason(now)
	}
	return stats
}

func (s *Shedder) reason(now env.Instant) string {
	f := &s.finder
	f.advance(now)
	switch {
	case s.config.Limit > 0 && !s.config.Off:
		return fmt.Sprintf("more requests arrive than the fixed limit of %d lets through", s.config.Limit)
	case f.phase == open:
		return "requests were refused a moment ago, and the limit has since been lifted"
	case f.quiet > 4*f.latency:
		return fmt.Sprintf("the service has stopped answering: nothing has succeeded for %v", rounded(f.quiet))
	}
	what := fmt.Sprintf("the service is full at about %.0f requests at once", max(f.knee, 1))
	if f.phase == watching {
		what = "requests are piling up"
	} else if s.cpu.Long(now) {
		what = "the CPU is full"
	}
	return fmt.Sprintf("%s: a request takes %v, and %v without load", what, rounded(f.latency), rounded(f.unloaded))
}

// rounded keeps two or three digits of a time.
func rounded(nanoseconds float64) time.Duration {
	d, unit := duration(nanoseconds), time.Duration(1)
	for d/unit >= 1000 {
		unit *= 10
	}
	return d.Round(unit)
}

// Observe adds an observer. It hears [seawall.StateChanged] with the state
// "shedding" at the first refusal, and "calm" at the first request after 5
// seconds without one.
func (s *Shedder) Observe(o seawall.Observer) { s.observers.Add(o) }

// note records the verdict on a request, and reports whether the state changed.
func (s *Shedder) note(now env.Instant, refused bool) bool {
	was := s.shedding
	if refused {
		s.shedding, s.lastRefusal = true, now
	} else if was && now.Sub(s.lastRefusal) > calmAfter {
		s.shedding = false
	}
	return s.shedding != was
}

// announce tells the observers. If one panics, it gives back the slot that the caller holds.
func (s *Shedder) announce(ctx context.Context, v *verdict) {
	holding := v.err == nil
	defer func() {
		if holding {
			s.release(v.ticket, seawall.Ignored)
		}
	}()
	state := "calm"
	if !holding {
		state = "shedding"
	}
	s.observers.Emit(ctx, seawall.Event{Kind: seawall.StateChanged, Pattern: "shed", State: state})
	holding = false
}
