package inbound

import (
	"cmp"
	"context"

	"github.com/seawall-go/seawall"
	"github.com/seawall-go/seawall/idempotency"
)

// Keyed is [Gate.Serve] for work that must run once for its key, as
// [idempotency.Do] runs it. Work with a key goes on when ctx ends, for as long as
// the gate allows, so that the caller's retry finds its result. Where the gate has
// no Idempotency for the route, the key is ignored.
func Keyed[T any](ctx context.Context, g *Gate, r Request, key idempotency.Request, fn func(context.Context) (T, error)) (value T, err error) {
	r.Keyed = key.Key != ""
	l := g.settings.Load().laneOf(r.Route)
	err = l.serve(ctx, &r, func(ctx context.Context) (err error) {
		if l.keeper == nil || l.exempt {
			value, err = fn(ctx)
			return err
		}
		v, ran := ctx.(*visit), false
		v.Aside(func() {
			value, err = idempotency.Do(ctx, l.keeper, key, func(ctx context.Context) (none T, err error) {
				if err := v.resume(); err != nil {
					return none, err
				}
				ran = true
				defer v.stepAside()
				return fn(ctx)
			})
		})
		if !ran {
			err = v.spared(err)
		}
		return err
	})
	return value, err
}

// Claim is the idempotency stage for an adapter, which must first read the request
// within its permits. A lost claim cancels v.
func (v *visit) Claim(key idempotency.Request) (claim *idempotency.Claim, stored []byte, err error) {
	keeper := cmp.Or(v.lane.keeper, v.lane.gate.keeper) // The adapter may know other settings than v does.
	v.Aside(func() { claim, stored, err = keeper.Acquire(v, key, v.Cancel) })
	if claim != nil {
		if err = v.resume(); err == nil {
			return claim, nil, nil
		}
		claim.Release()
	}
	return nil, stored, v.spared(err)
}

// spared notes that the stage has answered in place of the work, whose speed the
// shedder must not learn from that.
func (v *visit) spared(err error) error {
	v.slot.Done(seawall.Ignored)
	v.givePlaceBack()
	if !seawall.NeverRan(err) {
		return err
	}
	if v.exchange != nil {
		v.exchange.Began = false
	}
	return seawall.NotStarted(err)
}
