package model

import (
	"math"
	"slices"
	"strconv"
	"sync/atomic"

	"github.com/seawall-go/seawall/idempotency"
	"github.com/seawall-go/seawall/inbound"
	"github.com/seawall-go/seawall/internal/memstore"
)

// A write is one call whose method is not safe, and so should have its effect once.
type write struct {
	key  string // empty unless the call is keyed
	runs atomic.Int64
}

// newWrite returns nil if the link's calls only read.
func (l *Link) newWrite() *write {
	if l.Reads() {
		return nil
	}
	w := new(write)
	if l.Keyed {
		w.key = strconv.FormatInt(l.from.sys.keys.Add(1), 10)
	}
	return w
}

// IdempotencyKey returns the key that all attempts of the call carry, or "".
func (o Origin) IdempotencyKey() string {
	if o.write == nil {
		return ""
	}
	return o.write.key
}

// requireNoKeys keeps a policy's required keys from refusing the calls that a
// scenario has not marked as keyed.
func requireNoKeys(config *inbound.Config) {
	optional := func(c *idempotency.Config) *idempotency.Config {
		if c != nil {
			c = new(*c)
			c.Required = false
		}
		return c
	}
	config.Idempotency, config.Routes = optional(config.Idempotency), slices.Clone(config.Routes)
	for i := range config.Routes {
		config.Routes[i].Idempotency = optional(config.Routes[i].Idempotency)
	}
}

// shareKeys gives r's gate the store that all of its service's replicas have, if they share one.
func (r *Replica) shareKeys() error {
	s := r.service
	if !s.SharedKeys {
		return nil
	}
	if s.keys == nil {
		s.keys = memstore.New(r.sys.Env, math.MaxInt32)
	}
	return r.Gate.UseStore(s.keys)
}
