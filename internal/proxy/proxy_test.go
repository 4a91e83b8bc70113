package proxy

import (
	"errors"
	"fmt"
	"io"
	"net/http"
	"os"
	"strings"
	"sync/atomic"
	"testing"
	"time"
)

func (r *rig) adminURL(path string) string { return "http://" + r.admin.address() + path }

func TestShutdownFailsReadinessServesOnAndDrains(t *testing.T) {
	t.Parallel()
	release := make(chan struct{})
	r := start(t, "{admin: 0, shutdown: {delay: 2s}, proxy: [{listen: 0, to: %q}]}", serve(t, func(w http.ResponseWriter, r *http.Request) {
		switch {
		case r.Header["Upgrade"] != nil:
			echoesUpgraded(w, r)
		case r.URL.Path == "/slow":
			<-release
		}
	}).URL)
	r.get(r.adminURL("/readyz")).want(t, 200, "ready")
	tunnel, echoes := r.upgrade()
	slow := together(1, func(int) { r.get("/slow").want(t, 200, "") })
	await(t, "the slow request", func() bool { return r.upstream(0).Load() == 2 })

	r.stop()
	await(t, "readiness to fail", func() bool { return r.get(r.adminURL("/readyz")).status == 503 })
	r.get("/").want(t, 200, "")
	await(t, "the listener to close", func() bool { return r.get("/").err != nil })
	r.get(r.adminURL("/livez")).want(t, 200, "live")
	close(release)
	slow()
	fmt.Fprintln(tunnel, "still here")
	if line, err := echoes.ReadString('\n'); err != nil {
		t.Error(line, err)
	}
	tunnel.Close()
	<-r.done
	if strings.Contains(r.log.String(), "cutting off") {
		t.Error(r.log.String())
	}
}

func TestARequestThatIsDrainingCanStillMakeCalls(t *testing.T) {
	t.Parallel()
	release := make(chan struct{})
	r := start(t, "{outbound: {db: {}}, proxy: [{listen: 0, to: %q}, {listen: 0, to: %q, outbound: db}]}",
		serve(t, func(_ http.ResponseWriter, r *http.Request) {
			if r.URL.Path == "/slow" {
				<-release
			}
		}).URL, serve(t, says("rows")).URL)
	slow := together(1, func(int) { r.get("/slow").want(t, 200, "") })
	await(t, "the slow request", func() bool { return r.upstream(0).Load() == 1 })

	r.stop()
	await(t, "the listener to close", func() bool { return r.get("/").err != nil })
	r.get("http://"+r.listeners[1].address()).want(t, 200, "rows")
	close(release)
	slow()
	<-r.done
}

func TestShutdownCutsOffWhatOutlastsTheDrain(t *testing.T) {
	t.Parallel()
	r := start(t, "{shutdown: {drain: 100ms}, proxy: [{listen: 0, to: %q}]}", serve(t, echoesUpgraded).URL)
	tunnel, _ := r.upgrade()
	r.stop()
	<-r.done
	if _, err := io.ReadAll(tunnel); errors.Is(err, os.ErrDeadlineExceeded) {
		t.Error("the tunnel stayed open")
	}
	r.awaitLog("requests=1")
}

func TestAReloadMovesTrafficAndFailsNoRequest(t *testing.T) {
	t.Parallel()
	const file = "{inbound: {%s: {}}, proxy: [{listen: 0, to: %q, inbound: %[1]s}]}"
	r := start(t, file, "a", serve(t, says("old")).URL)
	r.get("/").want(t, 200, "old")
	r.write(file, "b", serve(t, says("new")).URL)
	sent := int64(2) // with the first and the last
	await(t, "the reload", func() bool {
		sent++
		r.get("/").want(t, 200, "")
		return strings.Contains(r.log.String(), "msg=reloaded")
	})
	r.get("/").want(t, 200, "new")
	if name := r.gate().Name; name != "b" {
		t.Errorf("the gate is %s", name)
	}
	// A request is counted just after its client has the response.
	await(t, "the guard to have counted every request", func() bool { return r.guard().Succeeded == sent })
}

func TestARequestThatWaitsThroughAReloadHasTheHostAndHeadersOfItsUpstream(t *testing.T) {
	t.Parallel()
	const file = `{outbound: {o: {bulkhead: {limit: 1, queue: 1, max_wait: 1m}, timeout: {attempt: 1m, total: 2m}}}, inbound: {i: {timeout: 2m, shed: off}},
		proxy: [{listen: 0, inbound: i, outbound: o, to: %q, host: %s, request_headers: {set: {Token: %[2]s}}}]}`
	release := make(chan struct{})
	r := start(t, file, serve(t, func(http.ResponseWriter, *http.Request) { <-release }).URL, "old")
	first := together(1, func(int) { r.get("/").want(t, 200, "") })
	await(t, "the first request", func() bool { return r.upstream(0).Load() == 1 })
	second := together(1, func(int) { r.get("/").want(t, 200, "new new") })
	await(t, "the second request", func() bool { return r.guard().Bulkhead.Queued == 1 })
	old := r.upstream(0)

	r.write(file, serve(t, func(w http.ResponseWriter, r *http.Request) { fmt.Fprint(w, r.Host, " ", r.Header.Get("Token")) }).URL, "new")
	r.awaitLog("msg=reloaded")
	close(release)
	first()
	second()
	late := r.request(http.MethodGet, "/", nil) // It was given its upstream just before the reload.
	if old.edit(late); late.Host != "old" || late.Header.Get("Token") != "old" {
		t.Errorf("the old upstream would get the host %s and %v", late.Host, late.Header)
	}
}

func TestAReloadIsLoggedWithTheWarningsOfTheNewFile(t *testing.T) {
	t.Parallel()
	const file = "{outbound: {db: {retry: {jitter: %s}}}, proxy: [{listen: 0, to: %q}]}"
	upstream := dead(t)
	r := start(t, file, "full", upstream)
	r.write(file, "none", upstream)
	r.awaitLog("msg=reloaded")
	r.awaitLog("no_jitter@db")
}

func TestAReloadThatCannotApplyWholeChangesNothing(t *testing.T) {
	t.Parallel()
	for mistake, complaint := range map[string]string{"header_timeout: 1s": "proxy[1].header_timeout: a change takes a restart", "upstream_tls: {ca: missing.pem}": "missing.pem"} {
		t.Run(mistake, func(t *testing.T) {
			t.Parallel()
			first := serve(t, says("old")).URL
			r := start(t, "proxy: [{listen: 0, to: %q}, {listen: 0, to: %[1]q}]", first)
			r.write("proxy: [{listen: 0, to: %q}, {listen: 0, to: %q, %s}]", dead(t), first, mistake)
			r.awaitLog(complaint)
			r.awaitLog("reload failed")
			r.get("/").want(t, 200, "old")
		})
	}
}

func TestTheAdminListenerShowsAndSteersTheProxy(t *testing.T) {
	t.Parallel()
	upstream := serve(t, says("ok")).URL
	r := start(t, "{admin: {listen: 0, token: sesame}, proxy: [{listen: 0, to: %q}]}", upstream)
	const token = "Authorization: Bearer sesame"
	r.get(r.adminURL("/state")).want(t, 401, "token")
	r.send(http.MethodPut, r.adminURL("/outbound/"+r.guard().Name+"/breaker"), "open", token).want(t, 200, `"open"`)
	r.get("/").want(t, 503, "open")
	r.get(r.adminURL("/state"), token).want(t, 200, `"url": "`+upstream).want(t, 200, `"open": 1`).want(t, 200, `"reload"`)
	r.awaitLog("state=open")
}

func TestAStormOfRefusalsTakesAFewLines(t *testing.T) {
	t.Parallel()
	r := start(t, "proxy: [{listen: 0, to: %q}]", dead(t))
	together(10, func(int) {
		for range 50 {
			r.get("/")
		}
	})()
	r.client.CloseIdleConnections()
	r.stop()
	<-r.done
	if log := r.log.String(); strings.Count(log, "\n") > 15 || !strings.Contains(log, "state=open") || !strings.Contains(log, "refused_open=") {
		t.Error(log)
	}
}

func TestADryRunStepsInNowhereAndSaysWhereItWouldHave(t *testing.T) {
	t.Parallel()
	var seen atomic.Int64
	h := counting(&seen, crashes)
	r := start(t, `{inbound: {a: {dry_run: true, rate_limit: {rate: 1/h}}}, outbound: {b: {dry_run: true}},
		proxy: [{listen: 0, to: [%q, %q], inbound: a, outbound: b}]}`, serve(t, h).URL, serve(t, h).URL)
	for range 40 {
		r.get("/").want(t, 502, "failed")
	}
	if seen.Load() != 40 {
		t.Errorf("40 requests were sent %d times", seen.Load())
	}
	r.stop()
	r.awaitLog(`would have stepped in" inbound=a refused_rate_limited=`)
	r.awaitLog("refused_open=")
}

func TestSlowOrOversizedRequestsLoseTheirConnections(t *testing.T) {
	t.Parallel()
	r := start(t, "proxy: [{listen: 0, to: %q, header_timeout: 1s, idle_timeout: 1s, max_header_bytes: 1000}]", serve(t, says("ok")).URL)
	_ = r.listeners[0].backends()[0].guard.Load().Force("open")
	cases := []struct{ sent, want string }{
		{"", ""},
		{"GET / HTTP/1.1\r\nHost: a\r\n", ""},
		{"GET / HTTP/1.1\r\nHost: a\r\nLong: " + strings.Repeat("x", 6000) + "\r\n\r\n", " 431 "},
		{"CONNECT a:1 HTTP/1.1\r\nHost: a\r\n\r\n", " 501 "},
		{slowUpload, " 503 "},
		{"PRI * HTTP/2.0\r\n\r\nSM\r\n\r\n", ""},
	}
	together(len(cases), func(i int) {
		if got, err := io.ReadAll(r.dial(cases[i].sent)); errors.Is(err, os.ErrDeadlineExceeded) || !strings.Contains(string(got), cases[i].want) {
			t.Errorf("%.40q got %q, %v", cases[i].sent, got, err)
		}
	})()
}

func TestClientsBeyondTheCapOnConnectionsWait(t *testing.T) {
	t.Parallel()
	r := start(t, "proxy: [{listen: 0, to: %q, max_connections: 1}]", serve(t, says("ok")).URL)
	const request = "GET / HTTP/1.1\r\nHost: a\r\n\r\n"
	first, second := r.dial(request), r.dial(request)
	statusLine(first)
	time.Sleep(100 * time.Millisecond)
	if n := r.gate().Succeeded; n > 1 {
		t.Errorf("%d requests were served", n)
	}
	first.Close()
	if line := statusLine(second); !strings.Contains(line, "200") {
		t.Error(line)
	}
}
