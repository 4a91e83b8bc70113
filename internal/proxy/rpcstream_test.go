package proxy

import (
	"context"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"
	"google.golang.org/protobuf/types/known/wrapperspb"
)

// speaksOnce sends one message, and then keeps the stream open without reading.
func speaksOnce(s grpc.ServerStream) error {
	err := s.SendMsg(wrapperspb.String("news"))
	<-s.Context().Done()
	return err
}

// watch opens a server's stream, and waits for its first message.
func (c caller) watch() grpc.ClientStream {
	c.t.Helper()
	s, err := c.NewStream(c.t.Context(), &grpc.StreamDesc{ServerStreams: true}, "/shop.Cart/Watch")
	if err == nil {
		err = exchangeOn(s)
	}
	if err != nil {
		c.t.Fatal(err)
	}
	return s
}

// endOf waits for a stream's status.
func endOf(s grpc.ClientStream) string {
	code := status.Code(s.RecvMsg(new(wrapperspb.StringValue)))
	return code.String() + " " + strings.Join(append(s.Trailer()["seawall-reason"], s.Trailer()["seawall-retry"]...), ",")
}

func TestOneGRPCConnectionCarriesHundredsOfStreams(t *testing.T) {
	t.Parallel()
	const policy = "inbound: {api: {shed: off}}\noutbound: {app: {bulkhead: off}}\nproxy: [{listen: 0, to: %q, inbound: api, outbound: app}]"
	c := start(t, policy, serveCart(t, echoes).url).caller()
	for i := range 300 {
		if _, err := c.chat(); err != nil {
			t.Fatalf("stream %d: %v", i+1, err)
		}
	}
}

func TestStreamsThatTheirUpstreamDoesNotReadHoldUpNoOtherCall(t *testing.T) {
	t.Parallel()
	upstream := serveCart(t, func(s grpc.ServerStream) error {
		if method, _ := grpc.Method(s.Context()); method == cartGet {
			return echoes(s)
		}
		return speaksOnce(s)
	})
	c := start(t, "proxy: [{listen: 0, to: %q}]", upstream.url).caller()
	large := wrapperspb.String(strings.Repeat("x", 2<<20))
	for range 4 {
		s, err := c.chat()
		if err == nil {
			err = s.SendMsg(large)
		}
		if err != nil {
			t.Fatal(err)
		}
	}
	// The client takes its streams in turn, so the others have sent all that they may before this one ends.
	ctx, cancel := context.WithTimeout(t.Context(), 30*time.Second)
	defer cancel()
	if err := c.Invoke(ctx, cartGet, large, new(wrapperspb.StringValue)); err != nil {
		t.Error(err)
	}
}

func TestAStreamThatItsUpstreamDoesNotReadEndsWithItsClientOrItsTime(t *testing.T) {
	t.Parallel()
	upstream := serveCart(t, speaksOnce)
	for read, leaves := range map[string]bool{"1h": true, "1s": false} {
		r := start(t, "outbound: {app: {timeout: {read: %s}}}\nproxy: [{listen: 0, to: %q, outbound: app}]", read, upstream.url)
		c := r.caller()
		s, err := c.chat()
		if err == nil {
			err = s.SendMsg(wrapperspb.String(strings.Repeat("x", 2<<20)))
		}
		if err != nil {
			t.Fatal(err)
		}
		await(t, "it to become a stream", func() bool { return r.guard().Streams+int(r.guard().TimedOut) > 0 })
		if leaves {
			c.Close()
		} else if got := endOf(s); got != "DeadlineExceeded timed_out" {
			t.Errorf("the stream ended with %s", got)
		}
		await(t, "its permits to come back", func() bool { return r.gate().Streams+r.guard().Streams == 0 && r.upstream(0).Load() == 0 })
	}
}

func TestAGRPCStreamBeyondTheMostEndsAsFull(t *testing.T) {
	t.Parallel()
	for _, policies := range []string{"inbound: {api: {max_streams: 1}}\noutbound: {app: }", "inbound: {api: }\noutbound: {app: {max_streams: 1}}"} {
		r := start(t, policies+"\nproxy: [{listen: 0, to: %q, inbound: api, outbound: app}]", serveCart(t, speaksOnce).url)
		c := r.caller()
		c.watch()
		await(t, "it to become a stream", func() bool { return r.guard().Streams == 1 })
		if got := endOf(c.watch()); got != "Unavailable full" {
			t.Errorf("with %s\nthe stream ended with %s", policies, got)
		}
	}
}

func TestAQuietGRPCStreamSaysNothingAgainstItsUpstream(t *testing.T) {
	t.Parallel()
	r := start(t, "inbound: {api: {timeout: 2s, read_timeout: 2s}}\nproxy: [{listen: 0, to: %q, inbound: api}]", serveCart(t, speaksOnce).url)
	c := r.caller()
	for _, s := range []grpc.ClientStream{c.watch(), c.watch(), c.watch()} {
		if got := endOf(s); got != "DeadlineExceeded timed_out" {
			t.Errorf("the stream ended with %s", got)
		}
	}
	await(t, "the streams to finish", func() bool { return r.guard().TimedOut == 3 && r.guard().Streams == 0 })
	if cause := r.upstream(0).LastFailure(); cause != nil || r.guard().Failed != 0 {
		t.Errorf("the upstream is blamed for %v, and the guard has %+v", cause, r.guard().Counts)
	}
}

func TestTheFirstMessageOfAStreamBringsAnUpstreamBack(t *testing.T) {
	t.Parallel()
	var well atomic.Bool
	fails := func(s grpc.ServerStream) error {
		_ = s.SendMsg(wrapperspb.String("news"))
		return status.Error(codes.Unavailable, "no luck")
	}
	upstream := serveCart(t, func(s grpc.ServerStream) error {
		if well.Load() {
			return speaksOnce(s)
		}
		return fails(s)
	})
	r := start(t, "proxy: [{listen: 0, to: [%q, %q]}]", upstream.url, serveCart(t, func(s grpc.ServerStream) error { return s.SendMsg(wrapperspb.String("news")) }).url)
	c := r.caller()
	await(t, "failures after a message to set it aside", func() bool { endOf(c.watch()); return r.upstream(0).Aside() })
	well.Store(true)
	await(t, "it to come back", func() bool { time.Sleep(50 * time.Millisecond); c.watch(); return !r.upstream(0).Aside() })
}

func TestAUnaryCallThatItsUpstreamGivesUpAtTheDeadlineIsATimeout(t *testing.T) {
	t.Parallel()
	const calls = 12 // A server of grpc-go resets about half of them, and ends the rest with a status.
	upstream := serveCart(t, func(s grpc.ServerStream) error {
		_ = s.SendHeader(nil)
		<-s.Context().Done()
		return status.FromContextError(s.Context().Err()).Err()
	})
	r := start(t, "outbound: {app: {retry: off, timeout: {attempt: 500ms, read: 1m}, max_streams: 1}}\nproxy: [{listen: 0, to: %q, outbound: app, grpc: {unary: /}}]", upstream.url)
	c := r.caller()
	together(calls, func(int) {
		if got := c.call(t.Context(), cartPay); !strings.HasPrefix(got, "DeadlineExceeded") {
			t.Errorf("got %s", got)
		}
	})()
	await(t, "the calls to finish", func() bool { return r.guard().Failed+r.guard().Ignored == calls })
	if got := r.guard(); got.TimedOut != calls || got.Refused.Full != 0 {
		t.Errorf("the guard has %+v", got.Counts)
	}
}
