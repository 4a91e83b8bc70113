package seawallgrpc

import (
	"reflect"
	"testing"

	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/metadata"
	"google.golang.org/grpc/status"
	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/types/known/wrapperspb"
)

func FuzzAStoredResultIsAMessageOrAFailureAndCanBeStoredAgain(f *testing.F) {
	f.Add(result{header: metadata.Pairs("a", "b"), message: wrapperspb.String("paid")}.encode())
	f.Add(result{trailer: metadata.Pairs("a", "b"), failed: &answer{status: status.New(codes.NotFound, "no such order")}}.encode())
	f.Fuzz(func(t *testing.T, stored []byte) {
		first, ok := decodeResult(stored)
		if !ok {
			return
		}
		second, ok := decodeResult(first.encode())
		switch {
		case !ok, !reflect.DeepEqual(first.header, second.header), !reflect.DeepEqual(first.trailer, second.trailer),
			(first.failed == nil) == (first.message == nil), (first.failed == nil) != (second.failed == nil),
			first.failed == nil && !proto.Equal(asProto(first.message), asProto(second.message)),
			first.failed != nil && (first.failed.status.Err() == nil || !proto.Equal(first.failed.status.Proto(), second.failed.status.Proto())):
			t.Fatalf("%+v came back as %+v, %v", first, second, ok)
		}
	})
}
