// Package seawallgrpc fits guards and gates to grpc-go.
//
//	conn, err := grpc.NewClient(target, credentials,
//		grpc.WithChainUnaryInterceptor(seawallgrpc.UnaryClientInterceptor(payments)),
//		grpc.WithChainStreamInterceptor(seawallgrpc.StreamClientInterceptor(payments)))
//	server := grpc.NewServer(
//		grpc.ChainUnaryInterceptor(seawallgrpc.UnaryServerInterceptor(api)),
//		grpc.ChainStreamInterceptor(seawallgrpc.StreamServerInterceptor(api)))
//
// The two ends tell each other how much time is left, how much a call matters and
// whether a failure is worth retrying, also through services that speak HTTP.
// Either works without the other.
package seawallgrpc
