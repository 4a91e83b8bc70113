package observe

import (
	"strings"
	"sync"
	"time"

	"github.com/seawall-go/seawall/internal/env"
)

const (
	mostRanked = 100
	// A client that has not been refused for this long is forgotten.
	rankedFor = 10 * time.Minute
)

// A Ranking finds the clients that a gate refuses most, by the method of Misra and Gries: however
// many clients there are, one that gets more than a hundredth of the refusals is kept. The zero value is ready.
type Ranking struct {
	mu      sync.Mutex
	clients map[rankedKey]*ranked
}

type rankedKey struct {
	clientKey
	dryRun bool
}

type ranked struct {
	count       int64
	lead        int64 // its count, less the refusals of clients that found no place
	reason      Reason
	first, last env.Instant
}

func (r *ranked) expired(now env.Instant) bool { return now.Sub(r.last) > rankedFor }

// Refused counts a refusal of client, unless that is empty.
func (r *Ranking) Refused(now env.Instant, client string, reason Reason, dryRun bool) {
	if client == "" {
		return
	}
	key := rankedKey{keyOf(client), dryRun}
	r.mu.Lock()
	defer r.mu.Unlock()
	c := r.clients[key]
	if c == nil && len(r.clients) == mostRanked {
		for key, c := range r.clients { // Each step undoes an earlier refusal's, so the cost for each is constant.
			if c.lead--; c.lead == 0 || c.expired(now) {
				delete(r.clients, key)
			}
		}
		return
	}
	if c == nil || c.expired(now) {
		if r.clients == nil {
			r.clients = map[rankedKey]*ranked{}
		}
		c, key.text = &ranked{first: now}, strings.Clone(key.text) // It may be a part of a long header.
		r.clients[key] = c
	}
	c.count++
	c.lead++
	c.reason, c.last = reason, max(c.last, now)
}

// A RefusedClient is one client of a [Ranking].
type RefusedClient struct {
	// Client is as in a [Refusal]. Reason is that of its last refusal.
	Client, Reason string
	// DryRun means that these refusals were not made. Those that were are counted apart.
	DryRun bool
	// Count is how often it has been refused since First.
	Count       int64
	First, Last time.Time
}

// Clients returns those that are kept, in no order.
func (r *Ranking) Clients(e *env.Env) (list []RefusedClient) {
	now := e.Now()
	r.mu.Lock()
	defer r.mu.Unlock()
	for key, c := range r.clients {
		if !c.expired(now) {
			list = append(list, RefusedClient{key.String(), c.reason.String(), key.dryRun, c.count, e.Time(c.first), e.Time(c.last)})
		}
	}
	return list
}
