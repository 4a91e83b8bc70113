package quota

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"time"

	"github.com/seawall-go/seawall/internal/env"
)

const (
	// freshFor is how long a reading of the store serves, and so how late another replica's hold can be seen.
	freshFor = 100 * time.Millisecond
	// storeTimeout bounds a round. Only the first round of an outage waits so long.
	storeTimeout = time.Second
	// probeEvery is how often a store that has failed is tried again, with no call waiting for it.
	probeEvery = time.Second
	// keptFor is how long a record outlives what it counts.
	keptFor = time.Minute
)

// A link is what a quota knows of its store.
type link struct {
	record []byte      // as it was last seen
	hold   env.Instant // in that record
	stale  env.Instant // when to read it again
	// ahead is how far the fleet's clock is ahead of this one. The fleet's clock is
	// the furthest of all, so that no replica sees time run backwards.
	ahead time.Duration

	failing bool
	probe   env.Instant // when the next is due; Never while one runs
}

// current reports whether asking the store now would teach nothing.
func (l *link) current(now env.Instant) bool {
	return now < l.stale || l.failing && now < l.probe
}

// decideShared decides a round with the fleet's ledger or, while the store fails, with this process's own.
func (q *Quota) decideShared(r *round) {
	if !q.link.failing {
		l := q.link
		q.mu.Unlock()
		err := l.exchange(q.env, r)
		q.mu.Lock()
		if q.link = l; err == nil {
			return
		}
		q.link.failing, q.link.probe = true, q.env.Now().Add(probeEvery)
	}
	now := q.env.Now()
	r.decide(now)
	if len(r.settings.Limits) > 0 {
		q.unshared += int64(r.passed)
	}
	if now >= q.link.probe {
		q.link.probe = env.Never
		q.env.Go(func() { q.probeStore(r.settings) })
	}
}

func (q *Quota) probeStore(s *Settings) {
	_, err := s.Store.Swap(context.Background(), s.Key, nil, nil, keptFor)
	q.mu.Lock()
	defer q.mu.Unlock()
	q.link.failing, q.link.probe = err != nil, q.env.Now().Add(probeEvery)
}

// exchange decides the round and saves the result, again and again until no other replica has come between.
func (l *link) exchange(e *env.Env, r *round) error {
	ctx := e.WithDeadline(context.Background(), e.Now().Add(storeTimeout))
	defer ctx.Cancel()
	for seen := false; ctx.Err() == nil; seen = true {
		now := e.Now()
		r.decide(now)
		var old, next []byte // With neither, a swap only reads.
		ttl := keptFor
		switch {
		case r.passed > 0 && len(r.settings.Limits) > 0, len(r.owed) > 0, r.after.hold > max(l.hold, now):
			old = l.record
			next, ttl = l.encode(e, now, r.after)
		case seen || now < l.stale:
			return nil
		}
		found, err := r.settings.Store.Swap(ctx, r.settings.Key, old, next, ttl)
		if err != nil {
			return err
		}
		l.stale = now.Add(freshFor)
		if next != nil && (bytes.Equal(found, old) || bytes.Equal(found, next)) {
			l.record, l.hold = next, r.after.hold
			return nil
		}
		if bytes.Equal(found, l.record) {
			return nil
		}
		if err := l.adopt(e, found, r); err != nil {
			return err
		}
	}
	return ctx.Err()
}

// A record is a ledger as a store holds it.
type record struct {
	Version int `json:"v"`
	// At is the fleet's time, in Unix nanoseconds. Hold and Paid count from it.
	At   int64                    `json:"at"`
	Hold time.Duration            `json:"hold,omitempty"`
	Paid map[string]time.Duration `json:"paid,omitempty"`
	// Nonce tells a repeated swap of this record from another replica's equal one.
	Nonce uint32 `json:"nonce"`
}

const (
	version       = 1
	largestRecord = 64 << 10
)

var errUnreadable = errors.New("the record of a quota is unreadable, or from a later release")

func (l *link) clock(e *env.Env, now env.Instant) int64 {
	return int64(env.Instant(e.Time(now).UnixNano()).Add(l.ahead))
}

func (l *link) encode(e *env.Env, now env.Instant, from ledger) (_ []byte, ttl time.Duration) {
	r := record{Version: version, At: l.clock(e, now), Hold: max(from.hold.Sub(now), 0), Paid: map[string]time.Duration{}, Nonce: uint32(e.Float64() * (1 << 32))}
	end := max(from.hold, now)
	for name, paid := range from.paid {
		if paid > now {
			r.Paid[name], end = paid.Sub(now), max(end, paid)
		}
	}
	encoded, _ := json.Marshal(r) // It has only numbers and names.
	return encoded, end.Add(keptFor).Sub(now)
}

// adopt takes what the store holds as the round's ledger. If it holds nothing, as after
// its restart, this replica's own ledger is the best that there is.
func (l *link) adopt(e *env.Env, found []byte, into *round) error {
	if len(found) == 0 {
		l.record, l.hold = nil, 0
		return nil
	}
	var r record
	if len(found) > largestRecord || json.Unmarshal(found, &r) != nil || r.Version != version || r.At <= 0 {
		return errUnreadable
	}
	now := e.Now()
	l.ahead += max(time.Duration(r.At-l.clock(e, now)), 0)
	written := now.Add(time.Duration(r.At - l.clock(e, now)))
	l.record, l.hold = found, written.Add(r.Hold)
	into.before = ledger{hold: max(into.before.hold, l.hold), paid: map[string]env.Instant{}}
	for name, paid := range r.Paid {
		into.before.paid[name] = written.Add(paid)
	}
	return nil
}
