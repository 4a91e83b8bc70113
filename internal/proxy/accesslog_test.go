package proxy

import (
	"bufio"
	"encoding/json"
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"google.golang.org/grpc/codes"
)

// An accessLog is the file that a proxy writes.
type accessLog struct {
	t    *testing.T
	path string
	read int // lines
}

type logLine map[string]any

// startLogged is start with an access log. The policy is in the block style.
func startLogged(t *testing.T, format string, args ...any) (*rig, *accessLog) {
	t.Helper()
	log := &accessLog{t: t, path: filepath.Join(t.TempDir(), "access.log")}
	return start(t, "access_log: {to: %q}\n"+format, append([]any{log.path}, args...)...), log
}

func (l *accessLog) lines() []string {
	text, _ := os.ReadFile(l.path) // One that is missing has no lines.
	all := strings.Split(string(text), "\n")
	return all[:len(all)-1]
}

// next waits for a line, and checks fields that are given as key=value. A missing one is <nil>.
func (l *accessLog) next(fields ...string) (line logLine) {
	l.t.Helper()
	await(l.t, "a line of the access log", func() bool { return len(l.lines()) > l.read })
	text := l.lines()[l.read]
	if l.read++; json.Unmarshal([]byte(text), &line) != nil {
		l.t.Fatalf("this is no JSON: %s", text)
	}
	for _, field := range fields {
		if key, want, _ := strings.Cut(field, "="); fmt.Sprint(line[key]) != want {
			l.t.Errorf("want %s in %s", field, text)
		}
	}
	return line
}

func TestTheAccessLogSaysWhatBecameOfEachRequest(t *testing.T) {
	t.Parallel()
	upstream := serve(t, func(w http.ResponseWriter, r *http.Request) {
		switch r.URL.Path {
		case "/sick", "/spare":
			w.WriteHeader(http.StatusServiceUnavailable)
		case "/slow", "/left":
			hangs(w, r)
		case "/crash":
			crashes(w, r)
		case "/torn":
			fmt.Fprint(w, "half")
			w.(http.Flusher).Flush()
			crashes(w, r)
		default:
			fmt.Fprint(w, "hello")
		}
	}).URL
	r, log := startLogged(t, `
admin: 0
inbound: {api: {routes: [{match: "/orders/{id}", rate_limit: {rate: 1/h, burst: 1}}, {match: /slow, timeout: 50ms}, {match: /healthz, exempt: true}]}}
outbound: {shop: {}}
proxy: [{listen: 0, to: %q, inbound: api, outbound: shop, fallbacks: [{match: /spare, body: later}]}]`, upstream)

	r.get("/orders/a%2Fb?token=secret", "User-Agent: tester").want(t, 200, "hello")
	line := log.next("method=GET", "path=/orders/a%2Fb", "route=/orders/{id}", "status=200", "bytes=5", "attempts=1", "upstream="+upstream, "upstream_status=200",
		"client=127.0.0.1", "listener="+r.listeners[0].address(), "protocol=HTTP/1.1", "user_agent=tester", "reason=<nil>", "error=<nil>")
	if whole, part := line["duration_ms"].(float64), line["upstream_ms"].(float64); part <= 0 || whole < part {
		t.Errorf("the request took %vms, and its upstream %vms", whole, part)
	}
	r.get("/orders/7").want(t, 429, "")
	log.next("status=429", "reason=rate_limited", "refused_by=api", "attempts=0", "upstream=")
	r.send(http.MethodHead, "/orders/7", "").want(t, 429, "")
	log.next("status=429", "bytes=0", "client_key=<nil>", "dry_run_reason=<nil>")
	r.get("/healthz").want(t, 200, "")
	log.next("route=/healthz", "attempts=1")
	r.get("/sick").want(t, 503, "")
	log.next("status=503", "upstream_status=503", "reason=<nil>")
	r.get("/spare").want(t, 200, "later")
	log.next("status=200", "upstream_status=503", "fallback=default")
	r.get("/slow").want(t, 504, "")
	log.next("status=504", "reason=timed_out", "upstream_status=<nil>", "error=seawall: api: the request timeout of 50ms ran out")
	r.send(http.MethodPost, "/crash", "order").want(t, 502, "")
	log.next("status=502", "reason=failed", "attempts=1", "error=the upstream closed the connection without a response: EOF")
	r.send(http.MethodPost, "/torn", "")
	log.next("status=200", "bytes=4", "reason=cut_short", "error=reading the upstream's response: unexpected EOF")
	sent := r.guard().Sent
	conn := r.dial("GET http://user:secret@shop.test/left HTTP/1.1\r\nHost: a\r\n\r\n")
	await(t, "the send", func() bool { return r.guard().Sent > sent })
	conn.Close()
	log.next("status=499", "reason=cancelled", "host=shop.test", "path=/left", "bytes=0", "error=the client left before the response had ended")
	r.dial("CONNECT shop.test:443 HTTP/1.1\r\nHost: a\r\n\r\n")
	log.next("status=501", "method=CONNECT", "reason=no_connect")
	r.send(http.MethodPut, r.adminURL("/outbound/shop/breaker"), "open").want(t, 200, "")
	r.get("/").want(t, 503, "")
	log.next("status=503", "reason=open", "refused_by=shop", "attempts=0")
	if all := strings.Join(log.lines(), "\n"); strings.Contains(all, "secret") {
		t.Errorf("a secret is in %s", all)
	}
}

func TestTheAccessLogCountsAFailoverAsAnAttempt(t *testing.T) {
	t.Parallel()
	alive := serve(t, says("ok")).URL
	r, log := startLogged(t, "proxy: [{listen: 0, to: [%q, %q]}]", dead(t), alive)
	await(t, "a failover", func() bool {
		r.get("/").want(t, 200, "ok")
		return log.next("status=200", "upstream="+alive, "reason=<nil>")["attempts"] == 2.0
	})
}

func TestTheAccessLogHasTheStatusOfAnRPC(t *testing.T) {
	t.Parallel()
	r, log := startLogged(t, "inbound: {api: {rate_limit: {rate: 1/h, burst: 1}}}\nproxy: [{listen: 0, to: %q, inbound: api}]", serveCart(t, endsWith(codes.Unavailable, true)).url)
	c := r.caller()
	c.call(t.Context(), cartPay)
	log.next("path="+cartPay, "status=200", "rpc_status=unavailable", "reason=<nil>")
	c.call(t.Context(), cartPay)
	log.next("rpc_status=resource_exhausted", "reason=rate_limited")
}

var madeID = regexp.MustCompile(`^[0-9a-f]{32}$`)

func TestARequestIDIsTakenOnlyFromATrustedProxy(t *testing.T) {
	t.Parallel()
	upstream := serve(t, func(w http.ResponseWriter, r *http.Request) {
		w.WriteHeader(http.StatusEarlyHints)
		w.Header().Set("X-Request-Id", "its-own")
		fmt.Fprint(w, strings.Join(r.Header["X-Request-Id"], " and "))
	}).URL
	const file = "inbound: {api: {trusted_proxies: [%s]}}\nproxy: [{listen: 0, to: %q, inbound: api}]"
	seen := map[string]bool{}
	for trusted, client := range map[string]string{"127.0.0.1/32": "192.0.2.7", "10.0.0.0/8": "127.0.0.1"} {
		r, log := startLogged(t, file, trusted, upstream)
		for given, valid := range map[string]bool{`edge-"1"`: true, "": false, "two words": false, "é": false, strings.Repeat("x", 129): false} {
			got := r.get("/", "X-Request-Id: "+given, "X-Forwarded-For: 192.0.2.7", "Connection: X-Request-Id")
			id := got.body
			if kept := valid && client != "127.0.0.1"; kept && id != given || !kept && !madeID.MatchString(id) || seen[id] {
				t.Errorf("trusting %s, %q became %q", trusted, given, id)
			}
			if seen[id] = true; strings.Join(got.header["X-Request-Id"], " and ") != id {
				t.Errorf("the upstream got %s, and the client %s", id, got.header["X-Request-Id"])
			}
			log.next("request_id="+id, "upstream_request_id=its-own", "client="+client, "status=200")
		}
	}
	if got := start(t, file, "10.0.0.0/8", upstream).get("/", "X-Request-Id: mine"); got.body != "mine" || got.header.Get("X-Request-Id") != "its-own" {
		t.Errorf("with no access log, the upstream got %q and the client %v", got.body, got.header)
	}
}

func TestEachKindOfResponseHasItsOwnRequestID(t *testing.T) {
	t.Parallel()
	r, log := startLogged(t, "inbound: {api: {idempotency: {}}}\nproxy: [{listen: 0, to: %q, inbound: api, fallbacks: [{match: /kept, last_good: 1h}]}]",
		serve(t, func(w http.ResponseWriter, r *http.Request) {
			if w.Header()["X-Request-Id"] = r.Header["X-Request-Id"]; r.Header.Get("Upgrade") != "" {
				echoesUpgraded(w, r)
			} else if r.UserAgent() == "unlucky" {
				w.WriteHeader(http.StatusInternalServerError)
			}
		}).URL)
	check := func(h http.Header, fields ...string) {
		t.Helper()
		log.next(append(fields, "request_id="+strings.Join(h["X-Request-Id"], " and "), "upstream_request_id=<nil>")...)
	}
	check(r.send(http.MethodPost, "/", "a", "Idempotency-Key: k").header, "attempts=1")
	check(r.send(http.MethodPost, "/", "a", "Idempotency-Key: k").header, "attempts=0", "status=200")
	check(r.send(http.MethodPost, "/", "b", "Idempotency-Key: k").header, "reason=key_reused")
	check(r.get("/kept").header)
	check(r.get("/kept", "User-Agent: unlucky").header, "fallback=last_good")

	conn := r.dial("GET / HTTP/1.1\r\nHost: a\r\nConnection: Upgrade\r\nUpgrade: websocket\r\n\r\n")
	resp, err := http.ReadResponse(bufio.NewReader(conn), nil)
	if err != nil {
		t.Fatal(err)
	}
	resp.Body.Close()
	conn.Close()
	check(resp.Header, "status=101", "reason=<nil>")
}

func TestASampleLeavesOutOnlyRequestsThatWentWell(t *testing.T) {
	t.Parallel()
	log := &accessLog{t: t, path: filepath.Join(t.TempDir(), "access.log")}
	r := start(t, "{access_log: {to: %q, sample: 25%%}, proxy: [{listen: 0, to: %q}]}", log.path, serve(t, func(w http.ResponseWriter, r *http.Request) {
		if r.URL.Path == "/bad" {
			w.WriteHeader(http.StatusInternalServerError)
		}
	}).URL)
	for i := range 440 {
		r.get([]string{"/bad", "/good"}[min(i%11, 1)])
	}
	r.stop()
	<-r.done // The last lines are written by now.
	all := strings.Join(log.lines(), "\n")
	if good, bad := strings.Count(all, `"/good"`), strings.Count(all, `"/bad"`); good < 45 || good > 160 || bad != 40 { // over six standard deviations
		t.Errorf("%d of 400 successes and %d of 40 failures are logged", good, bad)
	}
}

func TestTheAccessLogFollowsRotationAndReloads(t *testing.T) {
	t.Parallel()
	upstream := serve(t, says("ok")).URL
	r, log := startLogged(t, "proxy: [{listen: 0, to: %q}]", upstream)
	old, moved, sent := &accessLog{path: log.path + ".1"}, &accessLog{path: log.path + ".moved"}, 0
	reaches := func(l *accessLog) func() bool {
		return func() bool { sent++; r.get("/").want(t, 200, "ok"); return len(l.lines()) > 0 }
	}
	await(t, "a line", reaches(log))
	if err := os.Rename(log.path, old.path); err != nil {
		t.Fatal(err)
	}
	await(t, "a new file", reaches(log))
	const file = "{access_log: %q, proxy: [{listen: 0, to: %q}]}\n"
	r.write(file, filepath.Join(old.path, "no-folder"), upstream)
	r.awaitLog("access_log.to: open ")
	r.write(file, moved.path, upstream)
	await(t, "the file of the reload", reaches(moved))
	await(t, "every line", func() bool { return len(old.lines())+len(log.lines())+len(moved.lines()) == sent })
}

func TestAnAccessLogThatNobodyReadsDelaysNoRequestAndCountsWhatItDrops(t *testing.T) {
	t.Parallel()
	reader, writer, err := os.Pipe()
	if err != nil {
		t.Fatal(err)
	}
	defer reader.Close()
	r := start(t, "{admin: 0, access_log: /dev/fd/%d, proxy: [{listen: 0, to: %q}]}", writer.Fd(), serve(t, says("ok")).URL)
	writer.Close()
	const requests = 800 // of 12 KiB each, once escaped
	for range requests {
		r.get("/", "User-Agent: a"+strings.Repeat("\t", 2000)+"z").want(t, 200, "ok")
	}
	r.kept()
	if !regexp.MustCompile(`"access_log": \{\s*"dropped": [1-9]`).MatchString(r.get(r.adminURL("/state")).body) {
		t.Error("the state shows no dropped line")
	}
	if !regexp.MustCompile(`\nseawall_access_log_dropped_total [1-9]`).MatchString(r.scrape().body) {
		t.Error("the metrics show no dropped line")
	}
	var told, written int64
	for lines := json.NewDecoder(reader); told+written < requests; {
		var line struct{ Lines, Status int64 }
		if err := lines.Decode(&line); err != nil {
			t.Fatal(err)
		}
		told, written = told+line.Lines, written+line.Status/200
	}
	if dropped := r.outputs.Log.Dropped(); told != dropped || told+written != requests {
		t.Errorf("%d lines are written; the log tells of %d more, and counts %d", written, told, dropped)
	}
}

func TestARequestThatIsNotHTTPIsLoggedWithoutItsText(t *testing.T) {
	t.Parallel()
	r, log := startLogged(t, "admin: 0\nproxy: [{listen: 0, to: %q}]", serve(t, says("hello")).URL)
	r.dial("GET /a HTTP/1.1\r\nHost: h\r\nAuthorization secret\r\n\r\n")
	log.next("status=400", "reason=bad_request", "client=127.0.0.1", "attempts=0")
	r.dial("GET /b HTTP/1.1\r\n\r\n")
	log.next("status=400", "reason=bad_request", "path=/b", "error=the request has no Host header")
	if all := strings.Join(log.lines(), ""); strings.Contains(all, "secret") {
		t.Errorf("the log quotes a header: %s", all)
	}
}
