// Checkout is a shop that calls payments, inventory, pricing and recommendations.
// It starts all five on loopback, and says how to break the four.
package main

import (
	"flag"
	"fmt"
	"log"
	"net"
	"net/http"
	"time"
)

const guide = `The shop is open. Try:

  curl %[1]s/products/anchor
  curl -X POST %[1]s/checkout/anchor

Break a dependency (payments, inventory, pricing or recommendations), and try again:

  curl -X PUT %[2]s/faults/recommendations/slow
  curl -X PUT %[2]s/faults/pricing/down
  curl -X PUT %[2]s/faults/pricing/none

Lose the reply to a payment, and check out twice with one key. It is charged once:

  curl -X PUT %[2]s/faults/payments/lost
  curl -X POST -H 'Idempotency-Key: order-1' %[1]s/checkout/anchor
  curl -X POST -H 'Idempotency-Key: order-1' %[1]s/checkout/anchor
`

func main() {
	address := flag.String("listen", "127.0.0.1:8080", "address of the shop")
	flag.Parse()

	backends := must(net.Listen("tcp", "127.0.0.1:0"))
	go serve(backends, newBackends())
	shop := must(net.Listen("tcp", *address))
	fmt.Printf(guide, urlOf(shop), urlOf(backends))
	serve(shop, newShop(urlOf(backends)))
}

func urlOf(l net.Listener) string { return "http://" + l.Addr().String() }

func serve(l net.Listener, h http.Handler) {
	log.Fatal((&http.Server{Handler: h, ReadHeaderTimeout: 10 * time.Second}).Serve(l))
}
