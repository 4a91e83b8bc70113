package proxy

import (
	"encoding/json"
	"net/http"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"
)

const alerts, alertTests, manual = "../../examples/alerts.yaml", "../../examples/alerts_test.yaml", "../../docs/telemetry.md"

// installed returns a command of Prometheus. If it is missing the test is skipped, or in CI fails.
func installed(t *testing.T, name string, args ...string) *exec.Cmd {
	t.Helper()
	if _, err := exec.LookPath(name); err != nil && os.Getenv("CI") == "" {
		t.Skipf("%s is not installed; make test installs it", name)
	}
	return exec.CommandContext(t.Context(), name, args...)
}

// promtool fails the test unless the command passes.
func promtool(t *testing.T, input string, args ...string) {
	t.Helper()
	command := installed(t, "promtool", args...)
	command.Stdin = strings.NewReader(input)
	if out, err := command.CombinedOutput(); err != nil {
		t.Errorf("promtool %s: %v\n%s", args, err, out)
	}
}

// startPrometheus runs one in a folder of files until the test ends, and returns its URL.
func startPrometheus(t *testing.T, files map[string]string) string {
	t.Helper()
	var log logBuffer
	command := installed(t, "prometheus", "--config.file=prometheus.yaml", "--storage.tsdb.path=data", "--web.listen-address=127.0.0.1:0")
	command.Dir, command.Stderr = t.TempDir(), &log
	for name, text := range files {
		if err := os.WriteFile(filepath.Join(command.Dir, name), []byte(text), 0o600); err != nil {
			t.Fatal(err)
		}
	}
	if err := command.Start(); err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() {
		_ = command.Wait() // The test's context has killed it.
		if t.Failed() {
			t.Log(log.String())
		}
	})
	listening := regexp.MustCompile(`msg="Listening on".* address=(\S+)\s`)
	await(t, "Prometheus to listen", func() bool { return listening.MatchString(log.String()) })
	return "http://" + listening.FindStringSubmatch(log.String())[1]
}

func contents(t *testing.T, path string) string {
	t.Helper()
	text, err := os.ReadFile(path)
	if err != nil {
		t.Fatal(err)
	}
	return string(text)
}

// sample returns the manual's block of code in a language.
func sample(t *testing.T, language string) string {
	t.Helper()
	block := regexp.MustCompile("(?s)```" + language + "\r?\n(.+?)```").FindStringSubmatch(contents(t, manual))
	if block == nil {
		t.Fatalf("the manual has no %s", language)
	}
	return block[1]
}

func TestPrometheusSetUpAsInTheManualScrapesTheProxyAndSeesItsTrouble(t *testing.T) {
	t.Parallel()
	r := start(t, `{admin: {listen: 0, token: sesame}, inbound: {api: {routes: [{match: "/orders/{id}", priority: high}]}}, outbound: {shop: {}},
		proxy: [{listen: 0, to: %q, inbound: api, outbound: shop}]}`, serve(t, says("ok")).URL)
	server := startPrometheus(t, map[string]string{
		"prometheus.yaml": "global: {scrape_interval: 1s, evaluation_interval: 1s}\n" + strings.ReplaceAll(sample(t, "yaml"), "127.0.0.1:9901", r.admin.address()),
		"alerts.yaml":     contents(t, alerts),
		"admin-token":     "sesame",
	})
	finds := func(query string) bool {
		var answer struct {
			Data struct{ Result []json.RawMessage }
		}
		got := r.get(server + "/api/v1/query?query=" + url.QueryEscape(query))
		return json.Unmarshal([]byte(got.body), &answer) == nil && len(answer.Data.Result) > 0
	}

	for range 3 {
		r.get("/orders/7").want(t, 200, "ok")
	}
	await(t, "a scrape", func() bool {
		return finds(`seawall_inbound_duration_seconds_count{job="seawall", route="/orders/{id}"} == 3`)
	})
	for query := range strings.Lines(sample(t, "promql")) {
		await(t, "an answer to "+query, func() bool { return finds(query) })
	}
	if finds("ALERTS") {
		t.Error("a healthy proxy has an alert")
	}

	r.send(http.MethodPut, r.adminURL("/outbound/shop/breaker"), "open", "Authorization: Bearer sesame").want(t, 200, "")
	r.get("/orders/7").want(t, 503, "")
	await(t, "the alert", func() bool { return finds(`ALERTS{alertname="SeawallBreakerOpen", policy="shop"}`) })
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
	selectors := regexp.MustCompile(`(seawall_\w+)(?:\{(.*?)\})?`)
	groupings := regexp.MustCompile(`\b(?:by|on|without|ignoring) \((.*?)\)|\$labels\.(\w+)`)
	list := func(text string) []string { return strings.Fields(strings.ReplaceAll(text, ",", " ")) }
	rules := strings.Split(contents(t, alerts), "- alert: ")[1:]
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
