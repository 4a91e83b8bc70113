package sqlcall_test

import (
	"context"
	"database/sql"
	"errors"
	"sync"
	"testing"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgxpool"
	_ "github.com/jackc/pgx/v5/stdlib"

	"github.com/seawall-go/seawall"
	"github.com/seawall-go/seawall/breaker"
	"github.com/seawall-go/seawall/idempotency"
	"github.com/seawall-go/seawall/internal/testing/postgrestest"
	"github.com/seawall-go/seawall/outbound"
	"github.com/seawall-go/seawall/seawallpgx"
	"github.com/seawall-go/seawall/seawallsql"
)

func TestMain(m *testing.M) { postgrestest.Main(m) }

var errOwn = errors.New("out of stock")

// An exec runs a statement inside a transaction.
type exec = func(statement string) error

// rows is what the rows of the two packages have in common.
type rows struct {
	reader interface {
		Next() bool
		Scan(...any) error
		Err() error
	}
	close func()
}

// A client is the DB of either package. Its transactions are serializable.
type client struct {
	exec       func(ctx context.Context, statement string) error
	row        func(ctx context.Context, query string, dest any) error
	query      func(ctx context.Context, query string) (rows, error)
	tx         func(ctx context.Context, fn func(context.Context, exec) error) error
	keyed      func(ctx context.Context, key idempotency.Request, fn func(context.Context, exec) (any, error)) (any, error)
	repeatable func() client
}

// A pool is the one under a client.
type pool struct {
	inUse func() int
	// hold takes a connection behind the guard's back.
	hold func() (release func())
}

// A setup is what a test needs beyond the usual.
type setup struct {
	guard       outbound.Config
	connections int
	keyTTL      time.Duration
	pgBouncer   bool
}

func openSQL(t *testing.T, url string, guard *outbound.Guard, s setup) (client, pool) {
	db := must(sql.Open("pgx", url))
	t.Cleanup(func() { db.Close() })
	db.SetMaxOpenConns(s.connections)
	db.SetMaxIdleConns(s.connections)
	return sqlClient(seawallsql.New(guard, db, seawallsql.KeyTTL(s.keyTTL))), pool{
		inUse: func() int { return db.Stats().InUse },
		hold:  func() func() { conn := must(db.Conn(t.Context())); return func() { conn.Close() } },
	}
}

func sqlClient(db *seawallsql.DB) client {
	options := &sql.TxOptions{Isolation: sql.LevelSerializable}
	within := func(ctx context.Context, tx *sql.Tx) exec {
		return func(statement string) error { return errorOf(tx.ExecContext(ctx, statement)) }
	}
	return client{
		exec: func(ctx context.Context, statement string) error { return errorOf(db.ExecContext(ctx, statement)) },
		row: func(ctx context.Context, query string, dest any) error {
			return db.QueryRowContext(ctx, query).Scan(dest)
		},
		query: func(ctx context.Context, query string) (rows, error) {
			r, err := db.QueryContext(ctx, query)
			return rows{r, func() { r.Close() }}, err
		},
		tx: func(ctx context.Context, fn func(context.Context, exec) error) error {
			return db.Tx(ctx, options, func(ctx context.Context, tx *sql.Tx) error { return fn(ctx, within(ctx, tx)) })
		},
		keyed: func(ctx context.Context, key idempotency.Request, fn func(context.Context, exec) (any, error)) (any, error) {
			return seawallsql.Keyed(ctx, db, key, options, func(ctx context.Context, tx *sql.Tx) (any, error) { return fn(ctx, within(ctx, tx)) })
		},
		repeatable: func() client { return sqlClient(db.Repeatable()) },
	}
}

func openPgx(t *testing.T, url string, guard *outbound.Guard, s setup) (client, pool) {
	config := must(pgxpool.ParseConfig(url))
	config.MaxConns = int32(s.connections)
	db := must(pgxpool.NewWithConfig(t.Context(), config))
	t.Cleanup(db.Close)
	return pgxClient(seawallpgx.New(guard, db, seawallpgx.KeyTTL(s.keyTTL))), pool{
		inUse: func() int { return int(db.Stat().AcquiredConns()) },
		hold:  func() func() { return must(db.Acquire(t.Context())).Release },
	}
}

func pgxClient(db *seawallpgx.DB) client {
	options := pgx.TxOptions{IsoLevel: pgx.Serializable}
	within := func(ctx context.Context, tx pgx.Tx) exec {
		return func(statement string) error { return errorOf(tx.Exec(ctx, statement)) }
	}
	return client{
		exec: func(ctx context.Context, statement string) error { return errorOf(db.Exec(ctx, statement)) },
		row:  func(ctx context.Context, query string, dest any) error { return db.QueryRow(ctx, query).Scan(dest) },
		query: func(ctx context.Context, query string) (rows, error) {
			r, err := db.Query(ctx, query)
			if !errors.Is(r.Err(), err) {
				panic("the rows lack the query's error")
			}
			return rows{r, r.Close}, err
		},
		tx: func(ctx context.Context, fn func(context.Context, exec) error) error {
			return db.Tx(ctx, options, func(ctx context.Context, tx pgx.Tx) error { return fn(ctx, within(ctx, tx)) })
		},
		keyed: func(ctx context.Context, key idempotency.Request, fn func(context.Context, exec) (any, error)) (any, error) {
			return seawallpgx.Keyed(ctx, db, key, options, func(ctx context.Context, tx pgx.Tx) (any, error) { return fn(ctx, within(ctx, tx)) })
		},
		repeatable: func() client { return pgxClient(db.Repeatable()) },
	}
}

// A rig is a client, with a relay before a database that has a table of orders and one of stock.
type rig struct {
	*testing.T
	client
	pool
	guard  *outbound.Guard
	relay  *postgrestest.Relay
	direct postgrestest.Database
}

// both runs a test with each package, and checks that it leaves no connection or permit taken.
func both(t *testing.T, s setup, test func(r *rig)) {
	t.Parallel()
	if s.connections == 0 {
		s.connections = 8
	}
	for name, open := range map[string]func(*testing.T, string, *outbound.Guard, setup) (client, pool){"sql": openSQL, "pgx": openPgx} {
		t.Run(name, func(t *testing.T) {
			r := &rig{T: t, guard: must(outbound.New(s.guard)), direct: postgrestest.NewDatabase(t)}
			r.direct.Exec(t, `CREATE TABLE orders (id int); CREATE TABLE stock (id int PRIMARY KEY, count int CHECK (count >= 0));
				INSERT INTO stock VALUES (1, 120), (2, 120)`)
			way := r.direct
			if s.pgBouncer {
				way = way.BehindPgBouncer(t)
			}
			r.relay = way.BehindRelay(t)
			// In this mode a statement is one request, which has its text.
			r.client, r.pool = open(t, r.relay.URL()+"&default_query_exec_mode=exec", r.guard, s)
			test(r)
			r.eventually("all is given back", func() bool { return r.inUse() == 0 && r.guard.Stats().Bulkhead.InFlight == 0 })
		})
	}
}

// touchy is a guard whose breaker opens at the first failure.
func touchy() outbound.Config {
	return outbound.Config{Breaker: breaker.Config{Consecutive: 1, Cooldown: time.Hour}}
}

func (r *rig) eventually(what string, holds func() bool) {
	r.Helper()
	for start := time.Now(); !holds(); time.Sleep(5 * time.Millisecond) {
		if time.Since(start) > time.Minute {
			r.Fatal("it never came true that " + what)
		}
	}
}

func (r *rig) orders(want int) {
	r.Helper()
	if got := r.direct.Count(r, "SELECT count(*) FROM orders"); got != want {
		r.Errorf("there are %d orders, want %d", got, want)
	}
}

func (r *rig) succeeds(err error) {
	r.Helper()
	if err != nil {
		r.Errorf("got %v", err)
	}
}

func (r *rig) blamesNobody() {
	r.Helper()
	if s := r.guard.Stats(); s.Failed != 0 || s.Breaker.Failures != 0 || s.Breaker.State != breaker.Closed {
		r.Errorf("the guard has %+v, and its breaker %+v", s.Counts, s.Breaker)
	}
}

// unknown checks the error of a call that may have had its effect.
func (r *rig) unknown(err error) {
	r.Helper()
	if seawall.OutcomeOf(err) != seawall.Failure || seawall.NeverRan(err) {
		r.Errorf("got %v, which is a %s; never ran: %v", err, seawall.OutcomeOf(err), seawall.NeverRan(err))
	}
}

func (r *rig) retries() int { return int(r.guard.Stats().Retry.Retried) }

const insert = "INSERT INTO orders VALUES (1) RETURNING id"

func order(_ context.Context, exec exec) error { return exec(insert) }

func inParallel(n int, fn func(i int)) {
	var running sync.WaitGroup
	for i := range n {
		running.Go(func() { fn(i) })
	}
	running.Wait()
}

func errorOf[T any](_ T, err error) error { return err }

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}
