// Store measures the shared rate limit beside redis_rate, and the file store
// beside one sync for each write. It starts a Redis or Valkey of its own.
package main

import (
	"cmp"
	"flag"
	"fmt"
	"log"
	"os"
	"slices"
	"sync"
	"sync/atomic"
	"text/tabwriter"
	"time"
)

const (
	callers = 64
	// Contestants take turns in short rounds, so that a change in the machine's
	// speed falls on both alike.
	rounds = 9
)

// A contest is one piece of work, done by Seawall and by a peer. Each call gets a new number.
type contest struct {
	work, peerName, target string
	seawall, peer          func(n int64) error
}

func main() {
	length := flag.Duration("time", 3*time.Second, "how long each contest takes")
	flag.Parse()
	if err := run(*length); err != nil {
		log.Fatal(err)
	}
}

func run(length time.Duration) error {
	dir, err := os.MkdirTemp("", "seawall-bench")
	if err != nil {
		return err
	}
	defer os.RemoveAll(dir)
	table := tabwriter.NewWriter(os.Stdout, 0, 0, 2, ' ', 0)
	fmt.Fprintf(table, "Work, with %d callers\tSeawall\tPeer\tIts rate\tSpeed-up\tTarget\n", callers)
	hold := func(c contest) error {
		ours, theirs, ratio, err := c.run(length / (2 * rounds))
		fmt.Fprintf(table, "%s\t%.0f/s\t%s\t%.0f/s\t%.2f×\t%s\n", c.work, ours, c.peerName, theirs, ratio, c.target)
		return err
	}
	trips, err := onServer(dir, hold)
	if err != nil {
		return err
	}
	if err := onFile(dir, hold); err != nil {
		return err
	}
	fmt.Fprintln(table, trips)
	return table.Flush()
}

// run returns the medians of the rounds.
func (c contest) run(turn time.Duration) (ours, theirs, ratio float64, err error) {
	var a, b, ratios [rounds]float64
	for i := range rounds {
		if a[i], err = rate(c.seawall, turn); err != nil {
			return 0, 0, 0, err
		}
		if b[i], err = rate(c.peer, turn); err != nil {
			return 0, 0, 0, err
		}
		ratios[i] = a[i] / b[i]
	}
	return median(a[:]), median(b[:]), median(ratios[:]), nil
}

var numbers atomic.Int64

// rate returns how many calls a second the callers make together.
func rate(call func(int64) error, turn time.Duration) (float64, error) {
	var running sync.WaitGroup
	errs := make([]error, callers)
	first, start := numbers.Load(), time.Now()
	for i := range callers {
		running.Go(func() {
			for errs[i] == nil && time.Since(start) < turn {
				errs[i] = call(numbers.Add(1))
			}
		})
	}
	running.Wait()
	return float64(numbers.Load()-first) / time.Since(start).Seconds(), cmp.Or(errs...)
}

func median(values []float64) float64 { return slices.Sorted(slices.Values(values))[len(values)/2] }
