package seawallgrpc

import (
	"context"

	"google.golang.org/grpc/status"

	"github.com/seawall-go/seawall/internal/adapter/problem"
	"github.com/seawall-go/seawall/internal/call/fault"
)

// sendUnder calls send under f, which may be nil. If the fault ends the attempt, it
// returns that error with a status, as gRPC would.
func sendUnder(ctx context.Context, f *fault.Fault, send func()) error {
	if f == nil {
		send()
		return nil
	}
	err := f.Run(ctx, send)
	if _, ok := status.FromError(err); ok {
		return err
	}
	return &guardError{err, status.New(codeOf(problem.Of(err)), err.Error())}
}
