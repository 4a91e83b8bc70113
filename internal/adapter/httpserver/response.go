package httpserver

import (
	"bufio"
	"bytes"
	"context"
	"errors"
	"io"
	"net"
	"net/http"
	"time"

	"github.com/seawall-go/seawall"
	"github.com/seawall-go/seawall/internal/adapter/header"
	"github.com/seawall-go/seawall/internal/adapter/judge"
	"github.com/seawall-go/seawall/internal/adapter/problem"
	"github.com/seawall-go/seawall/internal/adapter/tunnel"
	"github.com/seawall-go/seawall/internal/call/deadline"
	"github.com/seawall-go/seawall/internal/call/hints"
	"github.com/seawall-go/seawall/internal/call/once"
)

var errFailed = errors.New("the handler answered with an error status")

// A response is the ResponseWriter that a gate's handler is given.
type response struct {
	w        http.ResponseWriter
	exchange hints.Exchange
	relay    bool
	call     *call // nil unless the request is an RPC

	work   once.Admitted // nil until the request is admitted
	cutoff cutoff

	plain    bool // no middleware outside the gate encodes what is written
	status   int
	err      error      // that the response reports
	replaced bool       // by our own, so the handler's writes go nowhere
	replay   bool       // of a stored response, whose status says nothing of our deadline
	written  int        // bytes of the body
	hijacked chan error // gets what closed the connection

	toldQuota http.Header // the rate limit fields that the gate has put in the headers
}

// serve runs the handler, and returns the error that its response amounts to.
func (w *response) serve(work once.Admitted, next http.Handler, r *http.Request) error {
	w.work = work
	w.plain = w.Header()["Content-Encoding"] == nil
	w.cutoff.init(w.w, w.work.Limits())
	defer w.cutoff.stop()
	r = r.WithContext(work)
	if r.Body != nil && r.Body != http.NoBody && (!w.relay || r.GetBody == nil) { // A relay's server gives GetBody to what has come whole.
		r.Body = w.cutoff.watchBody(r.Body, w.relaxes())
	}
	defer func() {
		if w.tellExpiry(); w.status == 0 { // Whatever stands outside sends the headers.
			w.tellQuota()
		}
	}()

	next.ServeHTTP(w, r)

	if r.MultipartForm != nil { // net/http would do it for the request that it made, but this is a copy.
		_ = r.MultipartForm.RemoveAll()
	}
	switch status := w.end(); {
	case w.hijacked != nil:
		return <-w.hijacked
	case w.status == 0:
		return work.Err()
	case w.call != nil:
		return w.callError(status)
	case judge.Status(w.status) == seawall.Failure && seawall.OutcomeOf(w.err) == seawall.Success: // A dependency's answer excuses no 502.
		return errFailed
	case w.err != nil:
		return w.err
	}
	return w.cutoff.failure()
}

// relaxes reports whether bodies are timed by silence alone. A deadline that the
// caller sent still holds for the whole exchange.
func (w *response) relaxes() bool {
	limits := w.work.Limits()
	return w.relay && limits.Kind() != deadline.Caller && !limits.Lifted()
}

// Header implements [http.ResponseWriter].
func (w *response) Header() http.Header {
	if w.hijacked != nil { // The handler may yet send the headers itself, as ReverseProxy does.
		w.tellQuota()
	}
	return w.w.Header()
}

// Unwrap serves [http.ResponseController].
func (w *response) Unwrap() http.ResponseWriter { return w.w }

// WriteHeader implements [http.ResponseWriter].
func (w *response) WriteHeader(status int) {
	informational := status/100 == 1 && status != http.StatusSwitchingProtocols
	switch {
	case w.replaced:
	case w.status != 0 || informational:
		w.w.WriteHeader(status)
	case w.meaning(status)/100 == 5 && !w.replay && errors.Is(w.work.Err(), context.DeadlineExceeded): // The handler is reporting our deadline.
		w.replace(context.DeadlineExceeded)
	case header.StartsStream(status, w.Header()):
		if err := w.becomeStream(); err != nil {
			w.replace(err)
			return
		}
		w.begin(status)
	default:
		if w.relaxes() {
			w.work.Limits().Lift()
		}
		w.begin(status)
	}
}

// becomeStream does not refuse what a relay's upstream has begun to answer.
func (w *response) becomeStream() error {
	if !w.relay {
		return w.work.BecomeStream()
	}
	w.work.KeepStream()
	return nil
}

// begin sends the headers, with the client's quota and our advice on retrying.
func (w *response) begin(status int) {
	h := w.Header()
	w.status = status
	w.cutoff.answered()
	w.tellQuota()
	if header.Advice(h) == hints.Safe { // It holds for one hop, so it is not the handler's to pass on.
		delete(h, header.Retry.HTTP)
	}
	if w.call != nil {
		w.beginCall(status)
	} else if judge.Status(status) != seawall.Success {
		if advice := w.exchange.Advice(); advice != "" {
			h[header.Retry.HTTP] = []string{string(advice)}
		}
	}
	if status == problem.StatusClientLeft || w.cutoff.interrupted() {
		h.Set("Connection", "close")
	}
	w.w.WriteHeader(status)
}

// replace answers with err, where the handler meant to say something else.
func (w *response) replace(err error) {
	w.fail(err)
	w.replaced = true
	w.work.Limits().Cancel()
}

func (w *response) ready() error {
	if w.status == 0 {
		w.WriteHeader(http.StatusOK)
	}
	if w.replaced {
		return w.err
	}
	return nil
}

func (w *response) scans() bool { return w.call != nil && w.call.scanner != nil }

// Write implements [http.ResponseWriter].
func (w *response) Write(p []byte) (int, error) {
	if err := w.ready(); err != nil {
		return 0, err
	}
	if w.scans() {
		w.call.scanner.Scan(p)
	}
	// net/http buffers this much, so a small response cannot stall.
	const buffered = 2048
	if w.written += len(p); w.written <= buffered {
		return w.w.Write(p)
	}
	w.cutoff.beginWrite()
	n, err := w.w.Write(p)
	w.cutoff.endWrite(err)
	return n, err
}

// ReadFrom keeps the server's sendfile path, where only a fixed limit applies.
func (w *response) ReadFrom(source io.Reader) (int64, error) {
	direct, ok := w.w.(io.ReaderFrom)
	if !ok || w.status == 0 || w.replaced || w.scans() || w.work.Limits().Lifted() {
		return io.Copy(struct{ io.Writer }{w}, source)
	}
	w.cutoff.beginWrite()
	n, err := direct.ReadFrom(source)
	w.cutoff.endWrite(err)
	return n, err
}

// Flush implements [http.Flusher].
func (w *response) Flush() { _ = w.FlushError() }

// FlushError serves [http.ResponseController].
func (w *response) FlushError() error {
	if err := w.ready(); err != nil {
		return err
	}
	w.cutoff.beginWrite()
	err := http.NewResponseController(w.w).Flush()
	w.cutoff.endWrite(err)
	return err
}

// Hijack implements [http.Hijacker].
func (w *response) Hijack() (net.Conn, *bufio.ReadWriter, error) {
	if w.replaced {
		return nil, nil, w.err
	}
	if _, ok := unwrapTo[http.Hijacker](w.w); !ok {
		return nil, nil, http.ErrNotSupported
	}
	if err := w.becomeStream(); err != nil {
		if w.status == 0 {
			w.replace(err)
		}
		return nil, nil, err
	}
	conn, buffers, err := http.NewResponseController(w.w).Hijack()
	if err != nil {
		return nil, nil, err
	}
	w.cutoff.stop()
	w.status, w.hijacked = http.StatusSwitchingProtocols, make(chan error, 1)
	t := tunnelConn{tunnel.New(conn, w.work.Limits(), func(cut error) {
		if w.hijacked <- cut; cut != nil {
			w.work.Limits().Cancel() // The handler may be waiting for something else to send.
		}
	}), conn}

	// The new buffer must hold what the old one had read, since callers ask Buffered.
	early, _ := buffers.Peek(buffers.Reader.Buffered())
	reader := bufio.NewReaderSize(io.MultiReader(bytes.NewReader(early), t), buffers.Reader.Size())
	_, _ = reader.Peek(len(early)) // from memory
	return t, bufio.NewReadWriter(reader, bufio.NewWriter(t)), nil
}

// A tunnelConn is a server's end of a tunnel.
type tunnelConn struct {
	*tunnel.Conn
	endpoint
}

// endpoint is the part of a net.Conn that moves no data.
type endpoint interface {
	LocalAddr() net.Addr
	RemoteAddr() net.Addr
	SetDeadline(time.Time) error
	SetReadDeadline(time.Time) error
	SetWriteDeadline(time.Time) error
}
