// Package learn turns traces into a scenario: the services, their calls and guards, the
// load, and whatever limits the traces show.
//
// It keeps a bounded sample of the traces as visits, one for each attempt at a route.
// From those it takes the callers' retries and timeouts, and then the queues, so that
// what is left of each visit's time is its own work. It writes the scenario, reads that
// text back, and simulates it to compare it with the recording.
package learn

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"iter"

	"github.com/seawall-go/seawall/cmd/seawall/internal/spans"
	"github.com/seawall-go/seawall/internal/sim/scenario"
)

// Options say what the traces cannot.
type Options struct {
	// Sample is the share of requests that were traced. Zero means what the spans say, or else all.
	Sample float64
	// Rate is the true requests a second, over all loads. Zero means what the traces show.
	Rate float64
	// Seed is that of the simulations.
	Seed uint64
	// Progress, if not nil, is told the share that is done, and of what.
	Progress func(done float64, caption string)
}

// A Source is traces in the order of their starts, such as a [spans.Recording].
type Source interface {
	Traces(context.Context) iter.Seq2[*spans.Trace, error]
	Spans() int
	Notes() []string
}

// Run learns a scenario. Untidy traces give notes and warnings, and no error.
func Run(ctx context.Context, from Source, o Options) (*Report, error) {
	if o.Progress == nil {
		o.Progress = func(float64, string) {}
	}
	sys := &system{byName: map[string]*service{}}
	if err := sys.read(ctx, from, o); err != nil {
		return nil, err
	}
	o.Progress(0.6, "Looking for limits")
	traces := sys.sample.traces()
	sys.arrange(traces)
	sys.findLoads(traces, o.Rate)
	for _, s := range sys.services {
		for _, l := range s.links {
			l.findGuard()
		}
	}
	if err := sys.findLimits(ctx); err != nil {
		return nil, err
	}
	for _, s := range sys.services {
		for _, r := range s.routes {
			sys.findSteps(r)
			r.findWork()
		}
		s.findDelay()
	}
	sys.dropUnused()

	o.Progress(0.8, "Simulating the scenario")
	report := &Report{Text: sys.write(), Traces: sys.arrivals.traces, Spans: from.Spans(), Rate: significant(sys.rate, 3)}
	scenarios, err := scenario.Parse("the learned scenario", report.Text, nil)
	if err != nil {
		return nil, fmt.Errorf("these traces give a scenario that cannot be simulated:\n%w", err)
	}
	report.Scenario = scenarios[0]
	if report.Capacity, err = sys.capacity(ctx, report.Scenario, o.Seed); err != nil {
		return nil, err
	}
	if report.Fit, err = sys.fit(ctx, report.Scenario, o.Seed); err != nil {
		return nil, err
	}
	report.Limits, report.Unlimited = sys.describeLimits()
	report.Warnings, report.Notes = append([]string{}, sys.warnings...), append(append([]string{}, from.Notes()...), sys.notes...)
	return report, nil
}

func (sys *system) read(ctx context.Context, from Source, o Options) error {
	read := 0
	for t, err := range from.Traces(ctx) {
		if err != nil {
			return err
		}
		sys.add(t, 1/cmp.Or(o.Sample, t.Probability, 1))
		t.Root.Walk(func(*spans.Span) { read++ })
		if sys.arrivals.traces%256 == 0 {
			o.Progress(0.6*min(float64(read)/float64(from.Spans()), 1), "Following the calls")
		}
	}
	switch n := sys.arrivals.traces; {
	case ctx.Err() != nil:
		return ctx.Err()
	case n == 0:
		return errors.New("there are no spans to learn from; export some traces")
	case n < fewTraces:
		sys.warn("This model is rough, since it rests on %s. A thousand or more, from a busy time, show how times vary and where the limits are.", counted(n, "trace"))
	}
	return nil
}
