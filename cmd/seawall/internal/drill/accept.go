package drill

import (
	"fmt"
	"slices"
	"strings"

	"github.com/seawall-go/seawall/internal/check"
	"github.com/seawall-go/seawall/internal/config/document"
)

const mostAccepted = 1000

// An Acceptance is a finding that somebody has decided to live with.
type Acceptance struct{ ID, Reason string }

// ReadAccepted reads a file of accepted findings. The error of a wrong one is [document.Problems].
func ReadAccepted(path string) ([]Acceptance, error) {
	data, err := document.ReadFile(path)
	if err != nil {
		return nil, err
	}
	root, err := document.Parse(path, data)
	if err != nil {
		return nil, err
	}
	var file struct {
		Version int
		Accept  []Acceptance
	}
	reading := root.Decode(&file)
	var p check.Problems
	if file.Version != 0 && file.Version != 1 {
		p.Add("Version", "this release reads version 1, not %d; upgrade Seawall, or write version: 1", file.Version)
	}
	p.Count("Accept", len(file.Accept), 0, mostAccepted)
	for i, a := range file.Accept[:min(len(file.Accept), mostAccepted)] {
		field := fmt.Sprintf("Accept[%d]", i)
		before, service, _ := strings.Cut(a.ID, ":")
		kind, service := Kind(strings.ToLower(strings.TrimSpace(before))), strings.TrimSpace(service)
		if file.Accept[i].ID = findingID(kind, service); !slices.Contains(kinds, kind) || service == "" {
			p.Add(field+".ID", "%q is not the id of a finding; copy one from the report, such as collapse:db", a.ID)
		} else if slices.ContainsFunc(file.Accept[:i], func(other Acceptance) bool { return other.ID == file.Accept[i].ID }) {
			p.Add(field+".ID", "%q is listed twice; remove one", a.ID)
		}
		if strings.TrimSpace(a.Reason) == "" {
			p.Add(field+".Reason", "it is missing; say why the finding is accepted")
		}
	}
	reading.Check(nil, p.Err())
	return file.Accept, reading.Err()
}

// accept marks the findings that are accepted, and decides whether the drill has passed.
func (r *Report) accept(accepted []Acceptance) {
	for _, a := range accepted {
		if i := slices.Index(r.ids(), a.ID); i >= 0 {
			r.Findings[i].Accepted = a.Reason
		} else {
			r.Notes = append(r.Notes, fmt.Sprintf("The accepted finding %s did not appear. If it is fixed, take it off the list.", a.ID))
		}
	}
	r.Passed = r.accepted() == len(r.Findings)
}

func (r *Report) accepted() int {
	return len(keep(r.Findings, func(f Finding) bool { return f.Accepted != "" }))
}
