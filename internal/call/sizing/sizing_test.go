package sizing_test

import (
	"context"
	"testing"
	"time"

	"github.com/seawall-go/seawall/internal/call/deadline"
	"github.com/seawall-go/seawall/internal/call/sizing"
	"github.com/seawall-go/seawall/internal/env"
	"github.com/seawall-go/seawall/internal/env/virtual"
)

// A pausing world has a clock that can jump, as it does for a process that was stopped.
type pausing struct {
	*virtual.World
	paused time.Duration
}

func (p *pausing) Now() env.Instant { return p.World.Now().Add(p.paused) }

func (p *pausing) Running() env.Sleeper { return sleeper{p.World.Running(), p} }

type sleeper struct {
	env.Sleeper
	world *pausing
}

func (s sleeper) Park(until env.Instant) { s.Sleeper.Park(until.Add(-s.world.paused)) }

func TestAPauseOfTheWholeProcessIsNoFaultOfTheDependency(t *testing.T) {
	const every, latency = 2 * time.Millisecond, 20 * time.Millisecond
	w := &pausing{World: virtual.New(1)}
	defer w.Close()
	e := env.New(w)
	s := sizing.New(e, func(status sizing.Status) { t.Errorf("at %v: %+v", time.Duration(e.Now()), status) })
	inFlight, answered := 0, 0
	call := func(takes time.Duration) {
		var ticket sizing.Ticket
		began, limits := e.Now(), new(deadline.Context)
		if inFlight++; !s.Admit(&ticket, began, sizing.Call{Slots: inFlight, Left: time.Minute, Serving: true}) {
			t.Error("a call was refused")
		}
		limits.Init(e, context.Background(), &deadline.Settings{}, deadline.After(began, deadline.Attempt, time.Minute))
		s.MayCut(&ticket, limits)
		w.At(w.World.Now().Add(takes), func() { // Its answer is read a while after the pause.
			if inFlight--; limits.Err() == nil {
				answered++
			}
			s.Done(&ticket, e.Now(), e.Now().Sub(began), sizing.Succeeded)
		})
	}
	const steady, piled = 2000, 1000
	for i := range steady {
		takes := latency
		if i >= steady-30 { // By chance, more than usual are in flight.
			takes = 6 * latency
		}
		w.At(env.Instant(time.Duration(i)*every), func() { call(takes) })
	}
	w.At(env.Instant(steady*every), func() { w.paused = piled * every })
	w.At(env.Instant(steady*every+2*latency), func() {
		for range piled / 2 {
			call(latency)
		}
	})
	if w.Run(env.Never); answered != steady+piled/2 {
		t.Errorf("%d calls were answered", answered)
	}
}

func TestCallsWhoseCallersLeftInAnyOrderLeaveNoBacklog(t *testing.T) {
	const burst, latency = 64, 10 * time.Millisecond
	w := virtual.New(1)
	defer w.Close()
	e := env.New(w)
	s := sizing.New(e, func(status sizing.Status) { t.Errorf("at %v: %+v", time.Duration(e.Now()), status) })
	send := func(at time.Duration, result sizing.Result) {
		w.At(env.Instant(at), func() {
			tickets := make([]sizing.Ticket, burst)
			for i := range tickets {
				s.Admit(&tickets[i], e.Now(), sizing.Call{Slots: i + 1, Left: time.Minute})
			}
			w.At(e.Now().Add(latency), func() {
				for i := range tickets {
					s.Done(&tickets[burst-1-i], e.Now(), latency, result)
				}
			})
		})
	}
	for i := range 100 {
		send(time.Duration(i)*2*latency, sizing.Succeeded)
	}
	send(200*latency, sizing.Abandoned)
	send(10*time.Second, sizing.Succeeded)
	w.Run(env.Never)
}

func TestATightTimeoutDoesNotKeepTheLimitLowAfterAHang(t *testing.T) {
	const every, latency, timeout = 200 * time.Millisecond, 300 * time.Millisecond, 400 * time.Millisecond
	hang, healed := env.Instant(20*time.Second), env.Instant(35*time.Second)
	w := virtual.New(1)
	defer w.Close()
	s := sizing.New(w.Env(), func(sizing.Status) {})
	var inFlight, spared, refused int
	for at := env.Instant(0); at < 2*healed; at = at.Add(every) {
		w.At(at, func() {
			var ticket sizing.Ticket
			if !s.Admit(&ticket, at, sizing.Call{Slots: inFlight + 1, Left: timeout}) {
				if spared++; at > healed.Add(3*time.Second) {
					refused++
				}
				return
			}
			took, result := latency, sizing.Succeeded
			if inFlight++; at >= hang && at < healed {
				took, result = timeout, sizing.Unanswered
			}
			w.At(at.Add(took), func() {
				inFlight--
				s.Done(&ticket, at.Add(took), took, result)
			})
		})
	}
	if w.Run(env.Never); refused > 0 || spared == 0 {
		t.Errorf("of %d calls that were refused, %d came after the dependency had healed", spared, refused)
	}
}
