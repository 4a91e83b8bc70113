// Package once holds the terms in which work with an idempotency key is handed to
// the one function that claims, replays and finishes it. That function is in package
// idempotency, which cannot export them.
package once

import (
	"errors"
	"strings"

	"github.com/seawall-go/seawall/internal/call/hints"
)

// A Request names a piece of work.
type Request struct {
	Key, Scope, Fingerprint string
	// Former, if set, is the fingerprint under which an earlier release stored the same request.
	Former string
	// Callers are the tokens of the claims that this work is being done for, or empty.
	Callers [2]string
	// TakesOver lets the work take the key over from such a claim for the same request.
	// The caller's repeats then get this work's result, so both must encode theirs alike.
	TakesOver bool
	// Stop is called on another goroutine if the claim is lost.
	Stop func()
}

// ErrHeldByCaller means that the work would wait for its own caller.
var ErrHeldByCaller = errors.New("seawall: this work's own caller holds its idempotency key, under the same name in the same store; give the two different names")

// ErrNoRoom means that a gate has no memory for one more request with a key.
var ErrNoRoom = errors.New("seawall: requests with an idempotency key have filled the gate's memory; raise max_memory")

// ValidKey reports whether key is 1 to 255 characters of printable ASCII, in which a space counts.
func ValidKey(key string) bool {
	return key != "" && len(key) <= 255 && !strings.ContainsFunc(key, func(c rune) bool { return c < ' ' || c > '~' })
}

// Work keeps the answer that its methods leave, for its owner to send afterwards.
type Work interface {
	// Replay takes the result of an earlier run for the answer. It must not change it.
	Replay(stored []byte) error
	// Run does the work.
	Run(Claim) Ending
	// Interrupt takes it for the answer that Run was cut short, as by a panic.
	Interrupt() Ending
}

// A Claim is what running work may know and do of its claim.
type Claim struct {
	hints.Held
	// End is for work that must answer before it returns. Only the first ending counts.
	End func(Ending) error
}

// An Ending says how work ended.
type Ending struct {
	Outcome Outcome
	// Result is the answer, in pieces, of work that has Answered.
	Result [][]byte
	// Copied, if set, is given the copy of Result that is to be stored, which it must
	// not change. The work can then let go of the pieces, so that they are not held twice.
	Copied func(result []byte)
	// Cancelled means that the answer says no more than that the work was cancelled.
	Cancelled bool
	// Failed means that the answer reports an error that another run might not meet.
	Failed bool
}

// An Outcome decides what becomes of a key.
type Outcome int

// The outcomes. Only the last lets the work run again.
const (
	NotKept  Outcome = iota // it ran, and its answer cannot be replayed
	Answered                // it ran, and repeats get its answer
	InDoubt                 // it may have had its effect, and only its caller can find out
	Free                    // it never began, or is safe to run again
)

// Answer returns the ending of work that ran. A nil result could not be encoded.
func Answer(result []byte) Ending {
	if result == nil {
		return Ending{Outcome: NotKept}
	}
	return Ending{Outcome: Answered, Result: [][]byte{result}}
}
