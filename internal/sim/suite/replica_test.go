//go:build !race

package suite_test

import (
	"slices"
	"testing"

	"github.com/seawall-go/seawall/internal/sim/result"
)

func TestSharedCoresDelayAsProcessorSharingSays(t *testing.T) {
	t.Parallel()
	// Unlike a queue's, the mean does not depend on how the times are spread.
	for service, want := range map[string]float64{
		"cpu: 5ms":                       5 / (1 - 0.5),
		"cpu: {mean: 5ms}":               5 / (1 - 0.5),
		"cpu: 5ms, work: 20ms":           5/(1-0.5) + 20,
		"cpu: 2500us, cores: 0.5":        5 / (1 - 0.5),
		"cpu: 20ms, cores: 4":            20 + erlangC(4, 2)*20/(4-2),
		"routes: [{match: /, cpu: 5ms}]": 5 / (1 - 0.5),
	} {
		r := run(t, `{duration: 300s, services: {s: {%s}}, load: [{to: s, rate: 100/s}]}`, service)
		near(t, "the mean latency with "+service, r.Latency.Mean, want, 0.04)
	}
}

func TestFaultsActOnTheCores(t *testing.T) {
	for fault, want := range map[string]float64{
		"errors: 0.0001%":    2000,
		"slow: 2":            2500,
		"lost_capacity: 50%": 2500,
		"hung: true":         3000,
		"down: true":         500,
	} {
		r := run(t, `{duration: 5s, services: {s: {cores: 2, cpu: 1s}}, load: [{to: s, burst: 4}], faults: [{at: 500ms, for: 1s, service: s, %s}]}`, fault)
		near(t, "the wait with "+fault, r.Wait.Mean, want, 0.001)
	}
}

func TestRefusalsTakeTheirShareOfTheCores(t *testing.T) {
	t.Parallel()
	// Successes x and refusals 1000-x fill the core: 10ms x + 0.5ms (1000-x) = 1s.
	for _, limit := range []string{"workers: 4, queue: 0", "inbound: g"} {
		r := run(t, `{duration: 10s, inbound: {g: {shed: {limit: 4, max_wait: 1ms}}}, services: {s: {cpu: 10ms, %s}}, load: [{to: s, rate: 1000/s}]}`, limit)
		near(t, "the successes a second with "+limit, float64(r.Succeeded)/10, 0.5/0.0095, 0.03)
	}
}

func TestAReplicaIsAwayForItsRestartAndReturnsFresh(t *testing.T) {
	r := run(t, `
duration: 12s
inbound: {g: {rate_limit: {rate: 1/h, burst: 20}}}
outbound: {c: {breaker: {cooldown: 1h, min_calls: 5}, retry: off}}
services:
  web: {restart: 3s, inbound: g, calls: [{to: db, cache: {keys: 1}}, {to: ads, outbound: c, optional: true}]}
  db: {}
  ads: {}
load: [{to: web, rate: 10/s, even: true}]
faults: [{at: 4s, for: 1s, service: web, down: true}, {for: 3s, service: ads, errors: 100%%}]
expect:
  - {to: 2s, succeeded: 20 to 20, degraded: at least 100%%}
  - {from: 2s, to: 8s, success: at most 0%%}
  - {from: 8100ms, succeeded: 19 to 20, degraded: 0%%}`)
	near(t, "the misses before", misses(r, 0, 8), 0, 0)
	near(t, "the misses after", misses(r, 8, 12), 1, 0)
	if states := r.Breakers["web/c"].Timeline; states[3] != "open" || states[10] != "closed" {
		t.Errorf("the breaker was %v", states)
	}
	if got, want := replicas(r, "web"), []int{1, 1, 1, 1, 0, 0, 0, 0, 1, 1, 1, 1}; !slices.Equal(got, want) {
		t.Errorf("the replicas were %v, want %v", got, want)
	}
}

func replicas(r *result.Report, service string) (up []int) {
	for _, second := range r.Services[service].Timeline {
		up = append(up, second.Replicas)
	}
	return up
}

func TestARestartFollowsEachSpellOfAFlappingFault(t *testing.T) {
	r := run(t, `{duration: 12s, services: {s: {restart: 1s}}, load: [{to: s, rate: 1/s}], faults: [{at: 1s, for: 5s, flap: 2s, service: s, down: true}]}`)
	if got, want := replicas(r, "s"), []int{1, 0, 0, 0, 1, 0, 0, 1, 1, 1, 1, 1}; !slices.Equal(got, want) {
		t.Errorf("the replicas were %v, want %v", got, want)
	}
}

func TestAReplicaCrashesOnTheRequestThatItCannotHold(t *testing.T) {
	const scenario = `
duration: 5s
services: {s: {workers: 4, work: 100ms, crash_above: 10, restart: 2s}}
load: [{name: burst, to: s, burst: %d}, {name: early, to: s, at: 1900ms, burst: 1}, {name: late, to: s, at: 2100ms, burst: 1}]`
	if r := run(t, scenario, 10); r.Succeeded != 12 || r.Services["s"].Crashes != 0 {
		t.Errorf("with room for all, got %+v", r.Counts)
	}
	if r := run(t, scenario, 11); r.Succeeded != 1 || r.Clients["late"].Succeeded != 1 || r.Services["s"].Crashes != 1 || r.Clients["burst"].Wait.Max > 1 {
		t.Errorf("with one too many, got %+v after %d crashes", r.Counts, r.Services["s"].Crashes)
	}
}

func TestAnAutoscalerSettlesWhereUtilisationMeetsItsTarget(t *testing.T) {
	t.Parallel()
	// A replica can serve 100 a second, so 280 a second at 50% need six.
	for _, capacity := range []string{"workers: 10, work: 100ms", "cores: 2, cpu: 20ms"} {
		r := run(t, `
duration: 180s
services: {s: {%s, autoscale: {min: 3, max: 10, target: 50%%, delay: 20s}}}
load: [{to: s, rate: 40/s, even: true}, {to: s, at: 30s, for: 60s, rate: 240/s, even: true}]
expect: [{success: 100%%}]`, capacity)
		up := replicas(r, "s")
		for second, want := range map[int]int{0: 3, 54: 3, 55: 6, 140: 6, 155: 3} {
			if up[second] != want {
				t.Errorf("%s: %d replicas in second %d, want %d", capacity, up[second], second, want)
			}
		}
	}
}

func TestASaturatedServiceGrowsByItsTargetAfterEachDelay(t *testing.T) {
	t.Parallel()
	r := run(t, `
duration: 60s
services:
  s: {workers: 1, queue: 5, work: 100ms, autoscale: {max: 7, target: 50%%, delay: 10s}, calls: [{to: db, cache: {keys: 1}}]}
  db: {}
load: [{to: s, rate: 200/s, even: true}]
expect: [{from: 50s, to: 59s, success: 34%% to 36%%}]`)
	if got, want := slices.Compact(replicas(r, "s")), []int{1, 2, 4, 7}; !slices.Equal(got, want) {
		t.Errorf("the replicas were %v, want %v", got, want)
	}
	near(t, "the misses of the new replicas", misses(r, 0, 60), 6, 0)
}

func TestTheBreakerOfAReplicaThatWasLetGoIsOutOfTheResults(t *testing.T) {
	// The second replica is let go at 60s, with calls under way that time out afterwards.
	r := run(t, `
duration: 75s
outbound: {c: {timeout: {attempt: 3s}, retry: off, breaker: {consecutive: 2, cooldown: 1s, probes: 1}}}
services: {web: {replicas: 2, autoscale: {min: 1, max: 2}, calls: [{to: db, outbound: c}]}, db: {}}
load: [{to: web, rate: 10/s, even: true}]
faults: [{at: 59s, for: 1s, service: db, lost_replies: 100%%}]`)
	if states := r.Breakers["web/c"].Timeline; r.Services["web"].Timeline[61].Replicas != 1 || states[74] != "closed" {
		t.Errorf("the breakers were %v", states[58:])
	}
}
