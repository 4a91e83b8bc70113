package proxy

import "net/http"

// socketKey finds the client of an HTTP/1 request in its context.
type socketKey struct{}

// serveUnframed serves HTTP/1.0, which older releases of nginx speak to their
// upstreams by default. There a body of unknown length ends when the connection
// closes, so only a reset can say that it broke.
func serveUnframed(h http.Handler, w http.ResponseWriter, r *http.Request) {
	socket, whole := r.Context().Value(socketKey{}).(*client), false
	// These calls fail only on a closed connection. From here any close is a reset, also that of a shutdown.
	_ = socket.SetLinger(0)
	defer func() {
		if whole {
			_ = socket.SetLinger(-1)
		} else {
			_ = socket.Close() // before TLS can say a proper goodbye
		}
	}()
	h.ServeHTTP(w, r) // It panics if a body breaks.
	whole = true
}
