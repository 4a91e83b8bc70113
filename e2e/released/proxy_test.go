package released

import (
	"bufio"
	"bytes"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync/atomic"
	"syscall"
	"testing"
	"time"
)

const proxyPolicy = `
inbound:
  mygate: {idempotency: {}, routes: [{match: /limited, rate_limit: {rate: 1/h, key: "header:X-Api-Key"}}]}
  mytrial: {dry_run: true, rate_limit: {rate: 1/h}}
outbound:
  myguard: {retry: {jitter: none}, bulkhead: {partitions: {mypart: 5, myother: 5}, limit: 20}}
proxy:
  - listen: 127.0.0.1:0
    to: %[1]s
    inbound: mygate
    outbound: myguard
    health: /healthz
    fallbacks: [{match: GET /kept, last_good: 1h}, {match: GET /fixed, body: none}]
  - {listen: "localhost:0", to: %[1]s, inbound: mytrial, outbound: myguard}
admin: {listen: 127.0.0.1:0, token: secret, allow_faults: true}
access_log: {to: stdout}
`

// proxy lists what the running proxy shows: its headers, admin routes, state, metrics and log.
func (l *listing) proxy(t *testing.T) {
	var failing atomic.Bool
	upstream := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.Method == http.MethodPost {
			l.addHeaders("proxy writes to an upstream", r.Header)
		}
		if failing.Load() && r.URL.Path != "/healthz" {
			w.WriteHeader(http.StatusInternalServerError)
		}
	}))
	defer upstream.Close()
	path := filepath.Join(t.TempDir(), "seawall.yaml")
	write := func(text string) {
		check(os.WriteFile(path+".new", []byte(text), 0o600))
		check(os.Rename(path+".new", path))
	}
	settings := fmt.Sprintf(proxyPolicy, upstream.URL)
	write(settings)
	cmd := exec.CommandContext(t.Context(), l.command, "proxy", "--policy", path, "--log", "json")
	log := &proxyLog{listing: l, t: t, lines: bufio.NewScanner(must(cmd.StderrPipe()))}
	var accessLog bytes.Buffer
	cmd.Stdout = &accessLog
	check(cmd.Start())
	defer time.AfterFunc(time.Minute, func() { _ = cmd.Process.Kill() }).Stop() // That ends a wait for a line.
	front, trial, admin := log.await("listening"), log.await("listening"), log.await("admin listening")
	log.await("harmful setting")

	send(t, "POST", front+"/pay", "", "Idempotency-Key: k", "Seawall-Priority: low")
	send(t, "GET", front+"/kept", "")
	for _, url := range []string{front + "/limited", front + "/limited", trial, trial} {
		send(t, "GET", url, "", "X-Api-Key: k")
	}
	log.await("stepped in")
	log.await("dry run: would have stepped in")
	failing.Store(true)
	for _, route := range []string{"/kept", "/fixed"} {
		l.addHeaders("proxy writes on a fallback", send(t, "GET", front+route, "").header)
	}
	l.admin(t, admin)
	log.await("seawall: state_changed")
	_, code := l.run(t, "proxy --to "+upstream.URL+" --listen "+front)
	l.add("exit code of seawall proxy, its port taken: %d", code)

	write("no: such key\n")
	log.await("reload failed: keeping the last good policy")
	l.addJSON("json of /state", send(t, "GET", admin+"/state", "", token).body)
	write(settings + "shutdown: {drain: 5s}\n")
	log.await("reloaded")
	check(cmd.Process.Signal(syscall.SIGTERM))
	log.await("stopping")
	_ = cmd.Wait() // Its code is listed.
	l.add("exit code of seawall proxy, on SIGTERM: %d", cmd.ProcessState.ExitCode())
	for line := range bytes.Lines(accessLog.Bytes()) {
		l.addJSON("access log", line)
	}
}

const token = "Authorization: Bearer secret"

// admin tries each route that the listener's own index names.
func (l *listing) admin(t *testing.T, address string) {
	for line := range strings.Lines(string(send(t, "GET", address, "").body)) {
		route, _, _ := strings.Cut(strings.TrimSpace(line), ",")
		method, path, _ := strings.Cut(route, " ")
		url, bodies := address+strings.Replace(path, "NAME", "myguard", 1), []string{""}
		switch {
		case strings.HasSuffix(path, "/breaker"):
			bodies = []string{"open", "closed", "auto", "nonsense"}
		case method == "PUT":
			bodies = []string{`{"kind":"error"}`, `{"kind":"delay","delay":"1ms","ratio":0.5,"for":"1m"}`, `{"kind":"hang"}`, `{"kind":"lost_reply"}`, "nonsense"}
		}
		l.add("admin %s, no token: %d", route, send(t, method, url, "").status)
		for _, body := range bodies {
			got := send(t, method, url, body, token)
			kind, _, _ := strings.Cut(got.header.Get("Content-Type"), ";")
			l.add("admin %s: %d %s", strings.TrimSpace(route+" "+body), got.status, kind)
			l.addJSON("json of "+path, got.body)
			l.addPrometheus("proxy metric", got.body)
		}
		if method == "PUT" && strings.HasSuffix(path, "/fault") {
			l.addJSON("json of /state", send(t, "GET", address+"/state", "", token).body)
		}
	}
}

// A proxyLog lists only the lines that are awaited, since others come and go with timing.
type proxyLog struct {
	*listing
	t      *testing.T
	lines  *bufio.Scanner
	unread []string
}

// await lists the fields of the first unread line with this message, and returns its address.
func (p *proxyLog) await(message string) (address string) {
	for i := 0; ; i++ {
		if i == len(p.unread) {
			if !p.lines.Scan() {
				p.t.Fatalf("the proxy did not log %q, only:\n%s", message, strings.Join(p.unread, "\n"))
			}
			p.unread = append(p.unread, p.lines.Text())
		}
		var entry struct{ Msg, Address string }
		if line := []byte(p.unread[i]); json.Unmarshal(line, &entry) == nil && entry.Msg == message {
			p.addJSON(fmt.Sprintf("log line %q", message), line)
			p.unread[i] = ""
			return entry.Address
		}
	}
}

type response struct {
	status          int
	header, trailer http.Header
	body            []byte
}

func send(t *testing.T, method, url, body string, headers ...string) response {
	req := must(http.NewRequestWithContext(t.Context(), method, "http://"+url, strings.NewReader(body)))
	req.Header = headerOf(headers...)
	resp, err := http.DefaultClient.Do(req)
	if err != nil {
		t.Fatal(err)
	}
	defer resp.Body.Close()
	text := must(io.ReadAll(resp.Body))
	return response{resp.StatusCode, resp.Header, resp.Trailer, text}
}

// headerOf takes lines such as "Retry-After: 1", and skips empty ones.
func headerOf(lines ...string) http.Header {
	h := http.Header{}
	for _, line := range lines {
		if name, value, ok := strings.Cut(line, ": "); ok {
			h.Add(name, value)
		}
	}
	return h
}
