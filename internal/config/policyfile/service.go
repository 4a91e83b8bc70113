package policyfile

import (
	"cmp"
	"errors"
	"fmt"
	"net/url"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/seawall-go/seawall/constantwork"
	"github.com/seawall-go/seawall/internal/check"
)

// A Service is a pool of upstreams, and how the proxy treats them.
type Service struct {
	// To lists the upstreams, at most 1,000, as http, https or h2c URLs. A listener with backends needs none.
	To []Upstream
	// Outbound names the guard. Empty means one for these upstreams alone, with the defaults.
	Outbound string

	// Host is the Host header that upstreams get. Empty means the client's.
	Host string
	// UpstreamTLS says how to reach the upstreams whose scheme is https.
	UpstreamTLS UpstreamTLS
	Health      Health
	// RampUp is the slow start of an upstream that is new or has come back.
	RampUp RampUp

	// Rules says what an error response means. By those of the proxy it goes to the client, and the
	// breaker ignores it. By those of the library it is counted, and retried if that is safe. Empty means proxy.
	Rules Rules
	// RetryKeyed lets a POST or PATCH with an Idempotency-Key be repeated. The library's rules always do.
	RetryKeyed bool

	// RequestHeaders changes the headers that upstreams get.
	RequestHeaders HeaderEdits
	// ResponseHeaders changes the headers that clients get, also those of a refusal or a fallback.
	ResponseHeaders HeaderEdits
}

// An Upstream is one entry of a service's list.
type Upstream struct {
	// URL is where the upstream is. A name with many addresses is many upstreams.
	URL string `file:",short"`
	// Weight is its share of the requests, up to 1,000,000. Zero means none of them. Unset means 1 if another
	// entry has a weight. With no weights, each request goes to the upstream with the least load.
	Weight *int
}

// Upstreams returns a list without weights.
func Upstreams(urls ...string) (to []Upstream) {
	for _, text := range urls {
		to = append(to, Upstream{URL: text})
	}
	return to
}

// Share returns the weight in force.
func (u Upstream) Share() int {
	if u.Weight == nil {
		return 1
	}
	return *u.Weight
}

// RampUp holds the settings of a slow start.
type RampUp struct {
	// Off gives an upstream its whole share at once.
	Off bool
	// Over is how long its share takes to grow from a tenth to the whole. Zero means 10s.
	Over time.Duration `file:",short"`
}

// Rules are a way to judge an upstream's error responses.
type Rules string

// The rules.
const (
	ProxyRules   Rules = "proxy"
	LibraryRules Rules = "library"
)

// UpstreamTLS holds the settings of connections to https upstreams.
type UpstreamTLS struct {
	// CA names a PEM file of the authorities to trust. Empty means the system's.
	CA string
	// ServerName is the name that certificates must bear. Empty means the URL's host.
	ServerName string
	// Cert and Key name the PEM files that the proxy identifies itself with, if any.
	Cert, Key string
}

// Health holds the settings of health checks. Zero times and counts are as in
// [constantwork.CheckerConfig].
type Health struct {
	// Path is what each upstream is asked for, such as /healthz. Empty means no checks.
	Path string `file:",short"`
	// GRPC makes the checks those of gRPC's health checking protocol, whose own path is then the default.
	GRPC bool
	// Service is the service that such a check asks about. Empty means the whole server.
	Service            string
	Period, Timeout    time.Duration
	DownAfter, UpAfter int
}

const (
	// MostUpstreams is how many one service may have.
	MostUpstreams = 1000
	// MostWeight is the largest weight of an upstream.
	MostWeight = 1_000_000
)

var usualPorts = map[string]string{"http": "80", "https": "443", "h2c": "80"}

func (s *Service) resolve(p *check.Problems, listen string) {
	s.To = resolveUpstreams(p, s.To, listen)
	if u, err := url.Parse("//" + s.Host); err != nil || u.Host != s.Host {
		p.Add("Host", "%q is not a host; write one such as api.example.com", s.Host)
	}
	checkKeyPair(p, "UpstreamTLS", s.UpstreamTLS.Cert, s.UpstreamTLS.Key)
	p.Nest("Health", s.Health.resolve())
	if s.RampUp.Off {
		s.RampUp.Over = 0
	} else {
		s.RampUp.Over = p.Duration("RampUp.Over", s.RampUp.Over, 10*time.Second)
	}
	s.Rules = check.Choice(p, "Rules", s.Rules, ProxyRules, LibraryRules)
	s.RetryKeyed = s.RetryKeyed || s.Rules == LibraryRules
	s.resolveHeaders(p)
}

func (s *Service) resolveHeaders(p *check.Problems) {
	p.Nest("RequestHeaders", s.RequestHeaders.resolve(true))
	p.Nest("ResponseHeaders", s.ResponseHeaders.resolve(false))
}

func resolveUpstreams(p *check.Problems, to []Upstream, listen string) []Upstream {
	if len(to) == 0 || len(to) > MostUpstreams {
		p.Add("To", "there are %d upstreams; list from 1 to %d, such as http://127.0.0.1:9000", len(to), MostUpstreams)
		return to
	}
	seen := map[string]bool{}
	for i, u := range to {
		err := checkUpstream(u.URL, listen)
		if err == nil && seen[u.URL] {
			err = fmt.Errorf("%q is listed twice; remove one", u.URL)
		}
		if seen[u.URL] = true; err != nil {
			p.Add(fmt.Sprintf("To[%d].URL", i), "%v", err)
		}
		if u.Share() < 0 || u.Share() > MostWeight {
			p.Add(fmt.Sprintf("To[%d].Weight", i), "%d is out of range; give a weight from 0 to %d", u.Share(), MostWeight)
		}
	}
	if !slices.ContainsFunc(to, func(u Upstream) bool { return u.Share() != 0 }) {
		p.Add("To[0].Weight", "every weight is zero, so requests would have nowhere to go; give one upstream a weight")
	}
	return slices.Clone(to)
}

func checkUpstream(text, listen string) error {
	if strings.Contains(text, "@") { // It may hold a password, so it is not repeated.
		return errors.New("an upstream's URL cannot hold a user or password; leave them out")
	}
	u, err := url.Parse(text)
	if err != nil || u.Hostname() == "" || usualPorts[u.Scheme] == "" {
		return fmt.Errorf("%q is not an HTTP URL; write one such as http://127.0.0.1:9000", text)
	}
	port := cmp.Or(u.Port(), usualPorts[u.Scheme])
	if n, err := strconv.ParseUint(port, 10, 16); err != nil || n == 0 {
		return fmt.Errorf("%q has a port out of range; give one from 1 to 65535", text)
	}
	if reaches(u.Hostname(), port, listen) {
		return errors.New("this is the listener's own address, so requests would go round in a loop; listen on another port")
	}
	if u.RawQuery != "" || u.Fragment != "" {
		return errors.New("an upstream's URL cannot hold a query or fragment; leave them out")
	}
	return nil
}

func (h *Health) resolve() error {
	if *h == (Health{}) {
		return nil
	}
	c, err := constantwork.CheckerConfig{Period: h.Period, Timeout: h.Timeout, DownAfter: h.DownAfter, UpAfter: h.UpAfter}.Resolve()
	p, _ := errors.AsType[check.Problems](err)
	h.Period, h.Timeout, h.DownAfter, h.UpAfter = c.Period, c.Timeout, c.DownAfter, c.UpAfter
	if h.GRPC {
		h.Path = cmp.Or(h.Path, "/grpc.health.v1.Health/Check")
	} else if h.Service != "" {
		p.Add("Service", "only a gRPC health check names a service; add grpc: true, or leave it out")
	}
	if _, err := url.ParseRequestURI(h.Path); err != nil || h.Path[0] != '/' {
		p.Add("Path", "%q is not a path; write one such as /healthz", h.Path)
	}
	return p.Err()
}
