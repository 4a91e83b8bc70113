package inbound

import (
	"cmp"
	"context"
	"time"

	"github.com/seawall-go/seawall"
	"github.com/seawall-go/seawall/idempotency"
	"github.com/seawall-go/seawall/internal/call/once"
	"github.com/seawall-go/seawall/internal/env"
	"github.com/seawall-go/seawall/internal/hidden"
)

// resolveKeys returns a copy of own with what it leaves unset taken from the gate's,
// and then from the defaults. Either may be nil.
func resolveKeys(own, gate *idempotency.Config) (*idempotency.Config, error) {
	if own == nil {
		return nil, nil
	}
	c := *own
	if gate != nil {
		c.TTL, c.Lease, c.MaxWait = cmp.Or(c.TTL, gate.TTL), cmp.Or(c.Lease, gate.Lease), cmp.Or(c.MaxWait, gate.MaxWait)
		c.MaxBody, c.MaxResult = cmp.Or(c.MaxBody, gate.MaxBody), cmp.Or(c.MaxResult, gate.MaxResult)
		c.Scope, c.MaxMemory = cmp.Or(c.Scope, gate.Scope), cmp.Or(c.MaxMemory, gate.MaxMemory)
	}
	c, err := c.Resolve()
	return &c, err
}

func on(c *idempotency.Config) bool { return c != nil && !c.Off }

// keeperOf returns a keeper with config, which is before if that is not nil.
func (g *Gate) keeperOf(config idempotency.Config, before *idempotency.Keeper) (*idempotency.Keeper, error) {
	if before != nil {
		return before, before.Update(config)
	}
	env.Attach(&config, g.env)
	keeper, err := idempotency.New(config)
	if err != nil {
		return nil, err
	}
	keeper.Observe(g.emit)
	if g.keeper != nil { // All count in the first one's ledger.
		hidden.Of(keeper).Ledger = hidden.Of(g.keeper).Ledger
	}
	return keeper, nil
}

// Flush is [idempotency.Keeper.Flush] for the keys of all routes, also of those that
// an update has removed. Call it once the server has drained, before the store is closed.
func (g *Gate) Flush(ctx context.Context) error { return g.keeper.Flush(ctx) }

// spareMemory returns what records leave of MaxMemory, for the requests that are under way.
// A quarter is held back, for their connections and for the garbage that they make.
func (g *Gate) spareMemory() int {
	return max(g.memory.Free()-hidden.Of(g.keeper).Ledger.Backlog(), 0) / 4 * 3
}

// warnOfMemory tells the observers, at most once a minute, that requests find no memory.
func (g *Gate) warnOfMemory(ctx context.Context) {
	now, due := g.env.Now(), g.nextWarning.Load()
	if int64(now) >= due && g.nextWarning.CompareAndSwap(due, int64(now.Add(time.Minute))) {
		g.emit(ctx, seawall.Event{Kind: seawall.StateChanged, Pattern: "idempotency", State: "memory_full", Err: once.ErrNoRoom})
	}
}

// keepKeys gives the routes of s their keepers. The routes are those before an update.
func (g *Gate) keepKeys(s *settings, before map[string]*routeState) (err error) {
	c := &s.config
	room := 0
	// A dry run must not take away what a client with a key relies on.
	inForce := func(keys idempotency.Config, dryRun bool) idempotency.Config {
		keys.Required = keys.Required && !dryRun
		return keys
	}
	// No keeper is ever turned off, since requests that wait in its route rely on it.
	if on(c.Idempotency) {
		if err = g.keeper.Update(inForce(*c.Idempotency, c.DryRun)); err != nil {
			return err
		}
		s.other.keeper, room = g.keeper, c.Idempotency.MaxMemory
	}
	for _, r := range c.Routes {
		l := s.routes[r.Match]
		if r.DryRun { // It cannot share a keeper that requires keys.
			r.Idempotency = cmp.Or(r.Idempotency, c.Idempotency)
		}
		if r.Idempotency == nil {
			l.keeper = s.other.keeper
		} else if on(r.Idempotency) {
			var own *idempotency.Keeper
			if old := before[r.Match]; old != nil && old.ownsKeeper() {
				own = old.keeper
			}
			if l.keeper, err = g.keeperOf(inForce(*r.Idempotency, l.limits.DryRun), own); err != nil {
				return err
			}
			room = max(room, r.Idempotency.MaxMemory)
		}
	}
	if room > 0 { // Otherwise work under way may still need what there was.
		g.memory.Resize(room)
	}
	return nil
}

func (l *routeState) ownsKeeper() bool { return l.keeper != nil && l.keeper != l.gate.keeper }
