package live_test

import (
	"flag"
	"math"
	"strconv"
	"testing"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/seawall-go/seawall/internal/sim/result"
	"github.com/seawall-go/seawall/internal/sim/scenario"
	"github.com/seawall-go/seawall/internal/sim/table"
)

var (
	systems = flag.Int("systems", 0, "how many random systems to compare at full size, in place of a few short ones")
	first   = flag.Int("first", 1, "the number of the first of them")
)

// steady are the numbers of systems whose figures vary little with the seed and with short pauses, so that a short run can judge them.
var steady = []int{8, 12, 13, 15}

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
func agree(t *testing.T, text string, seeds int) {
	scenarios, err := scenario.Parse("test", []byte(text), nil)
	if err != nil {
		t.Fatalf("%v\n%s", err, text)
	}
	live, simulated := runUndisturbed(t, scenarios, seeds), runSeeds(t, scenarios, seeds, false)
	success, amplification := means(live)
	simulatedSuccess, simulatedAmplification := means(simulated)
	points, share := 100*(simulatedSuccess-success), simulatedAmplification/amplification-1
	t.Logf("%d listeners: success %.1f%% live, simulated %+.1f points; amplification %.2f live, simulated %+.1f%%",
		len(scenarios[0].Proxy), 100*success, points, amplification, 100*share)
	if !(math.Abs(points) <= 5 && math.Abs(share) <= 0.1) {
		t.Errorf("%s\n%s\n%s", text, table.Report(live[0]), table.Report(simulated[0]))
	}
}

func means(reports []*result.Report) (success, amplification float64) {
	for _, r := range reports {
		success += r.Success() / float64(len(reports))
		amplification += r.Amplification / float64(len(reports))
	}
	return success, amplification
}
