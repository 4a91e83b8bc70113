package inbound

import (
	"context"
	"sync"
	"time"

	"github.com/seawall-go/seawall"
	"github.com/seawall-go/seawall/internal/env"
	"github.com/seawall-go/seawall/internal/verdict"
)

// briefWait is how long a keyed request waits for others within a slot of the shedder.
const briefWait = 50 * time.Millisecond

// A detour keeps a slow store, a slow client or a run in flight from filling the
// shedder: a keyed request that waits long for one of them trades its slot for a
// place among the streams. It needs a slot again before its work begins.
type detour struct {
	request Request // for that slot

	mu   sync.Mutex
	wait *env.Signal // ends the wait under way, during which mu guards the visit's permits too
	away bool        // it has traded
}

// Aside calls wait, which waits for something other than the service.
func (v *visit) Aside(wait func()) {
	v.stepAside()
	defer v.stopWaiting()
	wait()
}

func (v *visit) stepAside() {
	d, e := v.detour, v.lane.gate.env
	if d == nil || v.stream {
		return
	}
	wait, until := e.NewSignal(), e.Now().Add(briefWait)
	d.mu.Lock()
	d.wait = wait
	d.mu.Unlock()
	e.Go(func() {
		_ = e.Wait(context.Background(), wait, until) // That context never ends.
		d.mu.Lock()
		defer d.mu.Unlock()
		if d.wait == wait && !d.away && v.takePlace() == nil {
			d.away = true
			v.slot.Done(seawall.Ignored)
		}
	})
}

func (v *visit) stopWaiting() {
	if d := v.detour; d != nil {
		d.mu.Lock()
		defer d.mu.Unlock()
		if d.wait != nil {
			d.wait.Send()
			d.wait = nil
		}
	}
}

// givePlaceBack reports whether v had traded its slot.
func (v *visit) givePlaceBack() bool {
	v.stopWaiting()
	if v.detour == nil || !v.detour.away {
		return false
	}
	v.detour.away = false
	v.place.Done(seawall.Ignored)
	return true
}

// resume makes sure that v has a slot for its work.
func (v *visit) resume() error {
	if !v.givePlaceBack() {
		return nil
	}
	v.lane.gate.env.Now() // for the shedder, which reads the recent time
	if err := v.refused(v.takeSlot(&v.detour.request)); err != nil {
		return verdict.Report(err, true)
	}
	return nil
}
