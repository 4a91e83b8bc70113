package ratelimit

import (
	"time"

	"github.com/seawall-go/seawall/internal/env"
)

// A window is the meter of the fixed window and the sliding counter. It counts
// the latest period in which anything was booked, which waiting calls may have
// moved into the future. The sliding counter adds the share of the period before
// that is still less than one period old; for a fixed window that stays zero.
type window struct {
	start           env.Instant
	count, previous int64
}

// advance moves on to the period that holds t, if that is a later one.
func (w *window) advance(r *rule, t env.Instant) {
	elapsed := t.Sub(w.start)
	if elapsed < r.period {
		return
	}
	next := window{start: t.Add(-(elapsed % r.period))}
	if r.sliding && elapsed-r.period < r.period {
		next.previous = w.count
	}
	*w = next
}

func (w *window) earliest(r *rule, now env.Instant, cost int64) env.Instant {
	w.advance(r, now)
	in := *w
	if cost > r.count-in.count {
		in.advance(r, in.start.Add(r.period))
	}
	room := r.count - in.count - cost
	switch {
	case room < 0: // The next period begins past the end of time.
		return env.Never
	case in.previous <= room:
		return max(now, in.start)
	}
	overlap := time.Duration(product(room, r.period).over(in.previous))
	return max(now, in.start.Add(r.period-overlap))
}

func (w *window) book(r *rule, _, at env.Instant, cost int64) {
	w.advance(r, at)
	w.count += cost
}

func (w *window) unchanged(since window) bool { return *w == since }

func (w *window) usage(r *rule, now env.Instant) (int64, time.Duration) {
	w.advance(r, now)
	if w.count == 0 && w.previous == 0 {
		return r.count, 0
	}
	end := w.start.Add(r.period)
	var remaining int64
	if w.start <= now && w.count < r.count {
		weighted := product(w.previous, r.period-now.Sub(w.start)).overUp(int64(r.period))
		remaining = max(r.count-w.count-weighted, 0)
	}
	if r.sliding && w.count > 0 {
		end = end.Add(r.period)
	}
	return remaining, end.Sub(now)
}

func (w *window) carry(from, _ *rule, now env.Instant) { w.advance(from, now) }
