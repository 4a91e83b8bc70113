package consumer

import (
	"time"

	"github.com/seawall-go/seawall/internal/env"
)

const (
	// A backoff doubles from firstBackoff to longestBackoff, or from firstRecheck after a refusal that names no time.
	firstBackoff   = 100 * time.Millisecond
	firstRecheck   = 10 * time.Millisecond
	longestBackoff = 2 * time.Second
	// probeEvery is how often a dependency that is down is tried, so that its return is seen within a second.
	probeEvery = 500 * time.Millisecond
	// longestPause bounds the wait for a guard that has refused, since its settings or its state may change.
	longestPause = 5 * time.Second
	// longestDelay bounds the wait that a dependency can ask for.
	longestDelay = 10 * time.Minute
	// emptyPoll is the least time from a Receive that finds nothing to the next.
	emptyPoll = 100 * time.Millisecond
	// notable is how long a pause must last to be an event.
	notable = time.Second
	// lastChance is how long cancelled handlers have to return, once the drain is over.
	lastChance = time.Second
)

// backoff returns the wait after so many tries, with jitter.
func backoff(e *env.Env, first time.Duration, tries int) time.Duration {
	return env.Scale(min(first<<min(tries-1, 16), longestBackoff), 0.5+e.Float64()/2)
}

// A pause lets new messages start only as probes. They are needed even so, because
// all the messages in hand may be poison.
type pause struct {
	cause     error // nil while there is no pause
	since     env.Instant
	next      env.Instant   // of a probe
	refusal   time.Duration // what the latest refusal said to wait, or zero after another failure
	announced bool
}

func (p *pause) on() bool { return p.cause != nil }

func (p *pause) begin(now env.Instant, cause error) {
	if !p.on() {
		*p = pause{cause: cause, since: now, next: now.Add(firstRecheck)}
	}
}

// probe notes one. Probes slow down gradually, so that a run of poison stalls the queue
// only briefly, and a long outage takes few messages from the broker.
func (p *pause) probe(now env.Instant) {
	lasted := now.Sub(p.since)
	wait := max(min(lasted/8, max(lasted/120, probeEvery)), min(lasted, p.refusal), firstRecheck)
	p.next = now.Add(min(wait, longestPause))
}
