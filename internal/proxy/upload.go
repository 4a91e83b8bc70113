package proxy

import (
	"errors"
	"io"
	"sync"
	"sync/atomic"
)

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
