package seawallgrpc_test

import (
	"context"
	"errors"
	"net/http"
	"net/http/httptest"
	"slices"
	"sync/atomic"
	"testing"
	"time"

	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	"github.com/seawall-go/seawall"
	"github.com/seawall-go/seawall/outbound"
	"github.com/seawall-go/seawall/retry"
	"github.com/seawall-go/seawall/seawallhttp"
)

type work func(context.Context) error

// A hop serves work behind a gate, and returns a guarded call of it, which may be
// repeated if it is a read.
type hop func(t *testing.T, read bool, next work) work

func overGRPC(t *testing.T, read bool, next work) work {
	conn := guarded(t, newGuard(t, outbound.Config{}), gated(t, newGate(t, trusting), cart{unary: func(ctx context.Context, _ string) (string, error) {
		return "", next(ctx)
	}}))
	return func(ctx context.Context) error {
		return call(ctx, conn, map[bool]string{true: get, false: checkout}[read], "").err
	}
}

func overHTTP(t *testing.T, read bool, next work) work {
	s := httptest.NewServer(seawallhttp.Handler(newGate(t, trusting), http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if err := next(r.Context()); err != nil {
			seawallhttp.Error(w, err)
		}
	})))
	t.Cleanup(s.Close)
	client := &http.Client{Transport: seawallhttp.Transport(newGuard(t, outbound.Config{}), s.Client().Transport)}
	return func(ctx context.Context) error {
		resp, err := client.Do(must(http.NewRequestWithContext(ctx, map[bool]string{true: "GET", false: "POST"}[read], s.URL, nil)))
		if err != nil {
			return err
		}
		if resp.Body.Close(); resp.StatusCode != http.StatusOK {
			return errors.New(resp.Status)
		}
		return nil
	}
}

// mixedChains runs a test on chains of three services, with a way to put one before its last work.
func mixedChains(t *testing.T, test func(t *testing.T, chain func(read bool, last work) work)) {
	for name, hops := range map[string][]hop{"HTTP, gRPC, HTTP": {overHTTP, overGRPC, overHTTP}, "gRPC, HTTP, gRPC": {overGRPC, overHTTP, overGRPC}} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			test(t, func(read bool, next work) work {
				for _, hop := range slices.Backward(hops) {
					next = hop(t, read, next)
				}
				return next
			})
		})
	}
}

func TestDeadlinePriorityAndAttemptCrossAMixedChain(t *testing.T) {
	mixedChains(t, func(t *testing.T, chain func(bool, work) work) {
		type seen struct {
			left     time.Duration
			priority seawall.Priority
			attempt  int
		}
		last := make(chan seen, 1)
		first := chain(true, func(ctx context.Context) error {
			end, _ := ctx.Deadline()
			last <- seen{time.Until(end), seawall.PriorityOf(ctx), retry.Attempt(ctx)}
			return nil
		})
		start := time.Now()
		ctx := seawall.WithPriority(within(t, 8*time.Second), seawall.Critical)
		check(newGuard(t, outbound.Config{}).Do(ctx, func(ctx context.Context) error {
			if retry.Attempt(ctx) == 1 {
				time.Sleep(short)
				return errors.New("no luck")
			}
			return first(ctx)
		}))
		// Each hop rounds up.
		if got := <-last; got.left > 8*time.Second-short+3*ms || got.left < 8*time.Second-time.Since(start) || got.priority != seawall.Critical || got.attempt != 2 {
			t.Errorf("%+v", got)
		}
	})
}

func TestOnlyTheLastLayerOfAMixedChainRetries(t *testing.T) {
	mixedChains(t, func(t *testing.T, chain func(bool, work) work) {
		var runs atomic.Int64
		err := chain(true, func(context.Context) error {
			runs.Add(1)
			return errors.New("no luck")
		})(t.Context())
		if err == nil || runs.Load() != 3 {
			t.Errorf("%v after %d runs", err, runs.Load())
		}
	})
}

func TestSafeIsHeededForOneHopOfAMixedChain(t *testing.T) {
	mixedChains(t, func(t *testing.T, chain func(bool, work) work) {
		var runs atomic.Int64
		err := chain(false, func(context.Context) error {
			runs.Add(1)
			return seawall.NotStarted(errors.New("warming up"))
		})(t.Context())
		if err == nil || seawall.NeverRan(err) || runs.Load() != 3 {
			t.Errorf("%v after %d runs", err, runs.Load())
		}
	})
}

func TestLeavingEndsTheWorkAtTheEndOfAMixedChain(t *testing.T) {
	mixedChains(t, func(t *testing.T, chain func(bool, work) work) {
		ctx, cancel := context.WithCancel(t.Context())
		ended := make(chan error, 1)
		err := chain(true, func(ctx context.Context) error {
			cancel()
			<-ctx.Done()
			ended <- ctx.Err()
			return ctx.Err()
		})(ctx)
		if last := <-ended; !errors.Is(err, context.Canceled) || !errors.Is(last, context.Canceled) {
			t.Errorf("%v, and at the end %v", err, last)
		}
	})
}

func TestAPlainClientDoesNotMultiplyTheRetriesBelow(t *testing.T) {
	below := overHTTP(t, true, func(context.Context) error { return errors.New("no luck") })
	s := gated(t, newGate(t, defaults), cart{unary: func(ctx context.Context, _ string) (string, error) {
		return "", status.Error(codes.Unavailable, below(ctx).Error())
	}})
	if got := call(within(t, 20*time.Second), dial(t, s.address(), retrying), get, ""); got.code() != codes.Unavailable || s.ran.Load() != 1 {
		t.Errorf("%+v after %d runs", got, s.ran.Load())
	}
}

func TestHintsCrossAStream(t *testing.T) {
	var runs atomic.Int64
	below := overHTTP(t, true, func(ctx context.Context) error {
		if end, _ := ctx.Deadline(); time.Until(end) > 8*time.Second+2*ms || seawall.PriorityOf(ctx) != seawall.Low {
			t.Errorf("%v left, at %v", time.Until(end), seawall.PriorityOf(ctx))
		}
		runs.Add(1)
		return errors.New("no luck")
	})
	conn := guarded(t, newGuard(t, outbound.Config{}), gated(t, newGate(t, defaults), cart{stream: func(s grpc.ServerStream) error { return below(s.Context()) }}))
	first := overHTTP(t, true, func(ctx context.Context) error { return drain(must(open(ctx, conn, chat))) })
	if err := first(seawall.WithPriority(within(t, 8*time.Second), seawall.Low)); err == nil || runs.Load() != 3 {
		t.Errorf("%v after %d runs", err, runs.Load())
	}
}
