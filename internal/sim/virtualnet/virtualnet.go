// Package virtualnet runs a scenario in virtual time. Like seawallhttp it is an
// adapter: it carries hints from guards to gates and advice back, and nothing more.
package virtualnet

import (
	"context"
	"time"

	"github.com/seawall-go/seawall/internal/env"
	"github.com/seawall-go/seawall/internal/env/virtual"
	"github.com/seawall-go/seawall/internal/sim/model"
	"github.com/seawall-go/seawall/internal/sim/result"
	"github.com/seawall-go/seawall/internal/sim/scenario"
)

// Run runs s, which must have passed its Check, on the caller's goroutine. It
// calls progress with the simulated time so far, and stops soon after ctx ends.
func Run(ctx context.Context, s *scenario.Scenario, seed uint64, progress func(time.Duration)) (result.Run, error) {
	world := virtual.New(seed)
	defer world.Close()
	sys, err := model.New(s, model.Stage{Env: world.Env(), Network: network{world.Env()}, Life: context.Background(), Chance: world, Seed: seed})
	if err != nil {
		return result.Run{}, err
	}
	sys.Start()
	// A bound on events as well as on time, since a storm can hold the clock still.
	const stride, events = 100 * time.Millisecond, 10_000
	for until := env.Instant(0); !sys.Over(); {
		if err := ctx.Err(); err != nil {
			return result.Run{}, err
		}
		if world.Advance(until, events) {
			progress(min(sys.Now(), s.Duration))
			until = until.Add(stride)
		}
	}
	return sys.Result(), nil
}
