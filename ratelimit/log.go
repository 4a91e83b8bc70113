package ratelimit

import (
	"time"

	"github.com/seawall-go/seawall/internal/env"
)

// A log is the meter of the sliding log. No call is booked ahead of the newest
// record, so the log needs only the period that ends there, and has at most
// count records however many calls wait.
type log struct {
	records []record // oldest first; copies of the log share them, so none is ever edited
	total   int64    // of their costs
}

type record struct {
	at   env.Instant
	cost int64
}

// expire drops the records that no longer count at t.
func (l *log) expire(r *rule, t env.Instant) {
	for len(l.records) > 0 && t.Sub(l.records[0].at) >= r.period {
		l.total -= l.records[0].cost
		l.records = l.records[1:]
	}
}

func (l *log) newest() env.Instant { return l.records[len(l.records)-1].at }

func (l *log) earliest(r *rule, now env.Instant, cost int64) env.Instant {
	if l.expire(r, now); l.total == 0 {
		return now
	}
	at := max(now, l.newest())
	for i, excess := 0, l.total+cost-r.count; excess > 0; i++ {
		excess -= l.records[i].cost
		at = max(at, l.records[i].at.Add(r.period))
	}
	return at
}

func (l *log) book(r *rule, _, at env.Instant, cost int64) {
	l.expire(r, at)
	l.records = append(l.records, record{at, cost})
	l.total += cost
}

func (l *log) unchanged(since log) bool {
	return l.total == since.total && l.newest() == since.newest()
}

func (l *log) usage(r *rule, now env.Instant) (int64, time.Duration) {
	if l.expire(r, now); l.total == 0 {
		return r.count, 0
	}
	reset := l.newest().Add(r.period).Sub(now)
	if l.newest() > now {
		return 0, reset
	}
	return max(r.count-l.total, 0), reset
}

func (l *log) carry(from, _ *rule, now env.Instant) { l.expire(from, now) }
