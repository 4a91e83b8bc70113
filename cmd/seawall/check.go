package main

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"

	"github.com/dustin/go-humanize/english"

	"github.com/seawall-go/seawall/inbound"
	"github.com/seawall-go/seawall/internal/config/document"
	"github.com/seawall-go/seawall/internal/config/policyfile"
	"github.com/seawall-go/seawall/internal/sim/scenario"
	"github.com/seawall-go/seawall/outbound"
)

type checkCommand struct {
	Files     []string `arg:"" optional:"" name:"file" help:"Policy or scenario files, in YAML or JSON."`
	Strict    bool     `help:"Exit with 1 for warnings too."`
	Effective bool     `help:"Print the settings with their defaults filled in."`
	JSON      bool     `help:"Print a JSON object for each file."`
	Schema    bool     `help:"Print the JSON Schema of a policy file, for editors."`
	Scenario  bool     `help:"Take each file for a scenario, as one with services or load is anyway. With --schema, print a scenario's."`
}

// A checkReport is the result for one file.
type checkReport struct {
	File      string               `json:"file"`
	Valid     bool                 `json:"valid"`
	Errors    document.Problems    `json:"errors"`
	Warnings  []policyfile.Warning `json:"warnings"`
	Effective any                  `json:"effective,omitempty"`

	selfTuning document.Switches
}

func (c *checkCommand) Run() error {
	switch {
	case c.Schema && len(c.Files) > 0:
		return errors.New("--schema is the same for every file; name none")
	case c.Schema:
		return printSchema(c.Scenario)
	case len(c.Files) == 0:
		return errors.New("name the file to check, as in: seawall check seawall.yaml")
	case len(c.Files) > 1 && c.Effective && !c.JSON:
		return errors.New("--effective prints one file; name one, or add --json")
	}
	var failure error
	for _, path := range c.Files {
		report, err := checkFile(path, c.Scenario)
		if err == nil {
			err = c.print(report)
		}
		if err != nil {
			return err
		}
		if !report.Valid || c.Strict && len(report.Warnings) > 0 {
			failure = errFailed
		}
	}
	return failure
}

func checkFile(path string, isScenario bool) (checkReport, error) {
	report := checkReport{File: path, Errors: document.Problems{}, Warnings: []policyfile.Warning{}}
	data, err := document.ReadFile(path)
	if err != nil {
		return report, err
	}
	check := (*checkReport).readPolicy
	if root, err := document.Parse(path, data); isScenario || err == nil && (root.Has("services") || root.Has("load")) {
		check = (*checkReport).readScenario
	}
	err = check(&report, data)
	if problems, ok := errors.AsType[document.Problems](err); ok {
		report.Errors = problems
		return report, nil
	}
	report.Valid = true
	return report, err
}

// readPolicy notes the effective settings of a policy file, and its warnings.
func (r *checkReport) readPolicy(data []byte) error {
	file, effective, err := policyfile.Read(r.File, data)
	if err != nil {
		return err
	}
	hideIdleLimits(effective.Inbound, effective.Outbound)
	r.Effective, r.selfTuning = effective, selfTuning(effective.Outbound)
	r.Warnings = append(r.Warnings, file.Warnings()...)
	return nil
}

// readScenario notes a scenario's base run, with the defaults of its policies.
// It has no warnings, since a scenario holds harmful settings on purpose.
func (r *checkReport) readScenario(data []byte) error {
	scenarios, err := scenario.Parse(r.File, data, scenario.Beside(r.File))
	if err != nil {
		return err
	}
	effective := scenarios[0].Resolved()
	hideIdleLimits(effective.Inbound, effective.Outbound)
	r.Effective, r.selfTuning = effective, selfTuning(effective.Outbound)
	return nil
}

// selfTuning names the stages that are in force with no setting. Any value written for one would fix it.
func selfTuning(guards map[string]outbound.Config) document.Switches {
	stages := document.Switches{}
	for name := range guards {
		stages["Outbound["+name+"].Bulkhead"] = "sizes itself; any setting makes it a fixed one"
		stages["Outbound["+name+"].Breaker"] = "tunes itself; any setting makes it the textbook one"
	}
	return stages
}

// hideIdleLimits turns off each limit with no rate. It does nothing, and its other defaults would only mislead.
func hideIdleLimits(gates map[string]inbound.Config, guards map[string]outbound.Config) {
	for name, gate := range gates {
		gate.RateLimit.Off = gate.RateLimit.Off || gate.RateLimit.Rate.Count == 0 && len(gate.Plans) == 0 // Plans count by its key.
		gates[name] = gate
	}
	for name, guard := range guards {
		guard.RateLimit.Off = guard.RateLimit.Off || guard.RateLimit.Rate.Count == 0
		guards[name] = guard
	}
}

func (c *checkCommand) print(report checkReport) (err error) {
	if !c.Effective {
		report.Effective = nil
	}
	switch {
	case c.JSON:
		if report.Effective != nil {
			if report.Effective, err = report.selfTuning.Plain(report.Effective); err != nil {
				return err
			}
		}
		return json.NewEncoder(os.Stdout).Encode(report)
	case report.Effective != nil:
		text, err := report.selfTuning.Marshal(report.Effective)
		if err != nil {
			return err
		}
		report.printFindings(os.Stderr) // Standard output is a file that reads back.
		_, err = os.Stdout.Write(text)
		return err
	}
	report.printFindings(os.Stdout)
	summary := "ok"
	if n := len(report.Errors); n > 0 {
		summary = fmt.Sprintf("%d %s", n, english.PluralWord(n, "error", "errors"))
	} else if n := len(report.Warnings); n > 0 {
		summary = fmt.Sprintf("%d %s", n, english.PluralWord(n, "warning", "warnings"))
	}
	_, err = fmt.Printf("%s: %s\n", report.File, summary)
	return err
}

func (r checkReport) printFindings(w io.Writer) {
	for _, problem := range r.Errors {
		fmt.Fprintln(w, problem)
	}
	for _, warning := range r.Warnings {
		fmt.Fprintln(w, warning)
	}
}
