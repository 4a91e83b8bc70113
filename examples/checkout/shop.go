package main

import (
	"context"
	"encoding/json"
	"fmt"
	"net/http"
	"net/url"

	"github.com/seawall-go/seawall"
	"github.com/seawall-go/seawall/fallback"
	"github.com/seawall-go/seawall/seawallhttp"
)

type shop struct {
	payments, inventory, pricing, recommendations service

	page   *fallback.Policy
	prices *fallback.Cache[string, int]
}

func (s *shop) routes() http.Handler {
	mux := http.NewServeMux()
	mux.HandleFunc("GET /products/{sku}", s.product)
	mux.HandleFunc("POST /checkout/{sku}", s.checkout)
	return mux
}

type productPage struct {
	Cents    int      `json:"cents"`
	InStock  int      `json:"in_stock"`
	SeeAlso  []string `json:"see_also"`
	Degraded bool     `json:"degraded"`
}

// product can show an old price, and can do without recommendations.
func (s *shop) product(w http.ResponseWriter, r *http.Request) {
	sku := r.PathValue("sku")
	var price, stock fallback.Answer[int]
	var ideas fallback.Answer[[]string]
	err := s.page.Gather(r.Context(),
		fallback.Essential("pricing", &price, ask[int](s.pricing, http.MethodGet, sku), s.prices.LastGood(sku)),
		fallback.Essential("inventory", &stock, ask[int](s.inventory, http.MethodGet, sku)),
		fallback.Optional("recommendations", &ideas, ask[[]string](s.recommendations, http.MethodGet, sku), fallback.Default([]string{})),
	)
	reply(w, productPage{price.Value, stock.Value, ideas.Value, price.Degraded() || ideas.Degraded()}, err)
}

// checkout takes no fallback: there is no plainer way to be paid.
func (s *shop) checkout(w http.ResponseWriter, r *http.Request) {
	cents, err := ask[int](s.pricing, http.MethodGet, r.PathValue("sku"))(r.Context())
	if err != nil {
		seawallhttp.Error(w, seawall.NotStarted(err)) // Nothing is charged yet, so the key is freed.
		return
	}
	receipt, err := ask[string](s.payments, http.MethodPost, fmt.Sprint(cents))(r.Context())
	reply(w, receipt, err)
}

func reply[T any](w http.ResponseWriter, value T, err error) {
	if err != nil {
		seawallhttp.Error(w, err)
		return
	}
	w.Header().Set("Content-Type", "application/json")
	_ = json.NewEncoder(w).Encode(value) // If the client has gone, there is nobody to tell.
}

// A service is an ordinary JSON API behind an ordinary http.Client.
type service struct {
	url    string
	client *http.Client
}

func ask[T any](s service, method, item string) func(context.Context) (T, error) {
	return func(ctx context.Context) (value T, err error) {
		req, err := http.NewRequestWithContext(ctx, method, s.url+"/"+url.PathEscape(item), nil)
		if err != nil {
			return value, err
		}
		resp, err := s.client.Do(req)
		if err != nil {
			return value, err
		}
		defer resp.Body.Close()
		if resp.StatusCode != http.StatusOK {
			err := fmt.Errorf("%s answered %s", s.url, resp.Status)
			if seawallhttp.OutcomeOf(resp) == seawall.Success { // A 404 is an answer, and no old price may hide it.
				err = seawall.Permanent(err)
			}
			return value, err
		}
		err = json.NewDecoder(resp.Body).Decode(&value)
		return value, err
	}
}
