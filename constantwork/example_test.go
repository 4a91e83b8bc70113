package constantwork_test

import (
	"context"
	"errors"
	"fmt"
	"io"
	"log"
	"net/http"
	"strings"

	"github.com/seawall-go/seawall"
	"github.com/seawall-go/seawall/constantwork"
)

func ExamplePoller() {
	ctx, stop := context.WithCancel(context.Background())
	defer stop()
	// A real program would use constantwork.File or constantwork.URL.
	source := func(context.Context) (io.ReadCloser, error) { return io.NopCloser(strings.NewReader("sale: on")), nil }
	flags, err := constantwork.NewPoller(constantwork.PollerConfig{Confirm: true, ChangesOnly: true}, source, func(state []byte) error {
		fmt.Printf("now in force: %s\n", state)
		return nil
	})
	if err == nil {
		err = flags.Load(ctx)
	}
	if err != nil {
		fmt.Println(err)
		return
	}
	go func() { _ = flags.Run(ctx) }()
	// Output: now in force: sale: on
}

func ExampleResolver() {
	dns, err := constantwork.NewResolver(constantwork.ResolverConfig{}, nil)
	if err != nil {
		log.Fatal(err)
	}
	go func() { _ = dns.Run(context.Background()) }()
	client := &http.Client{Transport: &http.Transport{DialContext: dns.Dialer(nil), ForceAttemptHTTP2: true}}
	defer client.CloseIdleConnections()
}

func ExampleChecker() {
	// For targets that are URLs, use constantwork.HTTPCheck.
	check := func(_ context.Context, target string) error {
		if target == "west" {
			return errors.New("connection refused")
		}
		return nil
	}
	health, err := constantwork.NewChecker(constantwork.CheckerConfig{Targets: []string{"east", "west"}}, check)
	if err != nil {
		log.Fatal(err)
	}
	ctx, stop := context.WithCancel(context.Background())
	health.Observe(func(_ context.Context, e seawall.Event) {
		fmt.Println(e.Route, "is", e.State)
		stop()
	})
	_ = health.Run(ctx)
	fmt.Println(health.Healthy("east"), health.Healthy("west"))
	// Output:
	// east is up
	// true false
}
