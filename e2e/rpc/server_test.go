package rpc

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"connectrpc.com/connect"
	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/credentials/insecure"
	"google.golang.org/grpc/metadata"
	"google.golang.org/grpc/status"
	"google.golang.org/protobuf/types/known/wrapperspb"

	"github.com/seawall-go/seawall"
	"github.com/seawall-go/seawall/breaker"
	"github.com/seawall-go/seawall/idempotency"
	"github.com/seawall-go/seawall/inbound"
	"github.com/seawall-go/seawall/outbound"
	"github.com/seawall-go/seawall/ratelimit"
	"github.com/seawall-go/seawall/seawallhttp"
	"github.com/seawall-go/seawall/shed"
)

// said sums up an error as a client that knows nothing of Seawall sees it.
func said(err error) string {
	return fmt.Sprintf("%v [%s|%s]", err, meta(err, "Seawall-Reason"), meta(err, "Seawall-Retry"))
}

func TestARefusalComesInTheCallersProtocol(t *testing.T) {
	inEveryWay(t, func(t *testing.T, w way) {
		for _, c := range []*http.Client{client(t, nil), {Transport: &http.Transport{DisableKeepAlives: true}}} {
			s := serve(t, must(inbound.New(inbound.Config{RateLimit: hourly})), succeed)
			first, err := w.call(t.Context(), c, s), w.call(t.Context(), c, s)
			if first != nil || said(err) != "resource_exhausted: the rate limit is reached [rate_limited|safe]" || len(meta(err, "Grpc-Retry-Pushback-Ms")) != len("3600000") {
				t.Errorf("got %v, then %s with the pushback %q", first, said(err), meta(err, "Grpc-Retry-Pushback-Ms"))
			}

			gate := must(inbound.New(inbound.Config{Shed: shed.Config{Limit: 1, MaxWait: time.Millisecond}}))
			s = serve(t, gate, succeed)
			_ = gate.Do(t.Context(), "", func(context.Context) error { err = w.call(t.Context(), c, s); return nil })
			if said(err) != "unavailable: the service is overloaded [overloaded|safe]" {
				t.Errorf("got %s", said(err))
			}
		}
	})
}

func TestAGatesTimeoutIsDeadlineExceeded(t *testing.T) {
	inEveryWay(t, func(t *testing.T, w way) {
		gate := must(inbound.New(inbound.Config{Timeout: 50 * time.Millisecond}))
		err := w.call(t.Context(), client(t, nil), serve(t, gate, func(ctx context.Context, _ func()) error { <-ctx.Done(); return ctx.Err() }))
		if connect.CodeOf(err) != connect.CodeDeadlineExceeded || outcomes(t, gate, 1) != [3]int64{0, 1, 0} || gate.Stats().TimedOut != 1 {
			t.Errorf("got %v, and %+v", err, gate.Stats().Counts)
		}
	})
}

func TestAHandlersErrorTellsAStrangerNoName(t *testing.T) {
	inEveryWay(t, func(t *testing.T, w way) {
		open, down := newGuard(t, outbound.Config{Name: "secret-vault"}), newGuard(t, outbound.Config{Name: "secret-ledger"})
		_ = open.Force(breaker.Open)
		refuse := func(context.Context) error { return errors.New("dial secret.internal: refused") }
		for want, call := range map[string]func(context.Context) error{
			"unavailable: the circuit breaker is open [open|] 5000":                func(ctx context.Context) error { return open.Do(ctx, refuse) },
			"unavailable: the circuit breaker is open [open|safe] 5000":            func(ctx context.Context) error { return seawall.NotStarted(open.Do(ctx, refuse)) },
			"unavailable: a service that this one needs has failed [failed|no] -1": func(ctx context.Context) error { return down.Do(ctx, refuse) },
		} {
			gate := must(inbound.New(inbound.Config{Name: "secret-gate"}))
			err := w.call(t.Context(), client(t, nil), serve(t, gate, func(ctx context.Context, _ func()) error {
				return seawallhttp.RPCError(ctx, call(ctx), connect.NewError)
			}))
			failure, _ := errors.AsType[*connect.Error](err)
			if got := said(err) + " " + meta(err, "Grpc-Retry-Pushback-Ms"); got != want || strings.Contains(fmt.Sprint(failure.Meta()), "secret") || outcomes(t, gate, 1) != [3]int64{0, 1, 0} {
				t.Errorf("got %s with %v, want %s", got, failure.Meta(), want)
			}
		}
	})
}

func TestOneLayerRetries(t *testing.T) {
	inEveryWay(t, func(t *testing.T, w way) {
		idempotent, back := seawallhttp.Idempotent("/shop.Cart/"), serve(t, nil, failWith(connect.CodeUnavailable))
		toBack := client(t, newGuard(t, outbound.Config{}), idempotent)
		front := serve(t, must(inbound.New(inbound.Config{})), func(ctx context.Context, _ func()) error { return w.call(ctx, toBack, back) })
		if err := w.call(t.Context(), client(t, newGuard(t, outbound.Config{}), idempotent), front); err == nil || front.ran.Load() != 1 || back.ran.Load() != 3 {
			t.Errorf("got %v, after %d runs in front and %d behind", err, front.ran.Load(), back.ran.Load())
		}
	})
}

func TestAKeyedCallRunsOnceWithoutItsCallersDeadline(t *testing.T) {
	inEveryWay(t, func(t *testing.T, w way) {
		for name, c := range map[string]struct {
			err  func(context.Context) error
			runs int64
		}{
			"a success": {func(context.Context) error { return nil }, 1},
			"a failure": {func(ctx context.Context) error { return failWith(connect.CodeInternal)(ctx, nil) }, 1},
			"no effect": {func(ctx context.Context) error {
				return seawallhttp.RPCError(ctx, seawall.NotStarted(errors.New("busy")), connect.NewError)
			}, 2},
		} {
			var hurried atomic.Bool
			gate := must(inbound.New(inbound.Config{Timeout: time.Hour, Idempotency: &idempotency.Config{Required: true}}))
			s, plain := serve(t, gate, func(ctx context.Context, _ func()) error {
				end, _ := ctx.Deadline()
				hurried.Store(time.Until(end) < time.Minute)
				return c.err(ctx)
			}), client(t, nil)
			ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
			defer cancel()
			first := w.call(ctx, plain, s, "Idempotency-Key", "k")
			second := w.call(ctx, plain, s, "Idempotency-Key", "k")
			if (first == nil) != (name == "a success") || fmt.Sprint(first) != fmt.Sprint(second) || s.ran.Load() != c.runs || hurried.Load() {
				t.Errorf("%s: got %v and %v, with %d runs; hurried: %v", name, first, second, s.ran.Load(), hurried.Load())
			}
			if got := said(w.call(ctx, plain, s)); got != "invalid_argument: this request needs an Idempotency-Key header [key_missing|]" {
				t.Errorf("with no key: %s", got)
			}
		}
	})
}

func dial(t *testing.T, s *shop, options ...grpc.DialOption) *grpc.ClientConn {
	conn := must(grpc.NewClient("passthrough:///"+s.Listener.Addr().String(), append(options, grpc.WithNoProxy(), grpc.WithTransportCredentials(insecure.NewCredentials()))...))
	t.Cleanup(func() { conn.Close() })
	return conn
}

func TestGRPCsOwnRetryPolicyObeysARefusal(t *testing.T) {
	gate := must(inbound.New(inbound.Config{RateLimit: ratelimit.Config{Rate: ratelimit.Per(1, 200*time.Millisecond)}}))
	// The backoff is so long that only a pushback brings a retry.
	conn := dial(t, serve(t, gate, succeed), grpc.WithDefaultServiceConfig(`{"methodConfig": [{"name": [{"service": "shop.Cart"}], "retryPolicy": {
		"maxAttempts": 5, "initialBackoff": "3600s", "maxBackoff": "3600s", "backoffMultiplier": 1, "retryableStatusCodes": ["RESOURCE_EXHAUSTED"]}}]}`))
	ctx, cancel := context.WithTimeout(t.Context(), 20*time.Second)
	defer cancel()
	for gate.Stats().Refused.RateLimited == 0 {
		if err := conn.Invoke(ctx, get, wrapperspb.String("order"), new(text)); err != nil {
			t.Fatal(err)
		}
	}
}

func TestAServerOfGRPCGoIsJudgedBehindAGate(t *testing.T) {
	server := grpc.NewServer(grpc.UnknownServiceHandler(func(_ any, stream grpc.ServerStream) error {
		stream.SetTrailer(metadata.Pairs("seawall-retry", "safe")) // as if copied from another server
		return status.Error(codes.Unavailable, "no luck")
	}))
	gate := must(inbound.New(inbound.Config{}))
	var trailer metadata.MD
	err := dial(t, new(shop).start(t, seawallhttp.Handler(gate, server))).Invoke(t.Context(), get, wrapperspb.String("order"), new(text), grpc.Trailer(&trailer))
	if status.Code(err) != codes.Unavailable || outcomes(t, gate, 1) != [3]int64{0, 1, 0} || trailer["seawall-retry"] != nil {
		t.Errorf("got %v with %v, and %+v", err, trailer, gate.Stats().Counts)
	}
}
