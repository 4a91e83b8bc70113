package quota

import (
	"context"

	"github.com/seawall-go/seawall/internal/env"
)

// mostInRound bounds the calls that one write to the store counts.
const mostInRound = 256

// A round decides which calls at the head of the line pass. It has its own copy of all
// that it needs, so that no lock is held while the store is asked. One runs at a time.
type round struct {
	settings *Settings
	before   ledger
	owed     map[string]int64
	waiters  []*waiter

	after  ledger
	passed int // of the waiters
}

func (r *round) decide(now env.Instant) {
	limits := r.settings.Limits
	r.after, r.passed = r.before.clone(), 0
	r.after.correct(limits, now, r.owed)
	for _, w := range r.waiters {
		if r.after.turn(limits, now, w.costs) > now {
			break
		}
		r.after.book(limits, now, w.costs)
		r.passed++
	}
}

// advance sees to it that a round follows a change. The lock is held.
func (q *Quota) advance() {
	q.changed = true
	if q.serving {
		q.wake.Send()
		return
	}
	q.serving = true
	if q.settings.Store == nil {
		if q.runRound(); q.line.Len() == 0 && !q.changed {
			q.serving = false
			return
		}
	}
	q.env.Go(q.serve)
}

// serve runs rounds until nothing is left to do.
func (q *Quota) serve() {
	q.mu.Lock()
	defer q.mu.Unlock()
	for q.changed || q.line.Len() > 0 {
		if q.runRound(); q.changed || q.line.Len() == 0 {
			continue
		}
		now := q.env.Now()
		next := q.ledger.turn(q.settings.Limits, now, q.line.Front().Value.(*waiter).costs)
		if q.settings.Store != nil { // Another replica may give something back.
			next = min(next, now.Add(freshFor))
		}
		q.mu.Unlock()
		_ = q.env.Wait(context.Background(), q.wake, next) // Nothing ends that context.
		q.mu.Lock()
	}
	q.serving = false
}

// runRound lets go of the lock only if there is a store.
func (q *Quota) runRound() {
	r := &round{settings: q.settings, before: q.ledger, owed: q.owed}
	q.owed, q.changed = nil, false
	for e := q.line.Front(); e != nil && len(r.waiters) < mostInRound; e = e.Next() {
		r.waiters = append(r.waiters, e.Value.(*waiter))
	}
	if r.settings.Store == nil {
		r.decide(q.env.Now())
	} else {
		q.decideShared(r)
	}

	now := q.env.Now()
	r.after.hold = min(max(r.after.hold, q.ledger.hold), now.Add(q.settings.MaxHold))
	for name, paid := range r.after.paid {
		if paid <= now {
			delete(r.after.paid, name)
		}
	}
	q.ledger = r.after
	for _, w := range r.waiters[:r.passed] {
		if w.place != nil {
			q.dismiss(w, nil)
		} else if w.err != nil { // It left while the store was being asked.
			q.giveBack(w.costs)
		}
	}
	q.review(now)
}

// review makes the forecast anew, and refuses the calls that can no longer pass in time.
func (q *Quota) review(now env.Instant) {
	q.forecast, q.outdated = q.ledger.clone(), false
	q.forecast.correct(q.settings.Limits, now, q.owed)
	for e := q.line.Front(); e != nil; {
		w := e.Value.(*waiter)
		e = e.Next()
		if _, err := q.predict(w, now); err != nil {
			q.dismiss(w, err)
		}
	}
}
