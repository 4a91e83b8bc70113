package shed

import "github.com/seawall-go/seawall/internal/env"

// A round adds up a stretch of time under one limit.
type round struct {
	began, read env.Instant // read is up to when time has been added
	spent       float64     // by the active requests
	// useful is the time that the answers would have taken without queueing. Each is
	// weighed by its kind, so that a change in the mix is not taken for one in the service.
	useful        float64
	took          float64 // by the answers
	ends, answers int
}

// advance ignores a step back, which a time that was read before the lock can make.
func (r *round) advance(now env.Instant, active int) {
	if now > r.read {
		r.spent += float64(float64(active) * float64(now-r.read))
		r.read = now
	}
}

func (r *round) add(s *sample) {
	if r.ends++; s.answered() {
		r.answers++
		r.useful += s.usual
		r.took += s.took
	}
}

func (r *round) span() float64 { return float64(r.read - r.began) }

// active returns how many requests were active, on average.
func (r *round) active() float64 { return r.spent / r.span() }

// busy returns the throughput, as the number of requests that it needs at once without queueing.
func (r *round) busy() float64 { return r.useful / r.span() }

// slowdown returns the latency as a multiple of the usual one. Little's law shows a change sooner
// than the answers do, but it also counts requests that hang. So it may be only a little above them.
func (r *round) slowdown() float64 { return max(min(r.spent, roomy*r.took), 1) / max(r.useful, 1) }
