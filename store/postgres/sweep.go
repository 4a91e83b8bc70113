package postgres

import (
	"context"
	"math/rand/v2"
	"time"

	"github.com/seawall-go/seawall/internal/storage/pgtable"
)

// sweepPeriod is the mean time between sweeps, and sweepPatience limits each of their batches.
const sweepPeriod, sweepPatience = 10 * time.Second, 30 * time.Second

// sweep removes expired rows until the store is closed. No swap finds such a row, so a
// sweep that fails loses nothing, and the next makes up for it.
func (s *Store) sweep(period time.Duration) {
	for {
		select {
		case <-s.open.Done():
			return
		case <-time.After(period/2 + rand.N(period)):
		}
		for s.sweepBatch() == pgtable.SweepSize {
		}
	}
}

func (s *Store) sweepBatch() (removed int64) {
	ctx, cancel := context.WithTimeout(s.open, sweepPatience)
	defer cancel()
	tag, _ := s.pool.Exec(ctx, pgtable.Sweep) // An error removes none.
	return tag.RowsAffected()
}
