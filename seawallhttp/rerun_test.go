package seawallhttp_test

import (
	"net/http"
	"testing"

	"github.com/seawall-go/seawall"
	"github.com/seawall-go/seawall/idempotency"
	"github.com/seawall-go/seawall/seawallhttp"
)

func TestAfterAllowRerunOnlyAnAnswerIsStored(t *testing.T) {
	for name, c := range map[string]struct {
		first  http.HandlerFunc
		repeat string
	}{
		"a 503": {status(http.StatusServiceUnavailable), "200 run 2"},
		"a 429": {status(http.StatusTooManyRequests), "200 run 2"},
		"a refusal": {func(w http.ResponseWriter, _ *http.Request) {
			seawallhttp.Error(w, &seawall.Rejection{Reason: seawall.ErrOpen})
		}, "200 run 2"},
		"in flight": {func(w http.ResponseWriter, _ *http.Request) { seawallhttp.Error(w, idempotency.ErrInFlight) }, "200 run 2"},
		"a panic":   {func(http.ResponseWriter, *http.Request) { panic(http.ErrAbortHandler) }, "200 run 2"},
		"a 402":     {status(http.StatusPaymentRequired), "402 run 1 replayed"},
		"a 201":     {status(http.StatusCreated), "201 run 1 replayed"},
	} {
		t.Run(name, func(t *testing.T) {
			s := newTill(t, withKeys(idempotency.Config{}), func(w http.ResponseWriter, r *http.Request) {
				if idempotency.AllowRerun(r.Context()); w.Header().Get("Run") == "1" {
					c.first(w, r)
				}
			})
			if first := s.ask("POST /pay", "a rope", aKey); first.header.Get("Seawall-Retry") == "safe" {
				t.Error("work that has run says that it never began")
			}
			s.expect(c.repeat, "POST /pay", "a rope", aKey)
		})
	}
}
