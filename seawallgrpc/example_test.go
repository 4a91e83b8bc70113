package seawallgrpc_test

import (
	"context"
	"fmt"
	"log"
	"net"

	"google.golang.org/grpc"
	"google.golang.org/grpc/credentials/insecure"
	"google.golang.org/grpc/health"
	"google.golang.org/grpc/health/grpc_health_v1"

	"github.com/seawall-go/seawall/inbound"
	"github.com/seawall-go/seawall/outbound"
	"github.com/seawall-go/seawall/seawallgrpc"
)

func Example() {
	api, err := inbound.New(inbound.Config{Name: "api"})
	if err != nil {
		log.Fatal(err)
	}
	server := grpc.NewServer(
		grpc.ChainUnaryInterceptor(seawallgrpc.UnaryServerInterceptor(api)),
		grpc.ChainStreamInterceptor(seawallgrpc.StreamServerInterceptor(api)))
	grpc_health_v1.RegisterHealthServer(server, health.NewServer())
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		log.Fatal(err)
	}
	go func() { _ = server.Serve(listener) }()
	defer server.Stop()

	payments, err := outbound.New(outbound.Config{Name: "payments"})
	if err != nil {
		log.Fatal(err)
	}
	conn, err := grpc.NewClient(listener.Addr().String(), grpc.WithTransportCredentials(insecure.NewCredentials()),
		grpc.WithChainUnaryInterceptor(seawallgrpc.UnaryClientInterceptor(payments)),
		grpc.WithChainStreamInterceptor(seawallgrpc.StreamClientInterceptor(payments)))
	if err != nil {
		log.Fatal(err)
	}
	defer conn.Close()

	reply, err := grpc_health_v1.NewHealthClient(conn).Check(context.Background(), &grpc_health_v1.HealthCheckRequest{})
	fmt.Println(reply.GetStatus(), err, payments.Stats().Succeeded, api.Stats().Succeeded)
	// Output: SERVING <nil> 1 1
}
