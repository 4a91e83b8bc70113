package virtualnet

import (
	"context"
	"net/http"
	"net/url"
	"strconv"
	"time"

	"github.com/seawall-go/seawall/internal/adapter/header"
	"github.com/seawall-go/seawall/internal/adapter/httpsend"
	"github.com/seawall-go/seawall/internal/call/hints"
	"github.com/seawall-go/seawall/internal/env"
	"github.com/seawall-go/seawall/internal/sim/model"
)

// askProxy hands a request to the proxy's own HTTP handler, and waits for the response. That has no body.
func (n *network) askProxy(caller context.Context, req *model.Request, told hints.Call) (*http.Response, error) {
	connection := n.env.WithDeadline(served, env.Never)
	defer connection.Cancel()
	r := (&http.Request{
		Method: req.Link.Method, URL: &url.URL{Path: req.Link.Path}, RequestURI: req.Link.Path, Header: http.Header{},
		ProtoMajor: 1, ProtoMinor: 1, RemoteAddr: "127.0.0.1:1",
	}).WithContext(req.Context(connection))
	if key := req.IdempotencyKey(); key != "" {
		r.Header.Set(header.Key.HTTP, key)
	}
	header.HTTP(r.Header).SetHints(told)

	w := &responseWriter{response: http.Response{Header: http.Header{}, Body: http.NoBody}}
	replied := n.env.NewSignal()
	n.open++
	n.env.Go(func() {
		req.Proxy.ServeHTTP(w, r)
		n.open--
		replied.Send()
	})
	if err := n.env.Wait(caller, replied, env.Never); err != nil {
		return nil, err
	}
	req.Complete(&w.response, w.body)
	return &w.response, nil
}

// A responseWriter holds a response in memory.
type responseWriter struct {
	response http.Response
	body     []byte
}

func (w *responseWriter) Header() http.Header { return w.response.Header }

func (w *responseWriter) WriteHeader(status int) { w.response.StatusCode = status }

func (w *responseWriter) Write(p []byte) (int, error) {
	w.body = append(w.body, p...)
	return len(p), nil
}

// Forward implements [model.Network].
func (n *network) Forward(f model.Forwarding) (*http.Response, error) {
	ctx, told := f.HTTP.Context(), header.HTTP(f.HTTP.Header).Hints()
	if f.Proxy != nil {
		return n.askProxy(ctx, f.Request, told)
	}
	x, sent := &exchange{network: n}, n.env.Now()
	x.Call = told
	if err := n.deliver(ctx, f.Request, x); err != nil {
		return nil, err
	}
	if f.Breaks(x.err) { // The model has no connections, so a busy proxy is taken to have had one at hand.
		return nil, httpsend.Disconnected(&model.Failure{Reason: model.Explain(x.err, f.Link.To).Reason}, !f.Send.Fresh, n.env.Now().Sub(sent))
	}
	resp := &http.Response{StatusCode: http.StatusOK, Header: http.Header{}, Body: http.NoBody}
	f.Describe(resp.Header, x.degraded, x.err)
	if x.err == nil {
		return resp, nil
	}
	if resp.StatusCode = http.StatusInternalServerError; !x.gated {
		return resp, nil
	}
	p := x.problem()
	if resp.StatusCode = p.Status; p.RetryAfter > 0 {
		resp.Header.Set("Retry-After", strconv.FormatInt(header.Ceil(p.RetryAfter, time.Second), 10))
	}
	if advice := x.Advice(); advice != "" {
		resp.Header.Set(header.Retry.HTTP, string(advice))
	}
	return resp, nil
}
