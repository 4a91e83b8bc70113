// Package ratelimit bounds how often work may start.
//
// Without a limit, one client's runaway loop takes the capacity that all the
// others need, and a batch job spends a vendor's quota in seconds and is locked
// out for the rest of the hour. A limiter counts calls against a rate, in all or
// for each key, and refuses those beyond it or makes them wait their turn.
package ratelimit

import (
	"context"
	"sync"
	"sync/atomic"
	"time"

	"github.com/seawall-go/seawall"
	"github.com/seawall-go/seawall/internal/env"
	"github.com/seawall-go/seawall/internal/hidden"
)

// A Limiter counts calls against a rate. It is safe for concurrent use.
type Limiter struct {
	forGuard
	env       *env.Env
	settings  atomic.Pointer[settings] // nil while everything passes
	waitQueue waitQueue

	sharedLimit atomic.Pointer[sharedLimit] // nil while it counts for itself
	unshared    atomic.Int64

	updating sync.Mutex
	evicted  int64 // by earlier meter sets
}

// forGuard is the part of a limiter that only a guard can reach.
type forGuard = hidden.Field[guardAPI]

type guardAPI struct{ limiter *Limiter }

// Take is [Limiter.Acquire], or [Limiter.Reserve] unless it may wait. It returns the Delay alone.
func (g *guardAPI) Take(ctx context.Context, r Request, mayWait bool) (time.Duration, error) {
	var waitQueue *waitQueue
	if mayWait {
		waitQueue = &g.limiter.waitQueue
	}
	return g.limiter.admit(ctx, r, waitQueue, nil)
}

// settings never change once they are in force.
type settings struct {
	rule     *rule
	maxKeys  int
	maxWait  time.Duration
	meterSet meterSet
}

// A Request describes a call. The zero value costs one and has the empty key.
type Request struct {
	// Key names whose limit the call counts against. Each key has the whole rate.
	Key string
	// Cost is how many calls this one counts as. Less than one counts as one.
	Cost int
	// Wait lets the call wait for as long as its context allows, in place of
	// Config.MaxWait. A leaky bucket's queue must still have room.
	Wait bool

	_ struct{}
}

// A Quota is where a key stands after a call was booked or refused. It is zero
// while the limiter passes everything.
type Quota struct {
	// Limit is the burst of a bucket, or the count of a window. Remaining is how
	// much of it is left.
	Limit, Remaining int
	// Window is how long it takes to earn Limit, which is the rate's period
	// unless a burst is set. Reset is how long until all of Limit is back, counted
	// from the booking. Delay is the wait between the booking and the call's turn.
	Window, Reset, Delay time.Duration

	_ struct{}
}

// New returns a limiter with nothing counted, or an error that lists every wrong field.
func New(config Config) (*Limiter, error) {
	l := &Limiter{env: env.From(&config)}
	hidden.Of(l).limiter = l
	if err := l.Update(config); err != nil {
		return nil, err
	}
	return l, nil
}

// Update changes the settings. Usage stays counted, unless the algorithm changes
// or the limit is removed, and calls that wait keep their turns. A wrong config
// changes nothing.
func (l *Limiter) Update(config Config) error {
	config, err := config.Resolve()
	if err != nil {
		return err
	}
	l.updating.Lock()
	defer l.updating.Unlock()
	old, next := l.settings.Load(), l.newSettings(&config)
	if old != nil && next != nil && *old.rule == *next.rule && old.maxKeys == next.maxKeys {
		next.meterSet = old.meterSet
		l.settings.Store(next)
		return nil
	}
	if old != nil && next != nil && old.rule.algorithm == next.rule.algorithm {
		old.meterSet.handOver(next.meterSet, l.env.Now(), func() { l.settings.Store(next) })
	} else {
		l.settings.Store(next)
	}
	if old != nil {
		l.evicted += old.meterSet.stats().Evicted
	}
	return nil
}

func (l *Limiter) newSettings(c *Config) *settings {
	if c.Off || c.Rate == (Rate{}) {
		return nil
	}
	r := newRule(c)
	current := &settings{&r, c.MaxKeys, c.MaxWait, newMeterSet(&r, c.MaxKeys, l.env.NewHasher())}
	if r.leaky && c.MaxWait == 0 {
		current.maxWait = forever
	}
	return current
}

// Acquire books a call and waits for its turn.
//
// A refusal is a [*seawall.Rejection] that matches [seawall.ErrRateLimited]. It
// costs nothing and comes at once, also for a wait that would not end before the
// deadline of ctx, or while 100,000 calls wait. It has no RetryAfter if the cost
// is above Quota.Limit and so can never pass.
//
// If ctx ends during the wait, Acquire returns its error. Its turn goes to the
// last call that waits for the same key, which then waits less than its
// Quota.Delay, or back to the limiter. It is lost if that call costs more, or if
// the last booking came from Reserve.
func (l *Limiter) Acquire(ctx context.Context, r Request) (q Quota, err error) {
	q.Delay, err = l.admit(ctx, r, &l.waitQueue, &q)
	return q, err
}

// Reserve books or refuses a call as Acquire does, but returns at once. The
// caller is to wait for Quota.Delay, and cannot give the booking back.
func (l *Limiter) Reserve(ctx context.Context, r Request) (q Quota, err error) {
	q.Delay, err = l.admit(ctx, r, nil, &q)
	return q, err
}

// admit fills in the usage in q, unless that is nil, since copying a Quota up the stack costs a tenth of the call.
func (l *Limiter) admit(ctx context.Context, r Request, waitQueue *waitQueue, q *Quota) (delay time.Duration, _ error) {
	for {
		current := l.settings.Load()
		if current == nil {
			return 0, nil
		}
		c := claim{cost: int64(max(r.Cost, 1)), maxWait: current.maxWait, waitQueue: waitQueue}
		if r.Wait {
			c.maxWait = forever
		}
		if c.maxWait > 0 {
			c.deadline = l.env.Deadline(ctx)
		}
		a, turn := l.take(current, r.Key, c, q != nil)
		var err error
		switch {
		case a.decision == closed:
			continue
		case a.decision == declined:
			a.wait, err = 0, &seawall.Rejection{Reason: seawall.ErrRateLimited, RetryAfter: a.wait}
		case turn != nil:
			err = waitQueue.wait(ctx, l.env, r.Key, turn)
		}
		if q != nil {
			q.Limit, q.Remaining, q.Window, q.Reset = int(current.rule.limit), int(a.remaining), current.rule.window, a.reset
		}
		return a.wait, err
	}
}

// Stats is the state of a limiter.
type Stats struct {
	// Keys is how many keys are remembered, apart from the empty one. An idle key
	// stays until its place is needed.
	Keys int
	// Queued is how many calls wait in Acquire.
	Queued int
	// Evicted counts the keys that were forgotten while they still had usage. If
	// it grows in ordinary traffic, raise Config.MaxKeys.
	Evicted int64
	// Unshared counts the calls that were judged locally because the store failed.
	Unshared int64

	_ struct{}
}

// Stats returns the state now.
func (l *Limiter) Stats() Stats {
	l.updating.Lock()
	defer l.updating.Unlock()
	var s Stats
	if current := l.settings.Load(); current != nil {
		s = current.meterSet.stats()
	}
	s.Queued = int(l.waitQueue.size.Load())
	s.Evicted += l.evicted
	s.Unshared = l.unshared.Load()
	return s
}
