package policy

import (
	"bytes"
	"errors"
	"fmt"
	"maps"
	"reflect"
	"slices"
	"strings"

	"github.com/seawall-go/seawall"
	"github.com/seawall-go/seawall/internal/check"
	"github.com/seawall-go/seawall/internal/document"
	"github.com/seawall-go/seawall/store"
)

// A Hook takes part in each reload. It is given the next file, resolved, and may
// refuse it with an error. It must change nothing itself, since the file may still
// be refused; commit, unless it is nil, is called once the file is in force. Both
// run on the goroutine of [Set.Run], under no lock.
type Hook func(next File) (commit func(), err error)

// OnReload adds a hook.
func (s *Set) OnReload(h Hook) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.hooks = append(s.hooks, h)
}

// apply puts a file in force, whole or not at all: all that can fail comes before
// the first change. The poller never runs two at once, and nothing else writes the
// file or the members, so it reads those without the lock.
func (s *Set) apply(data []byte) error {
	if err := s.checkWhole(data); err != nil {
		return err
	}
	written, next, err := parse(s.path, data)
	if err != nil {
		return err
	}
	gates, gatesErr := s.gates.prepare(next.Inbound)
	guards, guardsErr := s.guards.prepare(next.Outbound)
	if err := errors.Join(gatesErr, guardsErr); err != nil {
		return err
	}

	var p check.Problems
	before := s.file
	if s.written != nil {
		checkRestart(&p, before, next)
	}
	s.mu.Lock()
	hooks := s.hooks
	s.mu.Unlock()
	var commits []func()
	for _, h := range hooks {
		commit, err := h(next)
		if problems, ok := errors.AsType[check.Problems](err); ok {
			p = append(p, problems...)
		} else if err != nil {
			return err
		} else if commit != nil {
			commits = append(commits, commit)
		}
	}

	s.mu.Lock()
	s.gates.checkDropped(&p, gates)
	s.guards.checkDropped(&p, guards)
	if len(p) == 0 {
		s.data, s.written, s.file = data, written, next
		s.gates.replace(gates, s.observers)
		s.guards.replace(guards, s.observers)
	}
	s.mu.Unlock()
	if len(p) > 0 {
		written.reading.Check(nil, p)
		return written.reading.Err()
	}

	// An update may call an observer, so the lock is not held. It fails only for a
	// config that does not resolve, and these have.
	err = errors.Join(s.gates.update(before.Inbound, next.Inbound), s.guards.update(before.Outbound, next.Outbound))
	for _, commit := range commits {
		commit()
	}
	return err
}

// checkWhole refuses the file in force, cut off within a line. A writer that died
// leaves that behind for good, and "limit: 3" of "limit: 300" is valid.
func (s *Set) checkWhole(data []byte) error {
	rest, isPrefix := bytes.CutPrefix(s.data, data)
	rest, _, endsLine := bytes.Cut(rest, []byte("\n"))
	if !isPrefix || !endsLine || len(data) == 0 || data[len(data)-1] == '\n' || len(bytes.TrimSpace(rest)) == 0 {
		return nil
	}
	return Problems{{Place: document.PlaceAfter(s.path, data), Text: "the file looks cut off here; write it again or, if it is whole, end it with a new line"}}
}

// checkRestart objects to changes in what a process opens once.
func checkRestart(p *check.Problems, before, next File) {
	const text = "a change of %s takes a restart; restart, or undo it so that the rest of the file can apply"
	if before.Store != next.Store {
		p.Add("Store", text, "store")
	}
	if !slices.EqualFunc(before.Proxy, next.Proxy, func(a, b Listener) bool { return a.Listen == b.Listen }) {
		p.Add("Proxy", text, "listeners")
	}
	if before.Admin.Listen != next.Admin.Listen {
		p.Add("Admin.Listen", text, "listeners")
	}
}

// A member is a guard or a gate, whose config is a C.
type member[C any] interface {
	Update(C) error
	Observe(seawall.Observer)
	UseStore(store.Store) error
}

// A roster holds the members of one section of the file.
type roster[C any, P member[C]] struct {
	section string // the field of File
	build   func(C) (P, error)
	members map[string]P // replaced, never changed
	taken   map[string]bool
}

func (r *roster[C, P]) key() string { return strings.ToLower(r.section) }

// prepare returns the members for configs: those that exist, and new ones for new names.
func (r *roster[C, P]) prepare(configs map[string]C) (map[string]P, error) {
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

func (r *roster[C, P]) checkDropped(p *check.Problems, next map[string]P) {
	for _, name := range slices.Sorted(maps.Keys(r.taken)) {
		if _, kept := next[name]; !kept {
			p.Add(r.section+"["+name+"]", "it is in use, and the file no longer has it; put it back, or restart without it")
		}
	}
}

func (r *roster[C, P]) replace(next map[string]P, observers []seawall.Observer) {
	for name, m := range next {
		if _, old := r.members[name]; !old {
			for _, o := range observers {
				m.Observe(o)
			}
		}
	}
	r.members = next
}

func (r *roster[C, P]) observe(o seawall.Observer) {
	for _, m := range r.members {
		m.Observe(o)
	}
}

// update leaves alone the members that are new, or whose settings are as before.
func (r *roster[C, P]) update(before, next map[string]C) error {
	var errs []error
	for _, name := range slices.Sorted(maps.Keys(next)) {
		if old, ok := before[name]; ok && !reflect.DeepEqual(old, next[name]) {
			errs = append(errs, r.members[name].Update(next[name]))
		}
	}
	return errors.Join(errs...)
}
