package shed

import (
	"math"
	"time"

	"github.com/seawall-go/seawall/internal/env"
)

// A finder finds the limit. By Little's law a service that does not queue holds
// throughput × unloaded latency requests; it sets a limit once it holds far more.
type finder struct {
	work     time.Duration // the unloaded latency
	found    int           // zero while there is no limit
	began    env.Instant   // of the current window
	samples  int
	took     time.Duration
	mostHeld int
}

func (f *finder) limit() int {
	if f.found == 0 {
		return math.MaxInt
	}
	return f.found
}

func (f *finder) sample(now env.Instant, took time.Duration, inFlight int) {
	f.samples++
	f.took += took
	f.mostHeld = max(f.mostHeld, inFlight+1)
	if f.work == 0 {
		f.work, f.began = max(took, 1), now
	}
	span := now.Sub(f.began)
	if f.samples < 30 || span < 2*f.work {
		return
	}
	mean := max(f.took/time.Duration(f.samples), 1)
	if f.found == 0 && mean < 2*f.work {
		f.work += (mean - f.work) / 4
	}
	needed := int(float64(f.samples) * float64(f.work) / float64(span))
	switch {
	case mean > 5*f.work && f.mostHeld > 5*needed+30, f.found > 0 && f.mostHeld >= f.found:
		f.found = 2*needed + 4
	default:
		f.found = 0
	}
	f.began, f.samples, f.took, f.mostHeld = now, 0, 0, 0
}
