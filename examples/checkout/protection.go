package main

import (
	"log"
	"net/http"
	"time"

	"github.com/seawall-go/seawall"
	"github.com/seawall-go/seawall/fallback"
	"github.com/seawall-go/seawall/idempotency"
	"github.com/seawall-go/seawall/inbound"
	"github.com/seawall-go/seawall/outbound"
	"github.com/seawall-go/seawall/ratelimit"
	"github.com/seawall-go/seawall/seawallhttp"
	"github.com/seawall-go/seawall/timeout"
)

// newShop is all of the shop's protection. Each dependency has timeouts, retries
// on a budget, a breaker, a bulkhead and a connection pool of its own. Keys make a
// checkout safe for the customer to repeat, and a payment safe for the shop to.
func newShop(backends string) http.Handler {
	dependency := func(name string, attempt time.Duration, options ...seawallhttp.TransportOption) service {
		guard := must(outbound.New(outbound.Config{Name: name, Timeout: timeout.Config{Attempt: attempt}}))
		guard.Observe(seawall.Log(nil))
		return service{backends + "/" + name, &http.Client{Transport: seawallhttp.Transport(guard, nil, options...)}}
	}
	s := &shop{
		payments:        dependency("payments", 3*time.Second, seawallhttp.AddKeys()),
		inventory:       dependency("inventory", time.Second),
		pricing:         dependency("pricing", time.Second),
		recommendations: dependency("recommendations", time.Second),
		page:            must(fallback.New(fallback.Config{Patience: 500 * time.Millisecond})),
		prices:          must(fallback.NewCache[string, int](fallback.CacheConfig{MaxAge: time.Hour})),
	}
	api := must(inbound.New(inbound.Config{
		Name:      "shop",
		Timeout:   10 * time.Second,
		RateLimit: ratelimit.Config{Rate: ratelimit.Per(100, time.Second)},
		Routes:    []inbound.Route{{Match: "POST /checkout/", Priority: seawall.Critical, Idempotency: &idempotency.Config{}}},
	}))
	return seawallhttp.Handler(api, s.routes())
}

func must[T any](value T, err error) T {
	if err != nil {
		log.Fatal(err)
	}
	return value
}
