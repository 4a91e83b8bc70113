package main

import (
	"context"
	"fmt"

	"github.com/seawall-go/seawall/internal/env"
	"github.com/seawall-go/seawall/internal/sim/builtin"
	"github.com/seawall-go/seawall/internal/sim/suite"
	"github.com/seawall-go/seawall/internal/sim/table"
)

type demoCommand struct{}

func (demoCommand) Run(ctx context.Context) error {
	scenarios, err := builtin.Read("demo")
	if err != nil {
		return err
	}
	s := scenarios[0]
	fault := s.Faults[0]
	fmt.Printf(`Three real HTTP services on loopback:  users > web > api > db

After %v, %s turns %v times slower. %v later it heals. Two copies run side by
side for %v, with the same users and the same timeouts. One retries each failed
call, as most code does. The other has Seawall, with its defaults.

`, fault.At, fault.Service, fault.Slow, fault.For, s.Duration)
	report, err := runScenarios(ctx, scenarios, suite.Options{Seed: 1, Live: true, AtOnce: len(scenarios)}, func(done float64) string {
		switch now := env.Scale(s.Duration, done); {
		case now < fault.At:
			return "all is well"
		case now < fault.At+fault.For:
			return fault.Service + " is slow"
		}
		return fault.Service + " has healed"
	})
	if err != nil {
		return err
	}
	fmt.Print(table.Duel(report, fault.Service))
	fmt.Println("\nSee the settings with seawall sim demo --print, and more outages with seawall sim.")
	return nil
}
