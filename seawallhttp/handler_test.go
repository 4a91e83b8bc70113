package seawallhttp_test

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"net/netip"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/seawall-go/seawall"
	"github.com/seawall-go/seawall/inbound"
	"github.com/seawall-go/seawall/outbound"
	"github.com/seawall-go/seawall/ratelimit"
	"github.com/seawall-go/seawall/retry"
	"github.com/seawall-go/seawall/seawallhttp"
	"github.com/seawall-go/seawall/shed"
)

var hourly = ratelimit.Config{Rate: ratelimit.Per(1, time.Hour)}

func ranges(prefix string) []netip.Prefix { return []netip.Prefix{netip.MustParsePrefix(prefix)} }

// from passes a request to h as if it came from an address that loopback cannot have.
func from(h http.Handler, address, line string, headers ...string) *httptest.ResponseRecorder {
	req, w := request(context.Background(), line, nil, headers...), httptest.NewRecorder()
	req.RemoteAddr = address
	h.ServeHTTP(w, req)
	return w
}

func (r reply) isProblem(t *testing.T, status int, reason, advice string) {
	t.Helper()
	var problem struct {
		Status int
		Reason string
	}
	if err := json.Unmarshal([]byte(r.body), &problem); err != nil || r.status != status || problem.Status != status || problem.Reason != reason ||
		r.header.Get("Content-Type") != "application/problem+json" || r.header.Get("Seawall-Retry") != advice ||
		(r.header.Get("Retry-After") != "") != (status == 429 || status == 503) {
		t.Errorf("want a %d for %q with the advice %q, got %+v", status, reason, advice, r)
	}
}

func TestARateLimitedClientGets429AndTheFields(t *testing.T) {
	s := gated(t, newGate(t, inbound.Config{Name: "a\"pi\r\n", RateLimit: hourly}), status(200))
	first, second := get(t, s.Client(), s.URL), get(t, s.Client(), s.URL)
	for name, want := range map[string]string{
		"RateLimit-Policy": `"a\"pi??";q=1;w=3600`, "RateLimit": `"a\"pi??";r=0;t=3600`,
		"X-RateLimit-Limit": "1", "X-RateLimit-Remaining": "0", "X-RateLimit-Reset": "3600",
	} {
		if got := first.header.Get(name); got != want || second.header.Get(name) == "" {
			t.Errorf("%s: %q, then %q; want %q", name, got, second.header.Get(name), want)
		}
	}
	second.isProblem(t, 429, "rate_limited", "safe")
}

func TestAWindowUnderASecondKeepsItsRateInTheFields(t *testing.T) {
	s := gated(t, newGate(t, inbound.Config{RateLimit: ratelimit.Config{Rate: ratelimit.Per(100, time.Second), Burst: 10}}), status(200))
	if got := get(t, s.Client(), s.URL).header.Get("RateLimit-Policy"); got != `"default";q=100;w=1` {
		t.Errorf("got %s", got)
	}
}

func TestAShedRequestGets503AndAnExemptOneIsServed(t *testing.T) {
	g := newGate(t, inbound.Config{Shed: shed.Config{Limit: 1, MaxWait: ms}, Routes: []inbound.Route{{Match: "GET /healthz", Exempt: true}}})
	s := gated(t, g, func(w http.ResponseWriter, r *http.Request) {
		if r.URL.Path == "/hang" {
			hang(w, r)
		}
	})
	go get(t, s.Client(), s.URL+"/hang")
	eventually(t, "the slot was taken", func() bool { return g.Stats().Shed.InFlight == 1 })
	get(t, s.Client(), s.URL).isProblem(t, 503, "overloaded", "safe")
	get(t, s.Client(), s.URL+"/admin/../healthz").isProblem(t, 503, "overloaded", "safe")
	if got := get(t, s.Client(), s.URL+"/healthz", "Seawall-Timeout-Ms: 0"); got.status != 200 {
		t.Errorf("got %+v", got)
	}
}

func TestARequestWhoseRouteBecomesExemptAsItArrivesIsServed(t *testing.T) {
	routes := func(exempt bool) inbound.Config {
		return inbound.Config{Routes: []inbound.Route{{Match: "/", Exempt: exempt}}}
	}
	g := newGate(t, routes(false))
	h := seawallhttp.Handler(g, http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { w.WriteHeader(http.StatusAccepted) }),
		seawallhttp.ClientKey(func(*http.Request) string { // after the route is chosen
			if err := g.Update(routes(true)); err != nil {
				t.Error(err)
			}
			return ""
		}))
	w := httptest.NewRecorder()
	if h.ServeHTTP(w, httptest.NewRequest(http.MethodGet, "/", nil)); w.Code != http.StatusAccepted {
		t.Errorf("got %d", w.Code)
	}
}

func TestTheCallersHeadersCanOnlyShortenTheDeadline(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		h := seawallhttp.Handler(newGate(t, inbound.Config{}), http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			deadline, _ := r.Context().Deadline()
			fmt.Fprint(w, time.Until(deadline), " attempt ", retry.Attempt(r.Context()))
		}))
		for headers, want := range map[string]string{
			"Seawall-Timeout-Ms: 250":                              "250ms attempt 1",
			"Seawall-Timeout-Ms: 60000|Seawall-Attempt: 2":         "30s attempt 2",
			"Seawall-Timeout-Ms: 9223372036855|Seawall-Attempt: x": "30s attempt 1",
			"Seawall-Timeout-Ms: " + strings.Repeat("9", 40):       "30s attempt 1",
			"Seawall-Attempt: " + strings.Repeat("9", 40):          "30s attempt 1000000",
			"Seawall-Timeout-Ms: -5":                               "30s attempt 1",
			"Seawall-Timeout-Ms: 1.5|Grpc-Timeout: 5x":             "30s attempt 1",
			"Grpc-Timeout: 99999999H":                              "30s attempt 1",
			"Grpc-Timeout: 2S|Connect-Timeout-Ms: 3000":            "2s attempt 1",
			"Connect-Timeout-Ms: 3000|X-Envoy-Attempt-Count: 3":    "3s attempt 3",
			"X-Envoy-Expected-Rq-Timeout-Ms: 15":                   "15ms attempt 1",
			"X-Envoy-Expected-Rq-Timeout-Ms: 0":                    "30s attempt 1",
		} {
			if got := from(h, "192.0.2.1:1", "GET /", strings.Split(headers, "|")...).Body.String(); got != want {
				t.Errorf("%s: got %q, want %q", headers, got, want)
			}
		}
	})
}

func TestWhatARequestGetsWhenItsTimeRunsOut(t *testing.T) {
	bothProtocols(t, func(t *testing.T, start func(http.Handler) *server) {
		s := start(seawallhttp.Handler(newGate(t, inbound.Config{Timeout: short}), http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			if r.URL.Path == "/begun" {
				flush(w, "half")
			}
			<-r.Context().Done()
			switch r.URL.Path {
			case "/gzip":
				w.Header().Set("Content-Encoding", "gzip")
			case "/error":
				http.Error(w, r.Context().Err().Error(), http.StatusInternalServerError)
			case "/late":
				flush(w, "done")
			}
		})))
		get(t, s.Client(), s.URL, "Seawall-Timeout-Ms: 0").isProblem(t, 504, "timed_out", "safe")
		get(t, s.Client(), s.URL).isProblem(t, 504, "timed_out", "")
		get(t, s.Client(), s.URL+"/error").isProblem(t, 504, "timed_out", "")
		get(t, s.Client(), s.URL+"/gzip").isProblem(t, 504, "timed_out", "")
		for path, want := range map[string]string{"/begun": "half", "/late": "done"} {
			if got := get(t, s.Client(), s.URL+path); got.status != 200 || got.body != want {
				t.Errorf("%s: got %+v", path, got)
			}
		}
	})
}

func TestAnOverrunLeavesItsConnectionFitForTheNextRequest(t *testing.T) {
	t.Parallel()
	config := inbound.Config{Routes: []inbound.Route{{Match: "POST /", Timeout: short}}}
	s := gated(t, newGate(t, config), func(w http.ResponseWriter, r *http.Request) {
		if r.Method == http.MethodPost { // It writes across its deadline, and never reads the body.
			for start := time.Now(); time.Since(start) < 3*short; time.Sleep(ms) {
				flush(w, "x")
			}
			_, _ = r.Body.Read(make([]byte, 1))
		}
	})
	if got := send(s.Client(), request(t.Context(), "POST "+s.URL, strings.NewReader("unread"))); got.status != 200 {
		t.Fatalf("got %+v", got)
	}
	if got := get(t, s.Client(), s.URL); got.status != 200 || s.connections.Load() != 1 {
		t.Errorf("got %+v, with %d connections", got, s.connections.Load())
	}
}

func TestAHijackThatCannotBeKeepsTheDeadline(t *testing.T) {
	s := unstarted(t, seawallhttp.Handler(newGate(t, inbound.Config{Timeout: short}), http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if _, _, err := http.NewResponseController(w).Hijack(); errors.Is(err, http.ErrNotSupported) {
			hang(w, r)
		}
	})))
	s.EnableHTTP2 = true
	s.StartTLS()
	get(t, s.Client(), s.URL).isProblem(t, 504, "timed_out", "")
}

func TestAStrangersShortDeadlineCannotOpenABreaker(t *testing.T) {
	for address, failures := range map[string]int{"192.0.2.1:1": 0, "10.0.0.1:1": 1} {
		synctest.Test(t, func(t *testing.T) {
			guard := newGuard(t, outbound.Config{})
			_ = guard.Do(t.Context(), func(context.Context) error { return nil })
			h := seawallhttp.Handler(newGate(t, inbound.Config{TrustedPeers: ranges("10.0.0.0/8")}), http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) {
				_ = guard.Do(r.Context(), func(ctx context.Context) error { <-ctx.Done(); return ctx.Err() })
			}))
			if from(h, address, "GET /", "Seawall-Timeout-Ms: 150"); guard.Stats().Breaker.Failures != failures {
				t.Errorf("from %s: %+v", address, guard.Stats().Breaker)
			}
		})
	}
}

func TestAStalledClientCannotHoldAHandler(t *testing.T) {
	bothProtocols(t, func(t *testing.T, start func(http.Handler) *server) {
		g, errs := newGate(t, inbound.Config{Timeout: short}), make(chan error, 1)
		s := start(seawallhttp.Handler(g, http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			_, err := io.Copy(io.Discard, r.Body)
			for err == nil {
				_, err = w.Write(make([]byte, 1<<16))
			}
			errs <- err
		})))
		stalled, writer := io.Pipe()
		defer writer.Close()
		go send(s.Client(), request(t.Context(), "POST "+s.URL, stalled))
		if err := <-errs; !errors.Is(err, context.DeadlineExceeded) {
			t.Errorf("the read ended with %v", err)
		}
		resp, err := s.Client().Get(s.URL)
		if err != nil {
			t.Fatal(err)
		}
		defer resp.Body.Close()
		t.Log("the write ended with", <-errs)
		if _, err := io.Copy(io.Discard, resp.Body); err == nil {
			t.Error("the response that was cut off looks whole")
		}
		eventually(t, "both were counted", func() bool { return g.Stats().TimedOut == 2 })
	})
}

func TestOnlyATrustedPeerCanRaiseThePriority(t *testing.T) {
	config := inbound.Config{
		TrustedPeers: ranges("10.0.0.0/8"), TrustedProxies: ranges("172.16.0.0/12"),
		Routes: []inbound.Route{{Match: "POST /checkout", Priority: seawall.Critical}, {Match: "/analytics/", Priority: seawall.Low}},
	}
	h := seawallhttp.Handler(newGate(t, config), http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		fmt.Fprint(w, seawall.PriorityOf(r.Context()))
	}))
	for _, c := range [][4]string{
		{"10.0.0.1:1", "GET /", "critical", "critical"},
		{"[::ffff:10.0.0.1]:1", "GET /analytics/x", "High", "high"},
		{"10.0.0.1:1", "GET /", "500", "normal"},
		{"10.0.0.1:1", "GET /", "banana", "normal"},
		{"172.16.0.1:1", "GET /", "critical", "normal"},
		{"192.0.2.1:1", "GET /", "low", "low"},
		{"192.0.2.1:1", "GET /analytics/x", "normal", "low"},
		{"192.0.2.1:1", "POST /checkout", "", "critical"},
		{"192.0.2.1:1", "GET /checkout", "", "normal"},
	} {
		if got := from(h, c[0], c[1], "Seawall-Priority: "+c[2]).Body.String(); got != c[3] {
			t.Errorf("%q: got %s", c, got)
		}
	}
}

func TestWhichRequestsShareARateLimit(t *testing.T) {
	type sender struct{ address, header string }
	const stranger, other, proxy = "192.0.2.1:1", "192.0.2.2:1", "10.0.0.1:1"
	for name, c := range map[string]struct {
		key    string
		a, b   sender
		shared bool
	}{
		"two ports":              {"", sender{stranger, ""}, sender{"192.0.2.1:2", ""}, true},
		"two addresses":          {"ip", sender{stranger, ""}, sender{other, ""}, false},
		"one /64":                {"", sender{"[2001:db8::1]:1", ""}, sender{"[2001:db8::ffff:2]:1", ""}, true},
		"two /64s":               {"", sender{"[2001:db8::1]:1", ""}, sender{"[2001:db8:0:1::1]:1", ""}, false},
		"IPv4 in IPv6":           {"", sender{stranger, ""}, sender{"[::ffff:192.0.2.1]:1", ""}, true},
		"a stranger's claim":     {"", sender{stranger, ""}, sender{stranger, "X-Forwarded-For: 192.0.2.9"}, true},
		"a proxy's word":         {"", sender{stranger, ""}, sender{proxy, "X-Forwarded-For: 192.0.2.1"}, true},
		"a claim through two":    {"", sender{stranger, ""}, sender{proxy, "X-Forwarded-For: 192.0.2.9, 192.0.2.1:55 ,10.0.0.2"}, true},
		"a claim in a line":      {"", sender{stranger, ""}, sender{proxy, "X-Forwarded-For: 192.0.2.9|X-Forwarded-For: 192.0.2.1"}, true},
		"an unreadable hop":      {"", sender{proxy, ""}, sender{proxy, "X-Forwarded-For: 192.0.2.9, unknown"}, true},
		"one key":                {"header:x-api-key", sender{stranger, "X-Api-Key: a"}, sender{other, "X-Api-Key: a"}, true},
		"two keys":               {"header:x-api-key", sender{stranger, "X-Api-Key: a"}, sender{stranger, "X-Api-Key: b"}, false},
		"no keys":                {"header:x-api-key", sender{stranger, ""}, sender{other, ""}, false},
		"an address used as key": {"header:x-api-key", sender{stranger, ""}, sender{other, "X-Api-Key: 192.0.2.1"}, false},
		"one limit for all":      {"none", sender{stranger, ""}, sender{other, ""}, true},
	} {
		limit := hourly
		limit.Key = c.key
		h := seawallhttp.Handler(newGate(t, inbound.Config{RateLimit: limit, TrustedProxies: ranges("10.0.0.0/8")}), http.NotFoundHandler())
		from(h, c.a.address, "GET /", strings.Split(c.a.header, "|")...)
		if got := from(h, c.b.address, "GET /", strings.Split(c.b.header, "|")...).Code; (got == 429) != c.shared {
			t.Errorf("%s: the second request got %d", name, got)
		}
	}
}

func TestAProgramMayNameItsClientsAndAnUpdateChangesTheRoutes(t *testing.T) {
	g := newGate(t, inbound.Config{})
	s := gated(t, g, status(200), seawallhttp.ClientKey(func(r *http.Request) string { return r.URL.Query().Get("user") }))
	get(t, s.Client(), s.URL+"/login?user=a")
	if err := g.Update(inbound.Config{Routes: []inbound.Route{{Match: "/login", RateLimit: hourly}}}); err != nil {
		t.Fatal(err)
	}
	var got []int
	for _, path := range []string{"/login?user=a", "/login?user=b", "/other?user=a", "//login?user=a"} {
		got = append(got, get(t, s.Client(), s.URL+path).status)
	}
	if fmt.Sprint(got) != "[200 200 200 429]" {
		t.Errorf("got %v", got)
	}
}

func TestErrorAnswersForAGuardedCallAndSafeHoldsForOneHop(t *testing.T) {
	open := &seawall.Rejection{Policy: "secret-db", Reason: seawall.ErrOpen, RetryAfter: 2100 * ms}
	for _, c := range []struct {
		err            error
		status         int
		reason, advice string
	}{
		{open, 503, "open", ""},
		{seawall.NotStarted(open), 503, "open", "safe"},
		{&seawall.Rejection{Reason: seawall.ErrFull}, 503, "full", ""},
		{&seawall.TimeoutError{Policy: "secret-db"}, 504, "timed_out", ""},
		{errors.New("secret-db is down"), 502, "failed", ""},
		{context.Canceled, 502, "failed", ""},
	} {
		s := gated(t, newGate(t, inbound.Config{}), func(w http.ResponseWriter, _ *http.Request) {
			w.Header().Set("Seawall-Retry", "safe") // as copied from a response further down
			seawallhttp.Error(w, c.err)
		})
		got := get(t, s.Client(), s.URL)
		if got.isProblem(t, c.status, c.reason, c.advice); strings.Contains(got.body, "secret") || c.reason == "open" && got.header.Get("Retry-After") != "3" {
			t.Errorf("got %+v", got)
		}
	}
}

func TestAHandlersPanicReturnsItsSlot(t *testing.T) {
	g := newGate(t, inbound.Config{Shed: shed.Config{Limit: 1}})
	s := gated(t, g, func(http.ResponseWriter, *http.Request) { panic("bug") })
	for range 3 {
		if got := get(t, s.Client(), s.URL); got.err == nil {
			t.Fatalf("got %+v", got)
		}
	}
	if got := g.Stats().Failed; got != 3 {
		t.Errorf("%d failed", got)
	}
}

func TestADryRunServerRefusesNothing(t *testing.T) {
	g := newGate(t, inbound.Config{DryRun: true, RateLimit: hourly})
	s := gated(t, g, status(200))
	for range 3 {
		if got := get(t, s.Client(), s.URL, "Seawall-Timeout-Ms: 0"); got.status != 200 || got.header.Get("RateLimit") != "" {
			t.Fatalf("got %+v", got)
		}
	}
	if s := g.Stats(); s.Refused.RateLimited != 2 || s.TimedOut != 3 {
		t.Errorf("stats %+v", s)
	}
}

func TestADependencysAnswerThatIsSentAsA502IsAFailureOfTheGate(t *testing.T) {
	g := newGate(t, inbound.Config{})
	w := httptest.NewRecorder()
	seawallhttp.Handler(g, http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		seawallhttp.Error(w, seawall.Permanent(io.EOF))
	})).ServeHTTP(w, httptest.NewRequestWithContext(t.Context(), http.MethodGet, "/", nil))
	if s := g.Stats(); w.Code != http.StatusBadGateway || s.Failed != 1 {
		t.Errorf("got %d, and %+v", w.Code, s.Counts)
	}
}
