package proxy

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/credentials/insecure"
	"google.golang.org/grpc/health"
	healthpb "google.golang.org/grpc/health/grpc_health_v1"
	"google.golang.org/grpc/metadata"
	"google.golang.org/grpc/status"
	"google.golang.org/protobuf/types/known/wrapperspb"
)

const cartGet, cartPay = "/shop.Cart/Get", "/shop.Cart/Pay"

// A cart is a server of grpc-go, whose every method has one handler.
type cart struct {
	*grpc.Server
	url    string
	health *health.Server
	ran    atomic.Int64
}

func serveCart(t *testing.T, handle func(grpc.ServerStream) error) *cart {
	socket, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	c := &cart{url: "h2c://" + socket.Addr().String(), health: health.NewServer()}
	c.Server = grpc.NewServer(grpc.UnknownServiceHandler(func(_ any, s grpc.ServerStream) error {
		c.ran.Add(1)
		return handle(s)
	}))
	healthpb.RegisterHealthServer(c, c.health)
	go func() { _ = c.Serve(socket) }() // It fails only if the test has ended already.
	t.Cleanup(c.Stop)
	return c
}

// echoes sends back each message, until the client has no more.
func echoes(s grpc.ServerStream) error {
	for {
		var m wrapperspb.StringValue
		if err := s.RecvMsg(&m); errors.Is(err, io.EOF) {
			return nil
		} else if err != nil {
			return err
		}
		if err := s.SendMsg(&m); err != nil {
			return err
		}
	}
}

// endsWith fails each call. If late, the status comes after the headers.
func endsWith(code codes.Code, late bool) func(grpc.ServerStream) error {
	return func(s grpc.ServerStream) error {
		if late {
			_ = s.SendHeader(nil)
		}
		return status.Error(code, "no luck")
	}
}

type caller struct {
	*grpc.ClientConn
	t *testing.T
}

func (r *rig) caller(options ...grpc.DialOption) caller {
	conn, err := grpc.NewClient("passthrough:///"+r.listeners[0].address(), append(options, grpc.WithNoProxy(), grpc.WithTransportCredentials(insecure.NewCredentials()))...)
	if err != nil {
		r.t.Fatal(err)
	}
	r.t.Cleanup(func() { conn.Close() })
	return caller{conn, r.t}
}

// call returns the reply, or the status with what Seawall has added to it.
func (c caller) call(ctx context.Context, method string) string {
	var reply wrapperspb.StringValue
	var trailer metadata.MD
	if err := c.Invoke(ctx, method, wrapperspb.String("order"), &reply, grpc.Trailer(&trailer)); err != nil {
		return fmt.Sprint(status.Code(err), trailer["seawall-reason"], trailer["seawall-retry"])
	}
	return reply.Value
}

func (c caller) want(method, want string) {
	c.t.Helper()
	if got := c.call(c.t.Context(), method); got != want {
		c.t.Errorf("%s got %s, want %s", method, got, want)
	}
}

// chat opens a stream, and has one message echoed.
func (c caller) chat() (grpc.ClientStream, error) {
	ctx, cancel := context.WithTimeout(c.t.Context(), time.Minute)
	c.t.Cleanup(cancel)
	s, err := c.NewStream(ctx, &grpc.StreamDesc{ClientStreams: true, ServerStreams: true}, "/shop.Cart/Chat")
	if err != nil {
		return nil, err
	}
	return s, exchangeOn(s)
}

func exchangeOn(s grpc.ClientStream) error {
	_ = s.SendMsg(wrapperspb.String("hello")) // RecvMsg has the cause.
	return s.RecvMsg(new(wrapperspb.StringValue))
}

func TestAGRPCCallIsJudgedByItsStatus(t *testing.T) {
	for _, late := range []bool{false, true} {
		for code, fails := range map[codes.Code]bool{codes.Unavailable: true, codes.NotFound: false} {
			one, other := serveCart(t, endsWith(code, late)), serveCart(t, endsWith(code, late))
			r := start(t, "proxy: [{listen: 0, to: [%q, %q], grpc: {idempotent: /shop.Cart/}}]", one.url, other.url)
			c := r.caller()
			for range 40 {
				c.want(cartGet, code.String()+" [] []")
			}
			await(t, "the calls to finish", func() bool { return r.gate().Failed+r.gate().Succeeded == 40 })
			gate, guard, aside := r.gate(), r.guard(), r.upstream(0).Aside() || r.upstream(1).Aside()
			if (gate.Failed == 40) != fails || (guard.Succeeded == 0) != fails || aside != fails || guard.Breaker.Opened != 0 || one.ran.Load()+other.ran.Load() != 40 {
				t.Errorf("%v, late: %v; the gate has %+v, and the guard %+v; aside: %v", code, late, gate.Counts, guard.Counts, aside)
			}
		}
	}
}

func TestTheCallsOfOneGRPCConnectionAreSpreadOverTheUpstreams(t *testing.T) {
	one, other := serveCart(t, echoes), serveCart(t, echoes)
	c := start(t, "proxy: [{listen: 0, to: [%q, %q]}]", one.url, other.url).caller()
	for range 10 {
		if _, err := c.chat(); err != nil {
			t.Fatal(err)
		}
	}
	if one.ran.Load() != 5 || other.ran.Load() != 5 {
		t.Errorf("they have %d and %d", one.ran.Load(), other.ran.Load())
	}
}

func TestTheProxyRefusesAGRPCCallWithACodeAndAPushback(t *testing.T) {
	const policy = "inbound: {api: {rate_limit: {rate: %s, burst: 1}, routes: [{match: /shop.Cart/Pay, exempt: true}]}}\nproxy: [{listen: 0, to: %q, inbound: api}]"
	upstream := serveCart(t, echoes)
	c := start(t, policy, "1/h", upstream.url).caller()
	c.want(cartGet, "order")
	c.want(cartGet, "ResourceExhausted [rate_limited] [safe]")

	// The backoff is so long that only a pushback brings a retry.
	r := start(t, policy, "5/s", upstream.url)
	c = r.caller(grpc.WithDefaultServiceConfig(`{"methodConfig": [{"name": [{"service": "shop.Cart"}], "retryPolicy": {
		"maxAttempts": 5, "initialBackoff": "3600s", "maxBackoff": "3600s", "backoffMultiplier": 1, "retryableStatusCodes": ["RESOURCE_EXHAUSTED"]}}]}`))
	for r.gate().Refused.RateLimited == 0 && !t.Failed() {
		c.want(cartGet, "order")
	}

	c = start(t, policy, "1/h", strings.Replace(dead(t), "http", "h2c", 1)).caller()
	c.want(cartGet, "Unavailable [failed] [no]")
	c.want(cartPay, "Unavailable [failed] []")

	r = start(t, "inbound: {api: {timeout: 1s}}\nproxy: [{listen: 0, to: %q, inbound: api}]", serveCart(t, func(s grpc.ServerStream) error { <-s.Context().Done(); return nil }).url)
	r.caller().want(cartGet, "DeadlineExceeded [timed_out] []")
}

func TestAnUpstreamGetsWhatIsLeftOfAGRPCDeadline(t *testing.T) {
	left := make(chan time.Duration, 2)
	var refused atomic.Bool
	upstream := serveCart(t, func(s grpc.ServerStream) error {
		if end, ok := s.Context().Deadline(); ok {
			left <- time.Until(end)
		} else {
			left <- 0
		}
		if method, _ := grpc.Method(s.Context()); method == "/shop.Cart/Busy" && !refused.Swap(true) {
			s.SetTrailer(metadata.Pairs("seawall-retry", "safe", "grpc-retry-pushback-ms", "300"))
			return status.Error(codes.Unavailable, "busy")
		}
		return echoes(s)
	})
	const policy = "dry_run: %v\ninbound: {api: {timeout: 1h}}\nproxy: [{listen: 0, to: %q, inbound: api, grpc: {unary: /shop.Cart/Get}}]"
	c, dry := start(t, policy, false, upstream.url).caller(), start(t, policy, true, upstream.url).caller()
	within := func(limit time.Duration) context.Context {
		if limit == 0 {
			return t.Context()
		}
		ctx, cancel := context.WithTimeout(t.Context(), limit)
		t.Cleanup(cancel)
		return ctx
	}
	for _, step := range []struct {
		caller        caller
		method        string
		callers, want time.Duration
	}{
		{c, cartGet, 0, time.Hour}, {c, cartGet, 9 * time.Hour, time.Hour}, {c, cartGet, 20 * time.Minute, 20 * time.Minute},
		{c, cartPay, 0, 0}, {c, cartPay, 9 * time.Hour, 9 * time.Hour}, {dry, cartGet, 9 * time.Hour, 9 * time.Hour},
	} {
		if got := step.caller.call(within(step.callers), step.method); got != "order" {
			t.Fatal(got)
		}
		if got := (<-left).Round(10 * time.Minute); got != step.want {
			t.Errorf("%s within %v: the upstream had %v", step.method, step.callers, got)
		}
	}
	if got := c.call(within(9*time.Hour), "/shop.Cart/Busy"); got != "order" {
		t.Fatal(got)
	}
	if _, second := <-left, <-left; second > 9*time.Hour-290*time.Millisecond {
		t.Errorf("after a wait of 300ms, the retry had %v", second)
	}
}

func TestAGRPCCallThatWasCutOffIsRepeatedOnlyIfItIsDeclaredIdempotent(t *testing.T) {
	for method, want := range map[string]string{cartGet: "order", cartPay: "Unavailable [failed] []"} {
		var carts [2]atomic.Pointer[cart]
		var died atomic.Bool
		for i := range carts {
			carts[i].Store(serveCart(t, func(s grpc.ServerStream) error {
				if died.Swap(true) {
					return echoes(s)
				}
				go carts[i].Load().Stop()
				<-s.Context().Done()
				return nil
			}))
		}
		one, other := carts[0].Load(), carts[1].Load()
		start(t, "proxy: [{listen: 0, to: [%q, %q], grpc: {idempotent: /shop.Cart/Get}}]", one.url, other.url).caller().want(method, want)
		if ran := one.ran.Load() + other.ran.Load(); (ran == 2) != (method == cartGet) {
			t.Errorf("%s ran %d times", method, ran)
		}
	}
}

func TestAGRPCStreamThatIsRefusedAsSafeIsOpenedAgain(t *testing.T) {
	for _, late := range []bool{false, true} {
		var refused atomic.Bool
		upstream := serveCart(t, func(s grpc.ServerStream) error {
			if refused.Swap(true) {
				return echoes(s)
			}
			_ = s.RecvMsg(new(wrapperspb.StringValue)) // The proxy now waits for the client's next message.
			if s.SetTrailer(metadata.Pairs("seawall-retry", "safe")); late {
				_ = s.SetHeader(metadata.Pairs("seawall-retry", "safe"))
			}
			return status.Error(codes.Unavailable, "busy")
		})
		s, err := start(t, "proxy: [{listen: 0, to: %q}]", upstream.url).caller().chat()
		if err = errors.Join(err, exchangeOn(s), exchangeOn(s)); err != nil || upstream.ran.Load() != 2 {
			t.Errorf("late: %v; got %v after %d runs", late, err, upstream.ran.Load())
		}
	}
}

func TestAGRPCStreamHoldsNoSlotOutlastsTheTimeoutAndEndsAsUnavailable(t *testing.T) {
	more := make(chan struct{})
	upstream := serveCart(t, func(s grpc.ServerStream) error {
		for err := s.RecvMsg(new(wrapperspb.StringValue)); err == nil; {
			err = s.SendMsg(wrapperspb.String("news"))
			select {
			case <-more:
			case <-s.Context().Done():
				return nil
			}
		}
		return nil
	})
	r := start(t, "inbound: {api: {timeout: 1s}}\nproxy: [{listen: 0, to: %q, inbound: api}]", upstream.url)
	ctx, cancel := context.WithTimeout(t.Context(), time.Hour)
	defer cancel()
	s, err := r.caller().NewStream(ctx, &grpc.StreamDesc{ServerStreams: true}, "/shop.Cart/Watch")
	if err != nil || exchangeOn(s) != nil {
		t.Fatalf("the stream did not open: %v", err)
	}
	await(t, "it to become a stream", func() bool { return r.gate().Streams == 1 && r.guard().Streams == 1 })
	if held := r.gate().Shed.InFlight + r.guard().Bulkhead.InFlight; held != 0 {
		t.Errorf("it holds %d slots", held)
	}
	time.Sleep(1200 * time.Millisecond)
	more <- struct{}{}
	if err := s.RecvMsg(new(wrapperspb.StringValue)); err != nil {
		t.Fatalf("after the timeout: %v", err)
	}
	upstream.Stop()
	if err := s.RecvMsg(new(wrapperspb.StringValue)); status.Code(err) != codes.Unavailable {
		t.Errorf("when the upstream died: %v", err)
	}
	await(t, "the stream to fail", func() bool { return r.gate().Failed == 1 && r.gate().Streams+r.guard().Streams == 0 })
}

func TestAKeyedGRPCCallRunsOnceBehindTheProxy(t *testing.T) {
	for want, handle := range map[string]func(grpc.ServerStream) error{"order": echoes, "NotFound [] []": endsWith(codes.NotFound, false), "Aborted [] []": endsWith(codes.Aborted, true)} {
		upstream := serveCart(t, handle)
		c := start(t, "inbound: {api: {idempotency: {}}}\nproxy: [{listen: 0, to: %q, inbound: api}]", upstream.url).caller()
		for range 2 {
			if got := c.call(metadata.AppendToOutgoingContext(t.Context(), "idempotency-key", "k"), cartPay); got != want || upstream.ran.Load() != 1 {
				t.Errorf("got %s after %d runs, want %s", got, upstream.ran.Load(), want)
			}
		}
	}
}

func TestUpstreamsAreCheckedWithGRPCsHealthProtocol(t *testing.T) {
	well, sick := serveCart(t, echoes), serveCart(t, echoes)
	well.health.SetServingStatus("shop.Cart", healthpb.HealthCheckResponse_SERVING)
	r := start(t, "proxy: [{listen: 0, to: [%q, %q], health: {grpc: true, service: shop.Cart, period: 300ms, timeout: 200ms, down_after: 1, up_after: 1}}]", well.url, sick.url)
	pool := r.listeners[0].backends()[0].pool
	passes := func(i int) bool { return pool.balancer.Passes(&r.upstream(i).Upstream) }
	wantCause := func(want string) {
		t.Helper()
		if err := pool.check(t.Context(), sick.url); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("the check gave %v, want %s", err, want)
		}
	}
	wantCause("the status not_found")
	sick.health.SetServingStatus("shop.Cart", healthpb.HealthCheckResponse_SERVING)
	await(t, "both to pass", func() bool { return passes(0) && passes(1) })
	sick.health.SetServingStatus("shop.Cart", healthpb.HealthCheckResponse_NOT_SERVING)
	wantCause("it is not serving")
	await(t, "one to pass", func() bool { return passes(0) && !passes(1) })
}

func TestARefusalOfACallTooLargeToRepeatKeepsItsPushback(t *testing.T) {
	upstream := serveCart(t, func(s grpc.ServerStream) error {
		_ = s.RecvMsg(new(wrapperspb.StringValue))
		s.SetTrailer(metadata.Pairs("seawall-retry", "safe", "grpc-retry-pushback-ms", "20"))
		return status.Error(codes.ResourceExhausted, "busy")
	})
	r := start(t, "proxy: [{listen: 0, to: %q, replay_bytes: 1KiB}]", upstream.url)
	var trailer metadata.MD
	err := r.caller().Invoke(t.Context(), cartPay, wrapperspb.String(strings.Repeat("x", 2000)), new(wrapperspb.StringValue), grpc.Trailer(&trailer))
	if got := fmt.Sprint(status.Code(err), trailer["grpc-retry-pushback-ms"], trailer["seawall-retry"]); got != "ResourceExhausted [20] []" || r.guard().Retry.Retried != 0 {
		t.Errorf("got %s, with %+v", got, r.guard().Retry)
	}
}
