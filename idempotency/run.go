package idempotency

import (
	"context"
	"fmt"
	"time"

	"github.com/seawall-go/seawall"
	"github.com/seawall-go/seawall/internal/call/once"
	"github.com/seawall-go/seawall/internal/call/verdict"
	"github.com/seawall-go/seawall/internal/storage/digest"
)

// run is the life of all work with a key: that of Do, and of every gate's adapter.
func (k *Keeper) run(ctx context.Context, r once.Request, work once.Work) error {
	claim, stored, err := k.acquire(ctx, r)
	if err != nil {
		return err
	}
	if claim == nil {
		return work.Replay(stored)
	}
	returned := false
	defer func() {
		if !returned {
			_ = claim.conclude(work.Interrupt()) // The panic is the answer.
		}
	}()
	ending := work.Run(once.Claim{Held: claim.held(r), End: claim.conclude})
	returned = true
	return claim.conclude(ending)
}

// The pauses between tries at a store.
const firstPause, longestPause = 5 * time.Millisecond, 200 * time.Millisecond

// acquire returns a claim, or the result of an earlier run.
func (k *Keeper) acquire(ctx context.Context, r once.Request) (*Claim, []byte, error) {
	config := k.config.Load()
	if config.Off || r.Key == "" {
		return &Claim{ended: true}, nil, nil
	}
	claim := k.newClaim(config, r)
	until := k.env.Now().Add(config.MaxWait)
	for pause := firstPause; ; pause = min(2*pause, longestPause) {
		if err := ctx.Err(); err != nil {
			return nil, nil, verdict.Report(err, true)
		}
		taker := claim
		earlier, err := taker.take(ctx)
		if err == nil && earlier.heldByCaller(r) && r.TakesOver && earlier.isFor(r) && earlier.token.depth() < mostDepth {
			taker = k.newClaim(config, r).succeed(earlier)
			earlier, err = taker.take(ctx)
		}
		switch now := k.env.Now(); {
		case err != nil:
			return nil, nil, verdict.Report(err, true)
		case earlier == nil:
			k.ledger().count(func(s *Stats) { s.Claimed++ })
			return taker, nil, nil
		case earlier.heldByCaller(r) && taker == claim:
			_, err = k.answer(earlier, r)
			if !k.ledger().nameShared.Swap(true) {
				k.emit(ctx, "name_shared", once.ErrHeldByCaller)
			}
			return nil, nil, verdict.Report(verdict.Because(once.ErrHeldByCaller, err), true)
		case earlier.state == claimed && earlier.isFor(r) && now < until && now.Add(pause) < k.env.Deadline(ctx):
			_ = k.env.Wait(ctx, nil, min(now.Add(pause), until)) // The loop asks ctx.
		default:
			stored, err := k.answer(earlier, r)
			return nil, stored, err
		}
	}
}

// answer returns what a repeat gets.
func (k *Keeper) answer(earlier *record, r once.Request) ([]byte, error) {
	count := k.ledger().count
	switch {
	case !earlier.isFor(r):
		count(func(s *Stats) { s.Reused++ })
		return nil, verdict.Report(seawall.Permanent(ErrReused), true)
	case earlier.state == claimed:
		count(func(s *Stats) { s.FoundInFlight++ })
		return nil, seawall.RetryAfter(ErrInFlight, time.Second)
	case earlier.state == finished:
		count(func(s *Stats) { s.Replayed++ })
		return earlier.result, nil
	case earlier.state == notKept:
		count(func(s *Stats) { s.Replayed++ })
		return nil, seawall.Permanent(ErrNotKept)
	case earlier.state == inDoubt:
		count(func(s *Stats) { s.FoundInDoubt++ })
		// A consumer that went on asking would run the work again when the record expires.
		return nil, seawall.Permanent(ErrInDoubt)
	}
	return nil, fmt.Errorf("%w: it has the unknown state %q", ErrUnreadable, earlier.state)
}

// isFor reports whether the record was made for the same request as r.
func (rec *record) isFor(r once.Request) bool {
	return rec.fingerprint == digest.Sum(r.Fingerprint) || r.Former != "" && rec.fingerprint == digest.Sum(r.Former)
}

// heldByCaller reports whether the record, which may be nil, is a claim that r is being done for.
func (rec *record) heldByCaller(r once.Request) bool {
	if rec == nil || rec.state != claimed {
		return false
	}
	token := rec.token.String()
	return token != "" && (token == r.Callers[0] || token == r.Callers[1])
}
