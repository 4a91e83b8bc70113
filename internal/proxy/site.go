package proxy

import (
	"cmp"
	"io"
	"log"
	"net/http"
	"net/http/httputil"
	"sync"

	"github.com/seawall-go/seawall"
	"github.com/seawall-go/seawall/breaker"
	"github.com/seawall-go/seawall/bulkhead"
	"github.com/seawall-go/seawall/inbound"
	"github.com/seawall-go/seawall/internal/adapter/httpclient"
	"github.com/seawall-go/seawall/internal/adapter/httpserver"
	"github.com/seawall-go/seawall/internal/adapter/problem"
	"github.com/seawall-go/seawall/internal/adapter/rpc"
	"github.com/seawall-go/seawall/internal/call/deadline"
	"github.com/seawall-go/seawall/internal/call/hints"
	"github.com/seawall-go/seawall/internal/config/policyfile"
	"github.com/seawall-go/seawall/internal/env"
	"github.com/seawall-go/seawall/internal/hidden"
	"github.com/seawall-go/seawall/internal/proxy/telemetry"
	"github.com/seawall-go/seawall/outbound"
)

// A site is the way of a backend's requests from the gate on, under one version of the policy:
//
//	reverse proxy > guard > pool
type site struct {
	config            policyfile.Listener
	gate              *inbound.Gate
	guard             *outbound.Guard
	pool              *pool
	edits             headerEdits // of its responses
	idempotent, unary rpc.Methods
	guarded           *httputil.ReverseProxy
	exempt            *httputil.ReverseProxy
}

func newSite(from setup, gate *inbound.Gate, b *backend) *site {
	c, guard, p := from.config, b.guard.Load(), b.pool
	g := guard.Config()
	s := &site{config: c, gate: gate, guard: guard, pool: p, edits: from.response, idempotent: rpc.Methods{}, unary: rpc.Methods{}}
	s.idempotent.Add(c.GRPC.Idempotent)
	s.unary.Add(c.GRPC.Unary)
	// Nothing may refuse an exempt route, but it still needs time limits and another
	// upstream. These settings are a resolved guard's, so they are not wrong.
	limitsOnly := outbound.Config{
		Name: g.Name, DryRun: g.DryRun, Timeout: g.Timeout, Retry: g.Retry,
		Breaker: breaker.Config{Off: true}, Bulkhead: bulkhead.Config{Off: true},
	}
	env.Attach(&limitsOnly, p.Env)
	lenient, _ := outbound.New(limitsOnly)
	s.guarded, s.exempt = s.reverseProxy(guard), s.reverseProxy(lenient)
	return s
}

func (s *site) reverseProxy(guard *outbound.Guard) *httputil.ReverseProxy {
	return &httputil.ReverseProxy{
		Rewrite:        s.rewrite,
		Transport:      httpclient.New(guard, nil, httpclient.Options{Relay: relay{s}, Idempotent: s.idempotent, OwnErrors: s.config.Rules == policyfile.LibraryRules}),
		ModifyResponse: answer,
		ErrorHandler:   fail,
		BufferPool:     &buffers,
		ErrorLog:       log.New(io.Discard, "", 0), // The pool reports broken bodies, once for many.
	}
}

// ServeHTTP relays a request that the gate has admitted.
func (s *site) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	x := &exchange{Context: r.Context(), site: s, w: w, entry: telemetry.EntryOf(w), call: s.callOf(w, r)}
	x.pace.w, x.route.Balancer = w, s.pool.balancer
	defer x.end()
	next := s.exempt
	if work := httpserver.WorkOf(w); work != nil {
		next, x.pace.gate, x.route.Hurried = s.guarded, work, work.Limits().Kind() == deadline.Caller
		if work.IsStream() {
			x.Context = outbound.With(work, outbound.Request{Stream: true})
		}
	}
	next.ServeHTTP(w, r.WithContext(x))
}

func (s *site) rewrite(r *httputil.ProxyRequest) {
	in, out := r.In, r.Out
	out.Host = cmp.Or(s.config.Host, in.Host)
	out.URL.RawQuery = in.URL.RawQuery // What it means is for the upstream to say.
	out.Trailer = in.Trailer           // It is filled in when the body ends.
	forward(r, hidden.Of(s.gate).Config())
	if out.Body == nil {
		return
	}
	x := exchangeOf(in.Context())
	x.upload = &upload{source: out.Body, pace: &x.pace}
	out.Body = &cursor{upload: x.upload}
	if in.ContentLength <= int64(s.config.ReplayBytes) {
		x.upload.room, out.GetBody = s.config.ReplayBytes, x.upload.open
	}
}

func answer(resp *http.Response) error {
	x := exchangeOf(resp.Request.Context())
	if resp.StatusCode == http.StatusSwitchingProtocols {
		x.tunnel = resp.Body
		x.site.edits.apply(resp.Header) // It passes no ResponseWriter.
	}
	if x.call.protocol == rpc.GRPC && x.call.status == 0 && rpc.GRPC.Frames(resp.StatusCode, resp.Header) {
		resp.Body = grpcBody{resp.Body, resp}
	}
	dropSafe(resp.Trailer) // It has come already if the guard has waited for an RPC's status.
	status := cmp.Or(x.call.status, resp.StatusCode)
	notStarted := dropSafe(resp.Header) && status >= http.StatusBadRequest && !x.route.MayHaveRun()
	// An upstream that honours keys says 409 while an earlier attempt runs, and has the answer later.
	if notStarted || x.site.config.RetryKeyed && status == http.StatusConflict {
		hints.Decline(x) // so that the request's key is released
	}
	if _, typed := resp.Header["Content-Type"]; !typed {
		x.w.Header()["Content-Type"] = nil // or net/http would guess one
	}
	x.answerEarly(resp.Request)
	return nil
}

func fail(w http.ResponseWriter, r *http.Request, err error) {
	x := exchangeOf(r.Context())
	if x.pace.pause(); x.pace.refusal != nil {
		err = x.pace.refusal
	} else if seawall.NeverRan(err) && !x.route.MayHaveRun() { // The call is all that the proxy does.
		err = seawall.NotStarted(err)
	}
	x.noAnswer()
	x.answerEarly(r)
	if x.upload != nil && x.upload.broken.Load() && x.Err() == nil && x.pace.refusal == nil {
		x.entry.Failed(problem.ErrBodyBroken)
		http.Error(w, "the request's body is malformed or cut short", http.StatusBadRequest)
		return
	}
	httpserver.Error(w, r, err)
}

// noAnswer notes that the upstream's answer has not come whole. An upstream that honours
// keys still has it, so what the proxy says in its place must not be stored.
func (x *exchange) noAnswer() {
	if x.site.config.RetryKeyed {
		hints.Decline(x)
	}
}

// answerEarly lets a response begin while the request's body is still on its way.
// To keep an HTTP/1 connection, net/http would first read that body and discard it.
func (x *exchange) answerEarly(r *http.Request) {
	if u := x.upload; u != nil && r.ProtoMajor == 1 && !u.ended.Load() {
		x.w.Header().Set("Connection", "close")
	}
}

var buffers bufferPool

// A bufferPool holds the buffers that bodies are copied through.
type bufferPool struct{ sync.Pool }

type buffer = [32 << 10]byte

func (p *bufferPool) Get() []byte {
	if b, ok := p.Pool.Get().(*buffer); ok {
		return b[:]
	}
	return new(buffer)[:]
}

func (p *bufferPool) Put(b []byte) { p.Pool.Put((*buffer)(b)) }
