package policy

import (
	"fmt"
	"sync"

	"github.com/seawall-go/seawall"
	"github.com/seawall-go/seawall/fallback"
)

// Fallback is [Set.Guard] for the policies under fallbacks.
func (s *Set) Fallback(name string) (*fallback.Policy, error) { return take(s, &s.fallbacks, name) }

// Cache is [Set.Guard] for the caches under caches. The first call for a name fixes its types.
func Cache[K comparable, V any](s *Set, name string) (*fallback.Cache[K, V], error) {
	named, err := take(s, &s.caches, name)
	if err != nil {
		return nil, err
	}
	named.mu.Lock()
	defer named.mu.Unlock()
	if named.cache == nil {
		made, err := fallback.NewCache[K, V](named.config)
		if err != nil {
			return nil, err
		}
		for _, o := range named.observers {
			made.Observe(o)
		}
		named.cache = made
	}
	cache, ok := named.cache.(*fallback.Cache[K, V])
	if !ok {
		return nil, fmt.Errorf("%s: caches.%s is in use as a %T, so it cannot be a %T; give each its own name", s.path, name, named.cache, cache)
	}
	return cache, nil
}

// A namedCache stands for a cache, which cannot be made until the program gives its types.
type namedCache struct {
	mu        sync.Mutex
	config    fallback.CacheConfig
	observers []seawall.Observer
	cache     member[fallback.CacheConfig]
}

func newNamedCache(config fallback.CacheConfig) (*namedCache, error) {
	return &namedCache{config: config}, nil
}

func (n *namedCache) Update(config fallback.CacheConfig) error {
	n.mu.Lock()
	defer n.mu.Unlock()
	if n.config = config; n.cache == nil {
		return nil
	}
	return n.cache.Update(config)
}

func (n *namedCache) Observe(o seawall.Observer) {
	n.mu.Lock()
	defer n.mu.Unlock()
	if n.observers = append(n.observers, o); n.cache != nil {
		n.cache.Observe(o)
	}
}
