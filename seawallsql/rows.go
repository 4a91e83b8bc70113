package seawallsql

import (
	"cmp"
	"context"
	"database/sql"

	"github.com/seawall-go/seawall/internal/adapter/sqlcall"
)

// QueryContext is [sql.DB.QueryContext]. The attempt, with its timeout and its permits,
// lasts until the rows are closed or all read. An error among the rows is not retried.
func (db *DB) QueryContext(ctx context.Context, query string, args ...any) (*Rows, error) {
	r := new(Rows)
	reading, err := db.calls.Query(ctx, func(ctx context.Context, c conn) (err error) {
		r.rows, err = c.pooled.QueryContext(ctx, query, args...)
		return err
	}, func() { r.rows.Close() })
	if err != nil {
		return nil, err
	}
	// Package sql closes rows whose context has ended, and nobody may come back for them.
	r.reading, r.unwatch = reading, context.AfterFunc(reading.Context, func() { _ = reading.End(reading.Context.Err()) })
	return r, nil
}

// Rows are [sql.Rows] that tell their guard when they end.
type Rows struct {
	rows    *sql.Rows
	reading *sqlcall.Reading
	unwatch func() bool
}

// Next is [sql.Rows.Next].
func (r *Rows) Next() bool { return r.advanced(r.rows.Next()) }

// NextResultSet is [sql.Rows.NextResultSet].
func (r *Rows) NextResultSet() bool { return r.advanced(r.rows.NextResultSet()) }

func (r *Rows) advanced(more bool) bool {
	if more {
		r.reading.Progress()
	} else if _, closed := r.rows.Columns(); closed != nil { // Otherwise another result set follows.
		_ = r.end(r.rows.Err()) // Err returns it.
	}
	return more
}

func (r *Rows) end(err error) error {
	r.unwatch()
	return r.reading.End(err)
}

// Scan is [sql.Rows.Scan].
func (r *Rows) Scan(dest ...any) error { return r.rows.Scan(dest...) }

// Columns is [sql.Rows.Columns].
func (r *Rows) Columns() ([]string, error) { return r.rows.Columns() }

// ColumnTypes is [sql.Rows.ColumnTypes].
func (r *Rows) ColumnTypes() ([]*sql.ColumnType, error) { return r.rows.ColumnTypes() }

// Err is [sql.Rows.Err].
func (r *Rows) Err() error {
	if r.rows.Err() == nil {
		return nil
	}
	_ = r.rows.Close() // They have an error already.
	return r.end(r.rows.Err())
}

// Close is [sql.Rows.Close].
func (r *Rows) Close() error {
	err := r.rows.Close()
	if ended := r.end(cmp.Or(r.rows.Err(), err)); err != nil {
		return cmp.Or(ended, err)
	}
	return nil
}

// QueryRowContext is [sql.DB.QueryRowContext], except that the query is sent by Scan.
func (db *DB) QueryRowContext(ctx context.Context, query string, args ...any) *Row {
	return &Row{func(dest []any) error {
		return db.calls.Statement(ctx, func(ctx context.Context, c conn) error {
			return c.pooled.QueryRowContext(ctx, query, args...).Scan(dest...)
		})
	}}
}

// A Row is a query for one row that has not been sent yet.
type Row struct{ scan func(dest []any) error }

// Scan sends the query, and is then [sql.Row.Scan].
func (r *Row) Scan(dest ...any) error { return r.scan(dest) }
