package telemetry

import (
	"errors"
	"fmt"
	"net/http"
	"net/netip"
	"strings"
	"sync/atomic"
	"time"

	"github.com/seawall-go/seawall"
	"github.com/seawall-go/seawall/internal/adapter/header"
	"github.com/seawall-go/seawall/internal/adapter/httpserver"
	"github.com/seawall-go/seawall/internal/adapter/problem"
	"github.com/seawall-go/seawall/internal/adapter/routing"
	"github.com/seawall-go/seawall/internal/adapter/rpc"
	"github.com/seawall-go/seawall/internal/call/hints"
)

// Outputs are where requests are told of. Meter and Tracer may be nil.
type Outputs struct {
	Log    *AccessLog
	Meter  Meter
	Tracer Tracer
}

// Close gives the last lines and spans a moment to get out.
func (o *Outputs) Close() {
	o.Log.Close()
	if o.Tracer != nil {
		o.Tracer.Close()
	}
}

// SpansDropped returns how many spans have been lost.
func (o *Outputs) SpansDropped() int64 {
	if o.Tracer == nil {
		return 0
	}
	return o.Tracer.Dropped()
}

// A Recorder follows the requests of one listener.
type Recorder struct {
	Outputs
	Listener       string
	TrustedProxies []netip.Prefix
	// Closed is set before the listener cuts off its requests.
	Closed *atomic.Bool
}

// Serve passes a request to next, with an [Entry] as its ResponseWriter if any output is on.
// A nil Recorder has none.
func (c *Recorder) Serve(w http.ResponseWriter, r *http.Request, next func(http.ResponseWriter, *http.Request)) {
	logs := c != nil && c.Log.on()
	if c == nil || !logs && c.Meter == nil && c.Tracer == nil {
		next(w, r)
		return
	}
	e := &Entry{ResponseWriter: w, recorder: c, source: r}
	e.request.Listener, e.request.Start = c.Listener, time.Now()
	if logs || c.Tracer != nil {
		e.request.describe(r, c.TrustedProxies)
	}
	if logs {
		e.request.ID = requestID(r, c.TrustedProxies)
		e.id = [2]string{e.request.ID, e.request.ID}
	}
	if c.Tracer != nil {
		e.trace = c.Tracer.Begin(&e.request, r.Header)
	}
	defer e.end()
	next(e, r) // It panics if a body breaks.
	e.whole = true
}

func (q *Request) describe(r *http.Request, trusted []netip.Prefix) {
	q.Client, q.Secure = routing.ClientAddress(trusted, r.RemoteAddr, header.HTTP(r.Header)), r.TLS != nil
	q.Method, q.Host, q.Protocol, q.UserAgent = r.Method, r.Host, r.Proto, header.First(r.Header, "User-Agent")
	if q.Path, _, _ = strings.Cut(r.RequestURI, "?"); !strings.HasPrefix(q.Path, "/") { // A whole URL may hold a password.
		q.Path = r.URL.EscapedPath()
	}
}

// An Entry is the ResponseWriter of a request that is being followed. It belongs to the
// request's goroutine. What the forwarding tells it, it may also tell a nil Entry.
type Entry struct {
	http.ResponseWriter
	recorder  *Recorder
	source    *http.Request
	request   Request
	id        [2]string // the values of the header, for the upstream and for the client
	trace     Trace
	whole     bool
	unwritten bool // a write to the client has failed

	clientKey    string          // it may be a secret
	exchange     *hints.Exchange // nil unless the request has come to the gate
	interruption error
}

// EntryOf returns the entry that w is or wraps, or nil.
func EntryOf(w http.ResponseWriter) *Entry {
	e, _ := httpserver.WitnessOf(w).(*Entry)
	return e
}

// Unwrap serves [http.ResponseController].
func (e *Entry) Unwrap() http.ResponseWriter { return e.ResponseWriter }

// WriteHeader implements [http.ResponseWriter].
func (e *Entry) WriteHeader(status int) {
	if status >= http.StatusOK || status == http.StatusSwitchingProtocols {
		e.begin(status)
	}
	e.ResponseWriter.WriteHeader(status)
}

// Write implements [http.ResponseWriter].
func (e *Entry) Write(p []byte) (int, error) {
	e.begin(http.StatusOK)
	n, err := e.ResponseWriter.Write(p)
	e.request.Bytes += int64(n)
	e.unwritten = e.unwritten || err != nil
	return n, err
}

// begin adds the id as late as it can, so that no stored response has it, and one that is replayed gets the new one.
func (e *Entry) begin(status int) {
	q := &e.request
	if q.Status != 0 {
		return
	}
	q.Status, q.Waited = status, time.Since(q.Start)
	if q.ID != "" {
		e.Header()[idHeader] = e.id[1:]
	}
}

// Routed implements [httpserver.Witness].
func (e *Entry) Routed(match string) { e.request.Route = match }

// Gated implements [httpserver.Witness].
func (e *Entry) Gated(client string, x *hints.Exchange) { e.clientKey, e.exchange = client, x }

// Interrupted implements [httpserver.Witness]. The first cause is kept.
func (e *Entry) Interrupted(cause error) {
	if e != nil && e.interruption == nil {
		e.interruption = cause
	}
}

// Failed implements [httpserver.Witness].
func (e *Entry) Failed(err error) {
	if e == nil {
		return
	}
	q, p := &e.request, problem.Of(err)
	q.Err, q.Reason, q.RefusedBy = err, p.Reason, ""
	if refusal, ok := errors.AsType[*seawall.Rejection](err); ok {
		q.RefusedBy = refusal.Policy
	}
	q.Code, q.HasCode = rpc.CodeOf(p), rpc.ProtocolOf(e.source) != rpc.None
}

// Declined notes why the proxy answers by itself, where that is no error of a gate or guard.
func (e *Entry) Declined(reason string, err error) {
	if e != nil {
		e.request.Reason, e.request.Err = reason, err
	}
}

// Reached notes the match of the request's backend.
func (e *Entry) Reached(backend string) {
	if e != nil {
		e.request.Backend = backend
	}
}

// FellBack notes that a fallback of this kind has answered.
func (e *Entry) FellBack(kind string) {
	if e != nil {
		e.request.Fallback = kind
	}
}

// Sending begins an attempt, and adds the id and the trace to h, the headers that the upstream is to get.
func (e *Entry) Sending(upstream string, h http.Header) {
	if e == nil {
		return
	}
	q := &e.request
	e.endAttempt(q.Last.Waited)
	q.Attempts++
	q.Last = Attempt{Upstream: upstream, Began: time.Since(q.Start)}
	if q.ID != "" {
		h[idHeader] = e.id[:1:1]
	}
	if e.trace != nil {
		e.trace.BeginAttempt(h)
	}
}

// Sent notes the start of the attempt's response, or why there is none.
func (e *Entry) Sent(resp *http.Response, err error) {
	if e == nil {
		return
	}
	q, a := &e.request, &e.request.Last
	if a.Waited, a.Err = time.Since(q.Start)-a.Began, err; err != nil {
		return
	}
	if a.Status = resp.StatusCode; q.ID == "" {
		return
	}
	if id := header.First(resp.Header, idHeader); id != q.ID {
		a.ID = id
	}
	if a.Status == http.StatusSwitchingProtocols { // That response goes out on the bare connection.
		resp.Header[idHeader] = e.id[1:]
	}
}

// Ended notes the status of the attempt's RPC.
func (e *Entry) Ended(code rpc.Code) {
	if e != nil {
		e.request.Last.Code, e.request.Last.HasCode = code, true
	}
}

// Broke notes why the body of the attempt's response has not come whole.
func (e *Entry) Broke(err error) {
	if e != nil {
		e.request.Last.Err = fmt.Errorf("reading the upstream's response: %w", err)
	}
}

func (e *Entry) endAttempt(duration time.Duration) {
	if e.request.Attempts == 0 {
		return
	}
	e.request.Last.Duration = duration
	if e.recorder.Meter != nil {
		e.recorder.Meter.CountAttempt(&e.request)
	}
	if e.trace != nil {
		e.trace.EndAttempt()
	}
}

func (e *Entry) end() {
	q, a := &e.request, &e.request.Last
	e.settle()
	if q.Duration = time.Since(q.Start); a.Status == 0 {
		e.endAttempt(a.Waited)
	} else {
		e.endAttempt(q.Duration - a.Began)
	}
	if e.recorder.Meter != nil {
		e.recorder.Meter.CountRequest(q)
	}
	if e.trace != nil {
		e.trace.End()
	}
	if q.ID != "" {
		e.recorder.Log.add(q)
	}
}
