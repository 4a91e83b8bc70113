// Package policy keeps every setting in one file, which can change while the program runs.
//
// Settings that live in code take a deploy to change, and an incident does not wait
// for one. A restart is little better: it closes every open breaker and refills
// every bucket at the worst moment. [Load] builds the guards and gates that a file
// names, and [Set.Run] follows the file from then on, keeping their state. A file
// that is wrong, or only half written, changes nothing.
//
// [Check] checks a file and builds nothing.
package policy

import (
	"context"
	"fmt"
	"iter"
	"maps"
	"slices"
	"sync"
	"time"
	"weak"

	"github.com/seawall-go/seawall"
	"github.com/seawall-go/seawall/constantwork"
	"github.com/seawall-go/seawall/fallback"
	"github.com/seawall-go/seawall/inbound"
	"github.com/seawall-go/seawall/internal/config/document"
	"github.com/seawall-go/seawall/internal/config/policyfile"
	"github.com/seawall-go/seawall/internal/hidden"
	"github.com/seawall-go/seawall/outbound"
	"github.com/seawall-go/seawall/store"
)

// A Set is the live guards and gates of a policy file. It is safe for concurrent use.
type Set struct {
	path   string
	poller *constantwork.Poller
	store  store.Store // nil for memory
	hook   policyfile.Hook
	latest *version // only a reload uses it

	mu        sync.Mutex
	inForce   version
	gates     section[inbound.Config, *inbound.Gate]
	guards    section[outbound.Config, *outbound.Guard]
	fallbacks section[fallback.Config, *fallback.Policy]
	caches    section[fallback.CacheConfig, *namedCache]
	dropped   []weak.Pointer[inbound.Gate] // by reloads
	observers []seawall.Observer
}

// An Option changes how a file is loaded.
type Option func(*options)

type options struct {
	hidden.Field[policyfile.Options]
}

// Period sets the time between readings of the file, in place of a second.
func Period(period time.Duration) Option {
	return func(o *options) { hidden.Of(o).Period = period }
}

// Load reads the file at path and builds what it names. The error of a wrong file is [Problems].
// A file that names a store needs [FileStore] or [ServerStore], and [Set.Close].
func Load(path string, opts ...Option) (*Set, error) {
	var chosen options
	o := hidden.Of(&chosen)
	o.Period = time.Second
	for _, opt := range opts {
		opt(&chosen)
	}
	s := &Set{
		path:      path,
		hook:      o.Hook,
		gates:     section[inbound.Config, *inbound.Gate]{field: "Inbound", build: inbound.New, taken: map[string]bool{}},
		guards:    section[outbound.Config, *outbound.Guard]{field: "Outbound", build: outbound.New, taken: map[string]bool{}},
		fallbacks: section[fallback.Config, *fallback.Policy]{field: "Fallbacks", build: fallback.New, taken: map[string]bool{}},
		caches:    section[fallback.CacheConfig, *namedCache]{field: "Caches", build: newNamedCache, taken: map[string]bool{}},
	}
	var err error
	s.poller, err = constantwork.NewPoller(constantwork.PollerConfig{
		Name: path, Period: o.Period, MaxBytes: document.MaxBytes, Confirm: true, ChangesOnly: true,
	}, constantwork.File(path), s.apply)
	if err == nil {
		err = s.poller.Load(context.Background())
	}
	if err != nil {
		return nil, err
	}
	if err := s.openStore(o); err != nil {
		return nil, publicError(err)
	}
	return s, nil
}

// Guard returns the guard that the file names under outbound. It is the same one
// after every reload, and a file that drops the name is refused from now on. An
// Update of it holds until the file changes that guard's settings.
func (s *Set) Guard(name string) (*outbound.Guard, error) { return take(s, &s.guards, name) }

// Gate is [Set.Guard] for the gates under inbound.
func (s *Set) Gate(name string) (*inbound.Gate, error) { return take(s, &s.gates, name) }

func take[C any, P member[C]](s *Set, r *section[C, P], name string) (P, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	p, ok := r.members[name]
	if !ok {
		return p, fmt.Errorf("%s: %s", s.path, policyfile.UnknownName(r.key(), name, r.members))
	}
	r.taken[name] = true
	return p, nil
}

// Guards lists the guards by name, for a look at them. A reload may still drop one.
func (s *Set) Guards() iter.Seq2[string, *outbound.Guard] { return list(s, &s.guards) }

// Gates is [Set.Guards] for the gates.
func (s *Set) Gates() iter.Seq2[string, *inbound.Gate] { return list(s, &s.gates) }

func list[C any, P member[C]](s *Set, r *section[C, P]) iter.Seq2[string, P] {
	return func(yield func(string, P) bool) {
		s.mu.Lock()
		members := r.members
		s.mu.Unlock()
		for _, name := range slices.Sorted(maps.Keys(members)) {
			if !yield(name, members[name]) {
				return
			}
		}
	}
}

// Warnings returns those of the file in force. A reload applies a file whatever its
// warnings, so ask again after each.
func (s *Set) Warnings() []Warning {
	s.mu.Lock()
	written := s.inForce.written
	s.mu.Unlock()
	return publicWarnings(written.Warnings())
}

// Observe adds an observer of every guard, gate, fallback and cache, also of those that a reload
// adds, of the store, and of reloading: a [seawall.StateChanged] event whose Policy is the
// file's path and whose State is "applied", or "unusable" or "unreadable" with an Err.
func (s *Set) Observe(o seawall.Observer) {
	s.poller.Observe(o)
	if guarded, ok := s.store.(interface{ Observe(seawall.Observer) }); ok {
		guarded.Observe(o)
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	s.observers = append(s.observers, o)
	s.gates.observe(o)
	s.guards.observe(o)
	s.fallbacks.observe(o)
	s.caches.observe(o)
}

// Run reloads the file until ctx ends, and returns ctx's error. It reads the file
// every second, and applies a change that it has seen twice running.
func (s *Set) Run(ctx context.Context) error { return s.poller.Run(ctx) }

// Stats returns the state of reloading: how long ago the file last held the
// settings in force, and why it does not now.
func (s *Set) Stats() constantwork.PollerStats { return s.poller.Stats() }
