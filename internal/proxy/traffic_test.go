package proxy

import (
	"fmt"
	"net/http"
	"strings"
	"testing"

	"google.golang.org/grpc/codes"
)

// awaitMetrics waits for a scrape with these lines, in which LISTENER stands for the first listener's label.
func (r *rig) awaitMetrics(lines ...string) (body string) {
	r.t.Helper()
	defer func() {
		if r.t.Failed() {
			r.t.Log(body)
		}
	}()
	for _, line := range lines {
		line = strings.Replace(line, "LISTENER", fmt.Sprintf("listener=%q", r.listeners[0].address()), 1)
		await(r.t, line, func() bool {
			body = r.scrape().body
			return strings.Contains(body, "\nseawall_proxy_"+line+"\n")
		})
	}
	return body
}

func TestRequestsAreCountedByRouteClassAndUpstream(t *testing.T) {
	t.Parallel()
	const file = `{admin: 0, inbound: {api: {routes: [{match: %q, rate_limit: {rate: 2/h, burst: 2}}]}}, proxy: [{listen: 0, to: %q, inbound: api}]}` + "\n"
	upstream, gone := serve(t, func(w http.ResponseWriter, r *http.Request) {
		if r.URL.Path == "/secret" {
			w.WriteHeader(799)
		}
	}).URL, dead(t)
	r := start(t, file, "/orders/{id}", upstream)
	at := fmt.Sprintf("upstream=%q}", upstream)
	r.awaitMetrics(`requests_total{backend="",LISTENER,route="",status_class="5xx"} 0`, `attempts_total{LISTENER,status_class="none",`+at+" 0")
	for _, status := range []int{200, 200, 429} {
		r.get("/orders/secret").want(t, status, "")
	}
	r.send("SECRET", "/secret", "").want(t, 799, "")
	body := r.awaitMetrics(
		`requests_total{backend="",LISTENER,route="/orders/{id}",status_class="2xx"} 2`,
		`requests_total{backend="",LISTENER,route="/orders/{id}",status_class="4xx"} 1`,
		`requests_total{backend="",LISTENER,route="",status_class="5xx"} 1`,
		`request_duration_seconds_bucket{backend="",LISTENER,route="/orders/{id}",status_class="2xx",le="60"} 2`,
		`attempts_total{LISTENER,status_class="2xx",`+at+" 2",
		`attempts_total{LISTENER,status_class="4xx",`+at+" 0",
		`attempt_duration_seconds_count{LISTENER,`+at+" 3",
		`upstream_up{LISTENER,`+at+" 1", `upstream_in_flight{LISTENER,`+at+" 0", `clients{LISTENER} 1`)
	if strings.Contains(strings.ToLower(body), "secret") {
		t.Errorf("a client's text is in %s", body)
	}

	r.write(file, "/carts/", gone)
	r.awaitLog("reloaded")
	r.send(http.MethodPost, "/", "").want(t, 502, "")
	r.awaitMetrics(fmt.Sprintf(`upstream_up{LISTENER,upstream=%q} 0`, gone), fmt.Sprintf(`attempts_total{LISTENER,status_class="none",upstream=%q} %d`, gone, r.guard().Sent-3))
	for line := range strings.Lines(r.scrape().body) {
		if strings.HasPrefix(line, "seawall_proxy_") && (strings.Contains(line, at) || strings.Contains(line, "/orders/")) {
			t.Errorf("the reload has left %s", line)
		}
	}
}

func TestAnRPCIsCountedByItsOwnStatus(t *testing.T) {
	t.Parallel()
	upstream := serveCart(t, endsWith(codes.Unavailable, true)).url
	r := start(t, "{admin: 0, proxy: [{listen: 0, to: %q}]}", upstream)
	r.caller().call(t.Context(), cartPay)
	r.awaitMetrics(`requests_total{backend="",LISTENER,route="",status_class="5xx"} 1`, fmt.Sprintf(`attempts_total{LISTENER,status_class="5xx",upstream=%q} 1`, upstream))
}

func TestARequestIsLoggedAndCountedUnderItsBackend(t *testing.T) {
	t.Parallel()
	r, log := startLogged(t, "admin: 0\nproxy: [{listen: 0, backends: [{match: /search/, to: %q}]}]", serve(t, says("ok")).URL)
	r.get("/search/a").want(t, 200, "ok")
	log.next("backend=/search/", "route=<nil>")
	r.get("/other").want(t, 404, "")
	log.next("backend=<nil>", "status=404", "reason=no_backend")
	r.awaitMetrics(`requests_total{backend="",LISTENER,route="",status_class="4xx"} 1`, `requests_total{backend="/search/",LISTENER,route="",status_class="2xx"} 1`)
}
