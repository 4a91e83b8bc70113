package proxy

import (
	"net/http"

	"github.com/seawall-go/seawall/internal/config/policyfile"
)

// http2Limits are those of a client's connection. A gRPC client has only one, for all its calls.
func http2Limits(c policyfile.Listener) *http.HTTP2Config {
	return &http.HTTP2Config{
		WriteByteTimeout: c.IdleTimeout,
		MaxReadFrameSize: 16 << 10, // Each connection keeps a buffer for its largest frame.
		// A call beyond this would wait in its client, unseen. A default gate refuses before that.
		MaxConcurrentStreams: 20_000,
		// What an upstream does not read takes from the window that all the streams share.
		MaxReceiveBufferPerStream:     256 << 10,
		MaxReceiveBufferPerConnection: 4<<20 - 1, // the most that net/http allows
	}
}
