package proxy

import (
	"fmt"
	"io"
	"net/http"
	"strings"
	"sync/atomic"
	"testing"

	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/metadata"

	"github.com/seawall-go/seawall/breaker"
	"github.com/seawall-go/seawall/idempotency"
	"github.com/seawall-go/seawall/inbound"
	"github.com/seawall-go/seawall/seawallhttp"
)

const (
	keyedPolicy = "inbound: {api: {idempotency: }}\noutbound: {app: {retry: off}}\nproxy: [{listen: 0, to: %q, inbound: api, outbound: app}]"
	aKey        = "Idempotency-Key: k"
)

// charging returns a proxy with keys before h, and the count of the requests that reach h.
func charging(t *testing.T, h http.HandlerFunc) (*rig, *atomic.Int64) {
	var charges atomic.Int64
	return start(t, keyedPolicy, serve(t, func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("Charge", fmt.Sprint(charges.Add(1)))
		h(w, r)
	}).URL), &charges
}

func TestAKeyedPostThatMetTheOpenBreakerRunsWhenSentAgain(t *testing.T) {
	r, charges := charging(t, says("paid"))
	for _, step := range []struct {
		state  breaker.State
		status int
		body   string
	}{{breaker.Open, 503, `"open"`}, {breaker.Closed, 200, "paid"}, {breaker.Open, 200, "paid"}} {
		if err := r.listeners[0].backends()[0].guard.Load().Force(step.state); err != nil {
			t.Fatal(err)
		}
		r.send("POST", "/", "5", aKey).want(t, step.status, step.body)
	}
	if charges.Load() != 1 {
		t.Errorf("%d charges", charges.Load())
	}
}

func TestAKeyIsReleasedOnlyIfNoUpstreamBeganTheWork(t *testing.T) {
	refuses := func(advice string) http.HandlerFunc {
		return func(w http.ResponseWriter, _ *http.Request) {
			w.Header().Set("Seawall-Retry", advice)
			w.WriteHeader(http.StatusServiceUnavailable)
		}
	}
	breaksOff := func(w http.ResponseWriter, r *http.Request) {
		fmt.Fprint(w, "half")
		w.(http.Flusher).Flush()
		crashes(w, r)
	}
	for name, c := range map[string]struct {
		upstream http.HandlerFunc
		status   int
		charges  int64
	}{"refused as safe": {refuses("safe"), 503, 2}, "failed": {refuses(""), 503, 1}, "crashed": {crashes, 502, 1}, "broke off": {breaksOff, 500, 1}} {
		r, charges := charging(t, c.upstream)
		r.send("POST", "/", "5", aKey)
		again := r.send("POST", "/", "5", aKey).want(t, c.status, "")
		if charges.Load() != c.charges || again.header.Get("Seawall-Retry") == "safe" {
			t.Errorf("%s: %d requests arrived, want %d; the headers are %v", name, charges.Load(), c.charges, again.header)
		}
	}
	r := start(t, keyedPolicy, dead(t))
	for range 2 {
		if got := r.send("POST", "/", "5", aKey).want(t, 502, ""); got.header.Get("Idempotent-Replayed") != "" {
			t.Error("a request that was never sent was replayed")
		}
	}
}

func TestTheConflictOfAnUpstreamThatHonoursKeysIsNotKept(t *testing.T) {
	var asked atomic.Bool
	r := start(t, "inbound: {api: {idempotency: }}\nproxy: [{listen: 0, to: %q, inbound: api, retry_keyed: true}]", serve(t, func(w http.ResponseWriter, _ *http.Request) {
		if !asked.Swap(true) {
			w.WriteHeader(http.StatusConflict)
		}
	}).URL)
	r.send("POST", "/", "5", aKey).want(t, 409, "")
	r.send("POST", "/", "5", aKey).want(t, 200, "")
}

func TestASlowKeyedUploadHoldsNoSlotAndItsResponseIsKept(t *testing.T) {
	r, _ := charging(t, func(w http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		fmt.Fprintf(w, "paid %s", body)
		w.(http.Flusher).Flush()
	})
	rest, more := io.Pipe()
	wait := together(1, func(int) {
		r.do(r.request("POST", "/", io.MultiReader(strings.NewReader("5"), rest), aKey)).want(t, 200, "paid 50")
	})
	await(t, "the upload to leave its slot", func() bool { return r.gate().Streams == 1 && r.gate().Shed.InFlight == 0 })
	fmt.Fprint(more, "0")
	more.Close()
	wait()
	if got := r.send("POST", "/", "50", aKey).want(t, 200, "paid 50"); got.header.Get("Charge") != "1" {
		t.Errorf("the headers are %v", got.header)
	}
}

func TestADryRunSendsAKeyedPostOnce(t *testing.T) {
	var charges atomic.Int64
	upstream := serve(t, func(w http.ResponseWriter, r *http.Request) {
		if r.Method == http.MethodPost {
			charges.Add(1)
			crashes(w, r)
		}
	})
	r := start(t, "inbound: {api: {dry_run: true, idempotency: }}\noutbound: {app: {dry_run: true}}\nproxy: [{listen: 0, to: %q, inbound: api, outbound: app}]", upstream.URL)
	r.send("GET", "/", "").want(t, 200, "") // It leaves an idle connection, on which net/http would send twice.
	for range 2 {
		r.send("POST", "/", "", aKey).want(t, 502, "")
	}
	if charges.Load() != 1 {
		t.Errorf("%d charges", charges.Load())
	}
}

func TestRetryKeyedStillStoresAnUpstreamsFailure(t *testing.T) {
	t.Parallel()
	var runs atomic.Int64
	r := start(t, "inbound: {api: {idempotency: }}\nproxy: [{listen: 0, to: %q, inbound: api, retry_keyed: true}]", serve(t, func(w http.ResponseWriter, _ *http.Request) {
		runs.Add(1)
		w.WriteHeader(http.StatusInternalServerError)
	}).URL)
	for range 2 {
		r.send("POST", "/", "5", aKey).want(t, 500, "")
	}
	if runs.Load() != 1 {
		t.Errorf("it ran %d times", runs.Load())
	}
}

func TestTheLibrarysRulesLeaveAKeyedFailureToTheUpstream(t *testing.T) {
	const policy = "inbound: {api: {idempotency: }}\noutbound: {once: {retry: off}}\nproxy: [{listen: 0, to: %q, inbound: api, outbound: once, rules: library}]"
	var runs atomic.Int64
	gate, err := inbound.New(inbound.Config{Idempotency: &idempotency.Config{}})
	if err != nil {
		t.Fatal(err)
	}
	r := start(t, policy, serve(t, seawallhttp.Handler(gate, http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.URL.Path == "/rerun" {
			idempotency.AllowRerun(r.Context())
		}
		if runs.Add(1)%2 == 1 {
			w.WriteHeader(http.StatusServiceUnavailable)
		}
	})).ServeHTTP).URL)
	for path, statuses := range map[string][]int{"/rerun": {503, 200, 200}, "/once": {503, 503}} {
		runs.Store(0)
		for _, status := range statuses {
			r.send("POST", path, "5", aKey+path).want(t, status, "")
		}
		if want := int64(len(statuses) - 1); runs.Load() != want {
			t.Errorf("%s ran %d times, want %d", path, runs.Load(), want)
		}
	}

	for _, late := range []bool{false, true} {
		var failed atomic.Bool
		upstream := serveCart(t, func(s grpc.ServerStream) error {
			if failed.Swap(true) {
				return echoes(s)
			}
			return endsWith(codes.Unavailable, late)(s)
		})
		c := start(t, policy, upstream.url).caller()
		for _, want := range []string{"Unavailable [] []", "order", "order"} {
			if got := c.call(metadata.AppendToOutgoingContext(t.Context(), "idempotency-key", "k"), cartPay); got != want || upstream.ran.Load() > 2 {
				t.Errorf("late: %v; got %s after %d runs, want %s", late, got, upstream.ran.Load(), want)
			}
		}
	}
}
