//go:build !race

package learn

import (
	"context"
	"iter"
	"math"
	"math/rand/v2"
	"slices"
	"testing"
	"time"

	"github.com/seawall-go/seawall/cmd/seawall/internal/spans"
	"github.com/seawall-go/seawall/internal/env"
	"github.com/seawall-go/seawall/internal/env/virtual"
)

const ms = time.Millisecond

// An app is a traced program in virtual time. Unlike the simulator it can put a wait
// anywhere, be unfair, and pause, and each of its steps takes a little longer than asked.
type app struct {
	*rand.Rand
	env       *env.Env
	traces    []*spans.Trace
	latencies []time.Duration // as users saw them
	// pausedUntil is the end of a pause of the whole machine.
	pausedUntil time.Duration
	// pace returns the time to the next request, given the mean. It is random if nil.
	pace func(mean time.Duration) time.Duration
	// users, if not zero, each send a request as soon as they have an answer.
	users int
	// tick is the resolution of the clock.
	tick time.Duration
}

// A program builds an app's state, and returns what it does for a request.
type program func(a *app) func(user scope)

// record runs that many requests at that rate.
func record(p program, rate float64, requests int, seed uint64) *app {
	world := virtual.New(seed)
	defer world.Close()
	a := &app{Rand: rand.New(rand.NewPCG(seed, 7)), env: world.Env(), tick: 1}
	a.pace = a.exponential
	handle, running := p(a), requests
	request := func() {
		user, began := scope{a, &spans.Span{}}, a.now()
		handle(user)
		a.latencies = append(a.latencies, a.now()-began)
		a.traces, running = append(a.traces, &spans.Trace{Root: user.span.Children[0]}), running-1
	}
	for range a.users {
		a.env.Go(func() {
			for ; requests > 0; a.sleep(0) {
				requests--
				request()
			}
		})
	}
	a.env.Go(func() {
		for ; a.users == 0 && requests > 0; requests-- {
			_ = a.env.Sleep(context.Background(), a.pace(duration(1/rate)))
			a.env.Go(request)
		}
	})
	for until := env.Instant(0); running > 0; {
		until = until.Add(10 * time.Second)
		world.Advance(until, math.MaxInt)
	}
	sortBy(a.traces, func(t *spans.Trace) time.Duration { return t.Root.Start })
	return a
}

func (a *app) Traces(context.Context) iter.Seq2[*spans.Trace, error] {
	return func(yield func(*spans.Trace, error) bool) {
		for _, t := range a.traces {
			if !yield(t, nil) {
				return
			}
		}
	}
}

func (a *app) Spans() (n int) {
	for _, t := range a.traces {
		t.Root.Walk(func(*spans.Span) { n++ })
	}
	return n
}

func (a *app) Notes() []string { return nil }

func (a *app) learn(t *testing.T, o Options) *Report {
	t.Helper()
	report, err := Run(t.Context(), a, o)
	if err != nil {
		t.Fatal(err)
	}
	return report
}

func (a *app) now() time.Duration { return a.env.Now().Sub(0) }

func (a *app) exponential(mean time.Duration) time.Duration { return env.Scale(mean, a.ExpFloat64()) }

// about returns a time near the median, which varies by about that share.
func (a *app) about(median time.Duration, share float64) time.Duration {
	return env.Scale(median, math.Exp(share*a.NormFloat64()))
}

func (a *app) sleep(d time.Duration) {
	_ = a.env.Sleep(context.Background(), d+a.about(30*time.Microsecond, 1))
	if left := a.pausedUntil - a.now(); left > 0 {
		a.sleep(left)
	}
}

// together runs the parts side by side.
func (a *app) together(parts ...func()) {
	left, done := len(parts), a.env.NewSignal()
	for _, part := range parts {
		a.env.Go(func() {
			part()
			if left--; left == 0 {
				done.Send()
			}
		})
	}
	_ = a.env.Wait(context.Background(), done, env.Never)
}

// A semaphore serves its waiters in order, unless it is unfair.
type semaphore struct {
	*app
	free    int
	unfair  bool
	waiters []*env.Signal
}

func (a *app) semaphore(size int) *semaphore { return &semaphore{app: a, free: size} }

func (s *semaphore) with(work func()) {
	if s.free--; s.free < 0 {
		turn := s.env.NewSignal()
		s.waiters = append(s.waiters, turn)
		_ = s.env.Wait(context.Background(), turn, env.Never)
		s.sleep(0)
	}
	work()
	if s.free++; len(s.waiters) > 0 {
		next := 0
		if s.unfair {
			next = s.IntN(len(s.waiters))
		}
		s.waiters[next].Send()
		s.waiters = slices.Delete(s.waiters, next, next+1)
	}
}

func (s *semaphore) hold(d time.Duration) { s.with(func() { s.sleep(d) }) }

// A scope is a span that is under way.
type scope struct {
	*app
	span *spans.Span
}

func (s scope) child(span spans.Span, body func(scope)) *spans.Span {
	s.span.Children = append(s.span.Children, &span)
	span.Start = s.now().Truncate(s.tick)
	s.sleep(0)
	body(scope{s.app, &span})
	s.sleep(0)
	span.End = s.now().Truncate(s.tick)
	return &span
}

func (s scope) serve(service, route string, body func(scope)) {
	s.child(spans.Span{Service: service, Kind: spans.Server, Name: route}, body)
}

// client is a client span, with a network on both sides of its body.
func (s scope) client(peer string, body func(scope)) *spans.Span {
	return s.child(spans.Span{Service: s.span.Service, Replica: s.span.Replica, Kind: spans.Client, Name: "query", Peer: peer}, func(c scope) {
		c.sleep(c.about(100*time.Microsecond, 0.4))
		body(c)
		c.sleep(c.about(100*time.Microsecond, 0.4))
	})
}

// call asks a traced service that only works, for about that long.
func (s scope) call(service string, d time.Duration) {
	s.client(service, func(c scope) { c.serve(service, "GET /", func(s scope) { s.sleep(s.about(d, 0.3)) }) })
}

// web is the program of a service with one route.
func web(handle func(scope)) func(scope) {
	return func(user scope) { user.serve("web", "GET /", handle) }
}
