//go:build unix

// Package postgrestest runs Postgres and PgBouncer on loopback for tests, and breaks the way to them.
package postgrestest

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"sync"
	"sync/atomic"
	"syscall"
	"testing"

	"github.com/jackc/pgx/v5"
)

// The login of every server.
const username, password = "seawall", "hunter2"

// A Server is Postgres, with a directory of its own.
type Server struct {
	*process
	databases atomic.Int64
}

// New returns a server that lasts as long as the test, for one that stops it. If
// none is installed the test is skipped, or in CI fails.
func New(t testing.TB) *Server {
	t.Helper()
	s, err := start()
	require(t, err)
	t.Cleanup(s.remove)
	return s
}

func start() (*Server, error) {
	p, err := newProcess("postgres", syscall.SIGQUIT)
	if err != nil {
		return nil, err
	}
	data := filepath.Join(p.dir, "data")
	p.args = []string{"-D", data, "-h", "127.0.0.1", "-p", p.port, "-k", "", "-c", "fsync=off", "-c", "shared_buffers=32MB", "-c", "max_connections=300"}
	p.ready = "ready to accept connections"
	err = os.WriteFile(filepath.Join(p.dir, "password"), []byte(password), 0o644)
	if err == nil {
		initdb := filepath.Join(filepath.Dir(p.program), "initdb")
		var output []byte // SCRAM would spend much of the tests' time on hashing.
		output, err = p.command(initdb, "-D", data, "-U", username, "--pwfile=password", "--auth=md5", "--no-sync", "--no-locale", "-E", "UTF8").CombinedOutput()
		if err != nil {
			err = fmt.Errorf("initdb: %w\n%s", err, output)
		}
	}
	if err == nil {
		err = p.Restart()
	}
	if err != nil {
		p.remove()
	}
	return &Server{process: p}, err
}

var shared struct {
	sync.Once
	*Server
	err error
}

// Main runs the tests of a package that calls [NewDatabase], and then removes their server.
func Main(m *testing.M) {
	m.Run()
	if shared.Server != nil {
		shared.remove()
	}
}

// NewDatabase returns an empty database on the server that the package's tests share.
func NewDatabase(t testing.TB) Database {
	t.Helper()
	shared.Do(func() { shared.Server, shared.err = start() })
	require(t, shared.err)
	return shared.NewDatabase(t)
}

// NewDatabase returns an empty database.
func (s *Server) NewDatabase(t testing.TB) Database {
	t.Helper()
	name := fmt.Sprint("test", s.databases.Add(1))
	Database{s.port, "postgres"}.Exec(t, "CREATE DATABASE "+name)
	return Database{s.port, name}
}

// A Database is one way to reach a database: directly, through PgBouncer or through a relay.
type Database struct {
	port string
	Name string
}

// URL returns the address and the login. More parameters can follow after an ampersand.
func (d Database) URL() string {
	return fmt.Sprintf("postgres://%s:%s@127.0.0.1:%s/%s?sslmode=disable", username, password, d.port, d.Name)
}

// Exec runs statements that must succeed.
func (d Database) Exec(t testing.TB, statements string) {
	t.Helper()
	d.use(t, statements, func(ctx context.Context, conn *pgx.Conn) error {
		_, err := conn.Exec(ctx, statements)
		return err
	})
}

// Count returns the number that a query gives.
func (d Database) Count(t testing.TB, query string) (n int) {
	t.Helper()
	d.use(t, query, func(ctx context.Context, conn *pgx.Conn) error { return conn.QueryRow(ctx, query).Scan(&n) })
	return n
}

func (d Database) use(t testing.TB, what string, fn func(context.Context, *pgx.Conn) error) {
	t.Helper()
	ctx, cancel := context.WithTimeout(context.Background(), patience)
	defer cancel()
	conn, err := pgx.Connect(ctx, d.URL()+"&default_query_exec_mode=simple_protocol")
	if err == nil {
		err = errors.Join(fn(ctx, conn), conn.Close(ctx))
	}
	if err != nil {
		t.Fatalf("%.80s: %v", what, err)
	}
}

// BehindPgBouncer returns the way to d through a PgBouncer in transaction mode, which has few connections to share.
func (d Database) BehindPgBouncer(t testing.TB) Database {
	t.Helper()
	p, err := newProcess("pgbouncer", syscall.SIGKILL)
	require(t, err)
	t.Cleanup(p.remove)
	p.args, p.ready = []string{"pgbouncer.ini"}, "process up"
	settings := fmt.Sprintf(`[databases]
* = host=127.0.0.1 port=%s user=%s password=%s
[pgbouncer]
listen_addr = 127.0.0.1
listen_port = %s
unix_socket_dir =
auth_type = any
pool_mode = transaction
default_pool_size = 3
server_round_robin = 1
`, d.port, username, password, p.port)
	require(t, os.WriteFile(filepath.Join(p.dir, "pgbouncer.ini"), []byte(settings), 0o644))
	require(t, p.Restart())
	return Database{p.port, d.Name}
}

func require(t testing.TB, err error) {
	t.Helper()
	if errors.Is(err, errMissing) && os.Getenv("CI") == "" {
		t.Skip(err)
	}
	if err != nil {
		t.Fatal(err)
	}
}
