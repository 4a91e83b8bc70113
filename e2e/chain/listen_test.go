package chain_test

import (
	"bufio"
	"encoding/json"
	"io"
	"os"
	"os/exec"
	"regexp"
	"strings"
	"testing"
	"time"

	"go.opentelemetry.io/otel/exporters/otlp/otlptrace/otlptracegrpc"
	"go.opentelemetry.io/otel/exporters/otlp/otlptrace/otlptracehttp"
	sdktrace "go.opentelemetry.io/otel/sdk/trace"
)

func TestTheSDKsExportersSendTheirSystemToLearn(t *testing.T) {
	var out strings.Builder
	learn := exec.CommandContext(t.Context(), command, "learn", "--listen", "0", "--for", "10m", "--json")
	learn.Stdout = &out
	messages := bufio.NewReader(must(learn.StderrPipe()))
	if err := learn.Start(); err != nil {
		t.Fatal(err)
	}
	address := regexp.MustCompile(`127\.0\.0\.1:\d+`).FindString(must(messages.ReadString('\n')))

	c := design{pool: 3, inventory: 10 * time.Millisecond, query: 5 * time.Millisecond}.start(t, func(service string) sdktrace.SpanExporter {
		if service == "orders" {
			return must(otlptracegrpc.New(t.Context(), otlptracegrpc.WithEndpointURL("http://"+address), otlptracegrpc.WithCompressor("gzip")))
		}
		return must(otlptracehttp.New(t.Context(), otlptracehttp.WithEndpointURL("http://"+address+"/v1/traces")))
	})
	const requests = 60
	c.offer(t, requests, 60)
	c.stop(t)

	if err := learn.Process.Signal(os.Interrupt); err != nil {
		t.Fatal(err)
	}
	summary := string(must(io.ReadAll(messages)))
	var got learned
	if err := learn.Wait(); err != nil || json.Unmarshal([]byte(out.String()), &got) != nil {
		t.Fatalf("%v\n%s", err, summary)
	}
	if got.Traces != requests || len(got.Scenario.Services) != 4 {
		t.Errorf("it learned %d services from %d traces", len(got.Scenario.Services), got.Traces)
	}
	for service, want := range map[string]string{"gateway": "orders", "orders": "inventory postgresql", "inventory": "", "postgresql": ""} {
		var calls []string
		for _, call := range got.Scenario.Services[service].Calls {
			calls = append(calls, call.To)
		}
		if _, found := got.Scenario.Services[service]; !found || strings.Join(calls, " ") != want {
			t.Errorf("%s calls %q, want %q", service, calls, want)
		}
	}
	if leak := regexp.MustCompile(personal + `|WHERE|/\d{6}|127\.0\.0\.1`).FindString(out.String() + summary); leak != "" {
		t.Errorf("%q has left the spans", leak)
	}
}
