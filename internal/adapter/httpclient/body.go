package httpclient

import (
	"errors"
	"io"
	"net/http"
	"sync/atomic"

	"github.com/seawall-go/seawall/internal/adapter/contextwatch"
	"github.com/seawall-go/seawall/internal/adapter/tunnel"
	"github.com/seawall-go/seawall/internal/call/deadline"
	"github.com/seawall-go/seawall/internal/call/verdict"
	"github.com/seawall-go/seawall/internal/env"
)

// handOver returns the response, with a body that ends the attempt when it ends.
func (s *sending) handOver(done func(error)) *http.Response {
	resp := s.resp
	if conn, ok := resp.Body.(io.ReadWriteCloser); ok && resp.StatusCode == http.StatusSwitchingProtocols {
		resp.Body = tunnel.New(conn, s.limits, done)
		return resp
	}
	if resp.Body == http.NoBody {
		done(nil)
		return resp
	}
	s.body = body{call: s.call, source: resp.Body, limits: s.limits, start: s.start, handed: s.limits.Env().Now(), done: done}
	if s.frames != nil {
		s.body.whole = s.lateVerdict
	}
	// A body that nobody reads or closes must not keep its permits.
	switch {
	case s.wire.BodyWhole && s.call.options.Relay != nil: // A relay reads it at once.
	case s.wire.BodyBegun:
		s.body.ending.Begin(s.work, contextwatch.Briefly, s.body.abandoned)
	default:
		s.body.ending.Begin(s.work, 0, s.body.abandoned)
	}
	resp.Body = &s.body
	return resp
}

var errAbandoned = errors.New("the response's body was not read to its end")

// A body is a response's body while its attempt lives.
type body struct {
	call    *call
	source  io.ReadCloser
	limits  *deadline.Context
	start   env.Instant
	handed  env.Instant // to the caller
	done    func(error)
	whole   func() error // judges a body that has not broken; nil means that such a body is a success
	ending  contextwatch.Watch
	reading atomic.Bool
	ended   atomic.Bool
}

func (b *body) Read(p []byte) (int, error) {
	b.reading.Store(true)
	b.limits.Listen()
	n, err := b.source.Read(p)
	switch {
	case err == nil:
		b.reading.Store(false)
		b.limits.Rest()
		if cut := b.limits.Err(); cut != nil { // The data came too late, and abandoned has left this Read the task.
			b.end(cut)
		}
	case errors.Is(err, io.EOF):
		b.end(nil)
	default:
		cut := b.limits.Explain(b.start, err)
		b.call.mayHaveRun()
		b.end(err)
		if cut != nil {
			err = cut
		}
	}
	return n, err
}

func (b *body) Close() error {
	ended := b.ended.Swap(true) // first, so that a Read which this breaks blames nobody
	err := b.source.Close()
	if !ended {
		b.finish(nil)
	}
	return err
}

func (b *body) end(err error) {
	if !b.ended.Swap(true) {
		b.finish(err)
	}
}

func (b *body) finish(err error) {
	b.ending.Stop()
	defer func() { b.done(err) }() // A user's judge may panic.
	if err == nil && b.whole != nil {
		err = b.whole()
	}
}

// abandoned runs when the attempt's context ends. Unless a Read is waiting, it is the caller who was
// slow, and the dependency is not to blame. But that may have left the caller next to no time, as
// does a server that answers at the deadline which it was sent.
func (b *body) abandoned() {
	if b.reading.Load() || b.ended.Swap(true) {
		return
	}
	e := b.limits.Env()
	if end := e.Deadline(b.limits); end <= e.Now() && end.Sub(b.handed) < end.Sub(b.start)/10 {
		b.done(b.limits.Err())
	} else {
		b.done(verdict.Ignored(errAbandoned))
	}
}
