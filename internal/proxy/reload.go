package proxy

import (
	"context"
	"errors"
	"fmt"
	"net"
	"slices"
	"sync"

	"github.com/seawall-go/seawall/internal/config/policyfile"
)

var errNoListeners = errors.New("has no listeners; add one, such as proxy: [{listen: 8080, to: http://127.0.0.1:9000}]")

// A run is what the proxy has going while it serves.
type run struct {
	ctx      context.Context // ends after the last request
	all      sync.WaitGroup
	retiring sync.WaitGroup // listeners that a reload has removed, until they have drained
	broken   chan error     // the first failure of a server
}

// current returns the listeners in force.
func (p *Proxy) current() []*listener {
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.listeners
}

// prepare does all that can fail, and returns what puts a resolved file in force. It binds the new
// addresses. The proxy holds no policy by its name, so a file that passes here is not refused later.
func (p *Proxy) prepare(file policyfile.File) (commit func(), err error) {
	if len(file.Proxy) == 0 {
		return nil, fmt.Errorf("the file %w", errNoListeners)
	}
	token, err := file.Admin.Token.Reveal()
	if err != nil {
		return nil, fmt.Errorf("admin.token: %w", err)
	}
	before := p.current()
	next, err := p.listenersFor(file.Proxy, before)
	defer func() {
		if err != nil {
			for _, l := range without(next, before) {
				l.close()
				p.descriptors.giveBack(l.socket.descriptors)
			}
		}
	}()
	if err != nil {
		return nil, err
	}
	commits := make([]func(), len(next))
	for i, l := range next {
		if commits[i], err = l.prepare(&file, file.Proxy[i]); err != nil {
			return nil, fmt.Errorf("proxy[%d]: %w", i, err)
		}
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
		p.shutdown.Store(&file.Shutdown)
		if !slices.Equal(before, next) {
			p.mu.Lock()
			p.listeners = next
			p.mu.Unlock()
		}
		if p.admin != nil {
			p.admin.handle(p.adminHandler(token))
		}
		if p.run != nil {
			p.launch()
		}
		for _, l := range without(before, next) {
			p.retire(l, file.Shutdown)
		}
		p.logWarnings()
	}, nil
}

// listenersFor returns a listener for each entry: one of before, or a new one. With an error, it returns those so far.
func (p *Proxy) listenersFor(entries []policyfile.Listener, before []*listener) (next []*listener, err error) {
	var configs []policyfile.Listener
	for _, l := range before {
		configs = append(configs, l.version.Load().config)
	}
	for i, was := range policyfile.Pair(configs, entries) {
		if was >= 0 {
			next = append(next, before[was])
			continue
		}
		share := p.descriptors.take()
		l, err := p.newListener(entries[i], share)
		if err != nil {
			p.descriptors.giveBack(share)
			return next, err
		}
		next = append(next, l)
	}
	return next, nil
}

func without(all, some []*listener) []*listener {
	return slices.DeleteFunc(slices.Clone(all), func(l *listener) bool { return slices.Contains(some, l) })
}

// launch starts the listeners and backends that have yet to start.
func (p *Proxy) launch() {
	for _, l := range p.current() {
		for _, b := range l.backends() {
			if b.stop == nil {
				var ctx context.Context
				ctx, b.stop = context.WithCancel(p.run.ctx)
				p.run.all.Go(func() { b.pool.run(ctx) })
			}
		}
		if !l.serving {
			l.serving = true
			p.run.serve(l.server)
			var to []string
			for _, b := range l.backends() {
				to = append(to, b.pool.urls()...)
			}
			p.logger.Info("listening", "address", l.address(), "to", to)
		}
	}
}

func (r *run) serve(s *server) {
	r.all.Go(func() {
		if err := s.serve(); !errors.Is(err, net.ErrClosed) {
			select {
			case r.broken <- err:
			default:
			}
		}
	})
}

// retire frees a listener's address at once, and gives its requests the time to drain.
func (p *Proxy) retire(l *listener, config policyfile.Shutdown) {
	l.leaving.Store(true)
	_ = l.socket.Close() // Nothing is left to do if it fails.
	p.descriptors.giveBack(l.socket.descriptors)
	p.run.retiring.Go(func() {
		ctx, cancel := context.WithTimeout(context.Background(), config.Drain)
		defer cancel()
		p.drainOne(ctx, l)
		l.close()
		ctx, cancel = context.WithTimeout(context.Background(), recordingTime)
		defer cancel()
		l.awaitRequests(ctx)
		for _, b := range l.backends() {
			b.stop()
		}
		p.logger.Info("stopped listening", "address", l.address())
	})
}
