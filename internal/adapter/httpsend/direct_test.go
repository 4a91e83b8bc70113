package httpsend

import (
	"bufio"
	"compress/gzip"
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/http/httptrace"
	"net/textproto"
	"strings"
	"sync/atomic"
	"testing"
	"testing/iotest"
	"time"
)

// bothHTTP1 are a direct and a connection of net/http's, which must behave alike.
var bothHTTP1 = protocols[:2]

func (r *rig) roundTrip(req *http.Request) (*http.Response, error) {
	return r.Send(&Send{Attempt: steps{}, Idle: time.Hour}, req)
}

// text returns the response's body, or the error.
func (r *rig) text(req *http.Request) string {
	resp, err := r.roundTrip(req)
	if err != nil {
		return err.Error()
	}
	defer resp.Body.Close()
	body, err := io.ReadAll(resp.Body)
	if err != nil {
		return err.Error()
	}
	return string(body)
}

func (r *rig) get(ctx context.Context) *http.Request {
	req, _ := http.NewRequestWithContext(ctx, http.MethodGet, r.server.URL, nil)
	return req
}

// raw answers each request with what reply writes.
func raw(reply func(conn net.Conn)) http.HandlerFunc {
	return func(w http.ResponseWriter, _ *http.Request) {
		conn, _, _ := http.NewResponseController(w).Hijack()
		defer conn.Close()
		for requests := bufio.NewReader(conn); ; {
			reply(conn)
			if _, err := http.ReadRequest(requests); err != nil {
				return
			}
		}
	}
}

const (
	asked   = "HTTP/1.1 200 OK\r\nContent-Length: 5\r\n\r\nasked"
	unasked = "HTTP/1.1 200 OK\r\nContent-Length: 7\r\n\r\nunasked"
)

func needDirect(t *testing.T) {
	if !canPeek {
		t.Skip("only Unix has direct connections")
	}
}

func TestWhatComesBehindAResponseIsNotTheNextRequests(t *testing.T) {
	needDirect(t)
	r := newRig(t, "http", raw(func(conn net.Conn) { fmt.Fprint(conn, asked+unasked) }))
	for range 3 {
		if got := r.text(r.get(t.Context())); got != "asked" {
			t.Errorf("got %q", got)
		}
	}
}

func TestAnIdleConnectionWithNewsIsPassedOverBeforeAnybodyWatchesIt(t *testing.T) {
	needDirect(t)
	for name, news := range map[string]func(net.Conn){
		"its end":    func(conn net.Conn) { conn.Close() },
		"a response": func(conn net.Conn) { fmt.Fprint(conn, unasked) },
	} {
		served := make(chan net.Conn, 2)
		r := newRig(t, "http", raw(func(conn net.Conn) {
			fmt.Fprint(conn, asked)
			served <- conn
		}))
		r.sweepAt = time.Now() // It is taken to be set already, and so never runs.
		r.text(r.get(t.Context()))
		news(<-served)
		r.await("the news", newPeeker(r.onlyConn().socket).hasNews)
		if got := r.text(r.get(t.Context())); got != "asked" {
			t.Errorf("after %s: got %q", name, got)
		}
	}
}

func TestARequestIsWholeAfterAConnectionWasPassedOver(t *testing.T) {
	needDirect(t)
	r := newRig(t, "http", func(w http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		w.Header().Set("Content-Encoding", "gzip")
		zip := gzip.NewWriter(w)
		defer zip.Close()
		fmt.Fprintf(zip, "%d %s", len(r.Header.Get("Long")), body)
	}, func(s *http.Server) { s.MaxHeaderBytes = 32 << 20 })
	r.sweepAt = time.Now() // so that nothing watches an idle connection
	long := r.get(t.Context())
	long.Header.Set("Long", strings.Repeat("x", 16<<20)) // more than a socket takes at once
	r.post()
	for want, req := range map[string]*http.Request{"0 ": r.get(t.Context()), "0 it": post(t.Context(), r.server.URL), "16777216 ": long} {
		r.server.CloseClientConnections()
		r.await("the close", newPeeker(r.onlyConn().socket).hasNews)
		if got := r.text(req); got != want {
			t.Errorf("got %.50q, want %q", got, want)
		}
	}
	if r.runs.Load() != 4 {
		t.Errorf("4 requests ran %d times", r.runs.Load())
	}
}

func TestAWatchedConnectionServesTheNextRequest(t *testing.T) {
	needDirect(t)
	r := newRig(t, "http", hello)
	for range 3 {
		r.post()
		d := r.onlyConn().direct
		r.await("the watch", func() bool {
			r.mu.Lock()
			defer r.mu.Unlock()
			return d.watched != nil
		})
	}
	if r.runs.Load() != 3 || r.made.Load() != 1 {
		t.Errorf("%d runs on %d connections", r.runs.Load(), r.made.Load())
	}
}

func TestOnlyCompressionThatThePoolAskedForIsUndone(t *testing.T) {
	for _, protocol := range bothHTTP1 {
		r := newRig(t, protocol, func(w http.ResponseWriter, r *http.Request) {
			w.Header().Set("Content-Encoding", "gzip")
			zip := gzip.NewWriter(w)
			defer zip.Close()
			fmt.Fprint(zip, r.Header.Get("Accept-Encoding"))
		})
		own := r.get(t.Context())
		own.Header.Set("Accept-Encoding", "gzip")
		if plain, zipped := r.text(r.get(t.Context())), r.text(own); plain != "gzip" || !strings.HasPrefix(zipped, "\x1f\x8b") || r.made.Load() != 1 {
			t.Errorf("%s: got %q and %q on %d connections", protocol, plain, zipped, r.made.Load())
		}
	}
}

func TestTheCauseOfAContextEndsAWaitForTheHeadOrTheBody(t *testing.T) {
	for _, protocol := range bothHTTP1 {
		for _, begun := range []bool{false, true} {
			ctx, cancel := context.WithCancelCause(t.Context())
			cause := errors.New("enough")
			r := newRig(t, protocol, func(w http.ResponseWriter, r *http.Request) {
				if begun {
					w.(http.Flusher).Flush()
				} else {
					cancel(cause)
				}
				<-r.Context().Done()
				panic(http.ErrAbortHandler) // or the body could still end well
			})
			resp, err := r.roundTrip(r.get(ctx))
			if cancel(cause); err == nil {
				_, err = io.ReadAll(resp.Body)
				resp.Body.Close()
			}
			if !errors.Is(err, cause) {
				t.Errorf("%s, begun %t: %v", protocol, begun, err)
			}
		}
	}
}

func TestTheCancelChannelOfARequestStillEndsIt(t *testing.T) {
	for _, protocol := range bothHTTP1 {
		cancel := make(chan struct{})
		r := newRig(t, protocol, func(_ http.ResponseWriter, r *http.Request) {
			close(cancel)
			<-r.Context().Done()
			panic(http.ErrAbortHandler)
		})
		req := r.get(t.Context())
		req.Cancel = cancel //nolint:staticcheck // Old programs use it.
		if got := r.text(req); got != "net/http: request canceled" {
			t.Errorf("%s: got %q", protocol, got)
		}
	}
}

func TestAShortBodyStaysBroken(t *testing.T) {
	for _, protocol := range bothHTTP1 {
		r := newRig(t, protocol, raw(func(conn net.Conn) {
			fmt.Fprint(conn, asked[:len(asked)-1])
			conn.Close()
		}))
		resp, err := r.roundTrip(r.get(t.Context()))
		if err != nil {
			t.Fatal(err)
		}
		for range 2 {
			if _, err := io.ReadAll(resp.Body); !errors.Is(err, io.ErrUnexpectedEOF) {
				t.Errorf("%s: %v", protocol, err)
			}
		}
		resp.Body.Close()
	}
}

func TestTheErrorOfABodysSourceIsThatOfTheRequest(t *testing.T) {
	for _, protocol := range bothHTTP1 {
		r, cause := newRig(t, protocol, hello), errors.New("no disk")
		req := post(t.Context(), r.server.URL)
		req.Body = io.NopCloser(iotest.ErrReader(cause))
		if _, err := r.roundTrip(req); !errors.Is(err, cause) { //nolint:bodyclose // There is none.
			t.Errorf("%s: %v", protocol, err)
		}
	}
}

type endless struct{ read atomic.Bool }

func (e *endless) Read(p []byte) (int, error) {
	e.read.Store(true)
	return len(p), nil
}

func TestAResponseOutranksTheFailureOfTheUploadThatItRefuses(t *testing.T) {
	needDirect(t)
	r := newRig(t, "http", raw(func(conn net.Conn) {
		fmt.Fprint(conn, asked)
		conn.Close()
	}))
	for range 20 {
		req, _ := http.NewRequestWithContext(t.Context(), http.MethodPut, r.server.URL, new(endless))
		if got := r.text(req); got != "asked" {
			t.Fatalf("got %q", got)
		}
	}
}

func TestAUsersTraceFollowsARequestThatExpectsToContinue(t *testing.T) {
	for _, protocol := range bothHTTP1 {
		r := newRig(t, protocol, hello)
		var seen atomic.Int64
		step := func(bit int64) func() { return func() { seen.Or(bit) } }
		req := post(httptrace.WithClientTrace(t.Context(), &httptrace.ClientTrace{
			WroteHeaders: step(1), Wait100Continue: step(2), GotFirstResponseByte: step(4), Got100Continue: step(8),
			Got1xxResponse: func(int, textproto.MIMEHeader) error { step(16)(); return nil },
			WroteRequest:   func(httptrace.WroteRequestInfo) { step(32)() },
		}), r.server.URL)
		req.Header.Set("Expect", "100-continue")
		if got := r.text(req); got != "hello" || seen.Load() != 63 {
			t.Errorf("%s: got %q after the steps %06b", protocol, got, seen.Load())
		}
	}
}

func TestEndlessHeadersAreCutOff(t *testing.T) {
	for _, piece := range []string{"Name: " + strings.Repeat("v", 5000) + "\r\n", "Name: " + strings.Repeat("v", 5000) + "\r\n\r\nHTTP/1.1 103 Early Hints\r\n"} {
		r := newRig(t, "http", raw(func(conn net.Conn) {
			for _, err := fmt.Fprint(conn, "HTTP/1.1 103 Early Hints\r\n"); err == nil; {
				_, err = fmt.Fprint(conn, piece)
			}
		}))
		r.Pool = NewPool(Config{Dial: r.dial, Relay: true})
		if kind := r.send(r.get(t.Context())); kind != Lost {
			t.Errorf("it ended as kind %d", kind)
		}
	}
}

func TestARelayedTargetKeepsItsSpellingInEveryProtocol(t *testing.T) {
	for _, protocol := range protocols {
		r := newRig(t, protocol, func(w http.ResponseWriter, r *http.Request) { fmt.Fprint(w, r.RequestURI) })
		r.config.Relay = true
		for _, target := range []string{"/queues/%2F/a|b", "/é?", "//%2f/(a)[0]!?b|c", "//%2F/a|b"} {
			req, want := r.get(t.Context()), target
			req.RequestURI, req.URL.Path = target, strings.NewReplacer("%2F", "/", "%2f", "/", "?b|c", "", "?", "").Replace(target)
			if target == "//%2F/a|b" && (protocol == "https" || protocol == "http" && !canPeek) {
				want = "//%2F/a%7Cb"
			}
			if got := r.text(req); got != want {
				t.Errorf("%s: %s came as %s", protocol, target, got)
			}
		}
	}
}

func TestAResponseOutranksTheFailureToWriteTheHeadThatItRefuses(t *testing.T) {
	needDirect(t)
	r := newRig(t, "http", hello)
	req := r.get(t.Context())
	req.Header.Set("Long", strings.Repeat("x", 16<<20)) // more than a socket takes at once
	resp, err := r.roundTrip(req)
	if err != nil {
		t.Fatal(err)
	}
	if resp.Body.Close(); resp.StatusCode != http.StatusRequestHeaderFieldsTooLarge {
		t.Errorf("got %s", resp.Status)
	}
}

func TestAKeptConnectionThatEndsDuringAPausedUploadIsStale(t *testing.T) {
	needDirect(t)
	r := newRig(t, "http", raw(func(conn net.Conn) {
		fmt.Fprint(conn, asked)
		_, _ = conn.Read(make([]byte, 1))
		conn.Close()
	}))
	r.text(r.get(t.Context()))
	body, source := io.Pipe()
	defer source.Close()
	req, _ := http.NewRequestWithContext(t.Context(), http.MethodPut, r.server.URL, body)
	req.ContentLength = 9
	began := time.Now()
	if got := r.send(req); got != Stale && time.Since(began) < closeRace {
		t.Errorf("its kind is %d", got)
	}
}
