package policyfile

import (
	"net"
	"time"

	"github.com/seawall-go/seawall/internal/check"
)

// Admin holds the settings of the proxy's admin listener.
type Admin struct {
	// Listen is HOST:PORT. A bare port, or :PORT, is on loopback. Empty means no admin listener.
	Listen string `file:",short"`
	// Token is the bearer token that all but the two probes then need, such as
	// ${ADMIN_TOKEN}. It may be empty only on loopback.
	Token Secret
	// AllowFaults lets operators inject faults into guards, for a game day. It also holds for
	// the admin handler of a Go program.
	AllowFaults bool
}

// Resolve returns a copy of a with its defaults filled in, and an error that
// lists every wrong field.
func (a Admin) Resolve() (Admin, error) {
	var p check.Problems
	a.Listen = resolveAddress(&p, a.Listen)
	host, _, err := net.SplitHostPort(a.Listen)
	switch {
	case a.Listen == "" && a.Token != "":
		p.Add("Listen", "it is missing, so the token serves nothing; write an address such as 127.0.0.1:9901")
	case err == nil && len(p) == 0 && a.Token == "" && !isLoopback(host):
		p.Add("Listen", "others can reach %s; give a token, or listen on 127.0.0.1", a.Listen)
	}
	return a, p.Err()
}

// Shutdown says how the proxy stops.
type Shutdown struct {
	// Delay is how long it serves on after it fails readiness, so that load
	// balancers can notice. Zero means not at all.
	Delay time.Duration
	// Drain is how long the requests under way then have. Zero means 25s.
	Drain time.Duration
}

// Resolve returns a copy of s with its defaults filled in, and an error that
// lists every wrong field.
func (s Shutdown) Resolve() (Shutdown, error) {
	var p check.Problems
	s.Delay = p.Duration("Delay", s.Delay, 0)
	s.Drain = p.Duration("Drain", s.Drain, 25*time.Second)
	return s, p.Err()
}
