package httpsend

import (
	"context"
	"errors"
	"fmt"
	"io"
	"math"
	"net/http"
	"net/http/httptrace"
	"net/textproto"
	"sync/atomic"

	"github.com/seawall-go/seawall/internal/adapter/contextwatch"
)

// A trip is one request and its response on a [direct]. It is also the response's body.
type trip struct {
	*direct
	send  *Send
	ctx   context.Context
	trace *httptrace.ClientTrace // the user's, or one with no hooks

	upload  *upload // nil if the request was written on the caller's goroutine
	sendErr error   // why the request did not go out whole; with an upload, it is read once that is done

	body     io.Reader
	reusable bool
	state    atomic.Uint32
}

// The states of a response's body.
const (
	bodyOpen = iota
	bodyRead
	bodyClosed
)

var noHooks httptrace.ClientTrace

// sendDirect is the rest of [Pool.send] for a lease of a direct.
func (p *Pool) sendDirect(s *Send, req *http.Request, l lease, users *httptrace.ClientTrace) (*http.Response, *Failure) {
	d := l.conn.direct
	if err := validate(req); err != nil {
		p.release(l.conn, s.Idle)
		return nil, &Failure{Kind: Malformed, Err: err}
	}
	t := &trip{direct: d, send: s, ctx: contextOf(req), trace: users}
	if users == nil {
		t.trace = &noHooks
	}
	d.headroom = 10 << 20 // the limit of net/http
	d.wrote.Store(false)
	if p.config.Relay {
		d.headroom, d.line = relayedHead, requestLine(req)
	}
	s.unzips = s.unzips || !p.config.Relay && askForGzip(req)

	t.ending.Begin(t.ctx, contextwatch.Briefly, d.abort)
	resp, err := t.exchange(req)
	if err == nil {
		err = t.ctx.Err() // The watch may not have begun.
	}
	if err != nil {
		t.ending.Stop()
		failure := t.failure(err, l)
		if l.wasIdle && (failure.Kind == Stale || failure.Kind == Unprocessed) {
			p.discard(l)
		}
		return nil, failure
	}

	s.Idle, s.BodyBegun = heedKeepAlive(resp.Header, s.Idle), d.reader.Buffered() > 0
	s.BodyWhole = 0 <= resp.ContentLength && resp.ContentLength <= int64(d.reader.Buffered())
	d.headroom, t.reusable = math.MaxInt64, !resp.Close && !req.Close && resp.StatusCode >= http.StatusOK
	switch {
	case resp.StatusCode == http.StatusSwitchingProtocols && resp.Header.Get("Upgrade") != "":
		t.ending.Stop()
		resp.Body = d.upgrade()
	case resp.Body == http.NoBody:
		t.finish(true)
	default:
		if t.body, resp.Body = resp.Body, t; s.unzips {
			unzip(resp)
		}
	}
	return resp, nil
}

var errCancelled = errors.New("net/http: request canceled")

// contextOf returns a context that the request's Cancel channel ends too. That of an attempt always ends.
func contextOf(req *http.Request) context.Context {
	cancelled := req.Cancel //nolint:staticcheck // Old programs use it.
	if cancelled == nil {
		return req.Context()
	}
	ctx, cancel := context.WithCancelCause(req.Context())
	go func() {
		defer cancel(errCancelled)
		select {
		case <-cancelled:
		case <-ctx.Done():
		}
	}()
	return ctx
}

// exchange sends the request, and returns the final response.
func (t *trip) exchange(req *http.Request) (*http.Response, error) {
	if err := t.begin(req); err != nil {
		return nil, err
	}
	if _, err := t.reader.Peek(1); err != nil {
		return nil, err
	}
	if t.send.answered.Store(true); t.trace.GotFirstResponseByte != nil {
		t.trace.GotFirstResponseByte()
	}
	for {
		resp, err := http.ReadResponse(t.reader, req)
		if err != nil && t.headroom <= 0 {
			return nil, errHeadTooLong
		} else if err != nil {
			return nil, fmt.Errorf("reading the response: %w", err)
		}
		status := resp.StatusCode
		if status/100 != 1 || status == http.StatusSwitchingProtocols {
			t.upload.decide(status < http.StatusMultipleChoices && !resp.Close)
			return resp, nil
		}
		if t.send.Interim != nil {
			t.send.Interim.Inform(status, resp.Header)
		}
		if t.trace.Got1xxResponse != nil {
			if err := t.trace.Got1xxResponse(status, textproto.MIMEHeader(resp.Header)); err != nil {
				return nil, err
			}
		}
		if status == http.StatusContinue && t.upload.decide(true) && t.trace.Got100Continue != nil {
			t.trace.Got100Continue()
		}
	}
}

// failure closes the connection, and says how far the request got before readErr.
func (t *trip) failure(readErr error, l lease) *Failure {
	t.direct.Close()
	t.upload.decide(false)
	paused := t.upload != nil && t.wrote.Load() && !t.upload.ends() // It waits for its source, which may take for ever.
	if t.upload != nil && !paused {
		<-t.upload.done
	}
	ownFault := !paused && t.sendErr != nil && t.writeErr == nil && !errors.Is(t.sendErr, errNotWanted)
	switch {
	case t.ctx.Err() != nil:
		return &Failure{Kind: Lost, Err: context.Cause(t.ctx)}
	case ownFault && !t.wrote.Load() && (t.upload == nil || t.upload.failed() == nil):
		return &Failure{Kind: Malformed, Err: t.sendErr}
	case ownFault:
		return &Failure{Kind: Lost, Err: t.sendErr}
	case !t.wrote.Load():
		return &Failure{Kind: Unprocessed, Err: readErr}
	}
	return t.send.unanswered(readErr, l.wasIdle, l.since)
}

// finish gives the connection back if both messages have passed whole, and nothing has come after them.
func (t *trip) finish(whole bool) {
	if t.ending.Stop() && whole && t.reusable && t.reader.Buffered() == 0 && t.sentWhole() {
		if t.trace.PutIdleConn != nil {
			t.trace.PutIdleConn(nil)
		}
		t.send.conn.host.pool.release(t.send.conn, t.send.Idle)
		return
	}
	t.direct.Close()
	t.upload.decide(false)
}

func (t *trip) sentWhole() bool { return (t.upload == nil || t.upload.ends()) && t.sendErr == nil }

var errReadAfterClose = errors.New("http: read on closed response body")

func (t *trip) Read(p []byte) (int, error) {
	switch t.state.Load() {
	case bodyRead:
		return 0, io.EOF
	case bodyClosed:
		return 0, errReadAfterClose
	}
	n, err := t.body.Read(p)
	switch {
	case err == nil:
	case errors.Is(err, io.EOF):
		if t.state.CompareAndSwap(bodyOpen, bodyRead) {
			t.finish(true)
		}
	default:
		if t.finish(false); t.ctx.Err() != nil {
			err = context.Cause(t.ctx)
		}
		t.body = brokenBody{err} // The parser would take a second look at a short body for its end.
	}
	return n, err
}

// Close may be called while a Read waits, and ends that.
func (t *trip) Close() error {
	if t.state.Swap(bodyClosed) == bodyOpen {
		t.finish(false)
	}
	return nil
}

type brokenBody struct{ err error }

func (b brokenBody) Read([]byte) (int, error) { return 0, b.err }
