package rpc

import (
	"context"
	"errors"
	"net/http"
	"net/http/httptest"
	"sync/atomic"
	"testing"
	"time"

	"connectrpc.com/connect"
	"google.golang.org/protobuf/types/known/wrapperspb"

	"github.com/seawall-go/seawall/inbound"
	"github.com/seawall-go/seawall/outbound"
	"github.com/seawall-go/seawall/ratelimit"
	"github.com/seawall-go/seawall/seawallhttp"
)

const (
	get   = "/shop.Cart/Get"
	watch = "/shop.Cart/Watch"
)

type text = wrapperspb.StringValue

var hourly = ratelimit.Config{Rate: ratelimit.Per(1, time.Hour)}

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func eventually(t *testing.T, what string, done func() bool) {
	t.Helper()
	for start := time.Now(); !done(); time.Sleep(time.Millisecond) {
		if time.Since(start) > 20*time.Second {
			t.Fatalf("it never happened: %s", what)
		}
	}
}

// A way is a protocol, and whether the method is a stream of the server's.
type way struct {
	option connect.ClientOption
	stream bool
}

// inEveryWay runs a test for each of the places in which a status can come.
func inEveryWay(t *testing.T, test func(*testing.T, way)) {
	for name, option := range map[string]connect.ClientOption{"Connect": connect.WithClientOptions(), "gRPC": connect.WithGRPC(), "gRPC-Web": connect.WithGRPCWeb()} {
		t.Run(name+" unary", func(t *testing.T) { test(t, way{option, false}) })
		t.Run(name+" stream", func(t *testing.T) { test(t, way{option, true}) })
	}
}

// A shop is a service of connect-go. Its stream sends one message, or as many as say sends.
type shop struct {
	*httptest.Server
	ran atomic.Int64
}

type work func(ctx context.Context, say func()) error

func (s *shop) handler(do work) http.Handler {
	mux := http.NewServeMux()
	mux.Handle(get, connect.NewUnaryHandlerSimple(get, func(ctx context.Context, request *text) (*text, error) {
		s.ran.Add(1)
		return request, do(ctx, func() {})
	}))
	mux.Handle(watch, connect.NewServerStreamHandlerSimple(watch, func(ctx context.Context, request *text, stream *connect.ServerStream[text]) error {
		s.ran.Add(1)
		if err := do(ctx, func() { _ = stream.Send(request) }); err != nil {
			return err
		}
		return stream.Send(request)
	}))
	return mux
}

// serve starts a shop, behind gate unless that is nil.
func serve(t *testing.T, gate *inbound.Gate, do work) *shop {
	s := new(shop)
	h := s.handler(do)
	if gate != nil {
		h = seawallhttp.Handler(gate, h)
	}
	return s.start(t, h)
}

func (s *shop) start(t *testing.T, h http.Handler) *shop {
	s.Server = httptest.NewUnstartedServer(h)
	s.Config.Protocols = new(http.Protocols)
	s.Config.Protocols.SetHTTP1(true)
	s.Config.Protocols.SetUnencryptedHTTP2(true)
	s.Start()
	t.Cleanup(s.Close)
	return s
}

// client speaks HTTP/2, through guard unless that is nil.
func client(t *testing.T, guard *outbound.Guard, options ...seawallhttp.TransportOption) *http.Client {
	base := &http.Transport{Protocols: new(http.Protocols)}
	base.Protocols.SetUnencryptedHTTP2(true)
	t.Cleanup(base.CloseIdleConnections)
	if guard == nil {
		return &http.Client{Transport: base}
	}
	return &http.Client{Transport: seawallhttp.Transport(guard, base, options...)}
}

// call makes one call, with headers in pairs, and reads it to its end.
func (w way) call(ctx context.Context, c *http.Client, s *shop, headers ...string) error {
	request := connect.NewRequest(wrapperspb.String("order"))
	for i := 0; i < len(headers); i += 2 {
		request.Header().Set(headers[i], headers[i+1])
	}
	var last string
	if w.stream {
		stream, err := connect.NewClient[text, text](c, s.URL+watch, w.option).CallServerStream(ctx, request)
		if err != nil {
			return err
		}
		defer stream.Close()
		for stream.Receive() {
			last = stream.Msg().Value
		}
		if err := stream.Err(); err != nil {
			return err
		}
	} else {
		reply, err := connect.NewClient[text, text](c, s.URL+get, w.option).CallUnary(ctx, request)
		if err != nil {
			return err
		}
		last = reply.Msg.Value
	}
	if last != "order" {
		return errors.New("the reply was " + last)
	}
	return nil
}

func succeed(context.Context, func()) error { return nil }

func failWith(code connect.Code) work {
	return func(context.Context, func()) error { return connect.NewError(code, errors.New("no luck")) }
}

// meta returns a field that came with an error.
func meta(err error, name string) string {
	if failure, ok := errors.AsType[*connect.Error](err); ok {
		return failure.Meta().Get(name)
	}
	return ""
}

// newGuard returns a guard with quick retries, which must hold nothing when the test ends.
func newGuard(t *testing.T, config outbound.Config) *outbound.Guard {
	config.Retry.Base = time.Microsecond
	g := must(outbound.New(config))
	t.Cleanup(func() {
		eventually(t, "the guard's permits came back", func() bool { return g.Stats().Bulkhead.InFlight+g.Stats().Streams == 0 })
	})
	return g
}

// outcomes waits for n requests to finish at gate, and returns how many succeeded, failed and were ignored.
func outcomes(t *testing.T, gate *inbound.Gate, n int64) [3]int64 {
	t.Helper()
	var s inbound.Stats
	eventually(t, "the requests finished", func() bool { s = gate.Stats(); return s.Succeeded+s.Failed+s.Ignored >= n })
	return [3]int64{s.Succeeded, s.Failed, s.Ignored}
}
