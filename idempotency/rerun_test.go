package idempotency_test

import (
	"context"
	"errors"
	"testing"

	"github.com/seawall-go/seawall/idempotency"
)

func TestADerivedKeyIsTheSameInEveryRunAndReleaseAndDiffersForOtherWork(t *testing.T) {
	derive := func(name string, r idempotency.Request, step string) (derived idempotency.Request) {
		k, _ := idempotency.New(idempotency.Config{})
		equal(t, "UseStore", k.UseStore(newStore(), name), nil)
		_, _ = idempotency.Do(t.Context(), k, r, func(ctx context.Context) (int, error) {
			derived = idempotency.Derive(ctx, step)
			return 0, nil
		})
		return derived
	}
	r := idempotency.Request{Key: "k", Scope: "ann", Fingerprint: "a rope"}
	want := idempotency.Request{Key: "968ef09d76d248b3cea57542355cfb02", Fingerprint: "a rope"}
	equal(t, "the key", derive("shop", r, "charge"), want)
	equal(t, "with another fingerprint", derive("shop", idempotency.Request{Key: "k", Scope: "ann"}, "charge").Key, want.Key)
	equal(t, "without a key", derive("shop", idempotency.Request{}, "charge"), idempotency.Request{})
	for what, other := range map[string]idempotency.Request{
		"step":  derive("shop", r, "refund"),
		"name":  derive("bank", r, "charge"),
		"scope": derive("shop", idempotency.Request{Key: "k", Scope: "bob"}, "charge"),
		"key":   derive("shop", idempotency.Request{Key: "l", Scope: "ann"}, "charge"),
	} {
		if other.Key == want.Key || len(other.Key) != 32 {
			t.Errorf("another %s gives %q", what, other.Key)
		}
	}
}

func TestWorkThatAllowsARerunIsNotLeftInDoubtButItsCallerIs(t *testing.T) {
	pair(t, func(t *testing.T, _ *wire, owner, other *idempotency.Keeper) {
		outer := idempotency.Request{Key: "outer"}
		_, err := idempotency.Do(t.Context(), owner, outer, func(ctx context.Context) (string, error) {
			_, err := idempotency.Do(ctx, owner, order, func(ctx context.Context) (string, error) {
				idempotency.AllowRerun(ctx)
				return timesOut(ctx)
			})
			equal(t, "in doubt", errors.Is(err, idempotency.ErrInDoubt), false)
			return "", err
		})
		is(t, err, idempotency.ErrInDoubt)
		gets(t, other, order, "again", "again")
	})
}
