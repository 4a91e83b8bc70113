package seawallhttp_test

import (
	"net/http"
	"sync/atomic"
	"testing"
	"time"

	"github.com/seawall-go/seawall/idempotency"
	"github.com/seawall-go/seawall/inbound"
	"github.com/seawall-go/seawall/ratelimit"
	"github.com/seawall-go/seawall/seawallhttp"
)

// around returns a till with keys, whose handler is h behind inner.
func around(t *testing.T, inner *inbound.Gate, h http.HandlerFunc) *till {
	return newTill(t, withKeys(idempotency.Config{}), seawallhttp.Handler(inner, h).ServeHTTP)
}

func TestTheRefusalOfAnInnerGateIsNotStored(t *testing.T) {
	inner := newGate(t, inbound.Config{RateLimit: ratelimit.Config{Rate: ratelimit.Per(1, time.Hour)}})
	s := around(t, inner, status(http.StatusTooManyRequests))
	s.expect("429 run 1", "POST /", "", "Idempotency-Key: admitted")
	s.expect("429 run 1 replayed", "POST /", "", "Idempotency-Key: admitted")
	s.expect("429 rate_limited", "POST /", "", aKey)
	if err := inner.Update(inbound.Config{}); err != nil {
		t.Fatal(err)
	}
	s.expect("429 run 3", "POST /", "", aKey)
}

func TestTheConflictOfAnInnerGateIsNotStored(t *testing.T) {
	var runs atomic.Int64
	proceed, finished := make(chan struct{}), make(chan struct{})
	inner := newGate(t, withKeys(idempotency.Config{}))
	work := func(http.ResponseWriter, *http.Request) { runs.Add(1); <-proceed }
	one, other := around(t, inner, work), around(t, inner, work)
	go func() {
		defer close(finished)
		one.expect("200 run 1", "POST /", "", aKey)
	}()
	eventually(t, "the work began", func() bool { return runs.Load() == 1 })
	other.expect("409 key_in_flight", "POST /", "", aKey)
	close(proceed)
	<-finished
	other.expect("200 run 2 replayed", "POST /", "", aKey)
}

func TestAnInnerGateDoesNotCutKeyedWorkShortForItsCaller(t *testing.T) {
	s := around(t, newGate(t, inbound.Config{}), func(w http.ResponseWriter, r *http.Request) {
		if end, _ := r.Context().Deadline(); time.Until(end) > roomy {
			w.WriteHeader(http.StatusCreated)
		}
	})
	s.expect("201 run 1", "POST /", "", aKey, "Seawall-Timeout-Ms: 500")
}
