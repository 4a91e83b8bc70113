package seawallhttp_test

import (
	"context"
	"io"
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/coder/websocket"

	"github.com/seawall-go/seawall"
	"github.com/seawall-go/seawall/inbound"
	"github.com/seawall-go/seawall/outbound"
	"github.com/seawall-go/seawall/seawallhttp"
	"github.com/seawall-go/seawall/timeout"
)

// A stream that beats this often, this many times, outlasts roomy and is never silent for it.
const (
	beats = 30
	pause = 50 * ms
)

func events(w http.ResponseWriter, r *http.Request) {
	w.Header().Set("Content-Type", "text/event-stream; charset=utf-8")
	for range beats {
		flush(w, "data: x\n\n")
		time.Sleep(pause)
	}
	hang(w, r)
}

func TestServerSentEventsOutliveEveryDeadlineAndEndOnSilence(t *testing.T) {
	t.Parallel()
	for end, c := range map[string]struct{ server, client time.Duration }{"server": {roomy, time.Hour}, "client": {time.Hour, roomy}} {
		t.Run(end, func(t *testing.T) {
			t.Parallel()
			bothProtocols(t, func(t *testing.T, start func(http.Handler) *server) {
				gate := newGate(t, inbound.Config{Timeout: roomy, ReadTimeout: c.server})
				guard := newGuard(t, outbound.Config{Timeout: timeout.Config{Total: roomy, Read: c.client}})
				s := start(seawallhttp.Handler(gate, http.HandlerFunc(events)))
				resp, err := guarded(t, guard, s.Client().Transport).Get(s.URL)
				if err != nil {
					t.Fatal(err)
				}
				defer resp.Body.Close()
				in, out := gate.Stats(), guard.Stats()
				if in.Streams != 1 || in.Shed.InFlight != 0 || out.Streams != 1 || out.Bulkhead.InFlight != 0 {
					t.Errorf("while it is open: %+v, %+v", in, out)
				}
				body, err := io.ReadAll(resp.Body)
				if strings.Count(string(body), "x") != beats || (timeoutKind(err) == seawall.ReadTimeout) != (end == "client") {
					t.Errorf("read %q: %v", body, err)
				}
				eventually(t, "one timeout was counted", func() bool { return gate.Stats().TimedOut+guard.Stats().TimedOut == 1 })
				if gate.Stats().Latency.P99+guard.Stats().Latency.P99 != 0 {
					t.Error("the stream gave a latency sample")
				}
			})
		})
	}
}

func TestAStreamBeyondTheCapIsRefused(t *testing.T) {
	s := gated(t, newGate(t, inbound.Config{MaxStreams: 1}), func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("Content-Type", "text/event-stream")
		flush(w, "data: x\n\n")
		hang(w, r)
	})
	first, err := s.Client().Get(s.URL)
	if err != nil {
		t.Fatal(err)
	}
	defer first.Body.Close()
	get(t, s.Client(), s.URL).isProblem(t, 503, "full", "")
}

func TestNoRequestHeaderAloneMakesAStream(t *testing.T) {
	s := gated(t, newGate(t, inbound.Config{Timeout: short}), hang)
	get(t, s.Client(), s.URL, "Accept: text/event-stream", "Connection: Upgrade", "Upgrade: websocket").isProblem(t, 504, "timed_out", "")
}

func TestALongPollAndASlowUploadOutliveTheDeadlinesWhenMarked(t *testing.T) {
	t.Parallel()
	bothProtocols(t, func(t *testing.T, start func(http.Handler) *server) {
		gate := newGate(t, inbound.Config{Timeout: short, Routes: []inbound.Route{{Match: "/stream", Stream: true, Timeout: roomy}}})
		guard := newGuard(t, outbound.Config{Timeout: timeout.Config{Connect: time.Minute, Attempt: short, Total: short, Read: roomy}})
		s := start(seawallhttp.Handler(gate, http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			body, err := io.ReadAll(r.Body)
			if time.Sleep(2 * short); err == nil && r.Context().Err() == nil {
				flush(w, "got "+string(body))
			}
		})))
		client, stream := guarded(t, guard, s.Client().Transport), outbound.With(t.Context(), outbound.Request{Stream: true})
		if got := send(client, request(stream, "GET "+s.URL+"/stream", nil)); got.body != "got " {
			t.Errorf("the poll got %+v", got)
		}
		slow, writer := io.Pipe()
		go func() {
			defer writer.Close()
			for range beats {
				_, _ = io.WriteString(writer, "x")
				time.Sleep(pause)
			}
		}()
		if got := send(client, request(stream, "POST "+s.URL+"/stream", slow)); got.body != "got "+strings.Repeat("x", beats) {
			t.Errorf("the upload got %+v", got)
		}
	})
}

func TestAWebSocketOutlivesItsHandshakeAndEndsOnSilence(t *testing.T) {
	t.Parallel()
	for end, c := range map[string]struct{ server, client time.Duration }{"server": {roomy, time.Hour}, "client": {time.Hour, roomy}} {
		t.Run(end, func(t *testing.T) {
			t.Parallel()
			gate := newGate(t, inbound.Config{Timeout: roomy, ReadTimeout: c.server})
			guard := newGuard(t, outbound.Config{Timeout: timeout.Config{Total: roomy, Read: c.client}})
			s := gated(t, gate, func(w http.ResponseWriter, r *http.Request) {
				if conn, err := websocket.Accept(w, r, nil); err == nil {
					go func() { // as many programs do, so the handler returns at once
						echo := websocket.NetConn(t.Context(), conn, websocket.MessageText)
						defer conn.CloseNow() //nolint:errcheck // It has been cut.
						_, _ = io.Copy(echo, echo)
					}()
				}
			})
			handshake, cancel := context.WithCancel(t.Context())
			conn, _, err := websocket.Dial(handshake, s.URL, &websocket.DialOptions{HTTPClient: guarded(t, guard, nil)}) //nolint:bodyclose // The conn owns it.
			if cancel(); err != nil {
				t.Fatal(err)
			}
			defer conn.CloseNow() //nolint:errcheck // It has been cut.
			for i := range beats {
				_ = conn.Write(t.Context(), websocket.MessageText, []byte("x"))
				if _, got, err := conn.Read(t.Context()); string(got) != "x" || gate.Stats().Streams != 1 || guard.Stats().Streams != 1 {
					t.Fatalf("message %d: %q, %v", i, got, err)
				}
				time.Sleep(pause)
			}
			if _, _, err := conn.Read(t.Context()); err == nil || (timeoutKind(err) == seawall.ReadTimeout) != (end == "client") {
				t.Errorf("the silence ended with %v", err)
			}
			eventually(t, "one timeout was counted", func() bool { return gate.Stats().TimedOut+guard.Stats().TimedOut == 1 })
		})
	}
}
