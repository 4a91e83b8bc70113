// Policy measures how the time to check a policy file grows with its size.
package main

import (
	"bytes"
	"flag"
	"fmt"
	"log"
	"runtime"
	"strings"
	"time"

	"github.com/seawall-go/seawall/bench/internal/harness"
	"github.com/seawall-go/seawall/bench/internal/must"
	"github.com/seawall-go/seawall/policy"
)

// A shape is a kind of file: a head, an entry for each policy, and a tail.
type shape struct {
	name, head, entry, tail string
	valid                   bool
}

var shapes = []shape{
	{name: "guards", valid: true, head: "outbound:\n", entry: `  service-%d:
    timeout: {connect: 100ms, attempt: 400ms, total: 2s}
    retry: {attempts: 3, base: 100ms, cap: 1s}
    breaker: {failure_ratio: 50%%, cooldown: 30s}
    bulkhead: {limit: 30}
`},
	{name: "gates with routes", valid: true, head: "inbound:\n", entry: `  service-%d:
    rate_limit: {rate: 100/s, burst: 200}
    routes: [{match: POST /checkout, priority: critical}, {match: GET /healthz, exempt: true}]
`},
	{name: "subtree routes of one gate", valid: true, head: "inbound:\n  api:\n    routes:\n", entry: "      - {match: GET /v1/thing-%d/, timeout: 1s}\n"},
	{name: "merged, each with a warning", valid: true, head: "x-base: &base {retry: {jitter: none}}\noutbound:\n", entry: "  service-%d: {<<: *base, dry_run: true}\n"},
	{name: "JSON on one line", valid: true, head: `{"outbound": {`, entry: `"service-%d": {"timeout": {"attempt": "400ms"}, "retry": {"attempts": 2}}, `, tail: `"last": {}}}`},
	{name: "each with an error", head: "outbound:\n", entry: "  service-%d: {timeout: {atempt: 400ms}, breaker: {failure_ratio: 50}}\n"},
}

func (s shape) file(policies int) []byte {
	b := bytes.NewBufferString(s.head)
	for i := range policies {
		fmt.Fprintf(b, s.entry, i)
	}
	return append(b.Bytes(), s.tail...)
}

// check does the work of seawall check.
func (s shape) check(data []byte) time.Duration {
	runtime.GC()
	start := time.Now()
	_, err := policy.Check(s.name, data)
	if (err == nil) != s.valid {
		log.Fatalf("%s: valid should be %v, and the error is %.500v", s.name, s.valid, err)
	}
	return time.Since(start)
}

func main() {
	only := flag.String("only", "", "check the files whose name holds this text")
	flag.Parse()
	out := harness.NewTable()
	fmt.Fprintln(out, "File\t1,000 policies\t10,000 policies\tRatio\tTarget")
	for _, s := range shapes {
		if !strings.Contains(s.name, *only) {
			continue
		}
		smallFile, largeFile := s.file(1000), s.file(10_000)
		var small, large []time.Duration
		for range 5 {
			small, large = append(small, s.check(smallFile)), append(large, s.check(largeFile))
		}
		fmt.Fprintf(out, "%s\t%v\t%v\t%.1f×\tabout 10×\n", s.name,
			harness.Median(small).Round(100*time.Microsecond), harness.Median(large).Round(time.Millisecond), float64(harness.Median(large))/float64(harness.Median(small)))
	}
	must.Do(out.Flush())
}
