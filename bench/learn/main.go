// Learn measures the time and memory that seawall learn takes for large exports.
package main

import (
	"flag"
	"fmt"
	"log"
	"os/exec"
	"path/filepath"
	"regexp"
	"syscall"
	"time"

	"github.com/seawall-go/seawall/bench/internal/harness"
	"github.com/seawall-go/seawall/bench/internal/must"
)

// A request leaves ten spans, so a million take 100s.
const system = `
duration: %ds
network: {delay: 0.2ms}
services:
  web:
    replicas: 3
    work: {median: 2ms, p99: 8ms}
    calls: [{to: auth, chance: 50%%}, {together: [{to: api}, {to: ads}]}]
  api: {replicas: 2, work: {mean: 2ms}, errors: 1%%, calls: [{to: cache}, {to: db}]}
  auth: {work: 1ms}
  ads: {work: {median: 5ms, p99: 20ms}}
  cache: {work: 0.3ms}
  db: {workers: 8, work: {mean: 5ms}}
load: [{to: web, rate: 1000/s}]
`

var summary = regexp.MustCompile(`\(([\d,]+) spans\)[^$]*Capacity: about ([\d.]+)`)

func main() {
	log.SetFlags(0)
	millions := flag.Int("millions", 10, "the spans of the larger export")
	flag.Parse()
	defer must.CleanUp()

	table := harness.NewTable()
	defer table.Flush()
	fmt.Fprintln(table, "Export\tspans\ttime\tCPU time\tpeak MB\tcapacity (1600)")
	for _, export := range []struct {
		name     string
		millions int
	}{{"traces.jsonl", 1}, {"traces.pb", 1}, {"traces.pb.gz", *millions}} {
		path := filepath.Join(harness.Dir(), export.name)
		run("sim", harness.WriteFile("system.yaml", fmt.Sprintf(system, 100*export.millions)), "--traces", path)
		began := time.Now()
		cmd, out := run("learn", path)
		found := summary.FindStringSubmatch(out)
		if found == nil {
			must.Do(fmt.Errorf("seawall learn found no capacity:\n%s", out))
		}
		state := cmd.ProcessState
		fmt.Fprintf(table, "%s\t%s\t%.1fs\t%.1fs\t%d\t%s\n", export.name, found[1], time.Since(began).Seconds(),
			(state.UserTime() + state.SystemTime()).Seconds(), state.SysUsage().(*syscall.Rusage).Maxrss>>10, found[2])
	}
}

func run(args ...string) (*exec.Cmd, string) {
	cmd := exec.Command(harness.Seawall(), args...)
	out, err := cmd.CombinedOutput()
	if err != nil {
		must.Do(fmt.Errorf("seawall %s: %w\n%s", args[0], err, out))
	}
	return cmd, string(out)
}
