// Package loopback tells the requests of someone at this machine from all others.
package loopback

import (
	"net/http"
	"net/netip"
	"net/url"
	"strings"
)

// Request reports whether r was made on this machine and meant for it. A web page can
// point its own name at loopback, and a proxy on this machine speaks for strangers.
func Request(r *http.Request) bool {
	client, _ := netip.ParseAddrPort(r.RemoteAddr)
	relayed := r.Header["Forwarded"] != nil || r.Header["X-Forwarded-For"] != nil || r.Header["X-Real-Ip"] != nil
	return client.Addr().IsLoopback() && Host((&url.URL{Host: r.Host}).Hostname()) && !relayed
}

// Host reports whether host, which has no port, can only mean this machine.
func Host(host string) bool {
	address, _ := netip.ParseAddr(host)
	return address.IsLoopback() || strings.EqualFold(host, "localhost")
}
