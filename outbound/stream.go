package outbound

import (
	"github.com/seawall-go/seawall"
	"github.com/seawall-go/seawall/bulkhead"
	"github.com/seawall-go/seawall/internal/call/verdict"
)

func (g *Guard) openStreams() int { return g.streams.Stats().InFlight + int(g.overflow.Load()) }

// IsStream implements [deadline.Work].
func (a *attempt) IsStream() bool { return a.stream }

// AwaitAnswer implements [deadline.Opening].
func (a *attempt) AwaitAnswer() (answered func()) {
	a.awaited = true
	return func() { a.probe.Done(seawall.Success) }
}

// ExpectStream implements [deadline.Work].
func (a *attempt) ExpectStream() error {
	if a.stream || a.guard.openStreams() < a.settings.MaxStreams {
		return nil
	}
	return a.refused(verdict.Because(errNoPlace, &seawall.Rejection{Reason: seawall.ErrFull}))
}

// KeepStream implements [deadline.Work].
func (a *attempt) KeepStream() {
	_ = a.tradeSlot() // Its slot bounds it then.
	a.Lift()
}

// BecomeStream implements [deadline.Work]. It may run beside done.
func (a *attempt) BecomeStream() error {
	if err := a.refused(a.tradeSlot()); err != nil {
		return err
	}
	a.Lift()
	return nil
}

// tradeSlot gives the attempt's slot for a place among the streams, or returns why it cannot.
func (a *attempt) tradeSlot() error {
	a.mu.Lock()
	if a.stream || a.ended {
		a.mu.Unlock()
		return nil
	}
	a.stream = true
	a.probe.Took(0)
	place, err := a.guard.streams.TryAcquire(bulkhead.Request{})
	if err == nil {
		a.slot.Done(seawall.Ignored)
		a.place = &place
	} else {
		a.overflow = true
		a.guard.overflow.Add(1)
	}
	outcome := a.outcome
	a.mu.Unlock()
	if outcome != seawall.Failure { // It has been kept, and keep would have done this for a stream.
		a.probe.Done(outcome)
	}
	return err
}
