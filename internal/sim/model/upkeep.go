package model

import (
	"context"
	"errors"
	"io"
	"net/http"
	"net/netip"
	"sync/atomic"
	"time"

	"github.com/seawall-go/seawall/constantwork"
	"github.com/seawall-go/seawall/internal/env"
	"github.com/seawall-go/seawall/internal/sim/scenario"
)

// upkeep is a replica's background work. The constant kind is package
// constantwork; the reactive kind is what programs do without it.
type upkeep struct {
	checked   *service
	checker   *constantwork.Checker
	lookUp    func(ctx context.Context, host string) error // nil without DNS
	reactions []func()                                     // to a failed call
}

func (u *upkeep) react() {
	for _, reaction := range u.reactions {
		reaction()
	}
}

func (u *upkeep) shuns(r *Replica) bool { return r.service == u.checked && !u.checker.Healthy(r.id) }

func (r *Replica) addUpkeep() error {
	s := r.service
	return errors.Join(
		r.keep(s.Health, "/healthz", r.checkHealth),
		r.keep(s.Config, "/config", r.pollConfig),
		r.keep(s.DNS, "/lookup", r.resolveNames),
	)
}

// An errand is one kind of upkeep.
type errand struct {
	*scenario.Upkeep
	link *Link
	key  string
}

// ask asks one replica, or any if that is nil.
func (e errand) ask(ctx context.Context, only *Replica) error {
	_, err := e.link.call(ctx, Origin{Key: e.key, only: only})
	return err
}

// askAside asks without waiting for the answer.
func (e errand) askAside(only *Replica, timeout time.Duration) {
	sys := e.link.from.sys
	sys.Env.Go(func() {
		ctx := sys.Env.WithDeadline(sys.Life, sys.Env.Now().Add(timeout))
		defer ctx.Cancel()
		_ = e.ask(ctx, only) // Only the load that it makes is modelled.
	})
}

// keep sets up one kind of upkeep. Build returns its loop, or nil if it has none.
func (r *Replica) keep(spec *scenario.Upkeep, path string, build func(errand) (func(context.Context) error, error)) error {
	if spec == nil {
		return nil
	}
	link, err := r.newLink(scenario.Call{To: spec.Service, Route: path})
	if err != nil {
		return err
	}
	link.background = true
	loop, err := build(errand{spec, link, r.id})
	if loop != nil {
		r.sys.jobs = append(r.sys.jobs, func() { _ = loop(r.sys.Life) })
	}
	return err
}

func (r *Replica) checkHealth(e errand) (func(context.Context) error, error) {
	config := constantwork.CheckerConfig{Period: e.Period, Timeout: e.Timeout}
	byID := map[string]*Replica{}
	for _, target := range e.link.to.replicas {
		config.Targets, byID[target.id] = append(config.Targets, target.id), target
	}
	env.Attach(&config, r.sys.Env)
	config, err := config.Resolve()
	if err != nil {
		return nil, err
	}
	if e.Reactive {
		r.upkeep.reactions = append(r.upkeep.reactions, func() {
			for _, target := range e.link.to.replicas {
				e.askAside(target, config.Timeout)
			}
		})
	}
	r.upkeep.checked = e.link.to
	r.upkeep.checker, err = constantwork.NewChecker(config, func(ctx context.Context, id string) error { return e.ask(ctx, byID[id]) })
	return r.upkeep.checker.Run, err
}

func (r *Replica) pollConfig(e errand) (func(context.Context) error, error) {
	config := constantwork.PollerConfig{Period: e.Period, Timeout: e.Timeout}
	env.Attach(&config, r.sys.Env)
	config, err := config.Resolve()
	if err != nil {
		return nil, err
	}
	if e.Reactive {
		r.upkeep.reactions = append(r.upkeep.reactions, func() { e.askAside(nil, config.Timeout) })
	}
	fetch := func(ctx context.Context) (io.ReadCloser, error) { return http.NoBody, e.ask(ctx, nil) }
	poller, err := constantwork.NewPoller(config, fetch, func([]byte) error { return nil })
	return poller.Run, err
}

func (r *Replica) resolveNames(e errand) (func(context.Context) error, error) {
	config := constantwork.ResolverConfig{Period: e.Period, Timeout: e.Timeout}
	env.Attach(&config, r.sys.Env)
	config, err := config.Resolve()
	if err != nil {
		return nil, err
	}
	if e.Reactive {
		r.resolveOnDemand(e, config)
		return nil, nil
	}
	resolver, err := constantwork.NewResolver(config, func(ctx context.Context, _ string) ([]netip.Addr, error) {
		return []netip.Addr{netip.IPv6Loopback()}, e.ask(ctx, nil)
	})
	r.upkeep.lookUp = func(ctx context.Context, host string) error {
		_, err := resolver.Lookup(ctx, host)
		return e.blame(err)
	}
	return resolver.Run, err
}

// resolveOnDemand is a cache that forgets after a period or a failed call. Every
// call that finds it empty does a lookup of its own.
func (r *Replica) resolveOnDemand(e errand, config constantwork.ResolverConfig) {
	clock := r.sys.Env
	var expires atomic.Int64
	r.upkeep.reactions = append(r.upkeep.reactions, func() { expires.Store(0) })
	r.upkeep.lookUp = func(caller context.Context, _ string) error {
		if clock.Now() < env.Instant(expires.Load()) {
			return nil
		}
		ctx := clock.WithDeadline(caller, clock.Now().Add(config.Timeout))
		defer ctx.Cancel()
		err := e.ask(ctx, nil)
		if err == nil {
			expires.Store(int64(clock.Now().Add(config.Period)))
		}
		return e.blame(err)
	}
}

// blame makes a failed lookup the failure of the service that was asked.
func (e errand) blame(err error) error {
	if err == nil {
		return nil
	}
	return &Failure{Reason: Explain(err, e.Service).Reason}
}
