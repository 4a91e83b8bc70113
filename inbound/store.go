package inbound

import (
	"errors"

	"github.com/seawall-go/seawall/store"
)

// UseStore keeps the gate's idempotency keys in s, and its rate limits too if s is
// a [store.Limiter]. Gates with the same store and Name share them. It outlives
// updates. Call it before the first request, since nothing is carried over.
func (g *Gate) UseStore(s store.Store) error {
	g.updating.Lock()
	defer g.updating.Unlock()
	settings := g.settings.Load()
	if settings.config.Name == "" {
		return errors.New("seawall: a gate needs a Name to find its state in a store")
	}
	g.store = s
	return g.assignStores(settings)
}

// assignStores tells each limiter and keeper of s where its state is. The keepers all have
// one location, so that a key stays known when its route gains or loses settings.
func (g *Gate) assignStores(s *settings) error {
	name, keys := "inbound "+s.config.Name, g.store
	if keys == nil {
		keys = g.memory
	}
	errs := []error{g.limiter.UseStore(g.store, name), g.keeper.UseStore(keys, name)}
	for id, l := range s.rateLimits {
		if l.limiter != nil {
			errs = append(errs, l.limiter.UseStore(g.store, name+id.storeName()))
		}
	}
	for _, l := range s.routes {
		if l.ownsKeeper() {
			errs = append(errs, l.keeper.UseStore(keys, name))
		}
	}
	return errors.Join(errs...)
}
