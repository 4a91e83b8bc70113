package idempotency

import (
	"bytes"
	"context"
	"errors"
	"io/fs"
	"sync"
	"sync/atomic"
	"time"

	"github.com/seawall-go/seawall"
	"github.com/seawall-go/seawall/internal/call/hints"
	"github.com/seawall-go/seawall/internal/call/once"
	"github.com/seawall-go/seawall/internal/env"
	"github.com/seawall-go/seawall/internal/storage/digest"
	"github.com/seawall-go/seawall/store"
)

// mostRemoving bounds the releases that wait for a failing store. Any more are left to their leases.
const mostRemoving = 1000

// A Claim is the right to run the work of one key. It is renewed until Finish or
// Release ends it. Only the first of those calls counts.
//
// Its calls to the store do not end with the caller's context, because a swap that
// is given up half way leaves a claim that nobody holds or a result that is lost.
type Claim struct {
	keeper *Keeper
	config *Config
	store  store.Store
	key    string
	record record
	value  []byte // the record, encoded
	before []byte // the claim that it takes over from, and that a release puts back
	stop   func()
	ending *env.Signal
	rerun  atomic.Bool

	mu                    sync.Mutex
	ended, released, lost bool
}

func (k *Keeper) newClaim(config *Config, r once.Request) *Claim {
	location := k.location.Load()
	c := &Claim{keeper: k, config: config, store: location.store, key: location.key(r), stop: r.Stop}
	c.record = record{state: claimed, fingerprint: digest.Sum(r.Fingerprint), token: newToken(k.env)}
	c.value = c.record.encodeClaim(config.Lease)
	return c
}

// held returns what the work of r may know of the claim.
func (c *Claim) held(r once.Request) hints.Held {
	if c.key == "" {
		return hints.Held{}
	}
	return hints.Held{Token: c.record.token.String(), Key: c.key, Fingerprint: r.Fingerprint, TTL: c.config.TTL, Rerun: &c.rerun}
}

// take claims the key, or returns the record that is in the way.
func (c *Claim) take(ctx context.Context) (*record, error) {
	k := c.keeper
	asked := k.env.Now()
	value, refused := c.value, k.ledger().backedUp()
	if refused {
		value = c.before // It only looks, so that repeats are still answered.
	}
	found, err := c.store.Swap(context.Background(), c.key, c.before, value, c.config.Lease)
	if err == nil && !bytes.Equal(found, c.before) && !bytes.Equal(found, c.value) {
		if len(found) == 0 { // The caller has given up, and its repeat may be on its way.
			found = c.before
		}
		earlier, err := decode(found)
		return &earlier, err
	}
	if err == nil && refused {
		err = errBackedUp
	}
	if err == nil && k.env.Now().Sub(asked) >= c.config.Lease {
		err = errors.New("it took longer to answer than the lease lasts")
	}
	if err != nil {
		if !seawall.NeverRan(err) { // The claim may have landed, and would block the retry.
			c.removeLater()
		}
		k.noteStore(ctx, err)
		return nil, unavailable(err)
	}
	k.noteStore(ctx, nil)
	c.ending = k.env.NewSignal()
	k.env.Go(func() { c.renew(asked) })
	return nil, nil
}

// renew keeps the lease that was asked for at the given time, until the claim
// ends. The store starts a lease no earlier than it was asked for, so the work is
// stopped before another owner can begin.
func (c *Claim) renew(asked env.Instant) {
	e, lease := c.keeper.env, c.config.Lease
	for next := asked.Add(lease / 3); ; {
		_ = e.Wait(context.Background(), c.ending, next) // That context never ends.
		if ended, _ := c.state(); ended {
			return
		}
		now, end := e.Now(), asked.Add(lease)
		err := ErrLeaseLost
		if now < end {
			ctx := e.WithDeadline(context.Background(), end)
			err = c.write(ctx, c.value, c.value, lease)
			if h, ok := errors.AsType[*heir](err); ok {
				err = c.renewHeir(ctx, h, h.value)
			}
			ctx.Cancel()
		}
		switch ended, released := c.state(); {
		case released: // The write may have put back what Release took away.
			c.remove()
			return
		case ended:
			return
		case err == nil:
			asked, next = now, now.Add(lease/3)
		case errors.Is(err, ErrLeaseLost):
			c.stop()
			c.lose()
			return
		default:
			next = min(e.Now().Add(min(lease/10, longestPause)), end)
		}
	}
}

// write replaces old, or the claim, with value. It also fills a key that has no record,
// as after a restart of the store: nobody else holds that, and the work has begun.
// If an heir holds the key, the error is an *heir.
func (c *Claim) write(ctx context.Context, old, value []byte, ttl time.Duration) error {
	for range 4 { // A renewal under way can put the claim back once, and a caller can mark it.
		found, err := c.store.Swap(ctx, c.key, old, value, ttl)
		switch {
		case err != nil:
			return err
		case bytes.Equal(found, old), bytes.Equal(found, value):
			return nil
		case len(found) > 0:
			switch r, err := decode(found); {
			case err != nil || !c.record.token.covers(r.token):
				return ErrLeaseLost
			case r.state != claimed: // Nothing replaces a stored result.
				return nil
			case r.token != c.record.token:
				return &heir{r, found}
			}
		}
		old = found
	}
	return errors.New("the record keeps changing")
}

// Finish stores the work's result. If that is nil, above Config.MaxResult or more than
// the store will take, repeats get [ErrNotKept]. The error matches [ErrLeaseLost] or [ErrUnrecorded].
func (c *Claim) Finish(result []byte) error { return c.conclude(once.Answer(result)) }

// Release frees the key, so that a repeat runs the work again.
func (c *Claim) Release() { _ = c.conclude(once.Ending{Outcome: once.Free}) } // That cannot fail.

// conclude ends the claim as its work ended, unless it has ended.
func (c *Claim) conclude(ending once.Ending) error {
	if !c.end(ending.Outcome == once.Free) {
		return nil
	}
	switch ending.Outcome {
	case once.Free:
		c.remove()
		return nil
	case once.InDoubt:
		c.keeper.ledger().count(func(s *Stats) { s.InDoubt++ })
	}
	return c.save(c.record.after(ending, c.config.MaxResult))
}

// persist calls try, and again for as long as that can help.
func (c *Claim) persist(patience time.Duration, try func() error) error {
	e := c.keeper.env
	until := e.Now().Add(patience)
	for pause := firstPause; ; pause = min(2*pause, longestPause, c.config.Lease/3) {
		err := try()
		if err == nil || errors.Is(err, ErrLeaseLost) || errors.Is(err, fs.ErrClosed) || e.Now() >= until {
			return err
		}
		_ = e.Sleep(context.Background(), pause) // That context never ends.
	}
}

func (c *Claim) remove() {
	if _, err := c.store.Swap(context.Background(), c.key, c.value, c.before, c.config.Lease); err != nil {
		c.removeLater()
	}
}

func (c *Claim) removeLater() {
	k := c.keeper
	if k.ledger().removing.Add(1) > mostRemoving {
		k.ledger().removing.Add(-1)
		return
	}
	k.env.Go(func() {
		defer k.ledger().removing.Add(-1)
		// If this fails too, the lease has run out.
		_ = c.persist(c.config.Lease, func() error {
			return unlessHeir(c.write(context.Background(), c.value, c.before, c.config.Lease))
		})
	})
}

// end reports whether it was this call that ended the claim.
func (c *Claim) end(release bool) bool {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.ended {
		return false
	}
	c.ended, c.released = true, release
	c.ending.Send()
	return true
}

func (c *Claim) state() (ended, released bool) {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.ended, c.released
}

func (c *Claim) lose() {
	c.mu.Lock()
	known := c.lost
	c.lost = true
	c.mu.Unlock()
	if k := c.keeper; !known {
		k.ledger().count(func(s *Stats) { s.Lost++ })
		k.emit(context.Background(), "lease_lost", ErrLeaseLost)
	}
}
