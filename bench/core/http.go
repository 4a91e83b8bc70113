package main

import (
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"

	"github.com/seawall-go/seawall/inbound"
	"github.com/seawall-go/seawall/outbound"
	"github.com/seawall-go/seawall/seawallhttp"
)

// The handler does no work, and client and server share the machine, so every
// cost of the adapter shows.
func httpContests() []contest {
	hello := http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { _, _ = io.WriteString(w, "hello") })
	var contests []contest
	for _, callers := range []int{1, 16} {
		guard, gate := must(outbound.New(outbound.Config{})), must(inbound.New(inbound.Config{}))
		ours := roundTrip(seawallhttp.Transport(guard, nil), seawallhttp.Handler(gate, hello))
		bare := roundTrip(&http.Transport{MaxIdleConnsPerHost: 1024, Proxy: http.ProxyFromEnvironment}, hello)
		contests = append(contests, contest{fmt.Sprintf("HTTP round trip, %d at once", callers), callers, ours, []peer{{"bare net/http", 0.9, bare}}})
	}
	return contests
}

func roundTrip(transport http.RoundTripper, handler http.Handler) func() {
	url := httptest.NewServer(handler).URL
	client := &http.Client{Transport: transport}
	return func() {
		resp, err := client.Get(url)
		check(err)
		must(io.Copy(io.Discard, resp.Body))
		check(resp.Body.Close())
		if resp.StatusCode != http.StatusOK {
			check(fmt.Errorf("the response was %s", resp.Status))
		}
	}
}
