package seawallpgx

import (
	"context"

	"github.com/jackc/pgx/v5"

	"github.com/seawall-go/seawall/internal/adapter/sqlcall"
)

// Query is the pool's Query, except that it waits for the first row. The attempt, with its timeout
// and its permits, lasts until the rows are closed or all read. An error after the first row is not retried.
func (db *DB) Query(ctx context.Context, sql string, args ...any) (pgx.Rows, error) {
	r := new(rows)
	reading, err := db.calls.Query(ctx, func(ctx context.Context, c conn) (err error) {
		if r.Rows, err = c.pooled.Query(ctx, sql, args...); err != nil {
			return err
		}
		r.ahead = r.Rows.Next() // Only now does pgx read the server's answer.
		return r.Rows.Err()
	}, func() { r.Rows.Close() })
	if err != nil {
		return pgx.FailedBatchResults(new(pgx.Batch), err).Query() // As with pgx, the rows have the error too.
	}
	r.reading = reading
	return r, nil
}

type rows struct {
	pgx.Rows
	reading *sqlcall.Reading
	ahead   bool // the first row has been read, and not yet handed out
}

func (r *rows) Next() bool {
	more := r.ahead || r.Rows.Next()
	if r.ahead = false; more {
		r.reading.Progress()
	} else {
		r.Close()
	}
	return more
}

func (r *rows) Close() {
	r.ahead = false
	r.Rows.Close()
	_ = r.reading.End(r.Rows.Err()) // Err returns it.
}

// Scan ends the attempt on an error, since pgx closes the rows then.
func (r *rows) Scan(dest ...any) error {
	err := r.Rows.Scan(dest...)
	if err != nil && r.Rows.Err() != nil {
		r.Close()
	}
	return err
}

func (r *rows) Err() error {
	if r.Rows.Err() == nil {
		return nil
	}
	r.Close()
	return r.reading.End(nil)
}

// QueryRow is the pool's QueryRow, except that the query is sent by Scan.
func (db *DB) QueryRow(ctx context.Context, sql string, args ...any) pgx.Row {
	return row(func(dest []any) error {
		return db.calls.Statement(ctx, func(ctx context.Context, c conn) error {
			return c.pooled.QueryRow(ctx, sql, args...).Scan(dest...)
		})
	})
}

type row func(dest []any) error

func (r row) Scan(dest ...any) error { return r(dest) }
