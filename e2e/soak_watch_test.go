//go:build linux

package e2e

import (
	"encoding/json"
	"fmt"
	"maps"
	"net/http"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"
)

// figures are numbers by name.
type figures map[string]float64

// permits are the figures of /state that count what a request holds.
var permits = []string{
	"inbound.api.shed.in_flight", "inbound.api.shed.queued", "inbound.api.rate_limit.queued", "inbound.api.streams",
	"outbound.bank.bulkhead.in_flight", "outbound.bank.bulkhead.queued", "outbound.bank.streams",
	"proxy.0.upstreams.0.in_flight", "proxy.0.upstreams.1.in_flight",
}

// levels are the figures of /metrics that must level off, and how far each may wander.
var levels = []struct {
	name, metric string
	unit, slack  float64
	over         func(rests []float64) float64
}{
	// Some rests find a few more, which are gone by the next. A leak raises the floor.
	{"goroutines", "go_goroutines", 1, 2, slices.Min[[]float64]},
	{"descriptors", "process_open_fds", 1, 2, slices.Min[[]float64]},
	// The collector's goal is twice the heap that it last found alive.
	{"MiB of live heap", "go_memstats_next_gc_bytes", 2 << 20, 0.5, median},
	{"MiB resident", "process_resident_memory_bytes", 1 << 20, 8, median},
}

func median(values []float64) float64 { return slices.Sorted(slices.Values(values))[len(values)/2] }

func (n *node) findAdmin(t *testing.T) {
	const message = "admin listening"
	if !eventually(func() bool { return len(n.logged(message)) > 0 }) {
		t.Fatalf("%s has no admin listener", n.name)
	}
	var entry struct{ Address string }
	if err := json.Unmarshal([]byte(n.logged(message)[0]), &entry); err != nil {
		t.Fatal(err)
	}
	n.admin = entry.Address
}

func get(address, path string) answer {
	req := must(http.NewRequest(http.MethodGet, "http://"+address+path, nil))
	req.Close = true
	return send(&http.Client{Timeout: time.Minute}, req)
}

// state returns the numbers of /state by their paths. A text stands as PATH=TEXT, with the value 1.
func (n *node) state(t *testing.T) figures {
	var root any
	if got := get(n.admin, "/state"); json.Unmarshal([]byte(got.body), &root) != nil {
		t.Errorf("%s answers /state with %+v", n.name, got)
	}
	state := figures{}
	var walk func(path string, value any)
	walk = func(path string, value any) {
		switch value := value.(type) {
		case map[string]any:
			for key, member := range value {
				walk(strings.TrimPrefix(path+"."+key, "."), member)
			}
		case []any:
			for i, member := range value {
				walk(fmt.Sprint(path, ".", i), member)
			}
		case string:
			state[path+"="+value] = 1
		case float64:
			state[path] = value
			n.peak[path] = max(n.peak[path], value)
		}
	}
	walk("", root)
	return state
}

// measure returns the least of many readings of the levels, since a health check comes and goes.
// The readings make garbage, and go on until the collector has run and emptied every sync.Pool.
func (n *node) measure(t *testing.T) figures {
	least, start, collections := figures{}, time.Now(), -1.0
	for {
		page := get(n.admin, "/metrics").body
		read := func(metric string) float64 {
			_, rest, _ := strings.Cut(page, "\n"+metric+" ")
			text, _, _ := strings.Cut(rest, "\n")
			value, err := strconv.ParseFloat(text, 64)
			if err != nil {
				t.Errorf("%s has no %s", n.name, metric)
			}
			return value
		}
		for _, level := range levels {
			value := read(level.metric) / level.unit
			if old, known := least[level.name]; !known || value < old {
				least[level.name] = value
			}
		}
		if now := read("go_gc_duration_seconds_count"); collections < 0 {
			collections = now
		} else if t.Failed() || now >= collections+3 && time.Since(start) > unusedFor {
			return least
		}
	}
}

// watch reads the state under load, for its peaks.
func (s *soak) watch(end time.Time) {
	for ; time.Now().Before(end); time.Sleep(250 * time.Millisecond) {
		for _, n := range s.nodes {
			n.state(s.t)
		}
	}
}

// rest requires that each proxy recover and hold nothing, and then measures it.
func (s *soak) rest(round int) {
	t := s.t
	for _, n := range s.nodes {
		if !eventually(func() bool { return n.state(t)[fmt.Sprintf("inbound.gate-%[1]d.name=gate-%[1]d", s.edition)] == 1 }) {
			t.Errorf("%s has not taken up its last policy file", n.name)
		}
		// A breaker that had lost the permit of a probe would not close.
		if !eventually(func() bool {
			return get(n.address, "/well").status == http.StatusOK && n.state(t)["outbound.bank.breaker.state=closed"] == 1
		}) {
			t.Errorf("%s has not recovered", n.name)
		}
		const unrecorded = "inbound.api.idempotency.unrecorded"
		if _, shown := n.peak[unrecorded]; !shown {
			t.Errorf("%s does not show %s", n.name, unrecorded)
		}
		var held figures
		if !eventually(func() bool {
			held = n.state(t)
			maps.DeleteFunc(held, func(name string, value float64) bool {
				return value == 0 || !slices.Contains(permits, name) && name != unrecorded
			})
			return len(held) == 0
		}) {
			t.Errorf("%s is idle, and still holds %v", n.name, held)
		}
		for _, line := range slices.Concat(n.logged("lease_lost"), n.logged("panic")) {
			t.Errorf("%s logged %s", n.name, line)
		}
	}
	s.client.CloseIdleConnections()
	for _, u := range s.upstreams {
		u.closeIdleConnections()
	}
	inParallel(2, 2, func(i int) {
		n := s.nodes[i]
		now := n.measure(t)
		n.rests = append(n.rests, now)
		var words []string
		for _, level := range levels {
			words = append(words, fmt.Sprintf("%.4g %s", now[level.name], level.name))
		}
		t.Logf("round %d, %s: %s", round, n.name, strings.Join(words, ", "))
	})
}

// checkLevels compares the last third of the rests with the third before it. The first is for warming up.
func (n *node) checkLevels(t *testing.T) {
	third := len(n.rests) / 3
	for _, level := range levels {
		var recent []float64
		for _, rest := range n.rests[len(n.rests)-2*third:] {
			recent = append(recent, rest[level.name])
		}
		before, after := level.over(recent[:third]), level.over(recent[third:])
		t.Logf("%s: from %.4g to %.4g %s", n.name, before, after, level.name)
		if after > before+level.slack {
			t.Errorf("%s grew by more than %v %s", n.name, level.slack, level.name)
		}
	}
}

// checkTrouble requires that the proxy itself met each kind of trouble, and lent out each kind of permit.
func (n *node) checkTrouble(t *testing.T) {
	met := figures{"applied policy files": float64(len(n.logged("applied"))), "unusable policy files": float64(len(n.logged("unusable")))}
	for _, name := range append([]string{
		"inbound.api.refused.overloaded", "inbound.api.refused.rate_limited", "inbound.api.timed_out", "inbound.api.rate_limit.unshared",
		"inbound.api.idempotency.replayed", "inbound.api.idempotency.found_in_flight", "inbound.api.idempotency.unavailable",
		"outbound.bank.refused.full", "outbound.bank.refused.open", "outbound.bank.breaker.opened", "outbound.bank.retry.retried",
	}, permits...) {
		met[name] = n.peak[name]
	}
	for _, name := range slices.Sorted(maps.Keys(met)) {
		t.Logf("%s: %7.0f %s", n.name, met[name], name)
		if met[name] == 0 {
			t.Errorf("%s had no %s", n.name, name)
		}
	}
}
