package sizing

import (
	"math"
	"time"

	"github.com/seawall-go/seawall/internal/env"
)

// These are shares of the callers' patience.
const (
	// allowedWait is the queue that a dependency is left with while its backlog is limited.
	allowedWait = 0.35
	// late is how long a call must take to seem to have queued, and how long a queue is watched to tell its speed.
	late = 0.15
	// calmAfter is how long a limit lasts without a refusal.
	calmAfter = 2
)

const (
	// Where some routes are slow, a few unanswered calls in a row are chance. A backlog that
	// stands still is also as long as the streak that opens a breaker, so it never prevents that.
	fewestStanding, fewestMoving = 20, 10
	// A limit this low leaves no queue of the guard's making, so if calls are still slow after
	// narrowFor, the dependency has become slower. In a surge the queue is more likely that of other callers.
	narrow                      = 2
	narrowFor, narrowForInSurge = 5 * time.Second, time.Minute
	// margin is the allowed wait over what a call with no queue takes. Callers that share
	// a queue outbid each other by it, so it is small.
	margin = 1.2
)

// A backlog is the calls that were sent after the latest one to be answered. They stand for
// the dependency's queue. Calls that later ones have overtaken are no part of it, so slow
// routes, lost replies and one hung replica do not look like a queue.
type backlog struct {
	sent, answered uint64        // serial numbers
	since          env.Instant   // no call of the backlog began earlier
	took           time.Duration // by the latest call to be answered
	timedOut       bool          // a call of the backlog has, and stays in it
	// mark is an answer from which calls have been late, and so measures how fast the backlog moves.
	mark mark

	// A queue that does not grow is that of a fixed number of workers, who would run through their
	// work if they were refused. So it is limited only if the calls in flight outgrow those
	// that there were when it became old, or if callers give up.
	whenOld     int // zero while it is not
	lastGivenUp env.Instant

	// unloaded is what a call took that had no queue of the guard's making before it, or zero.
	unloaded time.Duration

	answers              float64 // in about the last allowed wait
	lastSent, lastAnswer env.Instant
	lastQuick            env.Instant // when a call last succeeded in about the usual time

	limited               bool
	lastRefusal, lastWide env.Instant
}

type mark struct {
	place    // with no serial, there is no mark
	at       env.Instant
	inFlight int
	sudden   bool // the answer before it was not late
}

func (m *mark) took() time.Duration { return m.at.Sub(m.began) }

// A place is where a call joined the backlog.
type place struct {
	began   env.Instant
	serial  uint64
	limited bool
	alone   bool // the limit had long been narrow
}

func (b *backlog) size() int { return int(b.sent - b.answered) }

func (b *backlog) age(now env.Instant) time.Duration {
	if b.size() == 0 {
		return 0
	}
	return now.Sub(b.since)
}

// overtaken reports whether a later call has been answered.
func (b *backlog) overtaken(p place) bool { return p.serial <= b.answered }

// restart forgets the calls so far, whose ages say nothing of the dependency.
func (b *backlog) restart() { b.answered, b.mark, b.timedOut = b.sent, mark{}, false }

// drained is for when no call is in flight. Excused calls leave by count and not by serial, so some may still seem to wait.
func (b *backlog) drained() {
	if !b.timedOut {
		b.answered = b.sent
	}
}

// tooLong reports whether the backlog has stood for the callers' patience, or moves so slowly that a new call would.
func (b *backlog) tooLong(now env.Instant, u *usual, inFlight int) bool {
	if b.age(now) < u.patience(0.5) {
		b.whenOld = 0
	} else if b.whenOld == 0 {
		b.whenOld = max(inFlight, 1)
	}
	if u.latency == 0 || b.size() < fewestMoving {
		return false
	}
	outgrows := func(earlier int) bool { return inFlight > earlier*5/4 || b.lastGivenUp > b.since }
	if b.size() >= fewestStanding && b.age(now) >= u.patience(1) && outgrows(b.whenOld) {
		return true
	}
	watched, moved := b.lastAnswer.Sub(b.mark.at), float64(b.answered-b.mark.serial+1)
	if b.mark.serial == 0 || watched < u.patience(late) || b.took-b.mark.took() <= watched/20 || !outgrows(b.mark.inFlight) {
		return false
	}
	// Fewer answers than usual may only mean that calls have become slower, and that the rest are on their way.
	if moved < u.due(watched) && b.took < u.patience(0.5) {
		return false
	}
	return env.Scale(watched, float64(b.size())/moved) >= u.patience(1)
}

func (b *backlog) recentAnswers(now env.Instant, u *usual) float64 {
	return b.answers * math.Exp(-float64(max(now.Sub(b.lastAnswer), 0))/float64(u.patience(allowedWait)))
}

// limit is as many calls as the dependency answers in the allowed wait, or in half of the time that a call has left.
func (b *backlog) limit(now env.Instant, u *usual, left time.Duration) int {
	wait := max(min(u.patience(allowedWait), left/2), env.Scale(b.unloaded, margin))
	limit := max(int(math.Round(b.recentAnswers(now, u)*float64(wait)/float64(u.patience(allowedWait)))), 1)
	if b.prompt(now, u, wait) { // Usual traffic may return at once.
		limit += 2 * u.most()
	}
	return limit
}

// prompt reports whether calls are answered well within the allowed wait, or some as quickly as ever.
// Under a tight timeout the allowed wait is hardly more than that, and the limit would keep itself low.
func (b *backlog) prompt(now env.Instant, u *usual, wait time.Duration) bool {
	return max(b.age(now), b.took, now.Sub(b.lastAnswer)) < wait/2 ||
		b.age(now) < u.overdue() && now.Sub(b.lastQuick) < u.patience(allowedWait)
}

// holds reports whether the limit is in force.
func (b *backlog) holds(now env.Instant, u *usual) bool {
	b.limited = b.limited && now.Sub(b.lastRefusal) <= u.patience(calmAfter)
	return b.limited
}

// admits reports whether a call with so much time left may join.
func (b *backlog) admits(now env.Instant, u *usual, left time.Duration, inFlight int) bool {
	if !b.holds(now, u) && !b.tooLong(now, u, inFlight) {
		b.lastWide = now
		return true
	}
	limit := b.limit(now, u, left)
	if limit > narrow || !b.limited {
		b.lastWide = now
	}
	// The backlog may be lost for good, so a probe goes now and then.
	if b.size() < limit || now.Sub(b.lastSent) >= max(time.Second, 4*u.latency) {
		return true
	}
	b.limited, b.lastRefusal = true, now
	return false
}

func (b *backlog) join(now env.Instant, u *usual) place {
	narrowed := now.Sub(b.lastWide) - u.patience(calmAfter)
	p := place{began: now, serial: b.sent + 1, limited: b.limited, alone: narrowed > narrowForInSurge || narrowed > narrowFor && !u.surge}
	if b.size() == 0 {
		b.since, b.mark = now, mark{}
	}
	b.sent, b.lastSent = p.serial, now
	return p
}

// giveUp notes a call that this side has ended. One that is excused says nothing of the dependency, and leaves the backlog.
func (b *backlog) giveUp(now env.Instant, u *usual, p place, took time.Duration, excused bool) {
	if b.overtaken(p) {
		return
	}
	if excused {
		b.answered++
	} else {
		b.timedOut = true
	}
	if !excused || took >= u.patience(late) {
		b.lastGivenUp = now
	}
}

// answer notes that the dependency has answered a call, well or badly.
func (b *backlog) answer(now env.Instant, u *usual, p place, succeeded bool, inFlight int) {
	took := now.Sub(p.began)
	b.answers, b.lastAnswer = b.recentAnswers(now, u)+1, now
	if succeeded && took <= env.Scale(u.latency, margin) {
		b.lastQuick = now
	}
	if b.overtaken(p) {
		return
	}
	if succeeded && (p.alone || b.keptUp(now, u, p)) {
		b.accept(now, u, took)
	} else if took < b.unloaded/2 {
		b.unloaded = 0
	}
	if took < u.patience(late) {
		b.mark = mark{}
	} else if b.mark.serial == 0 || now.Sub(b.mark.at) > u.patience(calmAfter) {
		b.mark = mark{p, now, inFlight, b.mark.serial == 0 && took > max(u.patience(allowedWait), 2*b.took)}
	}
	b.answered, b.since, b.took, b.timedOut = p.serial, p.began, took, false
}

// keptUp reports whether answers turned very late all at once, and have since come at the pace at which their calls
// were freely sent. A queue would have made each later than the last.
func (b *backlog) keptUp(now env.Instant, u *usual, p place) bool {
	sending, answering := p.began.Sub(b.mark.began), now.Sub(b.mark.at)
	return b.mark.sudden && !p.limited && sending >= u.patience(0.5) && (answering-sending).Abs() <= sending/4
}

// accept takes it that calls now need so long with no queue.
func (b *backlog) accept(now env.Instant, u *usual, took time.Duration) {
	b.unloaded, b.lastWide = took, now
	if took > u.patience(allowedWait) {
		u.latency, b.limited = env.Scale(took, margin/allowedWait/patienceInLatencies), false
	}
}
