package fallback_test

import (
	"context"
	"errors"
	"fmt"
	"log"

	"github.com/seawall-go/seawall/fallback"
)

// A checkout page outlives its pricing and recommendation services. In a real
// shop each function would be a guarded call, such as outbound.Get.
func Example() {
	checkout, err := fallback.New(fallback.Config{Name: "checkout"})
	if err != nil {
		log.Fatal(err)
	}
	prices, err := fallback.NewCache[string, int](fallback.CacheConfig{})
	if err != nil {
		log.Fatal(err)
	}
	var pricingErr error
	getPrice := func(context.Context) (int, error) { return 25, pricingErr }
	getStock := func(context.Context) (int, error) { return 3, nil }
	getIdeas := func(ctx context.Context) ([]string, error) { <-ctx.Done(); return nil, ctx.Err() }

	for range 2 {
		var price, stock fallback.Answer[int]
		var ideas fallback.Answer[[]string]
		err := checkout.Gather(context.Background(),
			fallback.Essential("pricing", &price, getPrice, prices.LastGood("kettle")),
			fallback.Essential("inventory", &stock, getStock),
			fallback.Optional("recommendations", &ideas, getIdeas, fallback.Default([]string{"tea"})),
		)
		if err != nil {
			log.Fatal(err)
		}
		fmt.Println(price.Value, price.Source, price.Cause, stock.Value, ideas.Value)
		pricingErr = errors.New("pricing is down")
	}
	// Output:
	// 25 primary <nil> 3 [tea]
	// 25 last_good pricing is down 3 [tea]
}

func ExampleGet() {
	search, err := fallback.New(fallback.Config{Name: "search"})
	if err != nil {
		log.Fatal(err)
	}
	ranked := func(context.Context) (string, error) { return "", errors.New("the ranker is down") }
	byDate := func(context.Context) (string, error) { return "newest first", nil }

	hits, err := fallback.Get(context.Background(), search, ranked, fallback.Try("by date", byDate), fallback.Default("no results"))
	if err != nil {
		log.Fatal(err)
	}
	fmt.Printf("%s (degraded: %t, from %s, because %v)\n", hits.Value, hits.Degraded(), hits.Source, hits.Cause)
	// Output: newest first (degraded: true, from by date, because the ranker is down)
}
