package proxy

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"log"
	"log/slog"
	"net"
	"net/http"
	"sync/atomic"
	"time"

	"github.com/seawall-go/seawall/internal/call/deadline"
	"github.com/seawall-go/seawall/internal/config/policyfile"
	"github.com/seawall-go/seawall/internal/proxy/telemetry"
)

// finishTimeout is how long a client has to take the end of a response that is ready,
// and to finish a body that nobody wants any more.
const finishTimeout = 10 * time.Second

// A server is one bound address. It keeps clients that are slow or many from
// holding its memory and connections.
type server struct {
	secure   bool
	logger   *slog.Logger
	socket   *cappedListener
	http     http.Server
	handler  atomic.Pointer[http.Handler]
	recorder atomic.Pointer[telemetry.Recorder]
	identity atomic.Pointer[certificate]
	requests atomic.Int64 // under way, with the tunnels that http.Server forgets
	leaving  atomic.Bool  // the proxy is stopping
	cutOff   context.CancelFunc
}

func listen(c policyfile.Listener, descriptors share, logger *slog.Logger) (*server, error) {
	socket, err := net.Listen("tcp", c.Listen)
	if failure, ok := errors.AsType[*net.OpError](err); ok {
		err = failure.Err
	}
	if err != nil {
		return nil, fmt.Errorf("cannot listen on %s: %w", c.Listen, err)
	}
	base, cutOff := context.WithCancel(context.Background())
	logger = logger.With("listener", socket.Addr().String())
	s := &server{
		secure: c.TLS.Cert != "",
		logger: logger,
		socket: &cappedListener{
			TCPListener: socket.(*net.TCPListener), logger: logger, descriptors: descriptors,
			open: make(chan struct{}, c.MaxConnections), closed: make(chan struct{}), clients: map[*client]struct{}{},
		},
		cutOff: cutOff,
	}
	s.http = http.Server{
		Handler:           s,
		ReadHeaderTimeout: c.HeaderTimeout,
		IdleTimeout:       c.IdleTimeout,
		MaxHeaderBytes:    c.MaxHeaderBytes,
		Protocols:         new(http.Protocols),
		HTTP2:             http2Limits(c),
		BaseContext:       func(net.Listener) context.Context { return deadline.OfServer(base) },
		ConnContext:       withSocket,
		ConnState:         s.socket.follow,
		ErrorLog:          log.New(&serverErrors{logger: s.logger}, "", 0),
	}
	s.http.DisableGeneralOptionsHandler = true // "OPTIONS *" is for the upstream to answer.
	s.http.Protocols.SetHTTP1(true)
	s.http.Protocols.SetHTTP2(true)
	s.http.Protocols.SetUnencryptedHTTP2(!s.secure)
	return s, nil
}

func (s *server) address() string { return s.socket.Addr().String() }

func (s *server) handle(h http.Handler) { s.handler.Store(&h) }

func (s *server) serve() error {
	if !s.secure {
		return s.http.Serve(s.socket)
	}
	s.http.TLSConfig = &tls.Config{GetCertificate: func(*tls.ClientHelloInfo) (*tls.Certificate, error) { return s.identity.Load().get() }}
	return s.http.ServeTLS(s.socket, "", "")
}

// ServeHTTP implements [http.Handler].
func (s *server) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	if r.ProtoMajor == 1 && r.ContentLength < 0 && r.Trailer == nil {
		r.Trailer = http.Header{} // so that the copies of r share trailers that were not announced
	}
	s.requests.Add(1)
	defer s.requests.Add(-1)
	w = &closingWriter{ResponseWriter: w, leaving: &s.leaving}
	// What net/http does afterwards has no time limit of its own. It reads the rest of the body even
	// after a panic, before it closes the connection, and the client may be holding that back.
	var grace time.Duration
	defer func() {
		if r.ProtoMajor == 1 {
			control, end := http.NewResponseController(w), time.Now().Add(grace)
			if r.ContentLength != 0 {
				_ = control.SetReadDeadline(end) // It fails only on a closed connection.
			}
			_ = control.SetWriteDeadline(end.Add(s.http.IdleTimeout))
		}
	}()
	s.recorder.Load().Serve(w, r, s.dispatch)
	grace = min(finishTimeout, s.http.ReadHeaderTimeout)
}

var errNoConnect = errors.New("this proxy opens no tunnels with CONNECT")

func (s *server) dispatch(w http.ResponseWriter, r *http.Request) {
	if r.Method == http.MethodConnect {
		telemetry.EntryOf(w).Declined("no_connect", errNoConnect)
		http.Error(w, errNoConnect.Error(), http.StatusNotImplemented)
	} else if h := *s.handler.Load(); r.ProtoAtLeast(1, 1) {
		h.ServeHTTP(w, r)
	} else {
		serveUnframed(h, w, r)
	}
}

func (s *server) close() {
	// Whatever these report, nothing is left to do. The connections go first, or a
	// response that is cut off could end as if it were whole.
	_ = s.http.Close()
	_ = s.socket.Close()
	s.cutOff()
}
