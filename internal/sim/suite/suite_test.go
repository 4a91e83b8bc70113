package suite_test

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"math"
	"runtime"
	"slices"
	"testing"
	"time"

	"go.uber.org/goleak"

	"github.com/seawall-go/seawall/internal/sim/result"
	"github.com/seawall-go/seawall/internal/sim/scenario"
	"github.com/seawall-go/seawall/internal/sim/suite"
	"github.com/seawall-go/seawall/internal/sim/table"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

func simulate(ctx context.Context, text string, seed uint64) (*result.Report, error) {
	scenarios, err := scenario.Parse("scenario", []byte(text), nil)
	if err != nil {
		return nil, err
	}
	return suite.Run(ctx, scenarios, suite.Options{Seed: seed})
}

// run runs a scenario whose expectations must hold.
func run(t *testing.T, format string, args ...any) *result.Report {
	t.Helper()
	report, err := simulate(t.Context(), fmt.Sprintf(format, args...), 1)
	if err != nil {
		t.Fatal(err)
	}
	if !report.Passed {
		t.Error(table.Report(report))
	}
	return report
}

func near(t *testing.T, what string, got, want, tolerance float64) {
	t.Helper()
	if !(math.Abs(got-want) <= tolerance*want) {
		t.Errorf("%s is %.4g, want %.4g within %v%%", what, got, want, 100*tolerance)
	}
}

const shop = `
duration: 6s
network: {delay: {mean: 1ms}, loss: 1%}
inbound: {g: {rate_limit: {rate: 20/s}}}
outbound: {c: {timeout: {attempt: 200ms}}, d: {timeout: {attempt: 100ms}}}
services:
  web:
    replicas: 2
    inbound: g
    parallel: true
    health: {service: db, period: 1s}
    calls: [{to: db, outbound: c, verb: hedge}, {to: ads, outbound: d, optional: true}]
  db: {replicas: 2, workers: 2, work: {median: 10ms, p99: 80ms}}
  ads: {work: {mean: 20ms}}
load: [{to: web, rate: 100/s, keys: 5, instances: 3, outbound: c}]
faults: [{at: 2s, for: 1s, service: db, slow: 10}]
variants: [{name: no retries, outbound: {c: {retry: off}}}, {name: no gate, services: {web: {inbound: }}}]`

func TestASeedGivesTheSameBytesOnAnyNumberOfCores(t *testing.T) {
	defer runtime.GOMAXPROCS(runtime.GOMAXPROCS(0))
	output := func(cores int, seed uint64) []byte {
		runtime.GOMAXPROCS(cores)
		report, err := simulate(t.Context(), shop, seed)
		if err != nil {
			t.Fatal(err)
		}
		report.Seed = 0
		data, err := json.Marshal(report)
		if err != nil {
			t.Fatal(err)
		}
		return append(data, table.Report(report)...)
	}
	first := output(1, 7)
	if !bytes.Equal(first, output(4, 7)) {
		t.Error("one seed gave two results")
	}
	if bytes.Equal(first, output(1, 8)) {
		t.Error("two seeds gave one result")
	}
}

func TestVariantsHaveTheSameArrivalsAndEveryRequestOneFate(t *testing.T) {
	r := run(t, "%s", shop)
	for _, variant := range r.Variants {
		for i, second := range variant.Timeline {
			if second.Offered != r.Timeline[i].Offered {
				t.Fatalf("%s offers %d in second %d, and the base %d", variant.Name, second.Offered, i, r.Timeline[i].Offered)
			}
		}
		explained := 0
		for _, cause := range variant.Causes {
			explained += cause.Count
		}
		if lost := variant.Refused + variant.TimedOut + variant.Failed; lost == 0 || lost != explained || lost+variant.Succeeded != variant.Offered {
			t.Errorf("%s has %+v, with causes for %d", variant.Name, variant.Counts, explained)
		}
	}
}

func TestAnExpectationMustHoldForEverySeed(t *testing.T) {
	const coin = `{duration: 1s, seeds: %d, services: {s: {}}, load: [{to: s, burst: 1}], faults: [{service: s, errors: 30%%}], expect: [{success: 100%%}]}`
	var passed []bool
	for seed := range uint64(20) {
		r, err := simulate(t.Context(), fmt.Sprintf(coin, 1), seed+1)
		if err != nil {
			t.Fatal(err)
		}
		passed = append(passed, r.Passed)
	}
	good := slices.Index(passed, true)
	bad := good + slices.Index(passed[good:], false)
	r, err := simulate(t.Context(), fmt.Sprintf(coin, 20), uint64(good+1))
	if err != nil || r.Passed || r.Succeeded != 1 || r.Expectations[0].Seed != uint64(bad+1) {
		t.Errorf("got %v, %v; want the run of seed %d, and a miss under seed %d", r, err, good+1, bad+1)
	}
}

func TestCancellingStopsARunWhoseClockHardlyMoves(t *testing.T) {
	ctx, cancel := context.WithTimeout(t.Context(), 50*time.Millisecond)
	defer cancel()
	_, err := simulate(ctx, `
duration: 1h
outbound: {c: {retry: {attempts: 1000000, base: 1ns, cap: 1ns, budget: off}, breaker: off}}
services: {s: {}}
load: [{to: s, burst: 100, every: 1s, outbound: c}]
faults: [{service: s, down: true}]`, 1)
	if !errors.Is(err, context.DeadlineExceeded) {
		t.Errorf("got %v", err)
	}
}
