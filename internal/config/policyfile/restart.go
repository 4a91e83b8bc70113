package policyfile

import (
	"fmt"
	"net"
	"slices"

	"github.com/seawall-go/seawall/internal/check"
)

// CheckRestart objects to changes in what a process opens once. Both files are resolved.
func CheckRestart(p *check.Problems, before, next File) {
	refuse := func(changed bool, field, change string) {
		if changed {
			p.Add(field, "%s takes a restart; restart, or undo it so that the rest of the file can apply", change)
		}
	}
	refuse(before.Store != next.Store, "Store", "a change of store")
	refuse(before.Admin.Listen != next.Admin.Listen, "Admin.Listen", "a change of the admin listener")
	for i, was := range Pair(before.Proxy, next.Proxy) {
		if was < 0 {
			continue
		}
		a, b, field := before.Proxy[was], next.Proxy[i], fmt.Sprintf("Proxy[%d].", i)
		refuse((a.TLS.Cert == "") != (b.TLS.Cert == ""), field+"TLS", "turning it on or off")
		refuse(a.HeaderTimeout != b.HeaderTimeout, field+"HeaderTimeout", "a change")
		refuse(a.IdleTimeout != b.IdleTimeout, field+"IdleTimeout", "a change")
		refuse(a.MaxHeaderBytes != b.MaxHeaderBytes, field+"MaxHeaderBytes", "a change")
		refuse(a.MaxConnections != b.MaxConnections, field+"MaxConnections", "a change")
	}
}

// Pair returns for each listener of next the index of the one in before that has its
// address, or -1. Those on port 0 are paired in their order. All are resolved.
func Pair(before, next []Listener) []int {
	taken, pairs := make([]bool, len(before)), slices.Repeat([]int{-1}, len(next))
	for i, l := range next {
		host, port, _ := net.SplitHostPort(l.Listen)
		for j, old := range before {
			if oldHost, oldPort, _ := net.SplitHostPort(old.Listen); !taken[j] && port == oldPort && sameHost(host, oldHost) {
				pairs[i], taken[j] = j, true
				break
			}
		}
	}
	return pairs
}
