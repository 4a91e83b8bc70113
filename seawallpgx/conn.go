package seawallpgx

import (
	"context"
	"errors"
	"fmt"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgconn"
	"github.com/jackc/pgx/v5/pgxpool"

	"github.com/seawall-go/seawall/internal/adapter/sqlcall"
)

type conn struct {
	session
	pooled *pgxpool.Conn
}

func acquireFrom(pool *pgxpool.Pool) func(context.Context) (conn, bool, error) {
	// A pool that is full of connections still being made is waiting for the database.
	inUse := func() bool {
		s := pool.Stat()
		return s.AcquiredConns() > 0 && s.AcquiredConns()+s.ConstructingConns() >= s.MaxConns()
	}
	return func(ctx context.Context) (conn, bool, error) {
		queued := inUse()
		pooled, err := pool.Acquire(ctx)
		if err != nil {
			return conn{}, err == ctx.Err() && (queued || inUse()), err //nolint:errorlint // A dial wraps it, and the pool's queue does not.
		}
		return conn{session{pooled}, pooled}, false, nil
	}
}

func (c conn) Alive(context.Context) bool { return !c.pooled.Conn().IsClosed() }

func (c conn) Release() { c.pooled.Release() }

type tx struct {
	session
	pgx.Tx
}

var (
	errOpenRows = errors.New("the transaction was rolled back, since its function left rows or a batch open; close them before it returns")
	errAborted  = fmt.Errorf("%w, since a statement failed and the transaction's function did not return that error", pgx.ErrTxCommitRollback)
)

// Unusable implements [sqlcall.Tx].
func (t tx) Unusable() error {
	switch c := t.Conn().PgConn(); {
	case c.IsBusy():
		return errOpenRows
	case c.TxStatus() == 'E':
		return errAborted
	}
	return nil
}

// Rollback undoes a transaction with open rows too: pgx then closes the connection.
func (t tx) Rollback(ctx context.Context) error {
	busy := t.Conn().PgConn().IsBusy()
	if err := t.Tx.Rollback(ctx); !busy || errors.Is(err, pgx.ErrTxClosed) {
		return err
	}
	return nil
}

func beginWith(options pgx.TxOptions) sqlcall.Begin[conn, tx] {
	return func(ctx context.Context, c conn) (tx, error) {
		begun, err := c.pooled.BeginTx(ctx, options)
		return tx{session{begun}, begun}, err
	}
}

// A session implements [sqlcall.Session].
type session struct {
	on interface {
		Exec(context.Context, string, ...any) (pgconn.CommandTag, error)
		QueryRow(context.Context, string, ...any) pgx.Row
	}
}

func (s session) Change(ctx context.Context, statement string, args ...any) (int64, error) {
	tag, err := s.on.Exec(ctx, statement, args...)
	return tag.RowsAffected(), err
}

func (s session) Read(ctx context.Context, query string, args ...any) (value []byte, err error) {
	err = s.on.QueryRow(ctx, query, args...).Scan(&value)
	return value, err
}
