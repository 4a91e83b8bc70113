// Package seawallpgx runs the statements and transactions of pgx's own pool through a guard.
// Its rules are those of [github.com/seawall-go/seawall/seawallsql], which is for [database/sql].
package seawallpgx

import (
	"context"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgconn"
	"github.com/jackc/pgx/v5/pgxpool"

	"github.com/seawall-go/seawall/idempotency"
	"github.com/seawall-go/seawall/internal/adapter/sqlcall"
	"github.com/seawall-go/seawall/outbound"
)

// A DB is a pool behind a guard. It is safe for concurrent use, and needs no Close of its own.
// Its Exec, Query and QueryRow have the pool's signatures, so generated code can use it.
//
// A statement is sent again only if it is known to have had no effect, since a query too
// may write; see [DB.Repeatable]. [pgx.ErrNoRows] and a violated constraint come marked
// [github.com/seawall-go/seawall.Permanent], so match them with [errors.Is] or [errors.As].
type DB struct{ calls sqlcall.DB[conn] }

// An Option changes a [DB].
type Option func(*DB)

// KeyTTL is [github.com/seawall-go/seawall/seawallsql.KeyTTL].
func KeyTTL(ttl time.Duration) Option { return func(db *DB) { db.calls.Keys.TTL = ttl } }

// New returns pool behind guard. It does not connect.
func New(guard *outbound.Guard, pool *pgxpool.Pool, options ...Option) *DB {
	db := &DB{sqlcall.DB[conn]{Guard: guard, Keys: new(sqlcall.Keys), Pool: &sqlcall.Pool[conn]{Acquire: acquireFrom(pool)}}}
	for _, option := range options {
		option(db)
	}
	return db
}

// Repeatable returns db for statements that are safe to run twice, such as reads. Those are
// also retried after a timeout or a broken connection. Transactions are not affected.
func (db *DB) Repeatable() *DB {
	repeatable := *db
	repeatable.calls.Repeatable = true
	return &repeatable
}

// Exec is [pgxpool.Pool.Exec].
func (db *DB) Exec(ctx context.Context, sql string, args ...any) (tag pgconn.CommandTag, err error) {
	err = db.calls.Statement(ctx, func(ctx context.Context, c conn) (err error) {
		tag, err = c.pooled.Exec(ctx, sql, args...)
		return err
	})
	if err != nil {
		return pgconn.CommandTag{}, err
	}
	return tag, nil
}

// Tx runs fn in a transaction, as [github.com/seawall-go/seawall/seawallsql.DB.Tx] does.
// Fn may run several times, so whatever else it does must be safe to repeat.
func (db *DB) Tx(ctx context.Context, options pgx.TxOptions, fn func(context.Context, pgx.Tx) error) error {
	return sqlcall.Transact(ctx, db.calls, beginWith(options), func(ctx context.Context, t tx) error { return fn(ctx, t.Tx) })
}

// Keyed is [DB.Tx] for work that must commit once for its key, as in
// [github.com/seawall-go/seawall/seawallsql.Keyed]. The two share their records.
func Keyed[T any](ctx context.Context, db *DB, key idempotency.Request, options pgx.TxOptions, fn func(context.Context, pgx.Tx) (T, error)) (T, error) {
	return sqlcall.Keyed(ctx, db.calls, key, beginWith(options), func(ctx context.Context, t tx) (T, error) { return fn(ctx, t.Tx) })
}
