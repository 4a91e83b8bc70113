package idempotency

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"

	"github.com/seawall-go/seawall"
	"github.com/seawall-go/seawall/internal/env"
	"github.com/seawall-go/seawall/internal/verdict"
)

// An outcome is the result that Do stores.
type outcome[T any] struct {
	Value T       `json:"value,omitzero"`
	Error *string `json:"error,omitempty"`
}

// Do calls fn on the caller's goroutine, unless the work for r has run before, and
// then returns what it returned. The value is stored as JSON, so T must survive that.
//
// A success is stored, and so is the text of an error marked [seawall.Permanent].
// Any other error, or a panic, releases the key. If the claim is lost, the context
// of fn is cancelled. With [ErrLeaseLost] or [ErrUnrecorded] the work has run, and
// Do returns its value beside the error.
func Do[T any](ctx context.Context, k *Keeper, r Request, fn func(context.Context) (T, error)) (T, error) {
	var none T
	work := k.env.WithDeadline(ctx, env.Never)
	defer work.Cancel()
	claim, stored, err := k.Acquire(ctx, r, work.Cancel)
	if err != nil {
		return none, err
	}
	if claim == nil {
		return replay[T](stored)
	}
	defer claim.Release()

	value, err := fn(work)
	if seawall.OutcomeOf(err) != seawall.Success {
		if work.Ending() == env.Cancelled {
			err = verdict.Because(ErrLeaseLost, err)
		}
		return none, err
	}
	result := outcome[T]{Value: value}
	if err != nil {
		result = outcome[T]{Error: new(err.Error())}
	}
	encoded, _ := json.Marshal(result) // What cannot be encoded is nil, and so not kept.
	if unstored := claim.Finish(encoded); unstored != nil {
		err = verdict.Because(unstored, err)
	}
	return result.Value, err
}

func replay[T any](stored []byte) (T, error) {
	var result, none outcome[T]
	if err := json.Unmarshal(stored, &result); err != nil {
		return none.Value, fmt.Errorf("%w: %w", ErrUnreadable, err)
	}
	if result.Error != nil {
		return none.Value, seawall.Permanent(errors.New(*result.Error))
	}
	return result.Value, nil
}
