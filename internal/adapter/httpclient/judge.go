package httpclient

import (
	"bytes"
	"errors"
	"io"
	"net/http"

	"github.com/seawall-go/seawall"
	"github.com/seawall-go/seawall/internal/adapter/header"
	"github.com/seawall-go/seawall/internal/adapter/judge"
	"github.com/seawall-go/seawall/internal/adapter/rpc"
	"github.com/seawall-go/seawall/internal/call/hints"
	"github.com/seawall-go/seawall/internal/call/verdict"
	"github.com/seawall-go/seawall/internal/hidden"
)

// mostKept is the largest error response that is read into memory, so that its
// attempt can end and the caller can still have it if no better one comes.
const mostKept = 1 << 20

var errTooLong = errors.New("seawall: the error response to a hedged request is cut off at 1 MiB")

// A statusError is a response that was no success.
type statusError struct {
	status string
	whole  *http.Response // if it has been read into memory
}

func (e *statusError) Error() string { return "the response was " + e.status }

// ReplyOf reads what a response says for the attempt that got it.
func ReplyOf(resp *http.Response) judge.Reply {
	h := resp.Header
	return judge.Reply{
		Outcome: judge.Status(resp.StatusCode), Conflict: resp.StatusCode == http.StatusConflict,
		RetryAfter: header.RetryAfter(h), Waits: header.First(h, "Retry-After") != "",
		Advice: header.Advice(h), LastWord: header.IsLastWord(h),
	}
}

// judge returns nil for a response that is a success, and otherwise a verdict.
func (s *sending) judge() error {
	c, resp := s.call, s.resp
	if resp.Body == nil {
		resp.Body = http.NoBody
	}
	resp.Request = c.req
	s.timeBody()
	if guard := hidden.Of(c.guard); guard.HasQuota() {
		guard.Hold(s.work, header.Hold(resp.StatusCode, resp.Header))
	}
	if c.protocol != rpc.None {
		if judged, err := s.judgeRPC(); judged {
			return err
		}
	}
	outcome := judge.Status(resp.StatusCode)
	if c.options.Judge != nil {
		outcome = c.options.Judge(resp)
	}
	if outcome == seawall.Success && resp.StatusCode != http.StatusConflict {
		return nil
	}
	reply := ReplyOf(resp)
	reply.Outcome = outcome
	return s.settle(s.verdictOn(reply, resp.Status))
}

// verdictOn judges the response, which says reply and has this status.
func (s *sending) verdictOn(reply judge.Reply, status string) (*statusError, *verdict.Verdict) {
	c := s.call
	if c.options.NoHints {
		reply.Advice = ""
	}
	if c.options.NotStartedOn429 && s.resp.StatusCode == http.StatusTooManyRequests && reply.Advice == "" {
		reply.Advice = hints.Safe
	}
	failure := &statusError{status: status}
	v := reply.Verdict(failure, judge.KeyOf(c.keyed(), c.began.Load()))
	if v.Outcome() == seawall.Failure {
		c.mayHaveRun()
	}
	if c.options.Relay != nil && !c.options.OwnErrors {
		judge.Relayed(v)
	}
	return failure, v
}

// settle returns nil for a verdict that is a success. Otherwise it decides what becomes of the response.
func (s *sending) settle(failure *statusError, v *verdict.Verdict) error {
	if v.Outcome() == seawall.Success {
		return nil
	}
	c, resp := s.call, s.resp
	s.restrict(v)
	switch {
	case s.work.Err() != nil: // The response may only be the server's echo of our deadline.
		resp.Body.Close()
	case !c.hedged && (v.Final() || s.limits.Settings().DryRun):
		s.unread = true
	case s.readAhead():
		failure.whole = resp
	default:
		s.unread = true
	}
	return v
}

// timeBody sets the limits for the time after the headers.
func (s *sending) timeBody() {
	switch {
	case header.StartsStream(s.resp.StatusCode, s.resp.Header):
		s.call.streams.add(s.call.req)
		s.work.KeepStream()
	case s.call.options.Relay != nil:
		s.limits.Lift()
	case s.resp.Body != http.NoBody:
		s.limits.Rest()
	}
}

// readAhead reads an error response's body into memory and closes it. If the body
// is too long for that, it leaves it as good as unread and returns false.
func (s *sending) readAhead() bool {
	resp := s.resp
	s.limits.Listen()
	kept, err := io.ReadAll(io.LimitReader(resp.Body, mostKept+1))
	if len(kept) > mostKept {
		if !s.call.hedged {
			resp.Body = readCloser{io.MultiReader(bytes.NewReader(kept), resp.Body), resp.Body}
			return false
		}
		kept, err = kept[:mostKept], errTooLong // It could not wait for the other attempts.
	}
	resp.Body.Close()
	if err == nil {
		err = io.EOF
	}
	resp.Body = io.NopCloser(io.MultiReader(bytes.NewReader(kept), errorReader{err}))
	return true
}

type readCloser struct {
	io.Reader
	io.Closer
}

type errorReader struct{ err error }

func (r errorReader) Read([]byte) (int, error) { return 0, r.err }

// Close frees the response of a hedge that lost.
func (s *sending) Close() error { return s.resp.Body.Close() }
