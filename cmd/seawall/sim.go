package main

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"github.com/seawall-go/seawall/internal/sim/builtin"
	"github.com/seawall-go/seawall/internal/sim/model"
	"github.com/seawall-go/seawall/internal/sim/result"
	"github.com/seawall-go/seawall/internal/sim/scenario"
	"github.com/seawall-go/seawall/internal/sim/suite"
	"github.com/seawall-go/seawall/internal/sim/table"
)

type simCommand struct {
	Scenario string  `arg:"" optional:"" name:"file|name" help:"A scenario file, or the name of a built-in one. Without it, list those."`
	Seed     uint64  `default:"1" placeholder:"N" help:"Seed for the random numbers. The same seed makes a run repeatable."`
	JSON     bool    `help:"Print every figure, as JSON."`
	HTML     string  `placeholder:"FILE" help:"Also write the charts to a file, as one page that needs nothing else."`
	Traces   string  `placeholder:"FILE" help:"Also write the traces of the run as OTLP: JSON lines, or protobuf if the name ends in .pb. Add .gz for gzip."`
	Live     bool    `help:"Run on real HTTP servers on loopback, in real time."`
	Scale    float64 `default:"1" placeholder:"X" help:"Multiply every load by this factor."`
	Print    bool    `help:"Print a built-in scenario as a file to start from, and do not run it."`
}

func (c *simCommand) Run(ctx context.Context) error {
	switch {
	case c.Scenario == "" && (c.JSON || c.Live || c.Print || c.HTML != "" || c.Traces != "" || c.Scale != 1):
		return errors.New("name a scenario; seawall sim lists the built-in ones")
	case c.Scenario == "":
		return listScenarios()
	case c.Print && c.HTML != "":
		return errors.New("--print runs nothing, so --html would have nothing to draw; give one of them")
	case c.Print && c.Scale != 1:
		return errors.New("--print runs nothing, so --scale would change nothing; give one of them")
	case c.Print && c.Traces != "":
		return errors.New("--print runs nothing, so --traces would have nothing to write; give one of them")
	case c.Live && c.Traces != "":
		return errors.New("--traces records a run in virtual time; leave out --live")
	case c.Print:
		source, err := builtin.Source(c.Scenario)
		if err == nil {
			_, err = os.Stdout.Write(source)
		}
		return err
	}
	if err := checkPage(c.HTML); err != nil {
		return err
	}
	scenarios, err := untilInterrupted(ctx, func() ([]*scenario.Scenario, error) { return readScenarios(c.Scenario) })
	if err != nil {
		return err
	}
	for i, s := range scenarios {
		if scenarios[i], err = s.Scaled(c.Scale); err != nil {
			return fmt.Errorf("--scale: %w", err)
		}
	}
	report, err := withTraces(c.Traces, c.Seed, func(spans func(model.Span)) (*result.Report, error) {
		return runScenarios(ctx, scenarios, suite.Options{Seed: c.Seed, Live: c.Live, Spans: spans}, func(float64) string { return "Running" })
	})
	if err != nil {
		return err
	}
	report.Scale = c.Scale
	if c.JSON {
		err = json.NewEncoder(os.Stdout).Encode(report)
	} else {
		_, err = fmt.Print(table.Report(report))
	}
	if err == nil && c.HTML != "" {
		err = writePage(c.HTML, scenarios, report)
	}
	if err == nil && !report.Passed {
		return errFailed
	}
	return err
}

func listScenarios() error {
	for _, name := range builtin.Names() {
		scenarios, err := builtin.Read(name)
		if err != nil {
			return err
		}
		fmt.Printf("%-14s %s\n", name, scenarios[0].Title)
	}
	fmt.Println("\nRun one with seawall sim NAME, or start a file of your own with seawall sim NAME --print.")
	return nil
}

// readScenarios takes a word for a built-in name, unless a file has that name.
func readScenarios(name string) ([]*scenario.Scenario, error) {
	if info, err := os.Stat(name); err == nil && !info.IsDir() || strings.ContainsAny(name, "./"+string(filepath.Separator)) {
		return scenario.Read(name)
	}
	return builtin.Read(name)
}

func runScenarios(ctx context.Context, scenarios []*scenario.Scenario, options suite.Options, caption func(done float64) string) (*result.Report, error) {
	return withProgress(func(show func(float64, string)) (*result.Report, error) {
		options.Progress = func(done float64) { show(done, caption(done)) }
		return untilInterrupted(ctx, func() (*result.Report, error) { return suite.Run(ctx, scenarios, options) })
	})
}
