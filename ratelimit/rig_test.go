package ratelimit_test

import (
	"context"
	"errors"
	"testing"
	"time"

	"github.com/seawall-go/seawall"
	"github.com/seawall-go/seawall/internal/env"
	"github.com/seawall-go/seawall/internal/env/virtual"
	"github.com/seawall-go/seawall/ratelimit"
)

const (
	ms   = time.Millisecond
	year = 365 * 24 * time.Hour
)

var algorithms = []ratelimit.Algorithm{
	ratelimit.TokenBucket, ratelimit.LeakyBucket, ratelimit.FixedWindow, ratelimit.SlidingLog, ratelimit.SlidingCounter,
}

func eachAlgorithm(t *testing.T, test func(*testing.T, ratelimit.Algorithm)) {
	for _, a := range algorithms {
		t.Run(string(a), func(t *testing.T) { test(t, a) })
	}
}

type fataler interface {
	Helper()
	Fatalf(format string, args ...any)
}

func build(t fataler, c ratelimit.Config) *ratelimit.Limiter {
	t.Helper()
	l, err := ratelimit.New(c)
	if err != nil {
		t.Fatalf("New: %v", err)
	}
	return l
}

// A dial is a clock that a test sets, also backwards.
type dial struct {
	*virtual.World
	now time.Duration
}

func (d *dial) Now() env.Instant { return env.Instant(d.now) }

// A rig is a limiter on a dial. It never sleeps.
type rig struct {
	*ratelimit.Limiter
	*dial
	t fataler
}

func newRig(t fataler, c ratelimit.Config) rig {
	t.Helper()
	d := &dial{World: virtual.New(1)}
	env.Attach(&c, env.New(d))
	return rig{build(t, c), d, t}
}

func (r rig) pass(request ratelimit.Request) ratelimit.Quota {
	r.t.Helper()
	q, err := r.Reserve(context.Background(), request)
	if err != nil {
		r.t.Fatalf("at %v, %+v: %v", r.now, request, err)
	}
	return q
}

func (r rig) refuse(request ratelimit.Request, retryAfter time.Duration) ratelimit.Quota {
	r.t.Helper()
	q, err := r.Reserve(context.Background(), request)
	if got := refusal(r.t, err).RetryAfter; got != retryAfter {
		r.t.Fatalf("at %v, RetryAfter = %v, want %v", r.now, got, retryAfter)
	}
	return q
}

// offer makes n calls and returns how many were booked.
func (r rig) offer(key string, n int) (booked int) {
	for range n {
		if _, err := r.Reserve(context.Background(), ratelimit.Request{Key: key}); err == nil {
			booked++
		}
	}
	return booked
}

func (r rig) update(c ratelimit.Config) {
	r.t.Helper()
	if err := r.Update(c); err != nil {
		r.t.Fatalf("Update: %v", err)
	}
}

func refusal(t fataler, err error) *seawall.Rejection {
	t.Helper()
	rejection, ok := errors.AsType[*seawall.Rejection](err)
	if !ok || !errors.Is(err, seawall.ErrRateLimited) {
		t.Fatalf("got %v, want a refusal", err)
	}
	return rejection
}

func equal[T comparable](t fataler, what string, got, want T) {
	t.Helper()
	if got != want {
		t.Fatalf("%s = %+v, want %+v", what, got, want)
	}
}
