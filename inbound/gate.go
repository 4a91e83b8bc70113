// Package inbound stands before a service's own handlers.
//
// A service that takes whatever it is sent spends a surge on requests whose
// callers have left, and lets one client starve the rest. A Gate gives each
// request a deadline, holds each client to its rate, and refuses what the service
// has no time for, the least important first:
//
//	deadline > rate limit per client > shed > idempotency > handler
//
// The deadline, priority and attempt number of a request flow through its context
// into the calls that it makes.
package inbound

import (
	"cmp"
	"context"
	"errors"
	"sync"
	"sync/atomic"
	"time"

	"github.com/seawall-go/seawall"
	"github.com/seawall-go/seawall/bulkhead"
	"github.com/seawall-go/seawall/idempotency"
	"github.com/seawall-go/seawall/internal/call/deadline"
	"github.com/seawall-go/seawall/internal/call/observe"
	"github.com/seawall-go/seawall/internal/check"
	"github.com/seawall-go/seawall/internal/container/quantile"
	"github.com/seawall-go/seawall/internal/container/spool"
	"github.com/seawall-go/seawall/internal/env"
	"github.com/seawall-go/seawall/internal/hidden"
	"github.com/seawall-go/seawall/internal/storage/memstore"
	"github.com/seawall-go/seawall/ratelimit"
	"github.com/seawall-go/seawall/shed"
	"github.com/seawall-go/seawall/store"
)

// A Gate protects one service. It is safe for concurrent use, owns no goroutine
// and needs no Close.
type Gate struct {
	forAdapters
	env      *env.Env
	updating sync.Mutex
	settings atomic.Pointer[settings]

	limiter *ratelimit.Limiter
	shedder *shed.Shedder
	streams *bulkhead.Bulkhead
	keeper  *idempotency.Keeper
	memory  *memstore.Store // of all keepers, while there is no store
	store   store.Store     // under updating
	// What keyed requests hold in memory while they are under way.
	buffers     *spool.Pool
	nextWarning atomic.Int64 // an env.Instant, before which nobody hears again that those are full

	observers observe.List
	tally     observe.Tally
	dryRuns   observe.Tally // of single routes and limits
	journal   observe.Journal
	ranking   observe.Ranking
	overflow  atomic.Int64     // streams that found no place
	latencies quantile.Rolling // of successful handlers
}

// settings never change once they are in force.
type settings struct {
	config Config     // resolved
	other  routeState // for requests that match no route
	routes map[string]*routeState
	// rateLimits are those of the routes and the plans.
	rateLimits map[limitID]*rateLimit
	members    *planMembers // nil if there are no plans
	// retired is what was counted by the limiters that routes and plans no longer have.
	retired ratelimit.Stats
}

// A routeState is a route with the gate's settings filled in.
type routeState struct {
	gate           *Gate
	settings       *settings
	match          string
	priority       seawall.Priority
	timeout        time.Duration
	limits         deadline.Settings
	rateLimit      *rateLimit          // its own, if any
	keeper         *idempotency.Keeper // nil if keys are ignored
	stream, exempt bool
}

// New returns a gate, or an error that lists every wrong field.
func New(config Config) (*Gate, error) {
	c, err := config.Resolve()
	if err != nil {
		return nil, err
	}
	g := &Gate{env: env.From(&config).Shared()}
	hidden.Of(g).gate = g
	streams := bulkhead.Config{Limit: c.MaxStreams}
	for _, part := range []env.Holder{&c.RateLimit, &c.Shed, &streams} {
		env.Attach(part, g.env)
	}
	// Requests get no more than the slack, so that responses as large as their bodies are all kept.
	g.memory, g.buffers = memstore.New(g.env, 0), spool.NewPool(g.env, memstore.Slack, g.spareMemory)
	var errs [4]error
	g.limiter, errs[0] = ratelimit.New(c.RateLimit)
	g.shedder, errs[1] = shed.New(c.Shed)
	g.streams, errs[2] = bulkhead.New(streams)
	g.keeper, errs[3] = g.keeperOf(idempotency.Config{}, nil)
	if err := errors.Join(errors.Join(errs[:]...), g.publish(c, &settings{})); err != nil {
		return nil, err
	}
	g.shedder.Observe(g.emit)
	return g, nil
}

// Update changes the settings and keeps the state: tokens and permits stay
// counted, also those of a route whose Match is unchanged, and the observers stay.
// Requests under way keep their deadlines. A wrong config changes nothing.
func (g *Gate) Update(config Config) error {
	c, err := config.Resolve()
	if err := check.KeepName(&c.Name, g.settings.Load().config.Name, err); err != nil {
		return err
	}
	g.updating.Lock()
	defer g.updating.Unlock()
	return errors.Join(
		g.limiter.Update(c.RateLimit),
		g.shedder.Update(c.Shed),
		g.streams.Update(bulkhead.Config{Limit: c.MaxStreams}),
		g.publish(c, g.settings.Load()),
	)
}

func (g *Gate) publish(c Config, old *settings) error {
	before := old.routes
	s := &settings{config: c, routes: make(map[string]*routeState, len(c.Routes))}
	s.other = routeState{
		gate: g, settings: s, timeout: c.Timeout,
		limits: deadline.Settings{Policy: c.Name, Read: c.ReadTimeout, DryRun: c.DryRun},
	}
	for _, r := range c.Routes {
		l := s.other
		l.match, l.priority, l.stream, l.exempt = r.Match, r.Priority, r.Stream, r.Exempt
		if r.Stream {
			l.limits.Read = cmp.Or(r.Timeout, l.limits.Read)
		} else {
			l.timeout = cmp.Or(r.Timeout, l.timeout)
		}
		l.limits.DryRun = c.DryRun || r.DryRun
		s.routes[r.Match] = &l
	}
	if err := g.makeLimits(s, old); err != nil {
		return err
	}
	if err := g.keepKeys(s, before); err != nil {
		return err
	}
	if err := g.assignStores(s); err != nil {
		return err
	}
	s.retire(old)
	g.settings.Store(s)
	return nil
}

func (s *settings) routeOf(route string) *routeState {
	if route != "" {
		if routed, ok := s.routes[route]; ok {
			return routed
		}
	}
	return &s.other
}

// Config returns the settings in force, with their defaults filled in. It is for
// reading: in an edited copy, those defaults would no longer follow the edit.
func (g *Gate) Config() Config { return g.settings.Load().config.clone() }

// Observe adds an observer of the gate's events, such as [seawall.Log].
func (g *Gate) Observe(o seawall.Observer) { g.observers.Add(o) }

func (g *Gate) emit(ctx context.Context, e seawall.Event) {
	limits := &g.settings.Load().other.limits
	e.Policy, e.DryRun = limits.Policy, (e.DryRun || limits.DryRun) && e.Kind != seawall.Finished
	e.Pattern = cmp.Or(e.Pattern, "inbound")
	if e.DryRun && !limits.DryRun {
		g.dryRuns.Count(&e)
	} else if g.tally.Count(&e); e.Kind == seawall.StateChanged {
		g.journal.Changed(g.env.Now(), &e, g.tally.Counts())
	}
	g.observers.Emit(ctx, e)
}
