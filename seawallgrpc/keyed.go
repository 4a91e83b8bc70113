package seawallgrpc

import (
	"context"

	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/metadata"
	"google.golang.org/grpc/status"
	"google.golang.org/protobuf/proto"

	"github.com/seawall-go/seawall"
	"github.com/seawall-go/seawall/idempotency"
	"github.com/seawall-go/seawall/internal/adapter/header"
	"github.com/seawall-go/seawall/internal/adapter/problem"
	"github.com/seawall-go/seawall/internal/adapter/routing"
	"github.com/seawall-go/seawall/internal/call/hints"
	"github.com/seawall-go/seawall/internal/call/once"
)

var errNotProto = status.Error(codes.Unimplemented, "seawall: only a call whose request is a protocol buffer can have an idempotency key")

// runOnce stands between a gate and the handler of a call with a key.
func (v *visit) runOnce(work once.Admitted, request any, handler grpc.UnaryHandler) (any, *answer) {
	key, err := v.identify(work, request)
	if err != nil {
		v.exchange.Began = false
		return nil, decline(work, err)
	}
	k := &keyed{visit: v, work: work, request: request, handler: handler}
	if err := work.KeyStage(v.request.Client).Run(key, k); err != nil {
		return nil, decline(work, err)
	}
	return k.result.send(work)
}

// A keyed is the work of a call with a key.
type keyed struct {
	visit   *visit
	work    context.Context
	request any
	handler grpc.UnaryHandler

	result result
}

// Run implements [once.Work].
func (k *keyed) Run(once.Claim) once.Ending {
	rec := &recorder{method: k.visit.method}
	message, err := k.handler(grpc.NewContextWithServerTransportStream(k.work, rec), k.request)
	k.result = result{message: message, failed: k.visit.answerHandler(k.work, err)}
	k.result.header, k.result.trailer = rec.recorded()
	ending := once.Answer(k.result.encode())
	if failed := k.result.failed; failed != nil {
		ending.Cancelled = failed.status.Code() == codes.Canceled
		ending.Failed = failed.reason != "" || OutcomeOf(failed.status) != seawall.Success
	}
	return ending
}

// Interrupt implements [once.Work].
func (k *keyed) Interrupt() once.Ending {
	k.result = result{failed: refusal(problem.ErrInterrupted)}
	return once.Answer(k.result.encode())
}

// Replay implements [once.Work].
func (k *keyed) Replay(stored []byte) error {
	var ok bool
	if k.result, ok = decodeResult(stored); !ok {
		return idempotency.ErrUnreadable
	}
	k.result.trailer = metadata.Join(k.result.trailer, metadata.Pairs(header.Replayed.GRPC, "true"))
	return nil
}

// decline answers with err in place of the work, which no gate may store.
func decline(work context.Context, err error) *answer {
	hints.Decline(work)
	return answerTo(work, err)
}

func (v *visit) identify(ctx context.Context, request any) (key once.Request, err error) {
	if key.Key, err = routing.ReadKey(v.fields); err != nil {
		return key, err
	}
	message := asProto(request)
	if message == nil {
		return key, errNotProto
	}
	if proto.Size(message) > v.route.Idempotency.MaxBody {
		return key, problem.ErrBodyTooLong
	}
	body, err := proto.MarshalOptions{Deterministic: true}.Marshal(message)
	if err != nil {
		return key, problem.ErrBodyBroken
	}
	if v.keyScope != nil {
		key.Scope = v.keyScope(ctx)
	} else {
		key.Scope = v.route.Scope(v.fields.First(authorityField), v.fields)
	}
	// Under a method that HTTP does not have, so that neither protocol replays the other's records.
	key.Fingerprint, key.Former = routing.Fingerprint(key.Scope, "gRPC call", v.method, v.fields, body)
	return key, nil
}
