package httpsend

import (
	"context"
	"io"
	"math/rand/v2"
	"net"
	"net/http"
	"net/http/httptrace"
	"net/url"
	"os"
	"runtime"
	"sync"
	"sync/atomic"
	"syscall"
	"testing"
	"time"
)

func together(n int, f func(i int)) {
	var all sync.WaitGroup
	for i := range n {
		all.Go(func() { f(i) })
	}
	all.Wait()
}

func TestRequestsOneAfterAnotherShareAConnectionUnlessOneAsksForAFreshOne(t *testing.T) {
	for _, protocol := range protocols {
		r := newRig(t, protocol, hello)
		var reused int
		ctx := httptrace.WithClientTrace(t.Context(), &httptrace.ClientTrace{GotConn: func(info httptrace.GotConnInfo) {
			if info.Reused && info.Conn != nil {
				reused++
			}
		}})
		for range 50 {
			r.send(post(ctx, r.server.URL))
		}
		sendBy(r, &Send{Attempt: steps{}, Fresh: true}, post(t.Context(), r.server.URL))
		if r.runs.Load() != 51 || r.made.Load() != 2 || reused != 49 {
			t.Errorf("%s: %d runs on %d connections; the user's trace saw %d reused", protocol, r.runs.Load(), r.made.Load(), reused)
		}
	}
}

func TestCancelledRequestsHarmNoOtherAndLeaveNoConnection(t *testing.T) {
	for _, protocol := range protocols {
		r := newRig(t, protocol, func(w http.ResponseWriter, r *http.Request) {
			if _, _ = io.Copy(io.Discard, r.Body); r.URL.Path == "/body" {
				hello(w, r)
			}
		})
		together(16, func(i int) {
			random := rand.New(rand.NewPCG(1, uint64(i)))
			for n := range 40 {
				url := r.server.URL + []string{"/", "/body"}[n%2]
				if i%2 == 0 {
					ctx, cancel := context.WithTimeout(t.Context(), time.Duration(random.IntN(3000))*time.Microsecond)
					r.send(post(ctx, url))
					cancel()
				} else if kind := r.send(post(t.Context(), url)); kind != answered {
					t.Errorf("%s: a request that nobody cancelled failed as kind %d", protocol, kind)
				}
			}
		})
	}
}

func TestAColdBurstSharesOneHTTP2ConnectionAndPassesItsLimitOnAnother(t *testing.T) {
	var arrived sync.WaitGroup
	r := newRig(t, "h2c", func(http.ResponseWriter, *http.Request) {
		arrived.Done()
		arrived.Wait()
	}, func(s *http.Server) { s.HTTP2 = &http.HTTP2Config{MaxConcurrentStreams: 100} })
	for _, c := range []struct{ requests, connections int }{{50, 1}, {150, 2}} {
		arrived.Add(c.requests)
		if together(c.requests, func(int) { r.post() }); int(r.made.Load()) != c.connections {
			t.Errorf("%d requests took %d connections", c.requests, r.made.Load())
		}
	}
}

func TestARequestTakesAConnectionThatFallsFreeWhileItsDialHangs(t *testing.T) {
	dialling := make(chan struct{})
	r := newRig(t, "http", func(http.ResponseWriter, *http.Request) { <-dialling })
	var dials atomic.Int64
	r.dial = func(ctx context.Context, network, address string) (net.Conn, error) {
		if dials.Add(1) == 2 {
			close(dialling)
			<-ctx.Done() // until CloseIdleConnections
		}
		return new(net.Dialer).DialContext(ctx, network, address)
	}
	if together(2, func(int) { r.post() }); r.runs.Load() != 2 || r.made.Load() != 1 {
		t.Errorf("%d runs on %d connections", r.runs.Load(), r.made.Load())
	}
}

func TestIdleConnectionsAreBoundedInNumberAndTime(t *testing.T) {
	var arrived sync.WaitGroup
	arrived.Add(10)
	r := newRig(t, "http", func(http.ResponseWriter, *http.Request) {
		arrived.Done()
		arrived.Wait()
	})
	r.config.PerHost = 3
	together(10, func(int) { r.post() })
	r.await("the spare connections to close", func() bool { return r.open.Load() == 3 })

	for _, protocol := range protocols {
		r := newRig(t, protocol, hello)
		sendBy(r, &Send{Attempt: steps{}, Idle: 10 * time.Millisecond}, post(t.Context(), r.server.URL))
		r.await("the idle connection to close", func() bool { return r.open.Load() == 0 })
	}
}

func TestAConnectionIsPassedOverAtTheAgeAtWhichTheServerClosedTheLast(t *testing.T) {
	r := newRig(t, "http", hello)
	age := func(by time.Duration) {
		r.mu.Lock()
		defer r.mu.Unlock()
		for _, h := range r.hosts {
			for _, c := range h.conns {
				c.idleSince = time.Now().Add(-by)
			}
		}
	}
	r.post()
	age(10 * time.Minute)
	r.server.CloseClientConnections()
	r.await("the close to be seen", func() bool {
		r.mu.Lock()
		defer r.mu.Unlock()
		return r.kept == 0
	})
	r.post()
	for _, c := range []struct {
		age   time.Duration
		dials int64
	}{{5 * time.Minute, 0}, {9 * time.Minute, 1}, {20 * time.Minute, 0}, {9 * time.Minute, 0}} { // One that lasts disproves the rule.
		before := r.made.Load()
		age(c.age)
		if r.post(); r.made.Load()-before != c.dials {
			t.Errorf("after %v idle: %d dials, want %d", c.age, r.made.Load()-before, c.dials)
		}
	}
}

// A lateReader is a socket whose reader does not get to run when its end comes.
type lateReader struct {
	*net.TCPConn
	ended, closed chan struct{}
	once          sync.Once
}

func (c *lateReader) Read(p []byte) (int, error) {
	n, err := c.TCPConn.Read(p)
	if err != nil {
		close(c.ended)
		<-c.closed
	}
	return n, err
}

func (c *lateReader) Close() error {
	c.once.Do(func() { close(c.closed) })
	return c.TCPConn.Close()
}

func TestAWriteIsKeptOffAConnectionWhoseEndHasComeUnread(t *testing.T) {
	if runtime.GOOS == "windows" {
		t.Skip("only Unix is asked")
	}
	r := newRig(t, "http", hello)
	ordinary, late := r.dial, &lateReader{ended: make(chan struct{}), closed: make(chan struct{})}
	r.dial = func(ctx context.Context, network, address string) (net.Conn, error) {
		conn, err := ordinary(ctx, network, address)
		late.TCPConn, _ = conn.(*net.TCPConn)
		return late, err
	}
	r.post()
	r.dial = ordinary
	r.server.CloseClientConnections()
	<-late.ended
	if kind := r.post(); kind != answered {
		t.Errorf("it failed as kind %d", kind)
	}
}

func TestAConnectionThatClosesBeforeTheWriteLeavesTheRequestUnprocessed(t *testing.T) {
	for _, protocol := range protocols {
		r := newRig(t, protocol, hello)
		r.dial = func(ctx context.Context, network, address string) (net.Conn, error) {
			conn, err := new(net.Dialer).DialContext(ctx, network, address)
			return struct{ net.Conn }{conn}, err // A direct has no goroutine to see the close, and asks as it writes.
		}
		r.post()
		c := r.onlyConn()
		kind := sendBy(r, &Send{Attempt: steps{connected: func() {
			r.server.CloseClientConnections()
			r.await("the close to be seen", func() bool { return c.Err() != nil })
		}}}, post(t.Context(), r.server.URL))
		if kind != Unprocessed || r.runs.Load() != 1 {
			t.Errorf("%s: kind %d after %d runs", protocol, kind, r.runs.Load())
		}
	}
}

// A brokenWriter is a socket that has been reset, which only a write will show.
type brokenWriter struct{ net.Conn }

func (brokenWriter) Write([]byte) (int, error) {
	return 0, &net.OpError{Op: "write", Err: syscall.EPIPE}
}

func TestWhatKeepsARequestFromBeingSent(t *testing.T) {
	failing := func(errno syscall.Errno) dialFunc {
		return func(context.Context, string, string) (net.Conn, error) {
			return nil, &net.OpError{Op: "dial", Err: os.NewSyscallError("socket", errno)}
		}
	}
	for name, c := range map[string]struct {
		protocols []string
		dial      dialFunc
		change    func(*http.Request)
		want      Kind
	}{
		"a refused dial": {protocols, failing(syscall.ECONNREFUSED), nil, Unreachable},
		"no descriptor":  {protocols, failing(syscall.EMFILE), nil, Shortage},
		"a bad header":   {protocols, nil, func(r *http.Request) { r.Header.Set("Token", "a\nb") }, Malformed},
		"a bad method":   {protocols, nil, func(r *http.Request) { r.Method = "a b" }, Malformed},
		"a bad target":   {protocols[:2], nil, func(r *http.Request) { r.URL.RawQuery = "\n" }, Malformed},
		"a bad scheme":   {protocols, nil, func(r *http.Request) { r.URL.Scheme = "ftp" }, Malformed},
		"no URL":         {protocols, nil, func(r *http.Request) { r.URL = nil }, Malformed},
		"a first write that fails": {protocols[:1], func(ctx context.Context, network, address string) (net.Conn, error) {
			conn, err := new(net.Dialer).DialContext(ctx, network, address)
			return brokenWriter{conn}, err
		}, nil, Unprocessed},
	} {
		for _, protocol := range c.protocols {
			r := newRig(t, protocol, hello)
			req := post(t.Context(), r.server.URL)
			body := &closeCounter{ReadCloser: req.Body}
			if req.Body = body; c.dial != nil {
				r.dial = c.dial
			} else {
				c.change(req)
			}
			if kind := r.send(req); kind != c.want || r.runs.Load() != 0 || body.closed.Load() == 0 {
				t.Errorf("%s over %s: kind %d, want %d; %d runs; the body was closed %d times", name, protocol, kind, c.want, r.runs.Load(), body.closed.Load())
			}
		}
	}
}

type closeCounter struct {
	io.ReadCloser
	closed atomic.Int64
}

func (c *closeCounter) Close() error {
	c.closed.Add(1)
	return c.ReadCloser.Close()
}

func TestAnUpgradeTakesHTTP1AndAProxyIsHeeded(t *testing.T) {
	var seen atomic.Value
	note := func(_ http.ResponseWriter, r *http.Request) { seen.Store(r.Proto + " " + r.RequestURI) }
	for _, protocol := range protocols[2:] {
		r := newRig(t, protocol, note)
		r.post()
		req := post(t.Context(), r.server.URL)
		req.Header.Set("Upgrade", "websocket")
		if r.send(req); seen.Load() != "HTTP/1.1 /" {
			t.Errorf("%s: the upgrade came as %v", protocol, seen.Load())
		}
	}
	r := newRig(t, "http", note)
	proxy, _ := url.Parse(r.server.URL)
	var asked string
	r.Pool = NewPool(Config{Dial: r.dial, Proxy: func(req *http.Request) (*url.URL, error) {
		asked = req.URL.Host
		return proxy, nil
	}})
	if r.send(post(t.Context(), "http://[::1]:81/pay")); seen.Load() != "HTTP/1.1 http://[::1]:81/pay" || asked != "[::1]:81" {
		t.Errorf("the proxy was chosen for %s, and got %v", asked, seen.Load())
	}
}

func TestTheAddressOfAnOrigin(t *testing.T) {
	for o, want := range map[origin]string{
		{scheme: "http", host: "shop.test"}:        "shop.test:80",
		{scheme: "https", host: "[::1]"}:           "[::1]:443",
		{scheme: "https", host: "Bücher.test:444"}: "xn--bcher-kva.test:444",
	} {
		if got := o.address(); got != want {
			t.Errorf("%+v: got %s, want %s", o, got, want)
		}
	}
}

func TestAServerThatSpeaksFirstLeavesTheRequestUnprocessed(t *testing.T) {
	r := newRig(t, "http", hello)
	ours, theirs := net.Pipe()
	r.dial = func(context.Context, string, string) (net.Conn, error) { return ours, nil }
	kind := sendBy(r, &Send{Attempt: steps{connected: func() {
		_, _ = io.WriteString(theirs, "HTTP/1.1 503 Busy\r\n\r\n")
		_, _ = io.Copy(io.Discard, theirs)
	}}}, post(t.Context(), r.server.URL))
	if kind != Unprocessed {
		t.Errorf("it failed as kind %d", kind)
	}
}
