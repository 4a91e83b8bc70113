package http1

import (
	"bufio"
	"context"
	"io"
	"log"
	"net"
	"net/http"
	"strings"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"
)

const (
	headerTimeout = 10 * time.Second
	idleTimeout   = 64 * time.Second
	finishTimeout = 5 * time.Second
	longestHead   = 8 << 10
)

func newServer(h http.HandlerFunc, errors io.Writer) *Server {
	return &Server{
		Handler: h, Reject: func(w http.ResponseWriter, _ *http.Request, why *Fault) { http.Error(w, why.Error(), why.Status) },
		HeaderTimeout: headerTimeout, IdleTimeout: idleTimeout, FinishTimeout: finishTimeout,
		MaxHeaderBytes: longestHead, ErrorLog: log.New(errors, "", 0),
	}
}

type tracker struct {
	dismissed  atomic.Bool
	idle, done atomic.Int32
}

func (t *tracker) Busy() bool { return !t.dismissed.Load() }
func (t *tracker) Idle()      { t.idle.Add(1) }
func (t *tracker) Done()      { t.done.Add(1) }

// A client is one connection in virtual time. It has no buffers, so a write waits for the reader.
type client struct {
	net.Conn
	tracker
	t      *testing.T
	reader *bufio.Reader
	errors strings.Builder
}

func talk(t *testing.T, h http.HandlerFunc, script func(c *client)) {
	t.Helper()
	synctest.Test(t, func(t *testing.T) {
		near, far := net.Pipe()
		c, served := &client{Conn: near, t: t, reader: bufio.NewReader(near)}, make(chan struct{})
		go func() {
			defer close(served)
			newServer(h, &c.errors).Serve(context.Background(), far, &c.tracker, time.Now().Add(headerTimeout))
		}()
		defer func() {
			near.Close()
			if <-served; c.done.Load() != 1 {
				t.Errorf("the tracker heard %d times that the connection was done", c.done.Load())
			}
		}()
		script(c)
	})
}

// send returns once the server has taken what it will of text.
func (c *client) send(text string) {
	go func() { _, _ = io.WriteString(c, text) }()
	synctest.Wait()
}

func (c *client) expect(status int, body string) *http.Response {
	c.t.Helper()
	resp, err := http.ReadResponse(c.reader, nil)
	if err != nil {
		c.t.Fatal(err)
	}
	defer resp.Body.Close()
	if got, err := io.ReadAll(resp.Body); resp.StatusCode != status || string(got) != body || err != nil {
		c.t.Fatalf("got %d %q, %v; want %d %q", resp.StatusCode, got, err, status, body)
	}
	return resp
}

// closesAfter allows for the thirty-second by which a deadline may be late.
func (c *client) closesAfter(want time.Duration) {
	c.t.Helper()
	began := time.Now()
	rest, _ := io.ReadAll(c.reader)
	if took := time.Since(began); len(rest) > 0 || took < want || took > want+want/32 {
		c.t.Fatalf("the server sent %q and closed after %v, want nothing and %v", rest, took, want)
	}
}

const get = "GET /a HTTP/1.1\r\nHost: h\r\n\r\n"

func sayPath(w http.ResponseWriter, r *http.Request) { _, _ = io.WriteString(w, r.URL.Path) }
