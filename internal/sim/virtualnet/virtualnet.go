// Package virtualnet runs a scenario in virtual time. Like seawallhttp it is an
// adapter: it carries hints from guards to gates and advice back, and it hands
// the requests of a proxy to that proxy's own HTTP handler.
package virtualnet

import (
	"context"
	"fmt"
	"time"

	"github.com/seawall-go/seawall/internal/env"
	"github.com/seawall-go/seawall/internal/env/virtual"
	"github.com/seawall-go/seawall/internal/sim/model"
	"github.com/seawall-go/seawall/internal/sim/result"
	"github.com/seawall-go/seawall/internal/sim/scenario"
)

// Run runs s, which must have passed its Check, on the caller's goroutine. It
// calls progress with the simulated time so far, and stops soon after ctx ends,
// or with an error once it needs far more time or memory than its size suggests.
func Run(ctx context.Context, s *scenario.Scenario, seed uint64, progress func(time.Duration)) (result.Run, error) {
	return RunTraced(ctx, s, seed, progress, nil)
}

// RunTraced is [Run] that tells spans, unless it is nil, each span as it ends. That changes no result.
func RunTraced(ctx context.Context, s *scenario.Scenario, seed uint64, progress func(time.Duration), spans func(model.Span)) (result.Run, error) {
	return runWithin(ctx, budgetOf(s), s, seed, spans, func(now time.Duration, _ func() result.Run) bool {
		progress(now)
		return true
	})
}

// RunWhile is [Run] that ends early once wanted returns false. That is asked every
// 100ms of simulated time, and may look at the result so far.
func RunWhile(ctx context.Context, s *scenario.Scenario, seed uint64, wanted func(now time.Duration, sofar func() result.Run) bool) (result.Run, error) {
	return runWithin(ctx, budgetOf(s), s, seed, nil, wanted)
}

func runWithin(ctx context.Context, b budget, s *scenario.Scenario, seed uint64, spans func(model.Span), wanted func(time.Duration, func() result.Run) bool) (result.Run, error) {
	world := virtual.New(seed)
	defer world.Close()
	n := &network{env: world.Env()}
	sys, err := model.New(s, model.Runtime{Env: world.Env(), Network: n, Life: context.Background(), Random: world, Seed: seed, Spans: spans})
	if err != nil {
		return result.Run{}, err
	}
	sys.Start()
	// A storm can hold the clock still, so a stride is cut into batches of events.
	const stride, batch = 100 * time.Millisecond, 64
	for until := env.Instant(0); !sys.Over(); until = until.Add(stride) {
		for reached := false; !reached; {
			if err := ctx.Err(); err != nil {
				return result.Run{}, err
			}
			if err := b.check(world, n); err != nil {
				return result.Run{}, fmt.Errorf("%s: stopped at %v: %w", s.Label(), sys.Now().Round(time.Millisecond), err)
			}
			reached = world.Advance(until, batch)
		}
		if !wanted(min(sys.Now(), s.Duration), sys.Result) {
			break
		}
	}
	return sys.Result(), nil
}
