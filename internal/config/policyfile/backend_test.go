package policyfile_test

import (
	"reflect"
	"strings"
	"testing"
	"time"

	"github.com/seawall-go/seawall/internal/config/document"
	"github.com/seawall-go/seawall/internal/config/policyfile"
)

func TestMistakesInBackendsWeightsAndHeadersAreNamed(t *testing.T) {
	for keys, want := range map[string]string{
		"backends: {to: 'http://a'}":                                             "backends[0].match: it is missing",
		"backends: {match: /a/}":                                                 "backends[0].to: there are 0 upstreams",
		"backends: {match: a.test, to: 'http://a'}":                              `write "a.test/" for all of a host`,
		"backends: {match: 'a.test:80/', to: 'http://a'}":                        "leave the port out",
		"backends: {match: '*.a.test/', to: 'http://a'}":                         "cannot have a wildcard",
		"backends: {match: 'https://a.test/', to: 'http://a'}":                   "has no scheme",
		"backends: {match: /a/, to: 'http://a', outbound: b}":                    `backends[0].outbound: outbound has no "b"`,
		"backends: {match: /a/, to: 'http://localhost'}":                         "in a loop",
		"backends: [{match: /a/, to: 'http://a'}, {match: /a/, to: 'http://b'}]": "backends[1].match: pattern",
		"to: {url: 'http://a', weight: 0}":                                       "every weight is zero",
		"to: {url: 'http://a', weight: -1}":                                      "to[0].weight: -1 is out of range",
		"to: {url: 'http://a', weight: 0.1}":                                     "0.1 is a fraction of one; write a whole number",
		"to: {weight: 2}":                                                        "to[0].url",
		"to: 'http://a', rules: vendor":                                          "library",
		"to: 'http://a', ramp_up: 0s":                                            "zero would not mean none",
		"to: 'http://a', request_headers: {set: {host: a}}":                      "a key of its own",
		"to: 'http://a', request_headers: {remove: idempotency-key}":             "may be repeated",
		"to: 'http://a', request_headers: {set: {A: b}, remove: a}":              "named twice",
		"to: 'http://a', request_headers: {set: {A: '${b'}}":                     "begins no variable",
		"to: 'http://a', response_headers: {remove: content-length}":             "writes Content-Length itself",
		"to: 'http://a', response_headers: {remove: 'a b'}":                      "not the name of a header",
		`to: 'http://a', response_headers: {set: {A: "b\r\nC: d"}}`:              "line break",
	} {
		if _, err := policyfile.Parse("f", []byte("proxy: {listen: 80, "+keys+"}")); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v, want %s", keys, err, want)
		}
	}
}

func TestAWeightThatCannotBeReadIsNotAlsoCalledZero(t *testing.T) {
	_, err := policyfile.Parse("f", []byte("proxy: {listen: 80, to: {url: 'http://a', weight: x}}"))
	if err == nil || !strings.Contains(err.Error(), "not a whole number") || strings.Contains(err.Error(), "zero") {
		t.Errorf("got %v", err)
	}
}

func TestASitesEffectiveSettingsReadBackTheSame(t *testing.T) {
	first := resolve(t, `
inbound:
  api:
    rate_limit: {rate: 5/s, key: "header:K"}
    plans: {gold: {keys: a, rate_limit: {rate: 9/s, dry_run: true}}, free: {keys: b, rate_limit: off}, tin: {keys: c}}
    routes: {match: /a, dry_run: true, plans: {tin: {rate: 1/s}, gold: off}}
outbound: {own: {}, vendor: {}}
proxy:
  listen: 80
  inbound: api
  request_headers: {set: {A: "${B}"}}
  backends:
    - {match: /a/, to: [{url: "http://a", weight: 0}, "http://b"], ramp_up: off, outbound: own}
    - {match: /b/, to: "http://a", rules: library, outbound: vendor}`)
	text, err := document.Marshal(first)
	if err != nil {
		t.Fatal(err)
	}
	if again := resolve(t, string(text)); !reflect.DeepEqual(first.Proxy, again.Proxy) || !reflect.DeepEqual(first.Inbound, again.Inbound) {
		t.Errorf("it reads back otherwise:\n%s", text)
	}
	if own, vendor := first.Outbound["own"].Timeout.Attempt, first.Outbound["vendor"].Timeout.Attempt; own != 30*time.Second || vendor >= own {
		t.Errorf("an attempt may take %v by the proxy's rules, and %v by the library's", own, vendor)
	}
}

func TestWarningsReachBackendsAndPlans(t *testing.T) {
	f, err := policyfile.Parse("f", []byte(`
store: redis://a
inbound: {api: {timeout: 1s, plans: {gold: {keys: 10.0.0.1, rate_limit: {rate: 1/s, algorithm: fixed_window}}}}}
outbound: {slow: {timeout: {attempt: 5s}}}
proxy: {listen: 80, inbound: api, health: /up, backends: {match: /a/*, to: "http://a", outbound: slow}}`))
	if err != nil {
		t.Fatal(err)
	}
	var got []string
	for _, w := range f.Warnings() {
		got = append(got, w.Name+" "+w.Key)
	}
	const want = "local_limit inbound.api.plans.gold.rate_limit.algorithm, literal_wildcard proxy[0].backends[0].match, unused_setting proxy[0].health, outlasts_gate outbound.slow.timeout.attempt"
	if strings.Join(got, ", ") != want {
		t.Errorf("got %q", got)
	}
}

func TestAGRPCUpstreamWithTheSchemeOfHTTP1IsWarnedOf(t *testing.T) {
	f, err := policyfile.Parse("f", []byte(`
accept: [grpc_over_http1@meant]
inbound: {meant: }
proxy:
  - {listen: 80, to: ["h2c://a", "http://b:9000"], health: {grpc: true}, backends: {match: /a/, to: "http://a", health: /up}}
  - {listen: 81, to: "https://a", health: {grpc: true}, backends: {match: /a/, to: "HTTP://c", health: {grpc: true}}}
  - {listen: 82, to: "http://a", health: {grpc: true}, inbound: meant}`))
	if err != nil {
		t.Fatal(err)
	}
	var got []string
	for _, w := range f.Warnings() {
		_, fix, _ := strings.Cut(w.Message, "; ")
		got = append(got, w.Name+" "+w.Key+" "+fix)
	}
	const want = `grpc_over_http1 proxy[0].to[1] write "h2c://b:9000", grpc_over_http1 proxy[1].backends[0].to[0] write "h2c://c"`
	if strings.Join(got, ", ") != want {
		t.Errorf("got %q", got)
	}
}

func TestAPlanThatNoClientOfTheProxyCanHaveIsWarnedOf(t *testing.T) {
	f, err := policyfile.Parse("f", []byte(`
inbound:
  by-address: {plans: {gold: {keys: [10.0.0.0/8, "::1", customer-7], rate_limit: off}}}
  by-header: {rate_limit: {rate: 1/s, key: "header:X-Api-Key"}, plans: {gold: {keys: customer-7, rate_limit: off}}}
  in-a-program: {plans: {gold: {keys: customer-7, rate_limit: off}}}
proxy: [{listen: 80, to: "http://a", inbound: by-address}, {listen: 81, to: "http://a", inbound: by-header}]`))
	if err != nil {
		t.Fatal(err)
	}
	if got := f.Warnings(); len(got) != 1 || got[0].Name+" "+got[0].Key != "unused_setting inbound.by-address.plans.gold.keys[2]" || strings.Contains(got[0].String(), "customer") {
		t.Errorf("got %v", got)
	}
}
