// Orders is a service that takes each order, charges it and ships it exactly once, whatever
// is killed. It has Postgres, a payment vendor with a quota, a cache and a queue consumer.
//
//	createdb shop && psql shop -f examples/orders/schema.sql
//	go run ./examples/orders -database postgres://127.0.0.1/shop
//	curl -H 'Idempotency-Key: 1' -d 'sku=anchor&country=NL&card=4242' 127.0.0.1:8080/orders
package main

import (
	"context"
	"errors"
	"flag"
	"log"
	"net/http"
	"os"
	"os/signal"
	"syscall"
	"time"

	"golang.org/x/sync/errgroup"
)

func main() {
	address := flag.String("listen", "127.0.0.1:8080", "address of the service")
	database := flag.String("database", "postgres://127.0.0.1/shop", "URL of a database that has schema.sql")
	vendor := flag.String("vendor", "", "URL of the payment vendor; without one, a stand-in is started")
	lease := flag.Duration("lease", 10*time.Second, "how long the keys and messages of a dead replica stay taken")
	flag.Parse()
	if *vendor == "" {
		*vendor = startVendor()
	}

	s := newService(*database, *vendor, *lease)
	defer s.close()
	server := &http.Server{Addr: *address, Handler: s.handler, ReadHeaderTimeout: 10 * time.Second}

	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	defer stop()
	parts, ctx := errgroup.WithContext(ctx)
	parts.Go(server.ListenAndServe)
	parts.Go(func() error { return s.shipping.Run(ctx) })
	<-ctx.Done()

	drain, cancel := context.WithTimeout(context.Background(), 30*time.Second)
	defer cancel()
	if err := errors.Join(server.Shutdown(drain), s.gate.Flush(drain)); err != nil {
		log.Print(err)
	}
	if err := parts.Wait(); !errors.Is(err, http.ErrServerClosed) {
		check(err)
	}
}

func check(err error) {
	if err != nil {
		log.Fatal(err)
	}
}

func must[T any](value T, err error) T {
	check(err)
	return value
}
