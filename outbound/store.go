package outbound

import (
	"errors"

	"github.com/seawall-go/seawall/store"
)

// UseStore makes all guards with the same store and Name share one quota, and one rate
// limit if s is a [store.Limiter]. So do the guards of each of their hosts. It outlives
// updates. The breaker, the bulkhead and the retry budget stay local.
func (g *Guard) UseStore(s store.Store) error {
	if g.settings.Load().Name == "" {
		return errors.New("seawall: a guard needs a Name to find its state in a store")
	}
	g.mu.Lock()
	defer g.mu.Unlock()
	g.store = s
	g.publish(g.settings.Load().Config)
	errs := []error{g.limiter.UseStore(s, "outbound "+g.settings.Load().Name)}
	for _, guard := range g.hosts.All() {
		errs = append(errs, guard.UseStore(s))
	}
	return errors.Join(errs...)
}
