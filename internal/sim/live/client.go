package live

import (
	"bytes"
	"context"
	"io"
	"net/http"
	"net/http/httptrace"
	"net/url"
	"strconv"

	"github.com/seawall-go/seawall/internal/call/verdict"
	"github.com/seawall-go/seawall/internal/sim/model"
	"github.com/seawall-go/seawall/internal/sim/scenario"
	"github.com/seawall-go/seawall/seawallhttp"
)

type originKey struct{}

// Dial implements [model.Network].
func (n *network) Dial(l *model.Link) model.Caller {
	var transport http.RoundTripper = wire{n, l}
	// The transport takes the verb from the method. The wire then sends the route's own.
	method, options := http.MethodGet, []seawallhttp.TransportOption(nil)
	switch l.Verb {
	case scenario.Once:
		method = http.MethodPost
	case scenario.Hedge:
		options = append(options, seawallhttp.Hedged())
	}
	if l.Guard != nil {
		transport = seawallhttp.Transport(l.Guard, transport, options...)
	}
	return func(ctx context.Context, from model.Origin) (degraded bool, err error) {
		req := &http.Request{Method: method, URL: &url.URL{Path: l.Path}, Header: http.Header{}}
		if key := from.IdempotencyKey(); key != "" {
			req.Header.Set("Idempotency-Key", key)
		}
		resp, err := transport.RoundTrip(req.WithContext(context.WithValue(ctx, originKey{}, from)))
		if err != nil {
			return false, err
		}
		defer resp.Body.Close()
		if _, err := io.ReadAll(resp.Body); err != nil {
			return false, err
		}
		return model.Answer(resp)
	}
}

// A wire makes the attempts of one link.
type wire struct {
	*network
	link *model.Link
}

// RoundTrip implements [http.RoundTripper].
func (w wire) RoundTrip(r *http.Request) (resp *http.Response, err error) {
	sent := false
	req := &model.Request{Origin: r.Context().Value(originKey{}).(model.Origin), Link: w.link}
	err = req.Attempt(r.Context(), func() (err error) {
		sent = true
		resp, err = w.exchange(req, r, w.pool.RoundTrip) //nolint:bodyclose // The caller does, and it is in memory.
		return err
	})
	if err == nil {
		return resp, nil
	}
	if !sent { // After net/http's own steps, a further one would pass for a resend on a stale connection.
		reportSteps(r.Context(), err)
	}
	return nil, err
}

// exchange sends r to where req goes, and returns the completed response.
func (n *network) exchange(req *model.Request, r *http.Request, send func(*http.Request) (*http.Response, error)) (*http.Response, error) {
	number := strconv.FormatInt(n.numbered.Add(1), 10)
	n.requests.Store(number, req)
	sent := r.Clone(r.Context())
	sent.Method, sent.URL.Scheme, sent.URL.Host = req.Link.Method, "http", n.address(req)
	sent.Header.Set(model.HeaderRequest, number)
	resp, err := send(sent)
	if err != nil {
		return nil, err
	}
	// The reply is taken off the socket now, since the model may yet lose it.
	defer resp.Body.Close()
	body, err := io.ReadAll(resp.Body)
	resp.Body = io.NopCloser(bytes.NewReader(body))
	req.Complete(resp, body)
	return resp, err
}

func (n *network) address(req *model.Request) string {
	if req.Proxy != nil {
		return n.proxyAddress(req.Proxy)
	}
	return n.servers[req.Replica].listener.Addr().String()
}

// reportSteps tells the transport how far an attempt got that the model kept from being sent, as
// net/http would have. Otherwise it would take the fault to be on its own side.
func reportSteps(ctx context.Context, err error) {
	trace := httptrace.ContextClientTrace(ctx)
	if trace == nil || trace.GetConn == nil || trace.GotConn == nil {
		return
	}
	trace.GetConn("")
	if !verdict.Unstarted(err) {
		trace.GotConn(httptrace.GotConnInfo{})
	}
}
