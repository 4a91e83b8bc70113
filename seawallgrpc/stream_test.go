package seawallgrpc_test

import (
	"context"
	"errors"
	"io"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"
	"google.golang.org/protobuf/types/known/wrapperspb"

	"github.com/seawall-go/seawall"
	"github.com/seawall-go/seawall/breaker"
	"github.com/seawall-go/seawall/bulkhead"
	"github.com/seawall-go/seawall/inbound"
	"github.com/seawall-go/seawall/outbound"
	"github.com/seawall-go/seawall/shed"
	"github.com/seawall-go/seawall/timeout"
)

// obeys does what each message says, and answers the client's close with a last message.
var obeys = cart{unary: echo, stream: func(s grpc.ServerStream) error {
	for {
		var order text
		switch err := s.RecvMsg(&order); {
		case errors.Is(err, io.EOF):
			return s.SendMsg(wrapperspb.String("bye"))
		case err != nil:
			return err
		}
		switch order.Value {
		case "fail":
			return status.Error(codes.DataLoss, "no luck")
		case "decline":
			return status.Error(codes.NotFound, "no cart")
		case "panic":
			panic("oops")
		case "flood":
			for s.SendMsg(wrapperspb.String(strings.Repeat("x", 1<<16))) == nil {
			}
			return nil
		case "echo":
			if err := s.SendMsg(&order); err != nil {
				return err
			}
		}
	}
}}

// say sends an order. What became of it is for RecvMsg to tell.
func say(s grpc.ClientStream, order string) { _ = s.SendMsg(wrapperspb.String(order)) }

// drain reads a stream to its end, which is nil if it is a good one.
func drain(s grpc.ClientStream) error {
	for {
		if err := s.RecvMsg(new(text)); errors.Is(err, io.EOF) {
			return nil
		} else if err != nil {
			return err
		}
	}
}

func outcomes(c seawall.Counts) seawall.Counts {
	return seawall.Counts{Succeeded: c.Succeeded, Failed: c.Failed, Ignored: c.Ignored}
}

func TestAStreamHoldsItsPlaceUntilItEndsHoweverItEnds(t *testing.T) {
	type parts struct {
		grpc.ClientStream
		cancel func()
		conn   *grpc.ClientConn
		server *server
	}
	order := func(order string) func(parts) error {
		return func(p parts) error { say(p, order); return drain(p) }
	}
	for name, c := range map[string]struct {
		method      string
		end         func(parts) error
		code        codes.Code
		guard, gate seawall.Counts
	}{
		"both sides close":       {chat, func(p parts) error { check(p.CloseSend()); return drain(p) }, codes.OK, succeeded, succeeded},
		"the server's EOF":       {watch, order("nothing"), codes.OK, succeeded, succeeded},
		"an upload's only reply": {upload, func(p parts) error { say(p, "a"); check(p.CloseSend()); return p.RecvMsg(new(text)) }, codes.OK, succeeded, succeeded},
		"an upload fails":        {upload, order("fail"), codes.DataLoss, failed, failed},
		"an error":               {chat, func(p parts) error { say(p, "echo"); return order("fail")(p) }, codes.DataLoss, failed, failed},
		"an error, by Header":    {chat, func(p parts) error { say(p, "fail"); must(p.Header()); return drain(p) }, codes.DataLoss, failed, failed},
		"an answer":              {chat, order("decline"), codes.NotFound, succeeded, succeeded},
		"a panic":                {chat, order("panic"), codes.Internal, failed, failed},
		"cancelled":              {chat, func(p parts) error { p.cancel(); return drain(p) }, codes.Canceled, ignored, ignored},
		"cancelled, never read":  {chat, func(p parts) error { p.cancel(); return nil }, codes.OK, ignored, ignored},
		"closed, never read":     {chat, func(p parts) error { return p.conn.Close() }, codes.OK, ignored, ignored},
		"a malformed message":    {chat, func(p parts) error { return p.SendMsg(wrapperspb.String("\xff")) }, codes.Internal, ignored, ignored},
		"the connection is cut":  {chat, func(p parts) error { p.server.cut(); return drain(p) }, codes.Unavailable, failed, ignored},
	} {
		t.Run(name, func(t *testing.T) {
			guard, gate := newGuard(t, outbound.Config{}), newGate(t, defaults)
			ctx, cancel := context.WithCancel(t.Context())
			defer cancel()
			p := parts{cancel: cancel, server: gated(t, gate, obeys)}
			p.conn = guarded(t, guard, p.server)
			var finishes atomic.Int64
			p.ClientStream = must(open(ctx, p.conn, c.method, grpc.OnFinish(func(error) { finishes.Add(1) })))
			eventually(t, "the stream arrived", func() bool { return p.server.ran.Load() == 1 })
			if out, in := guard.Stats(), gate.Stats(); out.Streams != 1 || in.Streams != 1 || out.Bulkhead.InFlight+in.Shed.InFlight != 0 {
				t.Errorf("while it is open: %+v and %+v", out, in)
			}
			if err := c.end(p); status.Code(err) != c.code || err != nil && (seawall.OutcomeOf(err) == seawall.Success) != (c.guard == succeeded) {
				t.Errorf("it ended with %v", err)
			}
			eventually(t, "both ends saw the end", func() bool { return finishes.Load() > 0 && outcomes(gate.Stats().Counts) != seawall.Counts{} })
			if out, in := guard.Stats(), gate.Stats(); out.Streams+in.Streams != 0 || out.Counts != c.guard || in.Counts != c.gate || finishes.Load() != 1 {
				t.Errorf("after %d finishes:\n%+v\n%+v", finishes.Load(), out, in)
			}
		})
	}
}

func TestAStreamThatIsNeverReadEndsAtTheGuardsReadTimeout(t *testing.T) {
	t.Parallel()
	guard := newGuard(t, outbound.Config{Timeout: timeout.Config{Read: roomy}})
	s := must(open(t.Context(), guarded(t, guard, gated(t, newGate(t, defaults), obeys)), watch))
	say(s, "nothing")
	eventually(t, "the stream ended", func() bool { return guard.Stats().Ignored == 1 })
	if stats := guard.Stats(); stats.Streams != 0 || stats.Breaker.Failures != 0 {
		t.Errorf("%+v", stats)
	}
}

func TestASilentServerIsAFailure(t *testing.T) {
	t.Parallel()
	guard := newGuard(t, outbound.Config{Timeout: timeout.Config{Read: roomy}})
	err := drain(must(open(t.Context(), guarded(t, guard, serve(t, hangs)), chat)))
	timedOut, _ := errors.AsType[*seawall.TimeoutError](err)
	if status.Code(err) != codes.DeadlineExceeded || timedOut == nil || timedOut.Kind != seawall.ReadTimeout || guard.Stats().Counts != (seawall.Counts{Failed: 1, TimedOut: 1}) {
		t.Errorf("%v, with %+v", err, guard.Stats().Counts)
	}
}

func TestTheGateFreesAHandlerThatIsStuckOnASilentClient(t *testing.T) {
	for name, order := range map[string]string{"in RecvMsg": "nothing", "in SendMsg": "flood"} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			gate := newGate(t, inbound.Config{ReadTimeout: short})
			s := must(open(t.Context(), dial(t, gated(t, gate, obeys).address()), chat))
			say(s, order)
			eventually(t, "the handler returned", func() bool { return gate.Stats().TimedOut == 1 && gate.Stats().Streams == 0 })
			if err := drain(s); status.Code(err) != codes.DeadlineExceeded || (result{trailer: s.Trailer()}).last("seawall-reason") != "timed_out" {
				t.Errorf("%v, with %v", err, s.Trailer())
			}
		})
	}
}

func TestALivelyStreamOutlastsEveryFixedLimit(t *testing.T) {
	t.Parallel()
	guard := newGuard(t, outbound.Config{Timeout: timeout.Config{Attempt: roomy, Total: roomy, Read: 2 * roomy}})
	gate := newGate(t, inbound.Config{Timeout: roomy, ReadTimeout: 2 * roomy})
	s := must(open(t.Context(), guarded(t, guard, gated(t, gate, obeys)), chat))
	for start := time.Now(); time.Since(start) < 3*roomy; time.Sleep(20 * ms) {
		say(s, "echo")
		if err := s.RecvMsg(new(text)); err != nil {
			t.Fatalf("%v after %v", err, time.Since(start))
		}
	}
	check(s.CloseSend())
	if err := drain(s); err != nil || guard.Stats().Latency != (seawall.Latency{}) || gate.Stats().Latency != (seawall.Latency{}) {
		t.Errorf("%v, with the latencies %+v and %+v", err, guard.Stats().Latency, gate.Stats().Latency)
	}
}

func TestTheCallersDeadlineEndsAStream(t *testing.T) {
	t.Parallel()
	err := drain(must(open(within(t, roomy), guarded(t, newGuard(t, outbound.Config{}), gated(t, newGate(t, defaults), hangs)), chat)))
	if status.Code(err) != codes.DeadlineExceeded || !errors.Is(err, context.DeadlineExceeded) {
		t.Error(err)
	}
}

func TestStreamsOverTheCapAreRefusedAndCallsAreNot(t *testing.T) {
	guard := newGuard(t, outbound.Config{MaxStreams: 1, Bulkhead: bulkhead.Config{Limit: 1}})
	s := gated(t, newGate(t, inbound.Config{MaxStreams: 1, Shed: shed.Config{Limit: 1}}), obeys)
	conn := guarded(t, guard, s)
	must(open(t.Context(), conn, chat))
	eventually(t, "the stream arrived", func() bool { return s.ran.Load() == 1 })

	if _, err := open(t.Context(), conn, chat); !errors.Is(err, seawall.ErrFull) || status.Code(err) != codes.Unavailable {
		t.Errorf("at the guard: %v", err)
	}
	plain := must(open(t.Context(), dial(t, s.address()), chat))
	isRefusal(t, result{err: drain(plain), header: must(plain.Header()), trailer: plain.Trailer()}, codes.Unavailable, "full")
	other := newGuard(t, outbound.Config{})
	if err := drain(must(open(t.Context(), guarded(t, other, s), chat))); status.Code(err) != codes.Unavailable || !seawall.NeverRan(err) || other.Stats().Counts != ignored {
		t.Errorf("at the gate: %v, with %+v", err, other.Stats().Counts)
	}
	if got := call(t.Context(), conn, get, "it"); got.reply != "got it" {
		t.Errorf("%+v", got)
	}
}

func TestAStreamIsTriedAgainOnlyWhileItCannotBeOpened(t *testing.T) {
	guard := newGuard(t, outbound.Config{})
	_, err := open(t.Context(), dial(t, deadAddress(t), guarding(guard)...), chat)
	if status.Code(err) != codes.Unavailable || !seawall.NeverRan(err) || guard.Stats().Retry.Retried != 2 {
		t.Errorf("%v, with %+v", err, guard.Stats().Retry)
	}
	s := serve(t, answers(nil, codes.Unavailable))
	if err := drain(must(open(t.Context(), guarded(t, guard, s), chat))); seawall.NeverRan(err) || s.ran.Load() != 1 {
		t.Errorf("%v after %d runs", err, s.ran.Load())
	}
}

func TestStreamsThatFailOpenTheBreakerAndAFirstMessageClosesIt(t *testing.T) {
	guard := newGuard(t, outbound.Config{Breaker: breaker.Config{Consecutive: 3, Cooldown: short, Probes: 1}})
	conn := guarded(t, guard, serve(t, obeys))
	for range 3 {
		s := must(open(t.Context(), conn, chat))
		say(s, "fail")
		_ = drain(s)
	}
	if stats := guard.Stats().Breaker; stats.Opened != 1 {
		t.Fatalf("%+v", stats)
	}
	var probe grpc.ClientStream
	eventually(t, "a probe was admitted", func() bool { probe, _ = open(t.Context(), conn, chat); return probe != nil })
	say(probe, "echo")
	check(probe.RecvMsg(new(text)))
	if stats := guard.Stats(); stats.Breaker.State != breaker.Closed || stats.Streams != 1 {
		t.Errorf("%+v", stats)
	}
}

func TestAStreamEndsBehindAnInterceptorThatDropsOptions(t *testing.T) {
	guard := newGuard(t, outbound.Config{})
	conn := dial(t, serve(t, obeys).address(), append(guarding(guard), grpc.WithChainStreamInterceptor(
		func(ctx context.Context, desc *grpc.StreamDesc, conn *grpc.ClientConn, method string, next grpc.Streamer, _ ...grpc.CallOption) (grpc.ClientStream, error) {
			return next(ctx, desc, conn, method)
		}))...)
	read := must(open(t.Context(), conn, watch))
	say(read, "nothing")
	check(drain(read))
	ctx, cancel := context.WithCancel(t.Context())
	must(open(ctx, conn, watch))
	cancel()
	eventually(t, "both streams ended", func() bool { return guard.Stats().Counts == seawall.Counts{Succeeded: 1, Ignored: 1} })
}

func TestEndingsThatRaceCountOnce(t *testing.T) {
	const count = 300
	guard := newGuard(t, outbound.Config{Breaker: breaker.Config{Off: true}})
	conn := guarded(t, guard, gated(t, newGate(t, inbound.Config{ReadTimeout: ms}), obeys))
	var all sync.WaitGroup
	for i := range count {
		ctx, cancel := context.WithCancel(t.Context())
		all.Go(func() {
			time.Sleep(time.Duration(i%30) * 100 * time.Microsecond)
			cancel()
		})
		if s, err := open(ctx, conn, chat); err == nil {
			all.Go(func() { say(s, "echo"); say(s, []string{"fail", "panic", "nothing"}[i%3]) })
			all.Go(func() { _ = drain(s) })
		}
	}
	all.Wait()
	if stats := guard.Stats(); stats.Succeeded+stats.Failed+stats.Ignored != count || stats.Streams != 0 {
		t.Errorf("%+v", stats)
	}
}
