package outbound_test

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"log"

	"github.com/seawall-go/seawall"
	"github.com/seawall-go/seawall/outbound"
)

// Rows are read after the query has returned, and end with its context. Open
// keeps that context, and the bulkhead's slot, until done.
func ExampleOpen() {
	db := openShop()
	defer db.Close()
	guard, err := outbound.New(outbound.Config{Name: "db"})
	if err != nil {
		log.Fatal(err)
	}
	guard.Classify(func(err error) error {
		if errors.Is(err, sql.ErrNoRows) { // an answer, and no fault of the database
			return seawall.Permanent(err)
		}
		return err
	})

	products := func(ctx context.Context) (names []string, err error) {
		rows, done, err := outbound.Open(ctx, guard, func(ctx context.Context) (*sql.Rows, error) {
			return db.QueryContext(ctx, "SELECT name FROM products")
		})
		if err != nil {
			return nil, err
		}
		defer func() { done(rows.Err()) }()
		defer rows.Close()
		for rows.Next() {
			var name string
			if err := rows.Scan(&name); err != nil {
				return nil, err
			}
			names = append(names, name)
		}
		return names, rows.Err()
	}

	fmt.Println(products(context.Background()))
	fmt.Println("retries:", guard.Stats().Retry.Retried)
	// Output:
	// [anchor buoy rope] <nil>
	// retries: 1
}
