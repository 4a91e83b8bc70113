package shed

import (
	"time"

	"github.com/seawall-go/seawall"
	"github.com/seawall-go/seawall/internal/env"
)

const (
	// few is how many samples a moving average remembers. So few in flight are no overload.
	few = 16
	// A request is late if it takes this many times as long as it should.
	lateBy = 2
	// A pause of the machine or of the garbage collector can explain a shorter time than this.
	leastDelay = float64(50 * time.Millisecond)
	// A queue delays every request, so work is slowed only if more than this share is late.
	most = 0.6
	// Two times are far apart if one is this many times the other.
	farBy = 20

	second = float64(time.Second)
)

// A sample is a request that has ended. Here and in the estimators, times are in nanoseconds.
type sample struct {
	took  float64
	usual float64 // what its kind takes without queueing, or zero if that is unknown
	// lag is how much later than this request another began that was answered first.
	// A queue or a stall delays requests in order, so that much was work of its own.
	lag     float64
	outcome seawall.Outcome
	parked  bool // It was left so far behind that its time says nothing about the rest.
}

// answered reports a success. Neither quick errors nor timeouts pass for a service that keeps up.
func (s *sample) answered() bool { return s.outcome == seawall.Success }

func (s *sample) late() bool { return s.took > lateBy*s.usual }

// timed reports whether s gives a latency. If the caller left in time, the work might have taken any time.
func (s *sample) timed() bool { return s.outcome != seawall.Ignored || s.late() }

// counts reports whether s would be late if there were a queue. A cache hit may pass any.
func (s *sample) counts() bool { return s.usual > 0 && farBy*s.took > s.usual }

// A gauge compares the last few requests with how long they should take.
type gauge struct {
	latency float64
	usual   float64
	late    float64 // the share that was late
}

// memory returns how many samples a gauge remembers. With many in flight, more are as fresh.
func memory(inFlight int) float64 { return max(few, float64(inFlight)/few) }

func (g *gauge) add(s *sample, inFlight int) {
	if g.latency == 0 {
		g.latency = s.took
	}
	blend(&g.latency, s.took, memory(inFlight))
	if s.counts() {
		blend(&g.late, float64(count(s.late())), memory(inFlight)/2)
	}
}

func (g *gauge) slowdown() float64 { return g.latency / max(g.usual, 1) }

func (g *gauge) slowed() bool {
	return g.late > most && g.slowdown() > headroom && g.latency > leastDelay
}

// blend moves an average of n samples towards a new one.
func blend(average *float64, sample, n float64) { *average += (sample - *average) / n }

func count(is bool) int {
	if is {
		return 1
	}
	return 0
}

func duration(nanoseconds float64) time.Duration { return env.Scale(1, nanoseconds) }
