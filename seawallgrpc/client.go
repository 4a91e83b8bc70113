package seawallgrpc

import (
	"context"
	"crypto/rand"
	"errors"
	"net/http"
	"slices"
	"sync/atomic"

	"google.golang.org/grpc"
	"google.golang.org/grpc/metadata"
	"google.golang.org/grpc/peer"
	"google.golang.org/grpc/status"
	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/types/descriptorpb"

	"github.com/seawall-go/seawall"
	"github.com/seawall-go/seawall/internal/adapter/header"
	"github.com/seawall-go/seawall/internal/adapter/judge"
	"github.com/seawall-go/seawall/internal/adapter/rpc"
	"github.com/seawall-go/seawall/internal/call/deadline"
	"github.com/seawall-go/seawall/internal/call/fault"
	"github.com/seawall-go/seawall/internal/call/hints"
	"github.com/seawall-go/seawall/internal/call/verdict"
	"github.com/seawall-go/seawall/internal/hidden"
	"github.com/seawall-go/seawall/outbound"
)

// UnaryClientInterceptor returns an interceptor that sends every unary call through
// guard. Interceptors before it in a chain see each call once, and those after it
// see each attempt.
//
// A call is repeated if its method is declared idempotent, in its proto file or
// with [Idempotent], if it has an idempotency-key, if it was never sent, or if the
// server refused it as safe to repeat. gRPC's own retries are turned off for it.
//
// Every error has a status for [status.FromError]. The guard's refusals and
// timeouts also match Seawall's errors with [errors.Is]. A status that counts as a
// success, such as NotFound, is marked [seawall.Permanent].
func UnaryClientInterceptor(guard *outbound.Guard, options ...ClientOption) grpc.UnaryClientInterceptor {
	return newClient(guard, options).unary
}

type client struct {
	guard                     *outbound.Guard
	classify                  func(*status.Status) seawall.Outcome
	idempotent, hedged        rpc.Methods
	hedging, addKeys, noHints bool
}

func newClient(guard *outbound.Guard, options []ClientOption) *client {
	c := &client{guard: guard, idempotent: rpc.Methods{}, hedged: rpc.Methods{}}
	for _, option := range options {
		option(c)
	}
	if c.classify == nil {
		c.classify = OutcomeOf
	}
	return c
}

func (c *client) isIdempotent(method string) bool {
	return c.idempotent.Has(method) || levelOf(method) != descriptorpb.MethodOptions_IDEMPOTENCY_UNKNOWN
}

func hasKey(ctx context.Context) bool {
	md, _ := metadata.FromOutgoingContext(ctx)
	keys := header.GRPC(md).Keys()
	return len(keys) > 0 && keys[0] != ""
}

func (c *client) unary(ctx context.Context, method string, request, reply any, conn *grpc.ClientConn, invoke grpc.UnaryInvoker, options ...grpc.CallOption) (err error) {
	call := &call{client: c, method: method, request: request, conn: conn, invoke: invoke, options: options}
	if call.keyAdded = c.addKeys && !c.isIdempotent(method) && !hasKey(ctx); call.keyAdded {
		ctx = metadata.AppendToOutgoingContext(ctx, header.Key.GRPC, rand.Text())
	}
	if (grpc.ServerTransportStreamFromContext(ctx) != nil || ctx.Value(http.ServerContextKey) != nil) && deadline.From(ctx) == nil {
		ctx = hints.WithServing(ctx)
	}
	var last *attempt
	if c.hedging && (c.hedged.Has(method) || hasNoEffect(method)) && asProto(request) != nil && asProto(reply) != nil {
		last, err = call.hedge(ctx, reply)
	} else {
		err = hidden.Of(c.guard).Do(ctx, hasKey(ctx) || c.isIdempotent(method), func(ctx context.Context) (err error) {
			last, err = call.send(ctx, hidden.Of(c.guard).NextFault(), reply)
			return err
		})
	}
	if err != nil {
		if failed, ok := errors.AsType[*attemptError](err); ok {
			last = failed.attempt
		}
		err = callError(err)
	}
	if last != nil && last.peer.Addr != nobody {
		last.report(options)
	}
	finish(options, err)
	return err
}

// A call is one unary call with what its attempts share.
type call struct {
	*client
	method  string
	request any
	conn    *grpc.ClientConn
	invoke  grpc.UnaryInvoker
	options []grpc.CallOption

	keyAdded bool
	resent   atomic.Bool // a connection has turned it away
	began    atomic.Bool // some attempt may have run
}

// hedge gives each attempt a reply of its own. The losers outlive the call, so they
// get copies of whatever the caller may change after it.
func (c *call) hedge(ctx context.Context, reply any) (*attempt, error) {
	type answer struct {
		from  *attempt
		reply proto.Message
	}
	lasting := &call{
		client: c.client, method: c.method, conn: c.conn, invoke: c.invoke,
		request: like(c.request, proto.Clone(asProto(c.request))), options: slices.Clone(c.options),
	}
	into := asProto(reply)
	kind := into.ProtoReflect().Type()
	winner, err := outbound.Hedge(ctx, c.guard, func(ctx context.Context) (a answer, err error) {
		a.reply = kind.New().Interface()
		a.from, err = lasting.send(ctx, nil, like(reply, a.reply)) // Hedge injects the faults.
		return a, err
	}, nil)
	if err == nil {
		proto.Reset(into)
		proto.Merge(into, winner.reply)
	}
	return winner.from, err
}

// send makes one attempt. An error comes as a verdict.
func (c *call) send(ctx context.Context, f *fault.Fault, reply any) (*attempt, error) {
	limits := deadline.From(ctx)
	limits.Listen()
	a := new(attempt)
	var err error
	injected := sendUnder(ctx, f, func() {
		err = c.invoke(c.withHints(ctx, limits), c.method, c.request, reply, c.conn, a.options(limits, c.options)...)
	})
	if injected != nil {
		a, err = &attempt{peer: peer.Peer{Addr: nobody}}, injected
	}
	if err == nil {
		return a, nil
	}
	keyed, idempotent := hasKey(ctx), c.isIdempotent(c.method)
	v := c.judge(a, err, judge.KeyOf(keyed, c.began.Load()))
	if a.unprocessed(statusOf(err)) {
		if !v.Final() && !c.resent.Swap(true) { // Twice in one call is the server's doing.
			v = verdict.Resend(v.Err)
		}
		v.Unstarted()
	}
	if !v.MayHaveRun() || verdict.Unstarted(err) {
		return a, v
	}
	if !keyed && !idempotent {
		v.Restrict(verdict.Never)
	}
	if v.Outcome() == seawall.Failure || ctx.Err() != nil {
		if c.began.Store(true); !idempotent && (!keyed || c.keyAdded) {
			hints.RaiseDoubt(ctx)
		}
	}
	return a, v
}
