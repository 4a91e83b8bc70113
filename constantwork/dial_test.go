package constantwork_test

import (
	"context"
	"errors"
	"fmt"
	"net"
	"net/http"
	"net/netip"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"golang.org/x/net/dns/dnsmessage"

	"github.com/seawall-go/seawall"
	"github.com/seawall-go/seawall/constantwork"
)

type fakeConn struct {
	net.Conn
	close func()
}

func (c fakeConn) Close() error { c.close(); return nil }

func TestDialTriesTheOtherAddresses(t *testing.T) {
	// The port is ignored. Addresses that end in 1 connect, in 2 refuse, in 3 hang,
	// and in 4 connect too late.
	for _, c := range []struct{ network, answer, want string }{
		{"tcp", "127.0.0.1 127.0.0.2", "0s 127.0.0.1:80, 0s <nil>"},
		{"tcp", "127.0.0.2 127.0.0.1", "0s 127.0.0.2:80, 0s 127.0.0.1:80, 0s <nil>"},
		{"tcp", "::3 ::13 ::23 127.0.0.1", "0s [::3]:80, 250ms 127.0.0.1:80, 250ms <nil>"},
		{"tcp", "127.0.0.4 127.0.0.1", "0s 127.0.0.4:80, 250ms 127.0.0.1:80, 250ms <nil>, 1s closed"},
		{"tcp", "127.0.0.4 127.0.0.2", "0s 127.0.0.4:80, 250ms 127.0.0.2:80, 1s <nil>"},
		{"tcp", "127.0.0.2 127.0.0.12", "0s 127.0.0.2:80, 0s 127.0.0.12:80, 0s down"},
		{"tcp", "127.0.0.3", "0s 127.0.0.3:80, 5s dial tcp: context deadline exceeded"},
		{"tcp4", "::1 127.0.0.1", "0s 127.0.0.1:80, 0s <nil>"},
		{"tcp6", "127.0.0.1", `0s dial tcp6: "db" has no address of this family`},
		{"tcp", "", `0s dial tcp: seawall: "db" has no known address: the answer has no addresses`},
		{"unix", "", "0s db:80, 0s <nil>"},
	} {
		var config constantwork.ResolverConfig
		w := newWorld(t, 1, &config)
		var log []string
		note := func(what any) { log = append(log, fmt.Sprintf("%v %v", w.now(), what)) }
		r := must(constantwork.NewResolver(config, func(context.Context, string) ([]netip.Addr, error) { return addrs(c.answer), nil }))
		dial := r.Dialer(func(ctx context.Context, _, address string) (net.Conn, error) {
			note(address)
			switch host, _, _ := net.SplitHostPort(address); host[len(host)-1] {
			case '2':
				return nil, errDown
			case '3':
				return nil, w.hang(ctx)
			case '4':
				w.stall(sec)
			}
			return fakeConn{close: func() { note("closed") }}, nil
		})
		w.Go(func() {
			_, err := dial(w.Env().WithDeadline(w.ctx, w.Now().Add(5*sec)), c.network, "db:80")
			note(err)
		})
		w.advance(time.Minute)
		if got := strings.Join(log, ", "); got != c.want || w.Busy() != 0 {
			t.Errorf("%s: %d goroutines are left\n got %s\nwant %s", c.answer, w.Busy(), got, c.want)
		}
	}
}

// startDNS serves 127.0.0.1 for every name, or a failure while broken is set.
func startDNS(t *testing.T, broken *atomic.Bool) *net.Resolver {
	server := must(net.ListenPacket("udp", "127.0.0.1:0"))
	t.Cleanup(func() { _ = server.Close() })
	go func() {
		for packet := make([]byte, 1500); ; {
			n, from, err := server.ReadFrom(packet)
			if err != nil {
				return
			}
			var m dnsmessage.Message
			if m.Unpack(packet[:n]) != nil || len(m.Questions) != 1 {
				continue
			}
			m.Response, m.Authoritative, m.Additionals = true, true, nil
			if q := m.Questions[0]; broken.Load() {
				m.RCode = dnsmessage.RCodeServerFailure
			} else if q.Type == dnsmessage.TypeA {
				m.Answers = []dnsmessage.Resource{{
					Header: dnsmessage.ResourceHeader{Name: q.Name, Class: q.Class},
					Body:   &dnsmessage.AResource{A: [4]byte{127, 0, 0, 1}},
				}}
			}
			_, _ = server.WriteTo(must(m.Pack()), from)
		}
	}()
	return &net.Resolver{PreferGo: true, Dial: func(ctx context.Context, _, _ string) (net.Conn, error) {
		return new(net.Dialer).DialContext(ctx, "udp", server.LocalAddr().String())
	}}
}

func TestRequestsOutliveARealDNSOutage(t *testing.T) {
	var broken atomic.Bool
	dns := startDNS(t, &broken)
	r := must(constantwork.NewResolver(constantwork.ResolverConfig{Timeout: time.Minute}, func(ctx context.Context, host string) ([]netip.Addr, error) {
		return dns.LookupNetIP(ctx, "ip", host)
	}))
	events := make(chan seawall.Event, 1)
	r.Observe(func(_ context.Context, e seawall.Event) { events <- e })
	// refresh lets Run do the round with which it begins, and waits for the news.
	refresh := func(want string) error {
		ctx, cancel := context.WithCancel(t.Context())
		stopped := make(chan error)
		go func() { stopped <- r.Run(ctx) }()
		e := <-events
		cancel()
		if err := <-stopped; e.State != want || !errors.Is(err, context.Canceled) {
			t.Fatalf("event %+v, Run returned %v", e, err)
		}
		return e.Err
	}
	client := &http.Client{Transport: &http.Transport{DialContext: r.Dialer(nil), DisableKeepAlives: true}}
	url := strings.Replace(newSite(t).URL, "127.0.0.1", "shop.test.", 1) + "/status/200"
	request := func() {
		t.Helper()
		if body, err := load(t, constantwork.URL(client, url)); body != "body" {
			t.Errorf("got %q, %v", body, err)
		}
	}

	request()
	broken.Store(true)
	if _, ok := errors.AsType[*net.DNSError](refresh("stale")); !ok {
		t.Error("the cause is not a DNS error")
	}
	request()
	broken.Store(false)
	_ = refresh("resolved")
	request()
	if s := r.Stats(); s.Lookups != 3 || s.Failures != 1 {
		t.Errorf("stats %+v", s)
	}
}
