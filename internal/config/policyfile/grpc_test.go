package policyfile_test

import (
	"strings"
	"testing"

	"github.com/seawall-go/seawall/internal/config/policyfile"
)

func TestAWrongGRPCSettingIsExplained(t *testing.T) {
	for setting, want := range map[string]string{
		"grpc: {idempotent: shop.Cart.Get}": "such as /shop.Cart/Get",
		"grpc: {idempotent: /}":             "is no method or service",
		"grpc: {unary: /shop.Cart/*}":       "is no method or service",
		"health: {service: shop.Cart}":      "add grpc: true",
	} {
		if _, err := policyfile.Parse("f", []byte("proxy: {listen: 80, to: 'h2c://a', "+setting+"}")); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v", setting, err)
		}
	}
}

func TestAGRPCHealthCheckHasItsOwnPath(t *testing.T) {
	if got := resolve(t, "proxy: {listen: 80, to: 'h2c://a', health: {grpc: true}, grpc: {unary: /}}").Proxy[0].Health.Path; got != "/grpc.health.v1.Health/Check" {
		t.Errorf("it is %q", got)
	}
}
