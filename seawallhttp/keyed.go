package seawallhttp

import (
	"bytes"
	"context"
	"errors"
	"io"
	"net/http"

	"github.com/seawall-go/seawall"
	"github.com/seawall-go/seawall/idempotency"
	"github.com/seawall-go/seawall/internal/header"
	"github.com/seawall-go/seawall/internal/hints"
	"github.com/seawall-go/seawall/internal/keystage"
	"github.com/seawall-go/seawall/internal/problem"
	"github.com/seawall-go/seawall/internal/reply"
	"github.com/seawall-go/seawall/internal/site"
)

// isSafe reports whether a request with method has no effect, and so needs no key.
func isSafe(method string) bool {
	return method == http.MethodGet || method == http.MethodHead || method == http.MethodOptions || method == http.MethodTrace
}

// declineOutside keeps a gate further out, if w is its response, from storing a
// status with which this gate has answered in place of the work.
func declineOutside(w http.ResponseWriter, status int) {
	if outer, ok := unwrapTo[*response](w); ok && outer.status == status {
		hints.Decline(outer.work)
	}
}

// A keyed is the handler that stands between a gate and next for one request with a key.
type keyed struct {
	*handler
	route  *site.Route
	w      *response
	client string
	stage  keystage.Stage // once the request is admitted
}

// ServeHTTP is given k.w, and a request that is its own to change.
func (k keyed) ServeHTTP(_ http.ResponseWriter, r *http.Request) {
	k.stage = keystage.New(k.w.work, k.client)
	key, err := k.identify(r)
	if err != nil {
		k.w.exchange.Began = false
		k.refuse(err)
		return
	}
	claim, stored, err := k.stage.Claim(key)
	switch {
	case err != nil:
		k.refuse(err)
	case claim == nil:
		k.replay(stored)
	default:
		k.run(claim, r)
	}
}

func (k keyed) refuse(err error) {
	if problem.Of(err).Status < http.StatusInternalServerError {
		err = seawall.Permanent(err) // It says nothing against the service.
	}
	hints.Decline(k.w.work)
	k.w.fail(err)
}

// identify reads r's key and body, and leaves it a body that reads the same.
func (k keyed) identify(r *http.Request) (key idempotency.Request, err error) {
	fields := header.HTTP(r.Header)
	if key.Key, err = site.ReadKey(fields); err != nil {
		return key, err
	}
	body, err := k.readBody(r)
	if err != nil {
		return key, err
	}
	if k.options.KeyScope != nil {
		key.Scope = k.options.KeyScope(r)
	} else {
		key.Scope = k.route.Scope(r.Host, fields)
	}
	key.Fingerprint = site.Fingerprint(key.Scope, r.Method, r.URL.RequestURI(), fields, body)
	return key, nil
}

func (k keyed) readBody(r *http.Request) ([]byte, error) {
	if r.Body == nil || r.Body == http.NoBody {
		return nil, nil
	}
	most := int64(k.route.Idempotency.MaxBody)
	if r.ContentLength > most {
		return nil, problem.ErrBodyTooLong
	}
	var body []byte
	var err error
	k.awaitClient(func() { body, err = io.ReadAll(io.LimitReader(r.Body, most+1)) })
	_, limited := errors.AsType[*http.MaxBytesError](err)
	switch {
	case limited || int64(len(body)) > most:
		return nil, problem.ErrBodyTooLong
	case errors.Is(err, context.DeadlineExceeded):
		return nil, err
	case err != nil:
		return nil, problem.ErrBodyBroken
	}
	r.Body = io.NopCloser(bytes.NewReader(body))
	return body, nil
}

// awaitClient calls move, which moves a body. That is small, so it has a fixed limit in a relay too.
func (k keyed) awaitClient(move func()) {
	if work := k.w.work; k.w.relay && !work.IsStream() {
		work.Limits().Rewind()
	}
	k.stage.Aside(move)
}

func (k keyed) replay(stored []byte) {
	first, ok := reply.Decode(stored)
	if !ok {
		k.refuse(idempotency.ErrUnreadable)
		return
	}
	hints.Spend(k.w.work) // If it is a failure, a retry would only get it again.
	if first.Status >= http.StatusBadRequest {
		delete(first.Header, "Retry-After")
	}
	k.w.replay = true
	k.w.Header().Set(header.Replayed.HTTP, "true")
	_ = send(k.w, first) // If the client has gone, there is nobody to tell.
}

// run calls the handler, and holds its response back until that is stored.
func (k keyed) run(claim *idempotency.Claim, r *http.Request) {
	w := k.w
	rec := &recorder{ResponseWriter: w.w, stream: w.work.IsStream(), claim: claim, most: k.route.Idempotency.MaxResult, before: w.Header().Clone()}
	w.w = rec
	returned := false
	defer func() {
		if !returned && !rec.passing { // The handler panicked, perhaps after its effect.
			k.startOver(rec, problem.ErrInterrupted)
			_ = claim.Finish(rec.reply().Encode()) // The panic is the answer.
		}
	}()
	k.next.ServeHTTP(w, r)
	returned = true

	switch err := w.work.Err(); {
	case rec.passing:
		return
	case w.exchange.Declined():
		k.stage.Aside(claim.Release)
	case errors.Is(err, context.Canceled) && (w.status == 0 || w.status == problem.StatusClientLeft): // The claim was lost.
		k.startOver(rec, problem.ErrInterrupted)
	case w.status == 0 && err != nil:
		w.fail(err)
	case w.status == 0:
		w.WriteHeader(http.StatusOK)
	}
	k.stage.Aside(func() {
		if err := claim.Finish(rec.reply().Encode()); err != nil {
			hints.Decline(w.work)
			k.startOver(rec, err)
		}
	})
	k.awaitClient(func() {
		w.cutoff.beginWrite()
		w.cutoff.endWrite(rec.pass())
	})
}

// startOver answers with err, in place of the response that has been held back.
func (k keyed) startOver(rec *recorder, err error) {
	rec.reset()
	k.w.fail(err)
}
