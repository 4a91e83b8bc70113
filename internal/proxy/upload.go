package proxy

import (
	"errors"
	"io"
	"maps"
	"net/http"
	"sync"
	"sync/atomic"
)

var errTooLongToReplay = errors.New("the request's body is too long to be sent again")

// An upload is a request's body. It streams, and keeps what has passed for as
// long as that is short, so that another upstream can have it from the start.
type upload struct {
	source    io.Reader
	pace      *pace
	room      int
	announced http.Header // the trailers, as they were before the body was read

	lost, ended, broken atomic.Bool
	over                atomic.Bool // the handler has returned, so the source is not ours to read

	// An attempt that has been answered may still wait for the source, and the next must not wait behind it for what is kept.
	reading sync.Mutex

	mu   sync.Mutex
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

func (c *cursor) Read(p []byte) (int, error) {
	if n, ok, err := c.replay(p); ok {
		return n, err
	}
	c.reading.Lock()
	defer c.reading.Unlock()
	if n, ok, err := c.replay(p); ok {
		return n, err
	}
	if c.over.Load() {
		return 0, http.ErrBodyReadAfterClose
	}
	c.pace.wait()
	n, err := c.source.Read(p)
	c.pace.resume()

	c.mu.Lock()
	defer c.mu.Unlock()
	c.err = err
	c.ended.Store(errors.Is(err, io.EOF))
	c.broken.Store(err != nil && !c.ended.Load())
	if c.read += int64(n); c.read <= int64(c.room) {
		c.kept = append(c.kept, p[:n]...)
	} else {
		c.kept = nil
		c.lost.Store(true)
	}
	c.at = c.read
	return n, err
}

// replay is Read for what has come from the source already. It reports whether there is any such thing.
func (c *cursor) replay(p []byte) (n int, ok bool, err error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	switch {
	case c.at == c.read:
		return 0, c.err != nil, c.err
	case c.lost.Load():
		return 0, true, errTooLongToReplay
	}
	n = copy(p, c.kept[c.at:])
	if c.at += int64(n); c.at < c.read {
		return n, true, nil
	}
	return n, true, c.err
}

// ownTrailers gives an attempt's request trailers of its own. The client's are filled
// in by whichever attempt reads the body's end, while another may be writing its headers.
func (u *upload) ownTrailers(req *http.Request) {
	if u != nil && u.announced != nil {
		body := &trailedBody{ReadCloser: req.Body, from: req.Trailer, to: maps.Clone(u.announced)}
		req.Body, req.Trailer = body, body.to
	}
}

type trailedBody struct {
	io.ReadCloser
	from, to http.Header
}

func (b *trailedBody) Read(p []byte) (int, error) {
	n, err := b.ReadCloser.Read(p)
	if errors.Is(err, io.EOF) {
		maps.Copy(b.to, b.from)
	}
	return n, err
}
