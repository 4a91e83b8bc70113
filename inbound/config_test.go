package inbound_test

import (
	"net/netip"
	"testing"

	"github.com/seawall-go/seawall/idempotency"
	"github.com/seawall-go/seawall/inbound"
)

func TestEditingWhatConfigReturnsLeavesTheGateAlone(t *testing.T) {
	local := []netip.Prefix{netip.MustParsePrefix("127.0.0.0/8")}
	config := inbound.Config{
		TrustedProxies: local, TrustedPeers: local, Idempotency: &idempotency.Config{},
		Routes: []inbound.Route{{Match: "/pay", Idempotency: &idempotency.Config{}}},
	}
	g, err := inbound.New(config)
	if err != nil {
		t.Fatal(err)
	}
	c := g.Config()
	c.TrustedProxies[0], c.TrustedPeers[0], c.Routes[0].Match = netip.Prefix{}, netip.Prefix{}, "/"
	c.Idempotency.Off, c.Routes[0].Idempotency.Off = true, true
	if c = g.Config(); c.TrustedProxies[0] != local[0] || c.TrustedPeers[0] != local[0] || c.Routes[0].Match != "/pay" || c.Idempotency.Off || c.Routes[0].Idempotency.Off {
		t.Errorf("the gate now has %+v", c)
	}
}
