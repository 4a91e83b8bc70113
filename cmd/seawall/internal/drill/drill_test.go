package drill_test

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"
	"testing"

	"github.com/seawall-go/seawall/cmd/seawall/internal/drill"
	"github.com/seawall-go/seawall/internal/sim/scenario"
	"github.com/seawall-go/seawall/internal/sim/suite"
)

// parse reads a scenario, for which every file holds a trace of 4 arrivals a second.
func parse(t *testing.T, text string) *scenario.Scenario {
	t.Helper()
	scenarios, err := scenario.Parse("test", []byte(text), func(name string) (io.ReadCloser, string, error) {
		var trace strings.Builder
		for i := range 200 {
			fmt.Fprintln(&trace, float64(i+1)/4)
		}
		return io.NopCloser(strings.NewReader(trace.String())), name, nil
	})
	if err != nil {
		t.Fatal(err)
	}
	return scenarios[0]
}

func run(t *testing.T, s *scenario.Scenario, o drill.Options) *drill.Report {
	t.Helper()
	o.Seed++
	r, err := drill.Run(t.Context(), s, o)
	if err != nil {
		t.Fatal(err)
	}
	return r
}

func find(t *testing.T, r *drill.Report, kind drill.Kind, service string) drill.Finding {
	t.Helper()
	i := slices.IndexFunc(r.Findings, func(f drill.Finding) bool { return f.Kind == kind && f.Service == service })
	if i < 0 || r.Passed {
		t.Fatalf("no %s at %s in:\n%v", kind, service, r)
	}
	return r.Findings[i]
}

func only(t *testing.T, r *drill.Report, kind drill.Kind, service string) drill.Finding {
	t.Helper()
	if len(r.Findings) > 1 {
		t.Errorf("want one finding:\n%v", r)
	}
	return find(t, r, kind, service)
}

func says(t *testing.T, text string, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if !strings.Contains(text, part) {
			t.Errorf("%q is not in %q", part, text)
		}
	}
}

// reproduces checks that each finding's file fails as drilled, and passes with its cure.
func reproduces(t *testing.T, r *drill.Report) {
	t.Helper()
	for _, f := range r.Findings {
		scenarios, err := scenario.Parse("finding", []byte(f.Scenario), nil)
		if err != nil {
			t.Fatalf("%v in:\n%s", err, f.Scenario)
		}
		again, err := suite.Run(t.Context(), scenarios, suite.Options{Seed: r.Seed})
		switch {
		case err != nil:
			t.Errorf("%v in:\n%s", err, f.Scenario)
		case again.Expectations[0].Met:
			t.Errorf("this does not fail:\n%s", f.Scenario)
		case f.Kind == drill.Unhealthy:
		case f.Cure == nil:
			t.Fatalf("there is no cure for %s: %q", f.Text, f.Failed)
		case !again.Variants[0].Expectations[0].Met:
			t.Errorf("the cure does not hold:\n%s", f.Scenario)
		}
	}
}

func TestAFindingShrinksToTheMildestFault(t *testing.T) {
	t.Parallel()
	// A hang takes two workers a second. All 12 are taken after 6s, and a bystander
	// must then fail for most of 5s, though it waits for one.
	r := run(t, parse(t, `
duration: 10s
services:
  web: {workers: 12, routes: [{match: POST /pay, calls: [{to: bank, route: POST /pay}]}, {match: /}]}
  bank: {work: 10ms}
load:
  - {to: web, route: POST /pay, rate: 2/s, even: true, patience: 1s}
  - {to: web, rate: 5/s, even: true, patience: 1s}`), drill.Options{MaxFaults: 1})
	f := only(t, r, drill.Spread, "bank")
	if got := f.Fault.String(); got != "bank hung for 10s" || len(f.Seeds) != 3 {
		t.Errorf("the fault is %q under seeds %v, want a hang of 10s under three", got, f.Seeds)
	}
	reproduces(t, r)
	says(t, f.Cure.Settings, "retry: off") // The new guard must not repeat a payment.
}

func TestWhatWasMeantIsNoFinding(t *testing.T) {
	for name, text := range map[string]string{
		"a timeout that ends the wait for a very slow service": `
outbound: {c: {timeout: {attempt: 200ms}}}
services: {db: {work: 20ms}}
load: [{to: db, rate: 5/s, outbound: c}]`,
		"a queue that catches up": `
outbound: {c: {timeout: {attempt: 200ms}}}
services: {web: {calls: [{to: mail, async: true, outbound: c}]}, mail: {workers: 2, work: 20ms}}
load: [{to: web, rate: 5/s}]`,
		"keys that refuse while the store is away": `
store: {delay: 1ms}
inbound: {g: {idempotency: {}}}
outbound: {c: {}}
services: {db: {inbound: g}}
load: [{to: db, route: POST /pay, keyed: true, rate: 3/s, outbound: c}]`,
		"a fallback that takes over": `
outbound: {c: {timeout: {attempt: 100ms}, retry: off}}
services: {web: {calls: [{to: cache, outbound: c, fallback: db}]}, cache: {}, db: {}}
load: [{to: web, rate: 5/s}, {to: db, rate: 1/s}]`,
		"the floors of many budgets": `
outbound: {c: {timeout: {attempt: 100ms}}}
services: {db: {}}
load: [{to: db, rate: 5/s, instances: 50, outbound: c}]`,
		"a client over its rate limit": `
inbound: {g: {rate_limit: {rate: 3/s}}}
services: {db: {inbound: g}}
load: [{name: greedy, to: db, rate: 10/s}, {to: db, rate: 2/s, keys: 10}]`,
		"the file's own faults": `
services: {db: {}}
load: [{to: db, rate: 5/s}]
faults: [{service: db, down: true}]`,
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			if r := run(t, parse(t, "duration: 10s"+text), drill.Options{MaxFaults: 9}); !r.Passed {
				t.Error(r)
			}
		})
	}
}

func TestALongCooldownIsHarmAndNoCollapse(t *testing.T) {
	t.Parallel()
	only(t, run(t, parse(t, `
duration: 10s
outbound: {c: {timeout: {attempt: 500ms}, breaker: {cooldown: 60s}}}
services: {db: {work: 1ms}}
load: [{to: db, rate: 5/s, outbound: c}]`), drill.Options{MaxFaults: 9, NoCures: true}), drill.Harm, "db")
}

func TestASystemThatFailsWithNoFaultIsNotSearched(t *testing.T) {
	for want, load := range map[string]string{
		"of requests succeed": "{to: db, rate: 30/s, patience: 1s}",
		"grows without end":   "{to: db, rate: 25/s}",
	} {
		r := run(t, parse(t, "{duration: 10s, services: {db: {workers: 1, work: 50ms}}, load: ["+load+"]}"), drill.Options{})
		f := only(t, r, drill.Unhealthy, "db")
		says(t, f.Text+f.Cause, want, "more than it can do")
		if r.Healthy || r.Tried.Faults != 0 {
			t.Error(r)
		}
		reproduces(t, r)
	}
}

func TestTheNormalLoadIsMadeSteady(t *testing.T) {
	t.Parallel()
	r := run(t, parse(t, `
duration: 50s
services: {db: {}}
load:
  - {name: ramp, to: db, rate: 3/s, ramp_to: 900/s}
  - {name: replay, to: db, trace: day.csv}
  - {name: spike, to: db, rate: 500/s, at: 10s, for: 5s}
  - {name: batch, to: db, burst: 500}`), drill.Options{MaxFaults: 1})
	if r.Load != 7 {
		t.Errorf("the load is %v, want 3 and 4", r.Load)
	}
	says(t, strings.Join(r.Notes, " "), "ramp of ramp", "trace of replay", "spike from 10s", "batch from 0s", "patience of 5s")
	says(t, r.String(), "Only the harshest 1 of")
}

func TestALightLoadIsNotSaidToNeverRecover(t *testing.T) {
	r := run(t, parse(t, "{duration: 10s, services: {db: {}}, load: [{to: db, rate: 15/m, even: true}]}"), drill.Options{MaxFaults: 1})
	says(t, r.Recovery.Text, "too light")
}

func TestALostReplyDoesNotEndAUsersNormalLoad(t *testing.T) {
	r := run(t, parse(t, "{duration: 10s, network: {loss: 1%}, services: {db: {}}, load: [{to: db, users: 5, think: 100ms}]}"), drill.Options{MaxFaults: 1})
	if r.Load < 15 { // A request takes 100ms, and one in 50 takes 5s more.
		t.Errorf("the load is %v, want about 25", r.Load)
	}
}

func TestALoadThatFailsBesideAHealthyOneIsNoted(t *testing.T) {
	r := run(t, parse(t, `
duration: 10s
services: {db: {}, small: {work: 10ms, workers: 1, queue: 0}}
load: [{to: db, rate: 60/s}, {to: small, burst: 2, every: 1s}]`), drill.Options{MaxFaults: 1})
	says(t, r.String(), "only 50% of the load small")
}

const insistent = `
duration: 10s
outbound: {c: {timeout: {attempt: 200ms}, retry: {attempts: 4, budget: off}, breaker: off}}
services: {db: {work: 1ms}}
load: [{to: db, rate: 3/s, outbound: c}]
`

func TestTheReportIsTheSameWithAnyNumberOfWorkers(t *testing.T) {
	t.Parallel()
	var reports [2]string
	for i, workers := range []int{1, 7} {
		last := 0.0
		text, err := json.Marshal(run(t, parse(t, insistent), drill.Options{Workers: workers, MaxFaults: 4, Progress: func(done float64, _ string) {
			if done < last || done > 1 {
				t.Errorf("progress went from %v to %v", last, done)
			}
			last = done
		}}))
		if reports[i] = string(text); err != nil || last < 0.99 {
			t.Errorf("progress ended at %v, with error %v", last, err)
		}
	}
	if reports[0] != reports[1] {
		t.Errorf("the reports differ:\n%s\n%s", reports[0], reports[1])
	}
}

func TestADrillStopsWithItsContext(t *testing.T) {
	for _, after := range []float64{0.1, 0.55} {
		ctx, cancel := context.WithCancel(t.Context())
		_, err := drill.Run(ctx, parse(t, insistent), drill.Options{MaxFaults: 4, Progress: func(done float64, _ string) {
			if done > after {
				cancel()
			}
		}})
		if cancel(); !errors.Is(err, context.Canceled) {
			t.Errorf("the error is %v after a cancellation at %v", err, after)
		}
	}
}

func TestNamesStayText(t *testing.T) {
	t.Parallel()
	r := run(t, parse(t, `
duration: 10s
title: "a\e[2J\nb"
services:
  "my web: #1": {workers: 5, routes: [{match: /a, calls: [{to: "<b>\n%s"}]}, {match: /}]}
  "<b>\n%s": {work: 1ms}
load: [{to: "my web: #1", route: /a, rate: 2/s}, {to: "my web: #1", rate: 4/s}]`), drill.Options{MaxFaults: 1})
	if text := r.String(); len(r.Findings) == 0 || strings.Contains(text, "\x1b") || strings.Contains(text, "%!") {
		t.Errorf("%q", text)
	}
	reproduces(t, r)
}
