// Package policyfile is the format of the policy file: its types, their defaults,
// and what is wrong or harmful in one. It builds nothing.
package policyfile

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"unicode"

	"github.com/seawall-go/seawall/fallback"
	"github.com/seawall-go/seawall/inbound"
	"github.com/seawall-go/seawall/internal/check"
	"github.com/seawall-go/seawall/internal/config/document"
	"github.com/seawall-go/seawall/outbound"
	"github.com/seawall-go/seawall/ratelimit"
)

const (
	version       = 1
	mostNames     = 100_000 // in a section
	mostListeners = 1000
)

// A File is a policy file. As [Parse] returns it, what the file leaves unset is zero.
type File struct {
	// Version is the version of the format. Zero means 1, the only one.
	Version int
	// Store is where shared state is kept: memory, file:PATH, or a postgres://, valkey://,
	// valkeys://, redis:// or rediss:// URL. ${NAME} is taken from the environment. Empty means memory.
	Store Store
	// DryRun makes every gate and guard a dry run, whatever its own dry_run says.
	DryRun bool
	// Inbound holds the gates, which stand before a service's handlers, by name.
	Inbound map[string]inbound.Config
	// Outbound holds the guards, one for each dependency, by name.
	Outbound map[string]outbound.Config
	// Fallbacks holds the settings of a Go program's fallbacks and pages, by name.
	Fallbacks map[string]fallback.Config
	// Caches holds the settings of a Go program's caches, by name.
	Caches map[string]fallback.CacheConfig

	// Proxy lists the listeners of seawall proxy.
	Proxy []Listener
	// Admin is the proxy's listener for probes and operators. It is off unless named.
	Admin Admin
	// AccessLog makes the proxy write a line for each request. It is off unless named.
	AccessLog AccessLog
	// Shutdown says how the proxy stops.
	Shutdown Shutdown

	// Accept lists the warnings that are meant, as NAME for every policy or NAME@POLICY for one.
	Accept []string

	reading *document.Reading // nil unless it was parsed
}

// Parse reads and checks a policy file in YAML or JSON. The name is for messages.
// It reads no other file and no secret. Its error is [document.Problems].
func Parse(name string, data []byte) (*File, error) {
	written, _, err := Read(name, data)
	return written, err
}

// Read is [Parse], and also returns the file resolved.
func Read(name string, data []byte) (written *File, resolved File, err error) {
	root, err := document.Parse(name, data)
	if err != nil {
		return nil, File{}, err
	}
	f := new(File)
	f.reading = root.Decode(f)
	if f.Version > version { // Whatever else looks wrong may be right in that version.
		text := fmt.Sprintf("this release reads version %d, not %d; upgrade Seawall, or write version: %[1]d", version, f.Version)
		return nil, File{}, document.Problems{f.reading.Problem("Version", text)}
	}
	resolved, err = f.Resolve()
	f.reading.Check(resolved, err)
	if err := f.reading.Err(); err != nil {
		return nil, File{}, err
	}
	return f, resolved, nil
}

// Locate returns problems that were found in f later, each at its line.
func (f *File) Locate(problems check.Problems) error {
	found := make(document.Problems, len(problems))
	for i, p := range problems {
		found[i] = f.reading.Problem(p.Field, p.Text)
	}
	return found
}

// Resolve returns a copy of f with its defaults filled in and each config named,
// and an error that lists every wrong field.
func (f File) Resolve() (File, error) {
	var p check.Problems
	var err error
	f = f.SpreadDryRun()
	f.Version = p.Count("Version", f.Version, version, version)
	if f.Store, err = f.Store.resolve(); err != nil {
		p.Add("Store", "%v", err)
	}

	f.Inbound = resolveNamed(&p, "Inbound", f.Inbound, func(name string, c inbound.Config) (inbound.Config, error) {
		c.Name = name
		return c.Resolve()
	})
	CheckZeros(&p, f.reading, f.Inbound, f.Outbound)
	behind := f.gatesBefore(ProxyRules)
	f.Outbound = resolveNamed(&p, "Outbound", f.Outbound, func(name string, c outbound.Config) (outbound.Config, error) {
		if c.Name = name; len(behind[name]) > 0 {
			c = withGateTimeouts(c, behind[name]...)
		}
		return c.Resolve()
	})
	f.Fallbacks = resolveNamed(&p, "Fallbacks", f.Fallbacks, func(name string, c fallback.Config) (fallback.Config, error) {
		c.Name = name
		return c.Resolve()
	})
	f.Caches = resolveNamed(&p, "Caches", f.Caches, func(name string, c fallback.CacheConfig) (fallback.CacheConfig, error) {
		c.Name = name
		return c.Resolve()
	})

	if len(f.Proxy) > mostListeners {
		p.Add("Proxy", "%d listeners are too many; the most is %d", len(f.Proxy), mostListeners)
		f.Proxy = nil
	}
	f.Proxy = slices.Clone(f.Proxy)
	for i, l := range f.Proxy {
		field := fmt.Sprintf("Proxy[%d]", i)
		f.Proxy[i], err = l.Resolve()
		p.Nest(field, err)
		checkReference(&p, field+".Inbound", "inbound", l.Inbound, f.Inbound)
		checkReference(&p, field+".Outbound", "outbound", l.Outbound, f.Outbound)
		for j, b := range f.Proxy[i].Backends {
			checkReference(&p, fmt.Sprintf("%s.Backends[%d].Outbound", field, j), "outbound", b.Outbound, f.Outbound)
		}
	}
	f.Admin, err = f.Admin.Resolve()
	p.Nest("Admin", err)
	checkAddressesDiffer(&p, f.Proxy, f.Admin)
	f.AccessLog, err = f.AccessLog.Resolve()
	p.Nest("AccessLog", err)
	f.Shutdown, err = f.Shutdown.Resolve()
	p.Nest("Shutdown", err)
	checkAccepted(&p, f.Accept)
	return f, p.Err()
}

// CheckZeros objects to zeros that would not mean what they say, and that no default
// gives away. [document.Reading.Check] finds the rest.
func CheckZeros(p *check.Problems, reading *document.Reading, gates map[string]inbound.Config, guards map[string]outbound.Config) {
	refuse := func(field, meaning string) { reading.RefuseZero(p, field, meaning) }
	limit := func(field string, c ratelimit.Config) {
		if c.Algorithm == ratelimit.LeakyBucket {
			refuse(field+".MaxWait", "any wait that the queue has room for")
		}
	}
	for _, name := range slices.Sorted(maps.Keys(gates)) {
		gate, field := gates[name], "Inbound["+name+"]"
		refuse(field+".Shed.Limit", "a limit that the shedder finds")
		refuse(field+".Shed.MaxWait", "a wait that follows the work")
		for at, c := range RateLimits(gate) {
			limit(field+"."+at, c)
		}
		for i := range gate.Routes {
			refuse(fmt.Sprintf("%s.Routes[%d].Timeout", field, i), "the gate's timeout")
		}
	}
	for _, name := range slices.Sorted(maps.Keys(guards)) {
		field := "Outbound[" + name + "]"
		refuse(field+".Retry.Budget.Floor", "the default of 10 while the dependency works")
		guard, _ := guards[name].Resolve() // Beside another setting, the zeros below become defaults.
		if guard.Bulkhead.Limit == 0 {
			refuse(field+".Bulkhead.Limit", "the default of a limit that the bulkhead finds")
			refuse(field+".Bulkhead.Queue", "the default bulkhead")
		}
		if guard.Breaker.Cooldown == 0 {
			for _, setting := range []string{"FailureRatio", "MinCalls", "Window", "Consecutive", "SlowRatio", "Cooldown", "Probes"} {
				refuse(field+".Breaker."+setting, "the default breaker")
			}
		}
		limit(field+".RateLimit", guards[name].RateLimit)
		if quota := guards[name].Quota; quota != nil {
			refuse(field+".Quota.MaxWait", "any wait that the call's timeouts allow")
			for _, name := range slices.Sorted(maps.Keys(quota.Limits)) {
				refuse(field+".Quota.Limits["+name+"].Burst", "5% of the rate's count")
			}
		}
	}
}

func resolveNamed[C any](p *check.Problems, section string, configs map[string]C, resolve func(string, C) (C, error)) map[string]C {
	if len(configs) > mostNames {
		p.Add(section, "%d names are too many; the most is %d", len(configs), mostNames)
		return configs
	}
	configs = maps.Clone(configs)
	for _, name := range slices.Sorted(maps.Keys(configs)) {
		field := section + "[" + name + "]"
		if name == "" || strings.ContainsFunc(name, func(r rune) bool { return r == ' ' || !unicode.IsPrint(r) }) || strings.Contains(name, ":{") {
			p.Add(field, "a name cannot be empty or hold spaces; write one such as user-db, and then a colon and a space")
		}
		var err error
		configs[name], err = resolve(name, configs[name])
		p.Nest(field, err)
	}
	return configs
}

func checkReference[C any](p *check.Problems, field, section, name string, configs map[string]C) {
	if _, ok := configs[name]; !ok && name != "" {
		p.Add(field, "%s", UnknownName(section, name, configs))
	}
}

// UnknownName says that a section has no such name, and what to do.
func UnknownName[C any](section, name string, configs map[string]C) string {
	const mostCompared = 200 // Many wrong names among many must not take quadratic time.
	var names []string
	if len(configs) <= mostCompared {
		names = slices.Sorted(maps.Keys(configs))
	}
	return fmt.Sprintf("%s has no %q; %s", section, name, document.Suggest(name, names, "add it there"))
}
