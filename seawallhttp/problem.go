package seawallhttp

import (
	"context"
	"encoding/json"
	"errors"
	"net/http"
	"strconv"
	"time"

	"github.com/seawall-go/seawall"
	"github.com/seawall-go/seawall/internal/verdict"
)

// Error answers a request with the error of a guarded call: 429 if it was rate
// limited, 503 for another refusal, 504 for a timeout, 499 if the client has left,
// and otherwise 502. The body is application/problem+json, and gives away nothing
// of the error's own text. The errors of package idempotency get the gate's own answers.
//
// If the handler has had no effect, mark err with [seawall.NotStarted], and
// the gate tells the client that it is safe to ask again.
func Error(w http.ResponseWriter, err error) {
	gated, ok := unwrapTo[*response](w)
	if errors.Is(err, context.Canceled) && (!ok || gated.work.Err() == nil) {
		err = errFailed // Something else was cancelled, and the client is still waiting.
	}
	if ok && gated.status == 0 {
		gated.err = err
		gated.exchange.Began = !verdict.Unstarted(err)
	}
	p := problemOf(err)
	p.setHeaders(w.Header())
	w.WriteHeader(p.Status)
	p.writeBody(w)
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
	p := problemOf(err)
	p.setHeaders(w.Header())
	if w.plain { // Whatever the handler meant to encode, this is not.
		delete(w.Header(), "Content-Encoding")
	}
	if q := w.exchange.Quota; q.Limit > 0 {
		writeQuota(w.Header(), q)
	}
	w.begin(p.Status)
	p.writeBody(w.w)
}

// A problem is an error response, as in RFC 9457.
type problem struct {
	Title  string `json:"title"`
	Status int    `json:"status"`
	Detail string `json:"detail"`
	// Reason is for programs.
	Reason     string `json:"reason"`
	retryAfter time.Duration
}

// statusClientLeft is nginx's status for a request whose client has gone.
const statusClientLeft = 499

func problemOf(err error) problem {
	if p, ok := keyProblemOf(err); ok {
		return p
	}
	p := problem{Status: http.StatusBadGateway, Reason: "failed", Detail: "a service that this one needs has failed"}
	rejection, refused := errors.AsType[*seawall.Rejection](err)
	switch {
	case errors.Is(err, context.Canceled):
		return problem{Status: statusClientLeft, Title: "Client Closed Request", Reason: "cancelled", Detail: "the request was cancelled"}
	case refused:
		p.Status, p.retryAfter = http.StatusServiceUnavailable, max(rejection.RetryAfter, time.Second)
		reason := seawall.ErrOverloaded
		switch p.Reason = "overloaded"; {
		case errors.Is(rejection, seawall.ErrRateLimited):
			p.Status, p.Reason, reason = http.StatusTooManyRequests, "rate_limited", seawall.ErrRateLimited
		case errors.Is(rejection, seawall.ErrOpen):
			p.Reason, reason = "open", seawall.ErrOpen
		case errors.Is(rejection, seawall.ErrFull):
			p.Reason, reason = "full", seawall.ErrFull
		}
		p.Detail = reason.Error()
	case errors.Is(err, context.DeadlineExceeded):
		p.Status, p.Reason, p.Detail = http.StatusGatewayTimeout, "timed_out", "the time for this request ran out"
	}
	p.Title = http.StatusText(p.Status)
	return p
}

func (p problem) setHeaders(h http.Header) {
	// These would describe the response that the handler had in mind.
	for _, name := range [...]string{"Content-Length", "Content-Disposition", "Content-Range", "Etag", "Expires", "Last-Modified", "Upgrade"} {
		delete(h, name)
	}
	h.Set("Content-Type", "application/problem+json")
	h.Set("Cache-Control", "no-store")
	if p.retryAfter > 0 {
		h.Set("Retry-After", strconv.FormatInt(ceil(p.retryAfter, time.Second), 10))
	}
}

func (p problem) writeBody(w http.ResponseWriter) {
	_ = json.NewEncoder(w).Encode(p) // If the client has gone, there is nobody to tell.
}
