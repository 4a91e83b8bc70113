package seawallhttp_test

import (
	"net/http"
	"strconv"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/seawall-go/seawall"
	"github.com/seawall-go/seawall/breaker"
	"github.com/seawall-go/seawall/inbound"
	"github.com/seawall-go/seawall/outbound"
	"github.com/seawall-go/seawall/seawallhttp"
	"github.com/seawall-go/seawall/shed"
)

// layers puts two services before the last one, and returns a function that calls
// the first, so that a request passes three clients.
func layers(t *testing.T, last *server, client func() *http.Client, protect func(http.Handler) http.Handler) func() reply {
	url := last.URL
	for range 2 {
		next, c := url, client()
		url = serve(t, protect(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			if got := send(c, request(r.Context(), "GET "+next, nil)); got.status != http.StatusOK {
				w.WriteHeader(http.StatusInternalServerError)
			}
		})).ServeHTTP).URL
	}
	c := client()
	return func() reply { return get(t, c, url) }
}

func protectedLayers(t *testing.T, last *server, config outbound.Config) func() reply {
	return layers(t, last,
		func() *http.Client { return guarded(t, newGuard(t, config), nil) },
		func(h http.Handler) http.Handler { return seawallhttp.Handler(newGate(t, inbound.Config{}), h) })
}

func TestThreeNaiveLayersSend27(t *testing.T) {
	dead := serve(t, status(500))
	layers(t, dead,
		func() *http.Client { return guarded(t, newGuard(t, unlimited), nil, seawallhttp.NoHints()) },
		func(h http.Handler) http.Handler { return h })()
	if got := dead.requests.Load(); got != 27 {
		t.Errorf("%d calls", got)
	}
}

func TestThreeLayersSendThreeForALoneRequestAndAboutOneInSteadyTraffic(t *testing.T) {
	for name, config := range map[string]outbound.Config{"defaults": {}, "no breakers": {Breaker: breaker.Config{Off: true}}} {
		dead := serve(t, status(500))
		call := protectedLayers(t, dead, config)
		if got := call(); got.status != 500 || dead.requests.Load() != 3 {
			t.Errorf("%s: a lone request made %d calls, and got %+v", name, dead.requests.Load(), got)
		}
		for range 499 {
			call()
		}
		if got := dead.requests.Load(); got > 550 {
			t.Errorf("%s: 500 requests made %d calls", name, got)
		}
	}
}

func TestDeadlineAndPriorityCrossAChain(t *testing.T) {
	var header atomic.Pointer[http.Header]
	last := serve(t, func(_ http.ResponseWriter, r *http.Request) { header.Store(&r.Header) })
	client := guarded(t, newGuard(t, outbound.Config{}), nil)
	first := gated(t, newGate(t, inbound.Config{}), func(_ http.ResponseWriter, r *http.Request) {
		time.Sleep(short)
		send(client, request(r.Context(), "GET "+last.URL, nil))
	})
	get(t, first.Client(), first.URL, "Seawall-Timeout-Ms: 8000", "Seawall-Priority: low", "Seawall-Attempt: 2")
	h := *header.Load()
	if left, _ := strconv.Atoi(h.Get("Seawall-Timeout-Ms")); left < 1 || left > 7900 || h.Get("Seawall-Priority") != seawall.Low.String() || h.Get("Seawall-Attempt") != "2" {
		t.Errorf("the last service got %v", h)
	}
}

func TestAGateThatShedsTwoThirdsDoesNotOpenTheBreaker(t *testing.T) {
	proceed := make(chan struct{})
	s := gated(t, newGate(t, inbound.Config{Shed: shed.Config{Limit: 20, MaxWait: ms}}), func(http.ResponseWriter, *http.Request) { <-proceed })
	g := newGuard(t, outbound.Config{Retry: noRetry})
	client := guarded(t, g, nil)
	var callers sync.WaitGroup
	for range 60 {
		callers.Go(func() { get(t, client, s.URL) })
	}
	eventually(t, "40 were shed", func() bool { return g.Stats().Ignored == 40 })
	close(proceed)
	callers.Wait()
	if s := g.Stats(); s.Succeeded != 20 || s.Breaker.Failures != 0 || s.Breaker.State != breaker.Closed {
		t.Errorf("stats %+v", s)
	}
}

func TestAHungDependencyLeavesTheOthersTheirSlotsAndConnections(t *testing.T) {
	config := outbound.Config{Retry: noRetry}
	config.Bulkhead.Limit = 5
	hung, guard := serve(t, hang), newGuard(t, config)
	toHung := guarded(t, guard, nil)
	for range 50 {
		go get(t, toHung, hung.URL)
	}
	eventually(t, "the excess was refused", func() bool { return guard.Stats().Refused.Full == 45 && hung.connections.Load() == 5 })
	for range 2 {
		healthy, client := serve(t, status(200)), guarded(t, newGuard(t, config), nil)
		for range 20 {
			if got := get(t, client, healthy.URL); got.status != 200 {
				t.Fatalf("got %+v", got)
			}
		}
	}
}
