package spans

import (
	"bytes"
	"os"
	"path/filepath"
	"reflect"
	"testing"
	"time"

	"github.com/seawall-go/seawall/internal/sim/result"
	"github.com/seawall-go/seawall/internal/sim/scenario"
	"github.com/seawall-go/seawall/internal/sim/virtualnet"
)

const shop = `
duration: 10s
outbound:
  db: {timeout: {attempt: 60ms}, retry: {attempts: 2}}
services:
  web:
    replicas: 2
    work: 2ms
    routes:
      - {match: "POST /orders/{id}", work: 2ms, calls: [{to: db, outbound: db}, {to: mailer, async: true}]}
  db: {workers: 2, work: {mean: 20ms}, errors: 5%}
  mailer: {work: 5ms}
load: [{to: web, route: POST /orders/17, rate: 40/s}]
`

func simulate(t testing.TB, text string, encoding Encoding) (*scenario.Scenario, result.Run, []byte) {
	t.Helper()
	path := filepath.Join(t.TempDir(), "system.yaml")
	if err := os.WriteFile(path, []byte(text), 0o600); err != nil {
		t.Fatal(err)
	}
	scenarios, err := scenario.Read(path)
	if err != nil {
		t.Fatal(err)
	}
	var file bytes.Buffer
	run, err := Simulate(t.Context(), scenarios[0], 1, &file, encoding)
	if err != nil {
		t.Fatal(err)
	}
	return scenarios[0], run, file.Bytes()
}

func TestTracingARunChangesNoResult(t *testing.T) {
	s, traced, file := simulate(t, shop, JSONLines)
	plain, err := virtualnet.Run(t.Context(), s, 1, func(time.Duration) {})
	if err != nil || !reflect.DeepEqual(traced, plain) {
		t.Errorf("the results differ; the error is %v", err)
	}
	if _, _, again := simulate(t, shop, JSONLines); len(file) == 0 || !bytes.Equal(file, again) {
		t.Error("the same seed wrote another file")
	}
}
