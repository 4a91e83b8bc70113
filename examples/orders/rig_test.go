package main

import (
	_ "embed"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"net/url"
	"os"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/seawall-go/seawall/internal/testing/postgrestest"
)

//go:embed schema.sql
var schema string

// asReplica is the variable that makes this program the service.
const asReplica = "ORDERS_TEST_REPLICA"

func TestMain(m *testing.M) {
	if os.Getenv(asReplica) != "" {
		main()
		return
	}
	postgrestest.Main(m)
}

// A bank is the vendor. It uses nothing of Seawall, and charges once for each key.
type bank struct {
	url string

	mu       sync.Mutex
	charges  map[string]string // by key
	requests int
}

// newBank calls trouble before each answer, which is not sent if that returns true.
func newBank(t *testing.T, trouble func(w http.ResponseWriter, request int) bool) *bank {
	b := &bank{charges: map[string]string{}}
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.ParseForm() != nil { // Its sender has been killed.
			return
		}
		charge, request := b.charge(r.Header.Get("Idempotency-Key"), r.Form)
		switch {
		case trouble != nil && trouble(w, request):
		case charge == "":
			w.WriteHeader(http.StatusPaymentRequired)
		default:
			fmt.Fprint(w, charge)
		}
	}))
	t.Cleanup(server.Close)
	b.url = server.URL
	return b
}

func (b *bank) charge(key string, form url.Values) (charge string, request int) {
	b.mu.Lock()
	defer b.mu.Unlock()
	if b.requests++; form.Get("card") == "4242" && b.charges[key] == "" {
		b.charges[key] = fmt.Sprintf("%s for order %s", form.Get("amount"), form.Get("order"))
	}
	return b.charges[key], b.requests
}

func (b *bank) count() (charges, requests int) {
	b.mu.Lock()
	defer b.mu.Unlock()
	return len(b.charges), b.requests
}

// An answer is a whole response. Its status is zero if none came.
type answer struct {
	status int
	body   string
}

// buy sends a form once, with the key as its reference.
func buy(client *http.Client, service, key, form string) answer {
	req := must(http.NewRequest(http.MethodPost, service+"/orders", strings.NewReader(form+"&reference="+key)))
	req.Header.Set("Content-Type", "application/x-www-form-urlencoded")
	req.Header.Set("Idempotency-Key", key)
	req.GetBody = nil // or net/http would send it again by itself
	return read(client.Do(req))
}

func read(resp *http.Response, err error) answer {
	if err != nil {
		return answer{}
	}
	defer resp.Body.Close()
	body, err := io.ReadAll(resp.Body)
	if err != nil {
		return answer{}
	}
	return answer{resp.StatusCode, strings.TrimSpace(string(body))}
}

func expectCount(t *testing.T, db postgrestest.Database, query string, want int) {
	t.Helper()
	if got := db.Count(t, query); got != want {
		t.Errorf("%s gives %d, want %d", query, got, want)
	}
}

const patience = 3 * time.Minute

func eventually(t *testing.T, what string, holds func() bool) {
	t.Helper()
	for start := time.Now(); !holds(); time.Sleep(50 * time.Millisecond) {
		if time.Since(start) > patience {
			t.Fatal("it never came true that " + what)
		}
	}
}
