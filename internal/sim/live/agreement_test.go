package live_test

import (
	"flag"
	"math"
	"strconv"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/seawall-go/seawall/internal/sim/result"
	"github.com/seawall-go/seawall/internal/sim/scenario"
	"github.com/seawall-go/seawall/internal/sim/suite"
	"github.com/seawall-go/seawall/internal/sim/table"
)

var (
	systems = flag.Int("systems", 0, "how many random systems to compare at full size, in place of a few short ones")
	first   = flag.Int("first", 1, "the number of the first of them")
)

// steady are the numbers of systems whose figures vary little with the seed, so that a short run can judge them.
var steady = []int{8, 12, 15, 17}

func TestRandomSystemsFareTheSameOnRealServers(t *testing.T) {
	numbers, rate, duration, seeds, atOnce := steady, 30, 10*time.Second, 2, len(steady)
	if *systems > 0 {
		numbers, rate, duration, seeds, atOnce = nil, 80, 30*time.Second, 5, 2
		for i := range *systems {
			numbers = append(numbers, *first+i)
		}
	}
	var all errgroup.Group // They mostly wait, so they need not share the cores as parallel tests would.
	all.SetLimit(atOnce)
	for _, n := range numbers {
		all.Go(func() error {
			t.Run(strconv.Itoa(n), func(t *testing.T) { agree(t, drawSystem(n, rate, duration), seeds) })
			return nil
		})
	}
	_ = all.Wait() // The subtests report.
}

// agree compares the means over a fixed number of seeds, once. Only the arrivals are the same in
// a pair of runs, and where a shedder and retries act on each other, two simulations differ by a fifth.
//
// A machine that keeps the process waiting is a fault that the simulation has not had, so such
// live runs are made again, unread. The last try is judged however it went.
func agree(t *testing.T, text string, seeds int) {
	const mostTries, harmlessPause = 3, 400 * time.Millisecond // Every timeout allows for that.
	scenarios, err := scenario.Parse("test", []byte(text), nil)
	if err != nil {
		t.Fatalf("%v\n%s", err, text)
	}
	var live means
	pause := time.Duration(math.MaxInt64)
	for try := 0; try < mostTries && pause > harmlessPause; try++ {
		pause = longestPause(func() { live = measure(t, scenarios, seeds, true) })
	}
	simulated := measure(t, scenarios, seeds, false)
	points, share := 100*(simulated.success-live.success), simulated.amplification/live.amplification-1
	t.Logf("%d listeners: success %.1f%% live, simulated %+.1f points; amplification %.2f live, simulated %+.1f%%; longest pause %v",
		len(scenarios[0].Proxy), 100*live.success, points, live.amplification, 100*share, pause.Round(time.Millisecond))
	if !(math.Abs(points) <= 5 && math.Abs(share) <= 0.1) {
		t.Errorf("%s\n%s\n%s", text, table.Report(live.first), table.Report(simulated.first))
	}
}

// longestPause returns how late a timer has been at worst while f ran.
func longestPause(f func()) (longest time.Duration) {
	const beat = 10 * time.Millisecond
	var over atomic.Bool
	var watching sync.WaitGroup
	defer watching.Wait()
	defer over.Store(true)
	watching.Go(func() {
		for !over.Load() {
			before := time.Now()
			time.Sleep(beat)
			longest = max(longest, time.Since(before)-beat)
		}
	})
	f()
	return
}

// means are the figures of several runs.
type means struct {
	success, amplification float64
	first                  *result.Report
}

// measure runs all seeds at once.
func measure(t *testing.T, scenarios []*scenario.Scenario, seeds int, live bool) (m means) {
	reports := make([]*result.Report, seeds)
	var all errgroup.Group
	for i := range reports {
		all.Go(func() (err error) {
			reports[i], err = suite.Run(t.Context(), scenarios, suite.Options{Seed: uint64(i + 1), Live: live})
			return err
		})
	}
	if err := all.Wait(); err != nil {
		t.Fatal(err)
	}
	for _, r := range reports {
		m.success += r.Success() / float64(seeds)
		m.amplification += r.Amplification / float64(seeds)
	}
	m.first = reports[0]
	return m
}
