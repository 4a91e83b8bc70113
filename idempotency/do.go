package idempotency

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"

	"github.com/seawall-go/seawall"
	"github.com/seawall-go/seawall/internal/call/hints"
	"github.com/seawall-go/seawall/internal/call/once"
	"github.com/seawall-go/seawall/internal/call/verdict"
	"github.com/seawall-go/seawall/internal/env"
)

// Do calls fn on the caller's goroutine, unless the work for r has run before, and
// then returns what it returned. The value is stored as JSON, so T must survive that.
//
// A success is stored, and so is an error marked [seawall.Permanent]. Its replay has
// the same text, and [errors.Is] matches it with any error of the type and text of one
// that it wrapped.
//
// If fn fails after a call that must not run twice has ended with no known outcome,
// as when a guard's Once times out, the key is kept for its TTL. The error, and that of
// each repeat, then matches [ErrInDoubt] until [Settle] or [Keeper.Free] is called. Any
// other error, one that fn marks [seawall.NotStarted], or a panic, releases the key.
// After [AllowRerun], so does an unknown outcome.
//
// If the claim is lost, the context of fn is cancelled. With [ErrLeaseLost] or
// [ErrUnrecorded] the work has run, and Do returns its value beside the error.
func Do[T any](ctx context.Context, k *Keeper, r Request, fn func(context.Context) (T, error)) (value T, err error) {
	c := &call[T]{ctx: k.env.WithDeadline(ctx, env.Never), fn: fn}
	defer c.ctx.Cancel()
	request, err := k.check(ctx, r, c.ctx.Cancel)
	if err != nil {
		return value, err
	}
	if err := k.run(ctx, request, c); err != nil {
		c.err = verdict.Because(err, c.err)
	}
	if errors.Is(c.err, ErrInDoubt) {
		hints.RaiseDoubt(ctx)
	}
	return c.value, c.err
}

// An outcome is the result that Do stores.
type outcome[T any] struct {
	Value T        `json:"value,omitzero"`
	Error *string  `json:"error,omitempty"`
	Is    []string `json:"is,omitempty"` // the identities of the errors that Error wrapped
}

// A call is the work of Do.
type call[T any] struct {
	ctx   *env.Context
	fn    func(context.Context) (T, error)
	doubt *hints.Doubt

	value T
	err   error
}

// Run implements [once.Work].
func (c *call[T]) Run(claim once.Claim) once.Ending {
	c.doubt = hints.WatchDoubt(hints.WithHeld(c.ctx, claim.Held))
	value, err := c.fn(c.doubt)
	if verdict.Doubted(err) {
		hints.RaiseDoubt(c.doubt)
	}
	inherited := errors.Is(err, ErrInDoubt) // from a Do within: no answer, though it may be Permanent
	if seawall.OutcomeOf(err) == seawall.Success && !inherited {
		result := outcome[T]{Value: value}
		if err != nil {
			result = outcome[T]{Error: new(err.Error()), Is: identities(nil, err)}
		}
		c.value, c.err = result.Value, err
		encoded, _ := json.Marshal(result) // What cannot be encoded is nil, and so not kept.
		return once.Answer(encoded)
	}
	if c.err = err; c.ctx.Ending() == env.Cancelled {
		c.err = verdict.Because(ErrLeaseLost, err)
	}
	if verdict.Unstarted(err) || !inherited && !c.doubt.Raised() {
		return once.Ending{Outcome: once.Free}
	}
	if claim.Token == "" || claim.MayRerun() { // There is no key to keep here, but there may be one further out.
		return c.Interrupt()
	}
	c.err = verdict.Because(ErrInDoubt, c.err)
	return once.Ending{Outcome: once.InDoubt}
}

// Interrupt implements [once.Work].
func (c *call[T]) Interrupt() once.Ending {
	if c.doubt.Raised() {
		hints.RaiseDoubt(c.ctx)
	}
	return once.Ending{Outcome: once.Free}
}

// Replay implements [once.Work].
func (c *call[T]) Replay(stored []byte) error {
	var result outcome[T]
	if err := json.Unmarshal(stored, &result); err != nil {
		return fmt.Errorf("%w: %w", ErrUnreadable, err)
	}
	if result.Error != nil {
		return seawall.Permanent(&storedError{*result.Error, result.Is})
	}
	c.value = result.Value
	return nil
}
