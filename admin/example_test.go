package admin_test

import (
	"context"
	"fmt"
	"log"
	"maps"
	"net/http"
	"net/http/httptest"
	"strings"

	"github.com/seawall-go/seawall/admin"
	"github.com/seawall-go/seawall/outbound"
)

func Example() {
	payments, err := outbound.New(outbound.Config{Name: "payments"})
	if err != nil {
		log.Fatal(err)
	}
	server := httptest.NewServer(admin.Handler(admin.Config{
		Guards: maps.All(map[string]*outbound.Guard{"payments": payments}),
	}))
	defer server.Close()

	req, _ := http.NewRequest(http.MethodPut, server.URL+"/outbound/payments/breaker", strings.NewReader("open"))
	if resp, err := server.Client().Do(req); err == nil {
		resp.Body.Close()
	}
	fmt.Println(payments.Do(context.Background(), func(context.Context) error { return nil }))
	// Output: seawall: payments: the circuit breaker is open; retry after 5s
}
