// Package env is the seam between policy code and the world. Policy code reads
// time, draws random numbers, derives contexts, waits and starts goroutines only
// through an [Env], so that the same code runs for real and in virtual time.
package env

import (
	"context"
	"hash/maphash"
	"math/rand/v2"
	"sync/atomic"
	"time"
)

// A World replaces the real clock and scheduler. It runs one goroutine at a time.
type World interface {
	Now() Instant
	Uint64() uint64
	Go(f func())
	// Running returns the goroutine that calls it.
	Running() Sleeper
}

// A Sleeper is one goroutine of a World.
type Sleeper interface {
	// Park suspends the goroutine, which must be the running one, until Wake or until.
	Park(until Instant)
	// Wake lets a parked goroutine run again, after the running one.
	Wake()
}

// An Env belongs to one policy object, or to a stack and the patterns in it.
type Env struct {
	world  World // nil in production
	origin time.Time
	latest *atomic.Int64 // the last reading of the clock; nil unless shared

	spareLists []*[]Sleeper // in a World
}

// New returns an Env on w, or on the real world if w is nil.
func New(w World) *Env {
	if w != nil {
		return &Env{world: w, origin: time.Date(2000, time.January, 1, 0, 0, 0, 0, time.UTC)}
	}
	return &Env{origin: time.Now()}
}

// Shared returns an Env for a stack to hand to its patterns. See [Env.Recent].
func (e *Env) Shared() *Env {
	if e.world != nil {
		return e
	}
	return &Env{origin: e.origin, latest: new(atomic.Int64)}
}

// Simulated reports whether e is on a World, where no context has a Done channel.
func (e *Env) Simulated() bool { return e.world != nil }

// Now reads the clock.
func (e *Env) Now() Instant {
	if e.world != nil {
		return e.world.Now()
	}
	now := time.Since(e.origin)
	// On a busy stack, a store for every reading would have all cores fight over one word.
	if e.latest != nil && int64(now)-e.latest.Load() >= int64(grain) {
		e.latest.Store(int64(now))
	}
	return Instant(now)
}

// grain is how far Recent may lag behind the latest reading.
const grain = 10 * time.Microsecond

// Recent is Now for the steps of a pattern that every call passes. Reading the
// clock is the dearest part of a call, so on a shared Env it returns the latest
// reading, and the stack must call Now just before it enters such a step.
// Racing readings may step back a little.
func (e *Env) Recent() Instant {
	if e.latest != nil {
		return Instant(e.latest.Load())
	}
	return e.Now()
}

// Time converts t to a time of day.
func (e *Env) Time(t Instant) time.Time { return e.origin.Add(time.Duration(t)) }

// Deadline returns the deadline of ctx, or Never.
func (e *Env) Deadline(ctx context.Context) Instant {
	t, ok := ctx.Deadline()
	if !ok {
		return Never
	}
	// Without a monotonic reading, t is only comparable with today's wall clock,
	// which may have been set since the origin.
	if e.world == nil && t == t.Round(0) { //nolint:staticcheck // Equal cannot see a monotonic reading.
		return e.Now().Add(time.Until(t))
	}
	return Instant(t.Sub(e.origin))
}

// Float64 returns a random number in [0, 1).
func (e *Env) Float64() float64 {
	if e.world != nil {
		return float64(e.world.Uint64()>>11) / (1 << 53)
	}
	return rand.Float64()
}

// Go runs f on a new goroutine.
func (e *Env) Go(f func()) {
	if e.world != nil {
		e.world.Go(f)
		return
	}
	go f()
}

// After runs f on a goroutine of its own once d has passed.
func (e *Env) After(d time.Duration, f func()) {
	if e.world == nil {
		time.AfterFunc(d, f)
		return
	}
	e.Go(func() {
		_ = e.Sleep(context.Background(), d) // Nothing ends that context.
		f()
	})
}

// A Hasher hashes strings under a seed that an attacker cannot guess, and that a
// World repeats from run to run.
type Hasher struct {
	seed    maphash.Seed
	salt    uint64
	virtual bool
}

// NewHasher draws a seed.
func (e *Env) NewHasher() Hasher {
	if e.world != nil {
		return Hasher{salt: e.world.Uint64(), virtual: true}
	}
	return Hasher{seed: maphash.MakeSeed()}
}

// Sum hashes s.
func (h Hasher) Sum(s string) uint64 {
	if !h.virtual {
		return maphash.String(h.seed, s)
	}
	const odd = 0x9e3779b97f4a7c15
	sum := h.salt
	for i := range len(s) {
		sum = (sum ^ uint64(s[i])) * odd
		sum ^= sum >> 32
	}
	return sum * odd
}
