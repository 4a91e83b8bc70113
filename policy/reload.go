package policy

import (
	"bytes"
	"errors"

	"github.com/seawall-go/seawall/internal/check"
	"github.com/seawall-go/seawall/internal/config/document"
	"github.com/seawall-go/seawall/internal/config/policyfile"
	"github.com/seawall-go/seawall/internal/hidden"
)

// A version is the bytes of the file at some time, and what they say.
type version struct {
	data     []byte
	written  *policyfile.File
	resolved policyfile.File
	err      error
}

// apply puts a file in force, whole or not at all: all that can fail comes before
// the first change. The poller never runs two at once, and nothing else writes the
// file or the members, so it reads those without the lock.
func (s *Set) apply(data []byte) error {
	if err := s.checkWhole(data); err != nil {
		return err
	}
	// A refused file is offered in every round, and a large one takes seconds to parse.
	if s.latest == nil || !bytes.Equal(data, s.latest.data) {
		s.latest = &version{data: data}
		s.latest.written, s.latest.resolved, s.latest.err = policyfile.Read(s.path, data)
		s.latest.err = publicError(s.latest.err)
	}
	if s.latest.err != nil {
		return s.latest.err
	}
	before, next := s.inForce.resolved, s.latest.resolved
	gates, gatesErr := s.gates.prepare(next.Inbound)
	guards, guardsErr := s.guards.prepare(next.Outbound)
	fallbacks, fallbacksErr := s.fallbacks.prepare(next.Fallbacks)
	caches, cachesErr := s.caches.prepare(next.Caches)
	if err := errors.Join(gatesErr, guardsErr, fallbacksErr, cachesErr); err != nil {
		return err
	}

	var p check.Problems
	if s.inForce.written != nil {
		policyfile.CheckRestart(&p, before, next)
	}
	commit := func() {}
	if s.hook != nil && len(p) == 0 {
		var err error
		if commit, err = s.hook(next); err != nil {
			return err
		}
	}

	s.mu.Lock()
	s.gates.checkDropped(&p, gates)
	s.guards.checkDropped(&p, guards)
	s.fallbacks.checkDropped(&p, fallbacks)
	s.caches.checkDropped(&p, caches)
	if len(p) == 0 {
		s.inForce = *s.latest
		s.noteDropped(gates)
		s.gates.replace(gates, s.observers)
		s.guards.replace(guards, s.observers)
		s.fallbacks.replace(fallbacks, s.observers)
		s.caches.replace(caches, s.observers)
	}
	s.mu.Unlock()
	if len(p) > 0 {
		return publicError(s.latest.written.Locate(p))
	}

	// An update may call an observer, so the lock is not held. It fails only for a
	// config that does not resolve, and these have.
	err := errors.Join(
		s.gates.update(before.Inbound, next.Inbound), s.guards.update(before.Outbound, next.Outbound),
		s.fallbacks.update(before.Fallbacks, next.Fallbacks), s.caches.update(before.Caches, next.Caches),
	)
	for _, guard := range guards {
		hidden.Of(guard).AllowFaults(next.Admin.AllowFaults)
	}
	commit()
	return err
}

// checkWhole refuses the file in force, cut off within a line. A writer that died
// leaves that behind for good, and "limit: 3" of "limit: 300" is valid.
func (s *Set) checkWhole(data []byte) error {
	rest, isPrefix := bytes.CutPrefix(s.inForce.data, data)
	rest, _, endsLine := bytes.Cut(rest, []byte("\n"))
	if !isPrefix || !endsLine || len(data) == 0 || data[len(data)-1] == '\n' || len(bytes.TrimSpace(rest)) == 0 {
		return nil
	}
	return publicError(document.Problems{{Place: document.PlaceAfter(s.path, data), Message: "the file looks cut off here; write it again or, if it is whole, end it with a new line"}})
}
