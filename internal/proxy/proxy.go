// Package proxy puts a gate and a guard in front of any HTTP service.
//
// A [Proxy] has a listener for each entry of a policy's proxy list. A listener's
// pool of upstreams and its last good responses last as long as it does. Its site,
// which is the way of its requests, is built afresh by each reload.
package proxy

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"net"
	"net/http"
	"sync"
	"sync/atomic"

	"github.com/seawall-go/seawall"
	"github.com/seawall-go/seawall/internal/config/policyfile"
	"github.com/seawall-go/seawall/internal/hidden"
	"github.com/seawall-go/seawall/internal/proxy/telemetry"
	"github.com/seawall-go/seawall/policy"
)

// A Proxy serves the listeners of one policy.
type Proxy struct {
	logger    *slog.Logger
	backends  Backends
	set       *policy.Set // nil unless the policy is a file
	listeners []*listener
	admin     *server      // nil unless it is named
	metrics   http.Handler // of admin
	outputs   telemetry.Outputs
	shutdown  atomic.Pointer[policyfile.Shutdown]
	ready     atomic.Bool
}

// Backends are the functions of package backends, which a program that only embeds a listener need not link.
type Backends struct {
	Stores  func(*slog.Logger) []policy.Option
	Metrics func(policies []observable, figures func() telemetry.Figures) (http.Handler, telemetry.Meter, error)
	// Tracer may be nil, and may return nil.
	Tracer func(*slog.Logger) telemetry.Tracer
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
		return nil, fmt.Errorf("%s has no listeners; add one, such as proxy: [{listen: 8080, to: http://127.0.0.1:9000}]", path)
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
	shares, adminShare := shareDescriptors(descriptorLimit(), len(file.Proxy))
	for i, c := range file.Proxy {
		l, err := p.newListener(c, shares[i])
		if err != nil {
			return err
		}
		p.listeners = append(p.listeners, l)
	}
	if file.Admin.Listen != "" {
		if p.admin, err = listen(adminListener(file.Admin), adminShare, p.logger); err != nil {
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

// prepare does all that can fail, and returns what puts a resolved file in force.
func (p *Proxy) prepare(file policyfile.File) (commit func(), err error) {
	var commits []func()
	for i, l := range p.listeners {
		commit, err := l.prepare(&file, file.Proxy[i], p.set)
		if err != nil {
			return nil, fmt.Errorf("proxy[%d]: %w", i, err)
		}
		commits = append(commits, commit)
	}
	token, err := file.Admin.Token.Reveal()
	if err != nil {
		return nil, fmt.Errorf("admin.token: %w", err)
	}
	openLog, err := p.outputs.Log.Prepare(file.AccessLog, p.logger)
	if err != nil {
		return nil, fmt.Errorf("access_log.to: %w", err)
	}
	return func() {
		openLog()
		for _, commit := range commits {
			commit()
		}
		if p.admin != nil {
			p.admin.handle(p.adminHandler(token))
		}
		p.shutdown.Store(&file.Shutdown)
		p.logWarnings()
	}, nil
}

func (p *Proxy) servers() (all []*server) {
	for _, l := range p.listeners {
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
	var running sync.WaitGroup
	defer running.Wait()
	defer stop()
	p.ready.Store(true)
	broken := make(chan error, len(p.servers()))
	for _, s := range p.servers() {
		defer s.close()
		running.Go(func() {
			if err := s.serve(); !errors.Is(err, http.ErrServerClosed) && !errors.Is(err, net.ErrClosed) {
				broken <- err
			}
		})
	}
	for _, l := range p.listeners {
		running.Go(func() { l.pool.run(background) })
		p.logger.Info("listening", "address", l.address(), "to", l.pool.settings.Load().config.To)
	}
	if p.admin != nil {
		p.logger.Info("admin listening", "address", p.admin.address())
	}
	if p.set != nil {
		running.Go(func() { _ = p.set.Run(background) }) // It fails only with the error of its context.
	}
	running.Go(func() { p.summarise(background) })

	var err error
	select {
	case <-ctx.Done():
	case err = <-broken:
	}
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
