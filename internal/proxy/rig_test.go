package proxy

import (
	"bytes"
	"context"
	"fmt"
	"io"
	"log/slog"
	"net"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/seawall-go/seawall/inbound"
	"github.com/seawall-go/seawall/internal/proxy/backends"
	"github.com/seawall-go/seawall/outbound"
)

// A rig is a running proxy, with a client for its first listener.
type rig struct {
	*Proxy
	t      *testing.T
	path   string
	url    string
	client *http.Client
	log    logBuffer
	stop   func()        // begins the shutdown
	done   chan struct{} // closed when Run has returned
}

type logBuffer struct {
	mu   sync.Mutex
	text bytes.Buffer
}

func (b *logBuffer) Write(p []byte) (int, error) {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.text.Write(p)
}

func (b *logBuffer) String() string {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.text.String()
}

// start runs a proxy on the policy that format and args spell.
func start(t *testing.T, format string, args ...any) *rig {
	t.Helper()
	return startWith(t, nil, format, args...)
}

// startWith is start for a proxy that finds addresses with lookup.
func startWith(t *testing.T, lookup lookupFunc, format string, args ...any) *rig {
	t.Helper()
	r := &rig{t: t, path: filepath.Join(t.TempDir(), "seawall.yaml"), done: make(chan struct{})}
	r.write(format, args...)
	var err error
	if r.Proxy, err = Load(r.path, slog.New(slog.NewTextHandler(&r.log, nil)), Backends{Stores: backends.Stores, Metrics: backends.Metrics, Lookup: lookup, Tracer: backends.Tracer}); err != nil {
		t.Fatal(err)
	}
	r.url = "http://" + r.listeners[0].address()
	r.client = &http.Client{Transport: &http.Transport{MaxIdleConnsPerHost: 256, DisableCompression: true}, Timeout: time.Minute}
	ctx, stop := context.WithCancel(context.Background())
	r.stop = stop
	go func() {
		defer close(r.done)
		if err := r.Run(ctx); err != nil {
			t.Error(err)
		}
	}()
	t.Cleanup(func() {
		r.client.CloseIdleConnections()
		stop()
		for _, s := range r.servers() {
			s.close()
		}
		<-r.done
	})
	return r
}

// before runs a proxy with the defaults before one handler.
func before(t *testing.T, h http.HandlerFunc) *rig {
	t.Helper()
	return start(t, "proxy: [{listen: 0, to: %q}]", serve(t, h).URL)
}

func (r *rig) write(format string, args ...any) {
	r.t.Helper()
	if err := os.WriteFile(r.path, fmt.Appendf(nil, format, args...), 0o600); err != nil {
		r.t.Fatal(err)
	}
}

func (r *rig) gate() inbound.Stats   { return r.listeners[0].gate.Load().Stats() }
func (r *rig) guard() outbound.Stats { return r.listeners[0].backends()[0].guard.Load().Stats() }

func (r *rig) upstream(i int) *upstream {
	return r.listeners[0].backends()[0].pool.settings.Load().upstreams[i]
}

// A reply is a response read to its end, or why there was none.
type reply struct {
	status          int
	body, proto     string
	header, trailer http.Header
	err             error
}

func (r *rig) request(method, path string, body io.Reader, headers ...string) *http.Request {
	if !strings.Contains(path, "://") {
		path = r.url + path
	}
	req, err := http.NewRequest(method, path, body)
	if err != nil {
		panic(err)
	}
	for _, header := range headers {
		name, value, _ := strings.Cut(header, ": ")
		req.Header.Add(name, value)
	}
	return req
}

func (r *rig) do(req *http.Request) reply {
	resp, err := r.client.Do(req)
	if err != nil {
		return reply{err: err}
	}
	defer resp.Body.Close()
	body, err := io.ReadAll(resp.Body)
	return reply{resp.StatusCode, string(body), resp.Proto, resp.Header, resp.Trailer, err}
}

func (r *rig) get(path string, headers ...string) reply {
	return r.do(r.request(http.MethodGet, path, nil, headers...))
}

func (r *rig) send(method, path, body string, headers ...string) reply {
	return r.do(r.request(method, path, strings.NewReader(body), headers...))
}

// want checks the status, and that the body holds text.
func (got reply) want(t *testing.T, status int, text string) reply {
	t.Helper()
	if got.err != nil || got.status != status || !strings.Contains(got.body, text) {
		t.Errorf("got %d %.200q, %v; want %d with %.200q", got.status, got.body, got.err, status, text)
	}
	return got
}

// dial opens a raw connection to the first listener, and sends text.
func (r *rig) dial(text string) net.Conn {
	r.t.Helper()
	conn, err := net.Dial("tcp", r.listeners[0].address())
	if err != nil {
		r.t.Fatal(err)
	}
	r.t.Cleanup(func() { conn.Close() })
	_ = conn.SetDeadline(time.Now().Add(time.Minute))
	if _, err := io.WriteString(conn, text); err != nil {
		r.t.Fatal(err)
	}
	return conn
}

func (r *rig) awaitLog(text string) {
	r.t.Helper()
	defer func() {
		if r.t.Failed() {
			r.t.Log(r.log.String())
		}
	}()
	await(r.t, "a log line with "+text, func() bool { return strings.Contains(r.log.String(), text) })
}

func await(t *testing.T, what string, happened func() bool) {
	t.Helper()
	for end := time.Now().Add(30 * time.Second); !happened(); time.Sleep(5 * time.Millisecond) {
		if time.Now().After(end) {
			t.Fatalf("gave up waiting for %s", what)
		}
	}
}

func serve(t *testing.T, h http.HandlerFunc) *httptest.Server {
	s := httptest.NewServer(h)
	t.Cleanup(func() { kill(s); s.Close() })
	return s
}

func says(text string) http.HandlerFunc {
	return func(w http.ResponseWriter, _ *http.Request) { fmt.Fprint(w, text) }
}

func hangs(_ http.ResponseWriter, r *http.Request) {
	_, _ = io.Copy(io.Discard, r.Body)
	<-r.Context().Done()
}

func crashes(http.ResponseWriter, *http.Request) { panic(http.ErrAbortHandler) }

// kill ends a server as the death of its process would.
func kill(s *httptest.Server) { s.Config.Close() }

// dead returns a URL that refuses connections. Its port is that of a client's end
// of a connection, which keeps any server from being given it.
func dead(t *testing.T) string {
	t.Helper()
	dialer := net.Dialer{LocalAddr: &net.TCPAddr{IP: net.IPv4(127, 0, 0, 1)}}
	conn, err := dialer.Dial("tcp", serve(t, hangs).Listener.Addr().String())
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { conn.Close() })
	return "http://" + conn.LocalAddr().String()
}

func together(n int, f func(i int)) (wait func()) {
	var all sync.WaitGroup
	for i := range n {
		all.Go(func() { f(i) })
	}
	return all.Wait
}
