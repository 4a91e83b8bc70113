package seawallotel_test

import (
	"context"
	"fmt"
	"log"
	"net/http"
	"net/http/httptest"
	"strings"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promhttp"
	exporter "go.opentelemetry.io/otel/exporters/prometheus"
	"go.opentelemetry.io/otel/sdk/metric"

	"github.com/seawall-go/seawall/outbound"
	"github.com/seawall-go/seawall/seawallotel"
)

func metricsOf(policies ...seawallotel.Policy) (http.Handler, error) {
	registry := prometheus.NewRegistry()
	reader, err := exporter.New(exporter.WithRegisterer(registry), exporter.WithoutScopeInfo())
	if err != nil {
		return nil, err
	}
	if err := seawallotel.Watch(metric.NewMeterProvider(metric.WithReader(reader)), policies...); err != nil {
		return nil, err
	}
	return promhttp.HandlerFor(registry, promhttp.HandlerOpts{}), nil
}

func ExampleWatch() {
	payments, err := outbound.New(outbound.Config{Name: "payments"})
	if err != nil {
		log.Fatal(err)
	}
	metrics, err := metricsOf(payments)
	if err != nil {
		log.Fatal(err)
	}

	_ = payments.Do(context.Background(), func(context.Context) error { return nil })

	page := httptest.NewRecorder()
	metrics.ServeHTTP(page, httptest.NewRequest(http.MethodGet, "/metrics", nil))
	for line := range strings.Lines(page.Body.String()) {
		if strings.HasPrefix(line, "seawall_outbound_calls") {
			fmt.Print(line)
		}
	}
	// Output:
	// seawall_outbound_calls_total{outcome="failure",policy="payments"} 0
	// seawall_outbound_calls_total{outcome="ignored",policy="payments"} 0
	// seawall_outbound_calls_total{outcome="success",policy="payments"} 1
}
