package seawallhttp_test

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

	"github.com/seawall-go/seawall"
	"github.com/seawall-go/seawall/inbound"
	"github.com/seawall-go/seawall/outbound"
	"github.com/seawall-go/seawall/seawallhttp"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

const (
	ms = time.Millisecond
	// short is a limit that a test means to run out. Nothing needs to happen within it.
	short = 100 * ms
	// roomy is a limit that a test must first stay within, on a busy machine too.
	roomy = time.Second
)

// eventually waits for something that another goroutine is about to do.
func eventually(t *testing.T, what string, done func() bool) {
	t.Helper()
	for start := time.Now(); !done(); time.Sleep(ms) {
		if time.Since(start) > 20*time.Second {
			t.Fatalf("it never happened: %s", what)
		}
	}
}

// A server counts the requests and connections that reach it.
type server struct {
	*httptest.Server
	requests, connections atomic.Int64
}

func unstarted(t *testing.T, h http.Handler) *server {
	s := &server{}
	s.Server = httptest.NewUnstartedServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		s.requests.Add(1)
		h.ServeHTTP(w, r)
	}))
	s.Config.ErrorLog = log.New(io.Discard, "", 0)
	s.Config.ConnState = func(_ net.Conn, state http.ConnState) {
		if state == http.StateNew {
			s.connections.Add(1)
		}
	}
	t.Cleanup(func() {
		s.CloseClientConnections()
		s.Close()
	})
	return s
}

func serve(t *testing.T, h http.HandlerFunc) *server {
	s := unstarted(t, h)
	s.Start()
	return s
}

// bothProtocols runs a test over HTTP/1.1 and HTTP/2, with a way to start its server.
func bothProtocols(t *testing.T, test func(t *testing.T, start func(http.Handler) *server)) {
	for name, http2 := range map[string]bool{"HTTP1": false, "HTTP2": true} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			test(t, func(h http.Handler) *server {
				s := unstarted(t, h)
				if s.EnableHTTP2 = http2; http2 {
					s.StartTLS()
				} else {
					s.Start()
				}
				return s
			})
		})
	}
}

// deadAddress returns a URL at which connections are refused. Its port stays taken
// by the near end of a connection, so that no other test can come to listen there.
func deadAddress(t *testing.T) string {
	conn, err := net.Dial("tcp", serve(t, status(200)).Listener.Addr().String())
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { conn.Close() })
	return "http://" + conn.LocalAddr().String()
}

// newGuard returns a guard with quick retries, which must hold nothing when the test ends.
func newGuard(t *testing.T, config outbound.Config) *outbound.Guard {
	t.Helper()
	if config.Retry.Base == 0 {
		config.Retry.Base = time.Microsecond
	}
	g, err := outbound.New(config)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() {
		eventually(t, "the guard's permits came back", func() bool { return g.Stats().Bulkhead.InFlight+g.Stats().Streams == 0 })
	})
	return g
}

func newGate(t *testing.T, config inbound.Config) *inbound.Gate {
	t.Helper()
	g, err := inbound.New(config)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() {
		eventually(t, "the gate's permits came back", func() bool { return g.Stats().Shed.InFlight+g.Stats().Streams == 0 })
	})
	return g
}

func gated(t *testing.T, g *inbound.Gate, h http.HandlerFunc, options ...seawallhttp.HandlerOption) *server {
	return serve(t, seawallhttp.Handler(g, h, options...).ServeHTTP)
}

func guarded(t *testing.T, g *outbound.Guard, base http.RoundTripper, options ...seawallhttp.TransportOption) *http.Client {
	c := &http.Client{Transport: seawallhttp.Transport(g, base, options...)}
	t.Cleanup(c.CloseIdleConnections)
	return c
}

// status answers with each code in turn, over and over, and echoes the request's body.
func status(codes ...int) http.HandlerFunc {
	var n atomic.Int64
	return func(w http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		w.WriteHeader(codes[int(n.Add(1)-1)%len(codes)])
		_, _ = io.WriteString(w, "got "+string(body))
	}
}

func hang(_ http.ResponseWriter, r *http.Request) {
	_, _ = io.Copy(io.Discard, r.Body)
	<-r.Context().Done()
}

func flush(w http.ResponseWriter, text string) {
	_, _ = io.WriteString(w, text)
	w.(http.Flusher).Flush()
}

// request builds one from a line such as "POST http://…", and headers such as "Name: value".
func request(ctx context.Context, line string, body io.Reader, headers ...string) *http.Request {
	method, url, _ := strings.Cut(line, " ")
	req, err := http.NewRequestWithContext(ctx, method, url, body)
	if err != nil {
		panic(err)
	}
	for _, header := range headers {
		name, value, _ := strings.Cut(header, ": ")
		req.Header.Add(name, value)
	}
	return req
}

// A reply is a response that has been read, or the error that stopped that.
type reply struct {
	status int
	header http.Header
	body   string
	err    error
}

func send(c *http.Client, req *http.Request) reply {
	resp, err := c.Do(req)
	if err != nil {
		return reply{err: err}
	}
	defer resp.Body.Close()
	body, err := io.ReadAll(resp.Body)
	return reply{resp.StatusCode, resp.Header, string(body), err}
}

func get(t *testing.T, c *http.Client, url string, headers ...string) reply {
	return send(c, request(t.Context(), "GET "+url, nil, headers...))
}

func timeoutKind(err error) seawall.TimeoutKind {
	if t, ok := errors.AsType[*seawall.TimeoutError](err); ok && errors.Is(err, context.DeadlineExceeded) {
		return t.Kind
	}
	return ""
}
