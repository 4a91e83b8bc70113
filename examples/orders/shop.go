package main

import (
	"context"
	"encoding/json"
	"errors"
	"net/http"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgconn"

	"github.com/seawall-go/seawall/fallback"
	"github.com/seawall-go/seawall/idempotency"
	"github.com/seawall-go/seawall/seawallhttp"
	"github.com/seawall-go/seawall/seawallpgx"
)

type shop struct {
	db     *seawallpgx.DB
	prices *fallback.Cache[string, int]
	vendor vendor
}

type order struct {
	ID        int64  `json:"id"`
	Reference string `json:"reference"` // the customer's own
	SKU       string `json:"sku"`
	Country   string `json:"country"`
	Price     int    `json:"price"`
	Charge    string `json:"charge"` // empty if the card was declined
}

func (s *shop) routes() http.Handler {
	mux := http.NewServeMux()
	mux.HandleFunc("GET /prices/{sku}", func(w http.ResponseWriter, r *http.Request) {
		price, err := s.price(r.Context(), r.PathValue("sku"))
		reply(w, http.StatusOK, price, err)
	})
	mux.HandleFunc("POST /orders", func(w http.ResponseWriter, r *http.Request) {
		o := order{Reference: r.FormValue("reference"), SKU: r.FormValue("sku"), Country: r.FormValue("country")}
		o, err := s.place(r.Context(), o, r.FormValue("card"))
		if o.Charge == "" {
			reply(w, http.StatusPaymentRequired, o, err)
		} else {
			reply(w, http.StatusCreated, o, err)
		}
	})
	return mux
}

func reply[T any](w http.ResponseWriter, status int, value T, err error) {
	switch refusal, _ := errors.AsType[*pgconn.PgError](err); {
	case errors.Is(err, pgx.ErrNoRows):
		http.Error(w, "there is no such product", http.StatusNotFound)
	case refusal != nil && refusal.ConstraintName == "in_stock":
		http.Error(w, "it is sold out", http.StatusGone)
	case refusal != nil && refusal.Code == "22021":
		http.Error(w, "a field is not valid text", http.StatusBadRequest)
	case err != nil:
		seawallhttp.Error(w, err)
	default:
		w.Header().Set("Content-Type", "application/json")
		w.WriteHeader(status)
		_ = json.NewEncoder(w).Encode(value) // If the client has gone, there is nobody to tell.
	}
}

func (s *shop) price(ctx context.Context, sku string) (int, error) {
	answer, err := s.prices.Get(ctx, sku, func(ctx context.Context) (price int, err error) {
		err = s.db.Repeatable().QueryRow(ctx, "SELECT price FROM products WHERE sku = $1", sku).Scan(&price)
		return price, err
	})
	return answer.Value, err
}

// place has three effects, each under its own key. So a run that is cut short anywhere
// can run again, and carries on from what the last one did.
func (s *shop) place(ctx context.Context, o order, card string) (_ order, err error) {
	idempotency.AllowRerun(ctx)
	if o.Price, err = s.price(ctx, o.SKU); err != nil {
		return o, err
	}
	// A rerun gets the stored order, and so charges the first price even if that has changed.
	if o, err = seawallpgx.Keyed(ctx, s.db, idempotency.Derive(ctx, "reserve"), isolated, o.reserve); err != nil {
		return o, err
	}
	if o.Charge, err = s.vendor.charge(ctx, idempotency.Derive(ctx, "charge").Key, o, card); err != nil {
		return o, err
	}
	return seawallpgx.Keyed(ctx, s.db, idempotency.Derive(ctx, "settle"), isolated, o.settle)
}

// Of two orders that change one product at once, one is undone, and runs again.
var isolated = pgx.TxOptions{IsoLevel: pgx.RepeatableRead}

func (o order) reserve(ctx context.Context, tx pgx.Tx) (order, error) {
	err := tx.QueryRow(ctx, "INSERT INTO orders (reference, sku, country, price) VALUES ($1, $2, $3, $4) RETURNING id",
		o.Reference, o.SKU, o.Country, o.Price).Scan(&o.ID)
	if err == nil {
		_, err = tx.Exec(ctx, "UPDATE products SET stock = stock - 1 WHERE sku = $1", o.SKU)
	}
	return o, err
}

// settle queues a paid order for shipping, or puts an unpaid one back in stock.
func (o order) settle(ctx context.Context, tx pgx.Tx) (order, error) {
	_, err := tx.Exec(ctx, "UPDATE orders SET charge = $2 WHERE id = $1", o.ID, o.Charge)
	switch {
	case err != nil:
	case o.Charge == "":
		_, err = tx.Exec(ctx, "UPDATE products SET stock = stock + 1 WHERE sku = $1", o.SKU)
	default:
		_, err = tx.Exec(ctx, "INSERT INTO outbox (order_id, country) VALUES ($1, $2)", o.ID, o.Country)
	}
	return o, err
}
