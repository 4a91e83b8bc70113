package backends

import (
	"maps"
	"slices"

	"github.com/prometheus/client_golang/prometheus"

	"github.com/seawall-go/seawall/internal/proxy/telemetry"
)

func describe(name, help string, labels ...string) *prometheus.Desc {
	return prometheus.NewDesc("seawall_"+name, help, labels, nil)
}

var (
	logDropped       = describe("log_dropped_total", "Lines of the log that its reader did not take.")
	accessLogDropped = describe("access_log_dropped_total", "Lines of the access log that its reader did not take.")
	spansDropped     = describe("spans_dropped_total", "Spans that the collector did not take.")

	clients         = describe("proxy_clients", "Connections of clients.", "listener")
	requests        = describe("proxy_requests_total", "Finished requests, by what the client got.", "listener", "backend", "route", "status_class")
	requestDuration = describe("proxy_request_duration_seconds", "The time until a client's response began.", "listener", "backend", "route", "status_class")

	attempts        = describe("proxy_attempts_total", "Finished sends to an upstream, by what it answered.", "listener", "upstream", "status_class")
	attemptDuration = describe("proxy_attempt_duration_seconds", "The time until an upstream's response began, or the send failed.", "listener", "upstream")
	upstreamUp      = describe("proxy_upstream_up", "1 unless the upstream fails its health checks or is set aside.", "listener", "upstream")
	inFlight        = describe("proxy_upstream_in_flight", "Requests under way at an upstream.", "listener", "upstream")
)

// A collector gives Prometheus the proxy's own metrics.
type collector struct {
	traffic
	figures func() telemetry.Figures
}

func newCollector(figures func() telemetry.Figures) *collector {
	return &collector{traffic{routes: table{most: mostRoutes}, upstreams: table{most: mostUpstreams}}, figures}
}

// Describe implements [prometheus.Collector]. It need not name the metrics in advance.
func (*collector) Describe(chan<- *prometheus.Desc) {}

// Collect implements [prometheus.Collector].
func (c *collector) Collect(to chan<- prometheus.Metric) {
	f := c.figures()
	to <- prometheus.MustNewConstMetric(logDropped, prometheus.CounterValue, float64(f.LogDropped))
	to <- prometheus.MustNewConstMetric(accessLogDropped, prometheus.CounterValue, float64(f.AccessLogDropped))
	to <- prometheus.MustNewConstMetric(spansDropped, prometheus.CounterValue, float64(f.SpansDropped))
	listeners := map[string]telemetry.ListenerFigures{}
	for _, l := range f.Listeners {
		listeners[l.Address] = l
		c.collectState(to, l)
	}
	for k, s := range c.routes.take(func(k key) bool {
		l, ok := listeners[k.listener]
		return ok && (l.Backends[k.backend] || k.backend == "") && (l.Routes[k.name] || k.name == "" || k.name == other)
	}) {
		for i, class := range classes {
			var r reading
			r.add(&s[i])
			to <- prometheus.MustNewConstMetric(requests, prometheus.CounterValue, float64(r.count), k.listener, k.backend, k.name, class)
			if r.count > 0 {
				to <- r.metric(requestDuration, k.listener, k.backend, k.name, class)
			}
		}
	}
	for k, s := range c.upstreams.take(func(k key) bool {
		l, ok := listeners[k.listener]
		_, listed := l.Upstreams[k.name]
		return listed || ok && k.name == other
	}) {
		var r reading
		for i, class := range classes {
			to <- prometheus.MustNewConstMetric(attempts, prometheus.CounterValue, float64(r.add(&s[i])), k.listener, k.name, class)
		}
		to <- r.metric(attemptDuration, k.listener, k.name)
	}
}

// collectState also makes the listener's counters appear before their first event, which a rate would otherwise miss.
func (c *collector) collectState(to chan<- prometheus.Metric, l telemetry.ListenerFigures) {
	to <- prometheus.MustNewConstMetric(clients, prometheus.GaugeValue, float64(l.Clients), l.Address)
	c.routes.get(key{listener: l.Address})
	names := slices.Sorted(maps.Keys(l.Upstreams))
	for _, name := range names[:min(len(names), mostUpstreams)] {
		c.upstreams.get(key{listener: l.Address, name: name})
		u, up := l.Upstreams[name], 1.0
		if u.Down {
			up = 0
		}
		to <- prometheus.MustNewConstMetric(upstreamUp, prometheus.GaugeValue, up, l.Address, name)
		to <- prometheus.MustNewConstMetric(inFlight, prometheus.GaugeValue, float64(u.InFlight), l.Address, name)
	}
}

func (r *reading) metric(desc *prometheus.Desc, labels ...string) prometheus.Metric {
	atMost, count := make(map[float64]uint64, len(buckets)), uint64(0)
	for i, bound := range buckets {
		count += r.counts[i]
		atMost[bound] = count
	}
	return prometheus.MustNewConstHistogram(desc, r.count, r.seconds, atMost, labels...)
}
