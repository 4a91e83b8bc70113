package main

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"time"

	"golang.org/x/term"

	"github.com/seawall-go/seawall/cmd/seawall/internal/learn"
	"github.com/seawall-go/seawall/cmd/seawall/internal/spans"
	"github.com/seawall-go/seawall/internal/config/document"
	"github.com/seawall-go/seawall/internal/config/policyfile"
	"github.com/seawall-go/seawall/internal/sim/scenario"
	"github.com/seawall-go/seawall/ratelimit"
)

type learnCommand struct {
	Files  []string       `arg:"" optional:"" name:"file" help:"Trace files or folders, - for standard input, or the word example. They may be OTLP, Jaeger's JSON or Zipkin v2."`
	Out    string         `placeholder:"FILE" help:"Write the scenario to a file, and not to standard output."`
	Listen string         `placeholder:"ADDR" help:"Receive OTLP over HTTP and gRPC at this address, in place of files. A bare port is on loopback."`
	For    *time.Duration `placeholder:"TIME" help:"How long to listen. The default is 5m, and Ctrl+C ends it early."`
	Sample string         `placeholder:"SHARE" xor:"sample" help:"The share of requests that were traced, such as 10%. The default is what the spans say, or else all."`
	Rate   string         `placeholder:"RATE" xor:"sample" help:"The true rate of all requests, such as 200/s, if only some were traced."`
	Seed   uint64         `default:"1" placeholder:"N" help:"Seed for the simulation that checks the scenario."`
	JSON   bool           `help:"Print the scenario, the capacity and the fit as JSON."`
}

func (c *learnCommand) Run(ctx context.Context) error {
	options, err := c.options()
	if err != nil {
		return err
	}
	if err := cmp.Or(c.checkSource(), c.checkOut()); err != nil {
		return err
	}
	var recording spans.Recording
	defer recording.Close()
	if c.Listen != "" {
		if err := c.receive(ctx, &recording); err != nil {
			return err
		}
		if ctx.Err() != nil { // That signal only ended the recording. The next one ends the process.
			ctx = context.WithoutCancel(ctx)
		}
	}
	report, err := withProgress(func(show func(float64, string)) (*learn.Report, error) {
		const reading = 0.7
		recording.Progress = func(done float64, caption string) { show(reading*done, caption) }
		options.Progress = func(done float64, caption string) { show(reading+(1-reading)*done, caption) }
		if err := c.read(ctx, &recording); err != nil {
			return nil, err
		}
		return learn.Run(ctx, &recording, options)
	})
	if err != nil {
		return err
	}
	return c.deliver(report)
}

func (c *learnCommand) checkSource() error {
	switch {
	case c.Listen != "" && len(c.Files) > 0:
		return errors.New("--listen takes the place of files; give one or the other")
	case c.Listen == "" && c.For != nil:
		return errors.New("--for says how long to listen; add an address, as in --listen 4318")
	case c.For != nil && *c.For <= 0:
		return fmt.Errorf("--for: %v would record nothing; give a time such as 5m", *c.For)
	case c.Listen != "" || len(c.Files) > 0:
		return nil
	case term.IsTerminal(int(os.Stdin.Fd())):
		return errors.New("name a trace file or a folder, or give --listen; to try the command, run seawall learn example")
	}
	c.Files = []string{"-"}
	return nil
}

// checkOut finds the slips in --out before a long run. The worst is to leave its
// path out, so that a trace file takes its place.
func (c *learnCommand) checkOut() error {
	if _, err := os.Stat(filepath.Dir(c.Out)); err != nil {
		return fmt.Errorf("--out needs a folder that exists: %w", err)
	}
	old, err := os.Stat(c.Out)
	if err != nil {
		return nil //nolint:nilerr // There is nothing to lose.
	}
	if old.IsDir() {
		return fmt.Errorf("--out: %s is a folder; name a file such as system.yaml", c.Out)
	}
	isExport := slices.Contains([]string{".json", ".jsonl", ".ndjson", ".gz", ".pb"}, strings.ToLower(filepath.Ext(c.Out))) && old.Size() > 0
	if isExport && old.Mode().IsRegular() {
		_, err := scenario.Read(c.Out)
		isExport = err != nil
	}
	if old.Mode().IsRegular() && isPolicyFile(c.Out) {
		return fmt.Errorf("--out would write the scenario over the policy file %s; name a file such as system.yaml", c.Out)
	}
	if isExport || slices.ContainsFunc(c.Files, func(path string) bool {
		input, err := os.Stat(path)
		return err == nil && os.SameFile(input, old)
	}) {
		return fmt.Errorf("--out would write the scenario over %s; name a file such as system.yaml", c.Out)
	}
	return nil
}

func isPolicyFile(path string) bool {
	text, err := document.ReadFile(path)
	if err == nil {
		_, err = policyfile.Parse(path, text)
	}
	return err == nil
}

func (c *learnCommand) receive(ctx context.Context, into *spans.Recording) error {
	host, port, err := net.SplitHostPort(c.Listen)
	if err != nil {
		port = c.Listen
	}
	if _, err := strconv.ParseUint(port, 10, 16); err != nil {
		return fmt.Errorf("--listen: %q is not an address; write a port such as 4318, or a host and port such as 0.0.0.0:4318", c.Listen)
	}
	listener, err := new(net.ListenConfig).Listen(ctx, "tcp", net.JoinHostPort(cmp.Or(host, "127.0.0.1"), port))
	if err != nil {
		return fmt.Errorf("--listen: %w", err)
	}
	length := *cmp.Or(c.For, new(5*time.Minute))
	fmt.Fprintf(os.Stderr, "Receiving OTLP over HTTP and gRPC at %s for %v. Ctrl+C ends that early.\n", listener.Addr(), length)
	ctx, stop := context.WithTimeout(ctx, length)
	defer stop()
	if err := into.Receive(ctx, listener); err != nil || into.Spans() > 0 {
		return err
	}
	return fmt.Errorf("no spans came; point an OTLP exporter at %s, without TLS", listener.Addr())
}

// read takes the name of the example for the built-in traces, unless a file has that name.
func (c *learnCommand) read(ctx context.Context, into *spans.Recording) error {
	if _, err := os.Stat(learn.ExampleName); err != nil && slices.Equal(c.Files, []string{learn.ExampleName}) {
		return learn.ReadExample(ctx, into)
	}
	if len(c.Files) == 0 {
		return nil
	}
	// Standard input may have nothing to say for a long time, and a read cannot be interrupted.
	stdin, feed := io.Pipe()
	defer context.AfterFunc(ctx, func() { feed.CloseWithError(ctx.Err()) })()
	if slices.Contains(c.Files, "-") {
		go func() {
			_, err := io.Copy(feed, os.Stdin)
			feed.CloseWithError(err)
		}()
	}
	err := into.ReadFiles(ctx, c.Files, stdin)
	return cmp.Or(ctx.Err(), err)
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
		text := report.Text
		if strings.EqualFold(filepath.Ext(c.Out), ".json") {
			text, err = json.MarshalIndent(text, "", "  ")
		}
		if err == nil {
			err = os.WriteFile(c.Out, text, 0o666)
		}
		if err != nil {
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
