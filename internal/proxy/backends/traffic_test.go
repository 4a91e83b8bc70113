package backends

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/prometheus/client_golang/prometheus"

	"github.com/seawall-go/seawall/internal/proxy/telemetry"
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

func TestATimeFallsInTheFirstBucketThatHoldsIt(t *testing.T) {
	var s series
	for _, waited := range []time.Duration{time.Millisecond, time.Millisecond + time.Microsecond, time.Hour} {
		s.count(200, waited)
	}
	var h histogram
	if h.add(&s, 2); fmt.Sprint(h.atMost[:3], h.atMost[len(buckets)-1:], h.seconds) != "[0 1 2] [2 3] 3600.002001" {
		t.Errorf("%+v", h)
	}
}

func TestCountingAllocatesNothing(t *testing.T) {
	c, q := newCollector(nil), &telemetry.Request{Listener: "a", Route: "/"}
	if n := testing.AllocsPerRun(100, func() { c.CountRequest(q); c.CountAttempt(q) }); n != 0 {
		t.Errorf("%v allocations", n)
	}
}
