package main

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"strconv"
	"strings"

	"github.com/seawall-go/seawall/cmd/seawall/internal/learn"
	"github.com/seawall-go/seawall/cmd/seawall/internal/spans"
	"github.com/seawall-go/seawall/internal/sim/scenario"
	"github.com/seawall-go/seawall/ratelimit"
)

type learnCommand struct {
	Files  []string `arg:"" optional:"" name:"file" help:"Trace files or folders, or - for standard input."`
	Out    string   `placeholder:"FILE" help:"Write the scenario to a file, and not to standard output."`
	Sample string   `placeholder:"SHARE" xor:"sample" help:"The share of requests that were traced, such as 10%. The default is what the spans say, or else all."`
	Rate   string   `placeholder:"RATE" xor:"sample" help:"The true rate of all requests, such as 200/s, if only some were traced."`
	Seed   uint64   `default:"1" placeholder:"N" help:"Seed for the simulation that checks the scenario."`
	JSON   bool     `help:"Print the scenario, the capacity and the fit as JSON."`
}

func (c *learnCommand) Run(ctx context.Context) error {
	options, err := c.options()
	if err != nil {
		return err
	}
	if len(c.Files) == 0 {
		return errors.New("name a trace file")
	}
	var recording spans.Recording
	defer recording.Close()
	report, err := withProgress(func(show func(float64, string)) (*learn.Report, error) {
		if err := recording.ReadFiles(ctx, c.Files, os.Stdin); err != nil {
			return nil, err
		}
		options.Progress = show
		return learn.Run(ctx, &recording, options)
	})
	if err != nil {
		return err
	}
	return c.deliver(report)
}

func (c *learnCommand) options() (learn.Options, error) {
	options := learn.Options{Seed: c.Seed}
	if c.Sample != "" {
		digits, isPercent := strings.CutSuffix(strings.TrimSpace(c.Sample), "%")
		share, err := strconv.ParseFloat(strings.TrimSpace(digits), 64)
		if isPercent {
			share /= 100
		}
		if options.Sample = share; err != nil || !(share >= 1e-6 && share <= 1) {
			return options, fmt.Errorf("--sample: %q is not a share of the requests; write one such as 10%% or 0.1, from 0.0001%% to 100%%", c.Sample)
		}
	}
	if c.Rate != "" {
		var err error
		if options.Rate, err = strconv.ParseFloat(strings.TrimSuffix(c.Rate, "/s"), 64); err != nil {
			var rate ratelimit.Rate
			if err := rate.UnmarshalText([]byte(c.Rate)); err != nil {
				return options, fmt.Errorf("--rate: %w", err)
			}
			options.Rate = scenario.PerSecond(rate)
		}
		if !(options.Rate >= 1.0/86400 && options.Rate <= 1e6) {
			return options, fmt.Errorf("--rate: %q is out of range; give from 1/d to 1000000/s", c.Rate)
		}
	}
	return options, nil
}

func (c *learnCommand) deliver(report *learn.Report) (err error) {
	if c.Out != "" {
		if err := os.WriteFile(c.Out, report.Text, 0o666); err != nil {
			return fmt.Errorf("--out: %w", err)
		}
	}
	switch {
	case c.JSON:
		err = json.NewEncoder(os.Stdout).Encode(report)
	case c.Out == "":
		_, err = os.Stdout.Write(report.Text)
		fmt.Fprintln(os.Stderr)
	}
	fmt.Fprint(os.Stderr, report)
	if c.Out != "" {
		fmt.Fprintf(os.Stderr, "\nWrote %[1]s. Next, try seawall drill %[1]s\n", c.Out)
	}
	return err
}
