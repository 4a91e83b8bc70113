package seawallgrpc

import (
	"context"
	"errors"

	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/metadata"
	"google.golang.org/grpc/status"
	"google.golang.org/protobuf/proto"

	"github.com/seawall-go/seawall/idempotency"
	"github.com/seawall-go/seawall/internal/header"
	"github.com/seawall-go/seawall/internal/hints"
	"github.com/seawall-go/seawall/internal/keystage"
	"github.com/seawall-go/seawall/internal/problem"
	"github.com/seawall-go/seawall/internal/site"
)

var errNotProto = status.Error(codes.Unimplemented, "seawall: only a call whose request is a protocol buffer can have an idempotency key")

// runOnce stands between a gate and the handler of a call with a key.
func (v *visit) runOnce(work context.Context, request any, handler grpc.UnaryHandler) (any, *answer) {
	key, err := v.identify(work, request)
	if err != nil {
		v.exchange.Began = false
		return nil, decline(work, err)
	}
	stage := keystage.New(work, v.request.Client)
	claim, stored, err := stage.Claim(key)
	switch {
	case err != nil:
		return nil, decline(work, err)
	case claim == nil:
		return replay(work, stored)
	}

	rec := &recorder{method: v.method}
	returned := false
	defer func() {
		if !returned { // The handler panicked, perhaps after its effect.
			_ = claim.Finish(result{failed: refusal(problem.ErrInterrupted)}.encode()) // The panic is the answer.
		}
	}()
	message, err := handler(grpc.NewContextWithServerTransportStream(work, rec), request)
	returned = true

	r := result{message: message, failed: v.answerHandler(work, err)}
	r.header, r.trailer = rec.recorded()
	switch {
	case v.exchange.Declined():
		stage.Aside(claim.Release)
		return r.send(work)
	case errors.Is(work.Err(), context.Canceled) && r.failed != nil && r.failed.status.Code() == codes.Canceled: // The claim was lost.
		r = result{failed: refusal(problem.ErrInterrupted)}
	}
	encoded := r.encode()
	if stage.Aside(func() { err = claim.Finish(encoded) }); err != nil {
		return nil, decline(work, err)
	}
	return r.send(work)
}

// decline answers with err in place of the work, which no gate may store.
func decline(work context.Context, err error) *answer {
	hints.Decline(work)
	return answerTo(work, err)
}

func (v *visit) identify(ctx context.Context, request any) (key idempotency.Request, err error) {
	if key.Key, err = site.ReadKey(v.fields); err != nil {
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
	key.Fingerprint = site.Fingerprint(key.Scope, "gRPC call", v.method, v.fields, body)
	return key, nil
}

func replay(work context.Context, stored []byte) (any, *answer) {
	r, ok := decodeResult(stored)
	if !ok {
		return nil, decline(work, idempotency.ErrUnreadable)
	}
	hints.Spend(work) // If it is a failure, a retry would only get it again.
	r.trailer = metadata.Join(r.trailer, metadata.Pairs(header.Replayed.GRPC, "true"))
	return r.send(work)
}
