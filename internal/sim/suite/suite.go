// Package suite runs a scenario with its variants and seeds, side by side.
package suite

import (
	"cmp"
	"context"
	"fmt"
	"runtime"
	"sync"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/seawall-go/seawall/internal/config/document"
	"github.com/seawall-go/seawall/internal/sim/live"
	"github.com/seawall-go/seawall/internal/sim/model"
	"github.com/seawall-go/seawall/internal/sim/result"
	"github.com/seawall-go/seawall/internal/sim/scenario"
	"github.com/seawall-go/seawall/internal/sim/virtualnet"
)

// Options say how to run.
type Options struct {
	// Seed is the first of a scenario's seeds, and the one whose run is reported.
	Seed uint64
	// Live runs on real servers in real time, with one seed.
	Live bool
	// AtOnce is how many runs may go on together. Zero means one for each core, or
	// one if Live, so that they do not disturb each other.
	AtOnce int
	// Progress, if not nil, is told the share that is done, by one goroutine at a time.
	Progress func(done float64)
	// Spans, if not nil, is told the spans of the base scenario's first run, unless that is live.
	Spans func(model.Span)
}

// Run runs the scenarios, of which the first is the base and the rest are its
// variants. It returns an error, and runs nothing, if one of them is wrong.
func Run(ctx context.Context, scenarios []*scenario.Scenario, o Options) (*result.Report, error) {
	run, atOnce, seeds := virtualnet.Run, runtime.GOMAXPROCS(0), func(s *scenario.Scenario) int { return max(s.Seeds, 1) }
	if o.Live {
		run, atOnce, seeds = live.Run, 1, func(*scenario.Scenario) int { return 1 }
	}
	meter := meter{report: o.Progress}
	for _, s := range scenarios {
		err := s.Check()
		if err == nil && o.Live {
			err = s.CheckLive()
		}
		if err != nil {
			placed := new(document.Reading) // It spells the fields as a file does.
			placed.Check(nil, err)
			return nil, fmt.Errorf("%s: %w", s.Label(), placed.Err())
		}
		meter.total += s.Duration * time.Duration(seeds(s))
	}

	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(cmp.Or(o.AtOnce, atOnce))
	runs := make([][]result.Run, len(scenarios))
	for i, s := range scenarios {
		runs[i] = make([]result.Run, seeds(s))
		for n := range runs[i] {
			group.Go(func() (err error) {
				switch err = ctx.Err(); {
				case err != nil:
				case i == 0 && n == 0 && !o.Live:
					runs[i][n], err = virtualnet.RunTraced(ctx, s, o.Seed, meter.track(), o.Spans)
				default:
					runs[i][n], err = run(ctx, s, o.Seed+uint64(n), meter.track())
				}
				if n > 0 { // Only its expectations are wanted, and timelines are large.
					runs[i][n] = result.Run{Expectations: runs[i][n].Expectations}
				}
				return err
			})
		}
	}
	if err := group.Wait(); err != nil {
		return nil, err
	}

	report := &result.Report{Title: scenarios[0].Title, Seed: o.Seed, Live: o.Live, Passed: true}
	for _, seeded := range runs {
		report.Passed = mergeExpectations(seeded) && report.Passed
		report.Variants = append(report.Variants, seeded[0])
	}
	report.Run, report.Variants = report.Variants[0], report.Variants[1:]
	return report, nil
}

// mergeExpectations gives the first run the first miss of each expectation under any
// seed, and reports whether there was none.
func mergeExpectations(seeded []result.Run) (passed bool) {
	passed = true
	merged := seeded[0].Expectations
	for _, run := range seeded {
		for i, v := range run.Expectations {
			if !v.Met && merged[i].Met {
				merged[i] = v
			}
			passed = passed && v.Met
		}
	}
	return passed
}

// A meter adds up the progress of several runs.
type meter struct {
	report      func(done float64)
	mu          sync.Mutex
	done, total time.Duration
}

// track returns the function that one run tells its time so far.
func (m *meter) track() func(time.Duration) {
	var before time.Duration
	return func(now time.Duration) {
		if m.report == nil {
			return
		}
		m.mu.Lock()
		defer m.mu.Unlock()
		m.done, before = m.done+now-before, now
		m.report(float64(m.done) / float64(m.total))
	}
}
