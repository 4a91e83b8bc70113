package inbound

import (
	"cmp"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"maps"
	"net/netip"
	"regexp"
	"slices"
	"strings"

	"github.com/seawall-go/seawall/internal/check"
	"github.com/seawall-go/seawall/ratelimit"
)

// A Plan gives chosen clients another rate limit, or none.
type Plan struct {
	// Keys lists the clients by the gate's RateLimit.Key. Each is a header's value,
	// "sha256:" and the hexadecimal hash of one, or an address or range such as
	// "10.0.0.0/8". Where the key is a header, an address holds for requests that lack it.
	Keys []string
	// RateLimit replaces the gate's if it has a Rate or is Off. Each client has the
	// whole rate, unless its Key is "none".
	RateLimit ratelimit.Config

	_ struct{}
}

const (
	mostPlans    = 100
	mostPlanKeys = 100_000 // of a gate
	// ipv6Client is the length of the prefix that counts as one client.
	ipv6Client = 64
)

var planName = regexp.MustCompile(`^[\w.-]{1,64}$`)

// resolvePlans takes a config whose limit and routes are resolved.
func (c *Config) resolvePlans(p *check.Problems) {
	keys := 0
	for _, plan := range c.Plans {
		keys += len(plan.Keys)
	}
	if len(c.Plans) > mostPlans || keys > mostPlanKeys {
		p.Add("Plans", "%d plans with %d keys are too many; the most is %d with %d", len(c.Plans), keys, mostPlans, mostPlanKeys)
		return
	}
	if len(c.Plans) > 0 && c.RateLimit.Key == "none" {
		p.Add("Plans", "with the key none, the gate cannot tell its clients apart; give its rate limit another key")
	}
	onRoutes := map[string]bool{}
	for i := range c.Routes {
		p.Nest(fmt.Sprintf("Routes[%d]", i), c.resolveRoutePlans(&c.Routes[i], onRoutes))
	}
	c.Plans = maps.Clone(c.Plans)
	var members planMembers
	for _, name := range slices.Sorted(maps.Keys(c.Plans)) {
		plan, field := c.Plans[name], "Plans["+name+"]"
		if !planName.MatchString(name) {
			p.Add(field, "a plan's name is up to 64 letters, digits, dots, hyphens and underscores; write one such as gold")
		}
		if len(plan.Keys) == 0 {
			p.Add(field+".Keys", "the plan has no clients; list their keys, or remove it")
		}
		for i, key := range plan.Keys {
			if err := members.add(key, name); err != nil {
				p.Add(fmt.Sprintf("%s.Keys[%d]", field, i), "%v", err)
			}
		}
		if !replaces(plan.RateLimit) && (!onRoutes[name] || plan.RateLimit.DryRun || plan.RateLimit.Key != "") {
			p.Add(field+".RateLimit", "the plan would change nothing; give it a rate, or write off for no limit")
		}
		plan.Keys = slices.Clone(plan.Keys)
		p.Nest(field+".RateLimit", c.resolvePlanLimit(&plan.RateLimit))
		c.Plans[name] = plan
	}
}

func (c *Config) resolveRoutePlans(r *Route, named map[string]bool) error {
	var p check.Problems
	ownKey := r.RateLimit.Key != "" && !c.countsBy(r.RateLimit.Key)
	if ownKey && len(r.Plans) > 0 {
		p.Add("Plans", "plans know their clients by the gate's key, and this route has another; leave out the one or the other")
	}
	if ownKey && r.RateLimit.DryRun && (limits(c.RateLimit) || len(c.Plans) > 0) {
		p.Add("RateLimit.DryRun", "the gate's limit stays in force during a dry run, and cannot count by this route's key; make the whole route a dry run, or leave its key out")
	}
	r.Plans = maps.Clone(r.Plans)
	for _, name := range slices.Sorted(maps.Keys(r.Plans)) {
		limit, field := r.Plans[name], "Plans["+name+"]"
		if _, known := c.Plans[name]; !known {
			p.Add(field, "the gate has no plan %q; add it to the gate's plans", name)
		} else if !replaces(limit) {
			p.Add(field, "the plan would change nothing here; give it a rate, or write off for no limit")
		}
		p.Nest(field, c.resolvePlanLimit(&limit))
		r.Plans[name], named[name] = limit, true
	}
	return p.Err()
}

func (c *Config) resolvePlanLimit(limit *ratelimit.Config) error {
	resolved, err := limit.Resolve()
	if limits(*limit) {
		*limit = resolved
	}
	if err == nil && limit.Key != "" && limit.Key != "none" && !c.countsBy(limit.Key) {
		return check.Problems{{Field: "Key", Text: "a plan counts by the gate's key; leave this out, or write none for one limit that its clients share"}}
	}
	return err
}

// countsBy reports whether key is that of the gate's limit.
func (c *Config) countsBy(key string) bool {
	return strings.EqualFold(cmp.Or(key, "ip"), cmp.Or(c.RateLimit.Key, "ip"))
}

// planMembers knows the plan of each client. The zero value is empty and ready.
type planMembers struct {
	byText  map[string]string
	byHash  map[[sha256.Size]byte]string
	byRange map[netip.Prefix]string
	lengths []int // of the ranges, ascending
	// byAddress means that keys are addresses. Otherwise they are what a client has
	// written, which proves no address, and an address comes after a NUL.
	byAddress bool
}

func newPlanMembers(c *Config) *planMembers {
	if len(c.Plans) == 0 {
		return nil
	}
	m := &planMembers{byAddress: c.countsBy("ip")}
	for name, plan := range c.Plans {
		for _, key := range plan.Keys {
			_ = m.add(key, name) // Resolve has checked it.
		}
	}
	return m
}

// add does not quote the key in its error, since it may be a secret.
func (m *planMembers) add(key, plan string) error {
	if text, hashed := strings.CutPrefix(key, "sha256:"); hashed {
		hash, err := hex.DecodeString(text)
		if err != nil || len(hash) != sha256.Size {
			return errors.New("a SHA-256 hash has 64 hexadecimal digits; make it with printf %s KEY | sha256sum")
		}
		return enrol(&m.byHash, [sha256.Size]byte(hash), plan)
	}
	within, isRange := parseRange(key)
	switch address, _, _ := strings.Cut(key, "/"); {
	case key == "":
		return errors.New("it is empty; write a client's key, or leave it out")
	case !isRange && parses(address):
		return errors.New("this is no range of addresses; write one such as 10.0.0.0/8")
	case !isRange:
		return enrol(&m.byText, key, plan)
	}
	if i, known := slices.BinarySearch(m.lengths, within.Bits()); !known {
		m.lengths = slices.Insert(m.lengths, i, within.Bits())
	}
	return enrol(&m.byRange, within, plan)
}

func enrol[K comparable](members *map[K]string, key K, plan string) error {
	if *members == nil {
		*members = map[K]string{}
	}
	if other := (*members)[key]; other != "" && other != plan {
		return fmt.Errorf("this client is in the plan %s too; remove one", other)
	}
	(*members)[key] = plan
	return nil
}

func parses(address string) bool {
	_, err := netip.ParseAddr(address)
	return err == nil
}

// parseRange reads an address or a range, and widens it to whole clients.
func parseRange(text string) (within netip.Prefix, ok bool) {
	var err error
	if strings.Contains(text, "/") {
		within, err = netip.ParsePrefix(text)
	} else {
		var addr netip.Addr
		addr, err = netip.ParseAddr(text)
		within = netip.PrefixFrom(addr.Unmap(), addr.Unmap().BitLen())
	}
	return netip.PrefixFrom(within.Addr(), min(within.Bits(), ipv6Client)).Masked(), err == nil && !within.Addr().Is4In6()
}

// planOf returns the plan of a client, or "". The narrowest range wins.
func (m *planMembers) planOf(client string) string {
	if plan := m.byText[client]; plan != "" {
		return plan
	}
	if m.byHash != nil {
		if plan := m.byHash[sha256.Sum256([]byte(client))]; plan != "" {
			return plan
		}
	}
	address, marked := strings.CutPrefix(client, "\x00")
	if m.byRange == nil || !marked && !m.byAddress {
		return ""
	}
	from, ok := parseRange(address)
	for _, bits := range slices.Backward(m.lengths) {
		if plan := m.byRange[netip.PrefixFrom(from.Addr(), bits).Masked()]; ok && plan != "" {
			return plan
		}
	}
	return ""
}
