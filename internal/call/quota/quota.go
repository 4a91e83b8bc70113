// Package quota keeps a guard's calls within what a vendor allows: several limits at
// once, costs that are corrected afterwards, and the waits that the vendor asks for.
//
// A rate limiter gives each call its turn on arrival. Here a turn cannot be known so
// early, since a correction or a hold moves it. So calls wait in one line, and the
// first is counted against all limits at the moment when it passes.
package quota

import (
	"container/list"
	"context"
	"errors"
	"sync"
	"time"

	"github.com/seawall-go/seawall"
	"github.com/seawall-go/seawall/internal/env"
	"github.com/seawall-go/seawall/store"
)

// mostWaiters bounds the line, which each round walks.
const mostWaiters = 10_000

// Settings never change once they are in force. The zero value passes everything.
type Settings struct {
	Limits []Limit
	// MaxHold is the longest hold. MaxWait is the longest wait, unless it is zero.
	MaxHold, MaxWait time.Duration
	// Store, unless it is nil, has the fleet's ledger under Key.
	Store store.Store
	Key   string
	// DryRun counts in this process alone, and makes nothing wait.
	DryRun bool
}

// A Quota is safe for concurrent use. It owns a goroutine only while calls wait, or
// the store is being asked.
type Quota struct {
	env  *env.Env
	wake *env.Signal // of the goroutine that runs the rounds

	mu       sync.Mutex
	settings *Settings
	ledger   ledger           // as the last round left it, and with every hold
	owed     map[string]int64 // corrections since then
	forecast ledger           // the ledger with those and the whole line, which predicts a newcomer's turn
	outdated bool             // the forecast may be too late
	line     list.List        // of *waiter
	serving  bool             // that goroutine exists
	changed  bool             // since the last round began
	link     link
	unshared int64
}

type waiter struct {
	costs  Costs
	until  env.Instant
	signal *env.Signal
	place  *list.Element // nil once it has left the line
	err    error
	waited bool // it has had to wait for the quota, and not only for the store
}

// New returns a quota with nothing counted.
func New(e *env.Env) *Quota {
	return &Quota{env: e, wake: e.NewSignal(), settings: new(Settings), forecast: ledger{}.clone()}
}

// Update changes the settings, and keeps what is counted.
func (q *Quota) Update(s Settings) {
	q.mu.Lock()
	defer q.mu.Unlock()
	q.settings = &s
	q.ledger.hold = min(q.ledger.hold, q.env.Now().Add(s.MaxHold))
	for s.DryRun && q.line.Len() > 0 {
		q.dismiss(q.line.Front().Value.(*waiter), nil)
	}
	if q.line.Len() > 0 {
		q.advance()
	} else if !s.DryRun {
		q.review(q.env.Now())
	}
}

// Take waits until the call may pass, and counts it. It returns how long the quota held it back.
// A call whose turn would come after MaxWait, latest or the deadline of ctx is refused as soon as that is known.
func (q *Quota) Take(ctx context.Context, costs Costs, latest env.Instant) (time.Duration, error) {
	w := &waiter{costs: costs, until: min(q.env.Deadline(ctx), latest), signal: q.env.NewSignal()}
	q.mu.Lock()
	defer q.mu.Unlock()
	s, asked := q.settings, q.env.Now()
	if s.MaxWait > 0 {
		w.until = min(w.until, asked.Add(s.MaxWait))
	}
	at, err := q.predict(w, asked)
	if err != nil && q.outdated {
		q.review(asked)
		at, err = q.predict(w, asked)
	}
	if err != nil {
		return 0, err
	}
	if s.DryRun || q.idle(asked) && at == asked {
		return at.Sub(asked), nil
	}
	if w.place = q.line.PushBack(w); q.line.Len() == 1 {
		q.advance()
	}
	for w.place != nil {
		q.mu.Unlock()
		err := q.env.Wait(ctx, w.signal, env.Never)
		q.mu.Lock()
		if err != nil && w.place != nil {
			if errors.Is(err, context.DeadlineExceeded) { // Its turn was near, or it would have been refused before.
				err = refusal(freshFor)
			}
			q.dismiss(w, err)
			q.outdated = true
			q.advance()
		}
	}
	if w.err != nil || !w.waited {
		return 0, w.err
	}
	return q.env.Now().Sub(asked), nil
}

// idle reports whether a call has nothing to be counted against, and no news to wait for.
func (q *Quota) idle(now env.Instant) bool {
	return len(q.settings.Limits) == 0 && (q.settings.Store == nil || q.link.current(now))
}

// predict adds w to the end of the forecast and returns its turn, or refuses it.
func (q *Quota) predict(w *waiter, now env.Instant) (env.Instant, error) {
	limits := q.settings.Limits
	for i := range limits {
		if l := &limits[i]; w.costs.of(l) > max(l.Count, l.Burst) {
			return 0, refusal(0)
		}
	}
	at := q.forecast.turn(limits, now, w.costs)
	if at > now && at >= w.until || w.place == nil && q.line.Len() >= mostWaiters {
		return 0, refusal(max(at.Sub(now), 1))
	}
	q.forecast.book(limits, at, w.costs)
	q.forecast.hold, w.waited = at, w.waited || at > now // Nobody overtakes it.
	return at, nil
}

func refusal(retryAfter time.Duration) error {
	return &seawall.Rejection{Reason: seawall.ErrRateLimited, RetryAfter: retryAfter}
}

func (q *Quota) dismiss(w *waiter, err error) {
	q.line.Remove(w.place)
	w.place, w.err = nil, err
	w.signal.Send()
}

// Correct adds n to what the limit of that name has counted. It may be negative.
func (q *Quota) Correct(name string, n int64) {
	q.mu.Lock()
	defer q.mu.Unlock()
	q.correct(map[string]int64{name: n})
}

// Return takes back a call that passed, and then was not sent.
func (q *Quota) Return(costs Costs) {
	q.mu.Lock()
	defer q.mu.Unlock()
	q.giveBack(costs)
}

func (q *Quota) giveBack(costs Costs) {
	by := map[string]int64{}
	for i := range q.settings.Limits {
		limit := &q.settings.Limits[i]
		by[limit.Name] = -costs.of(limit)
	}
	q.correct(by)
}

func (q *Quota) correct(by map[string]int64) {
	q.forecast.correct(q.settings.Limits, q.env.Now(), by)
	if q.settings.DryRun {
		return
	}
	for _, limit := range q.settings.Limits {
		if n := by[limit.Name]; n != 0 {
			if q.owed == nil {
				q.owed = map[string]int64{}
			}
			q.owed[limit.Name] += min(n, limit.Count)
		}
	}
	q.outdated = true
	q.advance()
}

// Hold lets no call pass for d, or for MaxHold if that is less. It returns that time
// if calls were passing until now, and otherwise zero.
func (q *Quota) Hold(d time.Duration) time.Duration {
	q.mu.Lock()
	defer q.mu.Unlock()
	now, was := q.env.Now(), q.ledger.hold
	d = min(d, q.settings.MaxHold)
	if end := now.Add(d); end > was {
		q.ledger.hold, q.forecast.hold = end, max(q.forecast.hold, end)
		if !q.settings.DryRun {
			q.advance()
		}
	}
	if was > now {
		return 0
	}
	return d
}

// Holds reports whether Take would now wait for a hold.
func (q *Quota) Holds() bool {
	q.mu.Lock()
	defer q.mu.Unlock()
	return !q.settings.DryRun && q.ledger.hold > q.env.Now()
}

// Stats is the state of a quota.
type Stats struct {
	Held     time.Duration // what is left of the hold
	Queued   int
	Unshared int64
}

// Stats returns the state now.
func (q *Quota) Stats() Stats {
	q.mu.Lock()
	defer q.mu.Unlock()
	return Stats{Held: max(q.ledger.hold.Sub(q.env.Now()), 0), Queued: q.line.Len(), Unshared: q.unshared}
}
