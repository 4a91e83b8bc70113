package seawallhttp_test

import (
	"fmt"
	"log"
	"net/http"
	"net/http/httptest"

	"github.com/seawall-go/seawall/inbound"
	"github.com/seawall-go/seawall/outbound"
	"github.com/seawall-go/seawall/retry"
	"github.com/seawall-go/seawall/seawallhttp"
)

func Example() {
	api, err := inbound.New(inbound.Config{Name: "api"})
	if err != nil {
		log.Fatal(err)
	}
	flaky := http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if retry.Attempt(r.Context()) == 1 {
			w.WriteHeader(http.StatusInternalServerError)
		}
	})
	server := httptest.NewServer(seawallhttp.Handler(api, flaky))
	defer server.Close()

	guard, err := outbound.New(outbound.Config{Name: "api"})
	if err != nil {
		log.Fatal(err)
	}
	client := &http.Client{Transport: seawallhttp.Transport(guard, nil)}
	resp, err := client.Get(server.URL)
	if err != nil {
		log.Fatal(err)
	}
	defer resp.Body.Close()
	fmt.Println(resp.Status, "after", guard.Stats().Retry.Retried, "retry")
	// Output: 200 OK after 1 retry
}
