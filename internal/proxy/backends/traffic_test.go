package backends

import (
	"context"
	"fmt"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promhttp"
	"go.opentelemetry.io/otel/attribute"
	exporter "go.opentelemetry.io/otel/exporters/prometheus"
	api "go.opentelemetry.io/otel/metric"
	"go.opentelemetry.io/otel/sdk/metric"

	"github.com/seawall-go/seawall"
	"github.com/seawall-go/seawall/inbound"
	"github.com/seawall-go/seawall/internal/proxy/telemetry"
	"github.com/seawall-go/seawall/seawallotel"
)

// gather returns the sum of a metric's counters, and the number of values of one of its labels.
func gather(t *testing.T, c *collector, name, label string) (sum float64, values int) {
	registry := prometheus.NewRegistry()
	registry.MustRegister(c)
	families, err := registry.Gather()
	if err != nil {
		t.Fatal(err)
	}
	seen := map[string]bool{}
	for _, family := range families {
		for _, m := range family.GetMetric() {
			for _, pair := range m.GetLabel() {
				if family.GetName() == name && pair.GetName() == label {
					seen[pair.GetValue()], sum = true, sum+m.GetCounter().GetValue()
				}
			}
		}
	}
	return sum, len(seen)
}

func TestLabelsAreBoundedAndNoRequestIsLost(t *testing.T) {
	c := newCollector(func() telemetry.Figures {
		return telemetry.Figures{Listeners: []telemetry.ListenerFigures{{Address: "a"}}}
	})
	const sent = 3 * mostUpstreams
	for i := range sent {
		name := fmt.Sprint(strings.Repeat("x", i%2*longestLabel), i)
		q := telemetry.Request{Listener: "a", Route: name, Last: telemetry.Attempt{Upstream: name}}
		c.CountRequest(&q)
		c.CountAttempt(&q)
	}
	if sum, routes := gather(t, c, "seawall_proxy_requests_total", "route"); sum != sent || routes != mostRoutes {
		t.Errorf("%v requests are counted under %d routes", sum, routes)
	}
	// That scrape has shown the upstreams, none of which is in force, for the last time.
	c.CountAttempt(&telemetry.Request{Listener: "a", Last: telemetry.Attempt{Upstream: "new"}})
	if sum, upstreams := gather(t, c, "seawall_proxy_attempts_total", "upstream"); sum != sent-(mostUpstreams-1)+1 || upstreams != 2 {
		t.Errorf("%v attempts are left under %d upstreams", sum, upstreams)
	}
}

// scrapeTimes returns the lines of histograms, once serve's policy has had requests of many durations.
func scrapeTimes(t *testing.T, serve func(*inbound.Gate) http.Handler) (lines []string) {
	synctest.Test(t, func(t *testing.T) {
		gate, _ := inbound.New(inbound.Config{Name: "api", Timeout: 2 * time.Hour, Routes: []inbound.Route{{Match: "/a", Priority: seawall.High}}})
		h := serve(gate)
		for i, d := range []time.Duration{0, time.Millisecond, time.Millisecond + time.Microsecond, time.Second, time.Minute, time.Hour} {
			_ = gate.Serve(t.Context(), inbound.Request{Route: []string{"", "/a"}[i%2]}, func(context.Context) error { time.Sleep(d); return nil })
		}
		scrape := httptest.NewRecorder()
		h.ServeHTTP(scrape, httptest.NewRequest(http.MethodGet, "/", nil))
		for line := range strings.Lines(scrape.Body.String()) {
			if strings.Contains(line, "seawall_inbound_duration") {
				lines = append(lines, line)
			}
		}
	})
	return lines
}

func TestTheProxysHistogramsReadAsThoseOfTheSDK(t *testing.T) {
	got := scrapeTimes(t, func(gate *inbound.Gate) http.Handler {
		h, _, _ := Metrics([]interface{ Observe(seawall.Observer) }{gate}, func() telemetry.Figures { return telemetry.Figures{} })
		return h
	})
	want := scrapeTimes(t, func(gate *inbound.Gate) http.Handler {
		registry := prometheus.NewRegistry()
		reader, _ := exporter.New(exporter.WithRegisterer(registry), exporter.WithoutScopeInfo())
		_ = seawallotel.Watch(metric.NewMeterProvider(metric.WithReader(reader)), gate)
		return promhttp.HandlerFor(registry, promhttp.HandlerOpts{})
	})
	if !slices.Equal(got, want) || len(want) < 2*len(buckets) {
		t.Errorf("got\n%s\nwant\n%s", got, want)
	}
}

func TestCountingAllocatesNothing(t *testing.T) {
	c, q := newCollector(nil), &telemetry.Request{Listener: "a", Route: "/"}
	h, labels := new(instrument), []api.RecordOption{api.WithAttributeSet(attribute.NewSet(attribute.String("policy", "api")))}
	if n := testing.AllocsPerRun(100, func() { c.CountRequest(q); c.CountAttempt(q); h.Record(t.Context(), 1, labels...) }); n != 0 {
		t.Errorf("%v allocations", n)
	}
}
