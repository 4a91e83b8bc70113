package seawallgrpc

import (
	"context"
	"errors"
	"net/http"
	"strings"
	"sync"

	spb "google.golang.org/genproto/googleapis/rpc/status"
	"google.golang.org/grpc"
	"google.golang.org/grpc/metadata"
	"google.golang.org/grpc/status"
	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/reflect/protoregistry"
	"google.golang.org/protobuf/types/known/anypb"
	"google.golang.org/protobuf/types/known/emptypb"

	"github.com/seawall-go/seawall/internal/adapter/rpc"
	"github.com/seawall-go/seawall/internal/storage/reply"
)

// A result is all that a unary call's handler gave, as it is stored for an idempotency key.
type result struct {
	header, trailer metadata.MD
	message         any
	failed          *answer // in place of the message
}

func (r result) send(ctx context.Context) (any, *answer) {
	// If the client has gone, there is nobody to tell.
	_ = grpc.SetHeader(ctx, r.header)
	_ = grpc.SetTrailer(ctx, r.trailer)
	return r.message, r.failed
}

// encode gives a reply whose body is a google.rpc.Status. For a success, its one
// detail is the message. This is part of a record's format, so a change needs a new
// version of that. It returns nil for a result that cannot be kept.
func (r result) encode() []byte {
	var s *spb.Status
	if r.failed != nil {
		s = r.failed.status.Proto()
		s.Message = strings.ToValidUTF8(s.Message, "\uFFFD")
		if r.failed.reason != "" {
			r.trailer = metadata.Join(r.trailer, metadata.Pairs(rpc.ReasonField.GRPC, r.failed.reason))
		}
	} else {
		message, err := anypb.New(asProto(r.message))
		if err != nil {
			return nil
		}
		s = &spb.Status{Details: []*anypb.Any{message}}
	}
	body, err := proto.Marshal(s)
	if err != nil {
		return nil
	}
	return reply.Reply{Status: http.StatusOK, Header: r.header, Trailer: r.trailer, Body: body}.Encode()
}

func decodeResult(stored []byte) (r result, ok bool) {
	whole, ok := reply.Decode(stored)
	var s spb.Status
	if !ok || proto.Unmarshal(whole.Body, &s) != nil {
		return r, false
	}
	r.header, r.trailer = whole.Header, whole.Trailer
	if s.Code != 0 {
		failure := status.FromProto(&s)
		r.failed = &answer{cause: failure.Err(), status: failure}
		return r, true
	}
	if len(s.Details) != 1 {
		return r, false
	}
	message, err := s.Details[0].UnmarshalNew()
	if errors.Is(err, protoregistry.NotFound) { // A message that knows no fields keeps them all.
		message = new(emptypb.Empty)
		err = proto.Unmarshal(s.Details[0].Value, message)
	}
	r.message = message
	return r, err == nil
}

// A recorder holds back the metadata that the handler of a call with a key sets.
type recorder struct {
	method string

	mu              sync.Mutex
	header, trailer metadata.MD
}

// Method implements [grpc.ServerTransportStream].
func (r *recorder) Method() string { return r.method }

// SetHeader implements [grpc.ServerTransportStream].
func (r *recorder) SetHeader(md metadata.MD) error { return r.add(&r.header, md) }

// SendHeader implements [grpc.ServerTransportStream]. It sends nothing yet.
func (r *recorder) SendHeader(md metadata.MD) error { return r.add(&r.header, md) }

// SetTrailer implements [grpc.ServerTransportStream].
func (r *recorder) SetTrailer(md metadata.MD) error { return r.add(&r.trailer, md) }

func (r *recorder) add(to *metadata.MD, md metadata.MD) error {
	r.mu.Lock()
	defer r.mu.Unlock()
	*to = metadata.Join(*to, md)
	return nil
}

// recorded returns what has been set so far.
func (r *recorder) recorded() (header, trailer metadata.MD) {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.header, r.trailer
}
