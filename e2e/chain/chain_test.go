// Package chain_test gives seawall learn the traces of real services, which the
// OpenTelemetry SDK records and its OTLP exporters send.
package chain_test

import (
	"context"
	"fmt"
	"io"
	"math"
	"math/rand/v2"
	"net/http"
	"net/http/httptest"
	"slices"
	"strconv"
	"sync"
	"testing"
	"time"

	"go.opentelemetry.io/contrib/instrumentation/net/http/otelhttp"
	"go.opentelemetry.io/otel/attribute"
	"go.opentelemetry.io/otel/propagation"
	"go.opentelemetry.io/otel/sdk/resource"
	sdktrace "go.opentelemetry.io/otel/sdk/trace"
	"go.opentelemetry.io/otel/trace"

	"github.com/seawall-go/seawall/e2e/internal/built"
)

// command is the path of the built seawall.
var command string

func TestMain(m *testing.M) {
	defer built.Command("../..", &command)()
	m.Run()
}

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

// A design gives the sizes of a chain. A gateway calls orders. That calls inventory
// through a pool of connections, and then a database that has one lock.
type design struct {
	pool             int
	inventory, query time.Duration // their medians
}

// A chain is the running services. They sleep for their work, so a busy machine hardly slows them.
type chain struct {
	url       string
	users     *http.Client
	servers   []*httptest.Server
	providers []*sdktrace.TracerProvider
}

func work(median time.Duration) {
	time.Sleep(time.Duration(float64(median) * math.Exp(0.3*rand.NormFloat64())))
}

// start gives each service the exporter that export makes for it.
func (d design) start(t *testing.T, export func(service string) sdktrace.SpanExporter) *chain {
	c := &chain{users: &http.Client{Transport: &http.Transport{MaxIdleConnsPerHost: 256}, Timeout: time.Minute}}
	t.Cleanup(c.users.CloseIdleConnections)
	traced := func(service string) (trace.Tracer, []otelhttp.Option) {
		provider := sdktrace.NewTracerProvider(sdktrace.WithBatcher(export(service)), sdktrace.WithResource(resource.NewSchemaless(
			attribute.String("service.name", service), attribute.String("service.instance.id", service+"-1"))))
		c.providers = append(c.providers, provider)
		return provider.Tracer("chain"), []otelhttp.Option{otelhttp.WithTracerProvider(provider), otelhttp.WithPropagators(propagation.TraceContext{})}
	}
	serve := func(options []otelhttp.Option, pattern string, handle func(*http.Request) error) string {
		mux := http.NewServeMux()
		mux.HandleFunc(pattern, func(w http.ResponseWriter, r *http.Request) {
			if err := handle(r); err != nil {
				http.Error(w, err.Error(), http.StatusBadGateway)
			}
		})
		server := httptest.NewServer(otelhttp.NewHandler(mux, "request", options...))
		t.Cleanup(server.Close)
		c.servers = append(c.servers, server)
		return server.URL
	}
	client := func(options []otelhttp.Option, pool int) *http.Client {
		return &http.Client{Transport: otelhttp.NewTransport(&http.Transport{MaxConnsPerHost: pool, MaxIdleConnsPerHost: 256}, options...)}
	}

	_, options := traced("inventory")
	inventory := serve(options, "GET /stock/{item}", func(*http.Request) error {
		work(d.inventory)
		return nil
	})

	tracer, options := traced("orders")
	toInventory, lock := client(options, d.pool), new(sync.Mutex)
	orders := serve(options, "GET /orders/{id}", func(r *http.Request) error {
		work(5 * time.Millisecond)
		if err := get(r.Context(), toInventory, inventory+"/stock/"+r.PathValue("id")); err != nil {
			return err
		}
		_, span := tracer.Start(r.Context(), "SELECT orders", trace.WithSpanKind(trace.SpanKindClient), trace.WithAttributes(
			attribute.String("db.system.name", "postgresql"), attribute.String("db.query.text", "SELECT * FROM orders WHERE email = '"+personal+"'")))
		defer span.End()
		lock.Lock()
		defer lock.Unlock()
		work(d.query)
		return nil
	})

	_, options = traced("gateway")
	toOrders := client(options, 0)
	c.url = serve(options, "GET /checkout/{cart}", func(r *http.Request) error {
		work(2 * time.Millisecond)
		return get(r.Context(), toOrders, orders+"/orders/"+r.PathValue("cart")+"?email="+personal)
	})
	return c
}

// personal is in the spans, and must be in nothing that is learned from them.
const personal = "ann@example.com"

func get(ctx context.Context, client *http.Client, url string) error {
	response, err := client.Do(must(http.NewRequestWithContext(ctx, http.MethodGet, url, nil)))
	if err != nil {
		return err
	}
	defer response.Body.Close()
	if _, err = io.Copy(io.Discard, response.Body); err == nil && response.StatusCode != http.StatusOK {
		err = fmt.Errorf("%s answered %s", url, response.Status)
	}
	return err
}

// request returns how long one user waited.
func (c *chain) request(t *testing.T) time.Duration {
	began := time.Now()
	if err := get(t.Context(), c.users, c.url+"/checkout/"+strconv.Itoa(100_000+rand.IntN(900_000))); err != nil {
		t.Error(err)
	}
	return time.Since(began)
}

// offer sends n requests at random times, which do not wait for each other, and returns their latencies.
func (c *chain) offer(t *testing.T, n int, rate float64) []time.Duration {
	var all sync.WaitGroup
	latencies, next := make([]time.Duration, n), time.Now()
	for i := range latencies {
		next = next.Add(time.Duration(rand.ExpFloat64() / rate * float64(time.Second)))
		time.Sleep(time.Until(next))
		all.Go(func() { latencies[i] = c.request(t) })
	}
	all.Wait()
	return latencies
}

// stop waits for the last spans to end, and sends them.
func (c *chain) stop(t *testing.T) {
	for _, server := range slices.Backward(c.servers) {
		server.Close()
	}
	for _, provider := range c.providers {
		if err := provider.Shutdown(t.Context()); err != nil {
			t.Fatal(err)
		}
	}
}
