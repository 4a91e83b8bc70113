package seawallgrpc

import (
	"context"
	"net"
	"strings"
	"sync/atomic"
	"time"

	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/metadata"
	"google.golang.org/grpc/peer"
	"google.golang.org/grpc/status"

	"github.com/seawall-go/seawall/internal/adapter/header"
	"github.com/seawall-go/seawall/internal/adapter/judge"
	"github.com/seawall-go/seawall/internal/adapter/rpc"
	"github.com/seawall-go/seawall/internal/call/deadline"
	"github.com/seawall-go/seawall/internal/call/hints"
	"github.com/seawall-go/seawall/internal/call/verdict"
)

// An attempt holds what gRPC reports of one try at a call.
type attempt struct {
	header, trailer metadata.MD
	peer            peer.Peer
	finished        atomic.Bool // gRPC has had the options, and is done with them
	opens           openCounter
	room            [6]grpc.CallOption
}

// An attemptError is gRPC's error, with the attempt that got it.
type attemptError struct {
	error
	attempt *attempt
}

func (e *attemptError) Unwrap() error { return e.error }

// nobody is an attempt's peer until gRPC names one. Nil would not do, since that is
// the address of a connection that does not know its far end.
var nobody net.Addr = new(net.UnixAddr)

// own returns the options by which gRPC reports to the attempt.
func (a *attempt) own(limits *deadline.Context) []grpc.CallOption {
	a.peer.Addr, a.opens.limits = nobody, limits
	return append(a.room[:0], grpc.Trailer(&a.trailer), grpc.Peer(&a.peer), grpc.PerRPCCredentials(&a.opens), grpc.OnFinish(func(error) { a.finished.Store(true) }))
}

// options returns the options of a unary attempt. They report to it in place of the
// caller, who hears only of the attempt that counts.
func (a *attempt) options(limits *deadline.Context, callers []grpc.CallOption) []grpc.CallOption {
	options := a.own(limits)
	for _, option := range callers {
		switch o := option.(type) {
		case grpc.PerRPCCredsCallOption:
			a.opens.callers = o.Creds
		case grpc.HeaderCallOption:
			options = append(options, grpc.Header(&a.header))
		case grpc.TrailerCallOption, grpc.PeerCallOption, grpc.OnFinishCallOption:
		default:
			options = append(options, option)
		}
	}
	if limits.Settings().DryRun { // The guard retries nothing then, so gRPC keeps the retries that it had.
		return options
	}
	return append(options, noResends)
}

// report tells the caller what gRPC has told the attempt.
func (a *attempt) report(callers []grpc.CallOption) {
	for _, option := range callers {
		switch o := option.(type) {
		case grpc.HeaderCallOption:
			*o.HeaderAddr = a.header.Copy()
		case grpc.TrailerCallOption:
			*o.TrailerAddr = a.trailer.Copy()
		case grpc.PeerCallOption:
			*o.PeerAddr = a.peer
		}
	}
}

// finish serves the caller's [grpc.OnFinish] options, which are promised one call.
func finish(callers []grpc.CallOption, err error) {
	for _, option := range callers {
		if o, ok := option.(grpc.OnFinishCallOption); ok {
			o.OnFinish(err)
		}
	}
}

// unsent reports whether the attempt certainly reached no server. gRPC names the
// peer of every call that it began to send, unless an interceptor dropped our options.
func (a *attempt) unsent() bool { return a.finished.Load() && a.peer.Addr == nobody }

// unfit reports whether s is about a message that no attempt could carry: ours cannot
// be encoded, or one is too large. Only the text tells that from a server in trouble.
func (a *attempt) unfit(s *status.Status) bool {
	return s.Code() == codes.Internal && len(a.trailer) == 0 && strings.HasPrefix(s.Message(), "grpc: error while marshaling") ||
		s.Code() == codes.ResourceExhausted && strings.Contains(s.Message(), " larger than max ")
}

// withHints returns the context for an attempt's call to gRPC.
func (c *client) withHints(ctx context.Context, limits *deadline.Context) context.Context {
	var told hints.Call
	if !c.noHints {
		told = hints.Of(ctx, limits.Env())
		told.HasLeft = false // gRPC sends the deadline itself.
	}
	md, ok := metadata.FromOutgoingContext(ctx)
	if !ok {
		if !told.HasPriority && told.Attempt <= 1 {
			return ctx
		}
		md = metadata.MD{}
	}
	header.GRPC(md).SetHints(told)
	return metadata.NewOutgoingContext(ctx, md)
}

// judge returns the verdict on an attempt that ended with err, apart from whether
// its method may run twice.
func (c *client) judge(a *attempt, err error, key judge.Key) *verdict.Verdict {
	s, failed := statusOf(err), &attemptError{err, a}
	if a.unsent() {
		if s.Code() == codes.Unavailable || s.Code() == codes.DeadlineExceeded {
			return verdict.Failure(failed).Unstarted()
		}
		// It failed on this side: its metadata is malformed, say, or the connection has been closed.
		return verdict.Ignored(failed).Unstarted().Restrict(verdict.Never)
	}
	if a.unfit(s) {
		return verdict.Ignored(failed).Restrict(verdict.Never)
	}
	delay, stop := readPushback(a.trailer, s)
	reply := judge.Reply{
		Outcome: c.classify(s), Conflict: s.Code() == codes.Aborted,
		RetryAfter: delay, Waits: delay > 0, LastWord: a.trailer[header.Replayed.GRPC] != nil,
	}
	if !c.noHints {
		reply.Advice = rpc.Advice(a.trailer[header.Retry.GRPC])
	}
	v := reply.Verdict(failed, key)
	if stop || s.Code() == codes.Canceled && v.MayHaveRun() {
		v.Restrict(verdict.Never)
	}
	return v
}

// readPushback returns the delay that the server asks for, or that it wants no retry.
func readPushback(trailer metadata.MD, s *status.Status) (delay time.Duration, stop bool) {
	if values := trailer[rpc.PushbackField.GRPC]; len(values) > 0 {
		return rpc.Pushback(values)
	}
	return retryInfo(s), false
}
