package policy

import (
	"errors"
	"fmt"
	"maps"
	"reflect"
	"slices"
	"strings"

	"github.com/seawall-go/seawall"
	"github.com/seawall-go/seawall/internal/check"
	"github.com/seawall-go/seawall/store"
)

// A member is a guard, a gate, a fallback or a cache, whose config is a C.
type member[C any] interface {
	Update(C) error
	Observe(seawall.Observer)
}

// A sharer is a member that keeps state in the store.
type sharer[C any] interface {
	member[C]
	UseStore(store.Store) error
}

// A section holds the members of one kind.
type section[C any, P member[C]] struct {
	field   string // of File
	build   func(C) (P, error)
	members map[string]P // replaced, never changed
	taken   map[string]bool
}

func (r *section[C, P]) key() string { return strings.ToLower(r.field) }

// prepare returns the members for configs: those that exist, and new ones for new names.
func (r *section[C, P]) prepare(configs map[string]C) (map[string]P, error) {
	next := make(map[string]P, len(configs))
	for name, config := range configs {
		m, ok := r.members[name]
		if !ok {
			var err error
			if m, err = r.build(config); err != nil {
				return nil, fmt.Errorf("%s.%s: %w", r.key(), name, err)
			}
		}
		next[name] = m
	}
	return next, nil
}

func (r *section[C, P]) checkDropped(p *check.Problems, next map[string]P) {
	for _, name := range slices.Sorted(maps.Keys(r.taken)) {
		if _, kept := next[name]; !kept {
			p.Add(r.field+"["+name+"]", "it is in use, and the file no longer has it; put it back, or restart without it")
		}
	}
}

func (r *section[C, P]) replace(next map[string]P, observers []seawall.Observer) {
	for name, m := range next {
		if _, old := r.members[name]; !old {
			for _, o := range observers {
				m.Observe(o)
			}
		}
	}
	r.members = next
}

func (r *section[C, P]) observe(o seawall.Observer) {
	for _, m := range r.members {
		m.Observe(o)
	}
}

// update leaves alone the members that are new, or whose settings are as before.
func (r *section[C, P]) update(before, next map[string]C) error {
	var errs []error
	for _, name := range slices.Sorted(maps.Keys(next)) {
		if old, ok := before[name]; ok && !reflect.DeepEqual(old, next[name]) {
			errs = append(errs, r.members[name].Update(next[name]))
		}
	}
	return errors.Join(errs...)
}

func useStore[C any, P sharer[C]](r *section[C, P], s store.Store) error {
	build := r.build
	r.build = func(config C) (P, error) {
		m, err := build(config)
		if err == nil {
			err = m.UseStore(s)
		}
		return m, err
	}
	var errs []error
	for _, m := range r.members {
		errs = append(errs, m.UseStore(s))
	}
	return errors.Join(errs...)
}
