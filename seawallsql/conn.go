package seawallsql

import (
	"context"
	"database/sql"

	"github.com/seawall-go/seawall/internal/adapter/sqlcall"
)

// A conn is taken for each attempt, since the pool's own methods repeat a statement by themselves.
type conn struct {
	session
	pooled *sql.Conn
}

func acquireFrom(pool *sql.DB) func(context.Context) (conn, bool, error) {
	return func(ctx context.Context) (conn, bool, error) {
		waits := pool.Stats().WaitCount
		pooled, err := pool.Conn(ctx)
		if err != nil {
			return conn{}, err == ctx.Err() && pool.Stats().WaitCount > waits, err //nolint:errorlint // A dial wraps it, and the pool's queue does not.
		}
		return conn{session{pooled}, pooled}, false, nil
	}
}

func (c conn) Alive(ctx context.Context) bool { return c.pooled.PingContext(ctx) == nil }

func (c conn) Release() { _ = c.pooled.Close() } // The pool may have dropped it.

type tx struct {
	session
	begun *sql.Tx
}

func beginWith(options *sql.TxOptions) sqlcall.Begin[conn, tx] {
	return func(ctx context.Context, c conn) (tx, error) {
		begun, err := c.pooled.BeginTx(ctx, options)
		return tx{session{begun}, begun}, err
	}
}

func (tx) Unusable() error                  { return nil } // Only the driver could tell.
func (t tx) Commit(context.Context) error   { return t.begun.Commit() }
func (t tx) Rollback(context.Context) error { return t.begun.Rollback() }

// A session implements [sqlcall.Session].
type session struct {
	on interface {
		ExecContext(context.Context, string, ...any) (sql.Result, error)
		QueryRowContext(context.Context, string, ...any) *sql.Row
	}
}

func (s session) Change(ctx context.Context, statement string, args ...any) (int64, error) {
	result, err := s.on.ExecContext(ctx, statement, args...)
	if err != nil {
		return 0, err
	}
	return result.RowsAffected()
}

func (s session) Read(ctx context.Context, query string, args ...any) (value []byte, err error) {
	err = s.on.QueryRowContext(ctx, query, args...).Scan(&value)
	return value, err
}
