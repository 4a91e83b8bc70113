package suite_test

import "testing"

func TestACallTakesTheBackendOfItsRouteOrHostWithThatBackendsRules(t *testing.T) {
	runWithPolicy(t, `
inbound: {front: {}}
outbound: {quick: {timeout: {attempt: 50ms}, retry: off}}
proxy:
  - listen: 8080
    inbound: front
    to: "http://127.0.0.1:9000"
    response_headers: {remove: Server}
    backends:
      - {match: /search/, to: "http://127.0.0.1:9001", outbound: quick}
      - {match: vendor/, to: "http://127.0.0.1:9002", rules: library}`, `
duration: 20s
services:
  app: {inbound: front, work: 100ms}
  vendor: {inbound: front, work: 1ms, errors: 5%}
  other: {inbound: front, work: 1ms, errors: 5%}
load:
  - {name: home, to: app, route: /home, rate: 5/s}
  - {name: search, to: app, route: /search/a, rate: 5/s}
  - {name: vendor, to: vendor, rate: 50/s}
  - {name: other, to: other, rate: 50/s}
expect:
  - {client: home, success: 100%}
  - {client: search, success: at most 0%}
  - {client: vendor, success: 99.5%}
  - {client: other, success: at most 97%}`)
}

func TestTheLibrarysRulesOpenAProxysBreakerOnErrorResponses(t *testing.T) {
	run(t, `
duration: 10s
outbound: {app: {}}
proxy: [{outbound: app, rules: library}]
services: {app: {work: 10ms}}
load: [{to: app, rate: 50/s, outbound: app}]
faults: [{service: app, errors: 100%%}]
expect: [{amplification: 0.5}]`)
}

func TestACanaryHarmsOnlyItsShare(t *testing.T) {
	runWithPolicy(t, `
outbound: {app: {}}
proxy: [{listen: 8080, outbound: app, to: [{url: "http://stable", weight: 9}, {url: "http://canary", weight: 1}]}]`, `
duration: 20s
services: {app: {replicas: 2, work: 10ms}}
load: [{to: app, rate: 200/s, outbound: app}]
faults: [{service: app, replica: 2, errors: 20%}]
expect: [{success: 97% to 99%}]
variants: [{name: even, proxy: [{outbound: app}], expect: [{success: at most 93%}]}]`)
}

func TestAReplicaThatComesBackIsRampedUp(t *testing.T) {
	run(t, `
duration: 30s
outbound: {app: {}}
proxy: [{outbound: app, ramp_up: 200s}]
services: {app: {replicas: 2, work: 10ms}}
load: [{to: app, rate: 200/s, outbound: app}]
faults:
  - {at: 1s, for: 500ms, service: app, replica: 2, down: true}
  - {at: 10s, service: app, replica: 2, errors: 10%%}
expect: [{from: 10s, success: 98.5%% to 99.7%%}]
variants: [{name: at once, proxy: [{outbound: app, ramp_up: off}], expect: [{from: 10s, success: at most 96%%}]}]`)
}

// One replica serves 500/s, so the other is needed as soon as it is back.
func TestARampUpHoldsNothingBackFromAFullGateOrGuard(t *testing.T) {
	for _, policies := range []string{
		"{inbound: {front: {}}, outbound: {app: {bulkhead: off}}}",
		"{inbound: {front: {shed: off}}, outbound: {app: {bulkhead: {limit: 20}}}}",
	} {
		runWithPolicy(t, policies, `
duration: 8s
proxy: [{inbound: front, outbound: app}]
services: {app: {inbound: front, replicas: 2, workers: 10, work: 20ms}}
load: [{to: app, rate: 800/s, even: true}]
faults: [{at: 2s, for: 2s, service: app, replica: 2, down: true}]
expect: [{from: 6s, success: 100%}]`)
	}
}

func TestALoadWithAKeyGetsItsPlanAndADryRunRefusesNothing(t *testing.T) {
	for _, proxy := range []string{"[]", "[{inbound: api}]"} {
		run(t, `
duration: 2s
inbound:
  api:
    rate_limit: {rate: 10/h}
    plans: {gold: {keys: ann, rate_limit: {rate: 50/h}}}
    routes: [{match: /new, dry_run: true}]
proxy: %s
services: {app: {inbound: api, work: 1ms}}
load:
  - {name: free, to: app, rate: 50/s, even: true}
  - {name: gold, to: app, rate: 50/s, even: true, key: ann}
  - {name: new, to: app, rate: 50/s, even: true, route: /new}
expect:
  - {client: free, success: 9%% to 11%%}
  - {client: gold, success: 49%% to 51%%}
  - {client: new, success: 100%%}`, proxy)
	}
}
