package httpclient

import (
	"bytes"
	"errors"
	"io"
	"net/http"
	"sync/atomic"
	"time"

	"github.com/seawall-go/seawall"
	"github.com/seawall-go/seawall/internal/adapter/header"
	"github.com/seawall-go/seawall/internal/adapter/httpsend"
	"github.com/seawall-go/seawall/internal/adapter/judge"
	"github.com/seawall-go/seawall/internal/adapter/problem"
	"github.com/seawall-go/seawall/internal/adapter/rpc"
	"github.com/seawall-go/seawall/internal/call/hints"
	"github.com/seawall-go/seawall/internal/call/verdict"
)

// rounding is how much less than ours a timeout can be that a client has derived from the same deadline.
const rounding = 2 * time.Millisecond

// setTimeout tells the server of an RPC how long this attempt has, in that protocol's own header.
func (s *sending) setTimeout(h http.Header) {
	c, told := s.call, hints.Of(s.work, s.limits.Env())
	if asked, ok := c.protocol.Timeout(h); ok && (!told.HasLeft || asked < told.Left-rounding) {
		told.Shorten(asked-time.Since(c.made), true)
	}
	if told.HasLeft {
		c.protocol.SetTimeout(h, told.Left)
	}
}

// judgeRPC is judge for an RPC whose status is known before the caller has the response. If it
// is not, the response's body is made to look for it.
func (s *sending) judgeRPC() (judged bool, err error) {
	c, resp := s.call, s.resp
	status := rpc.Status{Code: rpc.Canceled}
	if c.protocol == rpc.ConnectUnary && resp.StatusCode == problem.StatusClientLeft {
		return true, s.settle(s.verdictOnStatus(status))
	}
	if !c.protocol.Frames(resp.StatusCode, resp.Header) {
		return false, nil
	}
	var known bool
	if status.Code, known = rpc.CodeIn(resp.Header); !known {
		frames := &frames{ReadCloser: resp.Body, resp: resp, scanner: rpc.NewScanner(resp.Header)}
		resp.Body = frames
		if s.worthWaiting() {
			s.limits.Listen()
			if err := frames.peek(); err != nil {
				return true, s.broken(err)
			}
			s.limits.Rest()
		}
		found := frames.status.Load()
		if found == nil || frames.scanner.Messaged() {
			if s.frames = frames; c.options.Relay != nil {
				frames.answered = func() { c.options.Relay.Messaged(s.work) }
			} else if s.work.IsStream() {
				frames.answered = s.work.AwaitAnswer()
			}
			return false, nil
		}
		status = *found
	}
	return true, s.settle(s.verdictOnStatus(status))
}

// worthWaiting reports whether a status that is yet to come could bring another attempt. The
// headers of a stream may be all that its caller is waiting for, so they are not held back.
func (s *sending) worthWaiting() bool {
	c := s.call
	resendable := c.repeatable && (!c.hasBody() || c.req.GetBody != nil)
	return header.Advice(s.resp.Header) == hints.Safe || resendable && c.options.Relay == nil && !s.work.IsStream()
}

// broken returns the verdict on a response that broke before its first message.
func (s *sending) broken(err error) error {
	s.resp.Body.Close()
	if v, judged := err.(*verdict.Verdict); judged { //nolint:errorlint // A Verdict is never wrapped.
		err = v.Err
	}
	return s.unanswered(&httpsend.Failure{Kind: httpsend.Lost, Err: err})
}

func (s *sending) verdictOnStatus(status rpc.Status) (*statusError, *verdict.Verdict) {
	c, resp := s.call, s.resp
	reply := status.Reply(resp.Header)
	if c.options.Relay != nil && c.protocol != rpc.ConnectUnary {
		c.options.Relay.Ended(s.work, status.Code, reply.Advice)
	}
	if c.options.Judge != nil {
		reply.Outcome = c.options.Judge(&http.Response{
			Status: resp.Status, StatusCode: resp.StatusCode, Header: resp.Header, Trailer: status.Fields, Body: http.NoBody, Request: c.req,
		})
	}
	return s.verdictOn(reply, "the RPC status "+status.Code.String())
}

// lateVerdict returns the verdict on a status that came after the caller had the response, or nil if all is well.
func (s *sending) lateVerdict() error {
	status := s.frames.status.Load()
	if status == nil || status.Code == rpc.OK && s.call.options.Relay == nil {
		return nil
	}
	_, v := s.verdictOnStatus(*status)
	if v.Outcome() == seawall.Success {
		return nil
	}
	if v.Repeat() == verdict.Spent {
		hints.Spend(s.work)
	}
	return v
}

// OutcomeOf is the usual outcome of a response, by the status of its RPC if it has one.
func OutcomeOf(resp *http.Response) seawall.Outcome {
	for _, fields := range [...]http.Header{resp.Header, resp.Trailer} {
		if code, ok := rpc.CodeIn(fields); ok && resp.StatusCode == http.StatusOK {
			return code.Outcome()
		}
	}
	return judge.Status(resp.StatusCode)
}

// frames is the body of an RPC's response, at whose end the status comes.
type frames struct {
	io.ReadCloser
	resp     *http.Response
	scanner  *rpc.Scanner
	answered func() // or nil; it is told of the first message
	status   atomic.Pointer[rpc.Status]

	ahead bytes.Buffer // what peek has read
	ended bool
}

// peek reads ahead, until the first message or the status begins.
func (f *frames) peek() error {
	const enough = 256 << 10 // for any last frame; a server may send what is no frame at all
	for piece := make([]byte, 512); f.status.Load() == nil && !f.scanner.Messaged() && f.ahead.Len() < enough; {
		n, err := f.read(piece)
		if f.ahead.Write(piece[:n]); err != nil && !f.ended {
			return err
		}
	}
	return nil
}

func (f *frames) Read(p []byte) (int, error) {
	if f.ahead.Len() > 0 {
		return f.ahead.Read(p)
	}
	if f.ended {
		return 0, io.EOF
	}
	return f.read(p)
}

func (f *frames) read(p []byte) (int, error) {
	n, err := f.ReadCloser.Read(p)
	if f.scanner.Scan(p[:n]); f.answered != nil && f.scanner.Messaged() {
		f.answered()
		f.answered = nil
	}
	if f.ended = errors.Is(err, io.EOF); f.ended {
		f.status.Store(new(f.scanner.End(f.resp.Trailer)))
	} else if status, ok := f.scanner.Status(); ok {
		f.status.Store(new(status))
	}
	return n, err
}
