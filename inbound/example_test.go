package inbound_test

import (
	"context"
	"errors"
	"fmt"
	"log"
	"time"

	"github.com/seawall-go/seawall"
	"github.com/seawall-go/seawall/inbound"
	"github.com/seawall-go/seawall/ratelimit"
)

func Example() {
	api, err := inbound.New(inbound.Config{Name: "api", RateLimit: ratelimit.Config{Rate: ratelimit.Per(2, time.Hour)}})
	if err != nil {
		log.Fatal(err)
	}
	for _, client := range []string{"batch", "batch", "batch", "shop"} {
		err := api.Do(context.Background(), client, func(context.Context) error { return nil })
		fmt.Println(client, "limited:", errors.Is(err, seawall.ErrRateLimited))
	}
	// Output:
	// batch limited: false
	// batch limited: false
	// batch limited: true
	// shop limited: false
}
