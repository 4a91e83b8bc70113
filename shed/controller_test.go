package shed

import (
	"context"
	"errors"
	"strings"
	"testing"
	"time"

	"github.com/seawall-go/seawall"
	"github.com/seawall-go/seawall/internal/env"
	"github.com/seawall-go/seawall/internal/env/virtual"
)

// A rig is a service of 10 slots behind an adaptive shedder. Package scoreboard
// has the cases that are judged by numbers.
type rig struct {
	*Shedder
	world   *virtual.World
	free    [10]env.Instant
	next    int
	refused int
	kind    string
	apart   bool // what begins now waits for something else, and takes no slot
}

func newRig(t *testing.T) *rig {
	r := &rig{world: virtual.New(1)}
	t.Cleanup(r.world.Close)
	var config Config
	env.Attach(&config, r.world.Env())
	r.Shedder, _ = New(config)
	return r
}

// serve returns when work that begins now has ended.
func (r *rig) serve(work time.Duration) {
	end := r.world.Now().Add(work)
	if !r.apart {
		r.next++
		slot := &r.free[r.next%len(r.free)]
		end = max(*slot, r.world.Now()).Add(work)
		*slot = end
	}
	_ = r.env.Wait(context.Background(), nil, end)
}

// send offers an even load.
func (r *rig) send(perSecond int, length, work time.Duration, outcome seawall.Outcome) {
	for end := r.world.Now().Add(length); r.world.Now() < end; r.world.Run(r.world.Now().Add(time.Second / time.Duration(perSecond))) {
		r.world.Go(func() {
			permit, err := r.Acquire(context.Background(), Request{Kind: r.kind})
			if err != nil {
				r.refused++
				return
			}
			r.serve(work)
			permit.Done(outcome)
		})
	}
}

const work = 100 * time.Millisecond

func TestStatsGiveTheLimitAndTheReasonOnlyUnderOverload(t *testing.T) {
	r := newRig(t)
	if r.send(80, time.Minute, work, seawall.Success); r.Stats().Limit != 0 || r.refused > 0 {
		t.Errorf("healthy: %+v", r.Stats())
	}
	r.send(300, time.Minute, work, seawall.Success)
	if s := r.Stats(); !s.Shedding || s.Limit < 5 || s.Limit > 30 || !strings.Contains(s.Reason, "full at about 10 ") || !strings.Contains(s.Reason, "ms without load") {
		t.Errorf("overloaded: %+v", s)
	}
	if r.send(50, time.Minute, work, seawall.Success); r.Stats().Limit != 0 || r.Stats().Shedding {
		t.Errorf("healthy again: %+v", r.Stats())
	}
}

func TestStatsGiveNoLimitOnceTrafficHasStopped(t *testing.T) {
	r := newRig(t)
	r.send(300, time.Minute, work, seawall.Success)
	r.world.Go(func() { _ = r.env.Sleep(context.Background(), time.Hour) })
	if r.world.Run(r.world.Now().Add(time.Hour)); r.Stats() != (Stats{}) {
		t.Errorf("after an idle hour: %+v", r.Stats())
	}
}

func TestServiceComesBackAtOnceAfterTimeouts(t *testing.T) {
	r := newRig(t)
	r.send(80, 10*time.Second, work, seawall.Success)
	r.apart = true
	if r.send(80, time.Minute, 10*work, seawall.Failure); r.Stats().Limit > 2 {
		t.Fatalf("while everything times out: %+v", r.Stats())
	}
	r.apart = false
	r.send(80, 10*work, work, seawall.Success) // The last timeouts end.
	before := r.next
	if r.send(80, 30*work, work, seawall.Success); r.next-before < 30*len(r.free)/2 {
		t.Errorf("it took %d requests in 30 work times, under half of its capacity: %+v", r.next-before, r.Stats())
	}
}

func TestAScoutFindsRoomBehindPollsThatFillTheLimit(t *testing.T) {
	r := newRig(t)
	r.send(300, time.Minute, work, seawall.Success)
	r.apart = true
	r.send(300, time.Second, time.Hour, seawall.Success)
	r.apart = false
	r.send(50, 10*time.Second, work, seawall.Success)
	r.refused = 0
	if r.send(50, 10*time.Second, work, seawall.Success); r.refused > 0 || r.Stats().Queued > 0 {
		t.Errorf("refused %d beside the polls; %+v", r.refused, r.Stats())
	}
}

func TestASlotThatIsGrantedAsItsWaiterLeavesComesBack(t *testing.T) {
	r := newRig(t)
	if err := r.Update(Config{Limit: 1}); err != nil {
		t.Fatal(err)
	}
	held, _ := r.Acquire(context.Background(), Request{})
	ctx := r.env.WithDeadline(context.Background(), env.Never)
	var err error
	r.world.Go(func() { _, err = r.Acquire(ctx, Request{}) })
	r.world.Run(r.world.Now().Add(work))
	ctx.Cancel()
	held.Done(seawall.Success)
	if r.world.Run(env.Never); !errors.Is(err, context.Canceled) || r.Stats().InFlight != 0 {
		t.Errorf("the waiter got %v, and left %+v", err, r.Stats())
	}
}

func TestCancelledAndFailedWorkDoesNotLowerTheBaseline(t *testing.T) {
	for _, outcome := range []seawall.Outcome{seawall.Ignored, seawall.Failure} {
		r := newRig(t)
		r.send(50, 10*time.Second, work, seawall.Success)
		r.send(50, 4*time.Second, time.Millisecond, outcome)
		if r.send(50, 10*time.Second, work, seawall.Success); r.control.all.usual < float64(work) {
			t.Errorf("after %s work the baseline is %v", outcome, duration(r.control.all.usual))
		}
	}
}

func TestAServiceThatStopsAnsweringIsLimitedAndComesBack(t *testing.T) {
	r := newRig(t)
	r.send(80, 10*time.Second, work, seawall.Success)
	for i := range r.free {
		r.free[i] = r.world.Now().Add(30 * time.Second)
	}
	r.send(80, 29*time.Second, work, seawall.Success)
	if s := r.Stats(); s.InFlight > 80*29/10 || !strings.Contains(s.Reason, "nothing has succeeded for 28.") {
		t.Errorf("stalled: %+v", s)
	}
	r.send(80, 20*time.Second, work, seawall.Success)
	r.refused = 0
	if r.send(80, time.Minute, work, seawall.Success); r.refused > 0 || r.Stats().Limit != 0 {
		t.Errorf("refused %d after the stall; %+v", r.refused, r.Stats())
	}
}

func TestAMillionClientsLeaveLittleStateAndTheGreatestStaysHeavy(t *testing.T) {
	var s shares
	for client := range uint64(1_000_000) {
		if s.charge(client+1, client%2 == 0); client%10 == 0 {
			s.charge(0, false)
		}
	}
	if len(s.served) > sharesMemory || !s.heavy(0) || s.heavy(1_000_000) {
		t.Errorf("%d clients are kept; heavy: %v, %v", len(s.served), s.heavy(0), s.heavy(1_000_000))
	}
}

func TestABacklogOfFailingWorkIsLimitedAndServiceReturns(t *testing.T) {
	r := newRig(t)
	r.send(80, 10*time.Second, work, seawall.Success)
	r.send(200, time.Minute, work, seawall.Failure)
	if s := r.Stats(); s.InFlight > 100 {
		t.Errorf("after a minute of errors at twice the capacity: %+v", s)
	}
	r.send(80, 30*time.Second, work, seawall.Success)
	r.refused = 0
	if r.send(80, 10*time.Second, work, seawall.Success); r.refused > 0 {
		t.Errorf("%d were refused long after it healed: %+v", r.refused, r.Stats())
	}
}

func TestAScoutsAnswerLetsInNoMoreThanTheLimit(t *testing.T) {
	r := newRig(t)
	r.send(50, 10*time.Second, work, seawall.Success)
	r.apart = true
	r.send(300, 3*time.Second, time.Hour, seawall.Success)
	hung := r.Stats().InFlight
	r.apart = false
	limit := 0
	for range 100 {
		r.send(300, work, work, seawall.Success)
		if limit = max(limit, r.Stats().Limit); r.Stats().InFlight > hung+limit+few {
			t.Fatalf("beside %d that hang: %+v", hung, r.Stats())
		}
	}
}

func TestCallersWhoCannotWaitLongAreRefusedBeforeTheyGiveUp(t *testing.T) {
	r := newRig(t)
	var refused, left int
	for r.world.Now() < env.Instant(time.Minute) {
		r.world.Go(func() {
			ctx := r.env.WithDeadline(context.Background(), env.Never)
			defer ctx.Cancel()
			r.env.After(9*work, ctx.Cancel)
			permit, err := r.Acquire(ctx, Request{})
			switch {
			case errors.Is(err, seawall.ErrOverloaded):
				refused++
			case err != nil:
				left++
			default:
				r.serve(work)
				permit.Done(seawall.Success)
			}
		})
		r.world.Run(r.world.Now().Add(work / 50))
	}
	if refused < 3*left {
		t.Errorf("%d were refused, and %d gave up", refused, left)
	}
}

// workers runs so many patient workers, each of which does one job after another, and counts the successes.
func (r *rig) workers(n int, job func() seawall.Outcome) (successes *int) {
	successes = new(int)
	for range n {
		r.world.Go(func() {
			for {
				permit, _ := r.Acquire(context.Background(), Request{Wait: true})
				outcome := job()
				permit.Done(outcome)
				*successes += count(outcome == seawall.Success)
			}
		})
	}
	return successes
}

func TestPatientWorkersComeBackThoughTheOnlyAdmittedCallHangs(t *testing.T) {
	r := newRig(t)
	r.apart = true
	takes, outcome := work, seawall.Success
	successes := r.workers(50, func() seawall.Outcome {
		outcome := outcome
		r.serve(takes)
		return outcome
	})
	run := func(d time.Duration) { r.world.Run(r.world.Now().Add(d)) }
	run(10 * time.Second)
	takes, outcome = 10*work, seawall.Failure
	if run(20 * time.Second); r.Stats().State != string(stalled) {
		t.Fatalf("while everything times out: %+v", r.Stats())
	}
	takes = time.Hour
	run(2 * time.Second)
	takes, outcome, *successes = work, seawall.Success, 0
	if run(30 * time.Second); *successes < 10_000 {
		t.Errorf("%d succeeded, of 15,000 that could: %+v", *successes, r.Stats())
	}
}

func TestPatientWorkersGetTheRoomThatASlowerServiceHasGained(t *testing.T) {
	r := newRig(t)
	takes := work
	r.send(300, time.Minute, work, seawall.Success)
	successes := r.workers(40, func() seawall.Outcome {
		r.serve(takes)
		return seawall.Success
	})
	r.world.Run(r.world.Now().Add(time.Minute))
	r.apart, takes = true, 2*work
	r.world.Run(r.world.Now().Add(5 * time.Minute))
	*successes = 0
	if r.world.Run(r.world.Now().Add(10 * time.Second)); *successes < 1900 {
		t.Errorf("%d succeeded, of 2,000 that could: %+v", *successes, r.Stats())
	}
}
