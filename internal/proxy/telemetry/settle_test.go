package telemetry

import (
	"io"
	"net/http"
	"net/http/httptest"
	"sync/atomic"
	"testing"
)

// reasons is a Meter that keeps the reason of each request.
type reasons []string

func (m *reasons) CountRequest(q *Request) { *m = append(*m, q.Reason) }
func (*reasons) CountAttempt(*Request)     {}

func TestAFailedWriteMeansThatTheClientLeftThoughItsContextHasYetToEnd(t *testing.T) {
	var got reasons
	client, w := io.Pipe()
	client.Close()
	defer func() {
		if recover() == nil || len(got) != 1 || got[0] != "cancelled" {
			t.Errorf("the reasons are %q", got)
		}
	}()
	c := &Recorder{Outputs: Outputs{Log: new(AccessLog), Meter: &got}, Closed: new(atomic.Bool)}
	c.Serve(discarder{w, http.Header{}}, httptest.NewRequest(http.MethodGet, "/", nil), func(w http.ResponseWriter, _ *http.Request) {
		if _, err := w.Write([]byte("half")); err != nil {
			panic(http.ErrAbortHandler)
		}
	})
}
