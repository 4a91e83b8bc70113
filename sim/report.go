package sim

import (
	"encoding/json"
	"math"
	"time"

	"github.com/seawall-go/seawall/internal/sim/result"
	"github.com/seawall-go/seawall/internal/sim/table"
)

// A Report is what a scenario's runs measured. Its fields are the main figures,
// and its JSON has them all.
type Report struct {
	// Passed means that every expectation of every run held, under every seed.
	Passed bool
	// Result is that of the base run.
	Result
	// Variants are in the order of the file.
	Variants []Result

	all result.Report
}

// A Result is what happened in one run, under the first seed.
type Result struct {
	// Name is the variant's, or the scenario's.
	Name string
	// Offered counts the load's requests, without their retries. Each is one of
	// Succeeded, Refused, TimedOut, Failed and Unfinished.
	Offered                                          int
	Succeeded, Refused, TimedOut, Failed, Unfinished int
	// Degraded counts the successes in which a fallback answered or an optional
	// call was left out.
	Degraded int
	// P50 and P99 are percentiles of the time of successes, or zero without any.
	P50, P99 time.Duration
	// Amplification is the attempts for each call that was needed, at the worst service.
	Amplification float64
	// Recovered means that success came back near its level from before the
	// trouble, and stayed there. Recovery is how long after the trouble, if so.
	Recovered bool
	Recovery  time.Duration

	_ struct{}
}

// String returns the tables and charts that "seawall sim" prints, which end with
// the expectations that were not met.
func (r *Report) String() string { return table.Report(&r.all) }

// MarshalJSON returns what "seawall sim --json" prints, with causes, clients,
// services and timelines.
func (r *Report) MarshalJSON() ([]byte, error) { return json.Marshal(&r.all) }

func newReport(all *result.Report) *Report {
	r := &Report{Passed: all.Passed, Result: newResult(&all.Run), all: *all}
	for i := range all.Variants {
		r.Variants = append(r.Variants, newResult(&all.Variants[i]))
	}
	return r
}

func newResult(run *result.Run) Result {
	r := Result{
		Name: run.Name, Offered: run.Offered, Succeeded: run.Succeeded, Degraded: run.Degraded,
		Refused: run.Refused, TimedOut: run.TimedOut, Failed: run.Failed, Unfinished: run.Unfinished,
		P50: duration(run.Latency.P50, time.Millisecond), P99: duration(run.Latency.P99, time.Millisecond),
		Amplification: run.Amplification, Recovered: run.Recovered,
	}
	if run.Recovered {
		r.Recovery = duration(*run.RecoverySeconds, time.Second)
	}
	return r
}

func duration(n float64, unit time.Duration) time.Duration {
	return time.Duration(math.Round(n * float64(unit)))
}
