package inbound

import (
	"cmp"
	"fmt"
	"maps"
	"math"
	"net/netip"
	"slices"
	"time"

	"github.com/seawall-go/seawall"
	"github.com/seawall-go/seawall/idempotency"
	"github.com/seawall-go/seawall/internal/check"
	"github.com/seawall-go/seawall/internal/check/route"
	"github.com/seawall-go/seawall/internal/env"
	"github.com/seawall-go/seawall/ratelimit"
	"github.com/seawall-go/seawall/shed"
)

type slot = env.Slot

// Config holds the settings of a gate. The zero value is the recommended one.
type Config struct {
	slot

	// Name names the service in errors, events and logs. An update may leave
	// it out, and cannot change it.
	Name string `file:"-"`
	// DryRun makes the gate refuse, cut and delay nothing, and count what it would have.
	// Idempotency keys are still honoured, within Timeout, but none is required.
	DryRun bool

	// Timeout limits a request, with its waits and its response. A caller can only
	// shorten it. Zero means 30s.
	Timeout time.Duration
	// RateLimit is the limit of each client. It is off without a Rate.
	RateLimit ratelimit.Config
	// Plans gives chosen clients other rate limits, or none, by the plan's name. At most 100.
	Plans map[string]Plan
	Shed  shed.Config
	// Idempotency runs requests that have a key only once. It is off unless named.
	// An empty one has the defaults.
	Idempotency *idempotency.Config

	// ReadTimeout limits the longest silence of a stream, and is the only limit on
	// one. Zero means 5 minutes, or Timeout if that is more.
	ReadTimeout time.Duration
	// MaxStreams is how many streams may be open. They take no slot of the
	// shedder. Zero means 10,000.
	MaxStreams int

	// TrustedProxies may name the client's address, as in X-Forwarded-For.
	TrustedProxies []netip.Prefix
	// TrustedPeers may raise a request's priority. A load balancer does not belong
	// here, since it passes on whatever any client sends.
	TrustedPeers []netip.Prefix

	// Routes gives some requests settings of their own. At most 10,000.
	Routes []Route
}

// A Route gives the requests that it matches settings in place of the gate's.
type Route struct {
	// Match is a pattern of [net/http.ServeMux], such as "POST /checkout" or
	// "/reports/". The most specific one wins.
	Match    string
	Priority seawall.Priority
	// Timeout replaces the gate's Timeout or, for a stream, its ReadTimeout.
	Timeout time.Duration
	// RateLimit replaces the gate's if it has a Rate or is Off. An empty Key is the gate's.
	RateLimit ratelimit.Config
	// Plans gives the clients of the gate's plans other limits on this route, by the plan's name.
	// Without an entry here, a route's own RateLimit holds for them too.
	Plans map[string]ratelimit.Config
	// Idempotency replaces the gate's, whose times, sizes and scope fill in what it leaves unset.
	Idempotency *idempotency.Config
	// Stream marks requests that may last, such as uploads and long polls.
	Stream bool
	// Exempt lets requests, such as health probes, bypass the gate altogether.
	Exempt bool
	// DryRun makes the gate a dry run for this route alone.
	DryRun bool

	_ [0]func()
}

const mostRoutes = 10_000

// Resolve returns a copy of c with its defaults filled in, and an error that
// lists every wrong field. A route's unset fields stay unset.
func (c Config) Resolve() (Config, error) {
	var p check.Problems
	var err error
	c.Timeout = p.Duration("Timeout", c.Timeout, 30*time.Second)
	c.RateLimit, err = c.RateLimit.Resolve()
	p.Nest("RateLimit", err)
	c.Shed, err = c.Shed.Resolve()
	p.Nest("Shed", err)
	c.Idempotency, err = resolveKeys(c.Idempotency, nil)
	p.Nest("Idempotency", err)
	c.ReadTimeout = p.Duration("ReadTimeout", c.ReadTimeout, max(5*time.Minute, c.Timeout))
	c.MaxStreams = p.Count("MaxStreams", c.MaxStreams, 10_000, math.MaxInt32>>2)
	c.TrustedProxies = resolvePrefixes(&p, "TrustedProxies", c.TrustedProxies)
	c.TrustedPeers = resolvePrefixes(&p, "TrustedPeers", c.TrustedPeers)

	if len(c.Routes) > mostRoutes {
		p.Add("Routes", "%d routes are too many; the most is %d", len(c.Routes), mostRoutes)
		return c, p
	}
	c.Routes = slices.Clone(c.Routes)
	var table route.Table
	for i := range c.Routes {
		p.Nest(fmt.Sprintf("Routes[%d]", i), c.Routes[i].resolve(&table, c.RateLimit.Key, c.Idempotency))
	}
	c.resolvePlans(&p)
	return c, p.Err()
}

// clone returns a copy that shares no memory with c.
func (c Config) clone() Config {
	c.TrustedProxies, c.TrustedPeers, c.Routes = slices.Clone(c.TrustedProxies), slices.Clone(c.TrustedPeers), slices.Clone(c.Routes)
	unshare := func(keys **idempotency.Config) {
		if *keys != nil {
			*keys = new(**keys)
		}
	}
	unshare(&c.Idempotency)
	for i := range c.Routes {
		unshare(&c.Routes[i].Idempotency)
		c.Routes[i].Plans = maps.Clone(c.Routes[i].Plans)
	}
	c.Plans = maps.Clone(c.Plans)
	for name, plan := range c.Plans {
		plan.Keys = slices.Clone(plan.Keys)
		c.Plans[name] = plan
	}
	return c
}

func resolvePrefixes(p *check.Problems, field string, prefixes []netip.Prefix) []netip.Prefix {
	for i, prefix := range prefixes {
		if !prefix.IsValid() || prefix.Addr().Is4In6() {
			p.Add(fmt.Sprintf("%s[%d]", field, i), "%q would match no address; write a range such as 10.0.0.0/8", prefix)
		}
	}
	return slices.Clone(prefixes)
}

func (r *Route) resolve(table *route.Table, key string, keys *idempotency.Config) error {
	var p check.Problems
	if r.Match == "" {
		p.Add("Match", "it is missing; write a pattern such as POST /checkout")
	} else if err := table.Add(r.Match); err != nil {
		p.Add("Match", "%v", err)
	}
	if r.Priority < seawall.Low || r.Priority > seawall.Critical {
		p.Add("Priority", "%v is not known; choose one of critical, high, normal, low", r.Priority)
	}
	r.Timeout = p.Duration("Timeout", r.Timeout, 0)

	limit := r.RateLimit
	limit.Key = cmp.Or(limit.Key, key)
	limit, err := limit.Resolve()
	p.Nest("RateLimit", err)
	if r.limited() {
		r.RateLimit = limit
	} else if !r.RateLimit.Off && r.RateLimit.Key != "" {
		p.Add("RateLimit.Key", "a route's own key needs a rate of its own; give one, or leave the key out")
	} else if !r.RateLimit.Off && r.RateLimit.DryRun {
		p.Add("RateLimit.DryRun", "the route has no limit of its own to try out; give it a rate, or make the whole route a dry run")
	}
	r.Idempotency, err = resolveKeys(r.Idempotency, keys)
	p.Nest("Idempotency", err)
	if r.Exempt && (r.Stream || on(r.Idempotency) || r.Timeout > 0 || r.limited() || len(r.Plans) > 0 || r.DryRun || r.Priority != seawall.Normal) {
		p.Add("Exempt", "an exempt route bypasses the gate, so its other settings would do nothing; remove them")
	}
	return p.Err()
}

// limited reports whether the route has a rate limit of its own.
func (r *Route) limited() bool { return limits(r.RateLimit) }
