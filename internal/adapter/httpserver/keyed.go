package httpserver

import (
	"net/http"

	"github.com/seawall-go/seawall"
	"github.com/seawall-go/seawall/idempotency"
	"github.com/seawall-go/seawall/internal/adapter/header"
	"github.com/seawall-go/seawall/internal/adapter/judge"
	"github.com/seawall-go/seawall/internal/adapter/problem"
	"github.com/seawall-go/seawall/internal/adapter/routing"
	"github.com/seawall-go/seawall/internal/call/hints"
	"github.com/seawall-go/seawall/internal/call/once"
	"github.com/seawall-go/seawall/internal/container/spool"
	"github.com/seawall-go/seawall/internal/storage/reply"
)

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
	route  *routing.Route
	w      *response
	client string

	r     *http.Request
	stage once.Stage
	body  *spool.Reader

	rec   *recorder   // once the work has begun
	first reply.Reply // of an earlier run
}

// ServeHTTP is given k.w, and a request that is its own to change.
func (k *keyed) ServeHTTP(_ http.ResponseWriter, r *http.Request) {
	k.r, k.stage = r, k.w.work.KeyStage(k.client)
	defer k.stage.Share().Set(0)
	key, err := k.identify()
	if err != nil {
		k.w.exchange.Began = false
	} else {
		err = k.run(key)
	}
	switch {
	case k.rec != nil:
		k.sendRecorded(err)
	case err != nil:
		k.refuse(err)
	default:
		k.sendFirst()
	}
}

func (k *keyed) run(key once.Request) error {
	defer k.stage.Share().EndTurn()
	return k.stage.Run(key, k)
}

// identify reads the request's key and body, and leaves it a body that reads the same.
func (k *keyed) identify() (key once.Request, err error) {
	r, fields := k.r, header.HTTP(k.r.Header)
	if key.Key, err = routing.ReadKey(fields); err != nil {
		return key, err
	}
	body, err := k.readBody()
	if err != nil {
		return key, err
	}
	if k.options.KeyScope != nil {
		key.Scope = k.options.KeyScope(r)
	} else {
		key.Scope = k.route.Scope(r.Host, fields)
	}
	key.Fingerprint, key.Former = routing.Fingerprint(key.Scope, r.Method, r.URL.RequestURI(), fields, body...)
	if k.options.KeySpace != nil {
		if space := k.options.KeySpace(r); space != "" {
			key.Scope += "\n" + space // No header can hold that.
		}
	}
	return key, nil
}

// Run implements [once.Work]. The handler's response is held back until it is stored.
func (k *keyed) Run(claim once.Claim) once.Ending {
	w, share, end := k.w, k.stage.Share(), claim.End
	claim.End = func(e once.Ending) error { // The response is about to be passed on, at its client's pace.
		defer share.EndTurn()
		return end(e)
	}
	k.rec = newRecorder(w, claim, spool.Buffer{Most: k.route.Idempotency.MaxResult, Grow: func(size int) error {
		// The share keeps the size of the request's body, whose room the response now uses.
		share.Grow(w.work, k.body.Unread()+size)
		return nil
	}})
	w.w = k.rec
	if w.call != nil { // The work outlasts its caller, whose deadline the handler's library would apply.
		k.r.Header = k.r.Header.Clone()
		w.call.protocol.DropTimeout(k.r.Header)
	}
	k.next.ServeHTTP(w, k.r)
	w.end()
	if k.rec.passing {
		return once.Ending{Outcome: once.NotKept}
	}
	if w.status == 0 && !w.exchange.Declined() {
		if err := w.work.Err(); err != nil {
			w.fail(err)
		} else {
			w.WriteHeader(http.StatusOK)
		}
	}
	status := w.end()
	ending := k.rec.ending()
	ending.Cancelled = status == problem.StatusClientLeft
	ending.Failed = w.err != nil || judge.Status(status) != seawall.Success
	return ending
}

// Interrupt implements [once.Work].
func (k *keyed) Interrupt() once.Ending {
	if !k.rec.passing {
		k.startOver(problem.ErrInterrupted)
	}
	return k.rec.ending()
}

// Replay implements [once.Work].
func (k *keyed) Replay(stored []byte) error {
	k.dropBody()
	if !k.stage.InMemory() && !k.stage.Share().Try(len(stored), 0) {
		return once.ErrNoRoom
	}
	var ok bool
	if k.first, ok = reply.Decode(stored); !ok {
		return idempotency.ErrUnreadable
	}
	return nil
}

func (k *keyed) refuse(err error) {
	if problem.Of(err).Status < http.StatusInternalServerError {
		err = seawall.Permanent(err) // It says nothing against the service.
	}
	hints.Decline(k.w.work)
	k.w.fail(err)
}

func (k *keyed) sendFirst() {
	if k.first.Status >= http.StatusBadRequest {
		delete(k.first.Header, "Retry-After")
	}
	k.w.replay = true
	k.w.Header().Set(header.Replayed.HTTP, "true")
	_ = send(k.w, k.first, k.first.Body) // If the client has gone, there is nobody to tell.
}

// sendRecorded sends what the work has left, or unstored if that is not nil.
func (k *keyed) sendRecorded(unstored error) {
	if k.rec.passing {
		return
	}
	if unstored != nil {
		hints.Decline(k.w.work)
		k.startOver(unstored)
	}
	held := k.body.Unread()
	if !k.rec.copied || !k.stage.InMemory() {
		held += k.rec.body.Size()
	}
	k.stage.Share().Set(held)
	k.awaitClient(func() {
		k.w.cutoff.beginWrite()
		k.w.cutoff.endWrite(k.rec.pass())
	})
}

// startOver answers with err, in place of the response that has been held back.
func (k *keyed) startOver(err error) {
	k.rec.reset()
	k.w.fail(err)
}

// awaitClient calls move, which moves a body. That is small, so it has a fixed limit in a relay too.
func (k *keyed) awaitClient(move func()) {
	if work := k.w.work; k.w.relay && !work.IsStream() {
		work.Limits().Rewind()
	}
	k.stage.Aside(move)
}
