package lab_test

import (
	"bufio"
	"context"
	"encoding/json"
	"flag"
	"fmt"
	"io"
	"maps"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/chromedp/chromedp"
	"github.com/chromedp/chromedp/kb"

	"github.com/seawall-go/seawall/admin"
	"github.com/seawall-go/seawall/outbound"
)

var screenshots = flag.String("screenshots", "", "save pictures of the admin listener's live page in this folder")

// startProxy runs the command until stop, and returns the URLs of its one listener and of its admin listener.
func startProxy(t *testing.T, policy string) (front, adminURL string, stop func()) {
	proxy := exec.Command(command, "proxy", "--log", "json", "--policy", write(t, []byte(policy)))
	lines := bufio.NewScanner(must(proxy.StderrPipe()))
	if err := proxy.Start(); err != nil {
		t.Fatal(err)
	}
	stop = func() { _, _ = proxy.Process.Kill(), proxy.Wait() } // It may have been stopped already.
	t.Cleanup(stop)
	urls := map[string]string{}
	for urls["admin listening"] == "" {
		var line struct{ Msg, Address string }
		if !lines.Scan() || json.Unmarshal(lines.Bytes(), &line) != nil {
			t.Fatalf("the proxy said %s", lines.Text())
		}
		urls[line.Msg] = "http://" + line.Address
	}
	return urls["listening"], urls["admin listening"], stop
}

func request(method, url, body string, headers ...string) {
	req := must(http.NewRequest(method, url, strings.NewReader(body)))
	for i := 0; i < len(headers); i += 2 {
		req.Header.Set(headers[i], headers[i+1])
	}
	must(http.DefaultClient.Do(req)).Body.Close() //nolint:bodyclose // It is closed here.
}

func (p tab) awaitText(selector string, texts ...string) {
	p.Helper()
	for _, text := range texts {
		p.await(fmt.Sprintf("document.querySelector(%q)?.checkVisibility() && document.querySelector(%[1]q).textContent.includes(%q)", selector, text))
	}
}

func TestTheLivePageFollowsAProxyThroughAnIncident(t *testing.T) {
	well := httptest.NewServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) {}))
	defer well.Close()
	sick := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.URL.Path == "/orders" { // An upstream's words reach the page.
			conn, _, _ := w.(http.Hijacker).Hijack()
			defer conn.Close()
			fmt.Fprint(conn, "HTTP/1.1 500 <img src=x onerror=alert(1)>\r\nConnection: close\r\nContent-Length: 0\r\n\r\n")
		}
	}))
	defer sick.Close()
	front, address, stop := startProxy(t, fmt.Sprintf(`
inbound: {shop: {trusted_proxies: [127.0.0.1/32], routes: [{match: /search, rate_limit: {rate: 1/h, burst: 1}}]}}
outbound: {orders: {}, payments: {}}
proxy: [{listen: 0, to: [%q, %q], inbound: shop, outbound: orders}]
admin: {listen: 0, token: sésame}`, well.URL, sick.URL))

	p := open(t, address, "status of 401", "ERR_CONNECTION_", "ERR_EMPTY_RESPONSE")
	p.awaitText("#login", "Admin token")
	p.start("#token", "wrong"+kb.Enter)
	p.awaitText("#failure", "That is not the admin token")
	p.do(chromedp.Evaluate[chromedp.Void](`document.querySelector("#token").value = "sésame"`))
	p.start("#token", kb.Enter)
	p.awaitText("#summary", "All is well")
	p.await(`!document.querySelector("#failure").checkVisibility()`)
	p.awaitText("#refusals", "Nothing has been refused")
	if gates, guards, upstreams := p.count("#gates tbody tr"), p.count("#guards tbody tr"), p.count("#upstreams tbody tr"); gates != 1 || guards != 2 || upstreams != 2 {
		t.Errorf("the page shows %s", p.text("main"))
	}

	for client, n := range map[string]int{"192.0.2.1": 4, "2001:db8::1": 31} {
		for range n {
			request("GET", front+"/search", "", "X-Forwarded-For", client)
		}
	}
	for range 60 {
		request("GET", front+"/orders", "")
	}
	for _, guard := range []string{"payments", "orders"} {
		request("PUT", address+"/outbound/"+guard+"/breaker", "open", "Authorization", "Bearer sésame")
	}
	request("GET", front, "")
	p.awaitText("#refusals tbody tr:nth-child(1)", "Guard orders", "open")
	p.awaitText("#refusals tbody tr:nth-child(2)", "Gate shop/search", "the client has used up the route's rate limit", "33")
	p.awaitText("#clients tbody tr:nth-child(1)", "2001:db8::/64", "rate limited30")
	p.awaitText("#clients tbody tr:nth-child(2)", "192.0.2.1", "rate limited3")
	p.awaitText("#upstreams tbody tr:nth-child(2)", sick.URL, "set aside", "500 <img src=x onerror=alert(1)>")
	p.awaitText("#summary", "Guard payments: breaker forced open", "Upstream "+sick.URL+": set aside")
	for ; !p.has("#gates [data-label='Refused/s'] .hot"); time.Sleep(100 * time.Millisecond) {
		request("GET", front+"/search", "")
	}
	if elsewhere := value[int](p, `performance.getEntriesByType("resource").filter(r => !r.name.startsWith(location.origin)).length`); elsewhere > 0 || p.count("img") > 0 {
		t.Errorf("the page has loaded %d things from elsewhere, and has %d images", elsewhere, p.count("img"))
	}
	for _, width := range []int64{1280, 910, 390, 320} {
		p.do(chromedp.EmulateViewport(width, 800))
		if over := value[int](p, `Math.max(...[...document.querySelectorAll("html, .card")].map(part => part.scrollWidth - part.clientWidth))`); over > 0 {
			t.Errorf("at %d, the page is %d pixels too wide", width, over)
		}
		if *screenshots != "" {
			_ = os.WriteFile(filepath.Join(*screenshots, fmt.Sprint(width, ".png")), must(chromedp.Run(p.ctx, chromedp.FullScreenshot(100))), 0o600)
		}
	}

	stop()
	p.awaitText("#failure", "does not answer", "figures below are old")
}

func TestTheLivePageKeepsADryRunApartFromRealRefusals(t *testing.T) {
	well := httptest.NewServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) {}))
	defer well.Close()
	front, address, _ := startProxy(t, fmt.Sprintf(`
inbound: {shop: {trusted_proxies: [127.0.0.1/32], rate_limit: {rate: 1/h, burst: 5}, routes: [{match: /, rate_limit: {rate: 1/h, burst: 1, dry_run: true}}]}}
outbound: {orders: {dry_run: true}}
proxy: [{listen: 0, to: %q, inbound: shop, outbound: orders}]
admin: 0`, well.URL))
	send := func(client string, times int) {
		for range times {
			request("GET", front, "", "X-Forwarded-For", client)
		}
	}
	send("192.0.2.1", 2)
	p := open(t, address)
	send("192.0.2.1", 6)
	send("192.0.2.2", 2)
	request("PUT", address+"/outbound/orders/breaker", "open")
	p.awaitText("#refusals tbody tr:nth-child(2)", "dry run", "rate limit8") // It began first, and stays below though it is the latest.
	p.awaitText("#clients tbody tr:nth-child(1)", "rate limited dry run7")
	p.awaitText("#clients tbody tr:nth-child(2)", "rate limited3")
	p.awaitText("#summary", "Guard orders: breaker forced open (dry run)")
}

func TestTheLivePageOfAGoProgramWorksUnderAPathAndCanBePaused(t *testing.T) {
	guard := must(outbound.New(outbound.Config{}))
	server := httptest.NewServer(http.StripPrefix("/ops", admin.Handler(admin.Config{Guards: maps.All(map[string]*outbound.Guard{"constructor": guard})})))
	t.Cleanup(server.Close)
	p := open(t, server.URL+"/ops/status")
	p.awaitText("#guards", "constructor", "breaker closed")
	if p.has("#upstreams") || p.has("#login") {
		t.Errorf("the page shows %s", p.text("main"))
	}

	p.start("#pause", kb.Enter)
	for range 100 {
		_ = guard.Once(t.Context(), func(context.Context) error { return io.ErrUnexpectedEOF })
	}
	time.Sleep(1500 * time.Millisecond) // A page that went on would have asked again.
	p.wantText("#guards", "breaker closed")
	p.start("#pause", kb.Enter)
	p.awaitText("#refusals", "Guard constructor", "a recent error: unexpected EOF")
}
