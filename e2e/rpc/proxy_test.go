package rpc

import (
	"bufio"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"log/slog"
	"net/http/httptest"
	"strings"
	"testing"
	"time"

	"connectrpc.com/connect"

	"github.com/seawall-go/seawall/inbound"
	"github.com/seawall-go/seawall/internal/config/policyfile"
	"github.com/seawall-go/seawall/internal/proxy"
	"github.com/seawall-go/seawall/ratelimit"
)

// proxied runs a proxy before the upstreams, with these settings of its gate, and returns it as a shop.
func proxied(t *testing.T, gate string, upstreams ...*shop) *shop {
	var to []string
	for _, s := range upstreams {
		to = append(to, strings.Replace(s.URL, "http", "h2c", 1))
	}
	file := must(policyfile.Parse("f", fmt.Appendf(nil, "inbound: {api: {%s}}\nproxy: [{listen: 0, inbound: api, to: %s}]", gate, must(json.Marshal(to)))))
	log, logged := io.Pipe()
	p, stopped := must(proxy.New(*file, slog.New(slog.NewJSONHandler(logged, nil)), proxy.Backends{})), make(chan error)
	ctx, stop := context.WithCancel(context.Background())
	go func() { stopped <- p.Run(ctx) }()
	t.Cleanup(func() {
		stop()
		if err := <-stopped; err != nil {
			t.Error(err)
		}
		logged.Close()
	})
	var entry struct{ Address string }
	for lines := bufio.NewScanner(log); entry.Address == "" && lines.Scan(); {
		_ = json.Unmarshal(lines.Bytes(), &entry) // Another line will have it.
	}
	go io.Copy(io.Discard, log) //nolint:errcheck // It ends with the proxy.
	return &shop{Server: &httptest.Server{URL: "http://" + entry.Address}}
}

func TestTheProxySetsAsideAnUpstreamThatIsUnavailable(t *testing.T) {
	inEveryWay(t, func(t *testing.T, w way) {
		well, sick := serve(t, nil, succeed), serve(t, nil, failWith(connect.CodeUnavailable))
		front, c, failed, start := proxied(t, "", well, sick), client(t, nil), int64(0), time.Now()
		for range 60 {
			if err := w.call(t.Context(), c, front); err != nil {
				if failed++; err.Error() != "unavailable: no luck" {
					t.Fatal(err)
				}
			}
		}
		// After five failures it gets at most a trial a second.
		if most := 5 + int64(time.Since(start)/time.Second); failed != sick.ran.Load() || failed > most {
			t.Errorf("%d calls failed, and %d reached it", failed, sick.ran.Load())
		}
	})
}

func TestTheProxyRefusesInTheCallersProtocolAndRepeatsASafeRefusal(t *testing.T) {
	inEveryWay(t, func(t *testing.T, w way) {
		front := proxied(t, "rate_limit: {rate: 1/h}", serve(t, nil, succeed))
		c := client(t, nil)
		if first, second := w.call(t.Context(), c, front), w.call(t.Context(), c, front); first != nil || said(second) != "resource_exhausted: the rate limit is reached [rate_limited|safe]" {
			t.Errorf("got %v, then %s", first, said(second))
		}

		gate := must(inbound.New(inbound.Config{RateLimit: ratelimit.Config{Rate: ratelimit.Per(1, 200*time.Millisecond)}}))
		front = proxied(t, "", serve(t, gate, succeed))
		for c := client(t, nil); gate.Stats().Refused.RateLimited == 0; {
			if err := w.call(t.Context(), c, front); err != nil {
				t.Fatal(err)
			}
		}
	})
}
