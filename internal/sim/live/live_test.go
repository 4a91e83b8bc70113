package live_test

import (
	"context"
	"errors"
	"math"
	"sync"
	"testing"
	"time"

	"go.uber.org/goleak"

	"github.com/seawall-go/seawall/internal/sim/scenario"
	"github.com/seawall-go/seawall/internal/sim/suite"
	"github.com/seawall-go/seawall/internal/sim/table"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

// Loads are light and times long, so that a busy machine changes no outcome.
var cases = map[string]string{
	"cascade": `
duration: 6s
outbound: {walled: {timeout: {attempt: 1s}, bulkhead: {limit: 2}, retry: off}}
services:
  web:
    workers: 10
    routes: [{match: /sick, calls: [{to: sick}]}, {match: /well, calls: [{to: well}]}]
  sick: {work: 5ms}
  well: {work: 5ms}
load:
  - {to: web, route: /sick, rate: 10/s, even: true, patience: 1s}
  - {to: web, route: /well, rate: 20/s, even: true, patience: 1s}
faults: [{at: 2s, service: sick, hung: true}]
expect: [{client: /well, from: 4s, success: at most 0%}]
variants:
  - name: walled
    services: {web: {routes: [{match: /sick, calls: [{to: sick, outbound: walled, optional: true}]}, {match: /well, calls: [{to: well}]}]}}
    load:
      - {to: web, route: /sick, rate: 10/s, even: true}
      - {to: web, route: /well, rate: 20/s, even: true}
    expect: [{success: 95%}, {client: /sick, from: 3s, degraded: at least 100%}]`,
	"storm": `
duration: 8s
outbound: {c: {timeout: {attempt: 700ms}, retry: {base: 1ms, cap: 1ms, budget: off}, breaker: off, bulkhead: off}}
services: {db: {workers: 2, work: 50ms}}
load: [{to: db, rate: 20/s, even: true, outbound: c}]
faults: [{at: 2s, for: 3s, service: db, hung: true}]
expect: [{from: 5s, success: at most 0%, amplification: 2.8 to 3, recover: never}]`,
	"overload": `
duration: 6s
inbound: {g: {shed: {limit: 5, max_wait: 100ms}}}
services: {api: {workers: 5, work: 500ms, inbound: g}}
load: [{to: api, route: POST /order, rate: 40/s, even: true, patience: 2s}]
expect: [{success: 20% to 30%}]`,
	"idempotency keys": `
duration: 4s
inbound: {g: {idempotency: {required: true}, shed: off}}
outbound: {c: {timeout: {attempt: 700ms, total: 10s}, retry: {attempts: 4, base: 1ms, budget: off}, breaker: off}}
services:
  slow: {replicas: 2, work: 1s, inbound: g, shared_keys: true}
  broken: {inbound: g}
  blind: {work: 1s, inbound: g}
load:
  - {to: slow, route: POST /a, burst: 5, outbound: c, keyed: true}
  - {to: broken, route: POST /b, burst: 3, outbound: c, keyed: true}
  - {to: blind, route: POST /c, burst: 5, outbound: c}
faults: [{service: broken, errors: 100%}]
expect:
  - {client: POST /a, success: 100%, duplicated: 0}
  - {client: POST /b, amplification: 2 to 2}
  - {client: POST /c, duplicated: at least 10}`,
	"lost and unsent": `
duration: 1s
outbound: {c: {timeout: {attempt: 1s}, retry: {base: 1ms, budget: off}, breaker: off}}
services: {down: {}, deaf: {network: {loss: 100%}}, mute: {}}
load:
  - {to: down, burst: 10, outbound: c, verb: once}
  - {to: deaf, burst: 2, outbound: c, verb: once}
  - {to: mute, burst: 3, outbound: c, verb: once}
faults: [{service: down, down: true}, {service: mute, lost_replies: 100%}]
expect: [{success: at most 0%}, {client: down, amplification: 3 to 3}, {client: mute, amplification: 1 to 1}]`,
	"a timeout is no stale connection": `
duration: 3s
outbound: {c: {timeout: {attempt: 500ms}, retry: off, breaker: off, bulkhead: off}}
services: {db: {}}
load: [{to: db, rate: 10/s, even: true, outbound: c}]
faults: [{service: db, hung: true}]
expect: [{amplification: 1 to 1}]`,
	"a proxy": `
duration: 4s
inbound: {front: {shed: off}}
outbound: {side: {}}
proxy: [{inbound: front, fallbacks: [{match: /tips, body: none}]}, {outbound: side}]
services: {app: {replicas: 2, work: 1s}, broken: {inbound: front}}
load:
  - {to: app, burst: 10, outbound: side}
  - {to: app, route: POST /pay, burst: 10, at: 3s, outbound: side}
  - {to: broken, rate: 10/s, even: true, outbound: side}
  - {to: broken, route: /tips, burst: 5}
faults: [{at: 700ms, service: app, replica: 1, down: true}, {service: broken, errors: 100%}]
expect:
  - {client: app, success: 100%, amplification: 1.4 to 2}
  - {client: POST /pay, success: 100%}
  - {client: broken, amplification: 1 to 1}
  - {client: /tips, degraded: at least 100%}`,
	"a store": `
duration: 4s
store: {delay: 1ms, timeout: 1s}
inbound: {g: {rate_limit: {rate: 1/h, burst: 3}}}
services: {api: {replicas: 2, inbound: g}}
load: [{name: shared, to: api, burst: 10}, {name: local, to: api, burst: 10, at: 3s}]
faults: [{at: 2s, store: true, down: true}]
expect: [{client: shared, succeeded: 3 to 3}, {client: local, succeeded: 6 to 6}]`,
	"calls that vary": `
duration: 3s
services:
  web: {calls: [{to: auth, chance: 30%}, {together: [{to: db, times: 4, pool: 2}, {to: ads, times: {mean: 2}, optional: true}]}]}
  auth: {errors: 100%}
  db: {work: 20ms}
  ads: {}
load: [{to: web, rate: 10/s, even: true}]
expect: [{success: 50% to 90%, p99: at least 40ms}, {service: auth, amplification: 1 to 1}]`,
	"a cache and a restart": `
duration: 6s
inbound: {g: {rate_limit: {rate: 1/h, burst: 5}}}
services:
  web: {inbound: g, restart: 1s, calls: [{to: db, cache: {keys: 1, coalesce: true}}], health: {service: ads, period: 1s}}
  db: {work: 500ms}
  ads: {}
load: [{to: web, burst: 5, every: 1h}, {to: web, at: 2s, burst: 5}, {to: web, at: 4s, burst: 10}]
faults: [{at: 1s, for: 1s, service: web, down: true}]
expect: [{to: 1s, success: 100%}, {from: 4s, succeeded: 5 to 5}, {service: db, to: 4s, peak: 0}, {service: db, peak: 1 to 1}]`,
	"cores and a crash": `
duration: 4s
services: {s: {cores: 2, cpu: 500ms, crash_above: 6, restart: 1m}}
load: [{to: s, burst: 4}, {to: s, at: 3s, burst: 8}]
expect: [{to: 1s, success: 100%, p99: at least 750ms}, {from: 3s, success: at most 0%}]`,
	"a backlog and an autoscaler": `
duration: 9s
services:
  web: {calls: [{to: mailer, async: true}]}
  mailer: {workers: 1, work: 500ms, autoscale: {max: 8, target: 10%, delay: 1s}}
load: [{to: web, rate: 4/s, even: true}]
expect: [{success: 100%}, {backlog: 9 to 16, age: 2s to 4s}, {from: 8s, backlog: 5}]`,
	"hints and keys": `
duration: 2s
inbound: {g: {shed: off}, limited: {rate_limit: {rate: 1/h, burst: 2}}}
outbound: {c: {retry: {base: 1ms, budget: off}, breaker: off}}
services:
  web: {inbound: g, calls: [{to: db, outbound: c}], health: {service: db}}
  db: {stop_when_left: true}
  api: {inbound: limited}
load:
  - {to: web, burst: 10, outbound: c}
  - {name: once, to: db, burst: 10, outbound: c, verb: once}
  - {to: api, burst: 20, keys: 3}
faults: [{service: db, errors: 100%}]
expect: [{client: web, amplification: 3 to 3}, {client: once, amplification: 1 to 1}, {client: api, succeeded: 6 to 6}]`,
}

func TestRealServersAgreeWithTheSimulation(t *testing.T) {
	var all sync.WaitGroup // They mostly wait, so they need not share the cores as parallel tests would.
	defer all.Wait()
	for name, text := range cases {
		all.Go(func() { t.Run(name, func(t *testing.T) { compare(t, text) }) })
	}
}

func compare(t *testing.T, text string) {
	scenarios, err := scenario.Parse("test", []byte(text), nil)
	if err != nil {
		t.Fatal(err)
	}
	simulated, live := runSeeds(t, scenarios, 1, false)[0], runUndisturbed(t, scenarios, 1)[0]
	for i, got := range live.Runs() {
		want := simulated.Runs()[i]
		t.Logf("%s: %.1f%% live, %.1f%% simulated", got.Name, 100*got.Success(), 100*want.Success())
		sameCause := len(want.Causes) == 0 || len(got.Causes) > 0 && got.Causes[0].Reason == want.Causes[0].Reason
		if got.Offered != want.Offered || math.Abs(got.Success()-want.Success()) > 0.05 || !sameCause || !live.Passed || !simulated.Passed {
			t.Fatalf("%s\n%s", table.Report(live), table.Report(simulated))
		}
	}
}

func TestCancellingEndsARunAndAllItsGoroutines(t *testing.T) {
	scenarios, err := scenario.Parse("test", []byte(`
duration: 10m
services: {web: {workers: 2, calls: [{to: db}]}, db: {}}
load: [{to: web, burst: 5}]
faults: [{service: db, hung: true}]`), nil)
	if err != nil {
		t.Fatal(err)
	}
	ctx, cancel := context.WithTimeout(t.Context(), 300*time.Millisecond)
	defer cancel()
	if _, err := suite.Run(ctx, scenarios, suite.Options{Live: true}); !errors.Is(err, context.DeadlineExceeded) {
		t.Errorf("got %v", err)
	}
}
