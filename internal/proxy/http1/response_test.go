package http1

import (
	"io"
	"net/http"
	"strings"
	"testing"
	"time"
)

func TestNothingIsSentThatAClientCouldTakeForTheNextResponse(t *testing.T) {
	const date = "Date: Sat, 01 Jan 2000 00:00:00 GMT\r\n" // when virtual time begins
	for name, test := range map[string]struct {
		request string
		handler http.HandlerFunc
		want    string
	}{
		"more than the length": {get, func(w http.ResponseWriter, r *http.Request) {
			w.Header().Set("Content-Length", "2")
			sayPath(w, r)
			sayPath(w, r)
		}, "HTTP/1.1 200 OK\r\nContent-Length: 2\r\n" + date + "\r\n/a"},
		"the body of a 304": {get, func(w http.ResponseWriter, r *http.Request) {
			w.Header().Set("Content-Length", "2")
			w.WriteHeader(http.StatusNotModified)
			sayPath(w, r)
		}, "HTTP/1.1 304 Not Modified\r\nContent-Length: 2\r\n" + date + "\r\n"},
		"the chunks of a HEAD": {"HEAD /a HTTP/1.1\r\nHost: h\r\n\r\n", func(w http.ResponseWriter, r *http.Request) {
			_ = http.NewResponseController(w).Flush()
			sayPath(w, r)
		}, "HTTP/1.1 200 OK\r\n" + date + "\r\n"},
		"a 1xx in HTTP/1.0": {"GET /a HTTP/1.0\r\n\r\n", func(w http.ResponseWriter, r *http.Request) {
			w.WriteHeader(http.StatusEarlyHints)
			sayPath(w, r)
		}, "HTTP/1.0 200 OK\r\n" + date + "Content-Length: 2\r\n\r\n/a"},
		"a 100 after the status": {"PUT /a HTTP/1.1\r\nHost: h\r\nExpect: 100-continue\r\nContent-Length: 2\r\n\r\nok", func(w http.ResponseWriter, r *http.Request) {
			_ = http.NewResponseController(w).Flush()
			_, _ = io.Copy(w, r.Body)
		}, "HTTP/1.1 200 OK\r\n" + date + "Transfer-Encoding: chunked\r\nConnection: close\r\n\r\n2\r\nok\r\n0\r\n\r\n"},
	} {
		talk(t, test.handler, func(c *client) {
			c.send(test.request)
			if got, _ := io.ReadAll(c.reader); string(got) != test.want {
				t.Errorf("%s: got %q, want %q", name, got, test.want)
			}
		})
	}
}

//nolint:bodyclose // expect does.
func TestTheRestOfALongUnwantedBodyIsNeitherReadNorServed(t *testing.T) {
	for _, framing := range []string{"Content-Length: 1048576\r\n\r\n", "Transfer-Encoding: chunked\r\n\r\n100000\r\n"} {
		talk(t, sayPath, func(c *client) {
			c.send("POST /a HTTP/1.1\r\nHost: h\r\n" + framing + strings.Repeat("x", 1<<20))
			if !c.expect(200, "/a").Close {
				t.Errorf("after %q the client was not told of the close", framing)
			}
			c.closesAfter(resetDelay)
		})
	}
}

//nolint:bodyclose // expect does.
func TestAFailedReadOrWriteEndsTheContextThoughNobodyWaitsForIt(t *testing.T) {
	for name, use := range map[string]http.HandlerFunc{
		"read":  func(_ http.ResponseWriter, r *http.Request) { _, _ = io.ReadAll(r.Body) },
		"write": func(w http.ResponseWriter, _ *http.Request) { _ = http.NewResponseController(w).Flush() },
	} {
		var ended error
		talk(t, func(w http.ResponseWriter, r *http.Request) {
			if r.Method == http.MethodGet { // Its watch must not outlast it.
				_ = r.Context().Done()
				return
			}
			time.Sleep(time.Second)
			use(w, r)
			ended = r.Context().Err()
		}, func(c *client) {
			c.send(get)
			c.expect(200, "")
			if c.send("POST /a HTTP/1.1\r\nHost: h\r\nContent-Length: 9\r\n\r\nabc"); c.idle.Load() != 1 {
				t.Errorf("after one response the tracker has heard %d times that the connection is idle", c.idle.Load())
			}
		})
		if ended == nil {
			t.Errorf("a failed %s did not end it", name)
		}
	}
}
