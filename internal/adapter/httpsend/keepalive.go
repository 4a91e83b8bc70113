package httpsend

import (
	"net/http"
	"time"
)

const (
	// grpcPingAfter is a little more than a gRPC server demands by default. It takes a few pings that
	// come sooner for an attack, and closes the connection with every call on it.
	grpcPingAfter = 5*time.Minute + 10*time.Second
	// grpcSilence is how long a connection for gRPC may leave every call without headers, and still be given more.
	// That stands in for pings. If the server is only slow, the mistake costs a dial.
	grpcSilence = 10 * time.Second
)

// keepalive returns the pings of an HTTP/2 connection. All calls share one, and probes too, so a dead one must be found.
func keepalive(config Config, grpc bool) *http.HTTP2Config {
	switch {
	case grpc:
		return &http.HTTP2Config{SendPingTimeout: grpcPingAfter}
	case config.Relay:
		return &http.HTTP2Config{SendPingTimeout: 15 * time.Second}
	}
	return &http.HTTP2Config{SendPingTimeout: 10 * time.Second, PingTimeout: 10 * time.Second}
}

// asking notes that a request goes out on c, and answered that a response has come.
func (c *conn) asking(now time.Time) {
	if c.host.grpc {
		c.unansweredSince.CompareAndSwap(nil, new(now))
	}
}

func (c *conn) answered() { c.unansweredSince.Store(nil) }

// silent reports whether c may be dead.
func (c *conn) silent(now time.Time) bool {
	since := c.unansweredSince.Load()
	return since != nil && now.Sub(*since) >= grpcSilence
}
