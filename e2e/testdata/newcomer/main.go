// Newcomer is a first program: a protected client calls a protected server that fails once.
package main

import (
	"errors"
	"fmt"
	"log"
	"net/http"
	"net/http/httptest"
	"sync/atomic"

	"github.com/seawall-go/seawall/inbound"
	"github.com/seawall-go/seawall/outbound"
	"github.com/seawall-go/seawall/seawallhttp"
)

func main() {
	guard, guardErr := outbound.New(outbound.Config{Name: "payments"})
	gate, gateErr := inbound.New(inbound.Config{Name: "api"})
	if err := errors.Join(guardErr, gateErr); err != nil {
		log.Fatal(err)
	}
	var attempts atomic.Int64
	server := httptest.NewServer(seawallhttp.Handler(gate, http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		if attempts.Add(1) == 1 {
			w.WriteHeader(http.StatusServiceUnavailable)
		}
	})))
	defer server.Close()
	client := &http.Client{Transport: seawallhttp.Transport(guard, nil)}
	resp, err := client.Get(server.URL)
	if err != nil {
		log.Fatal(err)
	}
	defer resp.Body.Close()
	fmt.Println(resp.Status, "after", attempts.Load(), "attempts")
}
