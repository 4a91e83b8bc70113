package shed

import (
	"testing"
	"time"

	"github.com/seawall-go/seawall"
)

func TestTheEarliestRequestsDoNotWaitForTheScheduler(t *testing.T) {
	r := newRig(t)
	if r.send(1, 10*time.Second, work, seawall.Success); r.mayYield() {
		t.Error("it yields before it knows what the work takes")
	}
	if r.send(1, 10*time.Second, work, seawall.Success); !r.mayYield() {
		t.Error("it never yields")
	}
}

func TestAPauseDoesNotBecomeTheUsualLatency(t *testing.T) {
	k := kind{gauge: gauge{latency: 100, usual: 100}, taught: few}
	for range earliest {
		k.learn(&sample{took: 1e6, outcome: seawall.Success}, true, true, few)
	}
	if k.usual > 150 {
		t.Errorf("it went from 100 to %.0f", k.usual)
	}
}

func TestTimeThatStepsBackIsNotCountedTwice(t *testing.T) {
	var r round
	r.advance(100, 1)
	r.advance(90, 3)
	if r.advance(110, 2); r.spent != 120 {
		t.Errorf("the requests spent %v, want 120", r.spent)
	}
}

func TestTheCensusComesBackToZeroInWhateverOrderRequestsEnd(t *testing.T) {
	var c census
	first := c.enter()
	c.overtake(20, 30, 10)
	second := c.enter()
	c.overtake(50, 25, 10)
	third := c.enter()
	if c.active != 2 {
		t.Errorf("%d are active, want the last 2", c.active)
	}
	for _, cohort := range []int{third, first, second} {
		c.leave(cohort)
	}
	if c.active != 0 || c.recent != 0 {
		t.Errorf("with nothing in flight: %+v", c)
	}
}
