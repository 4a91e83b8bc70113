package httpclient

import (
	"errors"
	"io"
	"net/http"
	"sync"

	"github.com/seawall-go/seawall/internal/adapter/contextwatch"
	"github.com/seawall-go/seawall/internal/call/deadline"
)

// An upload is a request's body on its way out. It keeps a body that nobody has
// read for the next attempt, and knows when the source is to blame for a failure.
// The base transport may still use it after RoundTrip has returned.
type upload struct {
	body   io.ReadCloser
	length int64 // that the request promises, if positive
	limits *deadline.Context

	mu      sync.Mutex
	ending  contextwatch.Watch
	read    int64
	spare   bool // the body stays open until it is read, or the call gives it up
	closed  bool // to this attempt
	touched bool
	reading bool
	broken  bool // the source gave an error, or the wrong length
	shut    bool // the body itself is closed
}

func newUpload(body io.ReadCloser, req *http.Request, limits *deadline.Context) *upload {
	u := &upload{body: body, length: req.ContentLength, limits: limits, spare: req.GetBody == nil}
	u.mu.Lock()
	defer u.mu.Unlock()
	// HTTP/1 waits for a Read that is under way, whatever the context says.
	u.ending.Begin(limits, contextwatch.Briefly, func() { u.Close() })
	return u
}

func (u *upload) Read(p []byte) (int, error) {
	u.mu.Lock()
	if u.closed {
		u.mu.Unlock()
		return 0, http.ErrBodyReadAfterClose
	}
	u.touched, u.reading = true, true
	u.mu.Unlock()

	n, err := u.body.Read(p)

	u.mu.Lock()
	u.reading, u.read = false, u.read+int64(n)
	ended := errors.Is(err, io.EOF)
	u.broken = u.broken || err != nil && !ended || u.length > 0 && (u.read > u.length || ended && u.read < u.length)
	u.mu.Unlock()
	u.limits.Rest()
	return n, err
}

func (u *upload) Close() error {
	u.mu.Lock()
	u.closed = true
	u.ending.Stop()
	return u.unlock()
}

// giveUp says that no other attempt will want the body.
func (u *upload) giveUp() {
	u.mu.Lock()
	u.spare = false
	_ = u.unlock() // The call's own result says more.
}

// unlock closes the body if nobody can want it any more.
func (u *upload) unlock() error {
	shut := u.closed && (u.touched || !u.spare) && !u.shut
	u.shut = u.shut || shut
	u.mu.Unlock()
	if shut {
		return u.body.Close()
	}
	return nil
}

// reclaim takes the body from this attempt, if none of it has been read.
func (u *upload) reclaim() bool {
	u.mu.Lock()
	defer u.mu.Unlock()
	u.closed = u.closed || !u.touched
	return !u.touched
}

// atFault reports whether the source has failed, or is being waited for.
func (u *upload) atFault() bool {
	u.mu.Lock()
	defer u.mu.Unlock()
	return u.reading || u.broken
}
