package policyfile

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"github.com/seawall-go/seawall/constantwork"
	"github.com/seawall-go/seawall/internal/check"
	"github.com/seawall-go/seawall/internal/check/route"
)

// A Listener is one entry of the proxy list: an address, and the service behind it.
type Listener struct {
	// Listen is HOST:PORT. A bare port, or :PORT, is on loopback.
	Listen string
	// Inbound names the gate. Empty means one of the listener's own, with the defaults.
	Inbound string
	// Service takes the requests that no backend matches.
	Service
	// Backends take the requests that match them, each with a guard of its own. At most 1,000.
	Backends []Backend

	// TLS makes the listener speak HTTPS.
	TLS  KeyPair
	DNS  DNS
	GRPC GRPC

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

// DNS says how the names of upstreams are refreshed. Zero times are as in
// [constantwork.ResolverConfig].
type DNS struct {
	Period, Timeout, MaxAge time.Duration
}

// Resolve returns a copy of l with its defaults filled in, and an error that
// lists every wrong field. It reads no file.
func (l Listener) Resolve() (Listener, error) {
	var p check.Problems
	if l.Listen == "" {
		p.Add("Listen", "it is missing; write an address such as 127.0.0.1:8080")
	}
	l.Listen = resolveAddress(&p, l.Listen)
	if len(l.To) > 0 || len(l.Backends) == 0 {
		l.resolve(&p, l.Listen)
	} else {
		l.resolveHeaders(&p)
	}
	l.Backends = resolveBackends(&p, l.Backends, l.Listen)
	checkKeyPair(&p, "TLS", l.TLS.Cert, l.TLS.Key)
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

// policyName is what a warning about l is accepted by.
func (l Listener) policyName() string { return cmp.Or(l.Inbound, l.Listen) }

func checkKeyPair(p *check.Problems, field, cert, key string) {
	if (cert == "") != (key == "") {
		p.Add(field, "a certificate and its key go together; give both cert and key")
	}
}
