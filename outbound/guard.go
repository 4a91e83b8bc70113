// Package outbound guards the calls to one dependency.
//
// Timeouts, retries, a rate limit, a bulkhead and a breaker each do harm in the
// wrong order: a breaker outside the retries hears of one failure in three, and
// a bulkhead outside them holds its slot through every backoff. A Guard runs
// them in one order:
//
//	total timeout > retry or hedge > ( rate limit > quota > bulkhead > breaker > attempt timeout > call )
//
// The verb says what a call tolerates: [Guard.Do], [Get] and [Open] may repeat it,
// [Guard.Once] only if it never began, and [Hedge] may run it several times at once.
package outbound

import (
	"cmp"
	"context"
	"errors"
	"maps"
	"sync"
	"sync/atomic"

	"github.com/seawall-go/seawall"
	"github.com/seawall-go/seawall/breaker"
	"github.com/seawall-go/seawall/bulkhead"
	"github.com/seawall-go/seawall/internal/call/deadline"
	"github.com/seawall-go/seawall/internal/call/fault"
	"github.com/seawall-go/seawall/internal/call/job"
	"github.com/seawall-go/seawall/internal/call/observe"
	"github.com/seawall-go/seawall/internal/call/quota"
	"github.com/seawall-go/seawall/internal/call/sizing"
	"github.com/seawall-go/seawall/internal/check"
	"github.com/seawall-go/seawall/internal/container/lru"
	"github.com/seawall-go/seawall/internal/container/quantile"
	"github.com/seawall-go/seawall/internal/env"
	"github.com/seawall-go/seawall/internal/hidden"
	"github.com/seawall-go/seawall/ratelimit"
	"github.com/seawall-go/seawall/retry"
	"github.com/seawall-go/seawall/store"
	"github.com/seawall-go/seawall/timeout"
)

// A Guard protects a program from one dependency, and the dependency from the
// program. It is safe for concurrent use, owns no goroutine and needs no Close.
type Guard struct {
	forAdapters
	env      *env.Env
	settings atomic.Pointer[settings]
	hooks    *hooks // shared with the guards of its hosts
	host     string // empty unless it is one of those

	timeout  *timeout.Limits
	retry    *retry.Retrier
	limiter  *ratelimit.Limiter
	bulkhead *bulkhead.Bulkhead
	sizer    *sizing.Sizer
	streams  *bulkhead.Bulkhead
	breaker  *breaker.Breaker

	tally     observe.Tally
	dryRuns   observe.Tally // of its rate limit alone
	sent      atomic.Int64
	overflow  atomic.Int64   // streams that found no place, and so hold a slot of the bulkhead
	latencies quantile.Cache // of successful attempts

	journal  observe.Journal
	failures failureSample
	gameDay  gameDay

	mu     sync.Mutex // orders updates
	hosts  lru.Map[string, *Guard]
	forced breaker.State
	store  store.Store
	quota  *quota.Quota // made when it is first needed, and kept

	dependency job.Dependency
}

// settings never change once they are in force.
type settings struct {
	Config   // resolved
	limits   deadline.Settings
	quota    *quota.Quota // nil if it is off
	sizes    bool         // the sizer limits the bulkhead
	cuts     bool         // the sizer may end attempts early
	timesAll bool         // something needs the time of every attempt, and not a sample
	waits    bool         // an attempt may have to wait for its permits
}

type hooks struct {
	observers observe.List
	classify  atomic.Pointer[func(error) error]
	faults    fault.Set
}

// New returns a guard, or an error that lists every wrong field.
func New(config Config) (*Guard, error) {
	resolved, err := config.Resolve()
	if err != nil {
		return nil, err
	}
	return newGuard(env.From(&config).Shared(), resolved)
}

func newGuard(e *env.Env, c Config) (*Guard, error) {
	g := &Guard{env: e, hooks: new(hooks)}
	hidden.Of(g).guard = g
	g.publish(c)
	g.sizer = sizing.New(e, g.resized)
	slots, streams, breaking := c.bulkhead(), bulkhead.Config{Limit: c.MaxStreams}, c.breaker()
	for _, part := range []env.Holder{&c.Timeout, &c.Retry, &c.RateLimit, &slots, &streams, &breaking} {
		env.Attach(part, e)
	}
	var errs [6]error
	g.timeout, errs[0] = timeout.New(c.Timeout)
	g.retry, errs[1] = retry.New(c.Retry)
	g.limiter, errs[2] = ratelimit.New(c.RateLimit)
	g.bulkhead, errs[3] = bulkhead.New(slots)
	g.streams, errs[4] = bulkhead.New(streams)
	g.breaker, errs[5] = breaker.New(breaking)
	if err := errors.Join(errs[:]...); err != nil {
		return nil, err
	}
	g.chooseKinds(&c)
	g.retry.Observe(g.emit)
	g.breaker.Observe(g.emit)
	return g, nil
}

// chooseKinds tells the patterns which of them were given no setting, and so tune themselves.
func (g *Guard) chooseKinds(c *Config) {
	hidden.Of(g.breaker).Trickle(c.trickles())
	hidden.Of(g.retry).Store(c.wary())
	if !c.cuts() {
		g.sizer.Stop()
	}
}

// Update changes the settings and keeps the state: an open breaker stays open,
// tokens and permits stay counted, and the observers and classifier stay. Calls
// under way keep their total timeout. A wrong config changes nothing.
func (g *Guard) Update(config Config) error {
	c, err := config.Resolve()
	if err := check.KeepName(&c.Name, g.settings.Load().Name, err); err != nil {
		return err
	}
	g.mu.Lock()
	defer g.mu.Unlock()
	g.publish(c)
	g.chooseKinds(&c)
	errs := []error{
		g.timeout.Update(c.Timeout),
		g.retry.Update(c.Retry),
		g.limiter.Update(c.RateLimit),
		g.bulkhead.Update(c.bulkhead()),
		g.streams.Update(bulkhead.Config{Limit: c.MaxStreams}),
		g.breaker.Update(c.breaker()),
	}
	for host, guard := range g.hosts.All() {
		errs = append(errs, guard.Update(c.forHost(host)))
	}
	return errors.Join(errs...)
}

func (g *Guard) publish(c Config) {
	g.settings.Store(&settings{
		Config:   c,
		limits:   deadline.Settings{Policy: c.Name, Connect: c.Timeout.Connect, Read: c.Timeout.Read, Idle: c.Timeout.Idle, DryRun: c.DryRun, Sent: &g.sent},
		quota:    g.updateQuota(&c),
		sizes:    c.sizesItself() && !c.Bulkhead.Off,
		cuts:     c.cuts(),
		timesAll: c.DryRun || c.Timeout.Adaptive || c.Breaker.Slow > 0,
		waits:    c.Bulkhead.MaxWait > 0 || c.RateLimit.MaxWait > 0 || c.RateLimit.Algorithm == ratelimit.LeakyBucket || g.store != nil || c.Quota.on(),
	})
}

// Config returns the settings in force, as [Config.Resolve] gives them. It is for
// reading: in an edited copy, those defaults would no longer follow the edit.
func (g *Guard) Config() Config {
	c := g.settings.Load().Config
	c.Bulkhead.Partitions, c.Quota = maps.Clone(c.Bulkhead.Partitions), c.Quota.clone()
	return c
}

// Observe adds an observer of the guard's events, such as [seawall.Log].
func (g *Guard) Observe(o seawall.Observer) { g.hooks.observers.Add(o) }

// Classify sets the guard's one classifier, or removes it if that is nil. It is
// given each attempt's error, and may return it marked, as with
// [seawall.Permanent], to change how the guard treats it. The caller gets the
// attempt's error, which keeps a Permanent mark, so match it with [errors.Is].
func (g *Guard) Classify(classify func(error) error) { g.hooks.classify.Store(&classify) }

// Force holds the breaker [breaker.Open] or [breaker.Closed], until it is called
// with the empty state. It does the same for the guards of its hosts.
func (g *Guard) Force(state breaker.State) error {
	if err := g.breaker.Force(state); err != nil {
		return err
	}
	g.mu.Lock()
	g.forced = state
	g.mu.Unlock()
	for _, host := range g.Hosts() {
		_ = host.Force(state) // g has taken it.
	}
	return nil
}

func (g *Guard) emit(ctx context.Context, e seawall.Event) {
	s := g.settings.Load()
	e.Policy, e.DryRun = s.Name, (e.DryRun || s.DryRun) && e.Kind != seawall.Finished
	e.Host, e.Pattern = g.host, cmp.Or(e.Pattern, "outbound")
	if e.DryRun && !s.DryRun {
		g.dryRuns.Count(&e)
	} else if g.tally.Count(&e); e.Kind == seawall.StateChanged {
		g.noteChange(&e)
	}
	g.hooks.observers.Emit(ctx, e)
}
