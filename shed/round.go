package shed

import "github.com/seawall-go/seawall/internal/env"

// A round measures the service under one limit.
type round struct {
	// running is false until the active requests have fallen below the limit.
	running bool
	began   env.Instant
	left    int // requests that must still end
	// abandoned means that a request was given up late, also before the round ran.
	abandoned bool
	repeat    bool // of a round that was spoilt

	answers int
	failed  int // requests that ended without a success
	wasted  int // requests that took their full time and did not succeed
	// The sums of the answers' latencies and of their squares, and of the time that the rest took.
	useful, squares, useless float64

	spent float64 // by active requests, up to the last answer
	// The answers to requests that began in the round, and the sum of their latencies.
	fresh int
	took  float64
}

// A reading is the result of a round.
type reading struct {
	active     float64 // on average
	throughput float64 // answers a nanosecond
	latency    float64
	each       float64 // the time spent for each request that ended, however it did
	// futile means that nearly all the time was wasted, as when callers give up.
	futile bool
}

func (r *round) start(now env.Instant, m *meter) {
	r.running, r.began, r.spent = true, now, -m.spent
}

// answer counts a success, before the meter does.
func (r *round) answer(t ticket, took float64, m *meter) {
	r.answers++
	r.useful += took
	r.squares += float64(took * took)
	r.spent += m.spent
	if t.began >= r.began {
		r.fresh++
		r.took += took
	}
}

// waste counts a request that ended without a success.
func (r *round) waste(took float64, m *meter) {
	r.failed++
	if r.useless += took; took > 0.9*m.latency {
		r.wasted++
	}
}

func (r *round) read(now env.Instant, m *meter) reading {
	spent, span := r.spent+m.spent, float64(now-r.began)
	return reading{
		futile:     r.useless > 4*r.useful,
		each:       spent / float64(max(r.answers+r.failed, 1)),
		active:     spent / span,
		throughput: float64(r.answers) / span,
		// Each way of measuring can only miss slow requests: Little's law those that
		// were overtaken, and the plain mean those that outlast the round.
		latency: max(spent/float64(max(r.answers+r.wasted, 1)), r.took/float64(max(r.fresh, 1)), 1),
	}
}
