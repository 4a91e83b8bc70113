//go:build !race

// The race detector would make these take minutes.

package drill_test

import (
	"math"
	"slices"
	"strings"
	"testing"

	"github.com/seawall-go/seawall/cmd/seawall/internal/drill"
)

// payments has a call that repeats a write. CALL stands for more keys of it.
const payments = `
duration: 10s
outbound: {c: {timeout: {attempt: 200ms}}}
services: {bank: {replicas: 2, work: 5ms}, web: {calls: [{to: bank, route: POST /pay}]}}
load: [{CALL, rate: 3/s, outbound: c}]`

func TestAWriteThatRunsTwiceIsFoundAndCured(t *testing.T) {
	for call, want := range map[string][]string{
		"to: bank, route: POST /pay":              {"with no idempotency key", "keyed: true", "idempotency: {}", "shared_keys: true"},
		"to: bank, route: POST /pay, keyed: true": {"no gate there keeps keys", "idempotency: {}"},
		"to: web": {"clients to web", "verb: once"},
	} {
		t.Run(call, func(t *testing.T) {
			t.Parallel()
			r := run(t, parse(t, strings.Replace(payments, "CALL", call, 1)), drill.Options{MaxFaults: 2})
			f := only(t, r, drill.Duplicate, "bank")
			reproduces(t, r)
			says(t, f.Cause+f.Cure.Settings, want...)
		})
	}
}

func TestAWriteThatMayRunTwiceOrCannotIsNoFinding(t *testing.T) {
	t.Parallel()
	for _, call := range []string{"to: bank, route: PUT /card", "to: bank, route: POST /pay, verb: once"} {
		if r := run(t, parse(t, strings.Replace(payments, "CALL", call, 1)), drill.Options{MaxFaults: 2}); !r.Passed {
			t.Errorf("%s: %v", call, r)
		}
	}
}

func TestACureOfALoadKeepsTheLoadsAsTheyWereWritten(t *testing.T) {
	t.Parallel()
	text := strings.Replace(payments, "CALL", "to: web, burst: 7, at: 5s}, {to: bank, route: POST /pay", 1)
	r := run(t, parse(t, strings.Replace(text, "duration: 10s", "duration: 20s", 1)), drill.Options{MaxFaults: 1})
	reproduces(t, r)
	says(t, only(t, r, drill.Duplicate, "bank").Cure.Settings, "burst: 7")
}

func TestPoliciesThatDoWorseThanNoneAreFoundAndCured(t *testing.T) {
	for _, c := range []struct{ policies, cause, cure string }{
		{"outbound: {c: {breaker: {cooldown: 60s, consecutive: 5}}}\ninbound: {g: {}}", "A breaker refuses", "breaker: null"},
		{"outbound: {c: {bulkhead: {limit: 2}, retry: off}}\ninbound: {g: {}}", "A bulkhead refuses", "bulkhead: null"},
		{"outbound: {c: {retry: off, timeout: {attempt: 1s}}}\ninbound: {g: {shed: {limit: 1, max_wait: 1ms}}}", "The gate of db sheds", "shed: null"},
		{"outbound: {c: {timeout: {attempt: 150ms}}}\ninbound: {g: {}}", "A timeout ends", "attempt: 300ms"},
	} {
		t.Run(c.cause, func(t *testing.T) {
			t.Parallel()
			r := run(t, parse(t, c.policies+`
duration: 10s
services: {db: {work: 100ms, inbound: g}}
load: [{to: db, rate: 6/s, even: true, outbound: c}]`), drill.Options{MaxFaults: 13})
			f := only(t, r, drill.Harm, "db")
			says(t, f.Cause, c.cause)
			reproduces(t, r)
			says(t, f.Cure.Settings, c.cure)
		})
	}
}

func TestTwoFaultsBreakWhatNeitherDoesAlone(t *testing.T) {
	t.Parallel()
	// Either dependency can hold 6 of the 10 workers, and both together all of them.
	r := run(t, parse(t, `
duration: 10s
outbound: {a: &walled {bulkhead: {limit: 6}, breaker: off, retry: off, timeout: {attempt: 20s, total: 20s}}, b: *walled}
services:
  web: {workers: 10, routes: [{match: /a, calls: [{to: a, outbound: a}]}, {match: /b, calls: [{to: b, outbound: b}]}, {match: /}]}
  a: {work: 1ms}
  b: {work: 1ms}
load:
  - {name: needy, to: web, route: /a, rate: 2/s, even: true, patience: 1s}
  - {name: needy, to: web, route: /b, rate: 2/s, even: true, patience: 1s}
  - {to: web, rate: 4/s, even: true, patience: 1s}`), drill.Options{NoCures: true})
	f := only(t, r, drill.Spread, "a")
	if f.Fault.With == nil || f.Fault.With.Target != "b" || r.Tried.Pairs == 0 {
		t.Errorf("the fault is %v, want one of a and b", f.Fault)
	}
	says(t, f.Scenario, "service: a", "service: b")
}

func TestACureMustPassTheFileThatIsWritten(t *testing.T) {
	t.Parallel()
	// Each caller's budget has a floor. A drill allows for those, and the file's expectation does not.
	r := run(t, parse(t, `
duration: 10s
outbound: {c: {timeout: {attempt: 100ms}, retry: {attempts: 5, budget: {floor: 1000}}, breaker: off, bulkhead: off}}
services: {db: {}}
load: [{to: db, rate: 4/s, instances: 12, outbound: c}]`), drill.Options{MaxFaults: 2})
	f := only(t, r, drill.Amplification, "db")
	says(t, strings.Join(f.Failed, " "), "After adding a retry budget in c, the finding's file still fails")
	if f.Cure != nil {
		reproduces(t, r)
	}
}

func TestACureThatBringsANewFindingIsNone(t *testing.T) {
	t.Parallel()
	// Once the guard is in force it ends the waits, but it also repeats a payment.
	r := run(t, parse(t, `
duration: 10s
outbound: {c: {dry_run: true, timeout: {attempt: 100ms}}}
services:
  web: {workers: 5, routes: [{match: /a, calls: [{to: bank, route: POST /pay, outbound: c}]}, {match: /}]}
  bank: {work: 1ms}
load: [{to: web, route: /a, rate: 2/s}, {to: web, rate: 4/s}]`), drill.Options{MaxFaults: 1})
	f := only(t, r, drill.Spread, "bank")
	says(t, strings.Join(f.Failed, " "), "After adding dry_run: false to the guard c, there is a new finding, duplicate:bank")
}

func TestADryRunIsNamedAndEnded(t *testing.T) {
	t.Parallel()
	r := run(t, parse(t, `
duration: 10s
inbound: {g: {dry_run: true}}
services: {db: {workers: 1, work: 100ms, inbound: g}}
load: [{to: db, rate: 8/s, patience: 2s}]`), drill.Options{MaxFaults: 1})
	f := only(t, r, drill.Collapse, "db")
	says(t, strings.Join(r.Scope, " "), "dry_run is set in the gate g")
	says(t, f.Cause, "dry run")
	reproduces(t, r)
	if want := "inbound:\n  g: {dry_run: false}\n"; f.Cure.Settings != want {
		t.Errorf("the cure is %q, want %q", f.Cure.Settings, want)
	}
}

func TestAMarginCountsBackgroundWork(t *testing.T) {
	t.Parallel()
	r := run(t, parse(t, `
duration: 10s
services: {db: {workers: 1, work: 100ms}, web: {replicas: 6, health: {service: db, period: 1s, timeout: 900ms}}}
load: [{to: web, rate: 1/s}]`), drill.Options{MaxFaults: 1})
	if m := r.Margins[0]; math.Abs(m.Busy-0.6) > 0.03 {
		t.Errorf("%s is %v busy, want 0.6", m.Service, m.Busy)
	}
}

func TestNoLoadIsSaidToBeSafeFromALeakOfWorkers(t *testing.T) {
	t.Parallel()
	r := run(t, parse(t, `
duration: 10s
services: {web: {workers: 20, calls: [{to: db}]}, db: {}}
load: [{to: web, rate: 3/s}]`), drill.Options{MaxFaults: 13, NoCures: true})
	if find(t, r, drill.Collapse, "web"); r.Recovery.Load != 0 {
		t.Errorf("the safe load is %v", r.Recovery.Load)
	}
	says(t, r.Recovery.Text, "No load is safe")
}

func TestALargeSystemIsSearchedInMiniatureAndCuredAtFullSize(t *testing.T) {
	t.Parallel()
	s := parse(t, `
duration: 10s
outbound: {c: {timeout: {attempt: 100ms}}}
services: {bank: {replicas: 8, workers: 10, work: 5ms}}
load: [{to: bank, route: POST /pay, rate: 80/s, outbound: c}]`)
	r := run(t, s, drill.Options{Effort: 0.002})
	f := only(t, r, drill.Duplicate, "bank")
	if r.Tried.Divisor < 2 || r.Tried.Faults >= r.Tried.Planned || f.Miniature {
		t.Errorf("%+v", r.Tried)
	}
	says(t, strings.Join(r.Tried.Text, " "), "It left out", "miniature", "--exhaustive")
	says(t, f.Scenario, "replicas: 8", "rate: 80/s")
	reproduces(t, r)

	r = run(t, s, drill.Options{Effort: 1e-6})
	if !slices.ContainsFunc(r.Findings, func(f drill.Finding) bool { return f.Miniature && f.CureSkipped }) {
		t.Errorf("with no budget, want a finding from the miniature alone:\n%v", r)
	}
}

func TestHarmToOneLoadOfManyIsFound(t *testing.T) {
	t.Parallel()
	r := run(t, parse(t, `
duration: 10s
outbound: {c: {retry: off, breaker: {cooldown: 60s, consecutive: 3}}}
services: {db: {}, home: {}}
load: [{to: db, rate: 3/s, outbound: c}, {to: home, rate: 20/s}]`), drill.Options{MaxFaults: 13})
	says(t, only(t, r, drill.Harm, "db").Text, "of the requests of db succeed")
	reproduces(t, r)
}

func TestHarmIsFoundWhenOneReplicaHangs(t *testing.T) {
	t.Parallel()
	// The hung calls fill the bulkhead, which then refuses those that the other replicas would answer.
	r := run(t, parse(t, `
duration: 10s
outbound: {c: {retry: off, breaker: off, bulkhead: {limit: 2}, timeout: {attempt: 20s}}}
services: {db: {replicas: 4}}
load: [{to: db, rate: 4/s, outbound: c, patience: 20s}]`), drill.Options{MaxFaults: 9, NoCures: true})
	if f := only(t, r, drill.Harm, "db"); !shows(f, "hung") {
		t.Error(r)
	}
	says(t, strings.Join(r.Tried.Text, " "), "while a whole service hangs")
}

func TestAFindingSaysWhetherItRestsOnAnAssumedSize(t *testing.T) {
	t.Parallel()
	// A hang fills web, whatever the size of db, and the retries multiply whatever the size of either.
	r := run(t, parse(t, `
duration: 10s
outbound: {c: {timeout: {attempt: 2s}, retry: {attempts: 4, budget: off}, breaker: off, bulkhead: off}}
services:
  web: {workers: 10, assumed: [workers], routes: [{match: /a, calls: [{to: db, outbound: c}]}, {match: /}]}
  db: {assumed: [workers]}
load: [{to: web, route: /a, rate: 3/s, patience: 1s}, {to: web, rate: 4/s, patience: 1s}]`), drill.Options{MaxFaults: 4, NoCures: true})
	if spread, storm := find(t, r, drill.Spread, "db"), find(t, r, drill.Amplification, "db"); !slices.Equal(spread.Assumed, []string{"web"}) || storm.Assumed != nil {
		t.Errorf("the spread rests on %q and the retries on %q, want web and nothing", spread.Assumed, storm.Assumed)
	}
	says(t, r.String(), "Some sizes of db and web are assumed", "workers (assumed)")
	says(t, find(t, r, drill.Spread, "db").Cause, "rests on an assumed size of web")

	r = run(t, parse(t, "{duration: 10s, services: {db: {workers: 1, assumed: workers, work: 50ms}}, load: [{to: db, rate: 30/s}]}"), drill.Options{})
	if f := only(t, r, drill.Unhealthy, "db"); len(f.Assumed) != 1 {
		t.Error(r)
	}
}

func TestALoadThatIsSlowToRecoverIsNotCalledSafe(t *testing.T) {
	t.Parallel()
	r := run(t, parse(t, "{duration: 10s, services: {db: {workers: 1, work: 200ms}}, load: [{to: db, rate: 4/s, patience: 2s}]}"), drill.Options{MaxFaults: 1, NoCures: true})
	only(t, r, drill.Collapse, "db")
	says(t, r.Recovery.Text, "within 5 minutes", "That is no safe load")
}
