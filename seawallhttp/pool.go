package seawallhttp

import (
	"context"
	"net"
	"net/http"
	"time"

	"github.com/seawall-go/seawall/outbound"
)

// newPool returns the connection pool of one dependency. The bulkhead bounds the
// connections in use, and the pool keeps as many, so that a busy client does not
// dial for most of its calls.
func newPool(guard *outbound.Guard, manyHosts bool) *http.Transport {
	config := guard.Config()
	const mostIdle = 1024
	perHost := min(config.Bulkhead.Limit, mostIdle)
	if manyHosts {
		perHost = min(perHost, 64)
	}
	return &http.Transport{
		Proxy: http.ProxyFromEnvironment,
		// A dial outlives the attempt that began it, so it needs a limit of its own.
		// That is a longer one, or it would race the attempt's.
		DialContext: func(ctx context.Context, network, address string) (net.Conn, error) {
			dialer := net.Dialer{Timeout: dialLimit(guard.Config())}
			return dialer.DialContext(ctx, network, address)
		},
		TLSHandshakeTimeout: max(dialLimit(config), 30*time.Second),
		ForceAttemptHTTP2:   true,
		// All calls share an HTTP/2 connection, and probes too, so a dead one must be found.
		HTTP2:                 &http.HTTP2Config{SendPingTimeout: 10 * time.Second, PingTimeout: 10 * time.Second},
		MaxIdleConns:          mostIdle,
		MaxIdleConnsPerHost:   perHost,
		IdleConnTimeout:       90 * time.Second,
		ExpectContinueTimeout: time.Second,
	}
}

func dialLimit(c outbound.Config) time.Duration {
	limit := max(c.Timeout.Connect, c.Timeout.Connect+time.Second) // The sum may overflow.
	if c.DryRun {
		return max(limit, 30*time.Second) // that of http.DefaultTransport
	}
	return limit
}
