// Package shed refuses the requests that a service has no time for, so that it
// can answer the rest.
//
// A service that is sent more than it can do queues the excess. Soon every
// request waits longer than its caller will, and the service is fully busy with
// answers that nobody reads. A shedder limits how many requests run at once,
// keeps a short queue before that limit, and refuses the rest early. Unless it is
// given a limit it finds one, and sets none while the service keeps up.
package shed

import (
	"context"
	"sync"
	"sync/atomic"
	"time"

	"github.com/seawall-go/seawall"
	"github.com/seawall-go/seawall/internal/call/observe"
	"github.com/seawall-go/seawall/internal/env"
)

// A Shedder stands before one service. It is safe for concurrent use.
type Shedder struct {
	env       *env.Env
	observers observe.List
	cpu       env.RunQueue

	mu       sync.Mutex
	config   Config
	inFlight int
	control  controller // open unless the limit is adaptive
	// byPriority divides up inFlight. What began with no limit in force counts as low.
	byPriority [lineCount / linesEach]int
	queue      queue
	// shedding is the state that observers last heard of.
	shedding    bool
	lastRefusal env.Instant
}

// A Request describes the work that asks to run. Its priority is that of its context.
type Request struct {
	// Client names who asks, and may be empty. Within a priority, the clients that
	// have lately had the most are served last.
	Client string
	// Kind names the kind of work, such as a route or a type of job, and may be empty.
	// An adaptive limit leaves alone the kinds that are not slowed, and serves cheap
	// kinds first. It tells 64 kinds apart, so leave ids out.
	Kind string
	// Wait keeps the request in the queue for as long as its context allows, behind
	// the others of its priority. It is still refused if the queue is full.
	Wait bool

	_ struct{}
}

// A Permit holds a slot until it is ended. It must not be copied.
type Permit struct {
	from *Shedder
	pass pass
	done atomic.Bool
}

// A pass is what is needed to give a slot back.
type pass struct {
	ticket
	priority seawall.Priority
}

// New returns an idle shedder, or an error that lists every wrong field.
func New(config Config) (*Shedder, error) {
	s := &Shedder{env: env.From(&config)}
	s.queue.hasher = s.env.NewHasher()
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
	now := s.env.Now()
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.config = config; !s.adaptive() && s.control.state != open {
		s.control.lift(now)
	}
	s.dispatch(now)
	return nil
}

func (s *Shedder) adaptive() bool { return !s.config.Off && s.config.Limit == 0 }

// Acquire takes a slot, and waits in the queue if none is free. It returns a
// [*seawall.Rejection] that matches [seawall.ErrOverloaded], or the error of ctx
// if that ends during the wait.
func (s *Shedder) Acquire(ctx context.Context, r Request) (Permit, error) {
	return s.acquire(ctx, &r, true)
}

// TryAcquire is Acquire without the wait.
func (s *Shedder) TryAcquire(ctx context.Context, r Request) (Permit, error) {
	return s.acquire(ctx, &r, false)
}

// Work that takes less than this costs about as much to refuse as to do.
const trivial = float64(250 * time.Microsecond)

// A verdict is the answer to one request, with what must follow once the lock is free.
type verdict struct {
	pass    pass
	err     error
	changed bool   // shedding has started or stopped
	reason  string // why it has started
	yield   bool
}

func (s *Shedder) acquire(ctx context.Context, r *Request, mayWait bool) (Permit, error) {
	var v verdict
	s.decide(ctx, r, mayWait, &v)
	if v.changed {
		s.announce(ctx, &v)
	}
	if v.err != nil {
		return Permit{}, v.err
	}
	// Where handlers only compute, the queue is in the Go scheduler, and requests
	// pass here one at a time. Waiting there with a permit brings it into view.
	if v.yield {
		s.cpu.Yield(s.env, v.pass.began)
	}
	return Permit{from: s, pass: v.pass}, nil
}

func (s *Shedder) decide(ctx context.Context, r *Request, mayWait bool, v *verdict) {
	now := s.env.Recent()
	s.mu.Lock()
	defer s.mu.Unlock() // A World that closes ends a waiter inside the wait.
	k, p := s.control.kinds.find(r.Kind), seawall.Low
	if s.adaptive() {
		s.control.arrive(now, k)
	}
	if s.control.state != open {
		p = seawall.PriorityOf(ctx)
	}
	s.dispatch(now)
	// The limit while watching is only meant to delay, so it does not refuse.
	admitted := k.exempt || s.room(now, p) || !mayWait && s.control.state == watching
	if admitted {
		v.pass = s.take(now, k, p)
	} else if mayWait {
		v.pass, admitted, v.err = s.wait(ctx, r, k, now)
		now = s.env.Recent()
	}
	if !admitted {
		s.control.refusals++ // A caller who gave up was kept out as well.
		if v.err != nil {
			return
		}
		v.err = &seawall.Rejection{Reason: seawall.ErrOverloaded, RetryAfter: max(duration(k.usual), time.Second)}
	}
	v.changed, v.yield = s.note(now, !admitted), s.mayYield()
	if v.changed && !admitted {
		v.reason = s.reason(now)
	}
}

// mayYield reports whether a request should wait its turn in a long queue of the scheduler.
// Under an adaptive limit the earliest do not, so that they show what the work takes without that wait.
func (s *Shedder) mayYield() bool {
	pace := &s.control.pace
	return !s.config.Off && pace.mean > trivial && (pace.samples >= few || !s.adaptive())
}

// room reports whether one more request of a priority may run.
func (s *Shedder) room(now env.Instant, p seawall.Priority) bool {
	if s.config.Limit > 0 {
		return s.inFlight < s.config.Limit || s.config.Off
	}
	if s.control.room(now) {
		return true
	}
	// A dip takes long to drain slow work, so there a request does not wait for lesser ones.
	var equals int
	for _, n := range s.byPriority[p-seawall.Low:] {
		equals += n
	}
	return s.control.state == dipping && equals < s.control.limit
}

func (s *Shedder) take(now env.Instant, k *kind, p seawall.Priority) pass {
	s.inFlight++
	s.byPriority[p-seawall.Low]++
	return pass{s.control.admit(now, k), p}
}

func (s *Shedder) give(now env.Instant, p pass, outcome seawall.Outcome) {
	s.inFlight--
	s.byPriority[p.priority-seawall.Low]--
	s.control.finish(now, &p.ticket, outcome, s.queue.len())
	s.dispatch(now)
}

// Done gives the slot back. [seawall.Ignored] teaches the shedder nothing about
// latency. A second Done does nothing, and nor does Done on the permit that came
// with an error.
func (p *Permit) Done(outcome seawall.Outcome) {
	if p.from != nil && !p.done.Swap(true) {
		p.from.release(p.pass, outcome)
	}
}

func (s *Shedder) release(p pass, outcome seawall.Outcome) {
	now := s.env.Recent()
	s.mu.Lock()
	s.give(now, p, outcome)
	s.mu.Unlock()
}
