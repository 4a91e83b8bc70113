package postgres

import (
	"context"
	"errors"
	"strings"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgconn"
	"github.com/jackc/pgx/v5/pgtype"
	"github.com/jackc/pgx/v5/pgxpool"

	"github.com/seawall-go/seawall"
	"github.com/seawall-go/seawall/internal/adapter/storeguard"
	"github.com/seawall-go/seawall/internal/storage/pgtable"
)

const serverMicros = `(extract(epoch FROM clock_timestamp()) * 1000000)::int8`

// swapStatement takes the key, the old and the next value, the ttl, and the server's time
// after which it changes nothing. It gives the value that it found, and the server's time.
const swapStatement = `WITH seen AS MATERIALIZED (
	SELECT coalesce((SELECT value FROM seawall_keys WHERE key = $1 AND expires > clock_timestamp()), '') AS value, ` + serverMicros + ` AS micros
), put AS (
	INSERT INTO seawall_keys (key, value, expires)
	SELECT $1, $3, clock_timestamp() + $4 * interval '1 microsecond' FROM seen WHERE value = $2 AND micros <= $5 AND $3 <> ''
	ON CONFLICT (key) DO UPDATE SET value = excluded.value, expires = excluded.expires
), removed AS (
	DELETE FROM seawall_keys USING seen WHERE key = $1 AND seen.value = $2 AND micros <= $5 AND $3 = ''
)
SELECT value, micros FROM seen`

// The SQLSTATE codes that a swap tells apart.
const (
	connectionClass = "08"
	readOnly        = "25006"
	noSuchTable     = "42P01"
	diskFull        = "53100"
)

var errLate = errors.New("the claim of a key reached it too late")

// A swap is one call of [Store.Swap].
type swap struct {
	pool      *pgxpool.Pool
	key       string
	old, next []byte
	ttl       time.Duration

	found      []byte
	mayHaveRun bool
}

// attempt returns an error with the marks that the guard is to hear.
func (w *swap) attempt(ctx context.Context) error {
	pooled, err := w.pool.Acquire(ctx)
	if err != nil {
		return seawall.NotStarted(err)
	}
	defer pooled.Release()
	conn := pooled.Conn().PgConn()
	if err = w.send(ctx, conn); codeOf(err) == noSuchTable {
		if err = create(ctx, conn); err != nil {
			return seawall.NotStarted(err)
		}
		err = w.send(ctx, conn)
	}
	switch code := codeOf(err); {
	case code == diskFull: // Replays still work, so the breaker must stay closed.
		return seawall.Permanent(err)
	// What broke this connection, or made its server a standby, has most likely done so to all.
	case code == readOnly, err != nil && conn.IsClosed() && ctx.Err() == nil:
		w.pool.Reset()
	}
	return err
}

// create makes the table, on a connection whose transaction has failed for want of it.
func create(ctx context.Context, conn *pgconn.PgConn) error {
	if err := conn.Exec(ctx, "ROLLBACK").Close(); err != nil {
		return err
	}
	return conn.Exec(ctx, pgtable.Create).Close()
}

// send makes one round trip. The lock is a statement of its own, so that the swap sees what the last holder wrote.
//
// A request whose reply does not come may still be on its way, and a release would put back the
// value that a late claim looks for. So a claim carries a deadline, and is given up only when that
// has passed. A renewal or a result has none: it is of use however late, while its claim stands.
func (w *swap) send(ctx context.Context, conn *pgconn.PgConn) error {
	clock, sent := clockOf(conn), time.Now()
	lapses, latest := sent, storeguard.EndOfTime
	if storeguard.Claims(w.old, w.next) {
		lapses, _ = ctx.Deadline() // An attempt has one.
		latest = clock.Read(lapses)
	}
	var batch pgconn.Batch
	batch.ExecParams("BEGIN ISOLATION LEVEL READ COMMITTED", nil, nil, nil, nil)
	batch.ExecParams("SELECT pg_advisory_xact_lock($1)", [][]byte{encodeInt(pgtable.Lock(w.key))}, []uint32{pgtype.Int8OID}, binaryFormat, nil)
	batch.ExecParams(swapStatement,
		[][]byte{[]byte(w.key), notNull(w.old), notNull(w.next), encodeInt(w.ttl.Microseconds() + 1), encodeInt(latest)},
		[]uint32{pgtype.TextOID, pgtype.ByteaOID, pgtype.ByteaOID, pgtype.Int8OID, pgtype.Int8OID}, binaryFormat, binaryFormat)
	batch.ExecParams("COMMIT", nil, nil, nil, nil)
	results, err := conn.ExecBatch(ctx, &batch).ReadAll()
	if err == nil {
		var micros int64
		if w.found, micros, err = decodeSwap(results); err == nil {
			if clock.Learn(micros, sent); micros > latest {
				return seawall.NotStarted(errLate)
			}
			return nil
		}
	}
	// A pooler's error tells of the way to the server, and nothing of what that did.
	answered := codeOf(err) != "" && !strings.HasPrefix(codeOf(err), connectionClass)
	if pgconn.SafeToRetry(err) || answered && !conn.IsClosed() {
		return seawall.NotStarted(err)
	}
	if w.mayHaveRun = true; !answered {
		select {
		case <-time.After(time.Until(lapses)):
		case <-ctx.Done():
		}
	}
	return err
}

func codeOf(err error) string {
	if refusal, ok := errors.AsType[*pgconn.PgError](err); ok {
		return refusal.Code
	}
	return ""
}

// learnTime gives a new connection its clock.
func learnTime(ctx context.Context, conn *pgx.Conn) error {
	ctx, cancel := context.WithTimeout(ctx, conn.Config().ConnectTimeout)
	defer cancel()
	clock, asked := new(storeguard.Clock), time.Now()
	var micros int64
	if err := conn.QueryRow(ctx, "SELECT "+serverMicros).Scan(&micros); err != nil {
		return err
	}
	clock.Learn(micros, asked)
	conn.PgConn().CustomData()["clock"] = clock
	return nil
}

func clockOf(conn *pgconn.PgConn) *storeguard.Clock {
	return conn.CustomData()["clock"].(*storeguard.Clock)
}
