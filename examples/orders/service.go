package main

import (
	"context"
	"net/http"
	"time"

	"github.com/jackc/pgx/v5/pgxpool"

	"github.com/seawall-go/seawall"
	"github.com/seawall-go/seawall/consumer"
	"github.com/seawall-go/seawall/fallback"
	"github.com/seawall-go/seawall/idempotency"
	"github.com/seawall-go/seawall/inbound"
	"github.com/seawall-go/seawall/outbound"
	"github.com/seawall-go/seawall/ratelimit"
	"github.com/seawall-go/seawall/seawallhttp"
	"github.com/seawall-go/seawall/seawallpgx"
	"github.com/seawall-go/seawall/store/postgres"
)

type service struct {
	gate               *inbound.Gate
	database, payments *outbound.Guard
	prices             *fallback.Cache[string, int]
	handler            http.Handler
	shipping           *consumer.Consumer[message]
	close              func()
}

// newService is all of the service's protection.
func newService(databaseURL, vendorURL string, lease time.Duration) *service {
	s := &service{
		gate: must(inbound.New(inbound.Config{Name: "orders", Routes: []inbound.Route{
			{Match: "POST /orders", Idempotency: &idempotency.Config{Required: true, Lease: lease}},
		}})),
		database: must(outbound.New(outbound.Config{Name: "database"})),
		payments: must(outbound.New(outbound.Config{Name: "payments", Quota: &outbound.QuotaConfig{
			Limits: map[string]outbound.Limit{"requests": {Rate: ratelimit.Per(vendorRate, time.Second)}},
		}})),
		prices: must(fallback.NewCache[string, int](fallback.CacheConfig{Name: "prices", TTL: 10 * time.Second, MaxAge: time.Hour})),
	}
	pool, keys := must(pgxpool.New(context.Background(), databaseURL)), must(postgres.Open(databaseURL))
	s.close = func() {
		keys.Close()
		pool.Close()
	}
	check(s.gate.UseStore(keys))

	db := seawallpgx.New(s.database, pool)
	shop := &shop{
		db:     db,
		prices: s.prices,
		vendor: vendor{vendorURL, &http.Client{Transport: seawallhttp.Transport(s.payments, nil)}},
	}
	s.handler = seawallhttp.Handler(s.gate, shop.routes())
	s.shipping = must(consumer.New(consumer.Config{Name: "shipping"}, outbox(db, lease), shipper{db}.ship))

	for _, part := range []interface{ Observe(seawall.Observer) }{s.gate, s.database, s.payments, s.prices, s.shipping, keys} {
		part.Observe(seawall.Log(nil))
	}
	return s
}
