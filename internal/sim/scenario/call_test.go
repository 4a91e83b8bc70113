package scenario_test

import (
	"io"
	"maps"
	"math"
	"reflect"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/seawall-go/seawall/internal/config/document"
	"github.com/seawall-go/seawall/internal/sim/scenario"
)

func withWeb(keys string) []byte {
	return []byte("duration: 100s\nload: [{to: web, rate: 100/s}]\nservices: {a: {}, b: {}, web: {" + keys + "}}\n")
}

func TestAWrongDescriptionOfAServiceNamesItsKey(t *testing.T) {
	for keys, want := range map[string]string{
		"calls: [{to: a, chance: 130%}]":                                                               "calls[0].chance: ",
		"calls: [{to: a, times: 0}]":                                                                   "calls[0].times: zero would not mean none",
		"calls: [{together: [{to: a, cache: {keys: 1, ttl: 0s}}]}]":                                    "cache.ttl: zero would not mean none",
		"calls: [{to: a, times: 1001}]":                                                                "calls[0].times: it is out of range",
		"calls: [{to: a, times: {mean: -1}}]":                                                          "calls[0].times: it is out of range",
		"calls: [{to: a, times: {constant: 2, mean: 2}}]":                                              "not both",
		"calls: [{together: []}]":                                                                      "calls[0].together: it has no calls",
		"calls: [{to: a, together: [{to: b}]}]":                                                        "calls[0].together: it takes no other key",
		"calls: [{together: [{together: [{to: a}]}]}]":                                                 "calls[0].together[0].together: the key is not known",
		"calls: [{together: [{to: a}, {to: c}]}]":                                                      "calls[0].together[1].to: there is no service",
		"calls: [{together: [{to: web}]}]":                                                             "calls[0].together[0].to: the calls go round",
		"calls: [{to: a, pool: 2}, {to: a, pool: 3}]":                                                  "calls[1].pool: all calls to a share one pool",
		"calls: [{to: a, async: true, optional: true}]":                                                "calls[0].async: nobody waits",
		"calls: [{to: a, cache: true}]":                                                                "calls[0].cache: say how many",
		"calls: [{to: a, cache: {keys: 9, skew: -1}}]":                                                 "calls[0].cache.skew: -1 is out of range",
		"replicas: 30, calls: [{to: a, cache: {keys: 1000000}}]":                                       "caches have 30000000 keys",
		"calls: [{together: [" + strings.Repeat("{to: a, times: 1000, cache: {keys: 1}},", 21) + "]}]": "the services would get about 2.1e+08 requests",
		"autoscale: {max: 10000}, calls: [{together: [" + strings.Repeat("{to: a},", 11) + "]}]":       "calls and checked targets",
		"cores: 4":                             "cores: no request takes CPU time",
		"cores: -1, cpu: 1ms":                  "cores: -1 is out of range",
		"errors: 2":                            "web.errors: ",
		"routes: [{match: /, errors: 2}]":      "routes[0].errors: ",
		"routes: [{match: /, cpu: {p99: 1s}}]": "routes[0].cpu: a median and a p99",
		"assumed: [workers, size]":             `assumed[1]: "size" is not known`,
		"restart: 1ms":                         "restart: 1ms is out of range",
		"crash_above: 5":                       "crash_above: say how long",
		"autoscale: true":                      "autoscale.max: give the most replicas",
		"replicas: 5, autoscale: {max: 4}":     "no fewer than the 5",
		"autoscale: {max: 4, target: 150%}":    "autoscale.target: ",
	} {
		if _, err := scenario.Parse("s", withWeb(keys), nil); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v, want %s", keys, err, want)
		}
	}
}

const everyKey = `replicas: 2, cores: 0.5, cpu: 1ms, errors: 1%, restart: 9s, crash_above: 50, autoscale: {max: 3},
  routes: [{match: /x, cpu: 0s, errors: 0%, calls: [{to: a, chance: 0%}]}],
  calls: [{to: a, chance: 50%, times: 4, async: true}, {together: [{to: a, times: {mean: 1.5}, pool: 2}, {to: b, cache: {keys: 100, ttl: 6s}}]}]`

func TestNeedsCountChanceRepeatsAndMisses(t *testing.T) {
	runs, err := scenario.Parse("s", withWeb(everyKey), nil)
	if err != nil {
		t.Fatal(err)
	}
	// Each replica looks a key up every 2s, so it keeps it for 6s of every 8.
	got, want := runs[0].Needs(scenario.Call{To: "web"}), map[string]float64{"web": 1, "a": 3.5, "b": 0.25}
	if !maps.EqualFunc(got, want, func(a, b float64) bool { return math.Abs(a-b) < 1e-9 }) {
		t.Errorf("got %v, want %v", got, want)
	}
}

func TestAServiceReadsTheSameOnceItIsWritten(t *testing.T) {
	first, err := scenario.Parse("s", withWeb(everyKey), nil)
	if err != nil {
		t.Fatal(err)
	}
	text, _ := document.Marshal(first[0])
	if again, err := scenario.Parse("s", text, nil); err != nil || !reflect.DeepEqual(again[0].Services, first[0].Services) {
		t.Errorf("%v in\n%s", err, text)
	}
}

func TestScalingMultipliesEveryShapeOfLoad(t *testing.T) {
	open := func(name string) (io.ReadCloser, string, error) {
		return io.NopCloser(strings.NewReader("0\n1\n2\n8")), name, nil
	}
	runs, err := scenario.Parse("s", []byte(`
duration: 10s
services: {s: {}}
load: [{to: s, rate: 3/s, ramp_to: 10/s}, {to: s, burst: 10}, {to: s, users: 1}, {to: s, trace: t.csv}]`), open)
	if err != nil {
		t.Fatal(err)
	}
	const ms = time.Millisecond
	for factor, want := range map[float64]struct {
		burst, users int
		trace        []time.Duration
	}{
		0.5: {5, 1, []time.Duration{0, 2000 * ms}},
		2:   {20, 2, []time.Duration{0, 500 * ms, 1000 * ms, 1500 * ms, 2000 * ms, 5000 * ms, 8000 * ms, 8000 * ms}},
	} {
		s, err := runs[0].Scaled(factor)
		if err != nil {
			t.Fatal(err)
		}
		l := s.Load
		if scenario.PerSecond(l[0].Rate) != 3*factor || scenario.PerSecond(l[0].RampTo) != 10*factor ||
			l[1].Burst != want.burst || l[2].Users != want.users || !slices.Equal(l[3].Recorded(), want.trace) {
			t.Errorf("times %v: got %+v", factor, l)
		}
	}
}
