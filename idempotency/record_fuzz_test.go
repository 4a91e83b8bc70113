package idempotency_test

import (
	"bytes"
	"context"
	"encoding/binary"
	"errors"
	"hash/crc32"
	"slices"
	"testing"

	"github.com/seawall-go/seawall"
	"github.com/seawall-go/seawall/idempotency"
)

// The fuzzer rewrites each record from some byte on, and may mend its checksum.
func FuzzWhateverARecordHoldsItsWorkDoesNotRunAgain(f *testing.F) {
	f.Add(uint8(1), []byte("x"), true)
	f.Add(uint8(30), []byte(`{"value": "other", "error": null}`), true)
	f.Add(uint8(200), []byte("more"), false)
	f.Fuzz(func(t *testing.T, keep uint8, rest []byte, sealed bool) {
		intact := false
		k := build(t, idempotency.Config{}, load(t, version1(t), func(record []byte) []byte {
			changed := slices.Concat(record[:min(int(keep), len(record))], rest)
			if sealed || len(changed) == 0 {
				changed = binary.BigEndian.AppendUint32(changed, crc32.ChecksumIEEE(changed))
			}
			end := max(len(changed)-crc32.Size, 0)
			intact = intact || bytes.Equal(changed[end:], binary.BigEndian.AppendUint32(nil, crc32.ChecksumIEEE(changed[:end])))
			return changed
		}))
		for _, key := range []string{"paid", "running", "large", "declined"} {
			_, err := idempotency.Do(t.Context(), k, stored(key), func(context.Context) (string, error) {
				t.Fatalf("%s ran again", key)
				return "", nil
			})
			unreadable := errors.Is(err, idempotency.ErrUnreadable)
			if !unreadable && (!intact || seawall.OutcomeOf(err) != seawall.Success && !errors.Is(err, idempotency.ErrInFlight) && !errors.Is(err, idempotency.ErrReused)) {
				t.Fatalf("%s got %v", key, err)
			}
		}
	})
}
