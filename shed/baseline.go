package shed

import (
	"math"

	"github.com/seawall-go/seawall/internal/env"
)

// A baseline estimates the unloaded latency while there is no limit: it is the
// least that the service has shown. It errs high while samples are few.
type baseline struct {
	first   env.Instant // when the first answered request began
	early   int         // answers to the earliest requests
	slowest float64     // of those
	level   float64     // the latency, smoothed
	settled bool
}

// The earliest requests meet an empty service, even one that starts into
// overload. The last two are not waited for, since they may hang.
const earliest = 8

// learn is told of an answer after the meter.
func (b *baseline) learn(now env.Instant, t ticket, took float64, m *meter) {
	lower := func(to float64) {
		if m.unloaded == 0 || to < m.unloaded {
			m.unloaded = to
		}
	}
	if m.answers == 1 {
		b.first = t.began
	}
	if t.number <= earliest {
		b.slowest = max(b.slowest, took)
		// Where they share a CPU, later arrivals slow them too, so the very first are the best guide.
		// With many in flight already, those are only the quickest of a large service.
		if b.early++; b.early == earliest-2 || m.sharing && m.active < earliest {
			lower(b.slowest)
		}
	}
	// Quick requests end first, so a young service can look quicker than it is.
	if !b.settled && m.answers > 256 && float64(now-b.first) > 8*m.mean {
		b.settled, m.unloaded = true, 0
	}
	// The more uneven the work, the longer a run of quick requests that chance brings.
	smoothing := int64(min(max(2*few*(m.unevenness()-1), 1), many))
	blend(&b.level, max(m.cost, m.latency), min(m.answers, smoothing))
	if m.answers >= few {
		doubt := 1 + 3/math.Sqrt(float64(min(m.answers, 256)))
		lower(doubt * b.level)
	}
}

// guessBaseline is told of a request that ended without a success. If most have, and
// hardly any has succeeded, it takes them for late, so that a limit can be tried.
func guessBaseline(took float64, m *meter) {
	if m.unloaded == 0 && m.active > fewestActive && m.begun > 2*int64(max(m.active, roughRound)) {
		m.unloaded = took / 2
	}
}
