package inbound

import (
	"cmp"
	"context"

	"github.com/seawall-go/seawall"
	"github.com/seawall-go/seawall/idempotency"
	"github.com/seawall-go/seawall/internal/hints"
	"github.com/seawall-go/seawall/internal/keystage"
)

// Keyed is [Gate.Serve] for work that must run once for its key, as
// [idempotency.Do] runs it. Work with a key goes on when ctx ends, for as long as
// the gate allows, so that the caller's retry finds its result. Where the gate has
// no Idempotency for the route, the key is ignored.
func Keyed[T any](ctx context.Context, g *Gate, r Request, key idempotency.Request, fn func(context.Context) (T, error)) (value T, err error) {
	hints.WireOf(&r).Keyed = key.Key != ""
	l := g.settings.Load().laneOf(r.Route)
	err = l.serve(ctx, &r, func(ctx context.Context) (err error) {
		if l.keeper == nil || l.exempt {
			value, err = fn(ctx)
			return err
		}
		d, ran := &detour{v: ctx.(*visit), request: r}, false
		d.Aside(func() {
			value, err = idempotency.Do(ctx, l.keeper, key, func(ctx context.Context) (none T, err error) {
				if err := d.resume(); err != nil {
					return none, err
				}
				ran = true
				defer d.stepAside()
				return fn(ctx)
			})
		})
		if !ran {
			err = d.spared(err)
		}
		return err
	})
	return value, err
}

// KeyStage serves [keystage.New].
func (v *visit) KeyStage(client string) keystage.Stage {
	return &detour{v: v, request: Request{Client: client}}
}

// Claim implements [keystage.Stage].
func (d *detour) Claim(key idempotency.Request) (claim *idempotency.Claim, stored []byte, err error) {
	v := d.v
	keeper := cmp.Or(v.lane.keeper, v.lane.gate.keeper) // The adapter may know other settings than v does.
	d.Aside(func() { claim, stored, err = keeper.Acquire(v, key, v.Cancel) })
	if claim != nil {
		if err = d.resume(); err == nil {
			if v.Err() == nil {
				return claim, nil, nil
			}
			err = seawall.NotStarted(v.Err()) // The claim took all the time there was.
		}
		d.Aside(claim.Release)
	}
	return nil, stored, d.spared(err)
}

// spared notes that the stage has answered in place of the work, whose speed the
// shedder must not learn from that.
func (d *detour) spared(err error) error {
	v := d.v
	d.givePlaceBack()
	v.slot.Done(seawall.Ignored)
	if !seawall.NeverRan(err) {
		return err
	}
	if v.exchange != nil {
		v.exchange.Began = false
	}
	return seawall.NotStarted(err)
}
