package inbound

import (
	"context"
	"errors"

	"github.com/seawall-go/seawall"
	"github.com/seawall-go/seawall/bulkhead"
	"github.com/seawall-go/seawall/internal/call/hints"
	"github.com/seawall-go/seawall/internal/call/observe"
	"github.com/seawall-go/seawall/shed"
)

// admit is the order of the stages.
func (v *visit) admit(r *Request) error {
	// The deadline first, so that work nobody waits for costs its client nothing.
	if err := v.Parent().Err(); err != nil {
		return err
	}
	if x := v.exchange; x != nil && x.HasLeft && x.Left <= 0 && !v.route.limits.DryRun {
		return context.DeadlineExceeded
	}
	// The rate limit before the shedder, so that one client's excess takes no
	// place in the queue that all share.
	err := v.takeTokens(r)
	if err == nil {
		err = v.takeSlot(r)
	}
	if err := v.refused(err); err != nil {
		return err
	}
	v.start = max(v.start, v.route.gate.env.Recent())
	if v.stream {
		v.Lift()
	}
	if v.exchange != nil {
		v.exchange.Began = true
	}
	return nil
}

func (v *visit) takeSlot(r *Request) (err error) {
	request := shed.Request{Client: r.Client, Kind: v.kind, Wait: r.Wait}
	switch shedder := v.route.gate.shedder; {
	case v.stream:
		err = v.takePlace()
	case v.route.limits.DryRun:
		v.slot, err = shedder.TryAcquire(v, request)
	default:
		e := v.route.gate.env
		asked := e.Recent()
		v.slot, err = shedder.Acquire(v, request)
		if waited := e.Recent().Sub(asked); waited >= observe.LeastWait {
			v.emit(seawall.Event{Kind: seawall.Queued, Duration: waited})
		}
	}
	return err
}

func (v *visit) takePlace() (err error) {
	v.place, err = v.route.gate.streams.TryAcquire(bulkhead.Request{})
	return err
}

// refused names and reports a pattern's refusal. It returns the error to act on,
// which in a dry run is none.
func (v *visit) refused(err error) error {
	r, ok := errors.AsType[*seawall.Rejection](err)
	if !ok {
		return err
	}
	v.report(r, err, v.route.limits.DryRun)
	if v.route.limits.DryRun {
		return nil
	}
	return r
}

// report names and reports r, which err holds.
func (v *visit) report(r *seawall.Rejection, err error, dryRun bool) {
	r.Policy = v.route.limits.Policy
	if v.noteRefusal(r, err, dryRun); dryRun {
		hints.Spare(v, r)
	}
	v.emit(seawall.Event{Kind: seawall.Refused, Err: r, DryRun: dryRun})
}
