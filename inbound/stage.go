package inbound

import (
	"cmp"
	"context"
	"errors"

	"github.com/seawall-go/seawall"
	"github.com/seawall-go/seawall/idempotency"
	"github.com/seawall-go/seawall/internal/call/hints"
	"github.com/seawall-go/seawall/internal/call/once"
	"github.com/seawall-go/seawall/internal/call/verdict"
	"github.com/seawall-go/seawall/internal/container/spool"
	"github.com/seawall-go/seawall/internal/hidden"
)

// A stage is the idempotency stage of a request that an adapter brought.
type stage struct {
	keyWait
	share spool.Share
}

// KeyStage implements [once.Admitted].
func (v *visit) KeyStage(client string) once.Stage {
	return &stage{keyWait{v: v, request: Request{Client: client}}, v.route.gate.buffers.NewShare()}
}

// Run implements [once.Stage].
func (s *stage) Run(r once.Request, work once.Work) error {
	v := s.v
	r.Callers, r.TakesOver, r.Stop = [2]string{v.exchange.Claim, hints.Claim(v.Parent())}, true, v.Cancel
	gated := &gatedWork{Work: work, stage: s}
	err := s.throughKeeper(func() error {
		err := hidden.Of(s.keeper()).Run(v, r, gated)
		return cmp.Or(gated.refusal, err)
	})
	if errors.Is(err, once.ErrNoRoom) {
		return s.NoRoom()
	}
	return err
}

func (s *stage) keeper() *idempotency.Keeper {
	return cmp.Or(s.v.route.keeper, s.v.route.gate.keeper) // The adapter may know other settings than v does.
}

// Share implements [once.Stage].
func (s *stage) Share() *spool.Share { return &s.share }

// InMemory implements [once.Stage].
func (s *stage) InMemory() bool { return hidden.Of(s.keeper()).InMemory() }

// NoRoom implements [once.Stage].
func (s *stage) NoRoom() error {
	refusal := verdict.Because(once.ErrNoRoom, &seawall.Rejection{Reason: seawall.ErrFull})
	_ = s.v.refused(refusal) // A dry run has no more memory than any other.
	s.v.route.gate.warnOfMemory(s.v)
	return s.spared(refusal)
}

// gatedWork adds to an adapter's work the rules that hold in every protocol.
type gatedWork struct {
	once.Work
	stage   *stage
	refusal error // that kept the work from beginning
}

// Replay implements [once.Work].
func (w *gatedWork) Replay(stored []byte) error {
	err := w.Work.Replay(stored)
	if err == nil {
		hints.Spend(w.stage.v) // If it is a failure, a retry would only get it again.
	}
	return err
}

// Run implements [once.Work].
func (w *gatedWork) Run(claim once.Claim) once.Ending {
	if w.stage.share.Overdrawn() {
		w.refusal = once.ErrNoRoom
		return once.Ending{Outcome: once.Free}
	}
	v, end := w.stage.v, claim.End
	if claim.Token != "" {
		v.exchange.Holds = &claim.Held
	}
	claim.End = func(e once.Ending) error { return end(w.unlessDeclined(e)) }
	ending := once.Ending{Outcome: once.Free}
	w.refusal = w.stage.work(func() {
		ending = w.unlessDeclined(w.Work.Run(claim))
		if ending.Cancelled && errors.Is(v.Err(), context.Canceled) { // The claim was lost.
			ending = w.Interrupt()
		}
	})
	return ending
}

// Interrupt implements [once.Work].
func (w *gatedWork) Interrupt() once.Ending {
	ending := w.Work.Interrupt()
	ending.Failed = true
	return w.unlessDeclined(ending)
}

func (w *gatedWork) unlessDeclined(e once.Ending) once.Ending {
	v := w.stage.v
	if held := v.exchange.Holds; e.Failed && held != nil && held.MayRerun() {
		hints.Decline(v)
	}
	if v.exchange.Declined() {
		return once.Ending{Outcome: once.Free}
	}
	return e
}
