package model

import (
	"cmp"
	"errors"
	"fmt"
	"sync"
	"sync/atomic"

	"github.com/seawall-go/seawall/inbound"
	"github.com/seawall-go/seawall/internal/sim/result"
	"github.com/seawall-go/seawall/internal/sim/scenario"
)

type service struct {
	scenario.Service
	sys      *System
	index    int
	name     string
	network  *scenario.Network
	replicas []*Replica // all that it can come to have

	count  atomic.Int64 // how many replicas are in service, from the first
	routes []route
	queues []*queue // that its calls fill
	inbox  []*queue // that it takes messages from

	front     process // runs the proxy before the replicas, if there is one
	frontGate *inbound.Gate
}

func (sys *System) newService(index int, name string) *service {
	spec := sys.scenario.Services[name]
	s := &service{Service: spec, sys: sys, index: index, name: name, network: cmp.Or(spec.Network, &sys.scenario.Network)}
	s.front = process{sys: sys, name: scenario.ProxyName(name)}
	replicas, workers, queue := spec.Size()
	s.count.Store(int64(replicas))
	for n := 1; n <= spec.MostReplicas(); n++ {
		r := &Replica{sys: sys, service: s, number: n, id: fmt.Sprintf("%s/%d", name, n), workers: slots{size: workers, room: queue}}
		r.faults.restart = spec.Restart
		for _, f := range sys.scenario.Faults {
			if f.Service == name && (f.Replica == 0 || f.Replica == n) {
				r.faults.list = append(r.faults.list, f)
			}
		}
		s.replicas = append(s.replicas, r)
	}
	return s
}

// build gives s all that refers to other services.
func (s *service) build() error {
	errs := []error{s.planRoutes()}
	for _, r := range s.replicas {
		errs = append(errs, r.build())
	}
	s.addAutoscaler()
	return errors.Join(errs...)
}

// serving returns the replicas that are in service, whether they are up or not.
func (s *service) serving() []*Replica { return s.replicas[:s.count.Load()] }

// A follower keeps a list of upstreams in step with the replicas that are in service.
type follower struct {
	mu    sync.Mutex
	count int
}

// follow calls update if the replicas of s have changed since it last did.
func (f *follower) follow(s *service, update func(serving []*Replica)) {
	f.mu.Lock()
	defer f.mu.Unlock()
	if serving := s.serving(); len(serving) != f.count {
		f.count = len(serving)
		update(serving)
	}
}

func (s *service) state() (state result.ServiceSecond) {
	now := s.sys.Now()
	if s.frontGate != nil {
		shed := s.frontGate.Stats().Shed
		state.Queued, state.Limit = shed.Queued, shed.Limit
	}
	for _, r := range s.replicas {
		busy, queued := r.workers.state()
		state.Busy, state.Queued = state.Busy+busy, state.Queued+queued
		if gate := r.Gate(); gate != nil && r.inService() {
			shed := gate.Stats().Shed
			state.Queued, state.Limit = state.Queued+shed.Queued, state.Limit+shed.Limit
		}
		if (s.Autoscale != nil || s.Restart > 0) && !r.unreachable(now) {
			state.Replicas++
		}
	}
	return state
}
