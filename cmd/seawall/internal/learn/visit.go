package learn

import (
	"iter"
	"time"

	"github.com/seawall-go/seawall/cmd/seawall/internal/spans"
)

// A visit is one attempt at a route.
type visit struct {
	route  *route
	caller *visit   // nil if a trace begins here
	calls  []*visit // in the order in which they were sent
	retry  *visit   // the next attempt at the same call

	// The caller saw it from sent to answered, and the service from start to end.
	// Where one of the two has no span, it has the other's times.
	sent, start, end, answered time.Duration
	// queued is its wait for a connection before sent, and waited that within its own time.
	queued, waited time.Duration
	// held is the part of its own time for which it held the service's lock or a core.
	held time.Duration

	replica int
	// outcome is what the caller saw.
	outcome                spans.Status
	hasClient, hasServer   bool
	failed, async, isRetry bool
	delayed                bool // it waited between sent and start
	inferred               bool // its own span was lost, and its calls stand in for it
	unsure                 bool // its own work cannot be told from its waits
}

func (v *visit) duration() time.Duration { return v.end - v.start }

// transit returns the time that the caller waited and the service did not see.
func (v *visit) transit() time.Duration { return max(v.start-v.sent, 0) + max(v.answered-v.end, 0) }

// last returns the last attempt at the call that v began.
func (v *visit) last() *visit {
	for v.retry != nil {
		v = v.retry
	}
	return v
}

// A stretch is a part of a visit in which it waits for no call.
type stretch struct {
	from, to time.Duration
	// before is the call that follows, or nil at the end.
	before *visit
}

// stretches yields the visit's own time, in order.
func (v *visit) stretches() iter.Seq[stretch] {
	return func(yield func(stretch) bool) {
		now := v.start
		for _, c := range v.calls {
			if c.async || c.isRetry {
				continue
			}
			if ready := min(c.sent-c.queued, v.end); ready >= now && !yield(stretch{now, ready, c}) {
				return
			}
			now = min(max(now, c.last().answered), v.end)
		}
		yield(stretch{now, v.end, nil})
	}
}

// work returns the visit's own time, without the waits that are known.
func (v *visit) work() (own time.Duration) {
	for s := range v.stretches() {
		own += s.to - s.from
	}
	return max(own-v.waited, 0)
}
