package virtualnet

import (
	"errors"
	"fmt"

	"github.com/seawall-go/seawall/internal/env/virtual"
	"github.com/seawall-go/seawall/internal/sim/scenario"
)

// A budget bounds the time and memory of a run. Those depend on retries and on
// work that nobody waits for, which no check of the scenario can foresee.
type budget struct {
	events  uint64
	running int // coroutines, of several KiB each
	open    int // requests at services, also those that only have a place in a queue
}

func budgetOf(s *scenario.Scenario) budget {
	// A request takes about five events at a service, so this allows 200 attempts for each.
	const spare, eventsEach = 10_000_000, 1000
	requests, _ := s.Requests()
	return budget{events: spare + eventsEach*uint64(requests), running: 200_000, open: 2_000_000}
}

func (b budget) check(world *virtual.World, n *network) error {
	switch {
	case world.Events() > b.events:
		return errors.New("the system does hundreds of times the work that its load needs; give retries fewer attempts or a backoff, users a think time, or a fault a longer flap")
	case world.Busy() > b.running:
		return fmt.Errorf("more than %d requests and calls are under way at once; give the services fewer workers, or lower the load", b.running)
	case n.open > b.open:
		return fmt.Errorf("more than %d requests are queued at once; give the services shorter queues, or lower the load", b.open)
	}
	return nil
}
