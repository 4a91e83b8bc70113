package shed

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strconv"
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
	// State is what an adaptive limit is doing: "watching", "dipping", "holding" or
	// "stalled". It is empty while there is none.
	State string

	_ struct{}
}

// Stats returns the state now.
func (s *Shedder) Stats() Stats {
	now := s.env.Now()
	s.mu.Lock()
	defer s.mu.Unlock()
	stats := Stats{InFlight: s.inFlight, Queued: s.queue.len()}
	if c := &s.control; c.state != open && !c.lapsed(now) {
		stats.Limit, stats.State = c.limit, string(c.state)
	} else if !s.config.Off {
		stats.Limit = s.config.Limit
	}
	if s.shedding && now.Sub(s.lastRefusal) <= calmAfter {
		stats.Shedding, stats.Reason = true, s.reason(now)
	}
	return stats
}

// KindStats is what a shedder knows of one kind of work.
type KindStats struct {
	Name     string
	InFlight int
	// Latency is the time that it takes now, and Usual the time without load. Each is zero until it is known.
	Latency, Usual time.Duration
	// Slowed reports whether most of its requests are late.
	Slowed bool
	// Exempt reports whether it passes the present limit, because it is answered while other work is held up.
	Exempt bool

	_ struct{}
}

// Kinds returns the kinds of work that the shedder tells apart.
func (s *Shedder) Kinds() []KindStats {
	now := s.env.Now()
	s.mu.Lock()
	defer s.mu.Unlock()
	var kinds []KindStats
	for _, k := range s.control.kinds.list {
		if k.name == "" && k.uses == 0 {
			continue
		}
		kinds = append(kinds, KindStats{
			Name: k.name, InFlight: k.inFlight, Latency: duration(k.latency), Usual: duration(k.usual),
			Slowed: k.inFlight > 0 && k.slowed(), Exempt: k.exempt && !s.control.lapsed(now),
		})
	}
	return kinds
}

func (s *Shedder) reason(now env.Instant) string {
	c := &s.control
	switch {
	case s.config.Limit > 0 && !s.config.Off:
		return fmt.Sprintf("more requests arrive than the fixed limit of %d lets through", s.config.Limit)
	case c.state == open:
		return "requests were refused a moment ago, and the limit has since been lifted"
	}
	subject, m := s.limitedWork()
	if c.state == stalled || c.silent(now) {
		return fmt.Sprintf("%s has stopped answering: nothing has succeeded for %v", subject, rounded(float64(now-c.heard)))
	}
	what := fmt.Sprintf("%s is full at about %.0f requests at once", subject, max(c.knee, 1))
	if c.state == watching {
		what = "requests are piling up in " + subject
	} else if s.cpu.Long(now) {
		what = "the CPU is full"
	}
	return fmt.Sprintf("%s: a request takes %v, and %v without load", what, rounded(m.latency), rounded(m.usual))
}

// limitedWork names what the limit holds back, and returns its gauge.
// Where some kinds are exempt, that is the busiest of the others.
func (s *Shedder) limitedWork() (string, gauge) {
	c := &s.control
	var busiest *kind
	for k := range c.kinds.limited {
		if busiest == nil || k.inFlight > busiest.inFlight {
			busiest = k
		}
	}
	if busiest == nil || busiest.name == "" || !slices.ContainsFunc(c.kinds.list, func(k *kind) bool { return k.exempt }) {
		return "the service", c.all
	}
	return strconv.Quote(busiest.name), busiest.gauge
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
// "shedding" at the first refusal, with the reason as its Err, and "calm" at the first
// request after 5 seconds without one.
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
			s.release(v.pass, seawall.Ignored)
		}
	}()
	e := seawall.Event{Kind: seawall.StateChanged, Pattern: "shed", State: "calm"}
	if !holding {
		e.State, e.Err = "shedding", errors.New(v.reason)
	}
	s.observers.Emit(ctx, e)
	holding = false
}
