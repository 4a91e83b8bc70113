package shed_test

import (
	"context"
	"testing"
	"time"

	"github.com/seawall-go/seawall/internal/env"
	"github.com/seawall-go/seawall/internal/env/virtual"
	"github.com/seawall-go/seawall/shed"
)

// A simulation may end at any moment, and its waiters then only run their deferred calls.
func TestAWorldThatClosesOnAWaiterLeavesTheLockFree(t *testing.T) {
	world := virtual.New(1)
	config := shed.Config{Limit: 1}
	env.Attach(&config, world.Env())
	shedder, err := shed.New(config)
	if err != nil {
		t.Fatal(err)
	}
	for range 3 {
		world.Go(func() { _, _ = shedder.Acquire(context.Background(), shed.Request{}) })
	}
	world.Run(0)
	if queued := shedder.Stats().Queued; queued != 2 {
		t.Fatalf("%d are queued, want 2", queued)
	}
	closed := make(chan struct{})
	go func() {
		defer close(closed)
		world.Close()
	}()
	select {
	case <-closed:
	case <-time.After(10 * time.Second):
		t.Fatal("the first waiter to end kept the lock; unlock it in a deferred call")
	}
	if queued := shedder.Stats().Queued; queued != 0 {
		t.Errorf("%d are still queued", queued)
	}
}
