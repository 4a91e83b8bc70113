package suite_test

import (
	"reflect"
	"strings"
	"testing"

	"github.com/seawall-go/seawall/internal/sim/scenario"
)

func TestAProxyFailsOverWhicheverOfItsPoliciesIsNamed(t *testing.T) {
	const policy = `
inbound: {front: {}}
outbound: {app: {}, library: {retry: off}}
proxy: [{listen: 8080, to: "http://127.0.0.1:9000", inbound: front, outbound: app}]`
	for _, names := range [][2]string{{"", "outbound: app"}, {"inbound: front", ""}, {"inbound: front", "outbound: app"}, {"inbound: front", "outbound: library"}} {
		runWithPolicy(t, policy, `
duration: 10s
services: {app: {replicas: 2, work: 100ms, `+names[0]+`}}
load: [{to: app, rate: 100/s, `+names[1]+`}]
faults: [{at: 3s, service: app, replica: 1, down: true}]
expect: [{success: 100%, amplification: 1.001 to 1.03}]`)
	}
}

func TestAScenarioTakesAllThatDecidesARequestFromThePolicysListeners(t *testing.T) {
	runWithPolicy(t, `
outbound: {app: {timeout: {attempt: 200ms}, retry: {budget: off}, breaker: off}}
proxy:
  - {listen: 8079, to: "http://127.0.0.1:9001"}
  - listen: 8080
    to: "http://127.0.0.1:9000"
    tls: {cert: absent.pem, key: absent.key}
    outbound: app
    retry_keyed: true
    health: {path: /healthz, period: 1s}
    fallbacks: [{match: /tips, body: none}]`, `
duration: 3s
services: {app: {}, tips: {errors: 100%}}
load:
  - {to: app, route: POST /pay, keyed: true, burst: 1, outbound: app}
  - {to: tips, route: /tips, burst: 1, outbound: app}
faults: [{service: app, for: 100ms, lost_replies: 100%}]
expect:
  - {client: POST /pay, success: 100%, amplification: 2 to 2}
  - {client: /tips, degraded: at least 100%}
  - {service: app, from: 2s, peak: at least 1}`)
}

func TestAProxyPassesErrorResponsesOnAndItsBreakerStaysClosed(t *testing.T) {
	r := run(t, `
duration: 10s
outbound: {app: {}}
proxy: [{outbound: app}]
services: {app: {work: 10ms}}
load: [{to: app, rate: 50/s, outbound: app}]
faults: [{service: app, errors: 100%%}]
expect: [{success: at most 0%%, amplification: 1 to 1}]
variants: [{name: library, proxy: [], expect: [{amplification: 0.5}]}]`)
	if got := r.Causes[0]; got.Cause != "error" || got.Count != r.Offered {
		t.Errorf("the causes are %+v", r.Causes)
	}
}

func TestAProxyRepeatsOnlyWhatTheMethodAllows(t *testing.T) {
	for _, c := range []struct{ listener, load, want string }{
		{"", "route: /a", "success: 100%"},
		{"", "route: PUT /a", "success: 100%, duplicated: at least 1"},
		{"", "route: POST /a", "success: at most 95%, amplification: 1 to 1"},
		{"", "route: POST /a, keyed: true", "success: at most 95%, amplification: 1 to 1"},
		{"retry_keyed: true", "route: POST /a, keyed: true", "success: 100%"},
	} {
		run(t, `
duration: 2s
outbound: {app: {timeout: {attempt: 100ms}, retry: {budget: off}}}
proxy: [{outbound: app, %s}]
services: {app: {replicas: 2, work: 10ms}}
load: [{to: app, rate: 20/s, outbound: app, %s}]
faults: [{service: app, replica: 1, lost_replies: 100%%}]
expect: [{%s}]`, c.listener, c.load, c.want)
	}
}

func TestAProxysGateStandsOnceBeforeAllReplicas(t *testing.T) {
	r := run(t, `
duration: 2s
inbound: {front: {rate_limit: {rate: 1/h, burst: 5}, routes: [{match: /free, exempt: true}], idempotency: {}}}
outbound: {c: {timeout: {attempt: 300ms}, retry: {attempts: 5, budget: off}}}
proxy: [{inbound: front}]
services: {app: {replicas: 4, inbound: front, routes: [{match: POST /pay, work: 400ms}], work: 1ms}}
load:
  - {to: app, burst: 40, keys: 2}
  - {to: app, route: /free, burst: 40}
  - {to: app, route: POST /pay, burst: 1, keyed: true, outbound: c}
expect: [{client: app, succeeded: 10 to 10}, {client: /free, success: 100%%}, {client: POST /pay, success: 100%%, duplicated: 0}]`)
	if got := r.Causes[0]; got.Cause != "rate_limited" || got.Service != "app" || got.Count != 30 {
		t.Errorf("the causes are %+v", r.Causes)
	}
}

func TestAProxysHealthChecksFindAHungReplica(t *testing.T) {
	run(t, `
duration: 20s
outbound: {app: {}}
proxy: [{outbound: app, health: {path: /healthz, period: 1s, timeout: 200ms}}]
services: {app: {replicas: 2, work: 10ms}}
load: [{to: app, rate: 20/s, outbound: app, patience: 50ms}]
faults: [{at: 2s, service: app, replica: 2, hung: true}]
expect: [{from: 7s, success: 100%%}]
variants: [{name: unchecked, proxy: [{outbound: app}], expect: [{from: 7s, success: at most 80%%}]}]`)
}

func TestAProxysFallbacksDegradeInVirtualTime(t *testing.T) {
	run(t, `
duration: 20s
inbound: {front: {}}
proxy: [{inbound: front, fallbacks: [{match: GET /item, last_good: 5s}, {match: GET /tips, body: "[]"}]}]
services: {app: {inbound: front, work: 10ms}}
load: [{to: app, route: /item, rate: 20/s}, {to: app, route: /tips, rate: 20/s}]
faults: [{at: 5s, service: app, down: true}]
expect:
  - {to: 4s, degraded: 0%%}
  - {from: 5s, to: 9s, success: 100%%, degraded: at least 100%%}
  - {from: 11s, client: /item, success: at most 0%%}
  - {client: /tips, success: 100%%}`)
}

func TestACallPassesTheProxiesOfBothSidesAndTheNetworkOnce(t *testing.T) {
	const text = `
duration: 6s
network: {delay: 5ms}
inbound: {front: {timeout: 200ms}}
outbound: {side: {}}
proxy: [{inbound: front}, {outbound: side}]
services: {web: {replicas: 2, calls: [{to: app, outbound: side}]}, app: {replicas: 2, inbound: front, work: {median: 10ms, p99: 10ms}}}
load: [{to: web, rate: 50/s}]
faults: [{at: 1s, service: app, replica: 1, down: true}, {at: 4s, service: app, hung: true}]
expect: [{to: 900ms, p99: 29ms to 31ms}, {to: 3900ms, success: 100%%}, {from: 4s, success: at most 0%%}]`
	r := run(t, text)
	if got := r.Causes[0]; got.Service != "app" || got.Cause == "error" {
		t.Errorf("the causes are %+v", r.Causes)
	}
	if again := run(t, text); !reflect.DeepEqual(r, again) {
		t.Error("one seed gave two results")
	}
}

func TestTheLeastLoadedReplicaIsSparedASlowOne(t *testing.T) {
	run(t, `
duration: 20s
services: {web: {calls: [{to: app}]}, app: {replicas: 2, workers: 4, work: 10ms}}
load: [{to: web, rate: 100/s, patience: 500ms}]
faults: [{service: app, replica: 1, slow: 20}]
expect: [{from: 5s, success: 49%% to 51%%}]
variants:
  - {name: call, services: {web: {calls: [{to: app, balance: least_loaded}]}}, expect: [{success: 99.9%%}]}
  - {name: load, load: [{to: app, rate: 100/s, patience: 500ms, balance: least_loaded}], expect: [{success: 99.9%%}]}`)
}

func TestProxiesAndBalancersUseTheReplicasThatAnAutoscalerAdds(t *testing.T) {
	for _, way := range []string{"outbound: app", "balance: least_loaded"} {
		run(t, `
duration: 60s
outbound: {app: {}}
proxy: [{outbound: app, health: {path: /healthz, period: 1s}}]
services:
  web: {restart: 1s, calls: [{to: app, %s}]}
  app: {workers: 2, queue: 10, work: 50ms, autoscale: {max: 6, delay: 2s}}
load: [{to: web, rate: 100/s, even: true, patience: 1s}]
faults: [{at: 30s, for: 1s, service: web, down: true}]
expect: [{to: 5s, success: at most 50%%}, {from: 25s, to: 29s, success: 100%%}, {from: 40s, success: 100%%}]`, way)
	}
}

func TestAWrongProxyOrBalanceIsRefused(t *testing.T) {
	for text, want := range map[string]string{
		"load: [{to: s, burst: 1}]\nproxy: [{outbound: h}]":                                    `proxy[0].outbound: outbound has no "h"`,
		"load: [{to: s, burst: 1}]\nproxy: [{outbound: g, health: healthz}]":                   "is not a path",
		"load: [{to: s, burst: 1}]\nproxy: [{outbound: g, listen: 8080}]":                      "proxy[0].listen: the key is not known",
		"load: [{to: s, burst: 1}]\nproxy: [{retry_keyed: true}]":                              "proxy[0]: no call would pass it",
		"load: [{to: s, burst: 1, balance: random}]":                                           "least_loaded",
		"load: [{to: s, burst: 1, outbound: g, balance: round_robin}]\nproxy: [{outbound: g}]": "a proxy chooses",
		"load: [{to: s, burst: 1, outbound: g, instances: 10000}]\nproxy: [{outbound: g}]":     "upstreams between them",
	} {
		_, err := scenario.Parse("test", []byte("duration: 1s\noutbound: {g: {}}\nservices: {s: {replicas: 20}}\n"+text), nil)
		if err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v, want %q", text, err, want)
		}
	}
}

func TestAProxysBreakerIsToldFromThatOfTheServiceBehindIt(t *testing.T) {
	r := run(t, `
duration: 5s
inbound: {front: {}}
outbound: {g: {}}
proxy: [{inbound: front, outbound: g}]
services: {web: {inbound: front, calls: [{to: db, outbound: g}]}, db: {}}
load: [{to: web, rate: 50/s}]
faults: [{service: web, down: true}]`)
	if before, beside := r.Breakers["proxy of web/g"], r.Breakers["web/g"]; before.Opened == 0 || beside.Opened > 0 || len(beside.Timeline) != 5 {
		t.Errorf("got %+v", r.Breakers)
	}
}
