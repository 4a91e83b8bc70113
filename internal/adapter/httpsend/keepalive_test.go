package httpsend

import (
	"context"
	"io"
	"net"
	"net/http"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"google.golang.org/grpc"
	"google.golang.org/grpc/test/bufconn"
)

// A severable is a connection whose network can begin to lose all that is sent.
type severable struct {
	net.Conn
	severed *atomic.Bool
}

func (c severable) Write(p []byte) (int, error) {
	if c.severed.Load() {
		return len(p), nil
	}
	return c.Conn.Write(p)
}

// A grpcRig is a pool before a server of grpc-go with its defaults, in virtual time.
type grpcRig struct {
	*Pool
	dials   atomic.Int64
	severed atomic.Bool // the first connection is
}

func newGRPCRig(t *testing.T, relay bool, takes time.Duration) *grpcRig {
	socket, r := bufconn.Listen(1<<16), new(grpcRig)
	server := grpc.NewServer(grpc.UnknownServiceHandler(func(_ any, s grpc.ServerStream) error {
		select {
		case <-time.After(takes):
		case <-s.Context().Done():
		}
		return nil
	}))
	go func() { _ = server.Serve(socket) }() // It ends with Stop.
	r.Pool = NewPool(Config{H2C: true, Relay: relay, Dial: func(ctx context.Context, _, _ string) (net.Conn, error) {
		conn, err := socket.DialContext(ctx)
		if r.dials.Add(1) == 1 {
			conn = severable{conn, &r.severed}
		}
		return conn, err
	}})
	t.Cleanup(func() {
		server.Stop()
		r.CloseIdleConnections()
	})
	return r
}

func (r *grpcRig) call(within time.Duration) error {
	ctx, cancel := context.WithTimeout(context.Background(), within)
	defer cancel()
	req := post(ctx, "http://shop.test/shop.Cart/Get")
	req.Header = http.Header{"Content-Type": {"application/grpc"}}
	resp, err := r.Send(&Send{Attempt: steps{stop: cancel}, Idle: time.Minute}, req)
	if err != nil {
		return err
	}
	defer resp.Body.Close()
	_, err = io.Copy(io.Discard, resp.Body)
	return err
}

func TestAQuietGRPCCallIsNotEndedForTooManyPings(t *testing.T) {
	for _, relay := range []bool{false, true} {
		synctest.Test(t, func(t *testing.T) {
			if err := newGRPCRig(t, relay, time.Hour).call(2 * time.Hour); err != nil {
				t.Errorf("as a relay: %v; got %v", relay, err)
			}
		})
	}
}

func TestGRPCCallsLeaveAConnectionThatHasStoppedAnswering(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r := newGRPCRig(t, true, time.Second)
		for range 30 {
			if err := r.call(5 * time.Second); err != nil || r.dials.Load() != 1 {
				t.Fatalf("got %v after %d dials", err, r.dials.Load())
			}
		}
		r.severed.Store(true)
		for i, fails := range []bool{true, true, false, false} {
			if err := r.call(5 * time.Second); (err != nil) != fails {
				t.Errorf("call %d got %v", i+1, err)
			}
		}
		time.Sleep(10 * time.Minute)
		r.mu.Lock()
		defer r.mu.Unlock()
		if r.kept != 0 || r.dials.Load() != 2 {
			t.Errorf("%d of %d connections are kept", r.kept, r.dials.Load())
		}
	})
}
