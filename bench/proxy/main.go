// Proxy measures seawall proxy beside caddy, nginx, haproxy and a bare httputil.ReverseProxy,
// with wrk and one upstream. It needs Linux, and those four programs.
package main

import (
	"flag"
	"fmt"
	"log"
	"os"
	"os/exec"
	"time"

	"github.com/seawall-go/seawall/bench/internal/harness"
	"github.com/seawall-go/seawall/bench/internal/must"
)

func main() {
	rounds := flag.Int("rounds", 9, "how many times each proxy is loaded, in turn")
	length := flag.Duration("time", 2*time.Second, "how long each load takes, in whole seconds")
	idle := flag.Int("idle", 10_000, "how many idle clients memory is weighed with")
	requests := flag.Int("requests", 200_000, "how many requests memory is watched over")
	size := flag.Int64("body", 1<<30, "the size of the body that memory is watched over")
	related := flag.Bool("related", true, "also measure the library's round trip, and the checking of routes")
	binary := flag.String("seawall", "", "a seawall command to measure, in place of building one")
	earlier := flag.String("earlier", "", "another seawall command to compare it with")
	role := flag.String("role", "", "serve as one of the other processes: "+roles)
	flag.Parse()
	if *role != "" {
		log.Fatal(serveAs(*role, flag.Arg(0), flag.Arg(1)))
	}
	defer must.CleanUp()
	bed := newTestbed(*binary)
	if *rounds > 0 {
		compare(bed.contestants(*earlier), *rounds, *length)
	}
	if *idle > 0 {
		watchIdle(bed, *idle)
	}
	if *requests > 0 {
		watchRequests(bed, *requests)
	}
	if *size > 0 {
		watchBody(bed, *size)
	}
	if *related {
		runBenchmark("./core", "-only", "HTTP", "-time", "6s")
		runBenchmark("./policy", "-only", "subtree")
	}
}

// compare takes the proxies in turn, so that a machine whose speed drifts treats them alike.
func compare(proxies []*process, rounds int, length time.Duration) {
	loads := make([][]load, len(proxies))
	for round := range rounds {
		fmt.Fprintf(os.Stderr, "round %d of %d\n", round+1, rounds)
		for i, p := range proxies {
			loads[i] = append(loads[i], must.Get(wrk(p, length)))
		}
	}
	out := harness.NewTable()
	fmt.Fprintln(out, "Proxy\tRequests a second\tSeawall's share\tp99\tCPU for a request\tPeak resident memory")
	for i, p := range proxies {
		var rates, shares, p99s, cpus []float64
		for round, l := range loads[i] {
			rates, shares = append(rates, l.rate), append(shares, loads[0][round].rate/l.rate)
			p99s, cpus = append(p99s, l.p99.Seconds()), append(cpus, l.cpu.Seconds()/float64(l.requests))
		}
		fmt.Fprintf(out, "%s\t%.0f\t%.0f%%\t%.1f ms\t%.1f µs\t%.0f MiB\n", p.name,
			harness.Median(rates), 100*harness.Median(shares), 1e3*harness.Median(p99s), 1e6*harness.Median(cpus), p.memory("VmHWM"))
	}
	must.Do(out.Flush())
}

func runBenchmark(args ...string) {
	fmt.Println()
	cmd := exec.Command("go", append([]string{"run"}, args...)...)
	cmd.Stdout, cmd.Stderr = os.Stdout, os.Stderr
	must.Do(cmd.Run())
}
