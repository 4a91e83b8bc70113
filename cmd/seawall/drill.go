package main

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"math"
	"os"
	"path/filepath"
	"runtime/debug"
	"strings"

	"github.com/seawall-go/seawall/cmd/seawall/internal/drill"
	"github.com/seawall-go/seawall/internal/sim/scenario"
)

type drillCommand struct {
	Scenario   string   `arg:"" name:"file|name" help:"A scenario file, or the name of a built-in one. Its faults are ignored."`
	Variant    string   `placeholder:"NAME" xor:"variant" help:"Drill this variant, and not the base."`
	Seed       uint64   `default:"1" placeholder:"N" help:"Seed for the random numbers. The same seed makes a run repeatable."`
	MaxFaults  *int     `placeholder:"N" help:"Try no more faults than this, the harshest first. The default is 1000."`
	Effort     *float64 `placeholder:"FACTOR" xor:"effort" help:"Multiply the work that the drill may do. The default is 1, which is at most about two minutes on two cores."`
	Exhaustive bool     `xor:"effort" help:"Try every fault at full size, however long that takes."`
	NoCures    bool     `help:"Report the findings, and look for no cures."`
	Accept     string   `placeholder:"FILE" help:"A file of accepted findings, each with a reason. Only the others give the exit code 1."`
	Against    string   `placeholder:"OLD" xor:"against" help:"An older policy file. Run the same faults under it, and say what got better and worse."`
	Fix        string   `placeholder:"POLICY" xor:"variant,against" help:"Create or edit this policy file so that it cures the findings, and edit the scenario to use it."`
	Write      string   `placeholder:"DIR" help:"Write a scenario file for each finding, which reproduces it."`
	Markdown   string   `placeholder:"FILE" help:"Also write the report to a file, as Markdown."`
	JUnit      string   `name:"junit" placeholder:"FILE" help:"Also write the report to a file, as JUnit XML."`
	JSON       bool     `help:"Print the report as JSON."`
}

func (c *drillCommand) Run(ctx context.Context) error {
	options, err := c.options()
	if err != nil {
		return err
	}
	s, err := untilInterrupted(ctx, func() (*scenario.Scenario, error) { return c.read(&options) })
	if err != nil {
		return err
	}
	// Better now than after the search.
	if err := errors.Join(checkOutput("--markdown", c.Markdown, "drill.md"), checkOutput("--junit", c.JUnit, "drill.xml")); err != nil {
		return err
	}
	if c.Write != "" {
		if err := os.MkdirAll(c.Write, 0o777); err != nil {
			return fmt.Errorf("--write needs a folder: %w", err)
		}
	}
	if os.Getenv("GOGC") == "" { // Runs keep little and throw much away, so this saves a quarter of the time.
		debug.SetGCPercent(300)
	}
	report, err := withProgress(func(show func(float64, string)) (*drill.Report, error) {
		options.Progress = show
		if c.Fix != "" {
			return c.fix(ctx, options)
		}
		return drill.Run(ctx, s, options)
	})
	if err != nil {
		return err
	}
	if err := c.deliver(report); err != nil || report.Passed {
		return err
	}
	if c.Write == "" && !c.JSON {
		fmt.Fprintln(os.Stderr, "Add --write DIR for scenario files that reproduce the findings.")
	}
	if c.Fix == "" && !c.JSON {
		fmt.Fprintln(os.Stderr, "Add --fix seawall.yaml for a policy file that cures them.")
	}
	return errFailed
}

func (c *drillCommand) options() (drill.Options, error) {
	options := drill.Options{Seed: c.Seed, NoCures: c.NoCures}
	if c.Exhaustive {
		options.Effort, options.MaxFaults = math.Inf(1), math.MaxInt
	}
	if c.MaxFaults != nil {
		if options.MaxFaults = *c.MaxFaults; options.MaxFaults < 1 {
			return options, fmt.Errorf("--max-faults: %d would try nothing; give 1 or more", options.MaxFaults)
		}
	}
	if c.Effort != nil {
		if options.Effort = *c.Effort; !(options.Effort > 0) {
			return options, fmt.Errorf("--effort: %v would try nothing; give a factor above 0, such as 0.5 or 4", options.Effort)
		}
	}
	return options, nil
}

// read returns the scenario to drill, and adds what the other files say to the options.
func (c *drillCommand) read(options *drill.Options) (*scenario.Scenario, error) {
	scenarios, err := readScenarios(c.Scenario)
	if err != nil {
		return nil, err
	}
	var names []string
	chosen := -1
	for i, s := range scenarios {
		if names = append(names, fmt.Sprintf("%q", s.Label())); c.Variant == s.Label() || c.Variant == "" && i == 0 {
			chosen = i
		} else {
			options.Others = append(options.Others, s.Label())
		}
	}
	if chosen < 0 {
		return nil, fmt.Errorf("%s has no variant named %q; choose one of %s", c.Scenario, c.Variant, strings.Join(names, ", "))
	}
	if c.Accept != "" {
		if options.Accepted, err = drill.ReadAccepted(c.Accept); err != nil {
			return nil, err
		}
	}
	if c.Against != "" {
		options.Against, err = drill.ReadOlder(c.Scenario, scenarios[chosen], c.Against)
	}
	return scenarios[chosen], err
}

// deliver prints the report, and writes the files that were asked for.
func (c *drillCommand) deliver(report *drill.Report) (err error) {
	if c.JSON {
		err = json.NewEncoder(os.Stdout).Encode(report)
	} else {
		_, err = fmt.Print(report)
	}
	if err == nil && c.Markdown != "" {
		err = os.WriteFile(c.Markdown, []byte(report.Markdown()), 0o666)
	}
	if err == nil && c.JUnit != "" {
		var text []byte
		if text, err = report.JUnit(); err == nil {
			err = os.WriteFile(c.JUnit, text, 0o666)
		}
	}
	for i := 0; err == nil && c.Write != "" && i < len(report.Findings); i++ {
		err = c.write(i+1, report.Findings[i])
	}
	return err
}

// write saves a finding's scenario under the first name that holds nothing else,
// since an earlier one may have been edited.
func (c *drillCommand) write(number int, f drill.Finding) error {
	for n := 1; ; n++ {
		path := filepath.Join(c.Write, fmt.Sprintf("%s-%d.yaml", f.Kind, n))
		old, err := os.ReadFile(path)
		if errors.Is(err, fs.ErrNotExist) {
			err = os.WriteFile(path, []byte(f.Scenario), 0o666)
		} else if err == nil && string(old) != f.Scenario {
			continue
		}
		if err == nil {
			fmt.Fprintf(os.Stderr, "Wrote %s, for finding %d.\n", path, number)
		}
		return err
	}
}
