package ratelimit

import (
	"math"
	"sync"
	"sync/atomic"
	"time"

	"github.com/seawall-go/seawall/internal/env"
)

// A ledger keeps the meters of all keys under one rule.
type ledger interface {
	// take books the claim or refuses it.
	take(key string, now env.Instant, c claim) answer
	// giveBack undoes a booking that is still to come, if that keeps the bound.
	giveBack(key string, now, at env.Instant, cost int64)
	// handOver moves the usage into next, an empty ledger of the same algorithm,
	// and calls publish before any call can find that this one has closed.
	handOver(next ledger, now env.Instant, publish func())
	stats() Stats
}

// A claim is a call's cost and the terms on which it would wait.
type claim struct {
	cost     int64
	patience time.Duration
	deadline env.Instant
	sleepers *atomic.Int64 // gains one for a booking with a delay; nil if the caller sleeps
}

type answer struct {
	verdict   verdict
	at        env.Instant
	wait      time.Duration // until at, or until a refused call may try again
	remaining int64
	reset     time.Duration
}

type verdict uint8

const (
	closed verdict = iota // ask the ledger that took over
	booked
	declined
)

// mostSleepers bounds the goroutines that wait in one limiter.
const mostSleepers = 100_000

func newLedger(r *rule, maxKeys int, hasher env.Hasher) ledger {
	switch r.algorithm {
	case FixedWindow, SlidingCounter:
		return newMemory[window](r, maxKeys, hasher)
	case SlidingLog:
		return newMemory[log](r, maxKeys, hasher)
	default:
		return newMemory[bucket](r, maxKeys, hasher)
	}
}

// A memory is a ledger in this process. The empty key, which is all that a guard
// uses, needs no hash and no table, and the shards are made for the first other key.
type memory[S any, M meter[S]] struct {
	rule    *rule
	hasher  env.Hasher
	maxKeys int
	stride  uint64
	shards  atomic.Pointer[[]shard[S, M]] // written under lock

	lock  clockLock
	state S // of the empty key
}

type shard[S any, M meter[S]] struct {
	lock clockLock
	table[S, M]
}

// A clockLock guards meters, and keeps their time from stepping back.
type clockLock struct {
	sync.Mutex
	latest env.Instant
	closed bool
}

func (l *clockLock) enter(now env.Instant) env.Instant {
	l.Lock()
	l.latest = max(l.latest, now)
	return l.latest
}

const (
	golden       = 0x9e3779b97f4a7c15
	mostShards   = 32
	keysPerShard = 4096 // at least, so that the shards fill evenly
)

func newMemory[S any, M meter[S]](r *rule, maxKeys int, hasher env.Hasher) *memory[S, M] {
	return &memory[S, M]{rule: r, hasher: hasher, maxKeys: maxKeys, stride: golden}
}

func (m *memory[S, M]) shardOf(tag uint64) *shard[S, M] {
	shards := m.shards.Load()
	if shards == nil {
		shards = m.makeShards()
	}
	return &(*shards)[(tag>>32)*uint64(len(*shards))>>32]
}

func (m *memory[S, M]) makeShards() *[]shard[S, M] {
	m.lock.Lock()
	defer m.lock.Unlock()
	if m.shards.Load() == nil {
		shards := make([]shard[S, M], min(max(m.maxKeys/keysPerShard, 1), mostShards))
		for i := range shards {
			s := &shards[i]
			s.lock.latest, s.lock.closed = m.lock.latest, m.lock.closed
			s.most, s.stride = (m.maxKeys+i)/len(shards), m.stride
		}
		m.shards.Store(&shards)
	}
	return m.shards.Load()
}

func (m *memory[S, M]) madeShards() []shard[S, M] {
	if shards := m.shards.Load(); shards != nil {
		return *shards
	}
	return nil
}

func (m *memory[S, M]) take(key string, now env.Instant, c claim) (a answer) {
	if key == "" {
		if now = m.lock.enter(now); !m.lock.closed {
			m.decide(&m.state, now, &c, &a)
		}
		m.lock.Unlock()
		return a
	}
	tag := tagOf(m.hasher.Sum(key))
	s := m.shardOf(tag)
	now = s.lock.enter(now)
	defer s.lock.Unlock()
	if s.lock.closed {
		return a
	}
	e := s.find(tag)
	if e == nil {
		e = s.add(m.rule, now, tag)
	} else if e.tag&refused != 0 && m.idle(&e.state, now) {
		e.tag = tag
	}
	if m.decide(&e.state, now, &c, &a); a.verdict == declined {
		e.tag |= refused
	}
	return a
}

func (m *memory[S, M]) idle(state M, now env.Instant) bool {
	_, reset := state.usage(m.rule, now)
	return reset == 0
}

func (m *memory[S, M]) decide(state M, now env.Instant, c *claim, a *answer) {
	r := m.rule
	a.verdict = declined
	if c.cost <= r.limit {
		a.at = state.earliest(r, now, c.cost)
		if a.at == now || c.waits(r, now, a) {
			state.book(r, now, a.at, c.cost)
			a.verdict = booked
		}
	}
	a.remaining, a.reset = state.usage(r, now)
}

// waits reports whether the call may wait until a.at, and sets a.wait.
func (c *claim) waits(r *rule, now env.Instant, a *answer) bool {
	a.wait = a.at.Sub(now)
	patience := c.patience
	if r.leaky {
		patience = min(patience, r.timeFor(r.limit-c.cost+1))
	}
	if a.wait > patience {
		a.wait -= patience
		return false
	}
	if a.at >= c.deadline {
		return false
	}
	if c.sleepers != nil && c.sleepers.Add(1) > mostSleepers {
		c.sleepers.Add(-1)
		return false
	}
	return true
}

// forever is the patience of a call that only its context and the queue hold back.
const forever time.Duration = math.MaxInt64

func (m *memory[S, M]) giveBack(key string, now, at env.Instant, cost int64) {
	if key == "" {
		if now = m.lock.enter(now); !m.lock.closed && now < at {
			M(&m.state).unbook(m.rule, now, at, cost)
		}
		m.lock.Unlock()
		return
	}
	tag := tagOf(m.hasher.Sum(key))
	s := m.shardOf(tag)
	now = s.lock.enter(now)
	defer s.lock.Unlock()
	if e := s.find(tag); e != nil && !s.lock.closed && now < at {
		M(&e.state).unbook(m.rule, now, at, cost)
	}
}

func (m *memory[S, M]) handOver(next ledger, now env.Instant, publish func()) {
	now = m.lock.enter(now)
	defer m.lock.Unlock()
	m.lock.closed = true
	shards := m.madeShards()
	for i := range shards {
		now = shards[i].lock.enter(now)
		defer shards[i].lock.Unlock()
		shards[i].lock.closed = true
	}
	n := next.(*memory[S, M])
	n.hasher, n.stride, n.lock.latest, n.state = m.hasher, m.stride*golden, now, m.state
	M(&n.state).carry(m.rule, n.rule, now)
	for i := range shards {
		for _, e := range shards[i].entries {
			if e.tag != 0 && !m.idle(&e.state, now) {
				M(&e.state).carry(m.rule, n.rule, now)
				n.shardOf(e.tag).add(n.rule, now, e.tag).state = e.state
			}
		}
	}
	publish()
}

func (m *memory[S, M]) stats() (total Stats) {
	shards := m.madeShards()
	for i := range shards {
		s := &shards[i]
		s.lock.Lock()
		total.Keys += s.keys
		total.Evicted += s.evicted
		s.lock.Unlock()
	}
	return total
}
