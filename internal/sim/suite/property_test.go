package suite_test

import (
	"encoding/json"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/seawall-go/seawall/internal/sim/table"
)

func TestAnyMixOfFeaturesRepeatsItselfAndAccountsForEveryRequest(t *testing.T) {
	rapid.Check(t, func(rt *rapid.T) {
		one := func(choices ...string) string { return rapid.SampledFrom(choices).Draw(rt, "choice") }
		service := func() string {
			return one("", "inbound: gate,") + one("", "stop_when_left: true,") + one("", "replicas: 2,") +
				one("", "workers: 1,", "workers: 2, queue: 0,") + one("work: 1ns,", "work: 30ms,", "work: {mean: 200ms},") +
				one("", "", "cpu: {mean: 40ms},", "cpu: 1ns, cores: 0.001,") + one("", "", "errors: 20%,") +
				one("", "", "restart: 300ms,", "restart: 10ms, crash_above: 2,") + one("", "", "autoscale: {max: 3, target: 1%, delay: 1s},")
		}
		guard := func() string {
			return one("", "outbound: guard,", "outbound: guard, verb: once,", "outbound: guard, verb: hedge,")
		}
		repeats := func() string {
			return one("", "", "chance: 50%,", "times: 2,", "times: {mean: 1.5},") + one("", "", "pool: 1,")
		}
		proxy, balance := one("", "", "inbound: gate", "outbound: guard", "inbound: gate, outbound: guard", "inbound: gate}, {outbound: guard"), ""
		if proxy == "" {
			balance = one("", "balance: least_loaded,")
		} else {
			proxy = "{" + proxy + one("", ", retry_keyed: true", ", health: {path: /healthz, period: 1s}", ", fallbacks: [{match: GET /, last_good: 1s}]") + "}"
		}
		store, storeFault := one("", "", "store: {delay: {mean: 2ms}}"), ""
		if store != "" {
			storeFault = ", {store: true, flap: 500ms, " + one("down: true", "hung: true", "lost_replies: 50%") + "}"
		}
		keyed := func(guard string) string {
			if strings.Contains(guard, "once") {
				return guard
			}
			return guard + one("", "route: POST /pay, keyed: true,")
		}
		calls := "{" + keyed(guard()) + repeats() + balance + one("", "fallback: ads,") + one("", "cache: {keys: 3, ttl: 1s},", "cache: {keys: 9, skew: 1, coalesce: true},") + "to: db}, " +
			"{" + keyed(guard()) + repeats() + one("", "optional: true,", "async: true,", "async: {max_age: 1s},") + "to: ads}"
		text := strings.Join([]string{
			"duration: " + one("1ns", "1500ms", "3s", "7s"),
			"proxy: [" + proxy + "]", store,
			"network: " + one("{}", "{delay: {mean: 5ms}, loss: 10%}"),
			"inbound: {gate: " + one("{}", "{timeout: 100ms, shed: {limit: 1}}", "{rate_limit: {rate: 2/s, algorithm: leaky_bucket}}", "{idempotency: {}}", "{dry_run: true}") + "}",
			"outbound: {guard: " + one("{}", "{timeout: {attempt: 50ms}, retry: {hedge: {after: 10ms}}}", "{bulkhead: {limit: 1, max_wait: 1h}}", "{dry_run: true}") + "}",
			"services:",
			"  web: {" + service() + one("", "parallel: true,") + one("", "pool: 1,") +
				one("", "health: {service: db},", "dns: {service: ads},", "dns: {service: ads, reactive: true},", "config: {service: db, reactive: true},") +
				"calls: " + one("["+calls+"]", "[{together: ["+calls+"]}]") + "}",
			"  db: {" + service() + "}",
			"  ads: {" + service() + "}",
			"load: [{" + guard() + one("", "patience: 300ms,") + one("rate: 8/s", "burst: 6", "users: 2, think: 300ms") + ", to: web}]",
			"faults: [{" + one("", "for: 1s,", "flap: 200ms,") + one("slow: 50", "errors: 50%", "down: true", "hung: true", "lost_capacity: 100%", "lost_replies: 50%") +
				", service: " + one("web", "db", "ads") + "}" + storeFault + "]",
		}, "\n")
		var outputs [2]string
		for i := range outputs {
			r, err := simulate(t.Context(), text, 1)
			if err != nil {
				rt.Fatalf("%v in:\n%s", err, text)
			}
			data, err := json.Marshal(r)
			if err != nil || r.Unfinished < 0 || r.Offered != r.Succeeded+r.Refused+r.TimedOut+r.Failed+r.Unfinished || r.Degraded > r.Succeeded {
				rt.Fatalf("got %+v, %v from:\n%s", r.Counts, err, text)
			}
			if q := r.Queues["web/ads"]; q.Delivered+q.Dropped > q.Sent {
				rt.Fatalf("got %+v from:\n%s", q, text)
			}
			outputs[i] = string(data) + table.Report(r)
		}
		if outputs[0] != outputs[1] {
			rt.Fatalf("two runs differ of:\n%s", text)
		}
	})
}
