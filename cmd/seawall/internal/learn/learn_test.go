//go:build !race

// Learning runs on one goroutine, and the race detector would make its tests take minutes.

package learn

import (
	"bytes"
	"encoding/json"
	"fmt"
	"math"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"pgregory.net/rapid"

	"github.com/seawall-go/seawall/cmd/seawall/internal/spans"
	"github.com/seawall-go/seawall/internal/sim/scenario"
)

func within(got, want, share float64) bool { return math.Abs(got/want-1) <= share }

func learnFrom(t *testing.T, export *bytes.Buffer, o Options) *Report {
	t.Helper()
	var recording spans.Recording
	defer recording.Close()
	if err := recording.Read(t.Context(), "export", export); err != nil {
		t.Fatal(err)
	}
	report, err := Run(t.Context(), &recording, o)
	if err != nil {
		t.Fatal(err)
	}
	return report
}

// relearn learns from the traces of a scenario whose load is 50 a second for 20s on web.
func relearn(t *testing.T, text string) *Report {
	t.Helper()
	scenarios, err := scenario.Parse("test", []byte("duration: 20s\nload: [{to: web, rate: 50/s}]\n"+text), nil)
	if err != nil {
		t.Fatal(err)
	}
	var export bytes.Buffer
	if _, err := spans.Simulate(t.Context(), scenarios[0], 1, &export, spans.Protobuf); err != nil {
		t.Fatal(err)
	}
	return learnFrom(t, &export, Options{})
}

// wantText checks that the scenario or the summary has the lines in this order. A * stands for any text in a line.
func wantText(t *testing.T, r *Report, lines ...string) {
	t.Helper()
	text := string(r.Text) + r.String()
	rest := text
	for _, line := range lines {
		at := regexp.MustCompile(strings.ReplaceAll(regexp.QuoteMeta(line), `\*`, ".*")).FindStringIndex(rest)
		if at == nil {
			t.Fatalf("no %q in its place:\n%s", line, text)
		}
		rest = rest[at[1]:]
	}
}

func wantNoText(t *testing.T, r *Report, words ...string) {
	t.Helper()
	for _, word := range words {
		if text := string(r.Text) + r.String(); strings.Contains(text, word) {
			t.Errorf("there is a %q:\n%s", word, text)
		}
	}
}

func TestCallsKeepTheirOrderNumberAndCompany(t *testing.T) {
	r := relearn(t, `
services:
  web:
    replicas: 3
    work: 4ms
    calls:
      - {to: auth, chance: 30%}
      - {to: db}
      - {to: cache, times: 4}
      - together: [{to: maps, times: 3}, {to: ads, optional: true}]
      - {to: db}
      - {to: search, times: {mean: 2.5}}
      - {to: mailer, async: true}
  auth: {work: 2ms}
  db: {work: {mean: 5ms}, errors: 5%}
  cache: {work: 1ms}
  maps: {work: {median: 10ms, p99: 30ms}}
  ads: {work: 8ms, errors: 20%}
  search: {work: 1ms}
  mailer: {work: 200ms}
`)
	wantText(t, r, "replicas: 3", "work: 4ms\n    patience", "{to: auth, route: GET /, chance: *%}", "{to: db, route: GET /}", "{to: cache, route: GET /, times: 4}",
		"together:", "{to: db, route: GET /}", "{to: search, route: GET /, times: {mean: 2.*}}", "{to: mailer, * async: true}")
	wantText(t, r, "          - {to: maps, route: GET /, times: 3}")
	wantText(t, r, "          - {to: ads, route: GET /, optional: true}")
	wantNoText(t, r, "outbound", "workers:", "Warning")
	s := r.Scenario.Services
	for name, pair := range map[string][2]float64{
		"the chance of auth": {*s["web"].Calls[0].Chance, 0.3}, "the errors of db": {s["db"].Errors, 0.05}, "the errors of ads": {s["ads"].Errors, 0.2},
		"the work of db": {s["db"].Work.Mean.Seconds(), 0.005}, "the p99 of maps": {s["maps"].Work.P99.Seconds(), 0.03}, "the rate": {r.Rate, 50},
	} {
		if !within(pair[0], pair[1], 0.15) {
			t.Errorf("%s is %v, want %v", name, pair[0], pair[1])
		}
	}
}

func TestRetriesAndTimeoutsBecomeGuards(t *testing.T) {
	r := relearn(t, `
outbound:
  a: {timeout: {attempt: 50ms}, retry: off, breaker: off, bulkhead: off}
  b: {retry: {attempts: 3, base: 20ms, jitter: none, budget: off}, breaker: off, bulkhead: off}
  c: {retry: {attempts: 9, base: 40ms, budget: off}, breaker: off, bulkhead: off}
services:
  web:
    calls: [{to: slow, outbound: a}, {to: flaky, outbound: b}, {to: jittery, outbound: c}, {to: loop, times: 5, optional: true}, {to: main, fallback: spare}]
  slow: {work: {mean: 15ms}}
  flaky: {work: 2ms, errors: 30%}
  jittery: {work: 2ms, errors: 10%}
  loop: {work: 1ms, errors: 20%}
  main: {work: 1ms, errors: 10%}
  spare: {work: 1ms}
`)
	wantText(t, r, "slow:", "timeout: {attempt: 50ms}", "retry: off",
		"flaky:", "# assumed: no call timed out", "retry: {attempts: 3, base: 20ms, jitter: none, budget: off}\n",
		"jittery:", "retry: {attempts: *ms, budget: off}",
		"{to: flaky, route: GET /, outbound: flaky}", "{to: loop, route: GET /, times: 5, optional: true}", "{to: main, route: GET /, fallback: {to: spare, route: GET /}}")
	wantNoText(t, r, "Warning")
	if s := r.Scenario.Services; s["slow"].Errors != 0 || s["web"].Errors != 0 || len(r.Scenario.Outbound) != 3 {
		t.Errorf("timeouts and failed calls count as own errors, or a loop as retries:\n%s", r.Text)
	}
}

func TestATimeoutThatLooksLikeAnyErrorIsFound(t *testing.T) {
	r := record(func(*app) func(scope) {
		return web(func(s scope) {
			work := s.exponential(30 * ms)
			if span := s.client("db", func(s scope) { s.sleep(min(work, 100*ms)) }); work > 100*ms {
				span.Status, s.span.Status = spans.Failed, spans.Failed
			}
			if span := s.client("vendor", func(s scope) { s.sleep(s.about(30*ms, 0.1)) }); s.IntN(5) == 0 {
				span.Status = spans.Failed
			}
		})
	}, 20, 500, 1).learn(t, Options{})
	wantText(t, r, "db:", "timeout: {attempt: 100ms}", "{to: vendor, route: /query, optional: true}")
	if len(r.Scenario.Outbound) != 1 || r.Scenario.Services["db"].Errors != 0 {
		t.Errorf("want one guard, and no errors in db:\n%s", r.Text)
	}
}

func TestACallThatOutlastsItsCallerIsAsync(t *testing.T) {
	r := record(func(a *app) func(scope) {
		return web(func(s scope) { a.env.Go(func() { s.call("audit", 50*ms) }); s.sleep(5 * ms) })
	}, 20, 200, 1).learn(t, Options{})
	wantText(t, r, "work: *5.*ms", "{to: audit, route: GET /, async: true}")
}

func TestALimitOfEachRequestBecomesWavesAndASharedOneAPool(t *testing.T) {
	for shared, want := range map[bool][]string{
		false: {"together:", "times: 3}", "together:", "times: 3}", "together:", "times: 3}"},
		true:  {"together:", "times: 9, pool: 3}"},
	} {
		wantText(t, record(func(a *app) func(scope) {
			all := a.semaphore(3)
			return web(func(s scope) {
				slots := a.semaphore(3)
				if shared {
					slots = all
				}
				s.together(slices.Repeat([]func(){func() { slots.with(func() { s.call("db", 20*ms) }) }}, 9)...)
			})
		}, 0.5, 100, 1).learn(t, Options{}), want...)
	}
}

func TestWorkInTwoHeapsKeepsItsMedianAndMean(t *testing.T) {
	for _, slow := range []int{3, 8, 15, 20, 35} {
		var samples []float64
		for i := range 1000 {
			samples = append(samples, (0.001+0.1*truth(i%100 < slow))*(1+float64(i)/5000))
		}
		slices.Sort(samples)
		got := distribution(samples, 0)
		if !within(got.Average().Seconds(), momentsOf(samples).mean, 0.05) || !within(got.Median.Seconds(), quantile(samples, 0.5), 0.01) {
			t.Errorf("%d%% slow: %s has a mean of %v, want %v", slow, timeText(got), got.Average(), momentsOf(samples).mean)
		}
	}
}

func locked(a *app) func(scope) {
	lock := a.semaphore(1)
	return web(func(scope) { lock.hold(a.about(10*ms, 0.2)) })
}

func TestASampleScalesTheRateAndShowsNoLimit(t *testing.T) {
	a := record(locked, 50, 4000, 1)
	a.traces = where(a.traces, func(*spans.Trace) bool { return a.IntN(10) == 0 })
	check := func(o Options) {
		t.Helper()
		r := a.learn(t, o)
		if wantText(t, r, "Warning: The export holds about *% of the requests"); !within(r.Rate, 50, 0.1) || r.Capacity != nil {
			t.Errorf("with %+v the rate is %v and the capacity %v", o, r.Rate, r.Capacity)
		}
	}
	check(Options{Sample: 0.1})
	check(Options{Rate: 50})
	for _, trace := range a.traces {
		trace.Probability = 0.1
	}
	check(Options{})
}

func TestASamplerThatKeepsEveryErrorDoesNotRaiseTheErrors(t *testing.T) {
	a := record(locked, 10, 5000, 1)
	a.traces = where(a.traces, func(trace *spans.Trace) bool {
		if trace.Probability = 0.1; a.IntN(20) == 0 {
			trace.Probability, trace.Root.Status = 1, spans.Failed
		}
		return a.Float64() < trace.Probability
	})
	if r := a.learn(t, Options{}); !within(r.Scenario.Services["web"].Errors, 0.05, 0.25) || !within(r.Rate, 10, 0.1) {
		t.Errorf("want 5%% errors at 10 a second:\n%s", r.Text)
	}
}

func TestBreaksDeploymentsAndBrokenTracesDoNotChangeTheLoad(t *testing.T) {
	a := record(func(*app) func(scope) { return web(func(s scope) { s.call("api", 5*ms) }) }, 20, 1000, 1)
	var traces []*spans.Trace
	for i, trace := range a.traces {
		trace.Root.Replica = 1 + i%2 + 2*(i/500)
		trace.Root.Walk(func(s *spans.Span) {
			later := time.Duration(i/700) * 24 * time.Hour
			s.Start, s.End = s.Start+later, s.End+later
		})
		traces = append(traces, trace)
		switch call := trace.Root.Children[0]; i % 20 {
		case 0: // The client span is lost, and the server's stands alone.
			traces, trace.Root.Children = append(traces, &spans.Trace{Root: call.Children[0], Partial: true}), nil
		case 1: // The server span is lost.
			call.Children = nil
		case 2: // A job's parent is lost.
			traces = append(traces, &spans.Trace{Root: &spans.Span{Service: "web", Name: "query", Start: call.Start, End: call.End}, Partial: true})
		}
	}
	a.traces = traces
	r := a.learn(t, Options{})
	wantText(t, r, "replicas: 2", "Note: The recording has long breaks (1)")
	if wantNoText(t, r, "/query"); len(r.Scenario.Load) != 1 || !within(r.Rate, 20, 0.1) {
		t.Errorf("want one load of 20 a second:\n%s", r.Text)
	}
}

func TestALoadGeneratorIsAServiceWithARouteForEachThatItCalls(t *testing.T) {
	r := record(func(a *app) func(scope) {
		return func(user scope) {
			user.span.Service = "k6"
			user.client("web", func(c scope) { c.serve("web", []string{"GET /a", "POST /b"}[a.IntN(2)], func(s scope) { s.sleep(ms) }) })
		}
	}, 20, 200, 1).learn(t, Options{})
	wantText(t, r, "k6:", "{to: web, route: POST /b}", "load:", "{to: k6, route: POST /b, rate:")
	wantNoText(t, r, "chance")
}

func TestAnEvenLoadStaysEven(t *testing.T) {
	wantText(t, record(func(a *app) func(scope) {
		a.pace = func(mean time.Duration) time.Duration { return a.about(mean, 0.05) }
		return locked(a)
	}, 50, 200, 1).learn(t, Options{}), "rate: 50/s, even: true}")
}

func TestOneTraceGivesARoughModelThatSaysSo(t *testing.T) {
	r := record(func(*app) func(scope) {
		return web(func(s scope) {
			s.client("api", func(c scope) { c.serve("api", "GET /", func(s scope) { s.call("web", 5*ms) }) })
		})
	}, 1, 1, 1).learn(t, Options{})
	wantText(t, r, "only a rough model", "{to: web-2, route: GET /}", "rate: 1/s}  # assumed", "Capacity: not known", "Warning: This model is rough", "--rate", "Calls lead back to web")
}

func TestTheSummaryWarnsWhereTheSimulationIsFarOff(t *testing.T) {
	r := record(func(a *app) func(scope) {
		a.pace = func(mean time.Duration) time.Duration { return 20 * mean * time.Duration(truth(a.IntN(20) == 0)) }
		return locked(a)
	}, 20, 600, 1).learn(t, Options{})
	wantText(t, r, "web GET / * far apart", "Warning: The simulation is far from the recording for GET /")
}

func TestALimitFarOffIsNoCapacityIfAnotherServiceMayFillFirst(t *testing.T) {
	const system = "services: {web: {work: 600ms, calls: [{to: db}]}, db: {workers: 1, work: %s}}"
	r := relearn(t, fmt.Sprintf(system, "3ms"))
	if wantText(t, r, "workers: 1", "The capacity is not known. db would fill at 333 a second, but web may"); r.Capacity != nil {
		t.Errorf("the capacity is %v", r.Capacity)
	}
	wantText(t, relearn(t, fmt.Sprintf(system, "11ms")), "Capacity: about 90.9 requests", "The capacity may be lower")
}

func TestWorkersThatWaitInAnotherQueueFillSooner(t *testing.T) {
	// Alone, web could do 2/(10ms+10ms) and db 1/10ms, which are both 100. Together they do 80.
	r := relearn(t, "services: {web: {workers: 2, work: {mean: 10ms}, calls: [{to: db}]}, db: {workers: 1, work: {mean: 10ms}}}")
	if r.Capacity == nil || !within(r.Capacity.Rate, 80, 0.06) {
		t.Errorf("want a capacity of 80:\n%s", r)
	}
}

func TestTheSampleIsBoundedSpreadOutAndHasEveryRoute(t *testing.T) {
	const traces, visits = 200_000, 100
	var s sample
	common, rare := new(route), new(route)
	for i := range traces {
		v := &visit{route: common, sent: time.Duration(i)}
		if i == traces/2+777 {
			v.route = rare
		}
		s.add(keptTrace{root: v, weight: 1}, visits, v.route == rare)
	}
	kept := s.traces()
	runs := 1
	for i := 1; i < len(kept); i++ {
		runs += int(truth(kept[i].root.sent != kept[i-1].root.sent+1))
	}
	if n := len(kept) * visits; n > mostBlocks*blockVisits+visits || n < mostBlocks*blockVisits/2 || runs > mostBlocks+1 {
		t.Errorf("%d visits are kept, in %d runs", n, runs)
	}
	if kept[len(kept)-1].root.route != rare || kept[len(kept)-2].root.sent < traces*3/4 {
		t.Error("the rare route or the end of the recording is missing")
	}
}

func TestMoreServicesRoutesAndLoadsThanAScenarioHoldsAreFolded(t *testing.T) {
	r := record(func(a *app) func(scope) {
		return func(user scope) {
			user.serve(fmt.Sprint("web", a.IntN(8)), fmt.Sprint("GET /page", a.IntN(300)), func(s scope) { s.call(fmt.Sprint("api", a.IntN(150)), ms) })
		}
	}, 100, 1000, 1).learn(t, Options{})
	if wantText(t, r, "other-services:", "more than 89 services", "has more than 20 routes", "the 100 busiest"); !within(r.Rate, 100, 0.1) {
		t.Errorf("the rate is %v", r.Rate)
	}
}

// Whatever the trees and their names, the scenario reads back, runs, and names the services as the traces do.
func TestAnyTracesGiveAScenario(t *testing.T) {
	names := rapid.SampledFrom([]string{
		"a", "b", "a-2", "a-lock", "off", "null", "1.5", "<<", "x: {y}", "#\n\x1b[2J", "é \"'", "a[0].b", "%s%", " ",
		"GET /", "GET /a/{id}", "GET /{id}/b", "/a/b", "POST /a/{}/{}/{1...}", "GET", "/../", "get /a?b#c", "/1.1/a", "HEAD /a/{x}",
	})
	var draw func(t *rapid.T, parent *spans.Span, depth int) *spans.Span
	draw = func(t *rapid.T, parent *spans.Span, depth int) *spans.Span {
		length := rapid.SampledFrom([]time.Duration{0, 1, ms, 7 * ms, time.Second, 100 * time.Hour})
		s := &spans.Span{
			Service: parent.Service, Name: names.Draw(t, "name"), Peer: names.Draw(t, "peer"), Kind: spans.Kind(rapid.IntRange(0, 4).Draw(t, "kind")),
			Status: spans.Status(max(rapid.IntRange(-4, 3).Draw(t, "status"), 0)), Replica: rapid.IntRange(0, 2).Draw(t, "replica"),
			Start: parent.Start + length.Draw(t, "offset"), Inferred: rapid.IntRange(0, 9).Draw(t, "inferred") == 0,
		}
		if s.End = s.Start + length.Draw(t, "length"); parent.Kind == spans.Client {
			s.Kind = spans.Server
		}
		if s.Kind == spans.Server || s.Kind == spans.Consumer {
			s.Service = names.Draw(t, "service")
		}
		for range rapid.IntRange(0, 3-depth).Draw(t, "children") {
			s.Children = append(s.Children, draw(t, s, depth+1))
		}
		sortBy(s.Children, func(s *spans.Span) time.Duration { return s.Start })
		return s
	}
	rapid.Check(t, func(rt *rapid.T) {
		a := new(app)
		for range rapid.IntRange(1, 4).Draw(rt, "kinds of traces") {
			trace := &spans.Trace{Root: draw(rt, &spans.Span{Service: "a"}, 0), Partial: rapid.Bool().Draw(rt, "partial")}
			a.traces = append(a.traces, slices.Repeat([]*spans.Trace{trace}, rapid.SampledFrom([]int{1, 2, 25}).Draw(rt, "copies"))...)
		}
		sortBy(a.traces, func(t *spans.Trace) time.Duration { return t.Root.Start })
		r, err := Run(t.Context(), a, Options{Rate: rapid.SampledFrom([]float64{0.01, 0.05}).Draw(rt, "rate")})
		if err != nil {
			rt.Fatal(err)
		}
		var decoded struct{ Scenario json.RawMessage }
		data, err := json.Marshal(r)
		if err == nil && json.Unmarshal(data, &decoded) == nil {
			_, err = scenario.Parse("json", decoded.Scenario, nil)
		}
		if err != nil || strings.Contains(string(r.Text)+r.String(), "\x1b") {
			rt.Fatalf("%v\n%s", err, r.Text)
		}
		for _, trace := range a.traces {
			if _, found := r.Scenario.Services[trace.Root.Service]; !found {
				rt.Fatalf("no service %q:\n%s", trace.Root.Service, r.Text)
			}
		}
	})
}
