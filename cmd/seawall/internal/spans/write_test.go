package spans

import (
	"bytes"
	"fmt"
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

func simulateShop(t testing.TB, encoding Encoding) (*scenario.Scenario, result.Run, []byte) {
	t.Helper()
	path := filepath.Join(t.TempDir(), "system.yaml")
	if err := os.WriteFile(path, []byte(shop), 0o600); err != nil {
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
	s, traced, file := simulateShop(t, JSONLines)
	plain, err := virtualnet.Run(t.Context(), s, 1, func(time.Duration) {})
	if err != nil || !reflect.DeepEqual(traced, plain) {
		t.Errorf("the results differ; the error is %v", err)
	}
	if _, _, again := simulateShop(t, JSONLines); len(file) == 0 || !bytes.Equal(file, again) {
		t.Error("the same seed wrote another file")
	}
}

func TestASimulatedRunReadsBackAsItsCalls(t *testing.T) {
	_, _, lines := simulateShop(t, JSONLines)
	_, _, protobuf := simulateShop(t, Protobuf)
	traces, notes := read(t, string(lines))
	if others, _ := read(t, string(protobuf)); !reflect.DeepEqual(traces, others) || len(notes) > 0 {
		t.Errorf("the encodings differ, or the traces are untidy: %q", notes)
	}
	counts, replicas := map[string]int{}, map[int]bool{}
	for _, trace := range traces {
		replicas[trace.Root.Replica] = true
		trace.Root.Walk(func(s *Span) {
			counts[fmt.Sprint(s.Service, " ", s.Kind, " ", s.Name)]++
			if s.Kind != Client {
				return
			}
			counts[fmt.Sprint(s.Status, " after ", s.Resends)]++
			if s.Status == TimedOut && s.Duration() != 60*time.Millisecond {
				t.Errorf("an attempt timed out after %v", s.Duration())
			}
			if len(s.Children) != 1 || s.Children[0].Start-s.Start > 5*time.Millisecond {
				t.Errorf("a server's span does not start as its request arrives: %+v", s)
			}
		})
	}
	requests, sent := counts["web server POST /orders/{id}"], counts["web producer mailer"]
	if requests != len(traces) || requests < 350 || len(replicas) != 2 || sent < 300 || counts["mailer consumer mailer"] != sent ||
		counts["db server GET /"] != counts["web client GET /"] ||
		counts["ok after 0"]+counts["failed after 0"]+counts["timed out after 0"] != requests ||
		counts["failed after 0"] == 0 || counts["timed out after 0"] == 0 || counts["ok after 1"] == 0 {
		t.Errorf("%d traces from the replicas %v have %v", len(traces), replicas, counts)
	}
}
