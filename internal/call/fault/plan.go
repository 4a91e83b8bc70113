package fault

import (
	"fmt"
	"time"
)

// A Kind is one of the faults that an operator can ask for.
type Kind string

// The kinds.
const (
	Error     Kind = "error"
	Delay     Kind = "delay"
	Hang      Kind = "hang"
	LostReply Kind = "lost_reply"
)

// A Plan is the fault of a game day.
type Plan struct {
	Kind Kind
	// Delay comes before whatever else the kind does.
	Delay time.Duration
	// Ratio is the share of attempts that get the fault.
	Ratio float64
	For   time.Duration
}

// Effect returns what p does to an attempt.
func (p Plan) Effect() Effect {
	e := Effect{Delay: p.Delay, LoseReply: p.Kind == LostReply, Hang: p.Kind == Hang}
	if p.Kind == Error {
		e.Err = ErrInjected
	}
	return e
}

func (p Plan) String() string {
	text := fmt.Sprintf("an operator injected the fault %q into %.4g%% of the attempts", p.Kind, 100*p.Ratio)
	if p.Delay > 0 {
		text += fmt.Sprintf(", with a delay of %v", p.Delay)
	}
	return text
}

// Progress is a plan in force.
type Progress struct {
	Plan
	Ends time.Time
	// Hits counts the attempts that have got the fault.
	Hits int64
}
