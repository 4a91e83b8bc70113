// Package pgtable is the table in which Postgres holds idempotency keys, both for the store
// and for callers' own transactions. Releases share it, so its shape and its locks must not change.
package pgtable

import (
	"encoding/binary"

	"github.com/seawall-go/seawall/internal/storage/digest"
)

// Create makes the table. It needs no right to, if the table is there. The lock is for
// replicas that start together, since IF NOT EXISTS fails in a race.
const Create = `DO $$ BEGIN
	IF to_regclass('seawall_keys') IS NULL THEN
		PERFORM pg_advisory_xact_lock(1936023927, 1);
		CREATE TABLE IF NOT EXISTS seawall_keys (key text COLLATE "C" PRIMARY KEY, value bytea NOT NULL, expires timestamptz NOT NULL);
		CREATE INDEX IF NOT EXISTS seawall_keys_expires ON seawall_keys (expires);
	END IF;
END $$`

// Sweep removes up to SweepSize expired rows, and waits for nobody.
const (
	Sweep = `DELETE FROM seawall_keys WHERE key = ANY(ARRAY(
	SELECT key FROM seawall_keys WHERE expires <= now() ORDER BY expires LIMIT 1000 FOR UPDATE SKIP LOCKED))`
	SweepSize = 1000
)

// Lock returns the advisory lock that a transaction holds while it decides on key. A
// row's own lock will not do, since a key that is being created has no row to be seen.
func Lock(key string) int64 {
	sum := digest.Sum(key)
	return int64(binary.BigEndian.Uint64(sum[:]))
}
