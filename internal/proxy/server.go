package proxy

import (
	"context"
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
	"github.com/seawall-go/seawall/internal/proxy/http1"
	"github.com/seawall-go/seawall/internal/proxy/telemetry"
)

// finishTimeout is how long a client has to finish a body that nobody wants any more.
const finishTimeout = 10 * time.Second

// A server is one bound address. It keeps clients that are slow or many from
// holding its memory and connections.
type server struct {
	secure   bool
	logger   *slog.Logger
	socket   *cappedListener
	base     context.Context // of its requests
	http1    http1.Server
	http2    http.Server
	handover handover // to http2
	handler  atomic.Pointer[http.Handler]
	recorder atomic.Pointer[telemetry.Recorder]
	identity atomic.Pointer[certificate]
	requests atomic.Int64 // under way, tunnels too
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
		handover: handover{address: socket.Addr(), conns: make(chan net.Conn), closed: make(chan struct{})},
		cutOff:   cutOff,
	}
	s.base = context.WithValue(deadline.OfServer(base), http.ServerContextKey, &s.http2) // Adapters know a request that is being served by that key.
	s.http1 = http1.Server{
		Handler:        s,
		Reject:         s.reject,
		HeaderTimeout:  c.HeaderTimeout,
		IdleTimeout:    c.IdleTimeout,
		FinishTimeout:  min(finishTimeout, c.HeaderTimeout),
		MaxHeaderBytes: c.MaxHeaderBytes,
		ErrorLog:       log.New(&serverErrors{logger: s.logger}, "", 0),
	}
	s.http2 = http.Server{
		Handler:           s,
		ReadHeaderTimeout: c.HeaderTimeout,
		IdleTimeout:       c.IdleTimeout,
		MaxHeaderBytes:    c.MaxHeaderBytes,
		Protocols:         new(http.Protocols),
		HTTP2:             http2Limits(c),
		BaseContext:       func(net.Listener) context.Context { return s.base },
		ConnState:         followHTTP2,
		ErrorLog:          s.http1.ErrorLog,
	}
	s.http2.DisableGeneralOptionsHandler = true // "OPTIONS *" is for the upstream to answer.
	s.http2.Protocols.SetHTTP2(true)
	s.http2.Protocols.SetUnencryptedHTTP2(!s.secure)
	return s, nil
}

func (s *server) address() string { return s.socket.Addr().String() }

func (s *server) handle(h http.Handler) { s.handler.Store(&h) }

// ServeHTTP implements [http.Handler].
func (s *server) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	s.requests.Add(1)
	defer s.requests.Add(-1)
	s.recorder.Load().Serve(&closingWriter{ResponseWriter: w, leaving: &s.leaving}, r, s.dispatch)
}

// reject answers a request that is not valid HTTP/1.
func (s *server) reject(w http.ResponseWriter, r *http.Request, why *http1.Fault) {
	s.recorder.Load().Serve(w, r, func(w http.ResponseWriter, _ *http.Request) {
		telemetry.EntryOf(w).Declined("bad_request", why)
		http.Error(w, why.Error(), why.Status)
	})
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
	_ = s.socket.Close()
	s.socket.closeClients()
	_ = s.http2.Close()
	s.cutOff()
}
