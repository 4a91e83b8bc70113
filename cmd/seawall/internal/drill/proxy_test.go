//go:build !race

// The race detector would make these take minutes.

package drill_test

import (
	"strings"
	"testing"

	"github.com/seawall-go/seawall/cmd/seawall/internal/drill"
)

func TestTheRetriesOfAProxyBeforeAServiceAreNamedAndCured(t *testing.T) {
	t.Parallel()
	r := run(t, parse(t, `
duration: 10s
inbound: {edge: {}}
outbound: {app: {timeout: {attempt: 300ms}, retry: {attempts: 5, budget: off}, breaker: off}}
proxy: [{inbound: edge, outbound: app}]
services: {app: {inbound: edge}}
load: [{to: app, rate: 4/s}]`), drill.Options{MaxFaults: 5})
	says(t, only(t, r, drill.Amplification, "app").Cause, "the proxy tries app up to 5 times with no budget")
	reproduces(t, r)
}

func TestOnlyTheWritesThatAProxyRepeatsAreBlamed(t *testing.T) {
	t.Parallel()
	r := run(t, parse(t, `
duration: 10s
inbound: {edge: {idempotency: {}}}
outbound: {app: {timeout: {attempt: 300ms}}}
proxy: [{inbound: edge, outbound: app, retry_keyed: true}]
services: {app: {inbound: edge}}
load: [{to: app, route: POST /pay, keyed: true, rate: 2/s}, {to: app, route: POST /order, rate: 2/s, outbound: app}]`), drill.Options{MaxFaults: 1})
	f := only(t, r, drill.Duplicate, "app")
	if says(t, f.Cause, "retry_keyed"); strings.Contains(f.Cause, "no idempotency key") {
		t.Error(f.Cause)
	}
	reproduces(t, r)
}

func TestACureKeepsAGuardInItsProxy(t *testing.T) {
	t.Parallel()
	r := run(t, parse(t, `
duration: 10s
outbound: {side: {timeout: {attempt: 20s}, bulkhead: off, breaker: off}}
proxy: [{outbound: side}]
services:
  web: {workers: 6, routes: [{match: /a, calls: [{to: a, outbound: side}]}, {match: /b, calls: [{to: b, outbound: side}]}]}
  a: {}
  b: {}
load: [{to: web, route: /a, rate: 3/s, patience: 1s}, {to: web, route: /b, rate: 3/s, patience: 1s}]`), drill.Options{MaxFaults: 1})
	f := only(t, r, drill.Spread, "a")
	if reproduces(t, r); strings.Contains(f.Cure.Settings, "services") {
		t.Errorf("the cure takes calls out of the proxy:\n%s", f.Cure.Settings)
	}
}
