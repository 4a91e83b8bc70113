package outbound

import (
	"context"
	"errors"
	"sync"
	"sync/atomic"
	"time"

	"github.com/seawall-go/seawall"
	"github.com/seawall-go/seawall/internal/call/fault"
)

// A gameDay is what an operator may do to a guard: one fault at a time, which ends by itself.
type gameDay struct {
	mu      sync.Mutex
	allowed bool
	running *trial // or nil
}

// A trial is a plan in force.
type trial struct {
	fault.Fault
	plan fault.Plan
	ends time.Time
	hits atomic.Int64
}

// AllowFaults says whether the policy file allows StartFault. If not, a fault in force ends.
func (a *adapterAPI) AllowFaults(allowed bool) {
	day := &a.guard.gameDay
	day.mu.Lock()
	day.allowed = allowed
	day.mu.Unlock()
	if !allowed {
		a.EndFault("the policy file no longer allows faults")
	}
}

// StartFault puts p in force, in place of any other plan. It reports whether that is allowed.
func (a *adapterAPI) StartFault(p fault.Plan) bool {
	g, day := a.guard, &a.guard.gameDay
	end := g.env.Now().Add(p.For)
	t := &trial{plan: p, ends: g.env.Time(end)}
	t.Effect, t.Takes = p.Effect(), func() bool { return g.env.Float64() < p.Ratio && t.hits.Add(1) > 0 }
	day.mu.Lock()
	if !day.allowed {
		day.mu.Unlock()
		return false
	}
	a.Inject(&t.Fault)
	if day.running != nil {
		day.running.Remove()
	}
	day.running = t
	day.mu.Unlock()
	g.env.Go(func() {
		_ = t.Wait(context.Background(), end) // Nothing ends that context.
		g.endTrial(t, "its time is over")
	})
	g.emit(context.Background(), seawall.Event{Kind: seawall.StateChanged, Pattern: "fault", State: "injected", Duration: p.For, Err: errors.New(p.String())})
	return true
}

// EndFault ends the plan in force, if any.
func (a *adapterAPI) EndFault(cause string) { a.guard.endTrial(nil, cause) }

// endTrial ends t if it is in force. Nil means whichever is.
func (g *Guard) endTrial(t *trial, cause string) {
	day := &g.gameDay
	day.mu.Lock()
	ends := day.running != nil && (t == nil || t == day.running)
	if ends {
		day.running.Remove()
		day.running = nil
	}
	day.mu.Unlock()
	if ends {
		g.emit(context.Background(), seawall.Event{Kind: seawall.StateChanged, Pattern: "fault", State: "ended", Err: errors.New(cause)})
	}
}

// Fault returns the plan in force, if any.
func (a *adapterAPI) Fault() (fault.Progress, bool) {
	day := &a.guard.gameDay
	day.mu.Lock()
	defer day.mu.Unlock()
	if t := day.running; t != nil {
		return fault.Progress{Plan: t.plan, Ends: t.ends, Hits: t.hits.Load()}, true
	}
	return fault.Progress{}, false
}
