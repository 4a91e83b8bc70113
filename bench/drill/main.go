// Drill times "seawall drill" on two cores, against the time that each drill is allowed.
// With -misses it counts the findings of an exhaustive search that a bounded one misses,
// and with -fixes those that --fix cures.
package main

import (
	"encoding/json"
	"errors"
	"flag"
	"fmt"
	"log"
	"os"
	"os/exec"
	"slices"
	"time"

	"github.com/seawall-go/seawall/bench/internal/harness"
	"github.com/seawall-go/seawall/bench/internal/must"
)

// The service that collapses is the slow one to drill: its runs are long and full
// of retries, and each finding is shrunk and cured.
const oneService = `
duration: 60s
inbound: {gate: {}}
outbound:
  naive: {timeout: {attempt: 1s}, retry: {attempts: 2, budget: off}, breaker: off, bulkhead: off}
  guard: {timeout: {attempt: 1s}}
services: {db: {workers: 6, work: {mean: 10ms}}}
load: [{to: db, rate: 500/s, outbound: naive}]
variants:
  - {name: protected, services: {db: {inbound: gate}}, load: [{to: db, rate: 500/s, outbound: guard}]}
`

// The size of the largest system that a drill must get through in two minutes.
const largeServices, largeRate = 20, 2000

func main() {
	log.SetFlags(0)
	systems := flag.Int("misses", 0, "compare with the exhaustive search on this many random systems")
	fixed := flag.Int("fixes", 0, "run --fix on this many random systems")
	first := flag.Uint64("seed", 100, "the seed of the first random system")
	services := flag.Int("services", 8, "the services of each of those, at least 4")
	rate := flag.Int("rate", 160, "their requests a second")
	flag.Parse()
	defer must.CleanUp()
	seawall := harness.Seawall()
	if *systems > 0 {
		must.Do(misses(seawall, *first, *systems, max(*services, 4), *rate))
		return
	}
	if *fixed > 0 {
		must.Do(fixes(seawall, *first, *fixed, max(*services, 4), *rate))
		return
	}
	file, large := harness.WriteFile("one.yaml", oneService), harness.WriteFile("large.yaml", randomSystem(*first, largeServices, largeRate))
	fmt.Printf("%-40s %7s %7s %7s %7s %6s %9s\n", "Drill, on two cores", "took", "target", "CPU", "faults", "runs", "findings")
	must.Do(errors.Join(
		measure("one service at 500/s that collapses", 20*time.Second, seawall, file),
		measure("the same, protected", 20*time.Second, seawall, file, "--variant", "protected"),
		measure("big", 2*time.Minute, seawall, "big"),
		measure("20 services at 2,000/s", 2*time.Minute, seawall, large),
	))
}

type report struct {
	Findings []struct{ ID string }
	Tried    struct{ Faults, Runs, Divisor int }
	Fix      struct {
		Cured   []string
		Changes []struct{ Finding string }
	}
	cpu time.Duration
}

func drill(program string, args ...string) (r report, err error) {
	child := exec.Command(program, append([]string{"drill", "--json"}, args...)...)
	child.Env = append(os.Environ(), "GOMAXPROCS=2")
	out, err := child.Output()
	if exit, ok := errors.AsType[*exec.ExitError](err); ok && exit.ExitCode() != 1 { // 1 is a finding.
		return r, fmt.Errorf("%w: %s", err, exit.Stderr)
	} else if err != nil && !ok {
		return r, err
	}
	r.cpu = child.ProcessState.UserTime() + child.ProcessState.SystemTime()
	return r, json.Unmarshal(out, &r)
}

func measure(name string, target time.Duration, program string, args ...string) error {
	began := time.Now()
	r, err := drill(program, args...)
	took := time.Since(began)
	if err != nil {
		return fmt.Errorf("%s: %w", name, err)
	}
	fmt.Printf("%-40s %6.1fs %6.0fs %6.1fs %7d %6d %9d\n", name, took.Seconds(), target.Seconds(), r.cpu.Seconds(), r.Tried.Faults, r.Tried.Runs, len(r.Findings))
	if took > target {
		return fmt.Errorf("%s took longer than its target", name)
	}
	return nil
}

// misses gives each system an effort in proportion to its size, so that its search is cut
// as short as that of the large system is by default.
func misses(program string, first uint64, systems, services, rate int) error {
	effort := fmt.Sprint(float64(services*rate) / (largeServices * largeRate))
	var found, missed int
	for seed := range uint64(systems) {
		file := harness.WriteFile("system.yaml", randomSystem(first+seed, services, rate))
		all, err := drill(program, file, "--no-cures", "--exhaustive")
		if err != nil {
			return err
		}
		some, err := drill(program, file, "--no-cures", "--effort", effort)
		if err != nil {
			return err
		}
		lost := all.without(some)
		found, missed = found+len(all.Findings), missed+len(lost)
		fmt.Printf("system %d: %d findings from %d faults in %.0fs of CPU; %d faults at 1/%d size in %.0fs missed %v, and added %v\n",
			seed+1, len(all.Findings), all.Tried.Faults, all.cpu.Seconds(), some.Tried.Faults, max(some.Tried.Divisor, 1), some.cpu.Seconds(), lost, some.without(all))
	}
	fmt.Printf("The bounded search missed %d of %d findings.\n", missed, found)
	return nil
}

// fixes drills the files that --fix wrote again, under seeds that it did not see.
func fixes(program string, first uint64, systems, services, rate int) error {
	var found, cured, passed, held int
	for seed := range uint64(systems) {
		file := harness.WriteFile(fmt.Sprintf("system-%d.yaml", seed), randomSystem(first+seed, services, rate))
		r, err := drill(program, file, "--no-cures", "--fix", file+".policy.yaml")
		if err != nil {
			return err
		}
		again, err := drill(program, file, "--no-cures", "--seed", "11")
		if err != nil {
			return err
		}
		found, cured = found+len(r.Fix.Cured)+len(r.Findings), cured+len(r.Fix.Cured)
		if len(r.Findings) == 0 {
			passed++
		}
		if len(again.Findings) == 0 {
			held++
		}
		changes := slices.DeleteFunc(r.Fix.Changes, func(c struct{ Finding string }) bool { return c.Finding == "" })
		fmt.Printf("system %d: %d changes cured %v in %.0fs of CPU, and left %v; other seeds find %v\n", seed+1, len(changes), r.Fix.Cured, r.cpu.Seconds(), r.Findings, again.Findings)
	}
	fmt.Printf("It cured %d of %d findings. %d of %d systems pass, and %d under other seeds.\n", cured, found, passed, systems, held)
	return nil
}

// without returns the ids of r's findings that other lacks.
func (r report) without(other report) (ids []string) {
	for _, f := range r.Findings {
		if !slices.Contains(other.Findings, f) {
			ids = append(ids, f.ID)
		}
	}
	return ids
}
