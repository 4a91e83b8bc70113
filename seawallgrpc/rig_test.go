package seawallgrpc_test

import (
	"context"
	"net"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"go.uber.org/goleak"
	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/credentials/insecure"
	"google.golang.org/grpc/metadata"
	"google.golang.org/grpc/status"
	"google.golang.org/protobuf/encoding/prototext"
	"google.golang.org/protobuf/reflect/protodesc"
	"google.golang.org/protobuf/reflect/protoregistry"
	"google.golang.org/protobuf/types/descriptorpb"
	"google.golang.org/protobuf/types/known/wrapperspb"

	"github.com/seawall-go/seawall/inbound"
	"github.com/seawall-go/seawall/outbound"
	"github.com/seawall-go/seawall/seawallgrpc"
)

const (
	ms = time.Millisecond
	// short is a limit that a test means to run out. Nothing needs to happen within it.
	short = 100 * ms
	// roomy is a limit that a test must first stay within, on a busy machine too.
	roomy = time.Second
)

// The methods of the tests' service, all of whose messages are a text.
const (
	get      = "/shop.Cart/Get" // NO_SIDE_EFFECTS
	put      = "/shop.Cart/Put" // IDEMPOTENT
	checkout = "/shop.Cart/Checkout"
	watch    = "/shop.Cart/Watch"  // the server streams
	upload   = "/shop.Cart/Upload" // the client streams
	chat     = "/shop.Cart/Chat"   // both do
)

type text = wrapperspb.StringValue

// TestMain registers the service's proto file, as generated code would.
func TestMain(m *testing.M) {
	const texts = `input_type: ".google.protobuf.StringValue" output_type: ".google.protobuf.StringValue"`
	var file descriptorpb.FileDescriptorProto
	check(prototext.Unmarshal([]byte(`name: "shop.proto" package: "shop" dependency: "google/protobuf/wrappers.proto"
		service { name: "Cart"
			method { name: "Get" `+texts+` options { idempotency_level: NO_SIDE_EFFECTS } }
			method { name: "Put" `+texts+` options { idempotency_level: IDEMPOTENT } }
			method { name: "Checkout" `+texts+` } }`), &file))
	check(protoregistry.GlobalFiles.RegisterFile(must(protodesc.NewFile(&file, protoregistry.GlobalFiles))))
	goleak.VerifyTestMain(m)
}

func check(err error) {
	if err != nil {
		panic(err)
	}
}

func must[T any](value T, err error) T {
	check(err)
	return value
}

// eventually waits for something that another goroutine is about to do.
func eventually(t *testing.T, what string, done func() bool) {
	t.Helper()
	for start := time.Now(); !done(); time.Sleep(ms) {
		if time.Since(start) > 20*time.Second {
			t.Fatalf("it never happened: %s", what)
		}
	}
}

// A cart is what the service does, for any unary and any streaming method.
type cart struct {
	unary  func(ctx context.Context, request string) (string, error)
	stream func(grpc.ServerStream) error
}

func echo(_ context.Context, request string) (string, error) { return "got " + request, nil }

// answers ends calls with each code in turn, over and over, and with the given trailer.
func answers(trailer metadata.MD, turns ...codes.Code) cart {
	var n atomic.Int64
	next := func(ctx context.Context) error {
		check(grpc.SetTrailer(ctx, trailer))
		return status.Error(turns[int(n.Add(1)-1)%len(turns)], "no luck")
	}
	return cart{
		unary:  func(ctx context.Context, request string) (string, error) { return "got " + request, next(ctx) },
		stream: func(s grpc.ServerStream) error { return next(s.Context()) },
	}
}

// hangs answers no call before its context has ended.
var hangs = cart{
	unary: func(ctx context.Context, _ string) (string, error) {
		<-ctx.Done()
		return "", ctx.Err()
	},
	stream: func(s grpc.ServerStream) error {
		<-s.Context().Done()
		return s.Context().Err()
	},
}

var streams = map[string]grpc.StreamDesc{
	watch:  {StreamName: "Watch", ServerStreams: true},
	upload: {StreamName: "Upload", ClientStreams: true},
	chat:   {StreamName: "Chat", ServerStreams: true, ClientStreams: true},
}

// A server counts the calls that arrive at it, and those that reach its handlers.
type server struct {
	net.Listener
	arrived, ran atomic.Int64

	mu    sync.Mutex
	conns []net.Conn
}

func (s *server) Accept() (net.Conn, error) {
	conn, err := s.Listener.Accept()
	if err == nil {
		s.mu.Lock()
		defer s.mu.Unlock()
		s.conns = append(s.conns, conn)
	}
	return conn, err
}

// cut closes every connection without a word.
func (s *server) cut() {
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, conn := range s.conns {
		conn.Close()
	}
}

func (s *server) address() string { return s.Addr().String() }

func serve(t *testing.T, c cart, options ...grpc.ServerOption) *server {
	s := &server{Listener: must(net.Listen("tcp", "127.0.0.1:0"))}
	service := grpc.ServiceDesc{ServiceName: "shop.Cart"}
	run := func(ctx context.Context, request any) (any, error) {
		s.ran.Add(1)
		reply, err := c.unary(ctx, request.(*text).Value)
		return wrapperspb.String(reply), err
	}
	for _, name := range []string{"Get", "Put", "Checkout"} {
		service.Methods = append(service.Methods, grpc.MethodDesc{
			MethodName: name,
			Handler: func(_ any, ctx context.Context, decode func(any) error, intercept grpc.UnaryServerInterceptor) (any, error) {
				request := new(text)
				if err := decode(request); err != nil {
					return nil, err
				}
				s.arrived.Add(1)
				if intercept == nil {
					return run(ctx, request)
				}
				return intercept(ctx, request, &grpc.UnaryServerInfo{FullMethod: "/shop.Cart/" + name}, run)
			},
		})
	}
	for _, desc := range streams {
		desc.Handler = func(_ any, stream grpc.ServerStream) error {
			s.ran.Add(1)
			return c.stream(stream)
		}
		service.Streams = append(service.Streams, desc)
	}
	inner := grpc.NewServer(options...)
	inner.RegisterService(&service, nil)
	go func() { _ = inner.Serve(s) }() // It fails only if the test has ended already.
	t.Cleanup(inner.Stop)
	return s
}

// recovering stands outside the gate, as a program's own handler of panics would.
func recovering(err *error) {
	if recover() != nil {
		*err = status.Error(codes.Internal, "panicked")
	}
}

func gated(t *testing.T, gate *inbound.Gate, c cart, options ...seawallgrpc.ServerOption) *server {
	return serve(t, c,
		grpc.ChainUnaryInterceptor(func(ctx context.Context, request any, _ *grpc.UnaryServerInfo, next grpc.UnaryHandler) (_ any, err error) {
			defer recovering(&err)
			return next(ctx, request)
		}, seawallgrpc.UnaryServerInterceptor(gate, options...)),
		grpc.ChainStreamInterceptor(func(service any, s grpc.ServerStream, _ *grpc.StreamServerInfo, next grpc.StreamHandler) (err error) {
			defer recovering(&err)
			return next(service, s)
		}, seawallgrpc.StreamServerInterceptor(gate, options...)))
}

// deadAddress returns an address at which connections are refused. Its port stays
// taken by the near end of a connection, so that no other test can come to listen there.
func deadAddress(t *testing.T) string {
	conn := must(net.Dial("tcp", serve(t, cart{}).address()))
	t.Cleanup(func() { conn.Close() })
	return conn.LocalAddr().String()
}

// dial returns a client that knows nothing of Seawall.
func dial(t *testing.T, address string, options ...grpc.DialOption) *grpc.ClientConn {
	conn := must(grpc.NewClient("passthrough:///"+address, append(options, grpc.WithNoProxy(), grpc.WithTransportCredentials(insecure.NewCredentials()))...))
	t.Cleanup(func() { conn.Close() })
	return conn
}

func guarding(guard *outbound.Guard, options ...seawallgrpc.ClientOption) []grpc.DialOption {
	return []grpc.DialOption{
		grpc.WithChainUnaryInterceptor(seawallgrpc.UnaryClientInterceptor(guard, options...)),
		grpc.WithChainStreamInterceptor(seawallgrpc.StreamClientInterceptor(guard, options...)),
	}
}

func guarded(t *testing.T, guard *outbound.Guard, s *server, options ...seawallgrpc.ClientOption) *grpc.ClientConn {
	return dial(t, s.address(), guarding(guard, options...)...)
}

// retrying is gRPC's own retry policy, with a backoff so long that only a pushback brings a retry.
var retrying = grpc.WithDefaultServiceConfig(`{"methodConfig": [{"name": [{"service": "shop.Cart"}], "retryPolicy": {
	"maxAttempts": 5, "initialBackoff": "3600s", "maxBackoff": "3600s", "backoffMultiplier": 1,
	"retryableStatusCodes": ["UNAVAILABLE", "RESOURCE_EXHAUSTED"]}}]}`)

// newGuard returns a guard with quick retries, which must hold nothing when the test ends.
func newGuard(t *testing.T, config outbound.Config) *outbound.Guard {
	if config.Retry.Base == 0 {
		config.Retry.Base = time.Microsecond
	}
	g := must(outbound.New(config))
	t.Cleanup(func() {
		eventually(t, "the guard's permits came back", func() bool { return g.Stats().Bulkhead.InFlight+g.Stats().Streams == 0 })
	})
	return g
}

func newGate(t *testing.T, config inbound.Config) *inbound.Gate {
	g := must(inbound.New(config))
	t.Cleanup(func() {
		eventually(t, "the gate's permits came back", func() bool { return g.Stats().Shed.InFlight+g.Stats().Streams == 0 })
	})
	return g
}

// A result is all that a unary call gave.
type result struct {
	reply           string
	err             error
	header, trailer metadata.MD
}

func (r result) code() codes.Code { return status.Code(r.err) }

// last returns the last value of a field of the trailer, or "".
func (r result) last(name string) string {
	values := append([]string{""}, r.trailer[name]...)
	return values[len(values)-1]
}

// call sends request with metadata, which is given in pairs.
func call(ctx context.Context, conn *grpc.ClientConn, method, request string, pairs ...string) (r result) {
	if len(pairs) > 0 {
		ctx = metadata.AppendToOutgoingContext(ctx, pairs...)
	}
	var reply text
	r.err = conn.Invoke(ctx, method, wrapperspb.String(request), &reply, grpc.Header(&r.header), grpc.Trailer(&r.trailer))
	r.reply = reply.Value
	return r
}

func open(ctx context.Context, conn *grpc.ClientConn, method string, options ...grpc.CallOption) (grpc.ClientStream, error) {
	return conn.NewStream(ctx, new(streams[method]), method, options...)
}

func within(t *testing.T, limit time.Duration) context.Context {
	ctx, cancel := context.WithTimeout(t.Context(), limit)
	t.Cleanup(cancel)
	return ctx
}
