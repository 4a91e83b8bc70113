package seawallgrpc_test

import (
	"context"
	"errors"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/metadata"
	"google.golang.org/grpc/status"
	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/types/known/wrapperspb"

	"github.com/seawall-go/seawall"
	"github.com/seawall-go/seawall/idempotency"
	"github.com/seawall-go/seawall/inbound"
	"github.com/seawall-go/seawall/internal/env"
	"github.com/seawall-go/seawall/internal/storage/memstore"
	"github.com/seawall-go/seawall/outbound"
	"github.com/seawall-go/seawall/retry"
	"github.com/seawall-go/seawall/seawallgrpc"
	"github.com/seawall-go/seawall/store"
	"github.com/seawall-go/seawall/timeout"
)

const key = "idempotency-key"

func keeping(t *testing.T, config idempotency.Config) *inbound.Gate {
	return newGate(t, inbound.Config{Idempotency: &config})
}

// numbered replies with the number of its run.
func numbered() cart {
	var n atomic.Int64
	return cart{unary: func(context.Context, string) (string, error) { return strconv.FormatInt(n.Add(1), 10), nil }}
}

func TestARepeatGetsTheFirstResultWhole(t *testing.T) {
	detailed := must(status.New(codes.FailedPrecondition, "card declined").WithDetails(wrapperspb.Int32(51)))
	for name, want := range map[string]*status.Status{"a reply": nil, "an answer": detailed, "a failure": status.New(codes.Internal, "no luck")} {
		s := gated(t, keeping(t, idempotency.Config{}), cart{unary: func(ctx context.Context, request string) (string, error) {
			check(grpc.SendHeader(ctx, metadata.Pairs("order-bin", "\x00\xff")))
			check(grpc.SetTrailer(ctx, metadata.Pairs("cost", "3")))
			return "got " + request, want.Err()
		}})
		conn := dial(t, s.address())
		for _, replayed := range []string{"", "true"} {
			got := call(t.Context(), conn, checkout, "it", key, "k")
			if !proto.Equal(status.Convert(got.err).Proto(), want.Proto()) || (got.reply == "got it") != (want == nil) || s.ran.Load() != 1 ||
				strings.Join(got.header["order-bin"], ",") != "\x00\xff" || got.last("cost") != "3" || got.last("idempotent-replayed") != replayed {
				t.Errorf("%s: %+v after %d runs", name, got, s.ran.Load())
			}
		}
	}
}

func TestAKeyBelongsToOneRequestOfOneClient(t *testing.T) {
	byUser := seawallgrpc.KeyScope(func(ctx context.Context) string {
		return strings.Join(metadata.ValueFromIncomingContext(ctx, "x-user"), "")
	})
	for field, options := range map[string][]seawallgrpc.ServerOption{"authorization": nil, "x-user": {byUser}} {
		conn := dial(t, gated(t, keeping(t, idempotency.Config{MaxBody: 100}), numbered(), options...).address())
		for i, step := range []struct {
			method, request string
			pairs           []string
			want            string
		}{
			{checkout, "a", []string{key, "k", field, "ann"}, "1"},
			{checkout, "a", []string{key, `"k"`, field, "ann"}, "1"},
			{checkout, "a", []string{key, "k", field, "bob"}, "2"},
			{checkout, "b", []string{key, "k", field, "ann"}, "key_reused"},
			{put, "a", []string{key, "k", field, "ann"}, "key_reused"},
			{checkout, "a", nil, "3"},
			{checkout, "a", nil, "4"},
			{get, "a", []string{key, "k", field, "ann"}, "5"},
			{checkout, "a", []string{key, "k", key, "l"}, "key_malformed"},
			{checkout, "a", []string{key, strings.Repeat("k", 256)}, "key_malformed"},
			{checkout, strings.Repeat("a", 100), []string{key, "big"}, "body_too_large"},
		} {
			got := call(t.Context(), conn, step.method, step.request, step.pairs...)
			if got.reply+got.last("seawall-reason") != step.want || got.err != nil && got.code() != codes.InvalidArgument {
				t.Errorf("%s, step %d: %+v", field, i, got)
			}
		}
	}
}

func TestARequiredKeyIsAskedOnlyOfUnaryMethodsWithEffects(t *testing.T) {
	s := gated(t, keeping(t, idempotency.Config{Required: true}), obeys)
	conn := dial(t, s.address())
	if got := call(t.Context(), conn, checkout, ""); got.code() != codes.InvalidArgument || got.last("seawall-reason") != "key_missing" || s.ran.Load() != 0 {
		t.Errorf("%+v", got)
	}
	check(call(t.Context(), conn, get, "").err)
	stream := must(open(t.Context(), conn, watch))
	say(stream, "nothing")
	check(drain(stream))
}

func TestAResultThatCannotBeKeptStillRunsOnce(t *testing.T) {
	for first, reply := range map[codes.Code]string{codes.OK: strings.Repeat("x", 2000), codes.Internal: "\xff"} {
		s := gated(t, keeping(t, idempotency.Config{MaxResult: 1000}), cart{unary: func(context.Context, string) (string, error) { return reply, nil }})
		conn := dial(t, s.address())
		a, b := call(t.Context(), conn, checkout, "", key, "k"), call(t.Context(), conn, checkout, "", key, "k")
		if a.code() != first || b.code() != codes.AlreadyExists || b.last("seawall-reason") != "response_not_kept" || s.ran.Load() != 1 {
			t.Errorf("%v, then %+v, after %d runs", a.err, b, s.ran.Load())
		}
	}
}

func TestWorkThatNeverBeganFreesItsKey(t *testing.T) {
	var warm atomic.Bool
	conn := dial(t, gated(t, keeping(t, idempotency.Config{}), cart{unary: func(ctx context.Context, request string) (string, error) {
		if !warm.Swap(true) {
			return "", seawall.NotStarted(status.Error(codes.Unavailable, "warming up"))
		}
		return echo(ctx, request)
	}}).address())
	if a, b := call(t.Context(), conn, checkout, "it", key, "k"), call(t.Context(), conn, checkout, "it", key, "k"); a.last("seawall-retry") != "safe" || b.reply != "got it" {
		t.Errorf("%+v, then %+v", a, b)
	}
}

func TestAnInnerGatesRefusalIsNotStored(t *testing.T) {
	inner := newGate(t, inbound.Config{RateLimit: onceAnHour})
	conn := dial(t, serve(t, cart{unary: echo}, grpc.ChainUnaryInterceptor(
		seawallgrpc.UnaryServerInterceptor(keeping(t, idempotency.Config{})), seawallgrpc.UnaryServerInterceptor(inner))).address())
	check(call(t.Context(), conn, checkout, "").err)
	refused := call(t.Context(), conn, checkout, "it", key, "k")
	// Two pushbacks would stop a client, and what stands between the gates may have had an effect.
	if refused.code() != codes.ResourceExhausted || len(refused.trailer["grpc-retry-pushback-ms"]) != 1 || refused.last("seawall-retry") != "" {
		t.Errorf("%+v", refused)
	}
	check(inner.Update(defaults))
	if got := call(t.Context(), conn, checkout, "it", key, "k"); got.reply != "got it" {
		t.Errorf("%+v", got)
	}
}

func TestAfterAllowRerunOnlyAnAnswerIsStored(t *testing.T) {
	for code, runs := range map[codes.Code]int{codes.Unavailable: 2, codes.ResourceExhausted: 2, codes.FailedPrecondition: 1, codes.OK: 1} {
		s := gated(t, keeping(t, idempotency.Config{}), cart{unary: func(ctx context.Context, _ string) (string, error) {
			idempotency.AllowRerun(ctx)
			return idempotency.Derive(ctx, "charge").Key, status.Error(code, "no")
		}})
		conn := dial(t, s.address())
		call(t.Context(), conn, checkout, "it", key, "k")
		if got := call(t.Context(), conn, checkout, "it", key, "k"); got.code() != code || int(s.ran.Load()) != runs || code == codes.OK && len(got.reply) != 32 {
			t.Errorf("%v: %+v after %d runs", code, got, s.ran.Load())
		}
	}
}

func TestAPanicIsNotRunAgain(t *testing.T) {
	s := gated(t, keeping(t, idempotency.Config{}), cart{unary: func(context.Context, string) (string, error) { panic("oops") }})
	got := call(t.Context(), guarded(t, newGuard(t, outbound.Config{}), s, seawallgrpc.AddKeys()), checkout, "")
	if got.code() != codes.Internal || got.last("seawall-reason") != "interrupted" || s.arrived.Load() != 2 || s.ran.Load() != 1 {
		t.Errorf("%+v after %d attempts and %d runs", got, s.arrived.Load(), s.ran.Load())
	}
}

func TestKeyedWorkOutlastsItsCallerAndTheRetryGetsItsResult(t *testing.T) {
	t.Parallel()
	gate, finish := keeping(t, idempotency.Config{}), make(chan struct{})
	s := gated(t, gate, cart{unary: func(ctx context.Context, request string) (string, error) {
		<-finish
		return "got " + request, ctx.Err()
	}})
	guard := newGuard(t, outbound.Config{Timeout: timeout.Config{Attempt: roomy, Total: time.Minute}, Retry: retry.Config{Attempts: 10}})
	conn, done := guarded(t, guard, s, seawallgrpc.AddKeys()), make(chan result)
	go func() { done <- call(t.Context(), conn, checkout, "it") }()
	eventually(t, "a retry found the key in flight", func() bool { return gate.Stats().Idempotency.FoundInFlight > 0 })
	close(finish)
	if got := <-done; got.reply != "got it" || got.last("idempotent-replayed") != "true" || s.ran.Load() != 1 {
		t.Errorf("%+v after %d runs", got, s.ran.Load())
	}
}

func TestManyCallsWithOneKeyRunOnce(t *testing.T) {
	s := gated(t, keeping(t, idempotency.Config{MaxWait: 20 * time.Second}), numbered())
	conn := dial(t, s.address())
	var all sync.WaitGroup
	for range 30 {
		all.Go(func() {
			if got := call(t.Context(), conn, checkout, "", key, "k"); got.reply != "1" {
				t.Errorf("%+v", got)
			}
		})
	}
	all.Wait()
}

// A brittleStore fails while it is down.
type brittleStore struct {
	store.Store
	down atomic.Bool
}

func (s *brittleStore) Swap(ctx context.Context, key string, old, next []byte, ttl time.Duration) ([]byte, error) {
	if s.down.Load() {
		return nil, errors.New("the store is down")
	}
	return s.Store.Swap(ctx, key, old, next, ttl)
}

func TestWhileTheStoreIsDownNoReplyLeavesAndNoKeyRunsTwice(t *testing.T) {
	records := &brittleStore{Store: memstore.New(env.New(nil), 1<<24)}
	gate := newGate(t, inbound.Config{Name: "api", Idempotency: &idempotency.Config{MaxWait: time.Minute}})
	check(gate.UseStore(records))
	s := gated(t, gate, cart{unary: func(ctx context.Context, request string) (string, error) {
		records.down.Store(true)
		return echo(ctx, request)
	}})
	conn := dial(t, s.address())
	if got := call(t.Context(), conn, checkout, "it", key, "k"); got.code() != codes.Unavailable || got.last("seawall-reason") != "response_unrecorded" || got.last("seawall-retry") != "" {
		t.Errorf("%+v", got)
	}
	isRefusal(t, call(t.Context(), conn, checkout, "it", key, "other"), codes.Unavailable, "store_unavailable")
	records.down.Store(false)
	if got := call(t.Context(), conn, checkout, "it", key, "k"); got.reply != "got it" || s.ran.Load() != 1 {
		t.Errorf("%+v after %d runs", got, s.ran.Load())
	}
}
