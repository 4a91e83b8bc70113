package httpsend

import (
	"context"
	"errors"
	"io"
	"log"
	"net"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"go.uber.org/goleak"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

// A rig is a server, and a pool that knows how to reach it.
type rig struct {
	*Pool
	t                *testing.T
	server           *httptest.Server
	runs, made, open atomic.Int64
	dial             dialFunc
}

var protocols = []string{"http", "https", "h2", "h2c"}

func newRig(t *testing.T, protocol string, h http.HandlerFunc, adjust ...func(*http.Server)) *rig {
	r := &rig{t: t, dial: new(net.Dialer).DialContext}
	s := httptest.NewUnstartedServer(http.HandlerFunc(func(w http.ResponseWriter, req *http.Request) {
		r.runs.Add(1)
		h(w, req)
	}))
	s.Config.ErrorLog = log.New(io.Discard, "", 0)
	s.Config.ConnState = func(_ net.Conn, state http.ConnState) {
		switch state {
		case http.StateNew:
			r.made.Add(1)
			r.open.Add(1)
		case http.StateClosed, http.StateHijacked:
			r.open.Add(-1)
		}
	}
	for _, f := range adjust {
		f(s.Config)
	}
	config := Config{H2C: protocol == "h2c", Dial: func(ctx context.Context, network, address string) (net.Conn, error) {
		return r.dial(ctx, network, address)
	}}
	if config.H2C {
		s.Config.Protocols = new(http.Protocols)
		s.Config.Protocols.SetHTTP1(true)
		s.Config.Protocols.SetUnencryptedHTTP2(true)
	}
	if s.EnableHTTP2 = protocol == "h2"; protocol == "https" || protocol == "h2" {
		s.StartTLS()
		config.TLS = s.Client().Transport.(*http.Transport).TLSClientConfig.Clone()
		config.TLS.NextProtos = nil
	} else {
		s.Start()
	}
	r.server, r.Pool = s, NewPool(config)
	t.Cleanup(func() {
		r.CloseIdleConnections()
		r.await("every connection to be forgotten", func() bool {
			r.mu.Lock()
			defer r.mu.Unlock()
			open := r.kept + len(r.dials)
			for _, h := range r.hosts {
				open += h.open + len(h.waiting)
			}
			return open == 0
		})
		s.Close()
	})
	return r
}

func (r *rig) await(what string, done func() bool) {
	r.t.Helper()
	for start := time.Now(); !done(); time.Sleep(time.Millisecond) {
		if time.Since(start) > 20*time.Second {
			r.t.Fatalf("gave up waiting for %s", what)
		}
	}
}

// steps is the Attempt of a request, which can act as it gets its connection.
type steps struct {
	connected func()
	stop      func()
}

func (steps) Connecting() {}
func (steps) Uploaded()   {}
func (steps) Resent()     {}
func (s steps) Stop()     { s.stop() }
func (s steps) Connected() {
	if s.connected != nil {
		s.connected()
	}
}

// answered stands for no failure.
const answered Kind = 255

func post(ctx context.Context, url string) *http.Request {
	req, _ := http.NewRequestWithContext(ctx, http.MethodPost, url, strings.NewReader("it"))
	return req
}

func sendBy(sender Sender, s *Send, req *http.Request) Kind {
	resp, err := sender.Send(s, req)
	if failure, ok := errors.AsType[*Failure](err); ok {
		return failure.Kind
	}
	defer resp.Body.Close()
	_, _ = io.Copy(io.Discard, resp.Body)
	return answered
}

func (r *rig) send(req *http.Request) Kind {
	return sendBy(r, &Send{Attempt: steps{}, Idle: time.Hour}, req)
}

func (r *rig) post() Kind { return r.send(post(r.t.Context(), r.server.URL)) }

func hello(w http.ResponseWriter, r *http.Request) {
	_, _ = io.Copy(io.Discard, r.Body)
	_, _ = io.WriteString(w, "hello")
}

// onlyConn returns the connection that the pool keeps.
func (r *rig) onlyConn() (c *conn) {
	r.mu.Lock()
	defer r.mu.Unlock()
	for _, h := range r.hosts {
		c = h.conns[0]
	}
	return c
}
