package live_test

import (
	"slices"
	"testing"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/seawall-go/seawall/internal/sim/result"
	"github.com/seawall-go/seawall/internal/sim/scenario"
	"github.com/seawall-go/seawall/internal/sim/suite"
)

// runSeeds runs all seeds and variants at once.
func runSeeds(t *testing.T, scenarios []*scenario.Scenario, seeds int, live bool) []*result.Report {
	reports := make([]*result.Report, seeds)
	var all errgroup.Group
	for i := range reports {
		all.Go(func() (err error) {
			reports[i], err = suite.Run(t.Context(), scenarios, suite.Options{Seed: uint64(i + 1), Live: live, AtOnce: len(scenarios)})
			return err
		})
	}
	if err := all.Wait(); err != nil {
		t.Fatal(err)
	}
	return reports
}

// runUndisturbed returns the first live runs that the machine did not pause, and reads no others.
// Beside other packages' tests, that may be after those have ended. If there are none in time, the test fails.
func runUndisturbed(t *testing.T, scenarios []*scenario.Scenario, seeds int) []*result.Report {
	const patience = 8 * time.Minute
	disturbed := func(r *result.Report) bool {
		pause, disturbed := r.Disturbed()
		if disturbed {
			t.Logf("the machine paused a run for %v", pause.Round(time.Millisecond))
		}
		return disturbed
	}
	for began := time.Now(); time.Since(began) < patience; {
		if reports := runSeeds(t, scenarios, seeds, true); !slices.ContainsFunc(reports, disturbed) {
			return reports
		}
	}
	t.Fatalf("for %v the machine was too busy for a live run", patience)
	return nil
}
