package chain_test

import (
	"cmp"
	"encoding/binary"
	"encoding/json"
	"flag"
	"io"
	"math"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"go.opentelemetry.io/otel/exporters/otlp/otlptrace/otlptracehttp"
	sdktrace "go.opentelemetry.io/otel/sdk/trace"
	"go.opentelemetry.io/otel/sdk/trace/tracetest"
)

var (
	full = flag.Bool("full", false, "load the chains until they are full, which takes five minutes")
	keep = flag.String("keep", "", "a folder in which to keep the recordings and the scenarios")
)

// learned is the part of the output of seawall learn --json that these tests look at.
type learned struct {
	Rate     float64
	Traces   int
	Capacity *struct {
		Rate    float64
		Service string
	}
	Scenario struct {
		Services map[string]struct{ Calls []struct{ To string } }
	}
}

func TestCapacityIsLearnedAtHalfOfIt(t *testing.T) {
	if !*full {
		t.Skip("make chain runs this")
	}
	for limit, d := range map[string]design{
		"postgresql": {pool: 5, inventory: 60 * time.Millisecond, query: 18 * time.Millisecond},
		"inventory":  {pool: 3, inventory: 55 * time.Millisecond, query: 10 * time.Millisecond},
	} {
		t.Run(limit, func(t *testing.T) {
			t.Parallel()
			unheard := d.start(t, func(string) sdktrace.SpanExporter { return tracetest.NewNoopExporter() })
			capacity := unheard.saturate(t, 20*time.Second)

			base := filepath.Join(cmp.Or(*keep, t.TempDir()), limit)
			collector := collectInto(t, base+".pb")
			recorded := d.start(t, func(string) sdktrace.SpanExporter {
				return must(otlptracehttp.New(t.Context(), otlptracehttp.WithEndpointURL(collector+"/v1/traces")))
			})
			recorded.offer(t, 2000, capacity/2)
			recorded.stop(t)

			latencies := unheard.offer(t, 8000, 0.85*capacity)
			slices.Sort(latencies)
			median := latencies[len(latencies)/2].Seconds() * 1000
			t.Logf("real: full at %.1f a second, and a median of %.0fms at 85%% of that", capacity, median)

			var got learned
			run(t, &got, "learn", base+".pb", "--json", "--out", base+".yaml")
			if got.Capacity == nil {
				t.Fatal("no capacity was learned")
			}
			var simulated struct {
				Latency struct{ P50 float64 } `json:"latency_ms"`
			}
			run(t, &simulated, "sim", base+".yaml", "--json", "--scale", strconv.FormatFloat(0.85*capacity/got.Rate, 'f', 4, 64))
			t.Logf("learned: %s is full at %.1f a second, and the median is %.0fms", got.Capacity.Service, got.Capacity.Rate, simulated.Latency.P50)
			if got.Capacity.Service != limit || math.Abs(got.Capacity.Rate/capacity-1) > 0.2 || math.Abs(simulated.Latency.P50/median-1) > 0.3 {
				t.Errorf("want %s as the limit, its capacity within 20%%, and the median within 30%%", limit)
			}
		})
	}
}

// saturate returns the requests a second that the chain completes while there is always a queue.
func (c *chain) saturate(t *testing.T, length time.Duration) float64 {
	const users, warmUp = 32, 2 * time.Second
	var all sync.WaitGroup
	var completed atomic.Int64
	began := time.Now().Add(warmUp)
	for range users {
		all.Go(func() {
			for c.request(t); time.Since(began) < length && !t.Failed(); c.request(t) {
				if time.Since(began) > 0 {
					completed.Add(1)
				}
			}
		})
	}
	all.Wait()
	return float64(completed.Load()) / length.Seconds()
}

// collectInto stores what an exporter sends as the collector's file exporter does, and returns its URL.
func collectInto(t *testing.T, path string) string {
	file := must(os.Create(path))
	t.Cleanup(func() { file.Close() })
	server := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) {
		body := must(io.ReadAll(r.Body))
		must(file.Write(append(binary.BigEndian.AppendUint32(nil, uint32(len(body))), body...)))
	}))
	t.Cleanup(server.Close)
	return server.URL
}

func run[T any](t *testing.T, result *T, args ...string) {
	t.Helper()
	var summary strings.Builder
	cmd := exec.Command(command, args...)
	cmd.Stderr = &summary
	out, err := cmd.Output()
	if err == nil {
		err = json.Unmarshal(out, result)
	}
	if err != nil {
		t.Fatalf("seawall %s: %v\n%s", args[0], err, &summary)
	}
}
