package model

import (
	"context"

	"github.com/seawall-go/seawall/internal/adapter/balance"
	"github.com/seawall-go/seawall/internal/sim/scenario"
)

// A balancer finds the replica of a service at which a process has the fewest requests.
// It hears of no failure, so unlike a proxy it sets no replica aside.
type balancer struct {
	*balance.Balancer[*Replica]
	follower  follower
	upstreams []balance.Upstream[*Replica] // one for each replica
}

// addBalancer gives the link the one that all of its process's calls to the service share, if it needs one.
func (l *Link) addBalancer() {
	p := l.from
	if l.Balance != scenario.LeastLoaded {
		return
	}
	if p.balancers == nil {
		p.balancers = map[*service]*balancer{}
	}
	if p.balancers[l.to] == nil {
		b := &balancer{Balancer: balance.New[*Replica](p.sys.Env), upstreams: make([]balance.Upstream[*Replica], len(l.to.replicas))}
		for i, r := range l.to.replicas {
			b.upstreams[i].Target = r
		}
		p.balancers[l.to] = b
	}
	l.balancer = p.balancers[l.to]
}

func (r *Request) carryToLeastLoaded(ctx context.Context, deliver func() error) error {
	l, b := r.Link, r.Link.balancer
	b.follower.follow(l.to, func(serving []*Replica) {
		settings := balance.Settings[*Replica]{Healthy: func(r *Replica) bool { return !l.from.backgroundWork.avoids(r) }}
		first := int(l.turn.Load() % uint64(len(serving))) // so that callers do not all begin with one replica
		for i := range serving {
			settings.Upstreams = append(settings.Upstreams, &b.upstreams[(first+i)%len(serving)])
		}
		b.Update(settings)
	})
	choice := balance.Request[*Replica]{Balancer: b.Balancer}
	defer choice.Leave()
	choice.Begin(ctx)
	r.Replica = choice.Send()
	return r.carry(ctx, true, deliver)
}
