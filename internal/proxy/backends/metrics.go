package backends

import (
	"net/http"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/collectors"
	"github.com/prometheus/client_golang/prometheus/promhttp"
	exporter "go.opentelemetry.io/otel/exporters/prometheus"
	"go.opentelemetry.io/otel/sdk/metric"

	"github.com/seawall-go/seawall"
	"github.com/seawall-go/seawall/internal/proxy/telemetry"
	"github.com/seawall-go/seawall/seawallotel"
)

// mostScrapes is how many may be under way. One more gets 503.
const mostScrapes = 8

// Metrics starts to measure the policies and the proxy. It returns the handler for Prometheus, and what is to count the requests.
func Metrics(observed []interface{ Observe(seawall.Observer) }, figures func() telemetry.Figures) (http.Handler, telemetry.Meter, error) {
	registry := prometheus.NewRegistry()
	registry.MustRegister(collectors.NewGoCollector(), collectors.NewProcessCollector(collectors.ProcessCollectorOpts{}))
	own := newCollector(figures)
	registry.MustRegister(own)
	provider := new(histograms)
	reader, err := exporter.New(exporter.WithProducer(provider), exporter.WithRegisterer(registry), exporter.WithoutScopeInfo(), exporter.WithoutTargetInfo())
	if err != nil {
		return nil, nil, err
	}
	var policies []seawallotel.Policy
	for _, policy := range observed {
		policies = append(policies, policy)
	}
	// The labels have bounds already, and past the SDK's own a series would lose its policy.
	provider.MeterProvider = metric.NewMeterProvider(metric.WithReader(reader), metric.WithCardinalityLimit(0))
	return promhttp.HandlerFor(registry, promhttp.HandlerOpts{MaxRequestsInFlight: mostScrapes}), own, seawallotel.Watch(provider, policies...)
}
