package consumer

import (
	"time"

	"github.com/seawall-go/seawall"
	"github.com/seawall-go/seawall/internal/env"
)

// finish decides what becomes of a message whose step has ended.
func (l *loop[M]) finish(r result[M]) {
	m, now := r.message, l.env.Now()
	if r.stumbled != nil { // The successes during a guard's retries count as evidence too.
		if m.at == nil {
			l.evidence.join(&m.record, r.stumbled)
		}
		return
	}
	l.busy--
	if m.step != handle {
		l.told(m, now, r.err)
		return
	}
	if m.rerun {
		l.reruns--
	}
	switch m.cause = r.err; {
	case r.err == nil:
		l.succeeded(m, now, r)
	case seawall.OutcomeOf(r.err) == seawall.Success && !l.cancelled:
		l.proceed(m, deadLetter)
	case l.draining:
		l.proceed(m, release)
	default:
		l.failed(m, now, r)
	}
}

func (l *loop[M]) succeeded(m *message[M], now env.Instant, r result[M]) {
	if l.evidence.succeed(&m.record, r.report.Answered) {
		for other := range l.held { // They need not wait for their turns as probes.
			if other.at != nil && !other.at.down() {
				l.hold(other, min(other.due.Rank(), max(other.notBefore, now)))
			}
		}
	}
	if len(l.crowded) > 0 { // Its slot is free.
		l.hold(l.crowded[0], now)
	}
	if !m.rerun {
		l.proven++
	}
	l.proceed(m, ack)
	l.resume()
}

func (l *loop[M]) resume() {
	announced := l.pause.announced
	if l.pause = (pause{}); announced {
		l.emit(seawall.Event{Kind: seawall.StateChanged, State: "running"})
	}
}

func (l *loop[M]) failed(m *message[M], now env.Instant, r result[M]) {
	f, giveUp := r.failure(now), env.Never
	if l.config.MaxWait > 0 {
		giveUp = m.received.Add(l.config.MaxWait)
	}
	crowded := f.refusal != nil && f.refusal.RetryAfter == 0
	if !crowded {
		l.evidence.fail(&m.record, r.report.Failed, f.suspect)
		l.pauseAfter(m, now, f)
	}
	if poison := f.suspect && l.evidence.poison(&m.record, l.config.Attempts); poison || now >= giveUp {
		if l.proceed(m, deadLetter); poison && len(l.evidence.dependencies) == 0 { // What looked like an outage was all poison.
			l.evidence.streak = streak{began: l.evidence.now}
			l.resume()
		}
		return
	}
	m.notBefore = now.Add(min(f.wait, longestDelay))
	var wait time.Duration
	switch {
	case crowded:
		m.crowded, l.crowded = true, append(l.crowded, m)
		wait = backoff(l.env, firstRecheck, m.tries)
	case m.at.down():
		m.at.nextProbe = max(m.at.nextProbe, now).Add(probeEvery)
		wait = m.at.nextProbe.Sub(now)
	case f.refusal != nil:
		wait = max(min(f.refusal.RetryAfter, longestPause), backoff(l.env, firstRecheck, m.tries))
	default:
		wait = backoff(l.env, firstBackoff, m.tries)
	}
	due := min(max(now.Add(wait), m.notBefore), giveUp)
	l.hold(m, due)
	l.counts.Retried++
	l.emit(seawall.Event{Kind: seawall.Retried, Attempt: m.tries + 1, Duration: due.Sub(now), Err: r.err})
}

// pauseAfter pauses in an outage, and when a guard refuses a fresh message.
func (l *loop[M]) pauseAfter(m *message[M], now env.Instant, f failure) {
	if l.evidence.length >= outage || f.refusal != nil && m.tries == 1 {
		l.pause.begin(now, m.cause)
	}
	if !m.rerun {
		l.proven = 0
	}
	if l.pause.refusal = 0; f.refusal != nil {
		l.pause.refusal = f.refusal.RetryAfter
	}
}

// told is finish for a step that tells the broker about a message.
func (l *loop[M]) told(m *message[M], now env.Instant, err error) {
	l.brokerAnswered(err)
	e := seawall.Event{Kind: seawall.Finished, Outcome: seawall.Success, Duration: now.Sub(m.received)}
	switch {
	case m.step == release, err != nil && seawall.OutcomeOf(err) == seawall.Success:
		l.counts.Released++
	case err != nil:
		l.hold(m, now.Add(backoff(l.env, firstBackoff, m.tries)))
	case m.step == ack:
		l.counts.Done++
		l.emit(e)
	default:
		l.counts.DeadLetters++
		e.Outcome, e.Err = seawall.Failure, m.cause
		l.emit(e)
	}
}
