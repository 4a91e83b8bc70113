package model

import (
	"cmp"
	"context"
	"time"

	"github.com/seawall-go/seawall/internal/adapter/storeguard"
	"github.com/seawall-go/seawall/internal/call/hints"
	"github.com/seawall-go/seawall/internal/env"
	"github.com/seawall-go/seawall/outbound"
	"github.com/seawall-go/seawall/store"
)

// A storeUser is a gate or a guard.
type storeUser interface{ UseStore(store.Store) error }

// keysOnly hides that a store can count, so that rate limits stay local.
type keysOnly struct{ store.Store }

// useStore gives u the scenario's store. If there is none, sharedKeys still gives it one for its keys.
func (p *process) useStore(u storeUser, sharedKeys bool) error {
	switch {
	case p.sys.scenario.SharesLimits():
		return u.UseStore(p.storeClient())
	case sharedKeys || p.sys.scenario.Store != nil:
		return u.UseStore(keysOnly{p.storeClient()})
	}
	return nil
}

// storeClient returns the one client that all of the process's gates and guards use.
func (p *process) storeClient() store.Limiter {
	server := p.sys.store
	if server.flawless() { // Guards would have nothing to do.
		return server
	}
	if p.store == nil {
		guard := func(config outbound.Config) *outbound.Guard {
			env.Attach(&config, p.sys.Env)
			g, _ := outbound.New(config) // The scenario has checked the timeout.
			return g
		}
		limit := server.settings.Timeout
		p.store = &storeClient{server: server, limits: guard(storeguard.Limits(limit)), keys: guard(storeguard.Keys(limit))}
	}
	return p.store
}

// A storeClient reaches the store through the guards that package valkey has.
type storeClient struct {
	server       *storeServer
	limits, keys *outbound.Guard
}

// Swap implements [store.Store].
func (c *storeClient) Swap(ctx context.Context, key string, old, next []byte, ttl time.Duration) (found []byte, err error) {
	var refusal error
	err = c.keys.Do(ctx, func(ctx context.Context) error {
		return c.server.reach(ctx, func() { found, refusal = c.server.Swap(ctx, key, old, next, ttl) })
	})
	return found, cmp.Or(err, refusal)
}

// Book implements [store.Limiter].
func (c *storeClient) Book(ctx context.Context, key string, call store.Call) (booking store.Booking, err error) {
	var refusal error
	// A token that may have been taken puts no keyed work around it in doubt.
	err = c.limits.Once(hints.WatchDoubt(ctx), func(ctx context.Context) error {
		return c.server.reach(ctx, func() { booking, refusal = c.server.Book(ctx, key, call) })
	})
	return booking, cmp.Or(err, refusal)
}
