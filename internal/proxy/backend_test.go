package proxy

import (
	"fmt"
	"io"
	"net/http"
	"net/url"
	"strings"
	"sync/atomic"
	"testing"
)

// at sends a request to the first listener, for host.
func (r *rig) at(host, method, path string, headers ...string) reply {
	req := r.request(method, path, nil, headers...)
	req.Host = host
	return r.do(req)
}

// tally counts the bodies of n requests.
func (r *rig) tally(n int) map[string]int {
	bodies := map[string]int{}
	for range n {
		bodies[r.get("/").want(r.t, 200, "").body]++
	}
	return bodies
}

func TestARequestGoesToTheBackendOfItsHostAndPath(t *testing.T) {
	t.Parallel()
	r := start(t, `proxy: [{listen: 0, to: %q, backends: [{match: api.test/, to: %q}, {match: /search/, to: %q}, {match: "POST /search/{id}/tags", to: %q}]},
  {listen: 0, backends: {match: /search/, to: %[3]q}}]`,
		serve(t, says("web")).URL, serve(t, says("api")).URL, serve(t, says("search")).URL, serve(t, says("tags")).URL)
	for request, want := range map[string]string{
		"www.test GET /": "web", "www.test GET /searching": "web", "www.test GET /search/a": "search", "www.test GET /search": "search",
		"api.test GET /search/a": "api", "API.test.:8080 GET /": "api", "www.test GET /search/../a": "web",
		"www.test POST /search/1/tags": "tags", "www.test GET /search/1/tags": "search",
	} {
		parts := strings.Fields(request)
		if got := r.at(parts[0], parts[1], parts[2]); got.body != want {
			t.Errorf("%s got %d %q, want %s", request, got.status, got.body, want)
		}
	}
	second := "http://" + r.listeners[1].address()
	r.get(second+"/search/a").want(t, 200, "search")
	r.get(second+"/a").want(t, 404, "no backend")
}

func TestADeadBackendOpensOnlyItsOwnBreaker(t *testing.T) {
	t.Parallel()
	r := start(t, "admin: 0\noutbound: {api: {}}\nproxy: {listen: 0, to: %q, backends: [{match: /api/, to: %[1]q, outbound: api}, {match: /old/, to: %q}]}", serve(t, says("ok")).URL, dead(t))
	await(t, "the breaker to open", func() bool { return r.get("/old/").status == 503 })
	r.get("/").want(t, 200, "ok")
	r.get("/api/").want(t, 200, "ok")
	own := r.listeners[0].address() + "@/old/"
	r.get(r.adminURL("/metrics")).want(t, 200, fmt.Sprintf("%q", own))
	r.get(r.adminURL("/state")).want(t, 200, `"backend": "/old/"`)
	r.send(http.MethodPut, r.adminURL("/outbound/"+url.PathEscape(own)+"/breaker"), "closed").want(t, 200, "closed")
	r.send(http.MethodPut, r.adminURL("/outbound/api/breaker"), "open").want(t, 200, "open")
	r.get("/api/").want(t, 503, "open")
	r.get("/").want(t, 200, "ok")
}

func TestOneHostsStoredResponseDoesNotAnswerForAnother(t *testing.T) {
	t.Parallel()
	r := start(t, "inbound: {g: {idempotency: }}\nproxy: {listen: 0, inbound: g, to: %q, backends: {match: b.test/, to: %q}}", serve(t, says("a")).URL, serve(t, says("b")).URL)
	r.at("a.test", "POST", "/pay", aKey).want(t, 200, "a")
	r.at("b.test", "POST", "/pay", aKey).want(t, 200, "b")
	r.at("b.test", "POST", "/pay", aKey).want(t, 200, "b")
	if n := r.listeners[0].backends()[1].guard.Load().Stats().Sent; n != 1 {
		t.Errorf("it ran %d times", n)
	}
}

func TestWeightsGiveACanaryItsShareAndAReloadMovesIt(t *testing.T) {
	t.Parallel()
	const policy = "proxy: {listen: 0, ramp_up: off, to: [{url: %q, weight: %d}, {url: %q, weight: %d}]}"
	stable, canary := serve(t, says("stable")), serve(t, says("canary"))
	r := start(t, policy, stable.URL, 9, canary.URL, 1)
	if got := r.tally(50); got["canary"] != 5 {
		t.Errorf("at 9 to 1: %v", got)
	}
	r.write(policy, stable.URL, 9, canary.URL, 0)
	r.awaitLog("reloaded")
	if got := r.tally(20); got["canary"] != 0 {
		t.Errorf("at 9 to 0: %v", got)
	}
	r = start(t, policy, stable.URL, 1, canary.URL, 9)
	kill(canary)
	r.tally(20)
}

func TestHeadersAreSetAndRemovedBothWays(t *testing.T) {
	t.Setenv("VENDOR_KEY", "sesame")
	var failing atomic.Bool
	upstream := serve(t, func(w http.ResponseWriter, r *http.Request) {
		if failing.Load() {
			w.WriteHeader(http.StatusInternalServerError)
		}
		w.Header().Set("Server", "old")
		w.Header().Set("X-Frame-Options", "ALLOW")
		_ = r.Header.Write(w)
	})
	r := start(t, `
inbound: {g: {routes: {match: /scarce, rate_limit: {rate: 1/h}}}}
proxy:
  listen: 0
  inbound: g
  to: %q
  fallbacks: {match: GET /kept, last_good: 1h}
  request_headers: {set: {x-forwarded-proto: https, X-Zone: a}, remove: [cookie, User-Agent]}
  response_headers: {set: {X-Frame-Options: DENY, X-Edge: "yes"}, remove: [Server, Date]}
  backends:
    - {match: /vendor/, to: %[1]q, request_headers: {set: {Authorization: "Bearer ${VENDOR_KEY}"}, remove: X-Zone}, response_headers: {set: {Server: new}}}
`, upstream.URL)
	edited := func(got reply, server string) {
		t.Helper()
		if h := got.header; fmt.Sprint(h["X-Frame-Options"], h["Server"], h["Date"]) != "[DENY] ["+server+"] []" {
			t.Errorf("the %d has %v", got.status, h)
		}
	}
	got := r.get("/", "Cookie: a=b", "X-Zone: b", "X-Zone: c").want(t, 200, "X-Forwarded-Proto: https\r\n").want(t, 200, "X-Zone: a\r\n")
	if edited(got, ""); strings.Count(got.body, "X-Zone") != 1 || strings.Contains(got.body, "Cookie") || strings.Contains(got.body, "User-Agent") || strings.Contains(got.body, "sesame") {
		t.Errorf("the upstream got:\n%s", got.body)
	}
	got = r.get("/vendor/", "Authorization: mine").want(t, 200, "Authorization: Bearer sesame\r\n").want(t, 200, "X-Forwarded-Proto: https")
	if edited(got, "new"); strings.Contains(got.body, "X-Zone") {
		t.Errorf("the vendor got:\n%s", got.body)
	}
	r.get("/scarce")
	edited(r.get("/scarce").want(t, 429, ""), "")
	r.get("/kept")
	await(t, "the response to be kept", func() bool { return r.listeners[0].cache.size() > 0 })
	failing.Store(true)
	edited(r.get("/kept").want(t, 200, "X-Zone"), "")
}

func TestTheResponseToAnUpgradeIsEditedToo(t *testing.T) {
	t.Parallel()
	upstream := serve(t, func(w http.ResponseWriter, _ *http.Request) {
		conn, _, _ := http.NewResponseController(w).Hijack()
		defer conn.Close()
		_, _ = io.WriteString(conn, "HTTP/1.1 101 Switching Protocols\r\nConnection: Upgrade\r\nUpgrade: echo\r\nServer: old\r\n\r\n")
	})
	r := start(t, "proxy: {listen: 0, to: %q, response_headers: {set: {X-Edge: a}, remove: Server}}", upstream.URL)
	got, _ := io.ReadAll(r.dial("GET / HTTP/1.1\r\nHost: a\r\nConnection: Upgrade\r\nUpgrade: echo\r\n\r\n"))
	if text := string(got); !strings.Contains(text, " 101 ") || !strings.Contains(text, "X-Edge: a") || strings.Contains(text, "Server") {
		t.Errorf("got %s", got)
	}
}

func TestTheLibrarysRulesRetryA503AndCountIt(t *testing.T) {
	t.Parallel()
	var sends, failures atomic.Int64
	vendor := serve(t, func(w http.ResponseWriter, r *http.Request) {
		if sends.Add(1); failures.Add(-1) >= 0 {
			http.Error(w, "the vendor is busy", http.StatusServiceUnavailable)
		}
		_, _ = io.Copy(w, r.Body)
	})
	for rules, want := range map[string]string{"proxy": "[503 1 503 1 503 1 503 1]", "library": "[200 2 200 2 503 1 200 2]"} {
		r := start(t, "outbound: {v: {retry: {base: 1ms}}}\nproxy: {listen: 0, to: %q, outbound: v, rules: %s}", vendor.URL, rules)
		var got []int64
		for _, request := range [][]string{{"GET", ""}, {"PUT", "5"}, {"POST", "5"}, {"POST", "5", aKey}} {
			sends.Store(0)
			failures.Store(1)
			answer := r.send(request[0], "/", request[1], request[2:]...)
			if got = append(got, int64(answer.status), sends.Load()); answer.status == 200 && answer.body != request[1] {
				t.Errorf("%v came back as %q", request, answer.body)
			}
		}
		if fmt.Sprint(got) != want {
			t.Errorf("%s: the statuses and sends are %v, want %s", rules, got, want)
		}
		failures.Store(1000)
		r.get("/").want(t, 503, "the vendor is busy")
		for range 30 {
			r.get("/")
		}
		if opened := r.guard().Breaker.Opened > 0; opened != (rules == "library") {
			t.Errorf("%s: the breaker has %+v", rules, r.guard().Breaker)
		}
	}
}

func TestAPathThatServersReadInTwoWaysCannotLeaveItsBackend(t *testing.T) {
	t.Parallel()
	r := start(t, "proxy: {listen: 0, backends: {match: /mail/, to: %q}}", serve(t, dumps).URL)
	for target, want := range map[string]string{`/mail/..\keys`: "/mail/..%5Ckeys", "/keys#/../mail/": "/keys%23/../mail/"} {
		if got, _ := io.ReadAll(r.dial("GET " + target + " HTTP/1.0\r\n\r\n")); !strings.Contains(string(got), "GET "+want+" HTTP/1.1") {
			t.Errorf("%s arrived as %s", target, got)
		}
	}
}
