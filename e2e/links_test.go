package e2e

import (
	"os/exec"
	"strings"
	"testing"
)

func TestTheStacksHTTPAndSQLLinkNoThirdPartyCode(t *testing.T) {
	list := exec.Command("go", "list", "-C", "..", "-deps", "-f", "{{with .Module}}{{.Path}}{{end}}",
		"./inbound", "./outbound", "./seawallhttp", "./seawallsql", "./consumer", "./fallback", "./examples/checkout")
	for linked := range strings.FieldsSeq(string(must(list.Output()))) {
		if linked != module {
			t.Errorf("they link %s", linked)
		}
	}
}

func TestTheSimulatorLinksNoStoreAndNoMetrics(t *testing.T) {
	packages, err := exec.Command("go", "list", "-C", "..", "-deps", "./sim").Output()
	if err != nil {
		t.Fatal(err)
	}
	for _, heavy := range []string{"valkey", "bbolt", "pgx", "prometheus", "opentelemetry"} {
		if strings.Contains(string(packages), heavy) {
			t.Errorf("package sim links %s", heavy)
		}
	}
}
