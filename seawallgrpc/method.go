package seawallgrpc

import (
	"strings"

	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/protoadapt"
	"google.golang.org/protobuf/reflect/protoreflect"
	"google.golang.org/protobuf/reflect/protoregistry"
	"google.golang.org/protobuf/types/descriptorpb"
)

// levelOf returns what a method's proto file declares, if the program has that file.
func levelOf(method string) descriptorpb.MethodOptions_IdempotencyLevel {
	serviceName, name, _ := strings.Cut(strings.TrimPrefix(method, "/"), "/")
	found, _ := protoregistry.GlobalFiles.FindDescriptorByName(protoreflect.FullName(serviceName))
	if service, ok := found.(protoreflect.ServiceDescriptor); ok {
		if m := service.Methods().ByName(protoreflect.Name(name)); m != nil {
			options, _ := m.Options().(*descriptorpb.MethodOptions)
			return options.GetIdempotencyLevel()
		}
	}
	return descriptorpb.MethodOptions_IDEMPOTENCY_UNKNOWN
}

func hasNoEffect(method string) bool {
	return levelOf(method) == descriptorpb.MethodOptions_NO_SIDE_EFFECTS
}

// asProto returns a message as gRPC's usual codec takes it, or nil if it needs another codec.
func asProto(message any) proto.Message {
	switch m := message.(type) {
	case proto.Message:
		return m
	case protoadapt.MessageV1:
		return protoadapt.MessageV2Of(m)
	}
	return nil
}

// like undoes asProto for a copy of original, since a codec or an interceptor may need its type.
func like(original any, message proto.Message) any {
	if _, unchanged := original.(proto.Message); unchanged {
		return message
	}
	return protoadapt.MessageV1Of(message)
}
