// Package proxy puts a gate and a guard in front of any HTTP service.
//
// A [Proxy] has a listener for each entry of a policy's proxy list, and a listener has a
// backend for each service behind it. A backend's pool of upstreams lasts as long as it
// does. Its site, which is the way of its requests, is built afresh by each reload.
package proxy

import (
	"cmp"
	"context"
	"fmt"
	"log/slog"
	"net/http"
	"sync"
	"sync/atomic"

	"github.com/seawall-go/seawall"
	"github.com/seawall-go/seawall/internal/call/observe"
	"github.com/seawall-go/seawall/internal/config/policyfile"
	"github.com/seawall-go/seawall/internal/hidden"
	"github.com/seawall-go/seawall/internal/proxy/telemetry"
	"github.com/seawall-go/seawall/policy"
)

// A Proxy serves the listeners of one policy.
type Proxy struct {
	logger    *slog.Logger
	backends  Backends
	set       *policy.Set  // nil unless the policy is a file
	admin     *server      // nil unless it is named
	metrics   http.Handler // of admin
	outputs   telemetry.Outputs
	shutdown  atomic.Pointer[policyfile.Shutdown]
	ready     atomic.Bool
	observers observe.List // of its [ownPolicies]

	// Only Run and its reloads use these.
	descriptors *descriptors
	run         *run // nil before Run

	mu        sync.Mutex
	listeners []*listener // replaced, never changed
}

// Backends are the functions of package backends, which a program that only embeds a listener need not link.
type Backends struct {
	Stores  func(*slog.Logger) []policy.Option
	Metrics func(policies []observable, figures func() telemetry.Figures) (http.Handler, telemetry.Meter, error)
	// Tracer may be nil, and may return nil.
	Tracer func(*slog.Logger) telemetry.Tracer
	// Lookup finds the addresses of upstreams. Nil means as the system does.
	Lookup lookupFunc
}

type observable = interface{ Observe(seawall.Observer) }

// Load binds the addresses of the policy file at path, which Run then follows.
func Load(path string, logger *slog.Logger, backends Backends) (_ *Proxy, err error) {
	p := &Proxy{logger: logger, backends: backends}
	var first policyfile.File
	set, err := policy.Load(path, append(backends.Stores(logger), hidden.Option[policy.Option](func(o *policyfile.Options) {
		o.Hook = func(next policyfile.File) (func(), error) {
			if p.set == nil { // Nothing is bound until the store is open.
				return func() { first = next }, nil
			}
			return p.prepare(next)
		}
	}))...)
	if err != nil {
		return nil, err
	}
	defer func() {
		if err != nil {
			set.Close()
		}
	}()
	if len(first.Proxy) == 0 {
		return nil, fmt.Errorf("%s %w", path, errNoListeners)
	}
	p.set = set
	set.Observe(p.logState)
	return p, p.bind(first)
}

// New binds the addresses of a policy that never changes.
func New(file policyfile.File, logger *slog.Logger, backends Backends) (*Proxy, error) {
	file, err := file.Resolve()
	if err != nil {
		return nil, err
	}
	p := &Proxy{logger: logger, backends: backends}
	return p, p.bind(file)
}

func (p *Proxy) bind(file policyfile.File) (err error) {
	defer func() {
		if err != nil {
			for _, s := range p.servers() {
				s.close()
			}
		}
	}()
	p.outputs.Log = new(telemetry.AccessLog)
	if p.backends.Tracer != nil {
		p.outputs.Tracer = p.backends.Tracer(p.logger)
	}
	p.descriptors = shareDescriptors(descriptorLimit(), len(file.Proxy))
	if file.Admin.Listen != "" {
		if p.admin, err = listen(adminListener(file.Admin), p.descriptors.admin, p.logger); err != nil {
			return err
		}
		if p.metrics, p.outputs.Meter, err = p.watch(); err != nil {
			return err
		}
	}
	commit, err := p.prepare(file)
	if err == nil {
		commit()
	}
	return err
}

func (p *Proxy) servers() (all []*server) {
	for _, l := range p.current() {
		all = append(all, l.server)
	}
	if p.admin != nil {
		all = append(all, p.admin)
	}
	return all
}

// Run serves until ctx ends or a listener breaks. It then fails readiness, serves
// on for the policy's delay, and gives the requests under way its time to drain.
// If results then still wait for the store, the error matches idempotency.ErrUnrecorded.
func (p *Proxy) Run(ctx context.Context) error {
	if p.set != nil {
		defer p.set.Close()
	}
	defer p.outputs.Close()
	background, stop := context.WithCancel(context.WithoutCancel(ctx))
	p.run = &run{ctx: background, broken: make(chan error, 1)}
	defer p.run.all.Wait()
	defer stop()
	defer func() {
		for _, s := range p.servers() {
			s.close()
		}
	}()
	p.ready.Store(true)
	p.launch()
	if p.admin != nil {
		p.run.serve(p.admin)
		p.logger.Info("admin listening", "address", p.admin.address())
	}
	p.run.all.Go(func() { p.summarise(background) })
	serving, stopReloads := context.WithCancel(ctx)
	var reloads sync.WaitGroup
	if p.set != nil {
		reloads.Go(func() { _ = p.set.Run(serving) }) // It fails only with the error of its context.
	}

	var err error
	select {
	case <-ctx.Done():
	case err = <-p.run.broken:
	}
	stopReloads() // so that no listener opens behind the shutdown
	reloads.Wait()
	return cmp.Or(err, p.stop())
}

func (p *Proxy) logState(ctx context.Context, e seawall.Event) {
	switch {
	case e.Kind != seawall.StateChanged:
	case e.Pattern != "constantwork":
		seawall.Log(p.logger)(ctx, e)
	case e.Err != nil:
		p.logger.Warn("reload failed: keeping the last good policy", "file", e.Policy, "state", e.State, "error", e.Err)
	default:
		p.logger.Info("reloaded", "file", e.Policy, "state", e.State)
	}
}

func (p *Proxy) logWarnings() {
	if p.set == nil {
		return
	}
	for _, w := range p.set.Warnings() {
		p.logger.Warn("harmful setting", "warning", w.String())
	}
}
