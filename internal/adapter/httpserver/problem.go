package httpserver

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"net/http"
	"strconv"
	"time"

	"github.com/seawall-go/seawall/internal/adapter/header"
	"github.com/seawall-go/seawall/internal/adapter/problem"
	"github.com/seawall-go/seawall/internal/call/verdict"
)

// Error answers a request with the error of a guarded call, as package seawallhttp describes.
// Without a gate, only r can say that the request is an RPC. It may be nil.
func Error(w http.ResponseWriter, r *http.Request, err error) {
	gated, ok := unwrapTo[*response](w)
	if errors.Is(err, context.Canceled) && (!ok || gated.work.Err() == nil) {
		err = errFailed // Something else was cancelled, and the client is still waiting.
	}
	if ok && gated.status == 0 {
		gated.err = err
		gated.exchange.Began = !verdict.Unstarted(err)
	}
	tellFailure(w, err)
	var c *call
	if ok {
		c = gated.call
	} else if r != nil {
		c = callOf(r)
	}
	status, body := spell(w.Header(), c, problemOf(err))
	w.WriteHeader(status)
	writeBody(w, body)
}

func problemOf(err error) problem.Problem {
	p := problem.Of(err)
	p.RetryAfter = cmp.Or(verdict.Delay(err), p.RetryAfter)
	return p
}

// unwrapTo returns the outermost T among w and the writers that it wraps.
func unwrapTo[T any](w http.ResponseWriter) (found T, ok bool) {
	for {
		if found, ok = w.(T); ok {
			return found, true
		}
		wrapper, wraps := w.(interface{ Unwrap() http.ResponseWriter })
		if !wraps {
			return found, false
		}
		w = wrapper.Unwrap()
	}
}

// fail answers with err in the gate's own name.
func (w *response) fail(err error) {
	w.err = err
	tellFailure(w.w, err)
	p := problem.Of(err)
	status, body := spell(w.Header(), w.call, p)
	if w.plain { // Whatever the handler meant to encode, this is not.
		delete(w.Header(), "Content-Encoding")
	}
	if w.work == nil && p.Status == http.StatusTooManyRequests { // The gate's own rate limit has refused.
		w.exchange.Quota.Reset = p.RetryAfter
	}
	w.begin(status)
	writeBody(w.w, body)
}

func writeBody(w http.ResponseWriter, body []byte) {
	if len(body) > 0 {
		_, _ = w.Write(body) // If the client has gone, there is nobody to tell.
	}
}

// spell sets the headers of the answer p, and returns its status and body. They are as in RFC 9457 if c is nil.
func spell(h http.Header, c *call, p problem.Problem) (status int, body []byte) {
	// These would describe the response that the handler had in mind.
	for _, name := range [...]string{"Content-Length", "Content-Disposition", "Content-Range", "Etag", "Expires", "Last-Modified", "Upgrade"} {
		delete(h, name)
	}
	h.Set("Content-Type", "application/problem+json")
	h.Set("Cache-Control", "no-store")
	if p.RetryAfter > 0 {
		h.Set("Retry-After", strconv.FormatInt(header.Ceil(p.RetryAfter, time.Second), 10))
	}
	if c != nil {
		c.problem = new(p)
		return c.protocol.Answer(h, c.kind, p)
	}
	title := http.StatusText(p.Status)
	if p.Status == problem.StatusClientLeft {
		title = "Client Closed Request"
	}
	body, _ = json.Marshal(struct { // These cannot fail.
		Title  string `json:"title"`
		Status int    `json:"status"`
		Detail string `json:"detail"`
		Reason string `json:"reason"`
	}{title, p.Status, p.Detail, p.Reason})
	return p.Status, append(body, '\n')
}
