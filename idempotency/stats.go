package idempotency

import (
	"context"
	"time"

	"github.com/seawall-go/seawall"
)

// Stats is what a keeper has done since it was made, and its state now.
type Stats struct {
	// Claimed counts first runs. Replayed counts the repeats of finished work,
	// FoundInFlight those of work in flight, and Reused those with another fingerprint.
	Claimed, Replayed, FoundInFlight, Reused int64
	// Unavailable counts the work that was refused because the store failed or was full.
	Unavailable int64
	// Lost counts the claims that ran out, and the results that were never stored.
	// Each is work that may have run twice.
	Lost int64
	// Unrecorded is how many results wait for the store to come back.
	Unrecorded int
	// Memory is how many bytes of Config.MaxMemory are in use.
	Memory int

	_ struct{}
}

// Stats returns the figures now.
func (k *Keeper) Stats() Stats {
	k.mu.Lock()
	s := k.stats
	k.mu.Unlock()
	s.Memory = k.memory.Size()
	return s
}

// count adds n to one of the figures in k.stats, and returns the sum.
func count[N int | int64](k *Keeper, figure *N, n N) N {
	k.mu.Lock()
	defer k.mu.Unlock()
	*figure += n
	return *figure
}

// settled is how long a store must go without failing to count as back, so that
// one on the brink of full does not flood the log.
const settled = 5 * time.Second

// noteStore tells the observers if the outcome of a claim changes the store's state.
func (k *Keeper) noteStore(ctx context.Context, err error) {
	now := k.env.Now()
	k.mu.Lock()
	was := k.failing
	if err != nil {
		k.failedAt = now
		k.stats.Unavailable++
	}
	k.failing = err != nil || was && now.Sub(k.failedAt) < settled
	changed := k.failing != was
	k.mu.Unlock()
	if changed {
		state := "available"
		if err != nil {
			state = "unavailable"
		}
		k.emit(ctx, state, err)
	}
}

func (k *Keeper) emit(ctx context.Context, state string, err error) {
	k.observers.Emit(ctx, seawall.Event{Kind: seawall.StateChanged, Pattern: "idempotency", State: state, Err: err})
}
