package virtualnet

import (
	"cmp"
	"context"

	"github.com/seawall-go/seawall"
	"github.com/seawall-go/seawall/inbound"
	"github.com/seawall-go/seawall/internal/adapter/problem"
	"github.com/seawall-go/seawall/internal/call/hints"
	"github.com/seawall-go/seawall/internal/call/once"
	"github.com/seawall-go/seawall/internal/env"
	"github.com/seawall-go/seawall/internal/hidden"
	"github.com/seawall-go/seawall/internal/sim/model"
)

// An exchange is one request with its reply.
type exchange struct {
	hints.Exchange
	network  *network
	replied  env.Signal
	link     *model.Link
	span     *model.Span // the server's, if the run is traced
	gated    bool
	degraded bool
	err      error
}

// problem returns what the replica's gate answers for the error.
func (x *exchange) problem() problem.Problem {
	if p := problem.Of(x.err); p.Status != problem.StatusClientLeft {
		return p
	}
	return problem.Failed // The caller is still here, so something else was cancelled.
}

// served is the context of a handler, as the HTTP transport would mark it.
var served = hints.WithServing(context.Background())

// deliver hands a request to its replica, and waits for the reply.
func (n *network) deliver(caller context.Context, req *model.Request, x *exchange) error {
	r := req.Replica
	n.open++
	x.link, x.span = req.Link, req.BeginServing()
	x.gated = r.Gate() != nil && !req.Link.Gate.Exempt
	ctx := served
	if req.Priority != seawall.Normal {
		ctx = seawall.WithPriority(ctx, req.Priority)
	}
	if r.StopsWhenLeft() {
		connection := n.env.WithDeadline(ctx, env.Never)
		defer connection.Cancel()
		ctx = connection
	}
	if x.gated || r.StopsWhenLeft() {
		n.env.Go(func() { x.reply(x.serve(ctx, req)) })
	} else {
		r.Post(ctx, req, x.reply)
	}
	return n.env.Wait(caller, &x.replied, env.Never)
}

func (x *exchange) reply(degraded bool, err error) {
	x.degraded, x.err = degraded, err
	x.link.EndSpan(x.span, err)
	x.network.open--
	x.replied.Send()
}

func (x *exchange) serve(ctx context.Context, req *model.Request) (degraded bool, err error) {
	r, route := req.Replica, &req.Link.Gate
	if !x.gated {
		return r.Serve(ctx, req)
	}
	gate := hidden.Of(r.Gate())
	config := gate.Config()
	x.Trusted = len(config.TrustedPeers) > 0
	request := inbound.Request{Route: route.Match, Kind: req.Link.Kind, Client: req.Key}
	if cmp.Or(route.RateLimit.Key, config.RateLimit.Key) == "none" {
		request.Client = ""
	}
	x.Keyed = req.IdempotencyKey() != "" && gate.TakesKeys(route.Match)
	err = gate.Serve(ctx, request, &x.Exchange, func(work once.Admitted) (err error) {
		if x.Keyed {
			degraded, err = serveOnce(work, request.Client, req)
		} else {
			degraded, err = r.Serve(work, req)
		}
		return err
	})
	return degraded, err
}
