package outbound

import (
	"context"
	"io"

	"github.com/seawall-go/seawall/internal/call/fault"
)

// Inject puts f in force for the guard and for those of its hosts.
func (a *adapterAPI) Inject(f *fault.Fault) { a.guard.hooks.faults.Add(a.guard.env, f) }

// NextFault returns the fault for an attempt that is about to be sent, or nil.
func (a *adapterAPI) NextFault() *fault.Fault { return a.guard.hooks.faults.Next() }

func runUnder(ctx context.Context, f *fault.Fault, fn func(context.Context) error) (err error) {
	if injected := f.Run(ctx, func() { err = fn(ctx) }); injected != nil {
		return injected
	}
	return err
}

// produce calls fn under the guard's next fault, if any. A value whose reply is lost goes to discard, which may be nil.
func produce[T any](ctx context.Context, g *Guard, fn func(context.Context) (T, error), discard func(T)) (value T, err error) {
	f := g.hooks.faults.Next()
	if f == nil {
		return fn(ctx)
	}
	produced := false
	injected := f.Run(ctx, func() {
		value, err = fn(ctx)
		produced = err == nil
	})
	if injected == nil {
		return value, err
	}
	if produced && discard != nil {
		discard(value)
	}
	var none T
	return none, injected
}

// closeLost frees a value that the caller of [Open] would have closed.
func closeLost[T any](value T) {
	switch closer := any(value).(type) {
	case io.Closer:
		closer.Close()
	case interface{ Close() }:
		closer.Close()
	}
}
