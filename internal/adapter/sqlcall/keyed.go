package sqlcall

import (
	"bytes"
	"cmp"
	"context"
	"database/sql"
	"encoding/json"
	"errors"
	"fmt"
	"sync/atomic"
	"time"

	"github.com/seawall-go/seawall"
	"github.com/seawall-go/seawall/idempotency"
	"github.com/seawall-go/seawall/internal/call/hints"
	"github.com/seawall-go/seawall/internal/call/once"
	"github.com/seawall-go/seawall/internal/call/verdict"
	"github.com/seawall-go/seawall/internal/storage/digest"
	"github.com/seawall-go/seawall/internal/storage/pgtable"
)

const (
	defaultTTL = 24 * time.Hour
	mostResult = 1 << 20
	// One keyed transaction in so many sweeps first, and so may remove ten times the rows that they add.
	sweepEvery = pgtable.SweepSize / 10
	// format is the first byte of a record, before the hash of the fingerprint and the result in JSON.
	format = 1
)

// A first run only ever inserts. To read the table would make serializable transactions with different keys conflict.
const (
	claimKey = `INSERT INTO seawall_keys AS k (key, value, expires) SELECT $1::text, '', now() WHERE pg_try_advisory_xact_lock($2::int8)
ON CONFLICT (key) DO UPDATE SET value = '' WHERE k.expires <= clock_timestamp()`
	storeResult = `INSERT INTO seawall_keys (key, value, expires) VALUES ($1, $2, clock_timestamp() + $3::int8 * interval '1 microsecond')
ON CONFLICT (key) DO UPDATE SET value = excluded.value, expires = excluded.expires`
	readResult = `SELECT value FROM seawall_keys WHERE key = $1 AND expires > clock_timestamp()`
)

// Keys is what a DB knows of its table of keys.
type Keys struct {
	// TTL is how long a result is kept. Zero or less means a day.
	TTL time.Duration

	exists atomic.Bool
	begun  atomic.Int64
}

// tidy makes the table if it may be missing, and now and then removes expired rows. It runs outside
// the caller's transaction, which would keep its locks for long, and might undo it.
func (k *Keys) tidy(ctx context.Context, conn Session) error {
	if !k.exists.Load() {
		if _, err := conn.Change(ctx, pgtable.Create); err != nil {
			return fmt.Errorf("making the table of idempotency keys: %w", err)
		}
		k.exists.Store(true)
	}
	if k.begun.Add(1)%sweepEvery == 1 {
		_, _ = conn.Change(ctx, pgtable.Sweep) // The next sweep makes up for it, and a broken connection shows at once.
	}
	return nil
}

// Keyed is [Transact] for work that commits once for its key. The key's record is part of the transaction.
func Keyed[T any, C Conn, X Tx](ctx context.Context, db DB[C], r idempotency.Request, begin Begin[C, X], fn func(context.Context, X) (T, error)) (T, error) {
	var value, none T
	var err error
	switch {
	case r.Key == "":
		err = Transact(ctx, db, begin, func(ctx context.Context, tx X) (err error) {
			value, err = fn(ctx, tx)
			return err
		})
	case !once.ValidKey(r.Key):
		err = verdict.Report(seawall.Permanent(idempotency.ErrBadKey), true)
	default: // A commit whose outcome is unknown puts nothing in doubt, since the record will tell.
		err = transact(ctx, db, func(ctx context.Context, conn C) (tx X, err error) {
			if err := db.Keys.tidy(ctx, conn); err != nil {
				return tx, err
			}
			return begin(ctx, conn)
		}, func(ctx context.Context, tx X) (err error) {
			value, err = runOnce(ctx, db.Keys, tx, r, fn)
			return err
		})
	}
	if err != nil {
		return none, err
	}
	return value, nil
}

func runOnce[T any, X Tx](ctx context.Context, keys *Keys, tx X, r idempotency.Request, fn func(context.Context, X) (T, error)) (value T, err error) {
	// A record must last for as long as the work around it may be run again.
	held := hints.HeldBy(ctx)
	held.Key, held.Fingerprint = digest.Key("tx", r.Scope, r.Key), r.Fingerprint
	held.TTL = max(held.TTL, cmp.Or(max(keys.TTL, 0), defaultTTL))
	fingerprint := digest.Sum(r.Fingerprint)

	claimed, err := tx.Change(ctx, claimKey, held.Key, pgtable.Lock(held.Key))
	if err != nil {
		keys.exists.Store(false)
		return value, err
	}
	if claimed == 0 {
		record, err := tx.Read(ctx, readResult, held.Key)
		if errors.Is(err, sql.ErrNoRows) {
			return value, seawall.RetryAfter(idempotency.ErrInFlight, time.Second)
		} else if err != nil {
			return value, err
		}
		err = decode(record, fingerprint, &value)
		return value, err
	}
	if value, err = fn(hints.WithHeld(ctx, held), tx); err != nil {
		return value, err
	}
	record, err := encode(fingerprint, value)
	if err == nil {
		_, err = tx.Change(ctx, storeResult, held.Key, record, held.TTL.Microseconds())
	}
	return value, err
}

// encode checks that the result can be read again, since afterwards it would be too late to roll back.
func encode[T any](fingerprint [digest.Size]byte, value T) ([]byte, error) {
	result, err := json.Marshal(value)
	if err == nil && len(result) > mostResult {
		err = fmt.Errorf("it has %d bytes, and the most is %d", len(result), mostResult)
	}
	if err == nil {
		err = json.Unmarshal(result, new(T))
	}
	if err != nil {
		return nil, fmt.Errorf("seawall: the transaction was rolled back, since its result cannot be kept as JSON: %w", err)
	}
	return append(append([]byte{format}, fingerprint[:]...), result...), nil
}

func decode[T any](record []byte, fingerprint [digest.Size]byte, value *T) error {
	if len(record) <= digest.Size || record[0] != format {
		return fmt.Errorf("%w: it is damaged, or from a later release", idempotency.ErrUnreadable)
	}
	result, same := bytes.CutPrefix(record[1:], fingerprint[:])
	if !same {
		return seawall.Permanent(idempotency.ErrReused)
	}
	if err := json.Unmarshal(result, value); err != nil {
		return fmt.Errorf("%w: %w", idempotency.ErrUnreadable, err)
	}
	return nil
}
