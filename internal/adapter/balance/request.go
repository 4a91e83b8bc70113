package balance

import (
	"context"
	"errors"
	"net/http"
	"slices"
	"time"

	"github.com/seawall-go/seawall"
	"github.com/seawall-go/seawall/internal/call/hints"
	"github.com/seawall-go/seawall/internal/call/verdict"
	"github.com/seawall-go/seawall/internal/env"
)

// A Request is the upstreams that one request has been to. It belongs to the request's
// goroutine, and must be ended with Leave.
type Request[T any] struct {
	Balancer *Balancer[T]
	// Hurried means that the client has shortened its deadline.
	Hurried bool

	attempt context.Context
	current *Upstream[T] // counts the request in its load
	next    *Upstream[T] // for the next send
	began   env.Instant  // at current
	tried   []*Upstream[T]
	earlier int // how many of tried came before this attempt

	mayHaveRun bool
	resent     bool // by a failover
	triedUnfit bool // this attempt has failed over to an upstream that looks unfit
	vouches    bool // for current, if its reply ends whole
}

// Begin starts an attempt.
func (r *Request[T]) Begin(attempt context.Context) {
	r.Leave()
	r.attempt, r.earlier, r.triedUnfit = attempt, len(r.tried), false
	r.next, _ = r.Balancer.choose(r.tried, nil)
}

// Send returns where the attempt goes now, after Begin or a Failover.
func (r *Request[T]) Send() T {
	r.current, r.began, r.vouches = r.next, r.Balancer.env.Now(), false
	r.current.load.Add(1)
	return r.current.Target
}

// Leave takes the request out of its upstream's load.
func (r *Request[T]) Leave() {
	if r.current != nil {
		r.current.load.Add(-1)
		r.tried, r.current = append(r.tried, r.current), nil
	}
}

// MayHaveRun reports whether an upstream that gave no reply may have acted on the request.
func (r *Request[T]) MayHaveRun() bool { return r.mayHaveRun }

// Replied notes that a reply has begun, with an HTTP status, and that status as text.
func (r *Request[T]) Replied(status int, text string, advice hints.Advice) {
	switch b := r.Balancer; {
	case advice == hints.Safe: // It is busy, and setting it aside would only burden the rest.
		b.hasten(r.current)
	case status >= 500 && status != http.StatusNotImplemented:
		b.hasten(r.current)
		cause := errors.New("the response was " + text)
		r.current.strike(b.env.Now(), errorStrikes, cause, b.settings.Load().canSpareOne())
	case status == http.StatusTooManyRequests:
		b.hasten(r.current)
		fallthrough
	default:
		r.vouches = true
	}
}

// Completed notes that the reply has come whole, or has no end to wait for.
func (r *Request[T]) Completed() {
	if r.vouches {
		r.vouches = false
		if r.current.answered() {
			r.Balancer.RampUp(r.current)
		}
	}
}

// Messaged notes the first message of a reply whose status may not come for hours. That is enough
// to pass a trial. It clears no other strikes, since every such reply may go on to fail.
func (r *Request[T]) Messaged() {
	r.vouches = r.current.Aside()
	r.Completed()
}

// Failover is told of a send that got no reply, and may excuse its failure. It reports
// whether the attempt is to make another, which needs a body that can be replayed.
//
// When an upstream dies, all its requests fail at once, and the retry budget could
// not pay for them. So a failover is free and immediate, and is bounded otherwise:
// it sends a request that may have run only once more, and tries at most one
// upstream that looks unfit. Even with failover off, a request that was never sent goes
// on to another address of its name, as it would in any dialer.
func (r *Request[T]) Failover(v *verdict.Verdict, replayable bool) bool {
	r.mayHaveRun = r.mayHaveRun || v.MayHaveRun()
	if v.Outcome() == seawall.Failure {
		r.Blame(v)
	}
	s, group := r.Balancer.settings.Load(), r.current.Group
	if v.Final() || r.attempt.Err() != nil || !s.Failover && (group == "" || v.MayHaveRun()) || v.MayHaveRun() && r.resent || !replayable {
		return false
	}
	r.Leave()
	barred := slices.Clip(r.tried[r.earlier:])
	for _, u := range s.Upstreams {
		if !s.Failover && u.Group != group {
			barred = append(barred, u)
		}
	}
	next, fit := r.Balancer.choose(r.tried, barred)
	if next == nil || !fit && r.triedUnfit {
		return false
	}
	r.next, r.triedUnfit, r.resent = next, r.triedUnfit || !fit, r.resent || v.MayHaveRun()
	return true
}

// Blame counts a missing or broken reply against its upstream. The breaker stands for
// all the upstreams, so the failure is excused while another is fit.
func (r *Request[T]) Blame(v *verdict.Verdict) {
	now := r.Balancer.env.Now()
	switch err := r.attempt.Err(); {
	case errors.Is(err, context.Canceled):
		return
	case err != nil && r.Hurried && now.Sub(r.began) < time.Second: // An impatient client proves nothing.
	case v.MayHaveRun():
		r.Balancer.hasten(r.current)
		r.current.strike(now, silenceStrikes, v.Err, true)
	default:
		r.Balancer.hasten(r.current)
		r.current.strike(now, absenceStrikes, v.Err, true)
	}
	s := r.Balancer.settings.Load()
	heed := s.heedsHealth()
	for _, u := range s.Upstreams {
		if u != r.current && !u.Aside() && (!heed || s.passes(u)) && !slices.Contains(r.tried, u) {
			v.Excuse()
			return
		}
	}
}
