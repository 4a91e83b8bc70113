package main

import (
	"cmp"
	"context"
	"errors"
	"log"
	"net/http"
	"testing"
	"testing/synctest"
	"time"

	"github.com/failsafe-go/failsafe-go"
	"github.com/failsafe-go/failsafe-go/circuitbreaker"
	"github.com/failsafe-go/failsafe-go/retrypolicy"
	"github.com/sony/gobreaker/v2"

	"github.com/seawall-go/seawall/bench/internal/harness"
	"github.com/seawall-go/seawall/bench/internal/must"
	"github.com/seawall-go/seawall/internal/env"
	"github.com/seawall-go/seawall/internal/sim/model"
	"github.com/seawall-go/seawall/internal/sim/result"
	"github.com/seawall-go/seawall/internal/sim/scenario"
	"github.com/seawall-go/seawall/internal/sim/systems"
)

// A peer makes the protection of one caller's calls to one dependency.
type peer func() (protect func(attempt func() error) error)

// Each library has the policies for which it documents defaults.
var libraries = []struct {
	name string
	peer peer
}{
	{"failsafe-go, retry and breaker", func() func(func() error) error {
		return failsafe.With[any](retrypolicy.NewWithDefaults[any](), circuitbreaker.NewWithDefaults[any]()).Run
	}},
	{"failsafe-go, retry alone", func() func(func() error) error { return failsafe.With[any](retrypolicy.NewWithDefaults[any]()).Run }},
	{"gobreaker", func() func(func() error) error {
		breaker := gobreaker.NewCircuitBreaker[struct{}](gobreaker.Settings{})
		return func(attempt func() error) error {
			_, err := breaker.Execute(func() (struct{}, error) { return struct{}{}, attempt() })
			return err
		}
	}},
}

// peers ends the program.
func peers(drawn []systems.System) {
	harness.InTest(func(t *testing.T) {
		rows := []row{score(systems.AnyFault, drawn, systems.Unprotected)}
		for _, library := range libraries {
			log.Println("scoring", library.name)
			r := row{name: library.name}
			for _, s := range drawn {
				synctest.Test(t, func(t *testing.T) {
					r.scores = append(r.scores, must.Get(systems.AnyFault.Trial(s).RunOn(t.Context(), library.peer.run, systems.Unprotected)))
				})
			}
			rows = append(rows, r)
		}
		printFaults(drawn, rows)
	})
}

// run is a [systems.Runner] on the clock of package time, which is what the peers read.
func (p peer) run(ctx context.Context, s *scenario.Scenario, seed uint64, _ func(time.Duration)) (result.Run, error) {
	life, end := context.WithCancel(ctx)
	defer end()
	sys, err := model.New(s, model.Runtime{Env: env.New(nil), Network: network{p, life}, Life: life, Random: model.SharedRandom{}, Seed: seed})
	if err != nil {
		return result.Run{}, err
	}
	for sys.Start(); !sys.Over(); {
		time.Sleep(time.Second)
	}
	return sys.Result(), nil
}

// A network is a [model.Network] that puts a peer around every call between services.
type network struct {
	peer peer
	life context.Context
}

func (network) Listen(*model.Replica) error { return nil }

func (network) Forward(model.Forwarding) (*http.Response, error) { return nil, errors.ErrUnsupported } // No system has a proxy.

func (n network) Dial(l *model.Link) model.Caller {
	protect := n.peer()
	if l.To == systems.Front { // Users have no protection.
		protect = func(attempt func() error) error { return attempt() }
	}
	return func(ctx context.Context, from model.Origin) (degraded bool, err error) {
		return false, protect(func() error {
			replied := make(chan error, 1)
			var reply error
			r := &model.Request{Origin: from, Link: l}
			err := r.Attempt(ctx, func() error {
				r.Replica.Post(n.life, r, func(_ bool, err error) { replied <- err })
				select {
				case reply = <-replied:
					return nil
				case <-ctx.Done():
					return ctx.Err()
				}
			})
			return cmp.Or(err, reply)
		})
	}
}
