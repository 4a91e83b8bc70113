package policyfile

import (
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/seawall-go/seawall/internal/check"
)

// GRPC says what the proxy cannot see of the methods of gRPC, gRPC-Web and Connect.
type GRPC struct {
	// Idempotent lists the methods, such as /shop.Cart/Get, and the services, such as
	// /shop.Cart/, whose calls may be repeated like a PUT.
	Idempotent []string
	// Unary lists those that never stream, or is / for all. Upstreams get the proxy's
	// timeout as the deadline of such a call, if the client's is longer.
	Unary []string
}

const mostMethods = 10_000

var methodName = regexp.MustCompile(`^/[\w.]+/\w*$`)

func (g *GRPC) resolve() error {
	var p check.Problems
	checkNames := func(field string, names []string, orAll bool) {
		if len(names) > mostMethods {
			p.Add(field, "%d names are too many; the most is %d", len(names), mostMethods)
			return
		}
		for i, name := range names {
			if !methodName.MatchString(name) && (name != "/" || !orAll) {
				p.Add(fmt.Sprintf("%s[%d]", field, i), "%q is no method or service; write one such as /shop.Cart/Get or /shop.Cart/", name)
			}
		}
	}
	checkNames("Idempotent", g.Idempotent, false)
	checkNames("Unary", g.Unary, true)
	g.Idempotent, g.Unary = slices.Clone(g.Idempotent), slices.Clone(g.Unary)
	return p.Err()
}

// grpcOverHTTP1 names the warning that an upstream is checked by gRPC, and is spoken to in HTTP/1.1.
const grpcOverHTTP1 = "grpc_over_http1"

// grpcSchemes returns those warnings for f, one for each service.
func (f *File) grpcSchemes() (warnings []Warning) {
	for i, l := range f.Proxy {
		review := func(field string, s Service) {
			j := slices.IndexFunc(s.To, func(u Upstream) bool { return strings.HasPrefix(strings.ToLower(u.URL), "http:") })
			if s.Health.GRPC && j >= 0 {
				text := fmt.Sprintf("http means HTTP/1.1, which a gRPC server does not speak, so its checks and calls would fail; write %q", "h2c"+s.To[j].URL[len("http"):])
				warnings = append(warnings, Warning{Problem: f.reading.Problem(fmt.Sprintf("%s.To[%d].URL", field, j), text), Name: grpcOverHTTP1, Policy: l.policyName()})
			}
		}
		review(fmt.Sprintf("Proxy[%d]", i), l.Service)
		for j, b := range l.Backends {
			review(fmt.Sprintf("Proxy[%d].Backends[%d]", i, j), b.Service)
		}
	}
	return warnings
}
