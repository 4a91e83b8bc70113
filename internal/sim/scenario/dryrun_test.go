package scenario_test

import (
	"io"
	"strings"
	"testing"

	"github.com/seawall-go/seawall/internal/sim/scenario"
)

func TestAPolicyFilesDryRunHoldsUnlessTheScenarioEndsIt(t *testing.T) {
	open := func(name string) (io.ReadCloser, string, error) {
		return io.NopCloser(strings.NewReader("dry_run: true\ninbound: {api: {}}\noutbound: {web: {}}\n")), name, nil
	}
	const text = "duration: 10s\npolicy: p.yaml\noutbound: {web: {dry_run: false}}\nservices: {web: {inbound: api}}\nload: [{to: web, rate: 10/s, outbound: web}]\n"
	all, err := scenario.Parse("s.yaml", []byte(text), open)
	if err != nil {
		t.Fatal(err)
	}
	if s := all[0].Resolved(); !s.Inbound["api"].DryRun || s.Outbound["web"].DryRun {
		t.Errorf("the gate's dry run is %v, and the guard's %v", s.Inbound["api"].DryRun, s.Outbound["web"].DryRun)
	}
}
