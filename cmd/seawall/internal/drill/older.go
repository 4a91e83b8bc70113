package drill

import (
	"fmt"
	"slices"

	"github.com/seawall-go/seawall/inbound"
	"github.com/seawall-go/seawall/internal/config/document"
	"github.com/seawall-go/seawall/internal/config/policyfile"
	"github.com/seawall-go/seawall/internal/sim/scenario"
	"github.com/seawall-go/seawall/outbound"
)

// ReadOlder returns s, a scenario of the file at path, with an older policy file in place of
// its own. A gate or guard that has been added since is a dry run there, and so protects nothing.
func ReadOlder(path string, s *scenario.Scenario, older string) (*scenario.Scenario, error) {
	if s.Policy == "" {
		return nil, fmt.Errorf("--against compares two policy files, and %s names none; add one, as in policy: seawall.yaml", path)
	}
	f := Files{Scenario: File{Path: path}}
	f.Policy.Path = f.beside(s.Policy)
	var err error
	for _, file := range []*File{&f.Scenario, &f.Policy} {
		if file.Text, err = document.ReadFile(file.Path); err != nil {
			return nil, err
		}
	}
	text, err := document.ReadFile(older)
	if err != nil {
		return nil, fmt.Errorf("--against: %w", err)
	}
	var scenarios []*scenario.Scenario
	if f.Policy.Text, err = withDryRuns(File{Path: older, Text: text}, f.Policy); err == nil {
		scenarios, err = f.scenarios()
	}
	if err != nil {
		return nil, fmt.Errorf("with --against %s as the policy file:\n%w", older, err)
	}
	same := scenarios[slices.IndexFunc(scenarios, func(other *scenario.Scenario) bool { return other.Label() == s.Label() })]
	same.Policy = older
	return same, nil
}

// withDryRuns returns the text of older with a dry run for each policy that only newer has.
func withDryRuns(older, newer File) ([]byte, error) {
	was, err := policyfile.Parse(older.Path, older.Text)
	if err != nil {
		return nil, err
	}
	now, err := policyfile.Parse(newer.Path, newer.Text)
	if err != nil {
		return nil, err
	}
	for name := range now.Inbound {
		_, had := was.Inbound[name]
		edit(&was.Inbound, name, func(c *inbound.Config) { c.DryRun = c.DryRun || !had })
	}
	for name, guard := range now.Outbound {
		if _, had := was.Outbound[name]; !had { // Calls may name the partitions of its bulkhead.
			edit(&was.Outbound, name, func(c *outbound.Config) { c.DryRun, c.Bulkhead = true, guard.Bulkhead })
		}
	}
	return document.Edit(older.Text, *was)
}
