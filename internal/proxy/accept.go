package proxy

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"runtime/debug"
	"sync"
	"time"
)

// acceptPause is the wait after the system has failed to accept a client, as it does when it is short of descriptors.
const acceptPause = 50 * time.Millisecond

// serve hands each client to the server of its protocol, until the socket is closed or breaks.
func (s *server) serve() error {
	go func() { _ = s.http2.Serve(&s.handover) }() // It ends with drain or close.
	var secrets *tls.Config
	if s.secure {
		secrets = &tls.Config{
			NextProtos:     []string{"h2", "http/1.1", "http/1.0"},
			GetCertificate: func(*tls.ClientHelloInfo) (*tls.Certificate, error) { return s.identity.Load().get() },
		}
	}
	for {
		c, err := s.socket.accept()
		if failure, ok := errors.AsType[*net.OpError](err); ok && failure.Temporary() {
			s.http1.ErrorLog.Print(err)
			time.Sleep(acceptPause)
		} else if err != nil {
			return err
		} else {
			go s.serveClient(c, secrets)
		}
	}
}

// serveClient allows the header timeout for a TLS handshake, and for the first request.
func (s *server) serveClient(c *client, secrets *tls.Config) {
	var (
		conn  net.Conn = c
		http2 bool
		err   error
	)
	by := time.Now().Add(s.http1.HeaderTimeout)
	_ = c.SetDeadline(by) // It fails only on a closed connection.
	if secrets == nil {
		http2, err = c.beginsHTTP2()
	} else {
		secure := tls.Server(c, secrets)
		err = s.shakeHands(secure)
		conn, http2, by = secure, secure.ConnectionState().NegotiatedProtocol == "h2", time.Now().Add(s.http1.HeaderTimeout)
	}
	_ = c.SetDeadline(time.Time{})
	c.http2.Store(http2)
	if err == nil && !http2 {
		s.http1.Serve(context.WithValue(s.base, socketKey{}, c), conn, c, by)
	} else if err != nil || !s.handover.give(conn) {
		c.Close()
		c.Done()
	}
}

// beginsHTTP2 looks at no more than the shortest request of HTTP/1 has.
func (c *client) beginsHTTP2() (bool, error) {
	const preface = "PRI * HTTP/2.0"
	start := make([]byte, len(preface))
	_, err := io.ReadFull(c, start)
	c.peeked = start
	return string(start) == preface, err
}

// shakeHands keeps a panic from ending the process, since any client can send the handshake any bytes.
func (s *server) shakeHands(conn *tls.Conn) (err error) {
	defer func() {
		if cause := recover(); cause != nil {
			err = fmt.Errorf("panic: %v\n%s", cause, debug.Stack())
		}
		if err != nil {
			s.http1.ErrorLog.Printf("TLS handshake error from %s: %v", conn.RemoteAddr(), err)
		}
	}()
	err = conn.Handshake()
	if plain, ok := errors.AsType[tls.RecordHeaderError](err); ok && plain.Conn != nil {
		_, _ = io.WriteString(plain.Conn, "HTTP/1.0 400 Bad Request\r\n\r\nthis port speaks HTTPS, and the request came without TLS\n")
	}
	return err
}

// A handover is the listener from which net/http takes the clients that speak HTTP/2.
type handover struct {
	address net.Addr
	conns   chan net.Conn
	closed  chan struct{}
	closing sync.Once
}

func (h *handover) give(conn net.Conn) bool {
	select {
	case h.conns <- conn:
		return true
	case <-h.closed:
		return false
	}
}

func (h *handover) Accept() (net.Conn, error) {
	select {
	case conn := <-h.conns:
		return conn, nil
	case <-h.closed:
		return nil, net.ErrClosed
	}
}

func (h *handover) Addr() net.Addr { return h.address }

func (h *handover) Close() error {
	h.closing.Do(func() { close(h.closed) })
	return nil
}

// followHTTP2 serves as a server's ConnState.
func followHTTP2(conn net.Conn, state http.ConnState) {
	if secure, ok := conn.(*tls.Conn); ok {
		conn = secure.NetConn()
	}
	switch c := conn.(*client); state {
	case http.StateActive:
		c.Busy()
	case http.StateIdle:
		c.Idle()
	case http.StateClosed:
		c.Done()
	}
}
