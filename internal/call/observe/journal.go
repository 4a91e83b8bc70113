package observe

import (
	"cmp"
	"maps"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/seawall-go/seawall"
	"github.com/seawall-go/seawall/internal/container/lru"
	"github.com/seawall-go/seawall/internal/env"
)

// mostRefusals is how many groups of refusals a journal keeps that name a client, and how many that name none.
const mostRefusals = 100

// A Journal remembers why a guard or gate has refused work. The zero value is ready.
type Journal struct {
	mu      sync.Mutex
	changes map[string]change // the latest of each pattern
	// A crowd of clients must not push out the groups that name none.
	named, unnamed lru.Map[group, *tallied]
	turn           int64
}

// A change is one of a pattern's state.
type change struct {
	cause  string
	until  env.Instant    // when the cause stops holding by itself
	counts seawall.Counts // of the policy at that time
}

// Refusals that are alike are kept as one, so that a flood of them hides no others.
type group struct {
	reason Reason
	route  string
	client clientKey
	dryRun bool
}

type tallied struct {
	cause       string
	count       int64
	first, last env.Instant
	retryAfter  time.Duration
	turn        int64 // orders those of one instant
}

// Changed notes e, a change of state, and gives it the part of counts that is new since
// the last change of its pattern.
func (j *Journal) Changed(now env.Instant, e *seawall.Event, counts seawall.Counts) {
	next := change{until: env.Never, counts: counts}
	if e.Err != nil {
		next.cause = e.Err.Error()
	}
	if e.Duration > 0 {
		next.until = now.Add(e.Duration)
	}
	j.mu.Lock()
	defer j.mu.Unlock()
	if j.changes == nil {
		j.changes = map[string]change{}
	}
	e.Counts = since(j.changes[e.Pattern].counts, counts)
	j.changes[e.Pattern] = next
}

func since(before, now seawall.Counts) *seawall.Counts {
	less := func(count *int64, earlier int64) { *count = max(*count-earlier, 0) } // Racing changes may come in either order.
	less(&now.Succeeded, before.Succeeded)
	less(&now.Failed, before.Failed)
	less(&now.Ignored, before.Ignored)
	less(&now.Refused.Open, before.Refused.Open)
	less(&now.Refused.RateLimited, before.Refused.RateLimited)
	less(&now.Refused.Full, before.Refused.Full)
	less(&now.Refused.Overloaded, before.Refused.Overloaded)
	less(&now.Delayed, before.Delayed)
	less(&now.TimedOut, before.TimedOut)
	return &now
}

// Cause returns why pattern is in its present state, or "".
func (j *Journal) Cause(now env.Instant, pattern string) string {
	j.mu.Lock()
	defer j.mu.Unlock()
	if c := j.changes[pattern]; now < c.until {
		return c.cause
	}
	return ""
}

// Refused notes r. The route and the client are empty for a guard.
func (j *Journal) Refused(now env.Instant, r *seawall.Rejection, cause, route, client string, dryRun bool) {
	g := group{reason: ReasonOf(r), route: route, client: keyOf(client), dryRun: dryRun}
	j.mu.Lock()
	defer j.mu.Unlock()
	j.turn++
	j.add(g, tallied{cause: cause, count: 1, first: now, last: now, retryAfter: r.RetryAfter, turn: j.turn})
}

// add counts more in its group. The client that makes room for a new one leaves its count to the group that names none.
func (j *Journal) add(g group, more tallied) {
	groups := &j.named
	if g.client == (clientKey{}) {
		groups = &j.unnamed
	}
	if t, ok := groups.Get(g); ok {
		more.count, more.first, more.last = t.count+more.count, min(t.first, more.first), max(t.last, more.last)
		*t = more
		return
	}
	if groups == &j.named && groups.Len() == mostRefusals {
		oldest := groups.Oldest()
		left, _ := groups.Get(oldest)
		groups.Delete(oldest)
		oldest.client = clientKey{}
		j.add(oldest, *left)
	}
	g.client.text = strings.Clone(g.client.text) // It may be a part of a long header.
	groups.Put(g, new(more), mostRefusals)
}

// A Refusal is a group of refusals that are alike. Cause and RetryAfter are those of the last.
type Refusal struct {
	Reason, Cause string
	// Client is an address, or the hash of any other key, since that may be a secret.
	Route, Client string
	DryRun        bool
	Count         int64
	First, Last   time.Time
	RetryAfter    time.Duration
}

// Refusals returns those that are kept, the latest first.
func (j *Journal) Refusals(e *env.Env) []Refusal {
	j.mu.Lock()
	defer j.mu.Unlock()
	all := maps.Collect(j.named.All())
	maps.Insert(all, j.unnamed.All())
	list := make([]Refusal, 0, len(all))
	for _, g := range slices.SortedFunc(maps.Keys(all), func(a, b group) int { return cmp.Compare(all[b].turn, all[a].turn) }) {
		t := all[g]
		list = append(list, Refusal{
			Reason: g.reason.String(), Cause: t.cause, Route: g.route, Client: g.client.String(), DryRun: g.dryRun,
			Count: t.count, First: e.Time(t.first), Last: e.Time(t.last), RetryAfter: t.retryAfter,
		})
	}
	return list
}
