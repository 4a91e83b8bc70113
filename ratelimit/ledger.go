package ratelimit

import (
	"math"
	"time"

	"github.com/seawall-go/seawall/internal/env"
)

// A ledger keeps the meters of all keys under one rule.
type ledger interface {
	// take books the claim or refuses it. It returns a turn if it seated the call.
	take(key string, now env.Instant, c claim) (answer, *turn)
	// handOver moves the usage into next, an empty ledger of the same algorithm,
	// and calls publish before any call can find that this one has closed.
	handOver(next ledger, now env.Instant, publish func())
	stats() Stats
}

// A claim is a call's cost and the terms on which it would wait.
type claim struct {
	cost     int64
	patience time.Duration
	deadline env.Instant
	lobby    *lobby // seats a call that must wait; nil if its caller does the waiting
}

type answer struct {
	verdict   verdict
	wait      time.Duration // until a booked call's turn, or until a refused call may try again
	remaining int64
	reset     time.Duration
}

type verdict uint8

const (
	closed verdict = iota // ask the ledger that took over
	booked
	declined
)

func newLedger(r *rule, maxKeys int, hasher env.Hasher) ledger {
	switch r.algorithm {
	case FixedWindow, SlidingCounter:
		return newMemory[window](r, maxKeys, hasher)
	case SlidingLog:
		return newMemory[log](r, maxKeys, hasher)
	default:
		return newMemory[bucket](r, maxKeys, hasher)
	}
}

// judge decides on a call whose turn, at, is later than now.
func (c claim) judge(r *rule, now, at env.Instant) (verdict, time.Duration) {
	wait, patience := at.Sub(now), c.patience
	if r.leaky {
		patience = min(patience, r.timeFor(r.limit-c.cost+1))
	}
	switch {
	case wait > patience:
		return declined, wait - patience
	case at >= c.deadline, c.lobby != nil && !c.lobby.takeSeat():
		return declined, wait
	}
	return booked, wait
}

// forever is the patience of a call that only its context and the queue hold back.
const forever time.Duration = math.MaxInt64
