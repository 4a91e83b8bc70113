// Package verdict decides what an attempt's error means: whose fault it was, and
// whether the attempt may be repeated.
package verdict

import (
	"time"

	"github.com/seawall-go/seawall"
	"github.com/seawall-go/seawall/internal/env"
)

// A Verdict is an attempt's error with its meaning. An adapter or a stack that
// knows more than the public marks can say returns one as the attempt's error.
// It never reaches a user: whoever returns to one returns Err.
//
// It begins as one of the cases below, and its methods can only amend it to another
// real one: a success is never repeated, and a ban on repeats is never lifted.
type Verdict struct {
	Err error
	// Delay is the least wait before a repeat, and Until, if set, the latest start.
	Delay time.Duration
	Until env.Instant
	// Conflict means that Delay concerns this request alone, as while its key is in flight.
	Conflict bool

	outcome seawall.Outcome
	stage   stage
	repeat  Repeat
	callers bool // a success whose Err is no answer
}

// A stage says how far an attempt got, and which side ended it.
type stage uint8

const (
	sent     stage = iota // it may have run, and the error is the dependency's
	cutShort              // it may have run, and this side stopped waiting
	unsent                // it never began, and the error is the dependency's
	refused               // it never began, and this side decided so
)

// A Repeat says whether another attempt may follow. Each is stricter than the one before.
type Repeat uint8

// The rules for a repeat.
const (
	AtOnce    Repeat = iota // with no backoff or budget, whatever the settings say; the adapter bounds these
	Soon                    // after a short backoff, with no budget, and outside the count of attempts
	ByVerb                  // if the verb allows it, or the attempt never began
	Rehearsed               // as ByVerb, but it is only counted: this is a dry run
	Never
	Spent // never, here or in any layer above, because a layer below has retried
)

// Answer is an error with which the dependency answered, such as "not found".
func Answer(err error) *Verdict { return &Verdict{Err: err, outcome: seawall.Success, repeat: Never} }

// CallersOwn is the caller's own error, in an attempt that the dependency served well. Unlike
// an [Answer] it stays a failure to whatever stands outside, which must not store it.
func CallersOwn(err error) *Verdict {
	return &Verdict{Err: err, outcome: seawall.Success, repeat: Never, callers: true}
}

// Failure is an error that counts against the dependency.
func Failure(err error) *Verdict { return &Verdict{Err: err, outcome: seawall.Failure, repeat: ByVerb} }

// Ignored is an error that says nothing of the dependency's health.
func Ignored(err error) *Verdict { return &Verdict{Err: err, outcome: seawall.Ignored, repeat: ByVerb} }

// Resend is the failure of a connection, and not of the dependency.
func Resend(err error) *Verdict { return &Verdict{Err: err, outcome: seawall.Ignored, repeat: AtOnce} }

// LostRace is the error of work that was undone so that other work could finish. A
// repeat is no extra load on a sick dependency: it is how such work waits its turn.
func LostRace(err error) *Verdict {
	return &Verdict{Err: seawall.Blameless(err), outcome: seawall.Ignored, stage: unsent, repeat: Soon}
}

// Refusal is why this side did not start an attempt.
func Refusal(err error) *Verdict {
	return &Verdict{Err: err, outcome: seawall.Ignored, stage: refused, repeat: Never}
}

func (v *Verdict) Error() string { return v.Err.Error() }

// Outcome returns what the attempt says of the dependency's health.
func (v *Verdict) Outcome() seawall.Outcome { return v.outcome }

// Repeat returns the rule for another attempt.
func (v *Verdict) Repeat() Repeat { return v.repeat }

// Final reports whether no attempt may follow.
func (v *Verdict) Final() bool { return v.repeat >= Never }

// MayHaveRun reports whether the attempt may have had an effect.
func (v *Verdict) MayHaveRun() bool { return v.stage == sent || v.stage == cutShort }

// Local reports whether Err is a refusal, a cancellation or a timeout, and so says
// less than an error from the dependency.
func (v *Verdict) Local() bool { return v.stage == cutShort || v.stage == refused }

// Unstarted notes that the attempt never began.
func (v *Verdict) Unstarted() *Verdict {
	if v.Local() {
		v.stage = refused
	} else {
		v.stage = unsent
	}
	return v
}

// Started undoes Unstarted, for an attempt that turns out to have had some other effect.
func (v *Verdict) Started() *Verdict {
	if v.Local() {
		v.stage = cutShort
	} else {
		v.stage = sent
	}
	return v
}

// EndedHere notes that this side ended the attempt, with err.
func (v *Verdict) EndedHere(err error) *Verdict {
	if v.Err = err; v.MayHaveRun() {
		v.stage = cutShort
	} else {
		v.stage = refused
	}
	return v
}

// Excuse keeps a failure from counting against the dependency.
func (v *Verdict) Excuse() *Verdict {
	if v.outcome == seawall.Failure {
		v.outcome = seawall.Ignored
	}
	return v
}

// Restrict makes the rule for a repeat at least as strict as r.
func (v *Verdict) Restrict(r Repeat) *Verdict {
	v.repeat = max(v.repeat, r)
	return v
}

// Rehearse amends v for a dry run, which makes no retry and tells no layer above of one.
func (v *Verdict) Rehearse() {
	switch v.repeat {
	case ByVerb:
		v.repeat = Rehearsed
	case Spent:
		v.repeat = Never
	}
}

// For returns the verdict on a whole call that ended with err, of which v judged the last attempt.
func (v *Verdict) For(err error, outcome seawall.Outcome) *Verdict {
	return &Verdict{Err: err, outcome: outcome, stage: v.stage, repeat: Never}
}
