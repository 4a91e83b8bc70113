package proxy

import (
	"fmt"
	"net/http"
	"path/filepath"
	"strings"
	"testing"
	"time"
)

// stalls begins a response at /begun, never ends one at /endless, and otherwise hangs.
func stalls(w http.ResponseWriter, r *http.Request) {
	switch r.URL.Path {
	case "/begun":
		fmt.Fprint(w, "half")
		w.(http.Flusher).Flush()
	case "/endless":
		for chunk := make([]byte, 64<<10); r.Context().Err() == nil; {
			_, _ = w.Write(chunk)
		}
	}
	hangs(w, r)
}

func TestTheAccessLogNamesTheTimeoutAndWhoWasSlow(t *testing.T) {
	t.Parallel()
	const gate, guard = "inbound: {api: {read_timeout: 500ms}}\noutbound: {shop: {}}", "inbound: {api: {}}\noutbound: {shop: {timeout: {read: 500ms}}}"
	for name, c := range map[string]struct{ policy, request, reason, cause string }{
		"upload":   {gate, "POST / HTTP/1.1\r\nHost: a\r\nContent-Length: 9\r\n\r\nhalf", "timed_out", "seawall: api: the read timeout of 500ms ran out, while waiting for the client to send its body"},
		"download": {gate, "GET /endless HTTP/1.1\r\nHost: a\r\n\r\n", "cut_short", "seawall: api: the read timeout of 500ms ran out, while waiting for the client to read the response"},
		"gate":     {gate, "GET /begun HTTP/1.1\r\nHost: a\r\n\r\n", "cut_short", "seawall: api: the read timeout of 500ms ran out"},
		"guard":    {guard, "GET /begun HTTP/1.1\r\nHost: a\r\n\r\n", "cut_short", "reading the upstream's response: seawall: shop: the read timeout of 500ms ran out"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			r, log := startLogged(t, c.policy+"\nproxy: [{listen: 0, to: %q, inbound: api, outbound: shop}]", serve(t, stalls).URL)
			r.dial(c.request)
			log.next("reason="+c.reason, "error="+c.cause)
		})
	}
}

func TestTheAccessLogSaysThatASlowClientFoundNoPlaceAmongTheStreams(t *testing.T) {
	t.Parallel()
	r, log := startLogged(t, "inbound: {api: {max_streams: 1}}\nproxy: [{listen: 0, to: %q, inbound: api}]", serve(t, stalls).URL)
	for range 2 {
		r.dial("GET /endless HTTP/1.1\r\nHost: a\r\n\r\n")
	}
	log.next("status=200", "reason=cut_short", "refused_by=api")
}

func TestARequestThatAShutdownCutsOffIsNotBlamedOnItsClient(t *testing.T) {
	t.Parallel()
	r, log := startLogged(t, "shutdown: {drain: 1ms}\nproxy: [{listen: 0, to: %q}]", serve(t, hangs).URL)
	r.dial("GET / HTTP/1.1\r\nHost: a\r\n\r\n")
	await(t, "the send", func() bool { return r.guard().Sent > 0 })
	r.end()
	log.next("status=0", "reason=cut_short", "error=the listener closed, and the request did not end within shutdown.drain")
}

func TestTheAccessLogSaysWhatADryRunWouldHaveDoneAndToWhom(t *testing.T) {
	t.Parallel()
	upstream := serve(t, func(_ http.ResponseWriter, r *http.Request) {
		if r.URL.Path == "/slow" {
			time.Sleep(20 * time.Millisecond)
		}
	}).URL
	const hourly = `rate_limit: {rate: 1/h, burst: 1, key: "header:X-Api-Key"`
	for name, c := range map[string]struct{ gate, guard, path, reason, by, cause string }{
		"a gate":            {"dry_run: true, " + hourly + "}", "", "/", "rate_limited", "api", "the rate limit"},
		"a route":           {"routes: [{match: /, dry_run: true, " + hourly + "}}]", "", "/", "rate_limited", "api", "the rate limit"},
		"a limit":           {hourly + ", dry_run: true}", "", "/", "rate_limited", "api", "the rate limit"},
		"a guard":           {"", "dry_run: true, rate_limit: {rate: 1/h, burst: 1}", "/", "rate_limited", "shop", "the rate limit"},
		"a guard's limit":   {"", "rate_limit: {rate: 1/h, burst: 1, dry_run: true}", "/", "rate_limited", "shop", "the rate limit"},
		"a gate's timeout":  {"dry_run: true, timeout: 10ms", "timeout: {attempt: 1m, total: 1m}", "/slow", "timed_out", "api", "the request timeout of 10ms"},
		"a guard's timeout": {"", "dry_run: true, timeout: {attempt: 10ms}", "/slow", "timed_out", "shop", "the attempt timeout of 10ms"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			log := &accessLog{t: t, path: filepath.Join(t.TempDir(), "access.log")}
			r := start(t, "{access_log: {to: %q, sample: 0.000000001}, inbound: {api: {%s}}, outbound: {shop: {%s}}, proxy: [{listen: 0, to: %q, inbound: api, outbound: shop}]}",
				log.path, c.gate, c.guard, upstream)
			for range 2 {
				r.get(c.path, "X-Api-Key: sesame").want(t, 200, "")
			}
			key := "<nil>"
			if strings.Contains(c.gate, hourly) {
				key = "sha256:d0c04f4b1951"
			}
			line := log.next("status=200", "reason=<nil>", "dry_run_reason="+c.reason, "dry_run_by="+c.by, "client_key="+key)
			if !strings.Contains(fmt.Sprint(line["dry_run_error"]), c.cause) {
				t.Errorf("want %s in %v", c.cause, line)
			}
			if r.end(); c.reason == "rate_limited" && len(log.lines()) != 1 {
				t.Errorf("the lines are %s", log.lines())
			}
		})
	}
}

func TestAResponseThatBreaksIsNotCountedAsASuccess(t *testing.T) {
	t.Parallel()
	upstream := serve(t, func(w http.ResponseWriter, r *http.Request) {
		fmt.Fprint(w, "half")
		if w.(http.Flusher).Flush(); r.URL.Path == "/torn" {
			crashes(w, r)
		}
		hangs(w, r)
	}).URL
	r := start(t, "{admin: 0, proxy: [{listen: 0, to: %q}]}", upstream)
	r.send(http.MethodPost, "/torn", "")
	left := r.dial("GET / HTTP/1.1\r\nHost: a\r\n\r\n") // A client may leave a stream when it likes.
	_, _ = left.Read(make([]byte, 1))
	left.Close()
	for _, class := range []string{"none", "2xx"} {
		r.awaitMetrics(fmt.Sprintf(`requests_total{backend="",LISTENER,route="",status_class=%q} 1`, class), fmt.Sprintf(`attempts_total{LISTENER,status_class=%q,upstream=%q} 1`, class, upstream))
	}
}

func TestAMalformedResponseIsNotQuotedInTheLogs(t *testing.T) {
	t.Parallel()
	r, log := startLogged(t, "admin: 0\nproxy: [{listen: 0, to: %q}]", serve(t, func(w http.ResponseWriter, r *http.Request) {
		conn, _, _ := w.(http.Hijacker).Hijack()
		defer conn.Close()
		fmt.Fprint(conn, map[string]string{
			"/colon": "HTTP/1.1 200 OK\r\nSet-Cookie id=secret", "/value": "HTTP/1.1 200 OK\r\nSet-Cookie: id=secret\x01", "/echo": "POST /echo?key=secret HTTP/1.1",
		}[r.URL.Path], "\r\n\r\n")
	}).URL)
	for _, path := range []string{"/colon", "/value", "/echo"} {
		r.send(http.MethodPost, path, "").want(t, 502, "")
		if line := log.next("reason=failed"); strings.Contains(fmt.Sprint(line, r.log.String(), r.get(r.adminURL("/state")).body), "secret") {
			t.Errorf("a secret is in %v, in the log or in the state", line)
		}
	}
}
