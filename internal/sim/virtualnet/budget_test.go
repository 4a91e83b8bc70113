package virtualnet

import (
	"strings"
	"testing"
	"time"

	"github.com/seawall-go/seawall/internal/sim/result"
	"github.com/seawall-go/seawall/internal/sim/scenario"
)

func TestARunStopsOnceItIsPastItsBudget(t *testing.T) {
	for rest, want := range map[string]string{
		"services: {s: {work: 1ms}}":                              "",
		"services: {s: {}}, faults: [{service: s, errors: 100%}]": "hundreds of times the work",
		"services: {s: {work: 1h}}":                               "more than 100 requests and calls are under way",
		"services: {s: {work: 1h, workers: 1}}":                   "more than 200 requests are queued",
	} {
		scenarios, err := scenario.Parse("s", []byte(`{duration: 3s, load: [{to: s, rate: 100/s, patience: 10ms, outbound: c}],
  outbound: {c: {retry: {attempts: 1000, base: 1ns, cap: 1ns, budget: off}, breaker: off}}, `+rest+"}"), nil)
		if err != nil {
			t.Fatal(err)
		}
		_, err = runWithin(t.Context(), budget{events: 10_000, running: 100, open: 200}, scenarios[0], 1, nil, func(time.Duration, func() result.Run) bool { return true })
		if (err == nil) != (want == "") || err != nil && !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v, want %q", rest, err, want)
		}
	}
}
