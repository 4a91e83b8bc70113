// Core measures the guard, the patterns and the HTTP adapter beside their peers.
package main

import (
	"flag"
	"fmt"
	"log"
	"os"
	"runtime/pprof"
	"slices"
	"strings"
	"text/tabwriter"
	"time"
)

// A contest is one piece of work, done by Seawall and by its peers.
type contest struct {
	work    string
	callers int
	seawall func()
	peers   []peer
}

type peer struct {
	name   string
	target float64 // how many times as fast as this peer Seawall means to be, if it has a target
	call   func()
}

func main() {
	only := flag.String("only", "", "run the contests whose name holds this text")
	length := flag.Duration("time", 3*time.Second, "how long each contest takes")
	profile := flag.String("cpuprofile", "", "write a CPU profile to this file")
	flag.Parse()
	if *profile != "" {
		check(pprof.StartCPUProfile(must(os.Create(*profile))))
		defer pprof.StopCPUProfile()
	}

	out := tabwriter.NewWriter(os.Stdout, 0, 0, 2, ' ', 0)
	fmt.Fprintln(out, "Work\tSeawall\tAllocations\tPeer\tTime\tAllocations\tSpeed-up\tTarget")
	for _, c := range slices.Concat(stackContests(), patternContests(), httpContests()) {
		if !strings.Contains(c.work, *only) {
			continue
		}
		ours, theirs := c.run(*length)
		for i, p := range c.peers {
			target := ""
			if p.target > 0 {
				target = fmt.Sprintf("%g×", p.target)
			}
			fmt.Fprintf(out, "%s\t%.0f ns\t%.1f\t%s\t%.0f ns\t%.1f\t%.2f×\t%s\n", c.work,
				median(ours.nanos), ours.allocations, p.name, median(theirs[i].nanos), theirs[i].allocations,
				speedUp(ours, theirs[i]), target)
		}
	}
	check(out.Flush())
	if strings.Contains(keysWork, *only) {
		reportKeys()
	}
}

func check(err error) {
	if err != nil {
		log.Fatal(err)
	}
}

func must[T any](value T, err error) T {
	check(err)
	return value
}
