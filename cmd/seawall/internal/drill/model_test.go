//go:build !race

// The race detector would make these take minutes.

package drill_test

import (
	"math"
	"slices"
	"testing"

	"github.com/seawall-go/seawall/cmd/seawall/internal/drill"
)

// shows reports whether a kind of fault led to a finding.
func shows(f drill.Finding, kind string) bool {
	return slices.ContainsFunc(append(f.Also, *f.Fault), func(fault drill.Fault) bool { return fault.Kind == kind })
}

func TestAColdCacheThatCannotFillIsFound(t *testing.T) {
	t.Parallel()
	r := run(t, parse(t, `
duration: 10s
outbound: {c: {timeout: {attempt: 1s}, retry: off, breaker: off, bulkhead: off}}
services:
  web: {calls: [{together: [{to: db, outbound: c, cache: {keys: 100, ttl: 60s}}]}]}
  db: {workers: 1, work: 100ms}
load: [{to: web, rate: 30/s}]`), drill.Options{MaxFaults: 8})
	f := find(t, r, drill.Collapse, "db")
	if says(t, f.Cause, "cache of web has gone cold"); !shows(f, "cold") || !shows(f, "restart") {
		t.Errorf("want it from cold caches and from a restart:\n%v", r)
	}
	reproduces(t, r)
}

func TestReplicasThatFallOverInTurnAreFound(t *testing.T) {
	t.Parallel()
	r := run(t, parse(t, `
duration: 10s
services:
  balancer: {calls: [{to: web}], health: {service: web, period: 1s}}
  web: {replicas: 3, cpu: 100ms, restart: 15s, crash_above: 10, routes: [{match: /healthz, cpu: 100us}]}
load: [{to: balancer, rate: 24/s, even: true, patience: 2s}]`), drill.Options{MaxFaults: 18})
	says(t, find(t, r, drill.Collapse, "web").Cause, "crash above 10")
	reproduces(t, r)
}

func TestASlowRestartIsNoCollapse(t *testing.T) {
	t.Parallel()
	r := run(t, parse(t, "{duration: 10s, services: {web: {restart: 90s}}, load: [{to: web, rate: 2/s}]}"), drill.Options{MaxFaults: 5})
	if says(t, r.Tried.Text[0], "restart"); !r.Passed {
		t.Error(r)
	}
}

func TestAFaultOfTheStoreThatSpreadsIsFound(t *testing.T) {
	t.Parallel()
	// A rate limit does without the store, but only after its users have left.
	r := run(t, parse(t, `
duration: 10s
store: {delay: 1ms, timeout: 5s}
inbound: {g: {rate_limit: {rate: 100/s}}}
services: {web: {inbound: g}}
load: [{to: web, rate: 5/s, patience: 500ms}]`), drill.Options{MaxFaults: 2})
	f := only(t, r, drill.Spread, "the store")
	reproduces(t, r)
	says(t, f.Scenario, "store: true")
	says(t, f.Cure.Text, "timeout of 20ms for the store")
}

const mailer = `
duration: 10s
services: {web: {calls: [{to: mail, async: true}]}, mail: {workers: 1, work: 100ms}}
`

func TestABacklogThatOutlivesItsOutageIsFound(t *testing.T) {
	t.Parallel()
	r := run(t, parse(t, mailer+"load: [{to: web, rate: 570/m, even: true}]"), drill.Options{MaxFaults: 2})
	f := only(t, r, drill.Collapse, "mail")
	reproduces(t, r)
	says(t, f.Text+f.Cure.Settings, "messages from web to mail", "max_age: 10s")

	r = run(t, parse(t, mailer+"load: [{to: web, rate: 12/s, even: true}]"), drill.Options{})
	only(t, r, drill.Unhealthy, "mail")
	reproduces(t, r)
}

func TestMarginsCountCoresAndThePoolOfACall(t *testing.T) {
	t.Parallel()
	r := run(t, parse(t, `
duration: 10s
services:
  a: {cores: 2, cpu: 50ms}
  b: {work: 200ms}
  web: {calls: [{to: a, times: 4, chance: 50%}, {to: b, pool: 4}]}
load: [{to: web, rate: 10/s}]`), drill.Options{MaxFaults: 1, NoCures: true, Effort: 0.001})
	for i, limit := range map[int]string{0: "cores", 2: "pool"} {
		if m := r.Margins[i]; m.Limit != limit || math.Abs(m.Busy-0.5) > 0.1 {
			t.Errorf("%s uses %v of its %s, want half of its %s", m.Service, m.Busy, m.Limit, limit)
		}
	}
}
