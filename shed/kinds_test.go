package shed

import (
	"context"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/seawall-go/seawall"
	"github.com/seawall-go/seawall/internal/env"
)

func TestEndlessKindsLeaveLittleStateAndGiveWayToOnesThatKeepComing(t *testing.T) {
	var ks kinds
	busy := ks.find("busy")
	busy.inFlight++
	title := func(i int) { ks.find(strconv.Itoa(i) + strings.Repeat("x", 1000)) }
	for i := range 10_000 {
		title(i)
	}
	if len(ks.list) > mostKinds+1 || len(ks.list[2].name) > longestName {
		t.Errorf("%d kinds are kept, with names of %d bytes", len(ks.list), len(ks.list[2].name))
	}
	ks.find("checkout")
	checkout := ks.find("checkout")
	for i := range 10_000 {
		if title(-i); i%20 == 0 && ks.find("checkout") != checkout {
			t.Fatalf("after %d more titles, a kind with one request in 20 lost its place", i)
		}
	}
	if checkout.name != "checkout" || ks.find("busy") != busy {
		t.Errorf("a late kind is %q, and one with a request in flight %q", checkout.name, ks.find("busy").name)
	}
}

// twoKinds sends a report every 10ms for 30s, and a search with one in so many. From 10s, a report takes what slowed says.
func twoKinds(r *rig, searchEvery int, slowed func() time.Duration) (refused map[string]int) {
	refused = map[string]int{}
	send := func(kind string, takes func() time.Duration) {
		r.world.Go(func() {
			permit, err := r.Acquire(context.Background(), Request{Kind: kind})
			if err != nil {
				refused[kind]++
				return
			}
			_ = r.env.Sleep(context.Background(), takes())
			permit.Done(seawall.Success)
		})
	}
	usual := func() time.Duration { return work }
	for i := range 3000 {
		if i%searchEvery == 0 {
			send("search", usual)
		}
		if r.world.Now() > env.Instant(10*time.Second) {
			send("report", slowed)
		} else {
			send("report", usual)
		}
		r.world.Run(r.world.Now().Add(10 * time.Millisecond))
	}
	return refused
}

func TestOneKindThatTurnsSlowInAHealthyServiceIsNotLimited(t *testing.T) {
	r := newRig(t)
	refused := twoKinds(r, 1, func() time.Duration { return time.Minute })
	if stats, report := r.Stats(), r.Kinds()[1]; len(refused) > 0 || stats.State != "" || report.InFlight != 1999 {
		t.Errorf("refused %v; %+v, %+v", refused, stats, report)
	}
}

func TestAKindThatSlowsTheServiceIsLimitedAloneAndNamed(t *testing.T) {
	r := newRig(t)
	var heard error
	r.Observe(func(_ context.Context, e seawall.Event) { heard = e.Err })
	var free env.Instant // Its dependency takes 30 reports a second, in turn.
	refused := twoKinds(r, 10, func() time.Duration {
		free = max(free, r.world.Now()).Add(time.Second / 30)
		return free.Sub(r.world.Now()) + work
	})
	stats, kinds := r.Stats(), r.Kinds()
	if refused["search"] > 0 || refused["report"] < 100 {
		t.Errorf("refused %v", refused)
	}
	if search, report := kinds[0], kinds[1]; !search.Exempt || search.Slowed || report.Exempt || report.InFlight > few {
		t.Errorf("%+v", kinds)
	}
	if stats.State == "" || !strings.Contains(stats.Reason, `"report"`) || heard == nil || !strings.Contains(heard.Error(), `"report"`) {
		t.Errorf("%+v, and observers heard %v", stats, heard)
	}
}

func TestAKindIsCheapWhateverWaitItShares(t *testing.T) {
	var ks kinds
	quick, slow := ks.find("quick"), ks.find("slow")
	quick.inFlight, quick.taught, quick.usual, quick.latency = 20, few, 30, 350
	slow.inFlight, slow.taught, slow.usual, slow.latency = 30, few, 40, 600
	if !ks.cheap(quick) || ks.cheap(slow) {
		t.Errorf("cheap: %v and %v", ks.cheap(quick), ks.cheap(slow))
	}
}

func TestAClientOfCheapWorkIsNotHeavyForItsNumbersAlone(t *testing.T) {
	var s shares
	for i := range 10_000 {
		cheap := i%4 > 0
		s.charge(uint64(count(cheap)), cheap)
	}
	if !s.heavy(0) || s.heavy(1) {
		t.Errorf("heavy: %v and %v", s.heavy(0), s.heavy(1))
	}
}

func TestAFixedLimitHoldsForEveryKindHoweverSlow(t *testing.T) {
	r := newRig(t)
	if err := r.Update(Config{Limit: 4}); err != nil {
		t.Fatal(err)
	}
	r.kind, r.apart = "report", true
	r.send(1, 5*time.Minute, 10*time.Second, seawall.Success)
	if r.send(100, time.Second, 10*time.Second, seawall.Success); r.Stats().InFlight != 4 {
		t.Errorf("%+v", r.Stats())
	}
}

func TestANamedKindOfVerySlowWorkIsKeptBusyUnderOverload(t *testing.T) {
	r := newRig(t)
	r.kind = "completion"
	r.send(3, 10*time.Minute, 10*time.Second, seawall.Success)
	before := r.next
	if r.send(3, 1000*time.Second, 10*time.Second, seawall.Success); r.next-before < 900 || r.Stats().InFlight > 30 {
		t.Errorf("it took %d requests, of 1,000 that fit: %+v", r.next-before, r.Stats())
	}
}

func TestAGapBetweenTheAnswersOfARareKindDoesNotLimitLongPolls(t *testing.T) {
	r := newRig(t)
	if refused := twoKinds(r, 40, func() time.Duration { return time.Minute }); len(refused) > 0 || r.Stats().Queued > 0 {
		t.Errorf("refused %v; %+v", refused, r.Stats())
	}
}
