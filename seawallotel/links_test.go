package seawallotel_test

import (
	"os/exec"
	"strings"
	"testing"
)

func TestOnlyProgramsThatAskForTelemetryLinkIt(t *testing.T) {
	list := exec.Command("go", "list", "-C", "..", "-deps", "./policy", "./admin", "./inbound", "./outbound", "./seawallhttp")
	for linked := range strings.FieldsSeq(string(must(list.Output()))) {
		if strings.Contains(linked, "opentelemetry") || strings.Contains(linked, "prometheus") {
			t.Errorf("they link %s", linked)
		}
	}
}
