package main

import (
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
)

func TestTheShopOutlivesWhatItCanDoWithout(t *testing.T) {
	backends := httptest.NewServer(newBackends())
	defer backends.Close()
	shop := httptest.NewServer(newShop(backends.URL))
	defer shop.Close()

	for _, step := range []struct{ fault, method, path, want string }{
		{"pricing/none", "GET", "/products/anchor", `200 {"cents":4900,"in_stock":12,"see_also":["rope","buoy"],"degraded":false}`},
		{"recommendations/slow", "GET", "/products/anchor", `200 {"cents":4900,"in_stock":12,"see_also":[],"degraded":true}`},
		{"inventory/none", "POST", "/checkout/anchor", `200 "charge 1"`},
		{"pricing/down", "GET", "/products/anchor", `200 {"cents":4900,`},
		{"pricing/down", "GET", "/products/never-priced", `502 `},
		{"pricing/down", "POST", "/checkout/anchor", `502 `},
		{"pricing/none", "POST", "/checkout/anchor", `200 "charge 2"`},
	} {
		call(t, "PUT", backends.URL+"/faults/"+step.fault)
		if got := call(t, step.method, shop.URL+step.path); !strings.HasPrefix(got, step.want) {
			t.Errorf("%+v: got %s", step, got)
		}
	}
}

func TestACheckoutIsChargedOnce(t *testing.T) {
	backends := httptest.NewServer(newBackends())
	defer backends.Close()
	shop := httptest.NewServer(newShop(backends.URL))
	defer shop.Close()

	for _, step := range []struct{ fault, key, want string }{
		{"payments/lost", "order-1", `200 "charge 1"`},
		{"payments/none", "order-1", `200 "charge 1"`},
		{"pricing/down", "order-2", `502 `},
		{"pricing/none", "order-2", `200 "charge 2"`},
	} {
		call(t, "PUT", backends.URL+"/faults/"+step.fault)
		if got := call(t, "POST", shop.URL+"/checkout/anchor", step.key); !strings.HasPrefix(got, step.want) {
			t.Errorf("%+v: got %s", step, got)
		}
	}
}

func call(t *testing.T, method, url string, key ...string) string {
	t.Helper()
	req := must(http.NewRequestWithContext(t.Context(), method, url, nil))
	req.Header["Idempotency-Key"] = key
	resp, err := http.DefaultClient.Do(req)
	if err != nil {
		t.Fatal(err)
	}
	defer resp.Body.Close()
	return fmt.Sprint(resp.StatusCode, " ", string(must(io.ReadAll(resp.Body))))
}
