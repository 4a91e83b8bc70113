// Package postgres keeps idempotency keys in Postgres, so that a fleet shares them
// and needs no other server. Rate limits stay local.
//
// Each call to the database is one round trip and one transaction, and leaves nothing
// in its session, so the store works behind PgBouncer in transaction mode. The calls
// pass a guard, and whoever uses the store learns quickly that it has failed.
package postgres

import (
	"context"
	"fmt"
	"io/fs"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgxpool"

	"github.com/seawall-go/seawall"
	"github.com/seawall-go/seawall/internal/adapter/storeguard"
	"github.com/seawall-go/seawall/internal/call/verdict"
	"github.com/seawall-go/seawall/outbound"
)

// closePatience is how long Close waits for a server that does not answer.
const closePatience = time.Second

// A Store is a [github.com/seawall-go/seawall/store.Store]. It is safe for concurrent
// use, and must be closed.
type Store struct {
	pool    *pgxpool.Pool
	guard   *outbound.Guard
	address string

	open   context.Context
	close  func()
	closed chan struct{}
}

// Open returns the store at a URL such as postgres://USER:PASSWORD@HOST:5432/DATABASE.
// The scheme may also be postgresql. The parameters are those of pgx, such as sslmode
// and search_path, and these:
//
//   - pool_max_conns: the most connections, 10 by default.
//   - timeout: how long an idempotency key waits for the store, 2s by default.
//
// The table seawall_keys is made on first use, unless it is there. Open does not
// connect, so a program can start while its store is down; see [Store.Ping].
// No error holds a password.
func Open(url string) (*Store, error) { return open(url, sweepPeriod) }

func open(url string, sweepPeriod time.Duration) (*Store, error) {
	config, timeout, err := parseURL(url)
	if err != nil {
		return nil, fmt.Errorf("the store's URL is wrong: %w", err)
	}
	config.AfterConnect = learnTime
	// A ping would be one more round trip. A broken connection shows at its first use.
	config.ShouldPing = func(context.Context, pgxpool.ShouldPingParams) bool { return false }
	config.ConnConfig.DefaultQueryExecMode = pgx.QueryExecModeExec

	limits := storeguard.Keys(timeout / storeguard.KeyTimeouts)
	limits.Bulkhead.Limit = int(config.MaxConns) // So calls wait in the bulkhead, where that is no failure of the server.
	s := &Store{address: fmt.Sprintf("%s:%d", config.ConnConfig.Host, config.ConnConfig.Port), closed: make(chan struct{})}
	if s.guard, err = outbound.New(limits); err != nil {
		return nil, err
	}
	if s.pool, err = pgxpool.NewWithConfig(context.Background(), config); err != nil {
		return nil, err
	}
	s.open, s.close = context.WithCancel(context.Background())
	go func() {
		defer close(s.closed)
		defer s.pool.Close()
		s.sweep(sweepPeriod)
	}()
	return s, nil
}

// Swap implements [github.com/seawall-go/seawall/store.Store].
func (s *Store) Swap(ctx context.Context, key string, old, next []byte, ttl time.Duration) ([]byte, error) {
	w := &swap{pool: s.pool, key: key, old: old, next: next, ttl: ttl}
	err := fs.ErrClosed
	if s.open.Err() == nil {
		if err = s.guard.Do(ctx, w.attempt); err == nil {
			return w.found, nil
		}
	}
	if s.open.Err() != nil {
		err = seawall.Permanent(fs.ErrClosed)
	}
	return nil, verdict.Report(fmt.Errorf("the store at %s: %w", s.address, err), !w.mayHaveRun)
}

// Ping connects, makes the table if it is missing, and checks that the user may change it. It stores nothing.
func (s *Store) Ping(ctx context.Context) error {
	_, err := s.Swap(ctx, "seawall:ping", nil, nil, 0)
	return err
}

// Observe adds an observer of the guard around the store, which is named store/keys.
// Its breaker tells when the store fails and when it is back.
func (s *Store) Observe(o seawall.Observer) { s.guard.Observe(o) }

// Close ends the connections.
func (s *Store) Close() error {
	s.close()
	select {
	case <-s.closed:
	case <-time.After(closePatience):
	}
	return nil
}
