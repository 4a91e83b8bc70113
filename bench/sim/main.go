// Sim measures the simulator's speed and memory. Each run is a process of its own,
// on one core, so that its peak memory is its own.
package main

import (
	"context"
	"fmt"
	"io"
	"log"
	"os"
	"os/exec"
	"strings"
	"time"

	"github.com/seawall-go/seawall/bench/internal/harness"
	"github.com/seawall-go/seawall/bench/internal/must"
	"github.com/seawall-go/seawall/sim"
)

const chain = `
inbound: {gate: {}}
outbound: {guard: {}}
services:
  web: {inbound: gate, work: {mean: 2ms}, calls: [{to: api, outbound: guard}]}
  api: {inbound: gate, work: {mean: 2ms}, calls: [{to: db, outbound: guard}]}
  db: {inbound: gate, work: {mean: 5ms}}
load: [{to: web, rate: 1000/s, outbound: guard}]
expect: [{success: 99%}]
`

const storm = `
outbound:
  naive: {timeout: {attempt: 1s}, retry: {base: 1ms, cap: 1ms, budget: off}, breaker: off, bulkhead: off}
services:
  web: {workers: 2000, work: 1ms, calls: [{to: api, outbound: naive}]}
  api: {workers: 2000, work: 1ms, calls: [{to: db, outbound: naive}]}
  db: {workers: 4, work: {mean: 10ms}}
load: [{to: web, rate: 280/s, outbound: naive}]
faults: [{at: 10s, for: 10s, service: db, slow: 100}]
expect: [{recover: never}]
`

func main() {
	log.SetFlags(0)
	if len(os.Args) > 1 && os.Args[1] == "run" {
		run()
		return
	}
	fmt.Printf("%-54s %8s %12s %10s\n", "Simulator, on one core", "CPU time", "× real time", "peak MB")
	short := measure("three protected services at 1,000/s, for 30s", chain, 30*time.Second)
	long := measure("the same for 5 minutes", chain, 5*time.Minute)
	measure("a storm through three layers at 280/s, for 10 minutes", storm, 10*time.Minute)
	fmt.Printf("Ten times the duration took %.1f times as long.\n", long.Seconds()/short.Seconds())
}

// run runs the scenario on standard input.
func run() {
	text := must.Get(io.ReadAll(os.Stdin))
	report := must.Get(sim.Run(context.Background(), string(text), sim.Options{}))
	if !report.Passed {
		log.Fatalf("the run is not the one that was meant:\n%v", report)
	}
}

func measure(name, scenario string, duration time.Duration) time.Duration {
	child := exec.Command(must.Get(os.Executable()), "run")
	child.Env, child.Stderr = append(os.Environ(), "GOMAXPROCS=1"), os.Stderr
	child.Stdin = strings.NewReader("duration: " + duration.String() + scenario)
	must.Do(child.Run())
	took := child.ProcessState.UserTime() + child.ProcessState.SystemTime()
	peak := harness.PeakMemory(child.ProcessState)
	fmt.Printf("%-54s %7.1fs %11.0f× %10.0f\n", name, took.Seconds(), duration.Seconds()/took.Seconds(), peak/1e6)
	return took
}
