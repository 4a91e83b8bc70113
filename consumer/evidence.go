package consumer

import (
	"math"

	"github.com/seawall-go/seawall/internal/call/job"
	"github.com/seawall-go/seawall/internal/env"
)

const (
	// outage is how many different messages must fail, with no success between, to show one.
	outage = 20
	// doubt is the accepted chance that a good message has collected its strikes by bad luck.
	doubt = 1e-6
	// memory is what each success leaves of the evidence that failures come and go.
	memory = 0.99
)

// A tick numbers the starts and ends of runs, which gives their order.
type tick int64

// A record is the history of one message.
type record struct {
	started, failed tick        // of its latest run, and of its latest failure
	at              *dependency // where it fails; nil until it has
	since           tick        // when it first failed there
	successes       int64       // of that dependency, until then
	// strikes counts the failures that it had while others succeeded.
	strikes int
}

// A streak counts the different messages that have failed since the last success.
type streak struct {
	length int
	began  tick
}

func (s *streak) add(r *record) {
	if r.failed <= s.began {
		s.length++
	}
}

// A dependency is a guard at which messages fail, or all else that a handler does. Only
// the successes of messages that need it say anything of those that fail there.
type dependency struct {
	guard    *job.Dependency // nil for all else
	messages int             // that fail here; it is forgotten with the last
	streak
	successes int64
	tried     tick // when the latest run to succeed had started
	newcomer  tick // when a message last began to fail here
	nextProbe env.Instant
}

func (d *dependency) down() bool { return d.length >= outage }

// evidence decides whether a message or its dependency is the cause of a failure.
type evidence struct {
	now          tick
	streak       // of the whole consumer
	dependencies map[*job.Dependency]*dependency
	// Of the messages that succeeded in the end after a failure, the strikes and the number.
	unlucky, recovered float64
}

func (e *evidence) start(r *record) {
	e.now++
	r.started = e.now
}

// succeed notes a run that succeeded with the help of those guards. It reports whether
// that ends the outage of one.
func (e *evidence) succeed(r *record, guards []*job.Dependency) (ended bool) {
	e.now++
	e.streak = streak{began: e.now}
	e.unlucky, e.recovered = e.unlucky*memory, e.recovered*memory
	if r.failed > 0 {
		e.unlucky, e.recovered = e.unlucky+float64(r.strikes), e.recovered+1
	}
	witness := func(d *dependency) {
		if d != nil {
			ended = ended || d.down()
			d.streak, d.tried, d.nextProbe = streak{began: e.now}, max(d.tried, r.started), 0
			d.successes++
		}
	}
	witness(e.dependencies[nil])
	for _, guard := range guards {
		witness(e.dependencies[guard])
	}
	e.forget(r)
	return ended
}

// fail notes a run that failed at guard, which may be nil. A suspect gets a strike if, since
// it first failed, a later run has succeeded, and so have as many as are failing now. It gets
// none once another message has begun to fail, which is how an outage starts.
func (e *evidence) fail(r *record, guard *job.Dependency, suspect bool) {
	e.now++
	e.add(r)
	if r.at == nil || r.at.guard != guard {
		e.join(r, guard)
	}
	d, again := r.at, r.failed > 0
	d.add(r)
	r.failed = e.now
	if suspect && again && d.tried > r.since && d.successes-r.successes >= int64(d.length) && d.began > d.newcomer {
		r.strikes++
	}
}

// join notes that a message has begun to fail at guard.
func (e *evidence) join(r *record, guard *job.Dependency) {
	e.now++
	e.forget(r)
	d := e.dependencies[guard]
	if d == nil {
		d = &dependency{guard: guard}
		e.dependencies[guard] = d
	}
	d.messages++
	d.newcomer, r.at, r.since, r.successes, r.failed = e.now, d, e.now, d.successes, 0
}

// poison reports whether a message has enough strikes. Where good messages have lately
// had strikes too, as when a dependency fails half of its calls, it needs more.
func (e *evidence) poison(r *record, attempts int) bool {
	luck := e.unlucky / (e.unlucky + e.recovered + 1)
	return r.strikes >= max(attempts-1, 1) && math.Pow(luck, float64(r.strikes)) < doubt
}

func (e *evidence) forget(r *record) {
	if d := r.at; d != nil {
		if r.failed > d.began {
			d.length--
		}
		if d.messages--; d.messages == 0 {
			delete(e.dependencies, d.guard)
		}
		r.at = nil
	}
}
