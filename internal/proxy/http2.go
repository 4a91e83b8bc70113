package proxy

import (
	"net/http"

	"github.com/seawall-go/seawall/internal/config/policyfile"
)

// http2Limits are those of a client's connection. A gRPC client has only one, for all its calls.
func http2Limits(c policyfile.Listener) *http.HTTP2Config {
	// What an upstream does not read takes from the window that all the streams share, so a stream's should be small.
	// But it also bounds an upload to one window for each round trip, and clients with TLS may be far away.
	window := 256 << 10
	if c.TLS.Cert != "" {
		window = 1 << 20
	}
	return &http.HTTP2Config{
		WriteByteTimeout: c.IdleTimeout,
		MaxReadFrameSize: 16 << 10, // Each connection keeps a buffer for its largest frame.
		// A call beyond this would wait in its client, unseen. A default gate refuses before that.
		MaxConcurrentStreams:          20_000,
		MaxReceiveBufferPerStream:     window,
		MaxReceiveBufferPerConnection: 4<<20 - 1, // the most that net/http allows
	}
}
