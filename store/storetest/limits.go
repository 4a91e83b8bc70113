package storetest

import (
	"sync/atomic"
	"time"

	"github.com/seawall-go/seawall/store"
)

func (s subject) book(call store.Call) store.Booking {
	s.Helper()
	b, err := s.store.(store.Limiter).Book(s.Context(), s.key, call)
	if err != nil {
		s.Errorf("Book: %v", err)
	}
	return b
}

// holdsLimit takes a call with a limit of 50.
func holdsLimit(s subject, call store.Call) {
	call.Period, call.Cost = long/2, 51
	if b := s.book(call); b.Booked || b.Delay != 0 || b.Remaining != 50 {
		s.Fatalf("a cost above the limit got %+v, want a refusal with no wait and 50 remaining", b)
	}
	call.Cost = 2
	var booked atomic.Int64
	race(10, func(int) {
		for range 10 {
			if s.book(call).Booked {
				booked.Add(call.Cost)
			}
		}
	})
	// Across the edge of a period, a sliding counter rounds against the caller.
	if n := booked.Load(); n > 50 || n < 48 {
		s.Fatalf("a limit of 50 passed %d", n)
	}
	if b := s.book(call); b.Booked || b.Delay <= 0 || b.Remaining > 1 || b.Reset < b.Delay {
		s.Fatalf("a call past the limit got %+v, want a refusal with a wait", b)
	}
}

func booksAhead(s subject) {
	const period = 10 * time.Minute
	call := store.Call{Count: 1, Burst: 1, Period: period, Cost: 1, MaxWait: period * 5 / 2}
	for ahead := range 4 {
		want := time.Duration(ahead) * period
		if b := s.book(call); b.Booked != (want <= call.MaxWait) || b.Delay > want || b.Delay < want-time.Minute {
			s.Fatalf("behind %d others, a call that may wait %v got %+v, want a wait of %v", ahead, call.MaxWait, b, want)
		}
	}
}
