// Core measures the guard, the patterns and the HTTP adapter beside their peers.
package main

import (
	"flag"
	"log"
	"slices"

	"github.com/seawall-go/seawall/bench/internal/contest"
)

func main() {
	flag.Parse()
	check(contest.Report(slices.Concat(stackContests(), patternContests(), httpContests())))
	if contest.Chosen(keysWork) {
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
