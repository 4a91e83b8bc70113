package httpsend

import (
	"bytes"
	"errors"
	"io"
	"net/http"
	"reflect"
	"strings"
	"sync/atomic"
	"time"

	"github.com/seawall-go/seawall/internal/adapter/socketio"
)

const (
	// continueTimeout is how long a body waits for the 100 Continue that its request expects.
	continueTimeout = time.Second
	// smallBody fits in an idle socket, so writing it never waits for the server.
	smallBody = 8 << 10
)

var errNotWanted = errors.New("the server answered without asking for the request's body")

// An upload is a request's body that a goroutine of its own writes, since the response may come first.
type upload struct {
	io.ReadCloser
	done   chan struct{}
	wanted chan bool // nil unless the request expects 100 Continue
	asking func()    // is called before the wait for that; nil after it
	err    atomic.Pointer[error]
}

// begin writes the request, or starts to. It does neither if the server has spoken or closed the connection.
func (t *trip) begin(req *http.Request) error {
	bodiless := req.Body == nil || req.Body == http.NoBody
	if bodiless && t.asker != nil && t.line == "" && t.trace == &noHooks {
		if t.question = appendBodiless(t.writer.AvailableBuffer(), req); t.question != nil {
			return nil
		}
	}
	if t.peeker.hasNews() {
		return socketio.ErrOutOfTurn
	}
	if t.send.written.Store(true); bodiless {
		t.write(req)
		return nil
	}
	expects := strings.Contains(strings.ToLower(req.Header.Get("Expect")), "100-continue")
	if IsAtHand(req.Body) && !expects {
		t.write(req)
		return nil
	}
	u := &upload{ReadCloser: req.Body, done: make(chan struct{})}
	if expects {
		u.wanted, u.asking = make(chan bool, 1), func() {
			if t.trace.Wait100Continue != nil {
				t.trace.Wait100Continue()
			}
		}
	}
	t.upload, req.Body = u, u
	go func() {
		defer close(u.done)
		t.write(req)
	}()
	return nil
}

func (t *trip) write(req *http.Request) {
	err := req.Write(t.writer)
	if req.Body != nil && req.Body != http.NoBody {
		t.send.Attempt.Uploaded()
	}
	if err == nil {
		err = t.writer.Flush()
	} else if source := t.upload.failed(); source != nil {
		err = source // Write hides it in a type of its own.
	}
	// A server that takes no more may still have answered.
	if t.sendErr = err; err != nil && t.writeErr == nil && !errors.Is(err, errNotWanted) {
		t.direct.Close()
	}
}

// IsAtHand reports whether sending body waits neither for its source nor for the server.
// It knows the bodies that [http.NewRequest] makes of bytes and strings.
func IsAtHand(body io.ReadCloser) bool {
	if reflect.TypeOf(body) != nopCloser {
		return false
	}
	switch r := reflect.ValueOf(body).Field(0).Interface().(type) {
	case *bytes.Reader, *bytes.Buffer, *strings.Reader:
		return r.(interface{ Len() int }).Len() <= smallBody
	}
	return false
}

var nopCloser = reflect.TypeOf(io.NopCloser(new(bytes.Reader)))

func (u *upload) Read(p []byte) (n int, err error) {
	if u.asking != nil && !u.awaitContinue() {
		err = errNotWanted
	} else {
		n, err = u.ReadCloser.Read(p)
	}
	if err != nil && err != io.EOF {
		u.err.Store(new(err))
	}
	return n, err
}

func (u *upload) awaitContinue() bool {
	u.asking()
	u.asking = nil
	select {
	case wanted := <-u.wanted:
		return wanted
	case <-time.After(continueTimeout):
		return true
	}
}

// ends gives u a moment to end, since a response can overtake the return of its last write.
func (u *upload) ends() bool {
	select {
	case <-u.done:
		return true
	case <-time.After(50 * time.Millisecond):
		return false
	}
}

// decide ends the wait for 100 Continue, and reports whether there is such a wait.
func (u *upload) decide(wanted bool) bool {
	if u == nil {
		return false
	}
	select {
	case u.wanted <- wanted:
		return true
	default:
		return false
	}
}

// failed returns the error of the body's source, if any.
func (u *upload) failed() error {
	if u == nil || u.err.Load() == nil {
		return nil
	}
	return *u.err.Load()
}
