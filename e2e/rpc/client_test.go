package rpc

import (
	"context"
	"errors"
	"net/http"
	"sync/atomic"
	"testing"
	"time"

	"connectrpc.com/connect"
	"google.golang.org/protobuf/types/known/wrapperspb"

	"github.com/seawall-go/seawall"
	"github.com/seawall-go/seawall/inbound"
	"github.com/seawall-go/seawall/outbound"
	"github.com/seawall-go/seawall/ratelimit"
	"github.com/seawall-go/seawall/seawallhttp"
	"github.com/seawall-go/seawall/timeout"
)

func TestFortyUnavailableRepliesOpenTheBreaker(t *testing.T) {
	inEveryWay(t, func(t *testing.T, w way) {
		for _, marked := range []bool{false, true} {
			guard, s := newGuard(t, outbound.Config{}), serve(t, nil, failWith(connect.CodeUnavailable))
			c, ctx, refused := client(t, guard), outbound.With(t.Context(), outbound.Request{Stream: marked}), int64(0)
			for range 40 {
				err := w.call(ctx, c, s)
				if connect.CodeOf(err) != connect.CodeUnavailable {
					t.Fatal(err)
				}
				if errors.Is(err, seawall.ErrOpen) {
					refused++
				}
			}
			// While the breaker is open, a probe passes now and then.
			if got := guard.Stats(); got.Succeeded != 0 || got.Failed != s.ran.Load() || got.Failed+refused != 40 || got.Breaker.Opened != 1 {
				t.Errorf("marked as a stream: %v; %d ran, and the guard has %+v and %+v", marked, s.ran.Load(), got.Counts, got.Breaker)
			}
		}
	})
}

func TestEveryCodeHasOneOutcomeAtBothEnds(t *testing.T) {
	success, failure, ignored := [3]int64{1, 0, 0}, [3]int64{0, 1, 0}, [3]int64{0, 0, 1}
	others := map[connect.Code][3]int64{
		connect.CodeUnknown: failure, connect.CodeDeadlineExceeded: failure, connect.CodeInternal: failure, connect.CodeUnavailable: failure,
		connect.CodeDataLoss: failure, connect.CodeCanceled: ignored, connect.CodeResourceExhausted: ignored,
	}
	inEveryWay(t, func(t *testing.T, w way) {
		for code := range connect.CodeUnauthenticated + 1 {
			want, ok := others[code]
			if !ok {
				want = success
			}
			guard, gate := newGuard(t, outbound.Config{}), must(inbound.New(inbound.Config{}))
			s := serve(t, gate, func(ctx context.Context, say func()) error {
				if say(); code == 0 {
					return nil
				}
				return failWith(code)(ctx, say)
			})
			err := w.call(t.Context(), client(t, guard), s)
			if (err == nil) != (code == 0) || err != nil && err.Error() != code.String()+": no luck" {
				t.Errorf("%v: the caller got %v", code, err)
			}
			if got := guard.Stats(); [3]int64{got.Succeeded, got.Failed, got.Ignored} != want || outcomes(t, gate, 1) != want {
				t.Errorf("%v: the guard has %+v, and the gate %v", code, got.Counts, outcomes(t, gate, 1))
			}
		}
	})
}

func TestACallIsRepeatedOnlyIfThatIsSafe(t *testing.T) {
	idempotent := seawallhttp.Idempotent
	inEveryWay(t, func(t *testing.T, w way) {
		for name, c := range map[string]struct {
			option  seawallhttp.TransportOption
			headers []string
			code    connect.Code
			runs    int64
		}{
			"another method is declared": {idempotent("/shop.Cart/List", "/shop.Other/"), nil, connect.CodeUnavailable, 1},
			"its method is declared":     {idempotent(get, watch), nil, connect.CodeUnavailable, 3},
			"its service is declared":    {idempotent("/shop.Cart/"), nil, connect.CodeInternal, 3},
			"it has a key":               {idempotent(), []string{"Idempotency-Key", "k"}, connect.CodeUnavailable, 3},
			"it gets an answer":          {idempotent("/shop.Cart/"), nil, connect.CodeNotFound, 1},
			"it is cancelled":            {idempotent("/shop.Cart/"), nil, connect.CodeCanceled, 1},
		} {
			s := serve(t, nil, failWith(c.code))
			err := w.call(t.Context(), client(t, newGuard(t, outbound.Config{}), c.option), s, c.headers...)
			if err == nil || err.Error() != c.code.String()+": no luck" || s.ran.Load() != c.runs {
				t.Errorf("%s: got %v after %d runs", name, err, s.ran.Load())
			}
		}
	})
}

func TestARetryBringsTheWholeReplyUnlessAMessageHasCome(t *testing.T) {
	inEveryWay(t, func(t *testing.T, w way) {
		for _, speaks := range []bool{false, true} {
			var runs atomic.Int64
			s := serve(t, nil, func(ctx context.Context, say func()) error {
				if speaks {
					say()
				}
				if runs.Add(1) == 1 {
					return failWith(connect.CodeUnavailable)(ctx, say)
				}
				return nil
			})
			err := w.call(t.Context(), client(t, newGuard(t, outbound.Config{}), seawallhttp.Idempotent("/shop.Cart/")), s)
			if committed := speaks && w.stream; (err != nil) != committed || (runs.Load() == 1) != committed {
				t.Errorf("with a message first: %v; got %v after %d runs", speaks, err, runs.Load())
			}
		}
	})
}

func TestTheServerGetsTheShortestDeadline(t *testing.T) {
	inEveryWay(t, func(t *testing.T, w way) {
		left := make(chan time.Duration, 1)
		s := serve(t, nil, func(ctx context.Context, _ func()) error {
			if end, ok := ctx.Deadline(); ok {
				left <- time.Until(end).Round(10 * time.Minute)
			} else {
				left <- 0
			}
			return nil
		})
		guard := newGuard(t, outbound.Config{Timeout: timeout.Config{Attempt: time.Hour}})
		for _, c := range []struct {
			callers, want time.Duration
			marked        bool
		}{{0, time.Hour, false}, {1000 * time.Hour, time.Hour, false}, {20 * time.Minute, 20 * time.Minute, false}, {0, 0, true}, {1000 * time.Hour, 1000 * time.Hour, true}} {
			ctx := outbound.With(t.Context(), outbound.Request{Stream: c.marked})
			if c.callers > 0 {
				var cancel func()
				ctx, cancel = context.WithTimeout(ctx, c.callers)
				defer cancel()
			}
			if err := w.call(ctx, client(t, guard, seawallhttp.NoHints()), s); err != nil {
				t.Fatal(err)
			}
			if got := <-left; got != c.want {
				t.Errorf("%+v: the server had %v", c, got)
			}
		}
	})
}

func TestAHangIsATimeoutOfTheGuardsAndAFailure(t *testing.T) {
	inEveryWay(t, func(t *testing.T, w way) {
		guard := newGuard(t, outbound.Config{Timeout: timeout.Config{Attempt: 50 * time.Millisecond}})
		hang := func(ctx context.Context, _ func()) error { <-ctx.Done(); return ctx.Err() }
		err := w.call(t.Context(), client(t, guard), serve(t, nil, hang))
		eventually(t, "the call finished", func() bool { got := guard.Stats(); return got.Succeeded+got.Failed+got.Ignored > 0 })
		if got := guard.Stats(); connect.CodeOf(err) != connect.CodeDeadlineExceeded || got.TimedOut != 1 || got.Failed != 1 {
			t.Errorf("got %v, and %+v", err, got.Counts)
		}
	})
}

func TestAWriteThatAGateRefusesIsSentAgainAfterThePushback(t *testing.T) {
	inEveryWay(t, func(t *testing.T, w way) {
		gate := must(inbound.New(inbound.Config{RateLimit: ratelimit.Config{Rate: ratelimit.Per(1, 200*time.Millisecond)}}))
		guard, s := newGuard(t, outbound.Config{}), serve(t, gate, succeed)
		c, calls := client(t, guard), int64(0)
		for ; gate.Stats().Refused.RateLimited == 0; calls++ {
			if err := w.call(t.Context(), c, s); err != nil {
				t.Fatal(err)
			}
		}
		if got := guard.Stats(); got.Retry.Retried != 1 || got.Succeeded != calls || s.ran.Load() != calls {
			t.Errorf("%d of %d calls ran, with %+v", s.ran.Load(), calls, got.Retry)
		}
	})
}

func TestAJudgeHasTheLastWordOnAStatus(t *testing.T) {
	lenient := seawallhttp.Judge(func(resp *http.Response) seawall.Outcome {
		if seawallhttp.OutcomeOf(resp) == seawall.Failure {
			return seawall.Ignored
		}
		return seawall.Success
	})
	inEveryWay(t, func(t *testing.T, w way) {
		guard := newGuard(t, outbound.Config{})
		_ = w.call(t.Context(), client(t, guard, lenient), serve(t, nil, failWith(connect.CodeInternal)))
		if got := guard.Stats(); got.Ignored != 1 {
			t.Errorf("the guard has %+v", got.Counts)
		}
	})
}

func TestTheHeadersOfAStreamAreNotHeldBack(t *testing.T) {
	inEveryWay(t, func(t *testing.T, w way) {
		subscribed := make(chan struct{})
		s := new(shop).start(t, connect.NewServerStreamHandlerSimple(watch, func(_ context.Context, _ *text, stream *connect.ServerStream[text]) error {
			err := stream.Send(nil)
			<-subscribed
			return err
		}))
		defer close(subscribed)
		ctx, options := t.Context(), seawallhttp.Idempotent()
		if w.stream { // It may be repeated, and so needs its mark.
			ctx, options = outbound.With(ctx, outbound.Request{Stream: true}), seawallhttp.Idempotent(watch)
		}
		ctx, cancel := context.WithTimeout(ctx, 5*time.Second)
		defer cancel()
		stream, err := connect.NewClient[text, text](client(t, newGuard(t, outbound.Config{}), options), s.URL+watch, w.option).CallServerStream(ctx, connect.NewRequest(wrapperspb.String("")))
		if err != nil || stream.ResponseHeader().Get("Content-Type") == "" {
			t.Fatalf("no headers came: %v", err)
		}
		stream.Close()
	})
}
