package shed

import (
	"math"
	"time"

	"github.com/seawall-go/seawall"
	"github.com/seawall-go/seawall/internal/env"
)

// A meter measures a service from the outside. Its times are in nanoseconds.
type meter struct {
	census
	begun      int64 // requests
	samples    int64 // successes and failures
	answers    int64 // successes
	lastAnswer int64 // the number of the latest sample that was a success

	// spent is the time that active requests have spent since the last answer,
	// summed up to the instant read.
	spent float64
	// quiet is how long any have been active since then.
	quiet float64
	read  env.Instant
	// solid is like front, but of requests that did real work, as a cache hit does not.
	solid env.Instant

	latency float64 // the mean of the last few samples
	// cost is the time spent for each of the last few answers. By Little's law it
	// equals latency in the long run, but it shows a growing queue much sooner.
	cost         float64
	median       float64 // of latency; it moves slowly
	mean, square float64 // of latency and its square, over many samples
	remembered   int64
	// quick is the share of the last few samples that took hardly longer than
	// unloaded work does, and slower is the latency of the others.
	quick, slower float64

	// unloaded is the latency without queueing, or zero until it is known. The finder sets it.
	unloaded float64
	// sharing means that goroutines were waiting for a CPU when the latest request ended.
	sharing bool
}

// A ticket is what the meter knew when a request began.
type ticket struct {
	began  env.Instant
	number int64 // from 1
	cohort int64
	// scout marks a request that was let past the limit because nothing had moved.
	scout bool
}

const (
	// How many samples the moving averages remember.
	few  = 16
	many = 1024
	// A request stops being active when it is overtaken by this many times the slow work's latency.
	overtaken = 3
	// To be parked, and give no sample, it must be overtaken by both of these.
	parkedMedians = 10
	parkedTime    = float64(time.Second)
)

func (m *meter) advance(now env.Instant) {
	if now > m.read {
		m.spent += float64(float64(m.active) * float64(now-m.read))
		m.quiet += float64(min(m.active, 1)) * float64(now-m.read)
		m.read = now
	}
}

func (m *meter) begin(now env.Instant) ticket {
	m.advance(now)
	m.begun++
	return ticket{began: now, number: m.begun, cohort: m.enter(now, m.lead())}
}

func (m *meter) lead() time.Duration {
	if m.unloaded == 0 {
		return math.MaxInt64
	}
	return duration(overtaken * max(m.slow(), m.unloaded))
}

// silence returns the time that each active request has spent since the last answer.
func (m *meter) silence() float64 { return m.spent / float64(max(m.active, 1)) }

// parked reports whether a request was left so far behind that its time says nothing about
// the rest. Cache hits pass any queue, so if only they have left it behind, it must also be
// far slower than slow work has been: a queue grows by degrees, and a hang does not.
func (m *meter) parked(t ticket) bool {
	far := max(parkedMedians*m.median, parkedTime)
	return float64(m.solid-t.began) > far || float64(m.front-t.began) > max(far, overtaken*max(m.slower, m.occupant()))
}

// end stops counting a request.
func (m *meter) end(now env.Instant, t ticket) {
	m.advance(now)
	m.leave(t.cohort)
}

// sample learns from a request that has ended. Only a success is an answer, so
// that neither quick errors nor timeouts pass for a service that keeps up.
func (m *meter) sample(t ticket, took float64, outcome seawall.Outcome) {
	m.samples++
	recent := int64(max(few, m.active/16)) // With many in flight, more samples are as fresh.
	blend(&m.latency, took, min(m.samples, recent))
	if took <= 1.25*m.unloaded {
		blend(&m.quick, 1, min(m.samples, recent))
	} else {
		blend(&m.quick, 0, min(m.samples, recent))
		blend(&m.slower, took, min(m.samples, few))
	}
	if outcome == seawall.Success {
		m.answers, m.lastAnswer = m.answers+1, m.samples
		blend(&m.cost, m.spent, min(m.answers, recent))
		m.spent, m.quiet = 0, 0
	}
	if took > m.unloaded/2 {
		m.solid = max(m.solid, t.began)
	}
	switch {
	case m.samples <= few:
		m.median = m.latency
	case took > m.median:
		m.median *= 1.01
	default:
		m.median *= 1 / 1.01
	}
	lead := m.lead()
	if t.scout { // It found room, so those before it were not waiting for any.
		lead = min(lead, duration(took))
	}
	m.overtake(t.began, lead)
}

// remember adds a sample to the long memory, which spans several turnovers of the slow work.
func (m *meter) remember(took float64) {
	m.remembered = min(m.remembered+1, max(many, int64(4*float64(m.active)*m.unevenness())))
	blend(&m.mean, took, m.remembered)
	blend(&m.square, float64(took*took), m.remembered)
}

// forget starts the long memory afresh from a round that had answers.
func (m *meter) forget(r *round) {
	n := float64(r.answers)
	m.mean, m.square, m.remembered = r.useful/n, r.squares/n, int64(r.answers)
}

// occupant returns the usual latency of the request that holds a slot at a random
// moment. Where quick and slow work share the slots, it is that of the slow work.
func (m *meter) occupant() float64 { return m.square / max(m.mean, 1) }

// slow returns how long slow work takes now, and so how long a healthy service may be full.
func (m *meter) slow() float64 { return max(m.occupant(), m.latency) }

// unevenness returns 1 for work that always takes the same time, and more the more it varies.
func (m *meter) unevenness() float64 { return max(m.square/max(m.mean*m.mean, 1), 1) }

// blend moves an average of n samples towards a new one.
func blend(average *float64, sample float64, n int64) { *average += (sample - *average) / float64(n) }

func duration(nanoseconds float64) time.Duration { return env.Scale(1, nanoseconds) }
