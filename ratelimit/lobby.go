package ratelimit

import (
	"container/heap"
	"context"
	"sync"
	"sync/atomic"

	"github.com/seawall-go/seawall/internal/env"
)

// mostSleepers bounds the goroutines that wait in one limiter.
const mostSleepers = 100_000

// A lobby holds the calls that wait for their turns.
//
// A ledger can only take back its last booking. If the others were simply lost,
// callers who give up in the order they came would leave a line of dead bookings
// that no live one outlasts, and nothing would pass. So a call that leaves trades
// turns with the last in its line, and gives that one back.
type lobby struct {
	seats atomic.Int64  // taken with the booking, before the call is in its line
	turns atomic.Uint64 // ever made

	mu    sync.Mutex
	lines map[string]*line // none is empty
}

// A turn is a booking that is still to come.
type turn struct {
	number   uint64 // in order of booking
	at       env.Instant
	cost     int64
	giveBack func()
}

type sleeper struct {
	*turn
	moved *env.Signal
	index int // in its line
}

// newTurn is called under the lock of the key's meter.
func (l *lobby) newTurn(at env.Instant, cost int64, giveBack func()) *turn {
	return &turn{l.turns.Add(1), at, cost, giveBack}
}

func (l *lobby) takeSeat() bool {
	for {
		n := l.seats.Load()
		if n == mostSleepers {
			return false
		}
		if l.seats.CompareAndSwap(n, n+1) {
			return true
		}
	}
}

// wait returns at the turn of a call that has a seat, or when ctx ends.
func (l *lobby) wait(ctx context.Context, e *env.Env, key string, t *turn) error {
	s := &sleeper{turn: t, moved: e.NewSignal()}
	l.join(key, s)
	defer l.leave(e, key, s)
	for at := t.at; e.Now() < at; at = l.due(s) {
		if err := e.Wait(ctx, s.moved, at); err != nil {
			return err
		}
	}
	return nil
}

func (l *lobby) due(s *sleeper) env.Instant {
	l.mu.Lock()
	defer l.mu.Unlock()
	return s.at
}

func (l *lobby) join(key string, s *sleeper) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.lines == nil {
		l.lines = make(map[string]*line)
	}
	if l.lines[key] == nil {
		l.lines[key] = new(line)
	}
	heap.Push(l.lines[key], s)
}

// leave passes on the turn of s if that is still to come.
func (l *lobby) leave(e *env.Env, key string, s *sleeper) {
	l.seats.Add(-1)
	l.mu.Lock()
	defer l.mu.Unlock()
	line := l.lines[key]
	if heap.Remove(line, s.index); line.Len() == 0 {
		delete(l.lines, key)
	}
	if s.at <= e.Now() {
		return
	}
	if line.Len() > 0 {
		if last := (*line)[0]; last.number > s.number && last.at >= s.at && last.cost <= s.cost {
			s.turn, last.turn = last.turn, s.turn
			heap.Fix(line, 0)
			last.moved.Send()
		}
	}
	s.giveBack()
}

// A line is a heap of one key's sleepers, with the last booked on top.
type line []*sleeper

func (l line) Len() int           { return len(l) }
func (l line) Less(i, j int) bool { return l[i].number > l[j].number }

func (l line) Swap(i, j int) {
	l[i], l[j] = l[j], l[i]
	l[i].index, l[j].index = i, j
}

func (l *line) Push(x any) {
	s := x.(*sleeper)
	s.index = len(*l)
	*l = append(*l, s)
}

func (l *line) Pop() any {
	last := len(*l) - 1
	s := (*l)[last]
	(*l)[last], *l = nil, (*l)[:last]
	return s
}
