package proxy

import (
	"context"
	"errors"
	"net"
	"net/netip"
	"net/url"
	"slices"
	"syscall"
	"time"

	"github.com/seawall-go/seawall/internal/config/policyfile"
)

// firstLookup is how long a pool's first health checks wait for the addresses of its names.
const firstLookup = time.Second

// lookUp returns the sorted addresses of each URL that has a name. It waits only for
// a name that is new, and only until ctx ends. One with no answer keeps what was known.
func (p *pool) lookUp(ctx context.Context) map[string][]netip.Addr {
	r, found := p.settings.Load(), map[string][]netip.Addr{}
	for _, text := range p.urls() {
		u, _ := url.Parse(text) // The policy has checked it.
		if _, err := netip.ParseAddr(u.Hostname()); err == nil {
			continue
		}
		addrs, err := p.resolver.Lookup(ctx, u.Hostname())
		if slices.SortFunc(addrs, netip.Addr.Compare); err != nil {
			addrs = r.addresses[text]
		}
		found[text] = addrs
	}
	return found
}

// apart returns those of a name's sorted addresses that are upstreams of their own, or none if the
// name is one upstream. A machine often has an address in each family, so IPv6 counts only if it is alone.
func apart(addrs []netip.Addr, names int) []netip.Addr {
	if v6 := slices.IndexFunc(addrs, netip.Addr.Is6); v6 > 0 {
		addrs = addrs[:v6]
	}
	if addrs = addrs[:min(len(addrs), policyfile.MostUpstreams/names)]; len(addrs) < 2 {
		return nil
	}
	return addrs
}

// dialerOf returns the way to connect to u. The URL keeps its name, which certificates bear.
func (p *pool) dialerOf(u *upstream) dialFunc {
	byName := p.resolver.Dialer(p.dial)
	if !u.addr.IsValid() {
		return byName
	}
	return func(ctx context.Context, network, address string) (net.Conn, error) {
		host, port, _ := net.SplitHostPort(address)
		if _, err := p.resolver.Lookup(ctx, host); err != nil { // Its addresses are too old to trust.
			return nil, &net.OpError{Op: "dial", Net: network, Err: err}
		}
		conn, err := p.dial(ctx, network, net.JoinHostPort(u.addr.String(), port))
		if errors.Is(err, syscall.ENETUNREACH) && u.addr.Is4() { // This machine may have only IPv6.
			if conn, err := byName(ctx, "tcp6", address); err == nil {
				return conn, nil
			}
		}
		return conn, err
	}
}
