// Package seawallsql runs the statements and transactions of [database/sql] through a guard.
//
// To a bare guard, "no rows", a duplicate key and a wait for the pool all look like a
// broken database, and open its breaker. This package reads each error's SQLSTATE, and
// tells the guard whose fault it was and whether the work was undone. So a transaction
// that lost a race runs again, and a commit whose reply was lost never does.
//
// It imports no driver. For pgx's own pool, see [github.com/seawall-go/seawall/seawallpgx].
package seawallsql

import (
	"context"
	"database/sql"
	"time"

	"github.com/seawall-go/seawall/idempotency"
	"github.com/seawall-go/seawall/internal/adapter/sqlcall"
	"github.com/seawall-go/seawall/outbound"
)

// A DB is a pool behind a guard. It is safe for concurrent use, and needs no Close of its own.
//
// A statement is sent again only if it is known to have had no effect, since a query too
// may write; see [DB.Repeatable]. [sql.ErrNoRows] and a violated constraint come marked
// [github.com/seawall-go/seawall.Permanent], so match them with [errors.Is] or [errors.As].
type DB struct{ calls sqlcall.DB[conn] }

// An Option changes a [DB].
type Option func(*DB)

// KeyTTL sets how long [Keyed] keeps a result, in place of 24 hours. Under an
// idempotency key with a longer TTL, it keeps it for that long.
func KeyTTL(ttl time.Duration) Option { return func(db *DB) { db.calls.Keys.TTL = ttl } }

// New returns pool behind guard. It does not connect.
func New(guard *outbound.Guard, pool *sql.DB, options ...Option) *DB {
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

// ExecContext is [sql.DB.ExecContext].
func (db *DB) ExecContext(ctx context.Context, query string, args ...any) (result sql.Result, err error) {
	err = db.calls.Statement(ctx, func(ctx context.Context, c conn) (err error) {
		result, err = c.pooled.ExecContext(ctx, query, args...)
		return err
	})
	if err != nil {
		return nil, err
	}
	return result, nil
}

// Tx runs fn in a transaction with these options, which may be nil. It commits if fn
// returns nil, and otherwise rolls back. Fn must do neither, and must use the context that it is given.
//
// After a serialization failure or a deadlock, fn runs again, until the guard's total
// timeout. So it does, within the guard's attempts, if the database fails before the
// commit is sent. Whatever else fn does must be safe to repeat. Its own errors
// are not retried, unless they are marked [github.com/seawall-go/seawall.Blameless].
//
// After an error, [github.com/seawall-go/seawall.NeverRan] reports that nothing was
// committed. If it is false the outcome is unknown; [Keyed] makes it safe to ask again.
func (db *DB) Tx(ctx context.Context, options *sql.TxOptions, fn func(context.Context, *sql.Tx) error) error {
	return sqlcall.Transact(ctx, db.calls, beginWith(options), func(ctx context.Context, t tx) error { return fn(ctx, t.begun) })
}

// Keyed is [DB.Tx] for work that must commit once for its key, on Postgres. The value of
// fn is stored as JSON of up to 1 MiB in the same transaction, so a crash leaves both or
// neither. A repeat gets that value. An error stores nothing, and an empty key just runs.
//
// A repeat may get [idempotency.ErrInFlight] or [idempotency.ErrReused]. In a
// handler, take the key from [idempotency.Derive], and call [idempotency.AllowRerun].
func Keyed[T any](ctx context.Context, db *DB, key idempotency.Request, options *sql.TxOptions, fn func(context.Context, *sql.Tx) (T, error)) (T, error) {
	return sqlcall.Keyed(ctx, db.calls, key, beginWith(options), func(ctx context.Context, t tx) (T, error) { return fn(ctx, t.begun) })
}
