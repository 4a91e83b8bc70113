package main

import (
	"context"
	"crypto/rand"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"net/url"
	"strings"

	"github.com/seawall-go/seawall/idempotency"
	"github.com/seawall-go/seawall/inbound"
	"github.com/seawall-go/seawall/seawallhttp"
)

// vendorRate is how many requests a second the vendor allows a replica.
const vendorRate = 500

// A vendor takes payments, and honours idempotency keys.
type vendor struct {
	url    string
	client *http.Client
}

// charge returns the vendor's name for the charge, or "" if it declined the card.
func (v vendor) charge(ctx context.Context, key string, o order, card string) (string, error) {
	form := url.Values{"order": {fmt.Sprint(o.ID)}, "amount": {fmt.Sprint(o.Price)}, "card": {card}}
	req, err := http.NewRequestWithContext(ctx, http.MethodPost, v.url+"/charges", strings.NewReader(form.Encode()))
	if err != nil {
		return "", err
	}
	req.Header.Set("Content-Type", "application/x-www-form-urlencoded")
	req.Header.Set("Idempotency-Key", key)
	resp, err := v.client.Do(req)
	if err != nil {
		return "", err
	}
	defer resp.Body.Close()
	switch resp.StatusCode {
	case http.StatusOK:
		name, err := io.ReadAll(io.LimitReader(resp.Body, 255))
		return string(name), err
	case http.StatusPaymentRequired:
		return "", nil
	}
	return "", fmt.Errorf("the vendor answered %s", resp.Status)
}

// startVendor starts a stand-in on loopback that takes only the card 4242, and returns its URL.
func startVendor() string {
	gate := must(inbound.New(inbound.Config{Name: "vendor", Idempotency: &idempotency.Config{}}))
	return httptest.NewServer(seawallhttp.Handler(gate, http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.FormValue("card") != "4242" {
			w.WriteHeader(http.StatusPaymentRequired)
			return
		}
		fmt.Fprint(w, "charge-", rand.Text())
	}))).URL
}
