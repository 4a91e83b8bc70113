package proxy

import (
	"cmp"
	"context"
	"crypto/tls"
	"net"
	"net/http"
	"net/http/httputil"
	"net/netip"
	"net/url"
	"strings"
	"sync/atomic"
	"time"

	"github.com/seawall-go/seawall/internal/adapter/balance"
	"github.com/seawall-go/seawall/internal/adapter/httpsend"
)

// An upstream is one URL of a backend, or one of the addresses of its name. It outlives reloads that keep those.
type upstream struct {
	balance.Upstream[*upstream]
	name  string
	url   *url.URL
	addr  netip.Addr // zero unless its name has many
	conns atomic.Pointer[httpsend.Pool]
	// setup is the latest that has listed it. A request may span a reload, and must not take one upstream's host or secrets to another.
	setup atomic.Pointer[setup]

	// Only the pool's periodic work uses the rest.
	loggedAside bool
	loggedAt    time.Time
}

// nameOf returns what an upstream is called in the log, the state and the metrics.
func nameOf(url string, addr netip.Addr) string {
	if addr.IsValid() {
		return url + "#" + addr.String()
	}
	return url
}

func newUpstream(text string, addr netip.Addr) *upstream {
	u := &upstream{name: nameOf(text, addr), addr: addr}
	u.Target, u.Group = u, text
	if u.url, _ = url.Parse(text); u.url.Scheme == "h2c" { // The policy has checked it.
		u.url.Scheme = "http"
	}
	return u
}

// aim points req, which must be the attempt's own copy, at the upstream.
func (u *upstream) aim(req *http.Request) {
	target, host := *req.URL, req.Host
	req.URL = &target
	if u.url.Path == "" {
		target.Scheme, target.Host = u.url.Scheme, u.url.Host
		return
	}
	(&httputil.ProxyRequest{Out: req}).SetURL(u.url)
	req.Host = host
	if strings.HasPrefix(req.RequestURI, "/") {
		req.RequestURI = strings.TrimSuffix(u.url.EscapedPath(), "/") + req.RequestURI
	}
}

// edit gives req the Host and the headers that the policy has for the upstream.
func (u *upstream) edit(req *http.Request) {
	s := u.setup.Load()
	req.Host = cmp.Or(s.config.Host, req.Host)
	s.request.apply(req.Header)
}

type dialFunc = func(ctx context.Context, network, address string) (net.Conn, error)

// reconnect gives the upstream fresh connections. The old ones close as they fall idle.
func (u *upstream) reconnect(dial dialFunc, trust *tls.Config) {
	old := u.conns.Swap(httpsend.NewPool(httpsend.Config{
		Dial: dial, TLS: trust, Handshake: 30 * time.Second, Relay: true,
		H2C: strings.HasPrefix(strings.ToLower(u.name), "h2c:"),
	}))
	if old != nil {
		old.CloseIdleConnections()
	}
}
