package seawallhttp_test

import (
	"io"
	"net/http"
	"testing"
	"testing/synctest"
	"time"

	"github.com/seawall-go/seawall/outbound"
	"github.com/seawall-go/seawall/seawallhttp"
	"github.com/seawall-go/seawall/timeout"
)

// A lateServer takes its time over the headers and over each read of the body, whatever the context says.
type lateServer struct{ headers, read time.Duration }

func (s lateServer) RoundTrip(*http.Request) (*http.Response, error) {
	time.Sleep(s.headers)
	return &http.Response{StatusCode: http.StatusOK, Header: http.Header{}, Body: io.NopCloser(s), ContentLength: -1}, nil
}

func (s lateServer) Read(p []byte) (int, error) {
	time.Sleep(s.read)
	return len(p), nil
}

func TestAnAttemptThatRunsOutUnreadIsBlamedOnWhoeverUsedItsTime(t *testing.T) {
	for name, c := range map[string]struct {
		server lateServer
		failed int64
	}{
		"the headers come just before the deadline": {lateServer{headers: 999 * ms}, 1},
		"the headers come just after it":            {lateServer{headers: 1001 * ms}, 1},
		"a message comes just after it":             {lateServer{read: 1001 * ms}, 1},
		"the caller is slow":                        {lateServer{headers: 500 * ms}, 0},
	} {
		synctest.Test(t, func(t *testing.T) {
			guard, err := outbound.New(outbound.Config{Timeout: timeout.Config{Attempt: time.Second}})
			if err != nil {
				t.Fatal(err)
			}
			resp, err := (&http.Client{Transport: seawallhttp.Transport(guard, c.server)}).Get("http://shop.test/")
			if err != nil {
				t.Fatal(err)
			}
			defer resp.Body.Close()
			if c.server.read > 0 {
				_, _ = resp.Body.Read(make([]byte, 1))
			}
			time.Sleep(time.Minute)
			if got := guard.Stats(); got.TimedOut != 1 || got.Failed != c.failed || got.Ignored != 1-c.failed || got.Bulkhead.InFlight != 0 {
				t.Errorf("%s: the guard has %+v", name, got.Counts)
			}
		})
	}
}
