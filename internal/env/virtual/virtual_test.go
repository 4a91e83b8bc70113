package virtual_test

import (
	"cmp"
	"context"
	"math/rand/v2"
	"slices"
	"testing"
	"time"

	"github.com/seawall-go/seawall/internal/env"
	"github.com/seawall-go/seawall/internal/env/virtual"
)

func TestEventsRunInTheOrderOfTheirTimesAndThenOfTheirPutting(t *testing.T) {
	type stamp struct {
		at     env.Instant
		number int
	}
	random, world := rand.New(rand.NewPCG(1, 0)), virtual.New(1)
	defer world.Close()
	var put, ran []stamp
	var add func()
	add = func() {
		at := world.Now() + env.Instant(random.IntN(4)-1) // Many fall on one instant, and some in the past.
		s := stamp{max(at, world.Now()), len(put)}
		put = append(put, s)
		world.At(at, func() {
			ran = append(ran, stamp{world.Now(), s.number})
			for range min(random.IntN(4), 5000-len(put)) {
				add()
			}
		})
	}
	for range 20 {
		add()
	}
	for until := env.Instant(0); len(ran) < len(put); until++ {
		for !world.Advance(until, 3) {
		}
		if world.Now() != until {
			t.Fatalf("the clock shows %d, want %d", world.Now(), until)
		}
	}
	slices.SortStableFunc(put, func(a, b stamp) int { return cmp.Compare(a.at, b.at) })
	if len(put) != 5000 || !slices.Equal(ran, put) {
		t.Errorf("%d events ran out of order", len(ran))
	}
}

func TestAWaitThatIsEndedEarlyDoesNotEndTheNext(t *testing.T) {
	world := virtual.New(1)
	defer world.Close()
	e, ctx := world.Env(), context.Background()
	signal := e.NewSignal()
	var woke []env.Instant
	world.Go(func() {
		_ = e.Wait(ctx, signal, 10)
		woke = append(woke, e.Now())
		_ = e.Sleep(ctx, 20*time.Nanosecond)
		woke = append(woke, e.Now())
	})
	world.At(5, signal.Send)
	if world.Run(env.Never); !slices.Equal(woke, []env.Instant{5, 25}) {
		t.Errorf("it woke at %v", woke)
	}
}
