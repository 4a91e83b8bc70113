// Package model is the services and clients of a scenario: their workers, queues,
// calls, faults and load. It waits only through an [env.Env] and sends only
// through a [Network], so the same code runs in virtual time and on real servers.
// The gates, guards and background work in it are the production ones.
package model

import (
	"context"
	"errors"
	"math/rand/v2"
	"net/http"
	"sync/atomic"
	"time"

	"github.com/seawall-go/seawall/internal/config/policyfile"
	"github.com/seawall-go/seawall/internal/env"
	"github.com/seawall-go/seawall/internal/sim/result"
	"github.com/seawall-go/seawall/internal/sim/scenario"
)

// A Network carries calls to replicas, through their guards and gates.
type Network interface {
	// Listen makes r reachable.
	Listen(r *Replica) error
	// Forward delivers a proxy's request, and returns the completed response.
	Forward(f Forwarding) (*http.Response, error)
	// Dial returns the function that makes calls over l. Each attempt goes through [Request.Attempt].
	Dial(l *Link) Caller
}

// A Caller makes one call with all its attempts, and says if the answer is degraded.
type Caller func(ctx context.Context, from Origin) (degraded bool, err error)

// A Runtime is what a system runs on.
type Runtime struct {
	Env     *env.Env
	Network Network
	// Life ends every wait when the run is over.
	Life context.Context
	// Random decides all but the arrivals, which follow Seed alone, so that
	// variants have the same ones.
	Random rand.Source
	Seed   uint64
	// Spans, if not nil, is told each span as it ends.
	Spans func(Span)
}

// SharedRandom is the Random of a run whose goroutines run at once.
type SharedRandom struct{}

// Uint64 implements [rand.Source].
func (SharedRandom) Uint64() uint64 { return rand.Uint64() }

// A System is one run of a scenario.
type System struct {
	Runtime
	scenario    *scenario.Scenario
	policies    policyfile.File // resolved
	random      *rand.Rand
	recorder    *result.Recorder
	services    []*service // in the order of their names
	byName      map[string]*service
	targets     map[scenario.Call]scenario.Target
	store       *storeServer
	traffic     *scenario.Traffic
	tracksCalls atomic.Bool // some call is a write, or is not the same for all requests
	start       env.Instant
	jobs        []func() // to run from the start
	sending     atomic.Int64
	queued      atomic.Int64  // messages, in all queues
	keys        atomic.Int64  // the last idempotency key
	spans       atomic.Uint64 // the last span's ID
}

// drain is how long after its duration a run waits for the last answers.
const drain = time.Minute

// New builds the system of s, which must have passed its Check.
func New(s *scenario.Scenario, runtime Runtime) (*System, error) {
	policies, err := s.Policies()
	if err != nil {
		return nil, err
	}
	sys := &System{
		Runtime: runtime, scenario: s, policies: policies, random: rand.New(runtime.Random), recorder: result.NewRecorder(s),
		byName: map[string]*service{}, targets: map[scenario.Call]scenario.Target{}, traffic: s.Traffic(),
	}
	sys.store = sys.newStore()
	for i, name := range s.ServiceNames() {
		service := sys.newService(i, name)
		sys.services, sys.byName[name] = append(sys.services, service), service
	}
	var errs []error
	for _, service := range sys.services {
		errs = append(errs, service.build())
	}
	for i := range s.Load {
		errs = append(errs, sys.addLoad(i))
	}
	sys.addSender(sys.sample)
	return sys, errors.Join(errs...)
}

// addSender adds a job that the run waits for.
func (sys *System) addSender(job func()) {
	sys.sending.Add(1)
	sys.jobs = append(sys.jobs, func() {
		defer sys.sending.Add(-1)
		job()
	})
}

// Start starts the clock, the load and the faults.
func (sys *System) Start() {
	sys.start = sys.Env.Now()
	for _, job := range sys.jobs {
		sys.Env.Go(job)
	}
}

// Now returns the time since the start.
func (sys *System) Now() time.Duration { return sys.Env.Now().Sub(sys.start) }

// Over reports whether the duration has passed, and every request and message
// has its answer or has been waited for long enough.
func (sys *System) Over() bool {
	return sys.sending.Load() == 0 && sys.queued.Load() == 0 && sys.recorder.InProgress() == 0 || sys.Now() > sys.scenario.Duration+drain
}

// Result returns what has been measured.
func (sys *System) Result() result.Run { return sys.recorder.Result(sys.Seed) }

// sleepUntil returns false if the run ended first.
func (sys *System) sleepUntil(t time.Duration) bool {
	return sys.Env.Wait(sys.Life, nil, sys.start.Add(t)) == nil
}

func (sys *System) happens(probability float64) bool {
	return probability > 0 && sys.random.Float64() < probability
}

// sample records the state of every service at the end of each second.
func (sys *System) sample() {
	states := make([]result.ServiceSecond, len(sys.services))
	for second := range sys.scenario.Seconds() {
		begin := time.Duration(second) * time.Second
		end := min(begin+time.Second, sys.scenario.Duration)
		if !sys.sleepUntil(end - 1) {
			return
		}
		for i, service := range sys.services {
			states[i] = service.state()
			for _, q := range service.queues {
				q.sample(second)
			}
		}
		sys.recorder.Sample(second, holdDuring(sys.scenario.Faults, begin, end), states)
	}
}
