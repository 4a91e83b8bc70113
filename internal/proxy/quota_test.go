package proxy

import (
	"fmt"
	"maps"
	"net/http"
	"strings"
	"testing"
)

// quota spells the fields of a response that tell of a rate limit, but for times.
func quota(h http.Header) string {
	h = h.Clone()
	maps.DeleteFunc(h, func(name string, _ []string) bool { return !aboutQuota(name) || strings.HasSuffix(name, "Reset") })
	for i, value := range h["Ratelimit"] {
		h["Ratelimit"][i], _, _ = strings.Cut(value, ";t=")
	}
	return fmt.Sprint(h)
}

func ownQuota(remaining int) string {
	return fmt.Sprintf(`map[Ratelimit:["a";r=%d] Ratelimit-Policy:["a";q=100;w=360000] X-Ratelimit-Limit:[100] X-Ratelimit-Remaining:[%[1]d]]`, remaining)
}

// beforeLimited runs a proxy with a rate limit, before an upstream that answers with the headers that the query lists.
func beforeLimited(t *testing.T) *rig {
	return start(t, "{inbound: {a: {idempotency: {}, rate_limit: {rate: 1/h, burst: 100}}}, proxy: [{listen: 0, inbound: a, to: %q}]}", serve(t, func(w http.ResponseWriter, r *http.Request) {
		if r.URL.Path == "/hints" {
			w.WriteHeader(http.StatusEarlyHints)
		}
		maps.Copy(w.Header(), http.Header(r.URL.Query()))
		if r.Header["Upgrade"] != nil {
			w.Header().Set("Connection", "Upgrade")
			w.Header().Set("Upgrade", "echo")
			w.WriteHeader(http.StatusSwitchingProtocols)
			w.(http.Flusher).Flush()
			crashes(w, r)
		}
	}).URL)
}

func TestTheClientGetsTheOneQuotaThatIsNearerToExhaustion(t *testing.T) {
	t.Parallel()
	r, remaining := beforeLimited(t), 100
	for query, want := range map[string]string{
		"": "",
		"X-RateLimit-Limit=5000&X-RateLimit-Remaining=4999&X-RateLimit-Used=1": "",
		"RateLimit-Limit=5000&RateLimit-Remaining=4999":                        "",
		"X-RateLimit-Limit=7&X-RateLimit-Remaining=soon":                       "",
		"X-RateLimit-Limit=100&X-RateLimit-Remaining=3":                        "map[X-Ratelimit-Limit:[100] X-Ratelimit-Remaining:[3]]",
		"RateLimit=day%3Br=900,min%3Br=2":                                      "map[Ratelimit:[day;r=900,min;r=2]]",
		"RateLimit=limit=10,remaining=2":                                       "map[Ratelimit:[limit=10,remaining=2]]",
		"RateLimit=%22x%3Br=0%22%3Br=900":                                      "",
	} {
		for _, c := range [][]string{{"/"}, {"/hints"}, {"/", "Connection: Upgrade", "Upgrade: echo"}} {
			remaining--
			want := want
			if want == "" {
				want = ownQuota(remaining)
			}
			resp, err := r.client.Transport.RoundTrip(r.request(http.MethodGet, c[0]+"?"+query, nil, c[1:]...))
			if err != nil {
				t.Fatal(err)
			}
			resp.Body.Close()
			if got := quota(resp.Header); got != want || resp.StatusCode > 200 {
				t.Errorf("%s with %s: %d %s, want %s", c, query, resp.StatusCode, got, want)
			}
		}
	}
}

func TestAReplayTellsOfTheQuotaAsItIsNow(t *testing.T) {
	t.Parallel()
	r := beforeLimited(t)
	for i, path := range []string{"/", "/hints", "/?X-RateLimit-Remaining=3"} {
		key := fmt.Sprint("Idempotency-Key: ", i)
		r.send(http.MethodPost, path, "", key).want(t, 200, "")
		h := r.send(http.MethodPost, path, "", key).want(t, 200, "").header
		if got, want := quota(h), ownQuota(98-2*i); got != want || h.Get("Idempotent-Replayed") != "true" {
			t.Errorf("%s: %v, want %s", path, h, want)
		}
	}
}

func TestRequestsThatAGuardRefusesShowAsFailed(t *testing.T) {
	t.Parallel()
	release := make(chan struct{})
	r := start(t, "{admin: 0, inbound: {a: {}}, outbound: {b: {bulkhead: {limit: 1}}}, proxy: [{listen: 0, inbound: a, outbound: b, to: %q}]}",
		serve(t, func(http.ResponseWriter, *http.Request) { <-release }).URL)
	held := together(1, func(int) { r.get("/") })
	await(t, "the bulkhead to fill", func() bool { return r.guard().Bulkhead.InFlight == 1 })
	r.get("/").want(t, 503, "full")
	close(release)
	held()
	_ = r.listeners[0].backends()[0].guard.Load().Force("open")
	for range 100 {
		r.get("/").want(t, 503, "open")
	}
	r.scrape().want(t, 200, `seawall_inbound_requests_total{outcome="failure",policy="a"} 101`)
	if s := r.gate(); s.Failed != 101 || s.Ignored != 0 {
		t.Errorf("%+v", s.Counts)
	}
}
