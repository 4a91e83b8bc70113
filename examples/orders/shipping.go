package main

import (
	"context"
	"fmt"
	"time"

	"github.com/jackc/pgx/v5"

	"github.com/seawall-go/seawall/consumer"
	"github.com/seawall-go/seawall/idempotency"
	"github.com/seawall-go/seawall/seawallpgx"
)

// A message asks for a paid order to be shipped.
type message struct {
	Order   int64
	Country string
}

// outbox is a queue in a table. Like any broker, it delivers a message again if that is not acknowledged in time.
func outbox(db *seawallpgx.DB, lease time.Duration) consumer.Queue[message] {
	db = db.Repeatable()
	return consumer.Queue[message]{
		Receive: func(ctx context.Context, limit int) ([]message, error) {
			rows, _ := db.Query(ctx, `UPDATE outbox SET due = now() + $2 WHERE due <= now() AND order_id IN
				(SELECT order_id FROM outbox WHERE due <= now() AND error IS NULL ORDER BY due LIMIT $1) RETURNING order_id, country`, limit, lease)
			return pgx.CollectRows(rows, pgx.RowToStructByPos[message])
		},
		Ack: func(ctx context.Context, m message) error {
			_, err := db.Exec(ctx, "DELETE FROM outbox WHERE order_id = $1", m.Order)
			return err
		},
		DeadLetter: func(ctx context.Context, m message, cause error) error {
			_, err := db.Exec(ctx, "UPDATE outbox SET error = $2 WHERE order_id = $1", m.Order, cause.Error())
			return err
		},
	}
}

var carriers = map[string]string{"NL": "barge", "NO": "ferry", "NZ": "schooner"}

type shipper struct{ db *seawallpgx.DB }

// ship makes one shipment, however often its message comes.
func (s shipper) ship(ctx context.Context, m message) error {
	key := idempotency.Request{Scope: "shipping", Key: fmt.Sprint(m.Order)}
	_, err := seawallpgx.Keyed(ctx, s.db, key, pgx.TxOptions{}, func(ctx context.Context, tx pgx.Tx) (string, error) {
		carrier, ok := carriers[m.Country]
		if !ok {
			return "", fmt.Errorf("no carrier goes to %q", m.Country)
		}
		_, err := tx.Exec(ctx, "INSERT INTO shipments VALUES ($1, $2)", m.Order, carrier)
		return carrier, err
	})
	return err
}
