package proxy

import (
	"context"
	"errors"
	"io"
	"net/http"
	"sync"
	"sync/atomic"

	"github.com/seawall-go/seawall"
	"github.com/seawall-go/seawall/internal/verdict"
)

// An exchange is one request on its way between the gate and the upstreams, and
// is the context of that way.
type exchange struct {
	context.Context
	site    *site
	w       http.ResponseWriter
	hurried bool      // the client has shortened its deadline
	upload  *upload   // nil if the request has no body
	tunnel  io.Closer // the upstream's end of an upgraded connection
	pace    pace
	itinerary
}

type exchangeKey struct{}

func exchangeOf(ctx context.Context) *exchange { return ctx.Value(exchangeKey{}).(*exchange) }

// Value implements [context.Context].
func (x *exchange) Value(key any) any {
	if _, ok := key.(exchangeKey); ok {
		return x
	}
	return x.Context.Value(key)
}

func (x *exchange) end() {
	x.pace.pause()
	x.leave()
	if x.tunnel != nil { // ReverseProxy forgets it if the protocol is not the one asked for.
		x.tunnel.Close()
	}
}

var errTooLongToReplay = errors.New("the request's body is too long to be sent again")

// An upload is a request's body. It streams, and keeps what has passed for as
// long as that is short, so that another upstream can have it from the start.
type upload struct {
	source io.Reader
	pace   *pace
	room   int

	lost, ended, broken atomic.Bool

	mu   sync.Mutex // held while reading
	kept []byte
	read int64 // from the source
	err  error
}

func (u *upload) replayable() bool { return u == nil || !u.lost.Load() }

// open returns the body from its start, as [http.Request.GetBody] does.
func (u *upload) open() (io.ReadCloser, error) {
	if !u.replayable() {
		return nil, errTooLongToReplay
	}
	return &cursor{upload: u}, nil
}

// A cursor is one attempt's place in an upload.
type cursor struct {
	*upload
	at int64
}

func (c *cursor) Close() error { return nil }

func (c *cursor) Read(p []byte) (n int, err error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	switch {
	case c.at < c.read && c.lost.Load():
		return 0, errTooLongToReplay
	case c.at < c.read:
		n = copy(p, c.kept[c.at:])
	case c.err == nil:
		c.pace.wait()
		n, c.err = c.source.Read(p)
		c.pace.resume()
		c.ended.Store(errors.Is(c.err, io.EOF))
		c.broken.Store(c.err != nil && !c.ended.Load())
		if c.read += int64(n); c.read <= int64(c.room) {
			c.kept = append(c.kept, p[:n]...)
		} else {
			c.kept = nil
			c.lost.Store(true)
		}
	}
	if c.at += int64(n); c.at < c.read {
		return n, nil
	}
	return n, c.err
}

// A download is a response's body. The time between its reads is the client's.
type download struct {
	io.ReadCloser
	exchange *exchange
	flushed  bool // each read goes straight to the client
	read     int
	waiting  bool
}

func (d *download) Read(p []byte) (int, error) {
	x := d.exchange
	d.stopWaiting()
	n, err := d.ReadCloser.Read(p)
	if err != nil && err != io.EOF {
		v := &verdict.Verdict{Err: err, Outcome: seawall.Failure}
		if x.upload != nil && !x.upload.ended.Load() { // The client's side may be what broke.
			v.Outcome = seawall.Ignored
		} else {
			x.site.pool.blame(x, v)
		}
		if v.Outcome == seawall.Ignored {
			err = v
		}
		return n, err
	}
	const buffered = 2048 // by net/http, so that no client can stall it
	if d.read = min(d.read+n, buffered+1); n > 0 && (d.flushed || d.read > buffered) {
		d.waiting = true
		x.pace.watch(x.attempt)
		x.pace.wait()
	}
	return n, err
}

func (d *download) Close() error {
	d.stopWaiting()
	d.exchange.pace.pause()
	return d.ReadCloser.Close()
}

func (d *download) stopWaiting() {
	if d.waiting {
		d.waiting = false
		d.exchange.pace.resume()
	}
}
