// Package seawalltest injects faults into a guard, so that tests can run real handlers
// against a dependency that fails.
//
// The code that handles an outage is the code that runs least, and a mock in place of the
// guard tests none of it. A fault here acts on each attempt, below the retries, the breaker
// and the timeouts, so those react as they would in production. It reaches calls through the
// guard's verbs and through its adapters. It also works inside a [testing/synctest] bubble.
package seawalltest

import (
	"iter"
	"maps"
	"math/rand/v2"
	"slices"
	"sync/atomic"
	"testing"
	"time"

	"github.com/seawall-go/seawall/internal/call/fault"
	"github.com/seawall-go/seawall/internal/hidden"
	"github.com/seawall-go/seawall/outbound"
)

// ErrInjected is a failure of the dependency, for use as a fault's Err. It is also
// the error of a lost reply that has none.
var ErrInjected = fault.ErrInjected

// A Fault says what happens to an attempt. The first four fields can be combined,
// and take effect in their order. At least one must be set.
type Fault struct {
	// Delay holds the attempt back for this long.
	Delay time.Duration
	// LoseReply lets the work run, and then fails the attempt all the same.
	LoseReply bool
	// Hang holds the attempt until its context ends, or the fault is removed.
	Hang bool
	// Err fails the attempt. Unless the reply is lost, the work does not run, but the guard
	// cannot know that: mark Err with [github.com/seawall-go/seawall.NotStarted] to tell it.
	Err error

	// Times is how many attempts get the fault. Zero means all of them.
	Times int
	// Ratio is the share of attempts that get it, from 0 to 1. They are chosen at random,
	// and the same on every run. Zero means all of them.
	Ratio float64

	_ struct{}
}

// An Injection is a fault in force.
type Injection struct {
	fault fault.Fault
	hits  atomic.Int64
}

// Inject puts f in force for guard and the guards of its hosts, until the test ends. An
// attempt gets the earliest fault that takes it, so faults with Times follow one another.
func Inject(t testing.TB, guard *outbound.Guard, f Fault) *Injection {
	t.Helper()
	i := &Injection{fault: fault.Fault{Effect: fault.Effect{Delay: f.Delay, LoseReply: f.LoseReply, Hang: f.Hang, Err: f.Err}}}
	switch {
	case guard == nil:
		t.Fatal("seawalltest: the guard is nil")
	case f.Delay < 0 || f.Times < 0:
		t.Fatalf("seawalltest: Delay is %v and Times is %d; neither may be negative", f.Delay, f.Times)
	case !(f.Ratio >= 0 && f.Ratio <= 1):
		t.Fatalf("seawalltest: Ratio is %v; give a share from 0 to 1, such as 0.5", f.Ratio)
	case f.Delay == 0 && !f.LoseReply && !f.Hang && f.Err == nil:
		t.Fatal("seawalltest: the fault does nothing; set Err, Delay, Hang or LoseReply")
	}
	random := rand.New(rand.NewPCG(1, 1))
	i.fault.Takes = func() bool {
		if f.Times > 0 && i.Hits() == f.Times || f.Ratio > 0 && random.Float64() >= f.Ratio {
			return false
		}
		i.hits.Add(1)
		return true
	}
	hidden.Of(guard).Inject(&i.fault)
	t.Cleanup(i.Remove)
	return i
}

// Hits returns how many attempts have got the fault.
func (i *Injection) Hits() int { return int(i.hits.Load()) }

// Remove ends the fault early. Attempts that it delays or hangs go on at once.
func (i *Injection) Remove() { i.fault.Remove() }

// Guard returns the guard with this name, or fails the test. The list may be the Guards
// of a policy.Set, or come from [maps.All].
func Guard(t testing.TB, guards iter.Seq2[string, *outbound.Guard], name string) *outbound.Guard {
	t.Helper()
	all := maps.Collect(guards)
	if all[name] == nil {
		t.Fatalf("seawalltest: no guard is named %q; choose from %q", name, slices.Sorted(maps.Keys(all)))
	}
	return all[name]
}
