package seawallgrpc_test

import (
	"context"
	"errors"
	"fmt"
	"net/netip"
	"strconv"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/metadata"
	"google.golang.org/grpc/status"

	"github.com/seawall-go/seawall"
	"github.com/seawall-go/seawall/breaker"
	"github.com/seawall-go/seawall/idempotency"
	"github.com/seawall-go/seawall/inbound"
	"github.com/seawall-go/seawall/outbound"
	"github.com/seawall-go/seawall/ratelimit"
	"github.com/seawall-go/seawall/retry"
	"github.com/seawall-go/seawall/seawallgrpc"
	"github.com/seawall-go/seawall/shed"
)

var (
	defaults   = inbound.Config{}
	trusting   = inbound.Config{TrustedPeers: []netip.Prefix{netip.MustParsePrefix("127.0.0.0/8")}}
	onceAnHour = ratelimit.Config{Rate: ratelimit.Per(1, time.Hour)}
)

// isRefusal checks what a client that knows nothing of Seawall sees of a refusal.
func isRefusal(t *testing.T, got result, code codes.Code, reason string) (pushback time.Duration) {
	t.Helper()
	millis, _ := strconv.Atoi(got.last("grpc-retry-pushback-ms"))
	// The content type is in the trailer only if no headers came before it.
	trailersOnly := len(got.header) == 0 && got.last("content-type") == "application/grpc"
	if got.code() != code || !trailersOnly || millis <= 0 || got.last("seawall-reason") != reason || got.last("seawall-retry") != "safe" {
		t.Errorf("%+v", got)
	}
	return time.Duration(millis) * ms
}

func TestARateLimitedCallIsRefusedInTrailersOnly(t *testing.T) {
	s := gated(t, newGate(t, inbound.Config{RateLimit: onceAnHour}), cart{unary: echo})
	conn := dial(t, s.address())
	check(call(t.Context(), conn, checkout, "").err)
	if pushback := isRefusal(t, call(t.Context(), conn, checkout, ""), codes.ResourceExhausted, "rate_limited"); pushback < 59*time.Minute || pushback > time.Hour || s.ran.Load() != 1 {
		t.Errorf("a pushback of %v, after %d runs", pushback, s.ran.Load())
	}
}

// overloaded returns a server whose only slot is taken until free is called.
func overloaded(t *testing.T) (s *server, free func()) {
	gate := newGate(t, inbound.Config{Shed: shed.Config{Limit: 1, MaxWait: ms}})
	ctx, free := context.WithCancel(t.Context())
	go func() {
		_ = gate.Do(ctx, "", func(ctx context.Context) error {
			<-ctx.Done()
			return ctx.Err()
		})
	}()
	eventually(t, "the slot was taken", func() bool { return gate.Stats().Shed.InFlight == 1 })
	return gated(t, gate, cart{unary: func(ctx context.Context, _ string) (string, error) {
		return strconv.Itoa(retry.Attempt(ctx)), nil
	}}), free
}

func TestAShedCallIsRefusedInTrailersOnly(t *testing.T) {
	s, _ := overloaded(t)
	isRefusal(t, call(t.Context(), dial(t, s.address()), checkout, ""), codes.Unavailable, "overloaded")
}

func TestEitherKindOfClientComesBackAfterARefusal(t *testing.T) {
	guard := newGuard(t, outbound.Config{Breaker: breaker.Config{Consecutive: 1}, Retry: retry.Config{Attempts: 5}})
	for name, options := range map[string][]grpc.DialOption{"plain": {retrying}, "guarded": guarding(guard)} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			s, free := overloaded(t)
			conn, done := dial(t, s.address(), options...), make(chan result)
			go func() { done <- call(within(t, 25*time.Second), conn, checkout, "") }()
			eventually(t, "the call came again", func() bool { return s.arrived.Load() >= 2 })
			free()
			if got := <-done; got.reply != strconv.FormatInt(s.arrived.Load(), 10) || s.ran.Load() != 1 {
				t.Errorf("%+v, after %d attempts and %d runs", got, s.arrived.Load(), s.ran.Load())
			}
		})
	}
}

func TestTheGatesDeadlineEndsTheHandlersContext(t *testing.T) {
	gate := newGate(t, inbound.Config{Timeout: roomy})
	conn := dial(t, gated(t, gate, cart{unary: func(ctx context.Context, request string) (string, error) {
		if <-ctx.Done(); request == "late success" {
			return "done", nil
		}
		return "", status.Error(codes.Internal, "the query broke off")
	}}).address())
	late := make(chan result)
	go func() { late <- call(t.Context(), conn, checkout, "late success") }()
	if got := call(t.Context(), conn, checkout, ""); got.code() != codes.DeadlineExceeded || got.last("seawall-reason") != "timed_out" || got.last("seawall-retry") != "" {
		t.Errorf("%+v", got)
	}
	if got := <-late; got.reply != "done" || gate.Stats().Counts != (seawall.Counts{Succeeded: 1, Failed: 1, TimedOut: 1}) {
		t.Errorf("%+v, with %+v", got, gate.Stats().Counts)
	}
}

func TestAHandlersErrorBecomesAStatus(t *testing.T) {
	shut := newGuard(t, outbound.Config{Name: "secret", Breaker: breaker.Config{Consecutive: 1, Cooldown: time.Hour}})
	below := guarded(t, shut, serve(t, answers(nil, codes.Internal)))
	call(t.Context(), below, checkout, "")
	open := call(t.Context(), below, checkout, "").err
	for name, c := range map[string]struct {
		err  error
		want string // the code, the message, the reason and the advice
	}{
		"a status":              {status.Error(codes.NotFound, "no cart"), "NotFound|no cart||"},
		"a plain error":         {errors.New("oops"), "Unknown|oops||"},
		"not started":           {seawall.NotStarted(status.Error(codes.Unavailable, "warming up")), "Unavailable|warming up||safe"},
		"a guard's refusal":     {open, "Unavailable|" + seawall.ErrOpen.Error() + "|open|"},
		"that, wrapped":         {fmt.Errorf("charging: %w", open), "Unavailable|" + seawall.ErrOpen.Error() + "|open|"},
		"that, before any work": {seawall.NotStarted(open), "Unavailable|" + seawall.ErrOpen.Error() + "|open|safe"},
		"a timeout":             {context.DeadlineExceeded, "DeadlineExceeded|the time for this request ran out|timed_out|"},
		"another's cancel":      {context.Canceled, "Unavailable|a service that this one needs has failed|failed|"},
	} {
		s := gated(t, newGate(t, defaults), cart{unary: func(context.Context, string) (string, error) { return "", c.err }})
		r := call(t.Context(), dial(t, s.address()), checkout, "")
		if got := strings.Join([]string{r.code().String(), status.Convert(r.err).Message(), r.last("seawall-reason"), r.last("seawall-retry")}, "|"); got != c.want {
			t.Errorf("%s: %s", name, got)
		}
	}
}

func TestSafeHoldsForOneHopEvenIfAHandlerCopiesIt(t *testing.T) {
	allFail := seawallgrpc.Judge(func(*status.Status) seawall.Outcome { return seawall.Failure })
	for _, code := range []codes.Code{codes.Unavailable, codes.Aborted} {
		s := gated(t, newGate(t, defaults), answers(metadata.Pairs("seawall-retry", "safe"), code))
		if got := call(t.Context(), guarded(t, newGuard(t, outbound.Config{}), s, allFail), checkout, ""); seawall.NeverRan(got.err) || s.ran.Load() != 1 {
			t.Errorf("%v after %d runs", got.err, s.ran.Load())
		}
	}
}

func TestAnInterceptorFurtherOutCanMatchARefusal(t *testing.T) {
	seen := make(chan error, 2)
	s := serve(t, cart{unary: echo}, grpc.ChainUnaryInterceptor(func(ctx context.Context, request any, _ *grpc.UnaryServerInfo, next grpc.UnaryHandler) (any, error) {
		reply, err := next(ctx, request)
		seen <- err
		return reply, err
	}, seawallgrpc.UnaryServerInterceptor(newGate(t, inbound.Config{RateLimit: onceAnHour}))))
	conn := dial(t, s.address())
	call(t.Context(), conn, get, "")
	call(t.Context(), conn, get, "")
	if first, second := <-seen, <-seen; first != nil || !errors.Is(second, seawall.ErrRateLimited) || status.Code(second) != codes.ResourceExhausted {
		t.Errorf("%v, then %v", first, second)
	}
}

func TestEachClientHasItsOwnRateLimit(t *testing.T) {
	byField := onceAnHour
	byField.Key = "header:X-User"
	byFunction := seawallgrpc.ClientKey(func(ctx context.Context) string { return metadata.ValueFromIncomingContext(ctx, "x-user")[0] })
	for name, c := range map[string]struct {
		server *server
		field  string
		bob    codes.Code
	}{
		"by address":         {gated(t, newGate(t, inbound.Config{RateLimit: onceAnHour}), cart{unary: echo}), "x-forwarded-for", codes.ResourceExhausted},
		"by a trusted proxy": {gated(t, newGate(t, inbound.Config{RateLimit: onceAnHour, TrustedProxies: trusting.TrustedPeers}), cart{unary: echo}), "x-forwarded-for", codes.OK},
		"by metadata":        {gated(t, newGate(t, inbound.Config{RateLimit: byField}), cart{unary: echo}), "x-user", codes.OK},
		"by a function":      {gated(t, newGate(t, inbound.Config{RateLimit: onceAnHour}), cart{unary: echo}, byFunction), "x-user", codes.OK},
	} {
		from := func(who string) codes.Code { // on a connection of its own
			return call(t.Context(), dial(t, c.server.address()), get, "", c.field, who).code()
		}
		if ann, bob, again := from("192.0.2.1"), from("192.0.2.2"), from("192.0.2.1"); ann != codes.OK || bob != c.bob || again != codes.ResourceExhausted {
			t.Errorf("%s: %v, %v, %v", name, ann, bob, again)
		}
	}
}

func priorityOf(ctx context.Context, _ string) (string, error) {
	return seawall.PriorityOf(ctx).String(), nil
}

func TestOnlyATrustedPeerCanRaiseItsPriority(t *testing.T) {
	stranger := dial(t, gated(t, newGate(t, defaults), cart{unary: priorityOf}).address())
	friend := dial(t, gated(t, newGate(t, trusting), cart{unary: priorityOf}).address())
	for claim, want := range map[string]string{"critical": "normal critical", "low": "low low", "banana": "normal normal"} {
		if got := call(t.Context(), stranger, get, "", "seawall-priority", claim).reply + " " + call(t.Context(), friend, get, "", "seawall-priority", claim).reply; got != want {
			t.Errorf("%s: %s", claim, got)
		}
	}
}

func TestAPanicGivesBackItsSlot(t *testing.T) {
	gate := newGate(t, inbound.Config{Shed: shed.Config{Limit: 1}})
	conn := dial(t, gated(t, gate, cart{unary: func(context.Context, string) (string, error) { panic("oops") }}).address())
	for range 3 {
		if got := call(t.Context(), conn, get, ""); status.Convert(got.err).Message() != "panicked" {
			t.Errorf("%+v", got)
		}
	}
	if got := gate.Stats().Counts; got != (seawall.Counts{Failed: 3}) {
		t.Errorf("%+v", got)
	}
}

func TestADryRunRefusesAndRepeatsNothing(t *testing.T) {
	gate, guard := newGate(t, inbound.Config{DryRun: true, RateLimit: onceAnHour}), newGuard(t, outbound.Config{DryRun: true, RateLimit: onceAnHour})
	s := gated(t, gate, answers(nil, codes.Internal))
	conn := guarded(t, guard, s, seawallgrpc.Hedged())
	for range 2 {
		if got := call(t.Context(), conn, get, ""); got.code() != codes.Internal {
			t.Errorf("%+v", got)
		}
	}
	if s.ran.Load() != 2 || gate.Stats().Refused.RateLimited != 1 || guard.Stats().Refused.RateLimited != 1 {
		t.Errorf("%d runs, with %+v and %+v", s.ran.Load(), gate.Stats().Counts, guard.Stats().Counts)
	}
}

func TestACallWhoseRouteBecomesExemptAsItArrivesIsServed(t *testing.T) {
	carts := func(exempt bool) inbound.Config {
		return inbound.Config{Idempotency: &idempotency.Config{}, Routes: []inbound.Route{{Match: "/shop.Cart/", Exempt: exempt}}}
	}
	for name, use := range map[string]func(*grpc.ClientConn) error{
		"a call":       func(conn *grpc.ClientConn) error { return call(t.Context(), conn, checkout, "").err },
		"a keyed call": func(conn *grpc.ClientConn) error { return call(t.Context(), conn, checkout, "", key, "k").err },
		"a stream": func(conn *grpc.ClientConn) error {
			s := must(open(t.Context(), conn, watch))
			say(s, "echo")
			return drain(s)
		},
	} {
		gate := newGate(t, carts(false))
		s := gated(t, gate, obeys, seawallgrpc.ClientKey(func(context.Context) string { // after the route is chosen
			check(gate.Update(carts(true)))
			return ""
		}))
		if err := use(dial(t, s.address())); err != nil || s.ran.Load() != 1 {
			t.Errorf("%s: %v after %d runs", name, err, s.ran.Load())
		}
	}
}

func TestARefusalIsNotCalledSafeAfterGRPCsOwnRetry(t *testing.T) {
	var charged atomic.Bool
	s := gated(t, newGate(t, defaults), cart{unary: func(ctx context.Context, _ string) (string, error) {
		check(grpc.SetTrailer(ctx, metadata.Pairs("grpc-retry-pushback-ms", "1")))
		err := status.Error(codes.Unavailable, "no luck")
		if charged.Swap(true) {
			err = seawall.NotStarted(err)
		}
		return "", err
	}})
	guard := newGuard(t, outbound.Config{})
	if got := call(t.Context(), dial(t, s.address(), append(guarding(guard), retrying)...), checkout, ""); seawall.NeverRan(got.err) || guard.Stats().Retry.Retried != 0 {
		t.Errorf("%v, as if it never ran, with %+v", got.err, guard.Stats().Retry)
	}
}
