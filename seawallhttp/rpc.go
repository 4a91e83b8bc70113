package seawallhttp

import (
	"context"
	"errors"

	"github.com/seawall-go/seawall/internal/adapter/httpserver"
	"github.com/seawall-go/seawall/internal/adapter/rpc"
)

// RPCError is [Error] for the handler of an RPC, which returns its error and has no
// ResponseWriter. It gives newError a gRPC code and a message that tells nothing of err:
//
//	return nil, seawallhttp.RPCError(ctx, err, connect.NewError)
//
// The code is ResourceExhausted if the call was rate limited, DeadlineExceeded for a timeout,
// Canceled if the client has left, and otherwise Unavailable. The gate adds the reason and the
// pushback, and heeds the marks that Error does. For a nil error the result is nil.
func RPCError[Code ~uint32, E error](ctx context.Context, err error, newError func(Code, error) E) error {
	if err == nil {
		return nil
	}
	answer := httpserver.Report(ctx, err)
	return newError(Code(rpc.CodeOf(answer)), errors.New(answer.Detail))
}
