package seawallgrpc

import (
	"context"
	"io"
	"sync"
	"sync/atomic"

	"google.golang.org/grpc"
	"google.golang.org/grpc/metadata"
	"google.golang.org/grpc/status"

	"github.com/seawall-go/seawall"
	"github.com/seawall-go/seawall/internal/adapter/judge"
	"github.com/seawall-go/seawall/internal/call/deadline"
	"github.com/seawall-go/seawall/internal/call/hints"
	"github.com/seawall-go/seawall/internal/call/verdict"
	"github.com/seawall-go/seawall/internal/env"
	"github.com/seawall-go/seawall/internal/hidden"
	"github.com/seawall-go/seawall/outbound"
)

// StreamClientInterceptor returns an interceptor that sends every streaming call
// through guard. A stream is timed only by its silences, and holds a place under
// the guard's MaxStreams until it ends. It is tried again only while it cannot be
// opened. Its errors are those of [UnaryClientInterceptor].
func StreamClientInterceptor(guard *outbound.Guard, options ...ClientOption) grpc.StreamClientInterceptor {
	return newClient(guard, options).stream
}

func (c *client) stream(ctx context.Context, desc *grpc.StreamDesc, conn *grpc.ClientConn, method string, open grpc.Streamer, options ...grpc.CallOption) (grpc.ClientStream, error) {
	var s *clientStream
	done, err := hidden.Of(c.guard).Open(outbound.With(ctx, outbound.Request{Stream: true}), false, func(work deadline.Opening) (_ bool, err error) {
		s = &clientStream{client: c, desc: desc, options: options, limits: work.Limits(), answered: work.AwaitAnswer()}
		s.start = s.limits.Env().Recent()
		s.limits.Connecting()
		send := func() { s.ClientStream, err = open(c.withHints(work, s.limits), desc, conn, method, s.watch()...) }
		tried := &s.attempt
		if injected := sendUnder(work, hidden.Of(c.guard).NextFault(), send); injected != nil {
			tried, err = new(attempt), injected
		}
		if err != nil {
			v := c.judge(tried, err, judge.NoKey)
			if v.MayHaveRun() && !verdict.Unstarted(err) {
				v.Restrict(verdict.Never)
			}
			return false, v
		}
		s.limits.Listen()
		return true, nil
	})
	if err != nil {
		err = callError(err)
		finish(options, err)
		return nil, err
	}
	s.handOver(done)
	return s, nil
}

// A clientStream is a stream while its attempt lives.
type clientStream struct {
	grpc.ClientStream
	client  *client
	desc    *grpc.StreamDesc
	options []grpc.CallOption
	attempt attempt
	limits  *deadline.Context
	start   env.Instant

	answered func()       // tells the breaker that the server is there
	waiting  atomic.Int32 // the caller's goroutines that are sending or receiving

	// gRPC may end a stream before the guard has handed it over. Whoever sets the
	// second of done and ended settles it.
	mu      sync.Mutex
	done    func(error)
	ended   bool
	cause   error // gRPC's, or nil for a stream that ended well
	unwatch func() bool

	settled sync.Once
	err     error // for the caller, if the guard has something to add to gRPC's
}

// watch returns the options to open the stream with. Through them gRPC reports
// every ending, also one that the caller never asks about.
func (s *clientStream) watch() []grpc.CallOption {
	options := s.attempt.own(s.limits)
	for _, option := range s.options {
		switch o := option.(type) {
		case grpc.OnFinishCallOption:
		case grpc.PerRPCCredsCallOption:
			s.attempt.opens.callers = o.Creds
		default:
			options = append(options, option)
		}
	}
	return append(options, grpc.OnFinish(s.end))
}

func (s *clientStream) handOver(done func(error)) {
	s.mu.Lock()
	s.done = done
	// gRPC reports this ending too, unless an interceptor has dropped our options.
	s.unwatch = context.AfterFunc(s.limits, func() { s.end(status.FromContextError(s.limits.Err()).Err()) })
	ended := s.ended
	s.mu.Unlock()
	if ended {
		s.settled.Do(s.settle)
	}
}

// end may be called often, and from any goroutine. The first cause counts.
func (s *clientStream) end(cause error) {
	s.mu.Lock()
	if !s.ended {
		s.ended, s.cause = true, cause
	}
	handedOver := s.done != nil
	s.mu.Unlock()
	if handedOver {
		s.settled.Do(s.settle)
	}
}

func (s *clientStream) settle() {
	s.unwatch()
	a := &s.attempt
	if !a.finished.Load() { // gRPC may still be writing to it.
		a = new(attempt)
	}
	if s.cause == nil {
		s.done(nil)
		finish(s.options, nil)
		return
	}
	v := s.client.judge(a, s.cause, judge.NoKey)
	err := v.Err
	if cut := s.limits.Explain(s.start, err); cut != nil && v.Outcome() != seawall.Success {
		if err = cut; s.waiting.Load() == 0 { // It is the caller who was slow.
			v.Excuse()
		}
	}
	if v.Repeat() == verdict.Spent {
		hints.Spend(s.limits)
	}
	if s.done(v); v.Outcome() == seawall.Success { // The guard has marked it.
		err = v.Err
	}
	err = callError(verdict.Report(err, !v.MayHaveRun()))
	if _, added := err.(*guardError); added { //nolint:errorlint // The top is what matters.
		s.err = err
	}
	finish(s.options, err)
}

// fail ends the stream, and returns the caller's error.
func (s *clientStream) fail(err error) error {
	if s.end(err); s.err != nil {
		return s.err
	}
	return err
}

// Header implements [grpc.ClientStream].
func (s *clientStream) Header() (metadata.MD, error) {
	s.waiting.Add(1)
	defer s.waiting.Add(-1)
	md, err := s.ClientStream.Header()
	if md != nil {
		s.answered()
	}
	return md, err
}

// SendMsg implements [grpc.ClientStream].
func (s *clientStream) SendMsg(m any) error {
	s.waiting.Add(1)
	defer s.waiting.Add(-1)
	err := s.ClientStream.SendMsg(m)
	if err == nil {
		s.limits.Listen()
	} else if err != io.EOF { //nolint:errorlint // gRPC promises io.EOF itself, and then RecvMsg has the status.
		err = s.fail(err)
	}
	return err
}

// RecvMsg implements [grpc.ClientStream].
func (s *clientStream) RecvMsg(m any) error {
	s.waiting.Add(1)
	defer s.waiting.Add(-1)
	err := s.ClientStream.RecvMsg(m)
	switch {
	case err == nil && s.desc.ServerStreams:
		s.answered()
		s.limits.Listen()
	case err == nil || err == io.EOF: //nolint:errorlint // gRPC promises io.EOF itself.
		s.end(nil)
	default:
		err = s.fail(err)
	}
	return err
}
