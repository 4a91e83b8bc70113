// Package live runs a scenario in real time, with an HTTP server on loopback for
// each replica, and seawallhttp before its guards and gates. A proxy is the real one, on a port of its own.
package live

import (
	"cmp"
	"context"
	"time"

	"github.com/seawall-go/seawall/internal/env"
	"github.com/seawall-go/seawall/internal/sim/model"
	"github.com/seawall-go/seawall/internal/sim/result"
	"github.com/seawall-go/seawall/internal/sim/scenario"
)

// Run runs s, which must have passed its Check and CheckLive. The seed fixes only
// the arrivals. It calls progress with the time so far, and stops when ctx ends.
func Run(ctx context.Context, s *scenario.Scenario, seed uint64, progress func(time.Duration)) (result.Run, error) {
	n := newNetwork(ctx)
	defer n.close()
	life := n.life
	sys, err := model.New(s, model.Runtime{Env: env.New(nil), Network: n, Life: life, Random: model.SharedRandom{}, Seed: seed})
	if err != nil {
		return result.Run{}, err
	}
	longestPause := watchPauses(life)
	sys.Start()
	n.serve()
	ticker := time.NewTicker(100 * time.Millisecond)
	defer ticker.Stop()
	for !sys.Over() {
		select {
		case <-ticker.C:
			progress(min(sys.Now(), s.Duration))
		case <-life.Done():
		}
		if life.Err() != nil {
			return result.Run{}, cmp.Or(ctx.Err(), context.Cause(life))
		}
	}
	run := sys.Result()
	run.Pause = longestPause()
	return run, nil
}
