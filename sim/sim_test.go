package sim_test

import (
	"context"
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/seawall-go/seawall/sim"
)

func TestAReportHasTheFiguresOfEachRun(t *testing.T) {
	path := filepath.Join(t.TempDir(), "s.yaml")
	if err := os.WriteFile(path, []byte(`
duration: 20s
services: {s: {work: 1ms}}
load: [{to: s, rate: 10/s, even: true, patience: 1ms1us}]
faults: [{at: 2s, for: 2s, service: s, errors: 100%}]
variants: [{name: hung, faults: [{at: 2s, service: s, hung: true}], expect: [{success: 50%}]}]`), 0o600); err != nil {
		t.Fatal(err)
	}
	r, err := sim.RunFile(t.Context(), path, sim.Options{})
	if err != nil {
		t.Fatal(err)
	}
	base := sim.Result{Name: "base", Offered: 200, Succeeded: 180, Failed: 20, P50: time.Millisecond, P99: time.Millisecond, Amplification: 1, Recovered: true}
	hung := sim.Result{Name: "hung", Offered: 200, Succeeded: 20, TimedOut: 180, P50: time.Millisecond, P99: time.Millisecond, Amplification: 1}
	if r.Result != base || len(r.Variants) != 1 || r.Variants[0] != hung {
		t.Errorf("got %+v and %+v, want %+v and %+v", r.Result, r.Variants, base, hung)
	}
	if r.Passed || !strings.Contains(r.String(), "FAILED hung: success: got 10%") {
		t.Errorf("passed is %v after:\n%v", r.Passed, r)
	}
	if data, err := json.Marshal(r); err != nil || !strings.Contains(string(data), `"timeline":[{"second":0,"offered":10,`) {
		t.Errorf("got %s, %v", data, err)
	}
}

func TestTextCanNameNoFile(t *testing.T) {
	for _, text := range []string{
		`{duration: 1s, policy: sim.go, services: {s: {}}, load: [{to: s, rate: 1/s}]}`,
		`{duration: 1s, services: {s: {}}, load: [{to: s, trace: sim.go}]}`,
		`{duration: 1s, services: {s: {}}, load: [{to: s, rate: 1/s}], variants: [{name: v, policy: sim.go}]}`,
	} {
		if _, err := sim.Run(t.Context(), text, sim.Options{}); err == nil || !strings.Contains(err.Error(), "can read no other file") {
			t.Errorf("%s: got %v", text, err)
		}
	}
}

func ExampleRun() {
	report, err := sim.Run(context.Background(), `
duration: 30s
outbound:
  db: {timeout: {attempt: 200ms}}
services:
  db: {workers: 4, work: 10ms}
load:
  - {to: db, rate: 100/s, even: true, outbound: db}
faults:
  - {at: 5s, for: 3s, service: db, hung: true}
expect:
  - {amplification: 1.1, recover: 15s}
`, sim.Options{})
	if err != nil {
		fmt.Println(err)
		return
	}
	fmt.Println(report.Offered, report.Recovered, report.Passed)
	// Output: 3000 true true
}
