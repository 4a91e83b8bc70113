package proxy

import (
	"context"
	"log/slog"
	"net/http"
	"time"

	"github.com/seawall-go/seawall/inbound"
	"github.com/seawall-go/seawall/internal/adapter/httpsend"
	"github.com/seawall-go/seawall/internal/config/policyfile"
	"github.com/seawall-go/seawall/internal/env"
	"github.com/seawall-go/seawall/outbound"
)

// Surroundings are what a listener has from the process that it runs in.
type Surroundings struct {
	Env *env.Env
	// ClientKey names a request's client. Nil means as the gate's settings say.
	ClientKey func(*http.Request) string
	// Wire is the way to the upstreams. Nil means their connections alone.
	Wire Wire
}

// A Wire carries a listener's requests to its upstreams, which it knows by their URLs.
// In virtual time no request or response may have a body.
type Wire interface {
	// Send is that of an [httpsend.Sender]. It may use the upstream's real connections.
	Send(upstream string, connections httpsend.Sender, s *httpsend.Send, req *http.Request) (*http.Response, error)
	// Check makes one health check.
	Check(ctx context.Context, upstream string) error
}

// An Embedded is one listener inside a simulation, which gives it its gate, its guard
// and its surroundings. It handles requests with the code of any other.
type Embedded struct {
	listener
	http.Handler
	setup setup
	pool  *pool
}

// Embed returns the listener of c, which is resolved. It has no upstreams yet.
func Embed(c policyfile.Listener, gate *inbound.Gate, guard *outbound.Guard, around Surroundings) *Embedded {
	e := &Embedded{setup: setup{config: c, guard: guard.Config(), overloaded: overloadOf(gate, guard)}}
	e.pool = newPool("", slog.New(slog.DiscardHandler), around, nil)
	e.cache.now = func() time.Time { return around.Env.Time(around.Env.Now()) }
	b := &backend{pool: e.pool}
	b.guard.Store(guard)
	e.Handler = e.newHandler(&version{c, []*backend{b}}, gate, []setup{e.setup}, nil)
	return e
}

// SetUpstreams is a reload that changes the listener's upstreams alone.
func (e *Embedded) SetUpstreams(to []policyfile.Upstream) {
	e.setup.config.To = to
	e.pool.update(e.setup)
}

// CheckHealth checks the upstreams until ctx ends.
func (e *Embedded) CheckHealth(ctx context.Context) error { return e.pool.checker.Run(ctx) }

// Listen serves h, which is to lead to the listener, on a free port of loopback until stop is called.
func (e *Embedded) Listen(h http.Handler) (address string, stop func(), err error) {
	c := e.setup.config
	c.Listen = "127.0.0.1:0"
	s, err := listen(c, shareDescriptors(descriptorLimit(), 1).take(), e.pool.logger)
	if err != nil {
		return "", nil, err
	}
	s.handle(h)
	go func() { _ = s.serve() }() // It ends with stop.
	return s.address(), func() {
		s.close()
		e.pool.settings.Load().closeIdle()
	}, nil
}
