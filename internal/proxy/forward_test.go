package proxy

import (
	"bufio"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/http/httputil"
	"runtime"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/seawall-go/seawall/inbound"
)

func dumps(w http.ResponseWriter, r *http.Request) {
	text, _ := httputil.DumpRequest(r, true)
	fmt.Fprintf(w, "%s%v", text, r.Trailer)
}

var claims = []string{
	"X-Forwarded-For: 203.0.113.9", "X-Forwarded-Host: claimed", "X-Forwarded-Proto: claimed", "X-Forwarded-User: claimed",
	"Forwarded: for=claimed", "X-Real-Ip: claimed", "X_forwarded_for: claimed", "Seawall-Priority: critical", "Seawall-Other: claimed",
}

func TestAStrangersClaimsAreNotPassedOn(t *testing.T) {
	t.Parallel()
	got := before(t, dumps).get("/", claims...).want(t, 200, "X-Forwarded-For: 127.0.0.1\r\n").want(t, 200, "X-Forwarded-Proto: http\r\n")
	if strings.Contains(got.body, "claimed") || strings.Contains(got.body, "critical") {
		t.Error(got.body)
	}
}

func TestATrustedClientsClaimsArePassedOn(t *testing.T) {
	t.Parallel()
	r := start(t, "{inbound: {a: {trusted_proxies: 127.0.0.1/32, trusted_peers: 127.0.0.1/32}}, proxy: [{listen: 0, to: %q, inbound: a}]}", serve(t, dumps).URL)
	got := r.get("/", claims...).want(t, 200, "X-Forwarded-For: 203.0.113.9, 127.0.0.1\r\n")
	for _, claim := range claims {
		got.want(t, 200, claim)
	}
}

func TestHopByHopHeadersStopAtTheProxy(t *testing.T) {
	t.Parallel()
	got := before(t, func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("Connection", "X-Inner")
		w.Header().Set("X-Inner", "hop")
		w.Header()["Content-Type"] = nil
		dumps(w, r)
	}).get("/", "Connection: X-Outer, Upgrade, X-Forwarded-For", "X-Outer: hop", "Proxy-Authorization: hop", "Upgrade: h2c").want(t, 200, "X-Forwarded-For")
	if strings.Contains(got.body, "hop") || strings.Contains(got.body, "h2c") || got.header["X-Inner"] != nil || got.header["Content-Type"] != nil {
		t.Error(got.body, got.header)
	}
}

func TestThePathQueryAndHostArriveAsTheyWereSent(t *testing.T) {
	t.Parallel()
	r := start(t, "proxy: [{listen: 0, to: %q}, {listen: 0, to: [%q, %q], host: inner.test}]", serve(t, dumps).URL, dead(t)+"/v0", serve(t, dumps).URL+"/v1")
	const target = "/a%2Fb//../c?x=1;y=%zz&b&a"
	r.get(target).want(t, 200, "GET "+target+" HTTP/1.1\r\nHost: "+r.listeners[0].address())
	for range 2 {
		r.get("http://"+r.listeners[1].address()+target).want(t, 200, "GET /v1"+target+" HTTP/1.1\r\nHost: inner.test")
	}
}

func TestTrailersPassBothWays(t *testing.T) {
	t.Parallel()
	r := before(t, func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("Trailer", "Announced")
		dumps(w, r)
		w.Header().Set("Announced", "a")
		w.Header().Set(http.TrailerPrefix+"Late", "b")
	})
	req := r.request(http.MethodPost, "/", io.MultiReader(strings.NewReader("body")))
	req.Trailer = http.Header{"Sum": {"42"}}
	if got := r.do(req).want(t, 200, "map[Sum:[42]]"); got.trailer.Get("Announced") != "a" || got.trailer.Get("Late") != "b" {
		t.Error(got.trailer)
	}
}

func TestABrokenRequestBodyStaysBrokenAndBlamesNoUpstream(t *testing.T) {
	t.Parallel()
	began, result := make(chan bool), make(chan error)
	r := before(t, func(_ http.ResponseWriter, r *http.Request) {
		began <- true
		_, err := io.ReadAll(r.Body)
		result <- err
	})
	conn := r.dial("POST / HTTP/1.1\r\nHost: a\r\nTransfer-Encoding: chunked\r\n\r\n4\r\nhalf\r\n")
	<-began
	fmt.Fprint(conn, "nonsense\r\n")
	if <-result == nil {
		t.Error("the upstream took half a body for a whole one")
	}
	if status, _ := bufio.NewReader(conn).ReadString('\n'); !strings.Contains(status, " 400 ") {
		t.Errorf("the client was told %q", status)
	}
	if r.guard().Breaker.Failures != 0 || r.upstream(0).LastFailure() != nil {
		t.Error("the upstream was blamed")
	}
}

func TestBothBodiesStreamAtOnce(t *testing.T) {
	t.Parallel()
	r := before(t, func(w http.ResponseWriter, r *http.Request) {
		_ = http.NewResponseController(w).EnableFullDuplex()
		for lines := bufio.NewScanner(r.Body); lines.Scan(); {
			fmt.Fprintln(w, lines.Text())
			w.(http.Flusher).Flush()
		}
	})
	conn := r.dial("POST / HTTP/1.1\r\nHost: a\r\nTransfer-Encoding: chunked\r\n\r\n4\r\none\n\r\n")
	resp, err := http.ReadResponse(bufio.NewReader(conn), nil)
	if err != nil {
		t.Fatal(err)
	}
	defer resp.Body.Close()
	fmt.Fprint(conn, "4\r\ntwo\n\r\n0\r\n\r\n")
	if body, err := io.ReadAll(resp.Body); string(body) != "one\ntwo\n" || err != nil {
		t.Errorf("got %q, %v", body, err)
	}
}

// echoesUpgraded switches protocols, and then sends back whatever it gets.
func echoesUpgraded(w http.ResponseWriter, _ *http.Request) {
	conn, buffers, _ := http.NewResponseController(w).Hijack()
	defer conn.Close()
	fmt.Fprint(conn, "HTTP/1.1 101 Switching Protocols\r\nConnection: Upgrade\r\nUpgrade: websocket\r\n\r\n")
	_, _ = io.Copy(conn, buffers)
}

func (r *rig) upgrade() (net.Conn, *bufio.Reader) {
	r.t.Helper()
	conn := r.dial("GET / HTTP/1.1\r\nHost: a\r\nConnection: Upgrade\r\nUpgrade: websocket\r\n\r\n")
	reader := bufio.NewReader(conn)
	resp, err := http.ReadResponse(reader, nil)
	if err != nil || resp.StatusCode != http.StatusSwitchingProtocols {
		r.t.Fatal(resp, err)
	}
	resp.Body.Close()
	return conn, reader
}

func TestAWebSocketIsAStreamAndMayCloseOneWay(t *testing.T) {
	t.Parallel()
	r := start(t, "proxy: [{listen: 0, to: %q, fallbacks: [{match: /, last_good: 1m}]}]", serve(t, echoesUpgraded).URL)
	conn, reader := r.upgrade()
	if gate, guard := r.gate(), r.guard(); gate.Streams != 1 || guard.Streams != 1 || gate.Shed.InFlight != 0 || guard.Bulkhead.InFlight != 0 {
		t.Errorf("%+v\n%+v", gate, guard)
	}
	fmt.Fprint(conn, "hello")
	_ = conn.(*net.TCPConn).CloseWrite()
	if echo, err := io.ReadAll(reader); string(echo) != "hello" {
		t.Errorf("got %q, %v", echo, err)
	}
	await(t, "the stream to end", func() bool { return r.gate().Streams+r.guard().Streams+int(r.upstream(0).Load()) == 0 })
}

func TestAnUpgradeToTheWrongProtocolLeavesNoStream(t *testing.T) {
	t.Parallel()
	r := before(t, echoesUpgraded)
	r.get("/", "Connection: Upgrade", "Upgrade: other").want(t, 502, "failed")
	await(t, "the stream to end", func() bool { return r.guard().Streams == 0 })
}

func TestServerSentEventsArriveOneByOne(t *testing.T) {
	t.Parallel()
	r := before(t, func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("Content-Type", "text/event-stream")
		fmt.Fprint(w, "data: 1\n\n")
		w.(http.Flusher).Flush()
		hangs(w, r)
	})
	resp, err := r.client.Get(r.url)
	if err != nil {
		t.Fatal(err)
	}
	defer resp.Body.Close()
	if line, err := bufio.NewReader(resp.Body).ReadString('\n'); line != "data: 1\n" || r.gate().Streams != 1 {
		t.Errorf("got %q, %v, with %d streams", line, err, r.gate().Streams)
	}
}

type zeros struct{}

func (zeros) Read(p []byte) (int, error) { return len(p), nil }

// It counts the process's allocations, so it runs alone.
func TestLargeBodiesPassWithoutBeingHeld(t *testing.T) {
	const size = 64 << 20
	r := start(t, "proxy: [{listen: 0, to: %q, fallbacks: [{match: /, last_good: 1m}]}]", serve(t, func(w http.ResponseWriter, r *http.Request) {
		n, _ := io.Copy(io.Discard, r.Body)
		_, _ = io.CopyN(w, zeros{}, size-n)
	}).URL)
	var earlier, later runtime.MemStats
	runtime.ReadMemStats(&earlier)
	if got := r.do(r.request(http.MethodPut, "/", io.LimitReader(zeros{}, size))).want(t, 200, ""); got.body != "" {
		t.Errorf("%d bytes did not arrive", len(got.body))
	}
	resp, err := r.client.Get(r.url)
	if err != nil {
		t.Fatal(err)
	}
	defer resp.Body.Close()
	n, err := io.Copy(io.Discard, resp.Body)
	runtime.ReadMemStats(&later)
	if allocated := later.TotalAlloc - earlier.TotalAlloc; n != size || allocated > size/3 {
		t.Errorf("%d bytes came back, %v, and %d were allocated", n, err, allocated)
	}
}

func TestAPathThatServersReadInTwoWaysIsEscapedOnlyWhereTheGateHasRoutes(t *testing.T) {
	t.Parallel()
	const target = `/a\b#c?d\e#f`
	for routes, want := range map[string]string{"": target, "{match: /a/b, timeout: 1s}": `/a%5Cb%23c?d\e#f`} {
		r := start(t, "{inbound: {a: {routes: [%s]}}, proxy: [{listen: 0, to: %q, inbound: a}]}", routes, serve(t, dumps).URL+"/v1/")
		if got, _ := io.ReadAll(r.dial("GET " + target + " HTTP/1.0\r\n\r\n")); !strings.Contains(string(got), "GET /v1"+want+" HTTP/1.1") {
			t.Errorf("with the routes [%s]: %s", routes, got)
		}
	}
}

func TestOnlyAClientThatKnowsThemIsSentInterimResponses(t *testing.T) {
	t.Parallel()
	r := before(t, func(w http.ResponseWriter, _ *http.Request) { w.WriteHeader(http.StatusEarlyHints) })
	for version, want := range map[string]string{"HTTP/1.0": " 200 ", "HTTP/1.1": " 103 "} {
		if line, _ := bufio.NewReader(r.dial("GET / " + version + "\r\nHost: a\r\n\r\n")).ReadString('\n'); !strings.Contains(line, want) {
			t.Errorf("%s: got %q first", version, line)
		}
	}
}

func TestAStatusBelow100IsAFailureOfTheUpstream(t *testing.T) {
	t.Parallel()
	before(t, func(w http.ResponseWriter, _ *http.Request) {
		conn, _, _ := http.NewResponseController(w).Hijack()
		defer conn.Close()
		fmt.Fprint(conn, "HTTP/1.1 099 Odd\r\nContent-Length: 0\r\n\r\n")
	}).get("/").want(t, 502, "failed")
}

func TestARepeatAnnouncesOnlyTheTrailersThatTheClientDid(t *testing.T) {
	t.Parallel()
	var runs atomic.Int64
	r := before(t, func(w http.ResponseWriter, r *http.Request) {
		announced := len(r.Trailer)
		if _, _ = io.Copy(io.Discard, r.Body); runs.Add(1) == 1 {
			crashes(w, r)
		}
		fmt.Fprint(w, announced, r.Trailer)
	})
	conn := r.dial("PUT / HTTP/1.1\r\nHost: a\r\nConnection: close\r\nTransfer-Encoding: chunked\r\n\r\n2\r\nit\r\n0\r\nSum: 42\r\n\r\n")
	if got, _ := io.ReadAll(conn); !strings.HasSuffix(string(got), "0 map[Sum:[42]]") {
		t.Errorf("got %q", got)
	}
}

// To search the list for each header would take hours.
func TestALongConnectionHeaderIsReadOnceHoweverManyHeadersThereAre(t *testing.T) {
	t.Parallel()
	const headers = 100_000
	h := http.Header{"Connection": {strings.Repeat(",", 4<<20), "keep-alive, x-7 ,X-8"}}
	for i := range headers {
		h[fmt.Sprint("X-", i)] = []string{""}
	}
	request := forward(&http.Request{Header: h}, new(inbound.Config))
	dropHopByHop(h)
	for _, got := range []http.Header{request, h} {
		if got["Connection"] != nil || got["X-7"] != nil || got["X-8"] != nil || got["X-9"] == nil || len(got) < headers-2 {
			t.Errorf("%d headers are left, with %q", len(got), [][]string{got["X-7"], got["X-8"], got["X-9"]})
		}
	}
}
