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
	"github.com/seawall-go/seawall/internal/check/route"
)

// A Listener is one entry of the proxy list: an address, and the service behind it.
type Listener struct {
	// Listen is HOST:PORT. A bare port, or :PORT, is on loopback.
	Listen string
	// To lists the upstreams, at most 1,000, as http, https or h2c URLs.
	To []string
	// Inbound and Outbound name the gate and the guard. Empty means one of the
	// listener's own, with the defaults.
	Inbound, Outbound string

	// Host is the Host header that upstreams get. Empty means the client's.
	Host string
	// TLS makes the listener speak HTTPS.
	TLS KeyPair
	// UpstreamTLS says how to reach the upstreams whose scheme is https.
	UpstreamTLS UpstreamTLS
	Health      Health
	DNS         DNS
	GRPC        GRPC

	// RetryKeyed lets a POST or PATCH with an Idempotency-Key be repeated.
	RetryKeyed bool
	// ReplayBytes is the largest request body that is kept to be sent again. Zero means 64 KiB.
	ReplayBytes int `file:",bytes"`

	// Fallbacks answer in place of a 500, 502, 503 or 504.
	Fallbacks []Fallback
	// LastGoodBytes is the room for last good responses, of which one may take a
	// sixteenth. Zero means 32 MiB.
	LastGoodBytes int `file:",bytes"`

	// HeaderTimeout is how long a client may take over a request's headers. Zero means 10s.
	HeaderTimeout time.Duration
	// IdleTimeout is how long a client's connection may go unused. Zero means 2 minutes.
	IdleTimeout time.Duration
	// MaxHeaderBytes limits a request's headers. Zero means 64 KiB.
	MaxHeaderBytes int `file:",bytes"`
	// MaxConnections is how many clients may be connected; more wait. Zero means 20,000.
	MaxConnections int
}

// A KeyPair names the PEM files of a certificate and its private key.
type KeyPair struct {
	Cert, Key string
}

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

// DNS says how the names of upstreams are refreshed. Zero times are as in
// [constantwork.ResolverConfig].
type DNS struct {
	Period, Timeout, MaxAge time.Duration
}

const mostUpstreams = 1000

var usualPorts = map[string]string{"http": "80", "https": "443", "h2c": "80"}

// Resolve returns a copy of l with its defaults filled in, and an error that
// lists every wrong field. It reads no file.
func (l Listener) Resolve() (Listener, error) {
	var p check.Problems
	if l.Listen == "" {
		p.Add("Listen", "it is missing; write an address such as 127.0.0.1:8080")
	}
	l.Listen = resolveAddress(&p, l.Listen)
	l.To = resolveUpstreams(&p, l.To, l.Listen)
	if u, err := url.Parse("//" + l.Host); err != nil || u.Host != l.Host {
		p.Add("Host", "%q is not a host; write one such as api.example.com", l.Host)
	}
	checkKeyPair(&p, "TLS", l.TLS.Cert, l.TLS.Key)
	checkKeyPair(&p, "UpstreamTLS", l.UpstreamTLS.Cert, l.UpstreamTLS.Key)
	p.Nest("Health", l.Health.resolve())
	p.Nest("GRPC", l.GRPC.resolve())
	dns, err := constantwork.ResolverConfig{Period: l.DNS.Period, Timeout: l.DNS.Timeout, MaxAge: l.DNS.MaxAge}.Resolve()
	p.Nest("DNS", err)
	l.DNS = DNS{Period: dns.Period, Timeout: dns.Timeout, MaxAge: dns.MaxAge}

	l.Fallbacks = slices.Clone(l.Fallbacks)
	var table route.Table
	for i := range l.Fallbacks {
		p.Nest(fmt.Sprintf("Fallbacks[%d]", i), l.Fallbacks[i].resolve(&table))
	}
	l.ReplayBytes = p.Count("ReplayBytes", l.ReplayBytes, 64<<10, 1<<30)
	l.LastGoodBytes = p.Count("LastGoodBytes", l.LastGoodBytes, 32<<20, 1<<30)
	l.HeaderTimeout = p.Duration("HeaderTimeout", l.HeaderTimeout, 10*time.Second)
	l.IdleTimeout = p.Duration("IdleTimeout", l.IdleTimeout, 2*time.Minute)
	l.MaxHeaderBytes = p.Count("MaxHeaderBytes", l.MaxHeaderBytes, 64<<10, 16<<20)
	l.MaxConnections = p.Count("MaxConnections", l.MaxConnections, 20_000, 10_000_000)
	return l, p.Err()
}

func resolveUpstreams(p *check.Problems, to []string, listen string) []string {
	if len(to) == 0 || len(to) > mostUpstreams {
		p.Add("To", "there are %d upstreams; list from 1 to %d, such as http://127.0.0.1:9000", len(to), mostUpstreams)
		return to
	}
	for i, text := range to {
		err := checkUpstream(text, listen)
		if err == nil && slices.Index(to, text) < i {
			err = fmt.Errorf("%q is listed twice; remove one", text)
		}
		if err != nil {
			p.Add(fmt.Sprintf("To[%d]", i), "%v", err)
		}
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

func checkKeyPair(p *check.Problems, field, cert, key string) {
	if (cert == "") != (key == "") {
		p.Add(field, "a certificate and its key go together; give both cert and key")
	}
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
