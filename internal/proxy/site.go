package proxy

import (
	"cmp"
	"net/http"

	"github.com/seawall-go/seawall"
	"github.com/seawall-go/seawall/breaker"
	"github.com/seawall-go/seawall/bulkhead"
	"github.com/seawall-go/seawall/inbound"
	"github.com/seawall-go/seawall/internal/adapter/httpclient"
	"github.com/seawall-go/seawall/internal/adapter/httpserver"
	"github.com/seawall-go/seawall/internal/adapter/judge"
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
//	exchange > guard > pool
type site struct {
	config            policyfile.Listener
	gate              *inbound.Gate
	guard             *outbound.Guard
	pool              *pool
	edits             headerEdits // of its responses
	idempotent, unary rpc.Methods
	guarded           http.RoundTripper
	exempt            http.RoundTripper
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
	s.guarded, s.exempt = s.transport(guard), s.transport(lenient)
	return s
}

func (s *site) transport(guard *outbound.Guard) http.RoundTripper {
	return httpclient.New(guard, nil, httpclient.Options{Relay: relay{s}, Idempotent: s.idempotent, OwnErrors: s.config.Rules == policyfile.LibraryRules})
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
	x.pass(next, s.rewrite(x, r))
}

// rewrite returns the request for the upstreams. Its trailers are those of in, which come when the body ends.
func (s *site) rewrite(x *exchange, in *http.Request) *http.Request {
	out, gate := in.WithContext(x), hidden.Of(s.gate).Config()
	routed := len(gate.Routes) > 0 || len(s.config.Backends) > 0
	out.RequestURI, out.Close = targetOf(in, routed), false
	out.Header = forward(in, gate)
	if in.ContentLength == 0 {
		out.Body = nil
		return out
	}
	if in.GetBody != nil && in.ContentLength <= int64(s.config.ReplayBytes) { // It has come whole with its headers.
		out.Body, _ = in.GetBody()
		return out
	}
	out.GetBody = nil
	x.upload = &upload{source: in.Body, pace: &x.pace, announced: in.Trailer.Clone()}
	out.Body = &cursor{upload: x.upload}
	if in.ContentLength <= int64(s.config.ReplayBytes) {
		x.upload.room, out.GetBody = s.config.ReplayBytes, x.upload.open
	}
	return out
}

func answer(resp *http.Response) {
	x := exchangeOf(resp.Request.Context())
	if resp.StatusCode == http.StatusSwitchingProtocols {
		x.site.edits.apply(resp.Header) // It passes no ResponseWriter.
	}
	if x.call.protocol == rpc.GRPC && x.call.status == 0 && rpc.GRPC.Frames(resp.StatusCode, resp.Header) {
		resp.Body = grpcBody{resp.Body, resp}
	}
	x.call.passed = true
	dropSafe(resp.Trailer) // It has come already if the guard has waited for an RPC's status.
	status := cmp.Or(x.call.status, resp.StatusCode)
	notStarted := dropSafe(resp.Header) && status >= http.StatusBadRequest && !x.route.MayHaveRun()
	if notStarted || x.site.leavesToUpstream(status) {
		hints.Decline(x) // so that the request's key is released
	}
	if _, typed := resp.Header["Content-Type"]; !typed {
		x.w.Header()["Content-Type"] = nil // or the HTTP/2 server would guess one
	}
	x.answerEarly(resp.Request)
}

// leavesToUpstream reports whether a keyed request's status is not to be stored. An upstream that honours keys says 409
// while an earlier attempt runs. Under the library's rules a failure may be retried, so a client may repeat it too.
func (s *site) leavesToUpstream(status int) bool {
	return s.config.RetryKeyed && status == http.StatusConflict || s.config.Rules == policyfile.LibraryRules && judge.Status(status) != seawall.Success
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
// To keep an HTTP/1 connection, the server would first read that body and discard it.
func (x *exchange) answerEarly(r *http.Request) {
	if u := x.upload; u != nil && r.ProtoMajor == 1 && !u.ended.Load() {
		x.w.Header().Set("Connection", "close")
	}
}
