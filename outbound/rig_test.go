package outbound_test

import (
	"context"
	"errors"
	"testing"
	"testing/synctest"
	"time"

	"github.com/seawall-go/seawall"
	"github.com/seawall-go/seawall/outbound"
	"github.com/seawall-go/seawall/retry"
)

const ms = time.Millisecond

var (
	errBoom = errors.New("boom")
	noRetry = retry.Config{Off: true}
)

func build(t *testing.T, config outbound.Config) *outbound.Guard {
	t.Helper()
	g, err := outbound.New(config)
	if err != nil {
		t.Fatal(err)
	}
	return g
}

// run runs a test in fake time, and then checks that the guard holds nothing.
func run(t *testing.T, config outbound.Config, test func(*testing.T, *outbound.Guard)) {
	t.Helper()
	synctest.Test(t, func(t *testing.T) {
		g := build(t, config)
		test(t, g)
		time.Sleep(1000 * time.Hour)
		if s := g.Stats(); s.Bulkhead.InFlight != 0 || s.Bulkhead.Queued != 0 || s.Streams != 0 {
			t.Errorf("left over: %+v, and %d streams", s.Bulkhead, s.Streams)
		}
	})
}

// takes is a dependency that answers with err after d, unless its context ends first.
func takes(d time.Duration, err error) func(context.Context) error {
	return func(ctx context.Context) error {
		if d == 0 {
			return err
		}
		select {
		case <-time.After(d):
			return err
		case <-ctx.Done():
			return ctx.Err()
		}
	}
}

var (
	succeed = takes(0, nil)
	fail    = takes(0, errBoom)
	hang    = takes(500*time.Hour, nil)
)

// inTurn is a dependency that behaves as each function in turn, and then as the last.
func inTurn(steps ...func(context.Context) error) func(context.Context) error {
	return func(ctx context.Context) error { return steps[min(retry.Attempt(ctx), len(steps))-1](ctx) }
}

func within(t *testing.T, d time.Duration) context.Context {
	ctx, cancel := context.WithTimeout(t.Context(), d)
	t.Cleanup(cancel)
	return ctx
}

func cancelledAfter(t *testing.T, d time.Duration) context.Context {
	ctx, cancel := context.WithCancel(t.Context())
	time.AfterFunc(d, cancel)
	return ctx
}

func timeoutKind(err error) seawall.TimeoutKind {
	if t, ok := errors.AsType[*seawall.TimeoutError](err); ok && errors.Is(err, context.DeadlineExceeded) {
		return t.Kind
	}
	return ""
}

func panicOf(f func()) (value any) {
	defer func() { value = recover() }()
	f()
	return nil
}
