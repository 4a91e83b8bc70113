package proxy

import (
	"encoding/json"
	"fmt"
	"net/http"
	"net/url"
	"regexp"
	"slices"
	"strings"
	"testing"
)

// A result is one series of an answer of Prometheus.
type result struct {
	Metric map[string]string
	Value  [2]any // a time, and a number as text
}

func TestEveryQueryOfTheDashboardShowsATroubledProxyInPrometheus(t *testing.T) {
	t.Parallel()
	var dashboard struct {
		Templating struct {
			List []struct{ Name, Type, Query string }
		}
		Panels []struct {
			Title   string
			Targets []struct{ Expr, LegendFormat string }
		}
	}
	if err := json.Unmarshal([]byte(contents(t, "../../examples/dashboard.json")), &dashboard); err != nil {
		t.Fatal(err)
	}
	well, gone := serve(t, says("ok")).URL, dead(t)
	r := start(t, `
admin: 0
inbound: {api: {routes: [{match: /search, rate_limit: {rate: 1/h, burst: 1}}]}, trial: {dry_run: true}}
outbound: {shop: {}, closed: {}, trial: {dry_run: true}}
proxy:
  - {listen: 0, to: [%q, %q], inbound: api, outbound: shop}
  - {listen: "localhost:0", to: %[1]q, outbound: closed, fallbacks: [{match: /tips, body: none}]}`, well, gone)
	r.send(http.MethodPut, r.adminURL("/outbound/closed/breaker"), "open").want(t, 200, "")
	server := startPrometheus(t, map[string]string{
		"prometheus.yaml": fmt.Sprintf("global: {scrape_interval: 1s}\nscrape_configs: [{job_name: edge, static_configs: [{targets: [%q]}]}]", r.admin.address()),
	})
	variables := strings.NewReplacer("$job", "edge", "$instance", ".*", "$__rate_interval", "1m")
	ask := func(query string) []result {
		for _, path := range []string{"/", "/search", "http://" + r.listeners[1].address(), "http://" + r.listeners[1].address() + "/tips"} {
			r.get(path)
		}
		var answer struct {
			Error string
			Data  struct{ Result []result }
		}
		if got := r.get(server + "/api/v1/query?query=" + url.QueryEscape(variables.Replace(query))); json.Unmarshal([]byte(got.body), &answer) == nil && answer.Error != "" {
			t.Fatalf("%s: %s", query, answer.Error)
		}
		return slices.DeleteFunc(answer.Data.Result, func(s result) bool { return s.Value[1] == "NaN" })
	}

	// What these panels must show above zero, as a legend and the start of a value. The others may show zeros.
	shows := map[string]string{
		"Requests": "=", "Errors": "=0.", "p99 latency": "=", "Refused": "=", "Open breakers": "=1", "Upstreams down": "=1",
		"Requests by status class": "4xx=", "Errors by route": r.listeners[1].address() + "  =", "p99 latency by route": r.listeners[0].address() + "  /search=",
		"Attempts by upstream": well + "=", "Failed attempts by upstream": gone + " none=", "p99 latency by upstream": well + "=", "Upstreams up": well + "=1",
		"Fallbacks served": "/tips default=", "Refused by gates": "api rate_limited=", "Refused by guards": "closed open=", "Open breakers by guard": "closed=1",
		"Clients": r.listeners[0].address() + "=1",
	}
	placeholder := regexp.MustCompile(`\{\{\w+\}\}`)
	for _, panel := range dashboard.Panels {
		for _, target := range panel.Targets {
			await(t, "the panel "+panel.Title, func() bool {
				return slices.ContainsFunc(ask(target.Expr), func(s result) bool {
					legend := placeholder.ReplaceAllStringFunc(target.LegendFormat, func(label string) string {
						if label = strings.Trim(label, "{}"); s.Metric[label] == "" && label != "route" && label != "backend" {
							t.Fatalf("the legend of %s names %s, which is not in %v", panel.Title, label, s.Metric)
						}
						return s.Metric[label]
					})
					want, pinned := shows[panel.Title]
					return !pinned || s.Value[1] != "0" && strings.HasPrefix(fmt.Sprint(legend, "=", s.Value[1]), want)
				})
			})
		}
		delete(shows, panel.Title)
	}
	if len(shows) > 0 {
		t.Errorf("these panels are missing: %v", shows)
	}
	for _, v := range dashboard.Templating.List {
		if m := regexp.MustCompile(`^label_values\((.*), (\w+)\)$`).FindStringSubmatch(v.Query); v.Type == "query" {
			if found := ask(m[1]); len(found) == 0 || found[0].Metric[m[2]] == "" || m[2] != v.Name {
				t.Errorf("the variable %s has no values in %v", v.Name, found)
			}
		}
	}
}

func TestTheManualListsTheProxysOwnMetricsAsItServesThem(t *testing.T) {
	t.Parallel()
	r := start(t, "{admin: 0, proxy: [{listen: 0, to: %q}]}", serve(t, says("ok")).URL)
	r.get("/").want(t, 200, "ok")
	scrape := r.awaitMetrics(`requests_total{backend="",LISTENER,route="",status_class="2xx"} 1`)
	manual := strings.NewReplacer("`", "", ",", "").Replace(contents(t, "../../docs/proxy-metrics.md"))
	served := regexp.MustCompile(`# TYPE (seawall_(?:proxy|log|access|spans)_\w+) (\w+)\n(.*)`).FindAllStringSubmatch(scrape, -1)
	for _, m := range served {
		row := fmt.Sprintf("| %s | %s | ", m[1], m[2])
		for _, label := range regexp.MustCompile(`[{,](\w{3,})="`).FindAllStringSubmatch(m[3], -1) { // all but le
			row += label[1] + " "
		}
		if !strings.Contains(manual, row+"|") {
			t.Errorf("the manual has no row %s", row)
		}
	}
	if listed := strings.Count(manual, "\n| seawall_"); listed != len(served) {
		t.Errorf("%d metrics are listed, and %d served", listed, len(served))
	}
}
