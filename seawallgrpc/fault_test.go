package seawallgrpc_test

import (
	"errors"
	"testing"

	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	"github.com/seawall-go/seawall/outbound"
	"github.com/seawall-go/seawall/seawallgrpc"
	"github.com/seawall-go/seawall/seawalltest"
)

func TestAnInjectedFaultIsJudgedAsAStatusIs(t *testing.T) {
	lost := seawalltest.Fault{LoseReply: true, Times: 1}
	for name, c := range map[string]struct {
		fault  seawalltest.Fault
		method string
		want   codes.Code
		ran    int64
		hits   int
	}{
		"a lost reply to a write":            {lost, checkout, codes.Unavailable, 1, 1},
		"a lost reply to an idempotent call": {lost, put, codes.OK, 2, 1},
		"an answer":                          {seawalltest.Fault{Err: status.Error(codes.NotFound, "no")}, put, codes.NotFound, 0, 1},
		"a delay of a hedged call":           {seawalltest.Fault{Delay: 1}, get, codes.OK, 1, 1},
	} {
		guard, s := newGuard(t, outbound.Config{}), serve(t, cart{unary: echo})
		injection := seawalltest.Inject(t, guard, c.fault)
		if got := call(t.Context(), guarded(t, guard, s, seawallgrpc.Hedged()), c.method, "x"); got.code() != c.want || s.ran.Load() != c.ran || injection.Hits() != c.hits {
			t.Errorf("%s: got %v, with %d runs and %d hits", name, got.err, s.ran.Load(), injection.Hits())
		}
	}
}

func TestAnInjectedFaultFailsTheOpeningOfAStream(t *testing.T) {
	for _, fault := range []seawalltest.Fault{{Err: seawalltest.ErrInjected}, {LoseReply: true}} {
		guard := newGuard(t, outbound.Config{})
		injection := seawalltest.Inject(t, guard, fault)
		_, err := open(t.Context(), guarded(t, guard, serve(t, hangs)), chat)
		if !errors.Is(err, seawalltest.ErrInjected) || status.Code(err) != codes.Unavailable || injection.Hits() != 1 {
			t.Errorf("%+v: got %v, with %d hits", fault, err, injection.Hits())
		}
	}
}
