package virtualnet

import (
	"context"
	"net/http"
	"time"

	"github.com/seawall-go/seawall/internal/adapter/header"
	"github.com/seawall-go/seawall/internal/adapter/httpclient"
	"github.com/seawall-go/seawall/internal/adapter/judge"
	"github.com/seawall-go/seawall/internal/call/hints"
	"github.com/seawall-go/seawall/internal/env"
	"github.com/seawall-go/seawall/internal/sim/model"
	"github.com/seawall-go/seawall/internal/sim/scenario"
	"github.com/seawall-go/seawall/outbound"
)

type network struct {
	env  *env.Env
	open int // requests that were delivered and have no reply
}

// Listen implements [model.Network]. A request names its replica, so there is nothing to do.
func (*network) Listen(*model.Replica) error { return nil }

// Dial implements [model.Network].
func (n *network) Dial(l *model.Link) model.Caller {
	switch {
	case l.Guard == nil:
		return func(ctx context.Context, from model.Origin) (bool, error) { return n.attempt(ctx, l, from) }
	case l.Verb == scenario.Hedge:
		return func(ctx context.Context, from model.Origin) (bool, error) {
			return outbound.Hedge(ctx, l.Guard, func(ctx context.Context) (bool, error) { return n.attempt(ctx, l, from) }, nil)
		}
	}
	return func(ctx context.Context, from model.Origin) (degraded bool, err error) {
		attempt := func(ctx context.Context) (err error) {
			degraded, err = n.attempt(ctx, l, from)
			return err
		}
		if l.Verb == scenario.Once {
			err = l.Guard.Once(ctx, attempt)
		} else {
			err = l.Guard.Do(ctx, attempt)
		}
		return degraded, err
	}
}

func (n *network) attempt(ctx context.Context, l *model.Link, from model.Origin) (degraded bool, err error) {
	both := new(struct {
		exchange exchange
		request  model.Request
	})
	x, req := &both.exchange, &both.request
	x.network, req.Origin, req.Link = n, from, l
	if l.Guard != nil {
		x.Call = hints.Of(ctx, n.env)
	}
	if span := l.BeginAttempt(&req.Origin, x.Attempt); span != nil {
		defer func() { l.EndSpan(span, err) }()
	}
	var relayed *http.Response
	err = req.Attempt(ctx, func() (err error) {
		if req.Proxy == nil {
			return n.deliver(ctx, req, x)
		}
		relayed, err = n.askProxy(ctx, req, x.Call) //nolint:bodyclose // It has none.
		return err
	})
	switch {
	case err != nil:
		return false, err
	case relayed != nil:
		if degraded, err = model.Answer(relayed); err != nil && l.Guard != nil {
			err = httpclient.ReplyOf(relayed).Verdict(err, judge.KeyOf(l.Keyed, false))
		}
		return degraded, err
	case x.err == nil:
		return x.degraded, nil
	}
	failure := &model.Failure{Reason: model.Explain(x.err, l.To).Reason}
	if l.Guard == nil || !x.gated {
		return false, failure
	}
	p := x.problem()
	return false, judge.Reply{
		Outcome: judge.Status(p.Status), Conflict: p.Status == http.StatusConflict, Advice: x.Advice(),
		RetryAfter: time.Duration(header.Ceil(p.RetryAfter, time.Second)) * time.Second, Waits: p.RetryAfter > 0,
	}.Verdict(failure, judge.KeyOf(x.Keyed, false))
}
