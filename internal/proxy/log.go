package proxy

import (
	"context"
	"log/slog"
	"strings"
	"sync"
	"time"

	"github.com/seawall-go/seawall"
	"github.com/seawall-go/seawall/retry"
)

const (
	tickPeriod = 500 * time.Millisecond
	// After a line about an upstream's state, or about single requests, the next
	// of its kind waits this long.
	quietAfterState   = 2 * time.Second
	quietAfterSummary = 10 * time.Second
)

func every(ctx context.Context, period time.Duration, f func(now time.Time)) {
	for ticks := time.Tick(period); ; {
		select {
		case now := <-ticks:
			f(now)
		case <-ctx.Done():
			return
		}
	}
}

// logStates writes the events of a health checker or a resolver.
func logStates(logger *slog.Logger, what string) seawall.Observer {
	return func(_ context.Context, e seawall.Event) {
		if e.Err != nil {
			logger.Warn(what+" changed", "upstream", e.Route, "state", e.State, "error", e.Err)
		} else {
			logger.Info(what+" changed", "upstream", e.Route, "state", e.State)
		}
	}
}

// actions are the ways in which a policy steps in, counted in the order of actionNames.
type actions [len(actionNames)]int64

var actionNames = [...]string{"refused_open", "refused_rate_limited", "refused_full", "refused_overloaded", "delayed", "timed_out", "retried", "over_budget"}

func actionsOf(c seawall.Counts, r retry.Stats) actions {
	return actions{c.Refused.Open, c.Refused.RateLimited, c.Refused.Full, c.Refused.Overloaded, c.Delayed, c.TimedOut, r.Retried, r.OverBudget}
}

// A summary is what was last said of one policy.
type summary struct {
	actions actions
	at      time.Time
}

// summarise says what the listeners' policies have done, in one line for any number
// of requests, until ctx ends. It is how a dry run shows its findings.
func (p *Proxy) summarise(ctx context.Context) {
	type subject struct {
		policy any  // a gate or guard
		parts  bool // those of its routes and limits that are dry runs
	}
	said := map[subject]summary{}
	round := func(now time.Time) {
		inUse := make(map[subject]summary, len(said))
		tell := func(policy subject, section, name string, dryRun bool, d actions) {
			if last := said[policy]; d != last.actions && now.Sub(last.at) >= quietAfterSummary {
				p.logActions(section, name, dryRun, last.actions, d)
				said[policy] = summary{d, now}
			}
			inUse[policy] = said[policy]
		}
		for _, l := range p.current() {
			gate := l.gate.Load()
			in := gate.Stats()
			tell(subject{gate, false}, "inbound", in.Name, in.DryRun, actionsOf(in.Counts, retry.Stats{}))
			tell(subject{gate, true}, "inbound", in.Name, true, actionsOf(in.DryRuns, retry.Stats{}))
			for _, b := range l.backends() {
				guard := b.guard.Load()
				out := guard.Stats()
				tell(subject{guard, false}, "outbound", out.Name, out.DryRun, actionsOf(out.Counts, out.Retry))
				tell(subject{guard, true}, "outbound", out.Name, true, actionsOf(out.DryRuns, retry.Stats{}))
			}
		}
		said = inUse
	}
	every(ctx, tickPeriod, round)
	round(time.Now().Add(quietAfterSummary))
}

func (p *Proxy) logActions(section, name string, dryRun bool, before, now actions) {
	attrs := []any{section, name}
	for i, action := range actionNames {
		if n := now[i] - before[i]; n > 0 {
			attrs = append(attrs, action, n)
		}
	}
	if dryRun {
		p.logger.Warn("dry run: would have stepped in", attrs...)
	} else {
		p.logger.Warn("stepped in", attrs...)
	}
}

// serverErrors logs a sample of what the servers report, since any client can cause a line.
type serverErrors struct {
	logger *slog.Logger

	mu      sync.Mutex
	at      time.Time
	skipped int
}

func (c *serverErrors) Write(line []byte) (int, error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if time.Since(c.at) < quietAfterSummary {
		c.skipped++
		return len(line), nil
	}
	c.logger.Warn("connection failed", "error", strings.TrimSpace(string(line)), "others_since_last", c.skipped)
	c.at, c.skipped = time.Now(), 0
	return len(line), nil
}
