package proxy

import (
	"fmt"
	"net/http"
	"os"
	"os/exec"
	"regexp"
	"slices"
	"strings"
	"testing"
)

const alerts, alertTests = "../../examples/alerts.yaml", "../../examples/alerts_test.yaml"

// scrape returns the metrics, once the requests so far have been counted.
func (r *rig) scrape() reply {
	r.t.Helper()
	r.kept()
	return r.get(r.adminURL("/metrics")).want(r.t, 200, "seawall_")
}

// promtool fails the test unless the command passes. If it is not installed the
// test is skipped, or in CI fails.
func promtool(t *testing.T, input string, args ...string) {
	t.Helper()
	if _, err := exec.LookPath("promtool"); err != nil && os.Getenv("CI") == "" {
		t.Skip("promtool is not installed; make test installs it")
	}
	command := exec.CommandContext(t.Context(), "promtool", args...)
	command.Stdin = strings.NewReader(input)
	if out, err := command.CombinedOutput(); err != nil {
		t.Errorf("promtool %s: %v\n%s", args, err, out)
	}
}

func TestMetricsFollowTheProxyThroughAReloadAndNameNoClientOrPath(t *testing.T) {
	t.Parallel()
	const file = `{admin: 0, inbound: {%[1]s: {idempotency: {}, rate_limit: {rate: 3/h, burst: 3, key: "header:Key"}, routes: [{match: "/orders/{id}", priority: high}]}},
		proxy: [{listen: 0, to: %[2]q, inbound: %[1]s, fallbacks: [{match: /broken/, status: 200, body: later}]}]}` + "\n"
	upstream := serve(t, func(w http.ResponseWriter, r *http.Request) {
		if strings.HasPrefix(r.URL.Path, "/broken/") {
			w.WriteHeader(http.StatusInternalServerError)
		}
	}).URL
	r := start(t, file, "api", upstream)
	for _, status := range []int{200, 200, 200, 429} {
		r.send(http.MethodPost, "/orders/secret", "", "Key: secret", "Idempotency-Key: secret").want(t, status, "")
	}
	r.get("/broken/secret").want(t, 200, "later")

	got, own := r.scrape(), r.guard().Name
	for _, line := range []string{
		`seawall_inbound_requests_total{outcome="success",policy="api"} 3`,
		`seawall_inbound_requests_total{outcome="failure",policy="api"} 1`,
		`seawall_inbound_duration_seconds_count{outcome="success",policy="api",route="/orders/{id}"} 3`,
		`seawall_inbound_refused_total{dry_run="false",policy="api",priority="high",reason="rate_limited"} 1`,
		`seawall_inbound_idempotency_replayed_total{policy="api"} 2`,
		`seawall_fallback_degraded_total{policy="api",route="/broken/",source="fixed"} 1`,
		fmt.Sprintf(`seawall_outbound_calls_total{outcome="success",policy=%q} 1`, own),
		fmt.Sprintf(`seawall_outbound_breaker_state{dry_run="false",policy=%q,state="closed"} 1`, own),
	} {
		if !strings.Contains(got.body, "\n"+line+"\n") {
			t.Errorf("there is no %s", line)
		}
	}
	if strings.Contains(got.body, "secret") || t.Failed() {
		t.Fatal(got.body)
	}

	r.write(file, "renamed", upstream)
	await(t, "the reload", func() bool { return r.gate().Name == "renamed" })
	await(t, "a request under the new name", func() bool {
		r.get("/")
		return strings.Contains(r.scrape().body, `seawall_inbound_duration_seconds_count{outcome="success",policy="renamed",route=""}`)
	})
	if got = r.scrape(); strings.Contains(got.body, `seawall_inbound_shed_limit{dry_run="false",policy="api"}`) {
		t.Error("a gate that is gone still has a state")
	}
	promtool(t, got.body, "check", "metrics")
}

func TestMetricsNeedTheAdminToken(t *testing.T) {
	t.Parallel()
	r := start(t, "{admin: {listen: 0, token: sesame}, proxy: [{listen: 0, to: %q}]}", dead(t))
	r.get(r.adminURL("/metrics")).want(t, 401, "token")
	r.get(r.adminURL("/metrics"), "Authorization: Bearer sesame").want(t, 200, "seawall_inbound_requests_total").want(t, 200, "go_goroutines")
}

func TestTheAlertRulesPassPromtool(t *testing.T) {
	t.Parallel()
	promtool(t, "", "check", "rules", "--lint-fatal", alerts)
	promtool(t, "", "test", "rules", alertTests)
}

// A series that appears only with the first event would hide that event from a
// rule, so the proxy here has had no request.
func TestTheAlertRulesAskOnlyForWhatAnIdleProxyServes(t *testing.T) {
	t.Parallel()
	served := strings.Split(start(t, "{admin: 0, proxy: [{listen: 0, to: %q, health: {path: /}}]}", serve(t, says("ok")).URL).scrape().body, "\n")
	isServed := func(name string, labels ...string) bool {
		return slices.ContainsFunc(served, func(line string) bool {
			return strings.HasPrefix(line, name+"{") && !slices.ContainsFunc(labels, func(label string) bool {
				return !strings.Contains(line, "{"+label) && !strings.Contains(line, ","+label)
			})
		})
	}
	text, err := os.ReadFile(alerts)
	if err != nil {
		t.Fatal(err)
	}
	selectors := regexp.MustCompile(`(seawall_\w+)(?:\{(.*?)\})?`)
	groupings := regexp.MustCompile(`\b(?:by|on|without|ignoring) \((.*?)\)|\$labels\.(\w+)`)
	list := func(text string) []string { return strings.Fields(strings.ReplaceAll(text, ",", " ")) }
	rules := strings.Split(string(text), "- alert: ")[1:]
	for _, rule := range rules {
		var grouped []string
		for _, m := range groupings.FindAllStringSubmatch(rule, -1) {
			for _, label := range list(m[1] + m[2]) {
				if label != "job" && label != "instance" { // Prometheus adds these.
					grouped = append(grouped, label+"=")
				}
			}
		}
		found := selectors.FindAllStringSubmatch(rule, -1)
		if len(found) == 0 {
			t.Errorf("no metric is named in %s", rule)
		}
		for _, m := range found {
			if !isServed(m[1], append(list(m[2]), grouped...)...) {
				t.Errorf("the proxy serves no %s with %s", m[0], grouped)
			}
		}
	}
	if len(rules) == 0 {
		t.Error("there are no rules")
	}
}
