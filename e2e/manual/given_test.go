package manual_test

import "regexp"

// given is what a snippet may use and leave undeclared. A name means one thing on every page.
var given = map[string]string{
	"ctx":      "var ctx context.Context",
	"api":      "var api *inbound.Gate",
	"payments": "var payments *outbound.Guard",
	"db":       "var db *seawallsql.DB",
	"mux":      "var mux *http.ServeMux",
	"message":  "var message struct{ ID string; Body []byte }",
	"Receipt":  "type Receipt struct{}",
	"charge":   "var charge func(context.Context) error",
	"pay":      "var pay func(context.Context, []byte) (Receipt, error)",
	"getPrice": "var getPrice func(context.Context) (int, error)",
	"getStock": "var getStock func(context.Context) (int, error)",
	"getIdeas": "var getIdeas func(context.Context) ([]string, error)",
	"sku":      "var sku string",
	"newStore": "var newStore func(*testing.T) store.Store",
}

// foreign is the packages of others that a snippet may use without importing them.
var foreign = map[string]string{
	"atomic":   "sync/atomic",
	"context":  "context",
	"errors":   "errors",
	"fmt":      "fmt",
	"http":     "net/http",
	"httptest": "net/http/httptest",
	"synctest": "testing/synctest",
	"json":     "encoding/json",
	"log":      "log",
	"maps":     "maps",
	"net":      "net",
	"os":       "os",
	"signal":   "os/signal",
	"sql":      "database/sql",
	"syscall":  "syscall",
	"testing":  "testing",
	"time":     "time",

	"exporter":   "go.opentelemetry.io/otel/exporters/prometheus",
	"metric":     "go.opentelemetry.io/otel/sdk/metric",
	"prometheus": "github.com/prometheus/client_golang/prometheus",
	"promhttp":   "github.com/prometheus/client_golang/prometheus/promhttp",

	"pgx":     "github.com/jackc/pgx/v5",
	"pgxpool": "github.com/jackc/pgx/v5/pgxpool",

	"redis": "github.com/redis/go-redis/v9",

	"chi":      "github.com/go-chi/chi/v5",
	"connect":  "connectrpc.com/connect",
	"grpc":     "google.golang.org/grpc",
	"insecure": "google.golang.org/grpc/credentials/insecure",

	"circuitbreaker": "github.com/failsafe-go/failsafe-go/circuitbreaker",
	"failsafe":       "github.com/failsafe-go/failsafe-go",
	"retrypolicy":    "github.com/failsafe-go/failsafe-go/retrypolicy",
	"gobreaker":      "github.com/sony/gobreaker/v2",
}

// peer matches the imports that only the bench module has.
var peer = regexp.MustCompile(`"github.com/(failsafe-go|sony)/`)

// neighbour matches the imports that only the e2e module has.
var neighbour = regexp.MustCompile(`"(connectrpc.com|github.com/(go-chi|redis))/`)
