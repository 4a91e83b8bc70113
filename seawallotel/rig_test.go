package seawallotel_test

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"testing"
	"time"

	"go.opentelemetry.io/otel/attribute"
	"go.opentelemetry.io/otel/sdk/metric"
	"go.opentelemetry.io/otel/sdk/metric/metricdata"

	"github.com/seawall-go/seawall/seawallotel"
)

var errBoom = errors.New("boom")

func succeed(context.Context) error { return nil }
func fail(context.Context) error    { return errBoom }

func takes(d time.Duration) func(context.Context) error {
	return func(ctx context.Context) error {
		select {
		case <-time.After(d):
			return nil
		case <-ctx.Done():
			return ctx.Err()
		}
	}
}

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

// A rig is the real SDK, watching some policies.
type rig struct {
	t      *testing.T
	reader *metric.ManualReader
}

func watch(t *testing.T, policies ...seawallotel.Policy) rig {
	t.Helper()
	r := rig{t, metric.NewManualReader()}
	if err := seawallotel.Watch(metric.NewMeterProvider(metric.WithReader(r.reader)), policies...); err != nil {
		t.Fatal(err)
	}
	return r
}

// lines returns each series as "inbound.requests{outcome=success,policy=api} 1".
// A histogram's value is "COUNT in SUM".
func (r rig) lines() (lines []string) {
	r.t.Helper()
	var all metricdata.ResourceMetrics
	if err := r.reader.Collect(context.Background(), &all); err != nil {
		r.t.Fatal(err)
	}
	for _, m := range all.ScopeMetrics[0].Metrics {
		add := func(labels attribute.Set, value string) {
			lines = append(lines, fmt.Sprintf("%s{%s} %s", strings.TrimPrefix(m.Name, "seawall."), labels.Encoded(attribute.DefaultEncoder()), value))
		}
		var points []metricdata.DataPoint[float64]
		switch data := m.Data.(type) {
		case metricdata.Sum[float64]:
			points = data.DataPoints
		case metricdata.Gauge[float64]:
			points = data.DataPoints
		case metricdata.Histogram[float64]:
			for _, p := range data.DataPoints {
				add(p.Attributes, fmt.Sprintf("%d in %g", p.Count, p.Sum))
			}
		}
		for _, p := range points {
			add(p.Attributes, fmt.Sprint(p.Value))
		}
	}
	return lines
}

func (r rig) text() string { return "\n" + strings.Join(r.lines(), "\n") + "\n" }

func (r rig) want(lines ...string) {
	r.t.Helper()
	text := r.text()
	for _, line := range lines {
		if !strings.Contains(text, "\n"+line+"\n") {
			name, _, _ := strings.Cut(line, "{")
			r.t.Errorf("there is no %s, among:\n%s", line, strings.Join(r.holding(name+"{"), "\n"))
		}
	}
}

func (r rig) holding(text string) (lines []string) {
	for _, line := range r.lines() {
		if strings.Contains(line, text) {
			lines = append(lines, line)
		}
	}
	return lines
}

func (r rig) wantNo(text string) {
	r.t.Helper()
	if lines := r.holding(text); len(lines) > 0 {
		r.t.Errorf("%q is in %q", text, lines)
	}
}
