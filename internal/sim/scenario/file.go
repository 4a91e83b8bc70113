package scenario

import (
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"time"

	"github.com/seawall-go/seawall/internal/check"
	"github.com/seawall-go/seawall/internal/config/document"
	"github.com/seawall-go/seawall/internal/config/policyfile"
	"github.com/seawall-go/seawall/internal/sim/trace"
)

// A File is the layout of a scenario file. Each variant is a set of changes to the scenario.
type File struct {
	Scenario
	Variants []document.Node
}

// An Opener opens a file that a scenario names, and says what to call it in messages.
type Opener func(path string) (file io.ReadCloser, name string, err error)

// Beside returns an Opener for paths that are relative to the file at path.
func Beside(path string) Opener {
	return func(name string) (io.ReadCloser, string, error) {
		if !filepath.IsAbs(name) {
			name = filepath.Join(filepath.Dir(path), name)
		}
		// Opening a pipe would block, and nothing could end that.
		if info, err := os.Stat(name); err == nil && !info.Mode().IsRegular() {
			return nil, name, fmt.Errorf("%s is not a regular file", name)
		}
		file, err := os.Open(name)
		return file, name, err
	}
}

// Read is Parse for the file at path, which may name other files.
func Read(path string) ([]*Scenario, error) {
	data, err := document.ReadFile(path)
	if err != nil {
		return nil, err
	}
	return Parse(path, data, Beside(path))
}

// Parse reads and checks a scenario file, and returns its scenario and then each
// variant. The name is for messages. If open is nil, the scenario can name no
// policy file or trace. The error of a wrong file is [document.Problems].
func Parse(name string, data []byte, open Opener) ([]*Scenario, error) {
	root, err := document.Parse(name, data)
	if err != nil {
		return nil, err
	}
	p := parser{root: root, open: open, traces: map[string][]time.Duration{}}
	var file File
	reading := root.Decode(&file)
	base, err := p.variant(document.Node{}, nil)
	if err != nil {
		return nil, err
	}
	if n := len(file.Variants); n > mostVariants {
		reading.Check(nil, check.Problems{{Field: "Variants", Text: fmt.Sprintf("%d are too many; the most is %d", n, mostVariants)}})
		return nil, reading.Err()
	}
	scenarios := []*Scenario{base}
	var problems document.Problems
	for _, changes := range file.Variants {
		s, err := p.variant(changes, scenarios)
		if more, ok := errors.AsType[document.Problems](err); ok {
			problems = append(problems, more...)
		} else {
			scenarios = append(scenarios, s)
		}
	}
	if len(problems) > 0 {
		return nil, problems
	}
	if err := checkTogether(scenarios); err != nil {
		reading.Check(nil, err)
		return nil, reading.Err()
	}
	return scenarios, nil
}

type parser struct {
	root   document.Node
	open   Opener
	traces map[string][]time.Duration // by path, since variants share them
}

// variant returns the scenario with changes. The base is the one with none, and none before it.
func (p *parser) variant(changes document.Node, before []*Scenario) (*Scenario, error) {
	s, reading := p.decode(Scenario{}, changes, before)
	if s.Policy != "" {
		// The file's own gates and guards amend those of the policy, so those come first.
		file, err := p.policy(s.Policy)
		if _, placed := errors.AsType[document.Problems](err); placed {
			return nil, err
		} else if err != nil {
			reading.Check(nil, check.Problems{{Field: "Policy", Text: err.Error()}})
			return nil, reading.Err()
		}
		*file = file.SpreadDryRun()
		s, reading = p.decode(Scenario{Inbound: file.Inbound, Outbound: file.Outbound, Proxy: listenersOf(file), Store: storeOf(file.Store)}, changes, before)
	}
	var problems check.Problems
	policyfile.CheckZeros(&problems, reading, s.Inbound, s.Outbound)
	s.checkZeros(&problems, reading)
	if slices.ContainsFunc(before, func(other *Scenario) bool { return other.Label() == s.Label() }) {
		problems.Add("Name", "a variant needs a name of its own, and %q is taken", s.Label())
	}
	s.Load = slices.Clone(s.Load)
	for i := range s.Load {
		if l := &s.Load[i]; l.Trace != "" {
			var err error
			if l.recorded, err = p.trace(l.Trace); err != nil {
				problems.Add(fmt.Sprintf("Load[%d].Trace", i), "%v", err)
			}
		}
	}
	reading.Check(nil, problems.Err())
	err := s.Check()
	if err == nil {
		err = s.ineffective()
	}
	reading.Check(s.Resolved(), err)
	return s, reading.Err()
}

func (p *parser) decode(over Scenario, changes document.Node, before []*Scenario) (*Scenario, *document.Reading) {
	file := File{Scenario: over}
	reading := p.root.Decode(&file)
	if len(before) > 0 {
		reading = reading.Override(changes, &file.Scenario)
	}
	return &file.Scenario, reading
}

// Resolved returns a copy of s with the defaults of its policies filled in.
func (s Scenario) Resolved() Scenario {
	policies, _ := s.Policies()
	s.Inbound, s.Outbound = policies.Inbound, policies.Outbound
	return s
}

// Policies returns the gates, guards and listeners of s, resolved as those of any policy file are.
func (s *Scenario) Policies() (policyfile.File, error) {
	return policyfile.File{Inbound: s.Inbound, Outbound: s.Outbound, Proxy: s.listeners()}.Resolve()
}

func (p *parser) file(path string) (io.ReadCloser, string, error) {
	if p.open == nil {
		return nil, "", errors.New("this scenario can read no other file; write what it needs in place")
	}
	return p.open(path)
}

func (p *parser) policy(path string) (*policyfile.File, error) {
	file, name, err := p.file(path)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	data, err := io.ReadAll(io.LimitReader(file, document.MaxBytes+1))
	if err != nil {
		return nil, err
	}
	return policyfile.Parse(name, data)
}

func (p *parser) trace(path string) ([]time.Duration, error) {
	if p.traces[path] != nil {
		return p.traces[path], nil
	}
	file, name, err := p.file(path)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	p.traces[path], err = trace.Read(name, file)
	return p.traces[path], err
}
