package backends

import (
	"maps"
	"sync"
	"time"

	"github.com/seawall-go/seawall/internal/proxy/telemetry"
)

// The bounds on the labels of one listener. A value beyond them counts as other.
const (
	mostRoutes    = 200
	mostUpstreams = 1000
	longestLabel  = 256
	other         = "other"
)

// classes are the values of the label status_class, by a status's first digit.
var classes = [...]string{"none", "1xx", "2xx", "3xx", "4xx", "5xx"}

// A traffic is the [telemetry.Meter] behind the metrics. It counts without allocating.
type traffic struct {
	routes, upstreams table
}

func (t *traffic) CountRequest(q *telemetry.Request) {
	t.routes.get(key{q.Listener, q.Backend, q.Route}).count(&q.Result, q.Reason == telemetry.CutShort, q.Waited)
}

func (t *traffic) CountAttempt(q *telemetry.Request) {
	t.upstreams.get(key{listener: q.Listener, name: q.Last.Upstream}).count(&q.Last.Result, q.Last.Failed(), q.Last.Waited)
}

// A series is the counts of one route or upstream, by class.
type series [len(classes)]times

// count takes a response that broke for none, or its status would pass for a success.
func (s *series) count(r *telemetry.Result, broke bool, waited time.Duration) {
	status := r.Meaning()
	if broke && !r.HasCode {
		status = 0
	}
	s[min(status/100, len(classes)-1)].add(waited.Seconds())
}

// A table holds series by listener and name. The zero value is ready, and has room only for other.
type table struct {
	most int // names of one listener

	mu     sync.RWMutex
	series map[key]*series
	names  map[string]int // of each listener
}

// A key names a route at a backend, or an upstream.
type key struct{ listener, backend, name string }

func (t *table) get(asked key) *series {
	t.mu.RLock()
	s := t.series[asked]
	if s == nil {
		s = t.series[t.bound(asked)]
	}
	t.mu.RUnlock()
	if s != nil {
		return s
	}
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.series == nil {
		t.series, t.names = map[key]*series{}, map[string]int{}
	}
	k := t.bound(asked)
	if t.series[k] == nil {
		t.series[k] = new(series)
		t.names[k.listener]++
	}
	return t.series[k]
}

func (t *table) bound(k key) key {
	if max(len(k.backend), len(k.name)) > longestLabel || t.names[k.listener] >= t.most && t.series[k] == nil {
		return key{listener: k.listener, name: other}
	}
	return k
}

// take returns every series, and then forgets those that are not in force. So their last counts
// are shown, and upstreams that come and go do not use up the room.
func (t *table) take(inForce func(key) bool) map[key]*series {
	t.mu.Lock()
	defer t.mu.Unlock()
	all := maps.Clone(t.series)
	for k := range all {
		if inForce(k) {
			continue
		}
		delete(t.series, k)
		if t.names[k.listener]--; t.names[k.listener] == 0 {
			delete(t.names, k.listener)
		}
	}
	return all
}
