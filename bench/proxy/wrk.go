package main

import (
	"errors"
	"fmt"
	"os/exec"
	"regexp"
	"strconv"
	"strings"
	"time"
)

// A load is what one run of wrk measured.
type load struct {
	requests int
	rate     float64
	p99      time.Duration
	cpu      time.Duration // that the proxy took
}

var wrkReport = regexp.MustCompile(`(?s) 99%\s+(\S+).*?(\d+) requests in .*Requests/sec:\s+(\S+)`)

// wrk loads p over 64 connections. A refusal is quick, so any error spoils the figures.
func wrk(p *process, length time.Duration) (l load, err error) {
	before := p.cpu()
	out, err := exec.Command("wrk", "-t1", "-c64", "--latency", fmt.Sprintf("-d%.0fs", length.Seconds()), p.url()).CombinedOutput()
	if err != nil {
		return l, fmt.Errorf("wrk: %w\n%s", err, out)
	}
	found := wrkReport.FindStringSubmatch(string(out))
	if found == nil || strings.Contains(string(out), "Non-2xx") || strings.Contains(string(out), "Socket errors") {
		return l, fmt.Errorf("%s failed requests:\n%s", p.name, out)
	}
	l.cpu = p.cpu() - before
	var errs [3]error
	l.p99, errs[0] = time.ParseDuration(found[1])
	l.requests, errs[1] = strconv.Atoi(found[2])
	l.rate, errs[2] = strconv.ParseFloat(found[3], 64)
	return l, errors.Join(errs[:]...)
}
