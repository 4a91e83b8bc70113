// Package shed refuses the requests that a service has no time for, so that it
// can answer the rest.
//
// A service that is sent more than it can do queues the excess. Soon every
// request waits longer than its caller will, and the service is fully busy with
// answers that nobody reads. A shedder limits how many requests run at once,
// keeps a short queue before that limit, and refuses the rest early.
package shed

import (
	"context"
	"math"
	"sync"
	"sync/atomic"
	"time"

	"github.com/seawall-go/seawall"
	"github.com/seawall-go/seawall/internal/env"
	"github.com/seawall-go/seawall/internal/observe"
)

// A Shedder stands before one service. It is safe for concurrent use.
type Shedder struct {
	env       *env.Env
	observers observe.List

	mu       sync.Mutex
	config   Config
	inFlight int
	queue    queue
	finder   finder
	shedding bool
	refused  env.Instant // the last time
}

// A Request describes the work that asks to run. Its priority is that of its context.
type Request struct {
	// Route names the kind of work. It may be empty.
	Route string
	// Client names who asks. It may be empty.
	Client string
	// Wait keeps the request in the queue for as long as its context allows. It
	// is still refused if the queue is full.
	Wait bool

	_ struct{}
}

// A Permit holds a slot until it is ended. It must not be copied.
type Permit struct {
	from  *Shedder
	began env.Instant
	done  atomic.Bool
}

// New returns an idle shedder, or an error that lists every wrong field.
func New(config Config) (*Shedder, error) {
	s := &Shedder{env: env.From(&config)}
	if err := s.Update(config); err != nil {
		return nil, err
	}
	return s, nil
}

// Update changes the settings. Permits stay counted, so after a cut in the limit
// nothing is admitted until enough have ended. A wrong config changes nothing.
func (s *Shedder) Update(config Config) error {
	config, err := config.Resolve()
	if err != nil {
		return err
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	s.config = config
	s.dispatch(s.env.Now())
	return nil
}

// Observe adds an observer, which hears [seawall.StateChanged] with the state
// "shedding" at the first refusal, and "calm" once refusals have stopped.
func (s *Shedder) Observe(o seawall.Observer) { s.observers.Add(o) }

// Acquire takes a slot, and waits in the queue if none is free. It returns a
// [*seawall.Rejection] that matches [seawall.ErrOverloaded], or the error of ctx
// if that ends during the wait.
func (s *Shedder) Acquire(ctx context.Context, r Request) (Permit, error) {
	return s.acquire(ctx, r, true)
}

// TryAcquire is Acquire without the wait.
func (s *Shedder) TryAcquire(ctx context.Context, r Request) (Permit, error) {
	return s.acquire(ctx, r, false)
}

func (s *Shedder) acquire(ctx context.Context, r Request, mayWait bool) (Permit, error) {
	now, granted, was, is, err := s.admit(ctx, r, mayWait)
	if is != was {
		s.announce(ctx, is, granted)
	}
	if !granted {
		return Permit{}, err
	}
	return Permit{from: s, began: now}, nil
}

// admit also returns whether it was shedding before, and is now.
func (s *Shedder) admit(ctx context.Context, r Request, mayWait bool) (now env.Instant, granted, was, is bool, err error) {
	now = s.env.Recent()
	s.mu.Lock()
	defer s.mu.Unlock() // A World that closes ends a waiter inside the wait.
	granted = s.inFlight < s.limit()
	if granted {
		s.inFlight++
	} else if mayWait {
		granted, err = s.wait(ctx, r, now)
		now = s.env.Recent()
	}
	was = s.shedding
	if !granted && err == nil {
		s.shedding, s.refused = true, now
		err = &seawall.Rejection{Reason: seawall.ErrOverloaded, RetryAfter: time.Second}
	} else if now.Sub(s.refused) > 5*time.Second {
		s.shedding = false
	}
	return now, granted, was, s.shedding, err
}

// announce tells the observers, and gives back the caller's slot if one panics.
func (s *Shedder) announce(ctx context.Context, shedding, holding bool) {
	defer func() {
		if holding {
			s.release(0, seawall.Ignored)
		}
	}()
	state := "calm"
	if shedding {
		state = "shedding"
	}
	s.observers.Emit(ctx, seawall.Event{Kind: seawall.StateChanged, Pattern: "shed", State: state})
	holding = false
}

func (s *Shedder) limit() int {
	switch {
	case s.config.Off:
		return math.MaxInt
	case s.config.Limit > 0:
		return s.config.Limit
	}
	return s.finder.limit()
}

// Done gives the slot back. A second Done does nothing, and nor does Done on the
// permit that came with an error.
func (p *Permit) Done(outcome seawall.Outcome) {
	if p.from != nil && !p.done.Swap(true) {
		p.from.release(p.began, outcome)
	}
}

func (s *Shedder) release(began env.Instant, outcome seawall.Outcome) {
	now := s.env.Recent()
	s.mu.Lock()
	defer s.mu.Unlock()
	s.inFlight--
	if outcome != seawall.Ignored {
		s.finder.sample(now, now.Sub(began), s.inFlight)
	}
	s.dispatch(now)
}

// Stats is the state of a shedder.
type Stats struct {
	// Limit is how many requests may run at once, or zero while there is no limit.
	Limit            int
	InFlight, Queued int
	// Shedding reports whether requests were refused in the last few seconds.
	Shedding bool
	// Reason says why in plain words, for people. It is empty unless Shedding.
	Reason string
}

// Stats returns the state now.
func (s *Shedder) Stats() Stats {
	now := s.env.Now()
	s.mu.Lock()
	defer s.mu.Unlock()
	stats := Stats{InFlight: s.inFlight, Queued: s.queue.len()}
	if limit := s.limit(); limit != math.MaxInt {
		stats.Limit = limit
	}
	if s.shedding && now.Sub(s.refused) <= 5*time.Second {
		stats.Shedding, stats.Reason = true, "more requests arrive than the limit lets through"
	}
	return stats
}
