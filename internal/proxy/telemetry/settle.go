package telemetry

import (
	"cmp"
	"context"
	"errors"
	"net/http"
	"time"

	"github.com/seawall-go/seawall"
	"github.com/seawall-go/seawall/internal/adapter/problem"
	"github.com/seawall-go/seawall/internal/call/observe"
)

var (
	errCutShort   = errors.New("the response was cut short")
	errClientLeft = errors.New("the client left before the response had ended")
	errCutOff     = errors.New("the listener closed, and the request did not end within shutdown.drain")
)

// settle completes the result, where the handler has not written it.
func (e *Entry) settle() {
	e.settleStatus()
	q, a := &e.request, &e.request.Last
	switch {
	case q.Fallback != "":
		q.HasCode = false
	case q.Err != nil:
	case e.whole && (a.Err == nil || a.Status == 0): // With no status, the client has the response of an earlier attempt.
		q.Code, q.HasCode = a.Code, a.HasCode
	case e.interruption == nil && e.clientGone() && !errors.Is(a.Err, context.DeadlineExceeded):
		e.Failed(context.Canceled)
	default:
		e.Failed(cmp.Or(e.interruption, a.Err, errCutShort))
		q.Reason = CutShort
	}
	if q.Err != nil {
		e.nameCause()
	}
	if e.exchange != nil {
		e.settleRefusals()
	}
}

func (e *Entry) clientGone() bool {
	return e.unwritten || errors.Is(e.source.Context().Err(), context.Canceled)
}

func (e *Entry) settleStatus() {
	q, a := &e.request, &e.request.Last
	switch {
	case q.Status == 0 && a.Status == http.StatusSwitchingProtocols:
		q.Status, q.Waited = a.Status, a.Began+a.Waited
	case e.whole:
		e.begin(http.StatusOK)
	case q.Status == 0:
		q.Waited = time.Since(q.Start)
	}
	if q.Method == http.MethodHead { // What was written went nowhere.
		q.Bytes = 0
	}
}

// nameCause replaces an error that says only that a context has ended.
func (e *Entry) nameCause() {
	q := &e.request
	switch {
	case e.interruption != nil && errors.Is(q.Err, context.DeadlineExceeded):
		q.Err = e.interruption
	case errors.Is(q.Err, context.Canceled):
		if q.Err = errClientLeft; q.Status == problem.StatusClientLeft {
			q.Bytes = 0
		}
		if e.recorder.Closed.Load() {
			q.Err, q.Reason, q.HasCode = errCutOff, CutShort, false
			if q.Status == problem.StatusClientLeft {
				q.Status = 0
			}
		}
	}
}

// settleRefusals adds what a dry run would have done, and whom a refusal was meant for.
func (e *Entry) settleRefusals() {
	q := &e.request
	if err := e.exchange.Spared(); err != nil {
		q.DryRun = &Spared{Err: err, Reason: problem.Of(err).Reason}
		if refusal, ok := errors.AsType[*seawall.Rejection](err); ok {
			q.DryRun.By = refusal.Policy
		} else if timeout, ok := errors.AsType[*seawall.TimeoutError](err); ok {
			q.DryRun.By = timeout.Policy
		}
	}
	if q.ID != "" && (q.RefusedBy != "" || q.DryRun != nil) && e.clientKey != q.Client {
		if name := observe.ClientName(e.clientKey); name != q.Client {
			q.ClientKey = name
		}
	}
}
