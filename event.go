package seawall

import (
	"context"
	"time"
)

// An EventKind says what happened, and which fields of the [Event] are set.
type EventKind string

// The kinds of event. Later releases may add more.
const (
	Finished     EventKind = "finished"      // a call or request ended: Outcome, Duration, Err, Stream
	Refused      EventKind = "refused"       // Err is the *Rejection
	Delayed      EventKind = "delayed"       // a rate limit held work back for Duration
	Queued       EventKind = "queued"        // work waited Duration, at least 100µs, for a slot or its refusal
	TimedOut     EventKind = "timed_out"     // Err is the *TimeoutError
	Retried      EventKind = "retried"       // Attempt follows Err after Duration
	Hedged       EventKind = "hedged"        // Attempt starts beside an earlier one
	OverBudget   EventKind = "over_budget"   // the retry budget had no room for Attempt
	StateChanged EventKind = "state_changed" // Pattern is now in State, Err may say why, and Counts what led to it
	Degraded     EventKind = "degraded"      // the source in State answered because of Err
)

// An Event is one thing that a policy did.
type Event struct {
	Kind EventKind
	// Policy is the name of the guard, gate or fallback.
	Policy string
	// Host is set for a guard of one host among many, whose Policy ends with it. For the
	// guards of a store that is a cluster, it is the shard's address.
	Host string
	// Route is the route of a gate's request, the part of a page, or the target
	// of a lookup or health check.
	Route string
	// Pattern is the package whose state changed, such as "breaker". In the other
	// events of a guard it is "outbound", and in those of a gate "inbound".
	Pattern string
	State   string
	// Attempt counts from 1.
	Attempt  int
	Outcome  Outcome
	Duration time.Duration
	Err      error
	// Counts, in a change of state of a guard or gate, is what that has done since the
	// last change of the same Pattern. It is nil in other events.
	Counts *Counts
	// Stream means that the work was a stream, so that Duration is no latency.
	Stream bool
	// DryRun means that the policy would have done this, and did not.
	DryRun bool

	_ struct{}
}

// An Observer receives events, with the context of the call that caused each
// where there is one. It runs on that call's goroutine, so it must be quick and
// safe for concurrent use. It is never called under a lock, and may use or
// update the policy that called it.
type Observer func(context.Context, Event)
