package seawallgrpc_test

import (
	"context"
	"errors"
	"net"
	"slices"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/metadata"
	"google.golang.org/grpc/peer"
	"google.golang.org/grpc/status"
	"google.golang.org/protobuf/types/known/wrapperspb"

	"github.com/seawall-go/seawall"
	"github.com/seawall-go/seawall/breaker"
	"github.com/seawall-go/seawall/bulkhead"
	"github.com/seawall-go/seawall/outbound"
	"github.com/seawall-go/seawall/ratelimit"
	"github.com/seawall-go/seawall/retry"
	"github.com/seawall-go/seawall/seawallgrpc"
	"github.com/seawall-go/seawall/timeout"
)

var (
	succeeded = seawall.Counts{Succeeded: 1}
	failed    = seawall.Counts{Failed: 1}
	ignored   = seawall.Counts{Ignored: 1}
)

func TestEveryCodeHasTheSameOutcomeAtBothEnds(t *testing.T) {
	for code := codes.OK; code <= codes.Unauthenticated; code++ {
		want, sends := succeeded, int64(1)
		switch code {
		case codes.Unknown, codes.DeadlineExceeded, codes.Internal, codes.Unavailable, codes.DataLoss:
			want, sends = failed, 3
		case codes.ResourceExhausted:
			want, sends = ignored, 3
		case codes.Canceled:
			want = ignored
		}
		guard, gate := newGuard(t, outbound.Config{}), newGate(t, defaults)
		s := gated(t, gate, answers(nil, code))
		got := call(t.Context(), guarded(t, guard, s), get, "")
		if !errors.Is(got.err, status.Error(code, "no luck")) || got.code() != code || s.ran.Load() != sends || guard.Stats().Counts != want {
			t.Errorf("%v: %v after %d sends, and the guard has %+v", code, got.err, s.ran.Load(), guard.Stats().Counts)
		}
		if answered := seawall.OutcomeOf(got.err) == seawall.Success; answered != (want == succeeded) || got.err != nil && status.Convert(got.err).Message() != "no luck" {
			t.Errorf("%v: %v is an answer: %v", code, got.err, answered)
		}
		want = seawall.Counts{Succeeded: want.Succeeded * sends, Failed: want.Failed * sends, Ignored: want.Ignored * sends}
		if got := gate.Stats().Counts; got != want {
			t.Errorf("%v: the gate has %+v", code, got)
		}
	}
}

func TestACallIsRepeatedOnlyIfThatIsSafe(t *testing.T) {
	allFail := seawallgrpc.Judge(func(*status.Status) seawall.Outcome { return seawall.Failure })
	for name, c := range map[string]struct {
		method        string
		option        seawallgrpc.ClientOption
		sent, trailer []string
		code          codes.Code
		sends         int64
	}{
		"undeclared":                 {method: checkout, sends: 1},
		"undeclared and exhausted":   {method: checkout, code: codes.ResourceExhausted, sends: 1},
		"no side effects":            {method: get, sends: 3},
		"idempotent":                 {method: put, sends: 3},
		"named":                      {method: checkout, option: seawallgrpc.Idempotent(checkout), sends: 3},
		"its service is named":       {method: checkout, option: seawallgrpc.Idempotent("/shop.Cart/"), sends: 3},
		"others are named":           {method: checkout, option: seawallgrpc.Idempotent("/shop.Cart/Check", "/shop.Car/", "", "/"), sends: 1},
		"a key":                      {method: checkout, sent: []string{"idempotency-key", "k"}, sends: 3},
		"an empty key":               {method: checkout, sent: []string{"idempotency-key", ""}, sends: 1},
		"an added key":               {method: checkout, option: seawallgrpc.AddKeys(), sends: 3},
		"refused as safe":            {method: checkout, trailer: []string{"seawall-retry", "safe"}, sends: 3},
		"a vendor says safe":         {method: checkout, option: seawallgrpc.NoHints(), trailer: []string{"seawall-retry", "safe"}, sends: 1},
		"a pushback alone":           {method: checkout, trailer: []string{"grpc-retry-pushback-ms", "1"}, sends: 1},
		"retried below":              {method: get, trailer: []string{"seawall-retry", "no"}, sends: 1},
		"a negative pushback":        {method: get, trailer: []string{"grpc-retry-pushback-ms", "-1"}, sends: 1},
		"an unreadable pushback":     {method: get, trailer: []string{"grpc-retry-pushback-ms", "soon"}, sends: 1},
		"a pushback beyond the call": {method: get, trailer: []string{"grpc-retry-pushback-ms", "99999999999999999999"}, sends: 1},
		"classified":                 {method: get, option: allFail, code: codes.Aborted, sends: 3},
		"classified and undeclared":  {method: checkout, option: allFail, code: codes.Aborted, sends: 1},
	} {
		if c.code == codes.OK {
			c.code = codes.Unavailable
		}
		if c.option == nil {
			c.option = seawallgrpc.Idempotent()
		}
		s := serve(t, answers(metadata.Pairs(c.trailer...), c.code))
		got := call(t.Context(), guarded(t, newGuard(t, outbound.Config{}), s, c.option), c.method, "", c.sent...)
		if got.code() != c.code || s.ran.Load() != c.sends || seawall.NeverRan(got.err) != (name == "refused as safe") {
			t.Errorf("%s: %v after %d sends; never ran: %v", name, got.err, s.ran.Load(), seawall.NeverRan(got.err))
		}
	}
}

func TestACallThatWasNeverSentIsRepeated(t *testing.T) {
	guard := newGuard(t, outbound.Config{})
	got := call(t.Context(), dial(t, deadAddress(t), guarding(guard)...), checkout, "")
	if stats := guard.Stats(); got.code() != codes.Unavailable || !seawall.NeverRan(got.err) || stats.Retry.Retried != 2 || stats.Counts != failed {
		t.Errorf("%v, with %+v", got.err, stats)
	}
}

func TestACallWhoseConnectionIsCutIsNotRepeated(t *testing.T) {
	s := serve(t, hangs)
	guard := newGuard(t, outbound.Config{})
	conn, done := guarded(t, guard, s), make(chan result)
	go func() { done <- call(t.Context(), conn, checkout, "") }()
	eventually(t, "the call arrived", func() bool { return s.ran.Load() == 1 })
	s.cut()
	if got := <-done; got.code() != codes.Unavailable || seawall.NeverRan(got.err) || guard.Stats().Retry.Retried != 0 {
		t.Errorf("%v, with %+v", got.err, guard.Stats())
	}
}

// A nameless connection does not know its far end, like one over a pair of pipes.
type nameless struct{ net.Conn }

func (nameless) RemoteAddr() net.Addr { return nil }

func TestACallOverANamelessConnectionIsNotTakenForUnsent(t *testing.T) {
	s := serve(t, answers(metadata.Pairs("cost", "3"), codes.Unavailable))
	conn := dial(t, s.address(), append(guarding(newGuard(t, outbound.Config{})), grpc.WithContextDialer(func(_ context.Context, address string) (net.Conn, error) {
		conn, err := net.Dial("tcp", address)
		return nameless{conn}, err
	}))...)
	if got := call(t.Context(), conn, checkout, ""); seawall.NeverRan(got.err) || got.last("cost") != "3" || s.ran.Load() != 1 {
		t.Errorf("%+v after %d runs", got, s.ran.Load())
	}
	if err := drain(must(open(t.Context(), conn, chat))); status.Code(err) != codes.Unavailable || seawall.NeverRan(err) {
		t.Errorf("a stream that ran ended with %v, as if it never had", err)
	}
}

func TestAPushbackDelaysTheRetry(t *testing.T) {
	s := serve(t, answers(metadata.Pairs("grpc-retry-pushback-ms", "100"), codes.Unavailable, codes.OK))
	start := time.Now()
	if got := call(t.Context(), guarded(t, newGuard(t, outbound.Config{}), s), get, "it"); got.reply != "got it" || time.Since(start) < 100*ms {
		t.Errorf("%+v after %v", got, time.Since(start))
	}
}

func TestAPushbackHoldsBackAllCallsUnlessItConcernsOneKey(t *testing.T) {
	for code, runs := range map[codes.Code]int{codes.ResourceExhausted: 1, codes.Aborted: 2} {
		s := serve(t, answers(metadata.Pairs("grpc-retry-pushback-ms", "600000"), code, codes.OK))
		conn := guarded(t, newGuard(t, outbound.Config{Quota: &outbound.QuotaConfig{}}), s)
		call(t.Context(), conn, get, "it", "idempotency-key", "one")
		if got := call(t.Context(), conn, get, "it"); int(s.ran.Load()) != runs {
			t.Errorf("after %v: %v, and %d runs", code, got.err, s.ran.Load())
		}
	}
}

func TestACallersOwnMistakeIsNoFailureOfTheServer(t *testing.T) {
	for name, send := range map[string]func(*grpc.ClientConn) result{
		"text that is not UTF-8":   func(conn *grpc.ClientConn) result { return call(t.Context(), conn, get, "\xff") },
		"malformed metadata":       func(conn *grpc.ClientConn) result { return call(t.Context(), conn, get, "", "no spaces", "x") },
		"too large for the server": func(conn *grpc.ClientConn) result { return call(t.Context(), conn, get, strings.Repeat("x", 5<<20)) },
		"too large for the client": func(conn *grpc.ClientConn) result {
			return result{err: conn.Invoke(t.Context(), get, new(text), new(text), grpc.MaxCallRecvMsgSize(1))}
		},
		"no message at all": func(conn *grpc.ClientConn) result {
			return result{err: conn.Invoke(t.Context(), get, 42, new(text))}
		},
		"a closed connection": func(conn *grpc.ClientConn) result {
			conn.Close()
			return call(t.Context(), conn, get, "")
		},
	} {
		guard := newGuard(t, outbound.Config{})
		got := send(guarded(t, guard, serve(t, cart{unary: echo})))
		if stats := guard.Stats(); got.err == nil || stats.Counts != ignored || stats.Retry.Retried != 0 {
			t.Errorf("%s: %v, with %+v", name, got.err, stats)
		}
	}
}

func TestAReplyThatCannotBeEncodedIsAFailureOfTheServer(t *testing.T) {
	guard := newGuard(t, outbound.Config{})
	s := serve(t, cart{unary: func(context.Context, string) (string, error) { return "\xff", nil }})
	if got := call(t.Context(), guarded(t, guard, s), checkout, ""); got.code() != codes.Internal || guard.Stats().Counts != failed {
		t.Errorf("%v, with %+v", got.err, guard.Stats().Counts)
	}
}

func TestTheGuardsErrorsHaveACodeAndMatch(t *testing.T) {
	is := func(t *testing.T, got result, code codes.Code, target error, neverRan bool) {
		t.Helper()
		if got.code() != code || !errors.Is(got.err, target) || seawall.NeverRan(got.err) != neverRan {
			t.Errorf("%v, with the code %v; never ran: %v", got.err, got.code(), seawall.NeverRan(got.err))
		}
	}
	t.Run("open", func(t *testing.T) {
		conn := guarded(t, newGuard(t, outbound.Config{Breaker: breaker.Config{Consecutive: 1, Cooldown: time.Hour}}), serve(t, answers(nil, codes.DataLoss)))
		is(t, call(t.Context(), conn, get, ""), codes.DataLoss, status.Error(codes.DataLoss, "no luck"), false)
		is(t, call(t.Context(), conn, get, ""), codes.Unavailable, seawall.ErrOpen, true)
	})
	t.Run("rate limited", func(t *testing.T) {
		conn := guarded(t, newGuard(t, outbound.Config{RateLimit: ratelimit.Config{Rate: ratelimit.Per(1, time.Hour)}}), serve(t, cart{unary: echo}))
		check(call(t.Context(), conn, get, "").err)
		is(t, call(t.Context(), conn, get, ""), codes.ResourceExhausted, seawall.ErrRateLimited, true)
	})
	t.Run("full, and cancelled", func(t *testing.T) {
		s := serve(t, hangs)
		guard := newGuard(t, outbound.Config{Bulkhead: bulkhead.Config{Limit: 1}})
		conn, first := guarded(t, guard, s), make(chan result)
		ctx, cancel := context.WithCancel(t.Context())
		go func() { first <- call(ctx, conn, get, "") }()
		eventually(t, "the call arrived", func() bool { return s.ran.Load() == 1 })
		is(t, call(t.Context(), conn, get, ""), codes.Unavailable, seawall.ErrFull, true)
		cancel()
		is(t, <-first, codes.Canceled, context.Canceled, false)
		is(t, call(ctx, conn, get, ""), codes.Canceled, context.Canceled, true)
		if stats := guard.Stats(); stats.Ignored != 3 {
			t.Errorf("%+v", stats.Counts)
		}
	})
	t.Run("timed out", func(t *testing.T) {
		conn := guarded(t, newGuard(t, outbound.Config{Timeout: timeout.Config{Attempt: roomy}}), serve(t, hangs))
		got := call(t.Context(), conn, checkout, "")
		is(t, got, codes.DeadlineExceeded, context.DeadlineExceeded, false)
		if timedOut, _ := errors.AsType[*seawall.TimeoutError](got.err); timedOut == nil || timedOut.Kind != seawall.AttemptTimeout {
			t.Errorf("%v", got.err)
		}
		got = call(within(t, short), conn, get, "")
		if timedOut, _ := errors.AsType[*seawall.TimeoutError](got.err); got.code() != codes.DeadlineExceeded || timedOut == nil || timedOut.Kind != seawall.CallerTimeout {
			t.Errorf("%v", got.err)
		}
	})
}

func TestACancelledCallLeavesNothingToTheNext(t *testing.T) {
	ctx, cancel := context.WithCancel(seawall.WithPriority(t.Context(), seawall.Low))
	conn := guarded(t, newGuard(t, outbound.Config{}), gated(t, newGate(t, defaults), cart{unary: func(ctx context.Context, request string) (string, error) {
		if request == "first" {
			cancel()
			<-ctx.Done()
		}
		return seawall.PriorityOf(ctx).String() + strings.Join(metadata.ValueFromIncomingContext(ctx, "user"), ""), nil
	}}))
	first := call(ctx, conn, get, "first", "user", "ann")
	if second := call(t.Context(), conn, get, "second"); first.code() != codes.Canceled || second.reply != "normal" {
		t.Errorf("%+v, then %+v", first, second)
	}
}

func TestTheCallersOptionsHearOnceOfTheAttemptThatCounts(t *testing.T) {
	s := serve(t, cart{unary: func(ctx context.Context, _ string) (string, error) {
		n := slices.Concat(metadata.ValueFromIncomingContext(ctx, "seawall-attempt"), []string{"1"})[0]
		check(grpc.SetHeader(ctx, metadata.Pairs("header", n)))
		check(grpc.SetTrailer(ctx, metadata.Pairs("trailer", n)))
		if n == "1" {
			return "", status.Error(codes.Internal, "no luck")
		}
		return n, nil
	}})
	var header, trailer metadata.MD
	var from peer.Peer
	var finishes []error
	err := guarded(t, newGuard(t, outbound.Config{}), s).Invoke(t.Context(), get, new(text), new(text),
		grpc.Header(&header), grpc.Trailer(&trailer), grpc.Peer(&from), grpc.OnFinish(func(err error) { finishes = append(finishes, err) }))
	if err != nil || !slices.Equal(slices.Concat(header["header"], trailer["trailer"]), []string{"2", "2"}) || from.Addr.String() != s.address() || !slices.Equal(finishes, []error{nil}) {
		t.Errorf("%v, with %v and %v from %v, finished with %v", err, header, trailer, from.Addr, finishes)
	}
}

func TestInterceptorsBeforeSeeTheCallAndThoseAfterSeeItsAttempts(t *testing.T) {
	var seen []string
	own := func(name string) grpc.UnaryClientInterceptor {
		return func(ctx context.Context, method string, request, reply any, conn *grpc.ClientConn, next grpc.UnaryInvoker, options ...grpc.CallOption) error {
			seen = append(seen, name+strconv.Itoa(retry.Attempt(ctx)))
			return next(metadata.AppendToOutgoingContext(ctx, "via", name), method, request, reply, conn, options...)
		}
	}
	s := serve(t, cart{unary: func(ctx context.Context, _ string) (string, error) {
		if via := metadata.ValueFromIncomingContext(ctx, "via"); !slices.Equal(via, []string{"before", "after"}) {
			t.Errorf("it came via %v", via)
		}
		return "", status.Error(codes.Internal, "no luck")
	}})
	call(t.Context(), dial(t, s.address(), grpc.WithChainUnaryInterceptor(own("before"), seawallgrpc.UnaryClientInterceptor(newGuard(t, outbound.Config{})), own("after"))), get, "")
	if !slices.Equal(seen, []string{"before1", "after1", "after2", "after3"}) {
		t.Error(seen)
	}
}

func TestAnInterceptorThatDropsOptionsCannotMakeACallLookUnsent(t *testing.T) {
	s := serve(t, answers(nil, codes.Unavailable))
	conn := dial(t, s.address(), append(guarding(newGuard(t, outbound.Config{})), grpc.WithChainUnaryInterceptor(
		func(ctx context.Context, method string, request, reply any, conn *grpc.ClientConn, next grpc.UnaryInvoker, _ ...grpc.CallOption) error {
			return next(ctx, method, request, reply, conn)
		}))...)
	if got := call(t.Context(), conn, checkout, ""); seawall.NeverRan(got.err) || s.ran.Load() != 1 {
		t.Errorf("%v after %d sends", got.err, s.ran.Load())
	}
}

func TestAVendorIsToldOnlyTheDeadline(t *testing.T) {
	s := serve(t, cart{unary: func(ctx context.Context, _ string) (string, error) {
		md, _ := metadata.FromIncomingContext(ctx)
		if _, limited := ctx.Deadline(); !limited || md["seawall-priority"] != nil || md["seawall-attempt"] != nil {
			t.Errorf("%v, with a deadline: %v", md, limited)
		}
		return "", status.Error(codes.Internal, "no luck")
	}})
	call(seawall.WithPriority(t.Context(), seawall.Low), guarded(t, newGuard(t, outbound.Config{}), s, seawallgrpc.NoHints()), get, "", "seawall-priority", "high")
	if s.ran.Load() != 3 {
		t.Errorf("%d sends", s.ran.Load())
	}
}

var hedging = outbound.Config{Retry: retry.Config{Attempts: 2, Hedge: retry.HedgeConfig{After: ms}, Budget: retry.BudgetConfig{Off: true}}}

func TestOnlyAMethodWithoutEffectsIsHedged(t *testing.T) {
	for name, c := range map[string]struct {
		method string
		option seawallgrpc.ClientOption
		hedges int64
	}{
		"no side effects": {get, seawallgrpc.Hedged(), 1},
		"named":           {checkout, seawallgrpc.Hedged(checkout), 1},
		"idempotent":      {put, seawallgrpc.Hedged(), 0},
		"undeclared":      {checkout, seawallgrpc.Hedged(get), 0},
		"not asked for":   {get, seawallgrpc.Idempotent(get), 0},
	} {
		s := serve(t, cart{unary: func(ctx context.Context, request string) (string, error) {
			if metadata.ValueFromIncomingContext(ctx, "seawall-attempt") == nil && c.hedges > 0 {
				return hangs.unary(ctx, request)
			}
			time.Sleep(20 * ms)
			return echo(ctx, request)
		}})
		guard := newGuard(t, hedging)
		if got := call(t.Context(), guarded(t, guard, s, c.option), c.method, "it"); got.reply != "got it" || guard.Stats().Retry.Hedged != c.hedges {
			t.Errorf("%s: %+v, with %+v", name, got, guard.Stats().Retry)
		}
	}
}

func TestAHedgesLoserTouchesNothingOfTheCallers(t *testing.T) {
	s := serve(t, cart{unary: func(ctx context.Context, request string) (string, error) {
		n := slices.Concat(metadata.ValueFromIncomingContext(ctx, "seawall-attempt"), []string{"1"})[0]
		return request + n, grpc.SetTrailer(ctx, metadata.Pairs("attempt", n))
	}})
	returned, lost := make(chan struct{}), make(chan string)
	var replies sync.Map
	var shared atomic.Bool
	// The first attempt goes out only when the call is over, and gets its reply all the same.
	late := func(ctx context.Context, method string, request, reply any, conn *grpc.ClientConn, next grpc.UnaryInvoker, options ...grpc.CallOption) error {
		if _, seen := replies.LoadOrStore(reply, true); seen {
			shared.Store(true)
		}
		if retry.Attempt(ctx) == 1 {
			<-returned
			ctx = context.WithoutCancel(ctx)
			defer func() { lost <- reply.(*text).Value }()
		}
		return next(ctx, method, request, reply, conn, options...)
	}
	conn := dial(t, s.address(), grpc.WithChainUnaryInterceptor(seawallgrpc.UnaryClientInterceptor(newGuard(t, hedging), seawallgrpc.Hedged()), late))
	request, reply := wrapperspb.String("try "), wrapperspb.String("stale")
	replies.Store(reply, true)
	var trailer metadata.MD
	check(conn.Invoke(t.Context(), get, request, reply, grpc.Trailer(&trailer)))
	request.Value = "changed"
	close(returned)
	if loser := <-lost; loser != "try 1" || reply.Value != "try 2" || trailer["attempt"][0] != "2" || shared.Load() {
		t.Errorf("the loser got %q, and the caller %q with %v; shared: %v", loser, reply.Value, trailer, shared.Load())
	}
}

func TestAHedgesFastFailureWaitsForASlowSuccess(t *testing.T) {
	hedgeFailed := make(chan struct{})
	s := serve(t, cart{unary: func(ctx context.Context, request string) (string, error) {
		if metadata.ValueFromIncomingContext(ctx, "seawall-attempt") != nil {
			defer close(hedgeFailed)
			return "", status.Error(codes.Unavailable, "no luck")
		}
		<-hedgeFailed
		time.Sleep(20 * ms)
		return echo(ctx, request)
	}})
	if got := call(t.Context(), guarded(t, newGuard(t, hedging), s, seawallgrpc.Hedged()), get, "it"); got.reply != "got it" {
		t.Errorf("%+v", got)
	}
}

// An oldText is a message as generators wrote them before protoreflect, and as gogo's still does.
type oldText struct {
	Value string `protobuf:"bytes,1,opt,name=value,proto3"`
}

func (o *oldText) Reset()         { *o = oldText{} }
func (o *oldText) String() string { return o.Value }
func (*oldText) ProtoMessage()    {}

func TestAHedgeHandsOnMessagesOfTheCallersOwnTypes(t *testing.T) {
	conn := dial(t, serve(t, cart{unary: echo}).address(), append(guarding(newGuard(t, outbound.Config{}), seawallgrpc.Hedged()), grpc.WithChainUnaryInterceptor(
		func(ctx context.Context, method string, request, reply any, conn *grpc.ClientConn, next grpc.UnaryInvoker, options ...grpc.CallOption) error {
			for _, message := range []any{request, reply} {
				if _, ok := message.(*oldText); !ok { // as a codec for such messages would ask
					return status.Errorf(codes.InvalidArgument, "a message is a %T", message)
				}
			}
			return next(ctx, method, request, reply, conn, options...)
		}))...)
	var reply oldText
	if err := conn.Invoke(t.Context(), get, &oldText{"it"}, &reply); err != nil || reply.Value != "got it" {
		t.Errorf("%q, %v", reply.Value, err)
	}
}

func TestADependencysAnswerThatIsSentAsUnknownIsAFailureOfTheGate(t *testing.T) {
	gate := newGate(t, defaults)
	s := gated(t, gate, cart{unary: func(context.Context, string) (string, error) {
		return "", seawall.Permanent(errors.New("no such row"))
	}})
	if got := call(t.Context(), dial(t, s.address()), get, ""); got.code() != codes.Unknown || gate.Stats().Counts != failed {
		t.Errorf("got %v, and the gate has %+v", got.err, gate.Stats().Counts)
	}
}
