package policyfile

import (
	"fmt"
	"regexp"
	"slices"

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
