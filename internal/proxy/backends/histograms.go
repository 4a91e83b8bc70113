package backends

import (
	"context"
	"sync"
	"time"

	"go.opentelemetry.io/otel/attribute"
	"go.opentelemetry.io/otel/metric"
	"go.opentelemetry.io/otel/sdk/metric/metricdata"
)

// histograms is a meter provider that keeps the policies' histograms of times itself, and leaves all other
// instruments to the SDK. The SDK's histograms would cost a request more than the rest of its metrics and its log.
type histograms struct {
	metric.MeterProvider
	all []*instrument // complete before the first scrape
}

// Meter implements [metric.MeterProvider].
func (h *histograms) Meter(name string, options ...metric.MeterOption) metric.Meter {
	return meter{h.MeterProvider.Meter(name, options...), h}
}

type meter struct {
	metric.Meter
	owner *histograms
}

// Float64Histogram implements [metric.Meter].
func (m meter) Float64Histogram(name string, options ...metric.Float64HistogramOption) (metric.Float64Histogram, error) {
	inner, err := m.Meter.Float64Histogram(name, options...)
	c := metric.NewFloat64HistogramConfig(options...)
	i := &instrument{Float64Histogram: inner, metrics: metricdata.Metrics{Name: name, Description: c.Description(), Unit: c.Unit()}}
	m.owner.all = append(m.owner.all, i)
	return i, err
}

type instrument struct {
	metric.Float64Histogram
	metrics metricdata.Metrics // with no data
	points  sync.Map           // of *point, by attribute.Distinct; package seawallotel bounds their number
}

type point struct {
	labels attribute.Set
	times
}

// Record implements [metric.Float64Histogram].
func (i *instrument) Record(_ context.Context, seconds float64, options ...metric.RecordOption) {
	labels := metric.NewRecordConfig(options).Attributes()
	p, ok := i.points.Load(labels.Equivalent())
	if !ok {
		p, _ = i.points.LoadOrStore(labels.Equivalent(), &point{labels: labels})
	}
	p.(*point).add(seconds)
}

// Produce gives a reader what has been recorded.
func (h *histograms) Produce(context.Context) ([]metricdata.ScopeMetrics, error) {
	var scope metricdata.ScopeMetrics
	for _, i := range h.all {
		data := metricdata.Histogram[float64]{Temporality: metricdata.CumulativeTemporality}
		for _, p := range i.points.Range {
			var r reading
			r.add(&p.(*point).times)
			data.DataPoints = append(data.DataPoints, metricdata.HistogramDataPoint[float64]{
				Attributes: p.(*point).labels, Time: time.Now(), Count: r.count, Sum: r.seconds, Bounds: buckets[:], BucketCounts: r.counts[:],
			})
		}
		if m := i.metrics; len(data.DataPoints) > 0 {
			m.Data = data
			scope.Metrics = append(scope.Metrics, m)
		}
	}
	return []metricdata.ScopeMetrics{scope}, nil
}
