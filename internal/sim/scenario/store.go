package scenario

import (
	"cmp"
	"net/url"
	"strings"
	"time"

	"github.com/seawall-go/seawall/internal/adapter/storeguard"
	"github.com/seawall-go/seawall/internal/check"
	"github.com/seawall-go/seawall/internal/config/policyfile"
)

// A Store is the server on which gates and guards share their rate limits and idempotency keys.
type Store struct {
	// Delay is the time of a call to the store, there and back.
	Delay Time
	// Timeout is how long a rate limit waits for the store. A key waits up to eight
	// times as long. Zero means that of the store's URL, or else 250ms.
	Timeout time.Duration
	// KeysOnly leaves rate limits local, as Postgres does.
	KeysOnly bool
}

// storeOf returns the store that a policy file names, or nil if each process has its own.
func storeOf(named policyfile.Store) *Store {
	if named.IsLocal() {
		return nil
	}
	// The URL is read as written, since a result must not depend on the environment.
	_, query, _ := strings.Cut(string(named), "?")
	values, _ := url.ParseQuery(query)                    // It returns what it can read.
	limit, _ := time.ParseDuration(values.Get("timeout")) // A variable leaves the default.
	if named.IsPostgres() {                               // Its timeout is that of a key.
		return &Store{Timeout: limit / storeguard.KeyTimeouts, KeysOnly: true}
	}
	return &Store{Timeout: limit}
}

// HasStore reports whether any state is shared, so that a fault of the store has something to break.
func (s *Scenario) HasStore() bool {
	for _, service := range s.Services {
		if service.SharedKeys {
			return true
		}
	}
	return s.Store != nil
}

// SharesLimits reports whether all processes count each rate limit together.
func (s *Scenario) SharesLimits() bool { return s.Store != nil && !s.Store.KeysOnly }

// StoreInForce returns the store's settings with their defaults.
func (s *Scenario) StoreInForce() Store {
	store := *cmp.Or(s.Store, &Store{})
	store.Timeout = cmp.Or(store.Timeout, storeguard.DefaultTimeout)
	return store
}

// Target returns what has the fault, for people to read.
func (f *Fault) Target() string {
	if f.Store {
		return "the store"
	}
	return f.Service
}

func (c *checker) store() {
	store := c.StoreInForce()
	store.Delay.check(&c.Problems, "Store.Delay")
	if store.Timeout < storeguard.ShortestTimeout || store.Timeout > storeguard.LongestTimeout {
		c.Add("Store.Timeout", "%v is out of range; give from %v to %v", store.Timeout, storeguard.ShortestTimeout, storeguard.LongestTimeout)
	}
}

func (c *checker) storeFault(field string, f *Fault) {
	if !c.HasStore() {
		c.Add(field+".Store", "nothing uses a store; add store: {delay: 1ms} to the scenario, or name a server as the policy file's store")
	}
	if f.Service != "" {
		c.Add(field+".Store", "a fault is of a service or of the store; leave one out")
	}
	fits := Fault{At: f.At, For: f.For, Flap: f.Flap, Service: f.Service, Store: true, Slow: f.Slow, Errors: f.Errors, Down: f.Down, Hung: f.Hung, LostReplies: f.LostReplies}
	if *f != fits {
		c.Add(field, "the store is one server; give it only slow, errors, down, hung or lost_replies")
	}
}

func (s *Scenario) ineffectiveStoreFault(p *check.Problems, field string, f *Fault) {
	if f.Slow > 1 && s.StoreInForce().Delay == (Time{}) {
		p.Add(field+".Slow", "the store has no delay to lengthen; give it one, such as store: {delay: 1ms}")
	}
}
