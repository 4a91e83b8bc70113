package postgres

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/seawall-go/seawall"
	"github.com/seawall-go/seawall/idempotency"
	"github.com/seawall-go/seawall/internal/testing/postgrestest"
	"github.com/seawall-go/seawall/store"
	"github.com/seawall-go/seawall/store/storetest"
)

func TestMain(m *testing.M) { postgrestest.Main(m) }

// patient is for the tests that wait for no timeout, on a busy machine.
const patient = "&timeout=1m"

func newStore(t *testing.T, url string, sweepPeriod time.Duration) *Store {
	t.Helper()
	s, err := open(url, sweepPeriod)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { s.Close() })
	return s
}

func expect(t *testing.T, s *Store, old, next, want string) {
	t.Helper()
	if found, err := s.Swap(t.Context(), "k", []byte(old), []byte(next), time.Hour); err != nil || string(found) != want {
		t.Fatalf("Swap from %q to %q found %q, want %q: %v", old, next, found, want, err)
	}
}

func eventually(t *testing.T, what string, holds func() bool) {
	t.Helper()
	for start := time.Now(); !holds(); time.Sleep(20 * time.Millisecond) {
		if time.Since(start) > time.Minute {
			t.Fatal("it never came true that " + what)
		}
	}
}

func TestItKeepsThePromisesOfAStore(t *testing.T) {
	t.Parallel()
	storetest.Run(t, newStore(t, postgrestest.NewDatabase(t).URL()+patient, 20*time.Millisecond))
}

func TestItKeepsThemBehindPgBouncerInADatabaseThatIsSerializable(t *testing.T) {
	t.Parallel()
	db := postgrestest.NewDatabase(t)
	db.Exec(t, "ALTER DATABASE "+db.Name+" SET default_transaction_isolation = serializable")
	storetest.Run(t, newStore(t, db.BehindPgBouncer(t).URL()+patient, 20*time.Millisecond))
}

func TestAFirstRequestTakesTwoRoundTripsAndAReplayOne(t *testing.T) {
	t.Parallel()
	relay := postgrestest.NewDatabase(t).BehindRelay(t)
	s := newStore(t, relay.URL()+patient, time.Hour)
	keeper, _ := idempotency.New(idempotency.Config{})
	if err := errors.Join(keeper.UseStore(s, "orders"), s.Ping(t.Context())); err != nil {
		t.Fatal(err)
	}
	time.Sleep(1100 * time.Millisecond) // A pool would now ping its connection.
	for run, want := range []int64{2, 1} {
		before := relay.Trips.Load()
		got, err := idempotency.Do(t.Context(), keeper, idempotency.Request{Key: "k"}, func(context.Context) (int, error) { return 7 + run, nil })
		if trips := relay.Trips.Load() - before; err != nil || got != 7 || trips != want {
			t.Errorf("request %d got %d in %d round trips, want %d: %v", run, got, trips, want, err)
		}
	}
}

func TestExpiredRowsAreRemovedAndNoOthers(t *testing.T) {
	t.Parallel()
	db := postgrestest.NewDatabase(t)
	expect(t, newStore(t, db.URL()+patient, 20*time.Millisecond), "", "a", "")
	db.Exec(t, "INSERT INTO seawall_keys SELECT n, 'a', now() FROM generate_series(1, 2500) n")
	eventually(t, "one row is left", func() bool { return db.Count(t, "SELECT count(*) FROM seawall_keys") == 1 })
	expect(t, newStore(t, db.URL()+patient, time.Hour), "", "", "a")
}

func TestReplicasThatStartTogetherMakeOneTable(t *testing.T) {
	t.Parallel()
	db := postgrestest.NewDatabase(t)
	var replicas sync.WaitGroup
	for range 8 {
		s := newStore(t, db.URL()+patient, time.Hour)
		replicas.Go(func() {
			if err := s.Ping(t.Context()); err != nil || s.guard.Stats().Retry.Retried > 0 {
				t.Errorf("after %d retries: %v", s.guard.Stats().Retry.Retried, err)
			}
		})
	}
	replicas.Wait()
}

func TestAUserWhoMayNotCreateTablesUsesTheOneThatIsThere(t *testing.T) {
	t.Parallel()
	db := postgrestest.NewDatabase(t)
	db.Exec(t, fmt.Sprintf("CREATE ROLE %s; REVOKE CREATE ON SCHEMA public FROM PUBLIC", db.Name))
	s := newStore(t, db.URL()+patient+"&role="+db.Name, time.Hour)
	refused := func(want string) {
		t.Helper()
		if err := s.Ping(t.Context()); !strings.Contains(fmt.Sprint(err), want) || !seawall.NeverRan(err) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
	refused("permission denied for schema")
	expect(t, newStore(t, db.URL()+patient, time.Hour), "", "a", "")
	db.Exec(t, "GRANT SELECT, INSERT, UPDATE ON seawall_keys TO "+db.Name)
	refused("permission denied for table")
	db.Exec(t, "GRANT DELETE ON seawall_keys TO "+db.Name)
	expect(t, s, "a", "b", "a")
}

func TestASwapWhoseReplyIsLostFindsItsOwnWrite(t *testing.T) {
	t.Parallel()
	relay := postgrestest.NewDatabase(t).BehindRelay(t)
	s := newStore(t, relay.URL()+patient, time.Hour)
	expect(t, s, "", "a", "")
	relay.Next("commit", postgrestest.LoseReply)
	expect(t, s, "a", "result", "result")
}

func TestAClaimThatArrivesAfterItsReleaseTakesNoKey(t *testing.T) {
	t.Parallel()
	relay := postgrestest.NewDatabase(t).BehindRelay(t)
	s := newStore(t, relay.URL()+"&timeout=6s", time.Hour)
	eventually(t, "it connects", func() bool { return s.Ping(t.Context()) == nil })
	relay.Next("commit", postgrestest.Delay)
	expect(t, s, "", "claim", "")
	expect(t, s, "claim", "", "claim")
	relay.Deliver()
	expect(t, s, "", "", "")
}

func TestKeysOutliveACrashOfTheServerAndNeedNoRestartOfTheirOwn(t *testing.T) {
	t.Parallel()
	server := postgrestest.New(t)
	s := newStore(t, server.NewDatabase(t).URL(), time.Hour)
	eventually(t, "it connects", func() bool { return s.Ping(t.Context()) == nil })
	eventually(t, "it stores", func() bool { _, err := s.Swap(t.Context(), "k", nil, []byte("a"), time.Hour); return err == nil })
	server.Stop()
	eventually(t, "the breaker opens", func() bool {
		err := s.Ping(t.Context())
		if err == nil || strings.Contains(err.Error(), "hunter2") {
			t.Fatalf("without a server, got %v", err)
		}
		return errors.Is(err, seawall.ErrOpen) && seawall.NeverRan(err)
	})
	if err := server.Restart(); err != nil {
		t.Fatal(err)
	}
	eventually(t, "the key is back", func() bool { found, _ := s.Swap(t.Context(), "k", nil, nil, 0); return string(found) == "a" })
}

func TestAServerThatHangsHoldsNoCallAndNoClose(t *testing.T) {
	t.Parallel()
	relay := postgrestest.NewDatabase(t).BehindRelay(t)
	s := newStore(t, relay.URL()+"&timeout=400ms", time.Hour)
	eventually(t, "it connects", func() bool { return s.Ping(t.Context()) == nil })
	relay.Frozen.Store(true)
	if _, err := s.Swap(context.Background(), "k", nil, []byte("a"), time.Hour); !errors.Is(err, context.DeadlineExceeded) || seawall.NeverRan(err) {
		t.Errorf("got %v; never ran: %v", err, seawall.NeverRan(err))
	}
	s.Close()
	if err := s.Ping(t.Context()); !errors.Is(err, fs.ErrClosed) {
		t.Errorf("after Close, got %v", err)
	}
}

func TestAFullDiskRefusesNewKeysAndStillReplays(t *testing.T) {
	t.Parallel()
	db := postgrestest.NewDatabase(t)
	s := newStore(t, db.URL()+patient, time.Hour)
	expect(t, s, "", "a", "")
	db.Exec(t, `CREATE FUNCTION no_room() RETURNS trigger LANGUAGE plpgsql AS 'BEGIN RAISE disk_full; END';
		CREATE TRIGGER no_room AFTER INSERT ON seawall_keys FOR EACH ROW EXECUTE FUNCTION no_room()`)
	for range 25 {
		if _, err := s.Swap(t.Context(), "new", nil, []byte("a"), time.Hour); codeOf(err) != diskFull || !seawall.NeverRan(err) {
			t.Fatalf("got %v", err)
		}
	}
	expect(t, s, "", "claim", "a")
}

func TestAWrongURLIsExplainedWithoutItsPassword(t *testing.T) {
	for url, want := range map[string]string{
		"redis://:hunter2@127.0.0.1":                                          store.ErrScheme.Error(),
		"host=127.0.0.1 password=hunter2":                                     "must begin with postgres://",
		"postgres://me:1/hunter2@127.0.0.1/db":                                "percent-encode",
		"postgres://me:a@hunter2@127.0.0.1/db":                                "percent-encode",
		"postgres://me:hunter2%@127.0.0.1/db":                                 "percent-encode",
		"postgres://me:hunter2@127.0.0.1/db?sslmode=yes":                      "wrong value",
		"postgres://me:hunter2@127.0.0.1/db?timeout=5":                        "with a unit",
		"postgres://me:hunter2@127.0.0.1/db?timeout=1h":                       "from 10ms to 1m0s",
		"postgres://me:hunter2@127.0.0.1/db?pool_max_conns=5000":              "from 1 to 1024",
		"postgres://me:hunter2@127.0.0.1/db?sslmode=verify-ca&sslrootcert=no": "no such file",
	} {
		if _, err := Open(url); !strings.Contains(fmt.Sprint(err), want) || strings.Contains(err.Error(), "hunter2") {
			t.Errorf("%s gave %v, want %q", url, err, want)
		}
	}
}
