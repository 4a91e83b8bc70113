package policy_test

import (
	"context"
	"crypto/rand"
	"fmt"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/seawall-go/seawall"
	"github.com/seawall-go/seawall/idempotency"
	"github.com/seawall-go/seawall/inbound"
	"github.com/seawall-go/seawall/policy"
	"github.com/seawall-go/seawall/store/bolt"
	"github.com/seawall-go/seawall/store/postgres"
	"github.com/seawall-go/seawall/store/valkey"
)

func TestKeysOutliveTheSetInTheStoreThatTheFileNames(t *testing.T) {
	head := fmt.Sprintf("store: %q\n", "file:"+filepath.Join(t.TempDir(), "seawall.db"))
	whole := head + "inbound: {api: {idempotency: }}\n"
	receipts := map[string]bool{}
	for _, first := range []string{whole, head} { // The second gate comes with a reload.
		path := write(t, "", first)
		set, err := policy.Load(path, policy.FileStore(bolt.Open), policy.Period(time.Millisecond))
		if err != nil {
			t.Fatal(err)
		}
		write(t, path, whole)
		ctx, loaded := context.WithTimeout(t.Context(), time.Minute)
		set.Observe(func(_ context.Context, e seawall.Event) {
			if e.State == "applied" {
				loaded()
			}
		})
		if first != whole {
			_ = set.Run(ctx) // It ends with its context.
		}
		loaded()
		gate, err := set.Gate("api")
		if err != nil {
			t.Fatal(err)
		}
		receipt, err := inbound.Keyed(t.Context(), gate, inbound.Request{}, idempotency.Request{Key: "k"},
			func(context.Context) (string, error) { return rand.Text(), nil })
		if receipts[receipt] = true; err != nil || set.Close() != nil {
			t.Fatal(err)
		}
	}
	if len(receipts) != 1 {
		t.Errorf("the receipts are %v", receipts)
	}
}

func TestAStoreThatCannotBeOpenedIsNamedAtItsLine(t *testing.T) {
	openers := []policy.Option{policy.FileStore(bolt.Open), policy.ServerStore(valkey.Open), policy.ServerStore(postgres.Open)}
	for _, c := range []struct {
		store   string
		options []policy.Option
		want    string
	}{
		{"file:seawall.db", nil, "policy.FileStore(bolt.Open)"},
		{"redis://:hunter2@127.0.0.1", nil, "policy.ServerStore(valkey.Open)"},
		{"redis://:hunter2@127.0.0.1", openers[2:], "policy.ServerStore(valkey.Open)"},
		{"postgres://me:hunter2@127.0.0.1/db", openers[:2], "policy.ServerStore(postgres.Open)"},
		{"postgresql://me:hunter2@127.0.0.1/db?timeout=3", openers, "with a unit"},
		{"postgres://me:hunter2@127.0.0.1:1,127.0.0.1:2/db?timeout=3", openers, "with a unit"},
		{"postgres:///db?host=/nowhere&password=hunter2&timeout=3", openers, "with a unit"},
		{"file:" + t.TempDir(), openers, "is a directory"},
		{"redis://:hunter2@127.0.0.1/users", openers, "number of a database"},
	} {
		_, err := policy.Load(write(t, "", "store: "+c.store), c.options...)
		if text := fmt.Sprint(err); !strings.Contains(text, "1:8: store: ") || !strings.Contains(text, c.want) || strings.Contains(text, "hunter2") {
			t.Errorf("%s gave %v, want %q", c.store, err, c.want)
		}
	}
}

func TestALimitThatASharedStoreCannotCountIsAWarning(t *testing.T) {
	const limits = `
inbound:
  api:
    rate_limit: {rate: 5/s, algorithm: sliding_counter}
    routes: [{match: /login, rate_limit: {rate: 5/m, algorithm: sliding_log}}]
outbound:
  sms: {rate_limit: {rate: 1/s, algorithm: leaky_bucket}}
  db: {rate_limit: {rate: 1/s}}`
	for head, want := range map[string]string{
		"store: valkey://db":     "api:5 sms:7 ",
		"store: ${STORE}":        "api:5 sms:7 ",
		"store: file:a.db":       "",
		"store: postgres://db/a": "",
		"version: 1":             "",
	} {
		for tail, want := range map[string]string{"": want, "\naccept: local_limit@sms": strings.TrimSuffix(want, "sms:7 ")} {
			warnings, err := policy.Check("seawall.yaml", []byte(head+limits+tail))
			if err != nil {
				t.Fatal(err)
			}
			var got string
			for _, w := range warnings {
				got += fmt.Sprintf("%s:%d ", w.Policy, w.Line)
			}
			if got != want {
				t.Errorf("with %q and %q, got %q, want %q", head, tail, got, want)
			}
		}
	}
}

func TestOnlyLoadingNeedsTheStoresSecret(t *testing.T) {
	const text = "store: valkey://:${SEAWALL_TEST_UNSET}@db"
	_, err := policy.Check("f", []byte(text))
	must(t, err)
	if _, err := policy.Load(write(t, "", text)); err == nil || !strings.Contains(err.Error(), "1:8: store: the environment variable SEAWALL_TEST_UNSET is not set") {
		t.Errorf("got %v", err)
	}
}
