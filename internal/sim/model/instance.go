package model

import (
	"github.com/seawall-go/seawall/breaker"
	"github.com/seawall-go/seawall/inbound"
	"github.com/seawall-go/seawall/internal/env"
)

// An instance is the process of a replica from one start to the next. It holds all
// the state that a restart loses.
type instance struct {
	process
	replica  *Replica
	gate     *inbound.Gate // nil if the service is unprotected
	handlers []*handler
	pools    map[string]*slots // of connections, by service
	warm     bool              // its caches are as the load would keep them
}

func (r *Replica) newInstance(warm bool) (*instance, error) {
	sys, s := r.sys, r.service
	in := &instance{
		process: process{sys: sys, name: s.name, pool: newPool(s.Pool), life: sys.Env.WithDeadline(sys.Life, env.Never)},
		replica: r, pools: map[string]*slots{}, warm: warm,
	}
	for name, size := range s.Pools() {
		in.pools[name] = newPool(size)
	}
	if err := in.addGate(); err != nil {
		return nil, err
	}
	for i := range s.routes {
		h, err := in.newHandler(&s.routes[i])
		if err != nil {
			return nil, err
		}
		in.handlers = append(in.handlers, h)
	}
	return in, in.addBackgroundJobs()
}

func (in *instance) addGate() (err error) {
	s := in.replica.service
	if s.Inbound != "" && !in.sys.scenario.GateIsProxy(s.Service) {
		in.gate, err = in.newGate(in.sys.policies.Inbound[s.Inbound], s.SharedKeys)
	}
	return err
}

// restart gives r a new process, with fresh state and cold caches.
func (r *Replica) restart() {
	in, err := r.newInstance(false)
	if err != nil {
		panic(err) // The same settings made the first one.
	}
	r.instance.Swap(in).stop()
	for _, loop := range in.loops {
		r.sys.Env.Go(loop)
	}
}

// stop ends the background work, and takes the breakers out of the results.
func (in *instance) stop() {
	in.life.Cancel()
	for _, report := range in.breakers {
		report(breaker.Closed)
	}
}
