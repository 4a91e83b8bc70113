package proxy

import (
	"context"
	"fmt"
	"log/slog"
	"net"
	"net/http"
	"net/http/httptest"
	"net/netip"
	"strings"
	"sync/atomic"
	"syscall"
	"testing"

	"golang.org/x/net/dns/dnsmessage"

	"github.com/seawall-go/seawall/internal/env"
)

// A headless is servers on one port of 127.0.0.1 to 127.0.0.3, each of which says its last digit, and a DNS server that lists some.
type headless struct {
	url    string
	pods   [3]*httptest.Server
	sick   atomic.Int32           // the one that answers 500
	listed atomic.Pointer[string] // their digits
	lookup lookupFunc
}

func newHeadless(t *testing.T, listed string) *headless {
	t.Helper()
	h := new(headless)
	h.listed.Store(&listed)
	for port, i := "0", 0; i < len(h.pods); i++ {
		socket, err := net.Listen("tcp", fmt.Sprintf("127.0.0.%d:%s", i+1, port))
		if err != nil {
			t.Fatal(err)
		}
		_, port, _ = net.SplitHostPort(socket.Addr().String())
		pod := &httptest.Server{Listener: socket, Config: &http.Server{Handler: http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
			if int(h.sick.Load()) == i+1 {
				w.WriteHeader(http.StatusInternalServerError)
			}
			fmt.Fprint(w, i+1)
		})}}
		pod.Start()
		t.Cleanup(pod.Close)
		h.pods[i], h.url = pod, "http://Shop.test.:"+port
	}
	dns, err := net.ListenPacket("udp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { dns.Close() })
	go h.answer(dns)
	resolver := &net.Resolver{PreferGo: true, Dial: func(ctx context.Context, _, _ string) (net.Conn, error) {
		return new(net.Dialer).DialContext(ctx, "udp", dns.LocalAddr().String())
	}}
	h.lookup = func(ctx context.Context, host string) ([]netip.Addr, error) {
		return resolver.LookupNetIP(ctx, "ip", host)
	}
	return h
}

func (h *headless) answer(dns net.PacketConn) {
	for packet := make([]byte, 1500); ; {
		n, from, err := dns.ReadFrom(packet)
		var m dnsmessage.Message
		if err != nil || m.Unpack(packet[:n]) != nil {
			return
		}
		m.Response, m.Authoritative, m.Additionals = true, true, nil
		for _, digit := range []byte(*h.listed.Load()) {
			if q := m.Questions[0]; q.Type == dnsmessage.TypeA {
				m.Answers = append(m.Answers, dnsmessage.Resource{
					Header: dnsmessage.ResourceHeader{Name: q.Name, Class: q.Class}, Body: &dnsmessage.AResource{A: [4]byte{127, 0, 0, digit - '0'}},
				})
			}
		}
		reply, _ := m.Pack()
		_, _ = dns.WriteTo(reply, from)
	}
}

// start runs a proxy with more keys for its listener, and waits until that knows the addresses.
func (h *headless) start(t *testing.T, keys string) *rig {
	t.Helper()
	r := startWith(t, h.lookup, "outbound: {once: {retry: off}}\nproxy: {listen: 0, to: %q, dns: {period: 200ms}, %s}", h.url, keys)
	h.list(r, *h.listed.Load())
	return r
}

func (h *headless) list(r *rig, digits string) {
	r.t.Helper()
	h.listed.Store(&digits)
	await(r.t, "the addresses "+digits, func() bool {
		p, known := r.listeners[0].backends()[0].pool, ""
		p.mu.Lock()
		defer p.mu.Unlock()
		for _, addr := range p.settings.Load().addresses[h.url] {
			known += strings.TrimPrefix(addr.String(), "127.0.0.")
		}
		return known == digits
	})
}

func TestEachAddressOfANameIsAnUpstreamThatIsSetAsideByItself(t *testing.T) {
	t.Parallel()
	h := newHeadless(t, "123")
	r := h.start(t, "")
	if got := r.tally(30); len(got) != 3 {
		t.Errorf("the requests went to %v", got)
	}
	h.sick.Store(2)
	await(t, "the sick one to be set aside", func() bool { r.get("/"); return r.upstream(1).Aside() })
	if r.upstream(0).Aside() || r.upstream(2).Aside() {
		t.Error("a sound one is aside too")
	}
	r.awaitLog("#127.0.0.2")
	h.list(r, "13")
	if got := r.tally(20); len(got) != 2 {
		t.Errorf("once it is gone, the requests went to %v", got)
	}
}

func TestADeadAddressFailsNoRequestEvenWithRetriesOff(t *testing.T) {
	t.Parallel()
	h := newHeadless(t, "123")
	r := h.start(t, "outbound: once")
	kill(h.pods[0])
	for range 10 {
		r.send("POST", "/", "5").want(t, 200, "")
	}
}

func TestEachAddressHasItsOwnHealthCheck(t *testing.T) {
	t.Parallel()
	h := newHeadless(t, "12")
	h.sick.Store(1)
	r := h.start(t, "health: {path: /, period: 200ms}")
	r.awaitLog("#127.0.0.2 state=up")
	if got := r.tally(10); got["2"] != 10 {
		t.Errorf("the requests went to %v", got)
	}
}

func TestANewAddressIsRampedUp(t *testing.T) {
	t.Parallel()
	for rampUp, want := range map[string][2]int{"1h": {5, 8}, "off": {25, 41}} { // of 66 requests
		h := newHeadless(t, "1")
		r := h.start(t, "ramp_up: "+rampUp)
		h.list(r, "12")
		if got := r.tally(66); got["2"] < want[0] || got["2"] > want[1] {
			t.Errorf("with ramp_up: %s the requests went to %v", rampUp, got)
		}
	}
}

func TestAnUpstreamThatPassesItsHealthCheckAgainIsRampedUp(t *testing.T) {
	t.Parallel()
	h := newHeadless(t, "1")
	const policy = "proxy: {listen: 0, to: [%q, %q], ramp_up: %s, health: {path: /, period: 200ms, down_after: 1, up_after: 1}}"
	h.sick.Store(2)
	r := start(t, policy, h.pods[0].URL, h.pods[1].URL, "off")
	r.awaitLog(h.pods[0].URL + " state=up")
	r.write(policy, h.pods[0].URL, h.pods[1].URL, "1h")
	r.awaitLog("reloaded")
	h.sick.Store(0)
	r.awaitLog(h.pods[1].URL + " state=up")
	if got := r.tally(66); got["2"] < 1 || got["2"] > 8 {
		t.Errorf("the requests went to %v", got)
	}
}

func TestBusyConnectionsFollowANameThatMoves(t *testing.T) {
	t.Parallel()
	h := newHeadless(t, "1")
	r := h.start(t, "")
	r.get("/").want(t, 200, "1")
	h.list(r, "2")
	r.get("/").want(t, 200, "2")
}

func TestAMachineWithAnAddressInEachFamilyIsOneUpstream(t *testing.T) {
	for addresses, want := range map[string]string{
		"127.0.0.1 ::1": "[]", "10.0.0.1 10.0.0.2 fd00::1 fd00::2": "[10.0.0.1 10.0.0.2]", "fd00::1 fd00::2": "[fd00::1 fd00::2]",
	} {
		var addrs []netip.Addr
		for text := range strings.FieldsSeq(addresses) {
			addrs = append(addrs, netip.MustParseAddr(text))
		}
		if got := fmt.Sprint(apart(addrs, 1)); got != want {
			t.Errorf("%s gives %s, want %s", addresses, got, want)
		}
	}
}

func TestAMachineWithNoIPv4ReachesANameByIPv6(t *testing.T) {
	p := newPool("", slog.New(slog.DiscardHandler), Surroundings{Env: env.New(nil)}, func(context.Context, string) ([]netip.Addr, error) {
		return []netip.Addr{netip.MustParseAddr("127.0.0.1"), netip.MustParseAddr("127.0.0.2"), netip.IPv6Loopback()}, nil
	})
	var tried []string
	p.dial = func(_ context.Context, _, address string) (net.Conn, error) {
		if tried = append(tried, address); address[0] != '[' {
			return nil, &net.OpError{Op: "dial", Err: syscall.ENETUNREACH}
		}
		conn, _ := net.Pipe()
		return conn, nil
	}
	_, err := p.dialerOf(newUpstream("http://shop.test", netip.MustParseAddr("127.0.0.2")))(t.Context(), "tcp", "shop.test:80")
	if err != nil || fmt.Sprint(tried) != "[127.0.0.2:80 [::1]:80]" {
		t.Errorf("it tried %v: %v", tried, err)
	}
}
