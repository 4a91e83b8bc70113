// Package sizing finds the limit of a guard's default bulkhead.
//
// Many calls in flight are no harm in themselves: a burst, a slow route and a dependency that has
// become slower all bring them. So a [Sizer] limits calls only on the evidence of one of two harms:
//
//   - The dependency is not keeping up, so new calls would be answered too late. See backlog.
//   - The calls hold all of the program's workers, so its other work waits. See starvation and held.
//
// Both are judged against what is usual, and against a guess at how long callers wait. The
// constants were chosen on the scoreboard of package systems.
package sizing

import (
	"math"
	"sync"
	"sync/atomic"
	"time"

	"github.com/seawall-go/seawall/internal/call/deadline"
	"github.com/seawall-go/seawall/internal/env"
)

// LeastCeiling is how many slots a sizer allows before it knows that more are needed.
const LeastCeiling = 1024

// Calls that are usually this quick pass without the lock, while so few are in flight.
const (
	quick        = 200 * time.Microsecond
	fewUnwatched = 8
)

// At busyRate calls a second or more, one in sampleSize of the successes of such calls is timed, and stands for the rest.
const (
	busyRate   = 100_000
	sampleSize = 16
)

// A Sizer watches the calls to one dependency. It is safe for concurrent use.
type Sizer struct {
	env     *env.Env
	changed func(Status)

	// unwatched is how many slots may be in use by calls that pass without the lock.
	unwatched atomic.Int64
	busy      atomic.Bool
	successes successes

	mu         sync.Mutex
	began      env.Instant // the period
	arrivals   int         // in the period, other than its successes
	usual      usual
	backlog    backlog
	starvation starvation
	held       held
	review     env.Instant // when the next is due, or zero
	reported   State
}

// New returns a sizer that calls changed, under no lock, when its state has changed.
func New(e *env.Env, changed func(Status)) *Sizer {
	return &Sizer{env: e, changed: changed, began: e.Now(), held: held{ceiling: LeastCeiling}, reported: Calm}
}

// A Ticket is an admitted call. The zero value is none.
type Ticket struct {
	index           int32 // among the held calls
	issued, watched bool
	others          int8 // how many successes besides its own it stands for
}

// Sample chooses whether the success of a call is timed, given how many the guard has sent.
func (s *Sizer) Sample(t *Ticket, sent int64) {
	if !t.issued || t.watched || !s.busy.Load() {
		return
	}
	const golden = 0x9e3779b97f4a7c15 // spreads the choice, so that no cycle of calls falls in with it
	if t.others = -1; uint64(sent)*golden <= math.MaxUint64/sampleSize {
		t.others = sampleSize - 1
	}
}

// Weight returns how many successes the call's would stand for. If that is none, it need not be timed.
func (t *Ticket) Weight() int { return int(t.others) + 1 }

// AdmitQuickly admits a call with which so many slots are in use, if that needs no thought.
func (s *Sizer) AdmitQuickly(t *Ticket, slots int) bool {
	t.issued = int64(slots) <= s.unwatched.Load()
	return t.issued
}

// A Call is an attempt that asks to run.
type Call struct {
	// Slots is how many are in use with its own.
	Slots int
	// Left is the time that it has.
	Left time.Duration
	// Serving means that it is made for a caller who waits, as in a server's handler. A
	// program with no such callers has no other work that its calls could starve.
	Serving bool
}

// Admit decides on a call.
func (s *Sizer) Admit(t *Ticket, now env.Instant, c Call) bool {
	s.mu.Lock()
	defer s.unlock(now)
	s.arrive(now)
	u := &s.usual
	if s.backlog.admits(now, u, c.Left, s.held.count()) && s.held.admits(now, u, c) {
		*t = Ticket{index: s.held.add(s.backlog.join(now, u), c.Serving), issued: true, watched: true}
	}
	s.watch(now)
	return t.issued
}

// TurnedAway counts an attempt that was refused before it came to Admit. Uncounted, it would seem to be missing.
func (s *Sizer) TurnedAway(now env.Instant) {
	s.mu.Lock()
	defer s.unlock(now)
	s.arrive(now)
}

func (s *Sizer) arrive(now env.Instant) {
	u := &s.usual
	// Calls have passed unseen, or the program itself has stood still.
	if s.unwatched.Load() > 0 || now.Sub(s.starvation.last) >= u.patience(0.5) && s.starvation.stopped(now, u) {
		s.backlog.restart()
	}
	s.arrivals++
	s.starvation.arrive(now, u, s.held.serving)
}

// Stop is for when the guard no longer heeds the sizer. None of the calls in flight will be cut.
func (s *Sizer) Stop() {
	s.mu.Lock()
	defer s.mu.Unlock()
	for i := range s.held.calls {
		s.held.calls[i].limits = nil
	}
}

// Watched reports whether the call is one that the sizer might cut.
func (t *Ticket) Watched() bool { return t.watched }

// MayCut lets the sizer end a watched call early, through its limits, if it is a serving one.
func (s *Sizer) MayCut(t *Ticket, limits *deadline.Context) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if c := &s.held.calls[t.index]; c.serving {
		c.limits = limits
	}
}

// A Result is what came of a call.
type Result uint8

// The results.
const (
	Abandoned  Result = iota // this side ended it, through no fault of the dependency
	Unanswered               // it timed out
	Failed                   // the dependency answered with a failure
	Succeeded
)

// Done ends a ticket, unless it has ended.
func (s *Sizer) Done(t *Ticket, now env.Instant, took time.Duration, r Result) {
	if !t.issued {
		return
	}
	ticket := *t
	*t = Ticket{}
	periodOver := r == Succeeded && ticket.Weight() > 0 && s.successes.add(now, took, ticket.Weight())
	if !ticket.watched && r == Succeeded && !periodOver {
		return
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	defer s.publish()
	switch {
	case ticket.watched && r == Succeeded:
		s.arrivals-- // It counts among the successes now.
	case !ticket.watched && r != Succeeded:
		s.arrivals++
	}
	if ticket.watched {
		p := s.held.remove(ticket.index)
		if r == Succeeded {
			s.usual.succeed(now, took)
		}
		if r == Succeeded || r == Failed {
			s.backlog.answer(now, &s.usual, p, r == Succeeded, s.held.count())
		} else {
			s.backlog.giveUp(now, &s.usual, p, took, r == Abandoned)
		}
		if s.held.count() == 0 {
			s.backlog.drained()
		}
	}
	if periodOver {
		s.learn(now)
	}
}

func (s *Sizer) learn(now env.Instant) {
	u := &s.usual
	successes, took, ok := s.successes.take(now)
	if !ok {
		return
	}
	p := period{max(now.Sub(s.began), time.Millisecond), s.arrivals + successes, successes, took}
	s.began, s.arrivals = now, 0
	surprise, _ := s.starvation.surprise(now, u, s.held.serving)
	u.learn(p, s.held.count(), s.state(now) != Calm || surprise > 1)
	s.held.learn(now, u, p)
	s.busy.Store(float64(p.arrivals) >= busyRate*p.length.Seconds())
	length, fewest := u.nextPeriod()
	s.successes.await(now.Add(length), fewest)
}

// watch sets a timer while calls are piled up, since a starved program makes no call that would show it.
func (s *Sizer) watch(now env.Instant) {
	u, n := &s.usual, s.held.serving
	if s.review == 0 && u.latency > 0 && (n > u.most() || s.held.share > 0 && (n > 0 || s.starvation.onTrial)) {
		s.review = now.Add(u.overdue() / 4)
		s.env.After(u.overdue()/4, s.look)
	}
}

func (s *Sizer) look() {
	now := s.env.Now()
	s.mu.Lock()
	defer s.mu.Unlock()
	u := &s.usual
	if now.Sub(s.review) > u.patience(0.25) { // The whole process was paused, and the answers may be waiting.
		s.starvation.restart(now)
		s.backlog.restart()
	} else {
		if s.starvation.starved(now, u, s.held.serving) {
			s.held.starve(now)
		} else if s.starvation.mistaken(now, u, s.held.serving <= s.held.workers*3/4) {
			s.held.share, s.held.wanted = 0, 0
			u.forgetRate()
		}
		s.held.cutOverdue(now, u, &s.backlog)
	}
	s.review = 0
	s.watch(now)
}

// publish says whether quick calls may pass without the lock.
func (s *Sizer) publish() {
	var unwatched int64
	if s.reported == Calm && s.held.count() == 0 && s.backlog.size() == 0 && s.usual.latency > 0 && s.usual.latency < quick {
		unwatched = fewUnwatched
	}
	if s.unwatched.Load() != unwatched {
		s.unwatched.Store(unwatched)
	}
}

// unlock lets go of the lock, and reports a change of state. Answers and timers leave that to the next arrival.
func (s *Sizer) unlock(now env.Instant) {
	was := s.reported
	s.reported = s.state(now)
	s.publish()
	if s.reported == was {
		s.mu.Unlock()
		return
	}
	status := s.status(now)
	s.mu.Unlock()
	s.changed(status)
}
