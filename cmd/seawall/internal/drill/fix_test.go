//go:build !race

// The race detector would make these take minutes.

package drill_test

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/seawall-go/seawall/cmd/seawall/internal/drill"
	"github.com/seawall-go/seawall/internal/sim/scenario"
)

// fix runs Fix on a scenario and a policy file, which is absent if empty. It returns their new texts,
// once it has seen that a drill of the saved files has the findings that Fix reported.
func fix(t *testing.T, system, policy string, o drill.Options) (r *drill.Report, newSystem, newPolicy string) {
	t.Helper()
	t.Parallel()
	folder := t.TempDir()
	save := func(name, text string) string {
		path := filepath.Join(folder, name)
		if text != "" {
			if err := os.WriteFile(path, []byte(text), 0o600); err != nil {
				t.Fatal(err)
			}
		}
		return path
	}
	files, err := drill.ReadFiles(save("system.yaml", system), save("seawall.yaml", policy))
	if err != nil {
		t.Fatal(err)
	}
	seeded := o
	seeded.Seed++
	if r, files, err = drill.Fix(t.Context(), files, seeded); err != nil {
		t.Fatal(err)
	}
	newSystem, newPolicy = string(files.Scenario.Text), string(files.Policy.Text)
	save("seawall.yaml", newPolicy)
	saved, err := scenario.Read(save("system.yaml", newSystem))
	if err != nil {
		t.Fatal(err)
	}
	o.NoCures = true
	if again := run(t, saved[0], o); !slices.EqualFunc(again.Findings, r.Findings, func(a, b drill.Finding) bool { return a.Text == b.Text }) {
		t.Errorf("Fix reported:\n%v\nbut the saved files give:\n%v", r, again)
	}
	return r, newSystem, newPolicy
}

func is(t *testing.T, r *drill.Report, got, want string) {
	t.Helper()
	if got != want {
		t.Errorf("got\n%s\nwant\n%s\nfrom\n%v", got, want, r)
	}
}

const sharedWorkers = `# My shop.
duration: 10s

services:
  web:
    workers: 12    # measured
    routes:
      - match: /a
        calls:
          - {to: db}   # every time
      - {match: /}
  db: {work: 10ms}
load: [{to: web, route: /a, rate: 4/s, patience: 1s}, {to: web, rate: 4/s, patience: 1s}]
`

func TestOneDefaultThatCuresTwoFindingsIsTheOnlyChange(t *testing.T) {
	r, system, policy := fix(t, sharedWorkers, "", drill.Options{MaxFaults: 16})
	is(t, r, strings.Join(r.Fix.Cured, " "), "collapse:web spread:db")
	is(t, r, policy, "version: 1\noutbound:\n  web-to-db: {}\n")
	is(t, r, system, strings.NewReplacer("{to: db}", "{to: db, outbound: web-to-db}", "10s\n", "10s\npolicy: seawall.yaml\n").Replace(sharedWorkers))
	says(t, r.String(), "Add a default guard for calls from web to db", "needed against collapse:web", "No weakness found")
	says(t, r.Markdown(), "outbound.web-to-db: {}")
}

func TestAnIdleGuardWithTheNameOfTheServiceIsUsed(t *testing.T) {
	const mine = "outbound:\n  db: {timeout: {attempt: 200ms}}\n"
	r, system, policy := fix(t, sharedWorkers, mine, drill.Options{MaxFaults: 1})
	is(t, r, policy, mine)
	says(t, system, "{to: db, outbound: db}")
}

func TestAGuardOfTheScenarioMovesToThePolicyFileWhenItChanges(t *testing.T) {
	r, system, policy := fix(t, insistent, "# Ours.\r\n", drill.Options{MaxFaults: 2})
	says(t, policy, "# Ours.\r\nversion: 1\r\n", "c: {timeout: {attempt: 200ms}, retry: {attempts: 4}, breaker: off}\r\n")
	if !r.Passed || strings.Contains(system, "attempt") {
		t.Errorf("%v\n%s", r, system)
	}
}

func TestThePolicyFileIsNotOverridden(t *testing.T) {
	const mine = "# Saved with old line ends.\routbound: {c: {timeout: {attempt: 300ms}}}\r"
	r, system, policy := fix(t, insistent, mine, drill.Options{MaxFaults: 2})
	if is(t, r, policy, mine); !r.Passed || strings.Contains(system, "budget") {
		t.Errorf("%v\n%s", r, system)
	}
	says(t, r.String(), "They would override the file", "budget: off")
}

func TestAFindingThatACureBringsIsCuredToo(t *testing.T) {
	// Once the guard is in force it ends the waits, but it also repeats a payment.
	r, _, policy := fix(t, `
duration: 10s
policy: seawall.yaml
services:
  web: {workers: 5, routes: [{match: /a, calls: [{to: bank, route: POST /pay, outbound: c}]}, {match: /}]}
  bank: {work: 1ms}
load: [{to: web, route: /a, rate: 2/s}, {to: web, rate: 4/s}]`, "outbound: {c: {dry_run: true, timeout: {attempt: 100ms}}}", drill.Options{MaxFaults: 1})
	if is(t, r, policy, "outbound: {c: {timeout: {attempt: 100ms}, retry: off}}"); !r.Passed {
		t.Error(r)
	}
}

func TestACureWhoseSideEffectCannotBeCuredIsNotWritten(t *testing.T) {
	// In force, the guard would make the queue deliver a payment again, and only the code can stop that.
	const mine = "outbound: {c: {dry_run: true, timeout: {attempt: 500ms}}}"
	r, _, policy := fix(t, `
duration: 10s
policy: seawall.yaml
services:
  web: {workers: 5, routes: [{match: /a, calls: [{to: bank, route: POST /pay, outbound: c, async: true}, {to: bank, outbound: c}]}, {match: /}]}
  bank: {work: 1ms}
load: [{to: web, route: /a, rate: 2/s}, {to: web, rate: 4/s}]`, mine, drill.Options{MaxFaults: 1, NoCures: true})
	only(t, r, drill.Spread, "bank")
	is(t, r, policy, mine)
}

func TestWhatNeedsOtherCodeIsNamedAndNotWritten(t *testing.T) {
	r, system, _ := fix(t, mailer+"load: [{to: web, rate: 570/m, even: true}]", "", drill.Options{MaxFaults: 2})
	only(t, r, drill.Collapse, "mail")
	if says(t, r.Fix.Left[0].Reason, "beyond the policy file", "max_age"); strings.Contains(system, "max_age") {
		t.Error(system)
	}
}

func TestTooLittleCapacityIsNamed(t *testing.T) {
	r, _, policy := fix(t, "{duration: 10s, services: {db: {workers: 1, work: 50ms}}, load: [{to: db, rate: 30/s}]}", "", drill.Options{})
	only(t, r, drill.Unhealthy, "db")
	says(t, r.Fix.Left[0].Reason, "too little capacity: db gets")
	is(t, r, policy, "version: 1\n")
}

func TestAPolicyThatFailsAHealthySystemIsCured(t *testing.T) {
	r, _, policy := fix(t, "{duration: 10s, policy: seawall.yaml, services: {db: {work: 300ms}}, load: [{to: db, rate: 3/s, outbound: c}]}",
		"outbound: {c: {timeout: {attempt: 50ms}, bulkhead: off}}", drill.Options{MaxFaults: 1})
	if is(t, r, policy, "outbound: {c: {timeout: {attempt: 1s}, bulkhead: off}}"); !r.Passed {
		t.Error(r)
	}
}

func TestAnAcceptedFindingIsLeftAlone(t *testing.T) {
	r, system, _ := fix(t, insistent, "", drill.Options{MaxFaults: 2, Accepted: []drill.Acceptance{{ID: "amplification:db", Reason: "We know."}}})
	if says(t, system, "budget: off"); !r.Passed || len(r.Findings) != 1 {
		t.Error(r)
	}
}

func TestAListenerOfThePolicyFileIsEdited(t *testing.T) {
	const listener = "inbound: {edge: {}}\noutbound: {app: {timeout: {attempt: 300ms}}}\nproxy:\n  - {listen: 8081, to: http://127.0.0.1:9001}\n  - {listen: 8080, to: http://127.0.0.1:9000, inbound: edge, outbound: app%}\n"
	r, _, policy := fix(t, "{duration: 10s, policy: seawall.yaml, services: {app: {inbound: edge}}, load: [{to: app, route: POST /pay, keyed: true, rate: 3/s}]}",
		strings.Replace(listener, "%", ", retry_keyed: true", 1), drill.Options{MaxFaults: 1})
	is(t, r, policy, strings.Replace(listener, "%", "", 1))
}

func TestAnOptionalCallIsEndedBeforeItsCallerGivesUp(t *testing.T) {
	r, _, policy := fix(t, `
duration: 10s
outbound: {ads: {}}
services: {web: {calls: [{to: ads, outbound: ads, optional: true}]}, ads: {work: {median: 10ms, p99: 100ms}}}
load: [{to: web, rate: 4/s, patience: 400ms}]`, "", drill.Options{MaxFaults: 1})
	if !r.Passed || !strings.Contains(policy, "ads: {timeout: {total: 200ms}}") {
		t.Errorf("%v\n%s", r, policy)
	}
}

func TestAChangeIsNotLeftOutThatOnlyOneSeedCanDoWithout(t *testing.T) {
	// With a budget in one of the guards, the attempts for each call are just about the most that are allowed.
	r, system, _ := fix(t, `
duration: 10s
outbound:
  a: {timeout: {attempt: 200ms}, retry: {attempts: 4, base: 1ms, budget: off}, breaker: off}
  b: {timeout: {attempt: 200ms}, retry: {attempts: 4, base: 1ms, budget: off}, breaker: off}
services: {db: {work: 1ms}}
load: [{name: a, to: db, rate: 10/s, outbound: a}, {name: b, to: db, rate: 10/s, outbound: b}]`, "", drill.Options{MaxFaults: 2})
	if !r.Passed || strings.Contains(system, "budget: off") {
		t.Errorf("%v\n%s", r, system)
	}
}
