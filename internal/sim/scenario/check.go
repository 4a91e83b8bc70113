package scenario

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/seawall-go/seawall/constantwork"
	"github.com/seawall-go/seawall/internal/check"
	"github.com/seawall-go/seawall/internal/check/route"
	"github.com/seawall-go/seawall/internal/config/document"
	"github.com/seawall-go/seawall/internal/env"
	"github.com/seawall-go/seawall/ratelimit"
)

// Check returns an error that lists every wrong field, as [check.Problems].
func (s *Scenario) Check() error {
	c := checker{Scenario: s}
	c.outline()
	if _, err := s.Policies(); err != nil {
		wrong, _ := errors.AsType[check.Problems](err)
		c.Problems = append(c.Problems, wrong...)
	}
	c.network("Network", &s.Network)
	c.store()
	for _, name := range s.ServiceNames() {
		c.service("Services["+name+"]", s.Services[name])
	}
	for i := range s.Load {
		c.load(fmt.Sprintf("Load[%d]", i), &s.Load[i])
	}
	for i := range s.Faults {
		c.fault(fmt.Sprintf("Faults[%d]", i), &s.Faults[i])
	}
	for i := range s.Expect {
		c.expectation(fmt.Sprintf("Expect[%d]", i), &s.Expect[i])
	}
	c.cycles()
	if c.Err() == nil {
		c.size()
	}
	return c.Err()
}

type checker struct {
	*Scenario
	check.Problems
}

func (c *checker) outline() {
	if c.Version != 0 && c.Version != 1 {
		c.Add("Version", "this release reads version 1, not %d; upgrade Seawall, or write version: 1", c.Version)
	}
	if c.Scenario.Duration <= 0 || c.Scenario.Duration > longestRun {
		c.Add("Duration", "give a time above zero and up to %v, such as 60s", longestRun)
	}
	c.Count("Seeds", c.Seeds, 0, mostSeeds)
	if len(c.Load) == 0 {
		c.Add("Load", "there is none; write one such as [{to: web, rate: 100/s}]")
	}
	c.Count("Services", len(c.Services), 0, mostListed)
	c.Count("Load", len(c.Load), 0, mostListed)
	c.Count("Faults", len(c.Faults), 0, mostListed)
	c.Count("Expect", len(c.Expect), 0, mostListed)
}

// known checks that name is one of names.
func (c *checker) known(field, kind, name string, names []string) bool {
	switch {
	case slices.Contains(names, name):
		return true
	case len(names) == 0:
		c.Add(field, "%q is not known, since there is no %s; add one", name, kind)
	case name == "":
		c.Add(field, "it is missing; name one of %s", strings.Join(names, ", "))
	default:
		fix := document.Suggest(name, names, "choose one of "+strings.Join(names, ", "))
		c.Add(field, "there is no %s named %q; %s", kind, name, fix)
	}
	return false
}

func (c *checker) network(field string, n *Network) {
	if n != nil {
		n.Delay.check(&c.Problems, field+".Delay")
		c.Ratio(field+".Loss", n.Loss, 0, 1)
	}
}

func (c *checker) service(field string, s Service) {
	c.Count(field+".Replicas", s.Replicas, 0, mostProcesses)
	c.Count(field+".Workers", s.Workers, 0, mostHeld)
	c.Count(field+".Pool", s.Pool, 0, mostHeld)
	if s.Queue != nil {
		c.Count(field+".Queue", *s.Queue, 0, mostHeld)
	}
	for i, size := range s.Assumed {
		check.Choice(&c.Problems, fmt.Sprintf("%s.Assumed[%d]", field, i), size, WorkersSize, ReplicasSize, CoresSize, PoolSize)
	}
	if s.Inbound != "" {
		c.known(field+".Inbound", "inbound policy", s.Inbound, slices.Sorted(maps.Keys(c.Inbound)))
	}
	if s.SharedKeys && s.Inbound == "" {
		c.Add(field+".SharedKeys", "keys are kept by a gate; name an inbound policy that has idempotency")
	}
	c.network(field+".Network", s.Network)
	c.Count(field+".Routes", len(s.Routes), 0, mostListed)
	var table route.Table
	for i, r := range s.Handlers() {
		at := handlerField(field, s, i)
		if i < len(s.Routes) {
			if err := table.Add(r.Match); err != nil {
				c.Add(at+".Match", "%v", err)
			}
		}
		r.Work.check(&c.Problems, at+".Work")
		if i == len(s.Routes) || s.Routes[i].CPU != nil {
			r.CPU.check(&c.Problems, at+".CPU")
		}
		if i == len(s.Routes) || s.Routes[i].Errors != nil {
			c.Ratio(at+".Errors", *r.Errors, 0, 1)
		}
		c.steps(at, r)
	}
	c.pools(field, s)
	c.lifecycle(field, s)
	for at, call := range s.AllCalls(field) {
		c.call(at, call)
	}
	c.background(field+".Health", s.Health)
	c.background(field+".Config", s.Config)
	c.background(field+".DNS", s.DNS)
}

// lifecycle checks what a replica runs on, and how it comes and goes.
func (c *checker) lifecycle(field string, s Service) {
	if s.Cores != 0 && !(s.Cores >= fewestCores && s.Cores <= mostCores) {
		c.Add(field+".Cores", "%v is out of range; give from %v to %v", s.Cores, fewestCores, mostCores)
	} else if s.Cores != 0 && !s.UsesCPU() {
		c.Add(field+".Cores", "no request takes CPU time; give some, such as cpu: 2ms")
	}
	if s.Restart != 0 && (s.Restart < shortestFlap || s.Restart > longestRun) {
		c.Add(field+".Restart", "%v is out of range; give from %v to %v", s.Restart, shortestFlap, longestRun)
	}
	if c.Count(field+".CrashAbove", s.CrashAbove, 0, 2*mostHeld) > 0 && s.Restart == 0 {
		c.Add(field+".CrashAbove", "say how long a replica is away after a crash, such as restart: 20s")
	}
	a := s.Autoscale
	if a == nil {
		return
	}
	c.Count(field+".Autoscale.Min", a.Min, 0, mostProcesses)
	c.Count(field+".Autoscale.Max", a.Max, 0, mostProcesses)
	c.Ratio(field+".Autoscale.Target", a.Target, 0, 1)
	c.Problems.Duration(field+".Autoscale.Delay", a.Delay, 0)
	if replicas, _, _ := s.Size(); a.Max >= 0 && a.Max < replicas {
		c.Add(field+".Autoscale.Max", "give the most replicas, and no fewer than the %d that the service starts with", replicas)
	}
}

func handlerField(field string, s Service, i int) string {
	if i == len(s.Routes) {
		return field
	}
	return fmt.Sprintf("%s.Routes[%d]", field, i)
}

func (c *checker) background(field string, u *Background) {
	if u != nil {
		c.known(field+".Service", "service", u.Service, c.ServiceNames())
		_, err := constantwork.PollerConfig{Period: u.Period, Timeout: u.Timeout}.Resolve()
		c.Nest(field, err)
	}
}

func (c *checker) call(field string, call Call) {
	c.known(field+".To", "service", call.To, c.ServiceNames())
	if target, err := c.Target(call); err != nil {
		c.Add(field+".Route", "%v", err)
	} else if call.Keyed && target.Reads() {
		c.Add(field+".Keyed", "a key is ignored on a %s; give a route such as POST /pay", target.Method)
	} else if call.Keyed && call.Verb == Once {
		c.Add(field+".Keyed", "a key lets a call be repeated, and once forbids that; leave one out")
	}
	c.frequency(field, call)
	c.cache(field+".Cache", call.Cache)
	c.async(field, call)
	check.Choice(&c.Problems, field+".Verb", call.Verb, Do, Once, Hedge)
	check.Choice(&c.Problems, field+".Balance", call.Balance, RoundRobin, LeastLoaded)
	switch {
	case call.Outbound == "" && (call.Verb == Hedge || call.Partition != ""):
		c.Add(field, "a hedge or a partition needs a guard; name an outbound policy")
	case call.Outbound == "":
	case c.known(field+".Outbound", "outbound policy", call.Outbound, slices.Sorted(maps.Keys(c.Outbound))) && call.Partition != "":
		c.known(field+".Partition", "partition of "+call.Outbound, call.Partition, slices.Sorted(maps.Keys(c.Outbound[call.Outbound].Bulkhead.Partitions)))
	}
}

// start checks the time at which something begins.
func (c *checker) start(field string, at time.Duration) {
	if end := c.Scenario.Duration; c.Problems.Duration(field, at, 0) >= end && end > 0 {
		c.Add(field, "%v is not before the end of the run at %v; make it earlier, or the duration longer", at, end)
	}
}

func (c *checker) load(field string, l *Load) {
	c.call(field, l.Call())
	c.start(field+".At", l.At)
	c.Problems.Duration(field+".For", l.For, 0)
	c.Problems.Duration(field+".Patience", l.Patience, 0)
	c.Problems.Duration(field+".Every", l.Every, 0)
	c.Count(field+".Instances", l.Instances, 0, mostProcesses)
	c.Count(field+".Keys", l.Keys, 0, mostRequests)
	if l.Key != "" && l.Keys > 1 {
		c.Add(field+".Keys", "with a key, the load is one client; leave out the one or the other")
	}
	c.Count(field+".Burst", l.Burst, 0, MostInProgress)
	c.Count(field+".Users", l.Users, 0, MostInProgress)
	l.Think.check(&c.Problems, field+".Think")
	if l.Speed != 0 && !(l.Speed >= 1e-6 && l.Speed <= 1e6) {
		c.Add(field+".Speed", "%v is out of range; give a factor from 0.000001 to 1000000", l.Speed)
	}
	if len(l.recorded) > 0 && l.Speed >= 0 && l.At < c.Scenario.Duration {
		if first := env.Scale(l.recorded[0], 1/l.ReplaySpeed()); first >= c.End(l.At, l.For)-l.At {
			c.Add(field+".Trace", "its first arrival, at %v, comes after the load has ended; give offsets in seconds from the start, or timestamps", first)
		}
	}
	none := ratelimit.Rate{}
	if count(l.Rate != none, l.Burst != 0, l.Users != 0, l.Trace != "") != 1 {
		c.Add(field, "give it one of rate, burst, users and trace")
		return
	}
	needs := func(set bool, name string, met bool, key string) {
		if set && !met {
			c.Add(field+"."+name, "it only applies to a load with %s; leave it out", key)
		}
	}
	needs(l.RampTo != none, "RampTo", l.Rate != none, "a rate")
	needs(l.Even, "Even", l.Rate != none, "a rate")
	needs(l.Every != 0, "Every", l.Burst != 0, "a burst")
	needs(l.Think != Time{}, "Think", l.Users != 0, "users")
	needs(l.Speed != 0, "Speed", l.Trace != "", "a trace")
}

func (c *checker) fault(field string, f *Fault) {
	c.start(field+".At", f.At)
	c.Problems.Duration(field+".For", f.For, 0)
	if f.Flap != 0 && f.Flap < shortestFlap {
		c.Add(field+".Flap", "%v is too short; give at least %v", f.Flap, shortestFlap)
	}
	if f.Store {
		c.storeFault(field, f)
	} else if c.known(field+".Service", "service", f.Service, c.ServiceNames()) {
		if replicas := c.Services[f.Service].MostReplicas(); f.Replica < 0 || f.Replica > replicas {
			c.Add(field+".Replica", "%s has no replica %d; give from 1 to %d, or leave it out for all", f.Service, f.Replica, replicas)
		}
	}
	if f.Slow != 0 && !(f.Slow >= 1 && f.Slow <= 1e6) {
		c.Add(field+".Slow", "%v is out of range; give how many times longer work takes, from 1 to 1000000", f.Slow)
	}
	c.Ratio(field+".Errors", f.Errors, 0, 1)
	c.Ratio(field+".LostCapacity", f.LostCapacity, 0, 1)
	c.Ratio(field+".LostReplies", f.LostReplies, 0, 1)
	if f.effects() == 0 {
		c.Add(field, "it does nothing; give slow, errors, down, hung, lost_capacity, lost_replies or cold")
	}
}

func (c *checker) expectation(field string, e *Expectation) {
	c.start(field+".From", e.From)
	if e.To != 0 && e.To <= e.From {
		c.Add(field+".To", "%v is not after the start of the span at %v", e.To, e.From)
	}
	if e.Client != "" {
		var names []string
		for _, l := range c.Load {
			names = append(names, l.Label())
		}
		slices.Sort(names)
		c.known(field+".Client", "load", e.Client, slices.Compact(names))
	}
	if e.Service != "" {
		c.known(field+".Service", "service", e.Service, c.ServiceNames())
	}
	if len(e.Figures()) == 0 {
		c.Add(field, "it expects nothing; give success, succeeded, degraded, p99, amplification, wasted, duplicated, peak, backlog, age or recover")
	}
	for _, f := range e.Figures() {
		if _, _, err := f.Range(); err != nil {
			c.Add(field+"."+f.Field, "%v", err)
		}
	}
}

// cycles reports each call that leads back to its own service.
func (c *checker) cycles() {
	cleared := make(map[string]bool)
	var visit func(path []string)
	visit = func(path []string) {
		name := path[len(path)-1]
		if cleared[name] {
			return
		}
		for field, call := range c.Services[name].AllCalls("Services[" + name + "]") {
			if i := slices.Index(path, call.To); i >= 0 {
				c.Add(field+".To", "the calls go round in a cycle, %s > %s; remove one of them", strings.Join(path[i:], " > "), call.To)
			} else {
				visit(append(path, call.To))
			}
		}
		cleared[name] = true
	}
	for _, name := range c.ServiceNames() {
		visit([]string{name})
	}
}
