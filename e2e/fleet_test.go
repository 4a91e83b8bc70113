package e2e

import (
	"fmt"
	"math/rand/v2"
	"net/http"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/Shopify/toxiproxy/v2"
	"github.com/rs/zerolog"

	"github.com/seawall-go/seawall/internal/testing/postgrestest"
	"github.com/seawall-go/seawall/internal/testing/redistest"
)

// A cut closes a share of the connections once so many bytes have passed one way.
type cut struct {
	stream string // upstream or downstream
	bytes  int
	share  float64
}

// badNetwork returns an address that leads to target through the cuts.
func badNetwork(t *testing.T, target string, cuts ...cut) string {
	server := toxiproxy.NewServer(toxiproxy.NewMetricsContainer(nil), zerolog.Nop())
	link := toxiproxy.NewProxy(server, target, "127.0.0.1:0", target)
	for i, c := range cuts {
		toxic := fmt.Sprintf(`{"name": "%d", "type": "limit_data", "stream": %q, "toxicity": %v, "attributes": {"bytes": %d}}`, i, c.stream, c.share, c.bytes)
		must(link.Toxics.AddToxicJson(strings.NewReader(toxic)))
	}
	if err := link.Start(); err != nil {
		t.Fatal(err)
	}
	t.Cleanup(link.Stop)
	return link.Listen
}

func TestTenThousandPaymentsThroughTwoProxiesAndABadNetworkAreEachChargedOnce(t *testing.T) {
	const payments = 10_000
	bank, store := newBank(t), redistest.New(t)
	var fronts [2]string
	for i := range fronts {
		// The store's replies are lost too, now and then.
		url := "redis://" + badNetwork(t, store.Address, cut{"downstream", 20_000, 1}) + "?timeout=5s"
		p := startProxy(t, policy(t, url, "idempotency: {required: true}", bank.url))
		fronts[i] = badNetwork(t, p.address,
			cut{"downstream", 1, 0.2}, cut{"downstream", 130, 0.2}, cut{"downstream", 2000, 1}, // replies
			cut{"upstream", 100, 0.1}, cut{"upstream", 1500, 0.3}, // requests
		)
	}

	client, giveUp := newClient(t), time.Now().Add(3*time.Minute)
	var lost, replayed atomic.Int64
	inParallel(32, payments, func(i int) {
		order := fmt.Sprint("order-", i)
		got := pay(client, fronts[rand.IntN(2)], order)
		for ; got.status != http.StatusCreated && time.Now().Before(giveUp); got = pay(client, fronts[rand.IntN(2)], order) {
			if got.status == 0 {
				lost.Add(1)
			} else {
				time.Sleep(10 * time.Millisecond)
			}
		}
		if got.replayed {
			replayed.Add(1)
		}
		if got.body != receipt(order, 1) {
			t.Errorf("%s got %+v", order, got)
		}
	})

	for i := range payments {
		if n := bank.charged(fmt.Sprint("order-", i)); n != 1 {
			t.Errorf("order-%d was charged %d times", i, n)
		}
	}
	connections := must(store.Figure("total_connections_received"))
	t.Logf("%d requests got no answer, %d payments ended in a replay, and the store saw %d connections", lost.Load(), replayed.Load(), connections)
	if replayed.Load() < payments/50 || connections < 10 {
		t.Error("the network was too good to show anything")
	}
}

func TestTwoProxiesShareOneLimit(t *testing.T) {
	const limit = 100
	bank, store := newBank(t), redistest.New(t)
	file := policy(t, store.URL()+"?timeout=5s", fmt.Sprintf("rate_limit: {rate: 1/h, burst: %d}", limit), bank.url)
	proxies, client := []*proxy{startProxy(t, file), startProxy(t, file)}, newClient(t)
	inParallel(9, 4*limit, func(i int) { pay(client, proxies[i%2].address, "order") })
	if n := bank.charged("order"); n != limit {
		t.Errorf("%d requests passed, want %d", n, limit)
	}
}

func TestAProxyStartsWhileItsStoreIsDownAndRecoversUnaided(t *testing.T) {
	bank, store := newBank(t), redistest.New(t, "--requirepass", "hunter2")
	store.Stop()
	p, client := startProxy(t, policy(t, "valkey://:hunter2@"+store.Address, "idempotency: {}", bank.url)), newClient(t)
	if !strings.Contains(p.startUp, store.Address) || strings.Contains(p.startUp, "hunter2") {
		t.Errorf("it logged:\n%s", p.startUp)
	}
	for range 50 {
		if got := pay(client, p.address, "order"); got.status != http.StatusServiceUnavailable {
			t.Fatalf("with the store down, got %+v", got)
		}
	}
	if err := store.Restart(); err != nil {
		t.Fatal(err)
	}
	for start := time.Now(); pay(client, p.address, "order").status != http.StatusCreated; time.Sleep(20 * time.Millisecond) {
		if time.Since(start) > time.Minute {
			t.Fatal("it has not recovered")
		}
	}
	if n := bank.charged("order"); n != 1 {
		t.Errorf("the order was charged %d times", n)
	}
}

func TestTwoProxiesShareKeysOnPostgresAndKeepTheirRateLimitsLocal(t *testing.T) {
	bank, client := newBank(t), newClient(t)
	url := postgrestest.New(t).NewDatabase(t).BehindPgBouncer(t).URL() + "&timeout=1m"
	file := policy(t, url, "idempotency: {}, rate_limit: {rate: 1/h, key: none}", bank.url)
	for _, replayed := range []bool{false, true} {
		p := startProxy(t, file)
		if got := pay(client, p.address, "order"); got != (answer{http.StatusCreated, receipt("order", 1), replayed}) {
			t.Errorf("got %+v", got)
		}
		if got := pay(client, p.address, "another"); got.status != http.StatusTooManyRequests {
			t.Errorf("past the limit, got %+v", got)
		}
		if strings.Contains(p.startUp, "hunter2") || strings.Contains(p.startUp, "without the store") {
			t.Errorf("it logged %s", p.startUp)
		}
		p.kill()
	}
}
