package service

import (
	"context"
	"errors"
	"fmt"
	"io"
	"math/rand/v2"
	"net/http"
	"net/http/httptest"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/seawall-go/seawall"
	"github.com/seawall-go/seawall/internal/testing/redistest"
	"github.com/seawall-go/seawall/outbound"
	"github.com/seawall-go/seawall/ratelimit"
	"github.com/seawall-go/seawall/seawallhttp"
	"github.com/seawall-go/seawall/store/valkey"
)

// guardFor returns a guard with the vendor's limits, as the vendor states them.
func guardFor(v *vendor) *outbound.Guard {
	limits := map[string]outbound.Limit{}
	for i, name := range []string{"requests", "tokens"} {
		limits[name] = outbound.Limit{Rate: ratelimit.Per(int(v.meters[i].limit), v.meters[i].period)}
	}
	return must(outbound.New(outbound.Config{Name: "vendor", Quota: &outbound.QuotaConfig{Limits: limits}}))
}

func joinFleet(t *testing.T, g *outbound.Guard, server *redistest.Server) {
	s := must(valkey.Open(server.URL() + "?timeout=5s"))
	t.Cleanup(func() { s.Close() })
	if err := errors.Join(s.Ping(t.Context()), g.UseStore(s)); err != nil {
		t.Fatal(err)
	}
}

// crowd has 100 callers ask for as much as they can. A request needs 100 to 900 tokens, and its estimate is off by bias.
func crowd(t *testing.T, clients []*http.Client, url string, bias float64, lasts time.Duration) {
	ctx, cancel := context.WithCancel(t.Context())
	defer time.AfterFunc(lasts, cancel).Stop()
	var callers sync.WaitGroup
	for i := range 100 {
		dice := rand.New(rand.NewPCG(uint64(i), 7))
		callers.Go(func() {
			for ctx.Err() == nil {
				call, settle := outbound.Estimate(ctx, "tokens", int(500*bias))
				resp, err := clients[i%len(clients)].Do(must(http.NewRequestWithContext(call, http.MethodPost, fmt.Sprint(url, "/?tokens=", 100+dice.IntN(801)), nil)))
				if err != nil {
					if refusal, ok := errors.AsType[*seawall.Rejection](err); ok && errors.Is(err, seawall.ErrRateLimited) {
						time.Sleep(refusal.RetryAfter)
					} else if ctx.Err() == nil {
						t.Error(err)
						return
					}
					continue
				}
				if resp.Body.Close(); resp.StatusCode == http.StatusOK {
					settle(must(strconv.Atoi(resp.Header.Get("Tokens"))))
				}
			}
		})
	}
	callers.Wait()
}

func TestAHundredCallersUseTheQuotaHoweverItIsCountedAndEstimated(t *testing.T) {
	for _, how := range []counting{fixedWindow, slidingWindow, tokenBucket} {
		for _, tokens := range []int{150_000, 250_000, 1_000_000} { // The tighter limit is this, both, or the requests.
			for _, bias := range []float64{0.5, 1, 4} {
				synctest.Test(t, func(t *testing.T) {
					v, lasts := newVendor(how, 500, tokens, time.Minute, 2*time.Second), length(2*time.Minute, 30*time.Minute)
					crowd(t, []*http.Client{{Transport: seawallhttp.Transport(guardFor(v), v)}}, "http://vendor.test", bias, lasts)
					used, rejected := v.figures(lasts)
					if t.Logf("%s, %d tokens, estimates %v times the mean: %.1f%% used, %.2f%% 429s", how, tokens, bias, 100*used, 100*rejected); used < 0.9 || rejected >= 0.01 {
						t.Fail()
					}
				})
			}
		}
	}
}

func TestAHundredCallersOnSockets(t *testing.T) {
	for _, replicas := range []int{1, 4} {
		v, lasts := newVendor(slidingWindow, 200, 80_000, 2*time.Second, 20*time.Millisecond), length(2500*time.Millisecond, 20*time.Second)
		server, store := httptest.NewServer(v), redistest.New(t)
		var clients []*http.Client
		for range replicas {
			g := guardFor(v)
			if replicas > 1 {
				joinFleet(t, g, store)
			}
			clients = append(clients, &http.Client{Transport: seawallhttp.Transport(g, nil, seawallhttp.NotStartedOn429())})
		}
		crowd(t, clients, server.URL, 2, lasts)
		server.Close()
		used, rejected := v.figures(lasts)
		if t.Logf("%d replicas: %.1f%% used, %.2f%% 429s", replicas, 100*used, 100*rejected); used == 0 || rejected > 0.1 || *full && (used < 0.9 || rejected >= 0.01) {
			t.Fail()
		}
	}
}

func post(t *testing.T, client *http.Client, url string) (status int, err error) {
	resp, err := client.Do(must(http.NewRequestWithContext(t.Context(), http.MethodPost, url, strings.NewReader("body"))))
	if err != nil {
		return 0, err
	}
	return resp.StatusCode, resp.Body.Close()
}

func TestOneResponseHoldsBackTheFleet(t *testing.T) {
	t.Parallel()
	store := redistest.New(t)
	for _, test := range []struct {
		status      int
		name, value string
		holds       bool
	}{
		{429, "Retry-After", "600", true},
		{200, "RateLimit", `"api";r=0;t=600`, true},
		{409, "Retry-After", "600", false},
	} {
		var calls atomic.Int64
		server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
			calls.Add(1)
			w.Header().Set(test.name, test.value)
			w.WriteHeader(test.status)
		}))
		defer server.Close()
		var fleet [2]*http.Client
		for i := range fleet {
			g := must(outbound.New(outbound.Config{Name: fmt.Sprint(test.status), Quota: &outbound.QuotaConfig{}}))
			joinFleet(t, g, store)
			fleet[i] = &http.Client{Transport: seawallhttp.Transport(g, nil, seawallhttp.AddKeys())}
		}
		keys := store.Must(t, "DBSIZE")
		must(post(t, fleet[0], server.URL))
		await(t, "the store has the hold", func() bool { return !test.holds || store.Must(t, "DBSIZE") != keys })
		for i := range 100 {
			if _, err := post(t, fleet[i%2], server.URL); errors.Is(err, seawall.ErrRateLimited) != test.holds {
				t.Fatalf("after %+v: %v", test, err)
			}
		}
		if test.holds && calls.Load() != 1 {
			t.Errorf("after %+v the vendor saw %d calls", test, calls.Load())
		}
	}
}

func TestAPostIsRepeatedAfterA429OnlyIfTheCodeSaysSo(t *testing.T) {
	for want, options := range map[int][]seawallhttp.TransportOption{429: nil, 503: {seawallhttp.NotStartedOn429()}} {
		var calls atomic.Int64
		server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			if body := must(io.ReadAll(r.Body)); string(body) != "body" {
				t.Errorf("the body is %q", body)
			}
			w.WriteHeader([]int{429, 503, 200}[calls.Add(1)-1])
		}))
		defer server.Close()
		g := must(outbound.New(outbound.Config{Quota: &outbound.QuotaConfig{}}))
		if status, err := post(t, &http.Client{Transport: seawallhttp.Transport(g, nil, options...)}, server.URL); status != want {
			t.Errorf("got %d and %v, want %d", status, err, want)
		}
	}
}
