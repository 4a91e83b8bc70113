package result

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"sync"
	"time"

	"github.com/seawall-go/seawall"
	"github.com/seawall-go/seawall/breaker"
	"github.com/seawall-go/seawall/internal/sim/scenario"
)

// A Recorder measures one run. It is safe for concurrent use. Services are known
// to it by their index in the scenario's ServiceNames, and loads by theirs.
type Recorder struct {
	scenario *scenario.Scenario
	names    []string
	loads    []load

	mu                  sync.Mutex
	all                 *group
	clients, priorities map[string]*group
	expected            []*group
	causes              map[Reason]int
	timeline            []Second
	clientTimelines     map[string][]Counts
	services            []Service
	breakers            map[string]*breakers
	queues              map[string]*QueueRecorder
	recent              histogram // of the successes since the last Sample
}

type load struct {
	name     string
	priority seawall.Priority
	groups   []*group
	needs    []float64 // of each service
	timeline []Counts
}

// An Arrival is one offered request. The zero value stands for background work.
type Arrival struct {
	load *load
	at   time.Duration
}

// NewRecorder returns a recorder for s, which must have passed its Check.
func NewRecorder(s *scenario.Scenario) *Recorder {
	r := &Recorder{
		scenario: s, names: s.ServiceNames(), timeline: make([]Second, s.Seconds()),
		clients: map[string]*group{}, priorities: map[string]*group{}, causes: map[Reason]int{},
		clientTimelines: map[string][]Counts{}, breakers: map[string]*breakers{}, queues: map[string]*QueueRecorder{},
	}
	for range r.names {
		r.services = append(r.services, Service{Timeline: make([]ServiceSecond, s.Seconds())})
	}
	traffic := s.Traffic()
	for i := range s.Load {
		spec := &s.Load[i]
		name := spec.Label()
		if r.clientTimelines[name] == nil {
			r.clientTimelines[name] = make([]Counts, s.Seconds())
		}
		r.loads = append(r.loads, load{name: name, priority: s.PriorityOf(spec), needs: r.ByIndex(traffic.Needs(spec.Call())), timeline: r.clientTimelines[name]})
	}
	r.addGroups()
	return r
}

// addGroups makes one group for all figures that are of the same requests, as most are in a small scenario.
func (r *Recorder) addGroups() {
	s := r.scenario
	type selection struct {
		loads    string
		from, to time.Duration
	}
	known := map[selection]*group{}
	groupOf := func(e scenario.Expectation) *group {
		var members []int
		for i, l := range r.loads {
			if (e.Client == "" || e.Client == l.name) && (e.Priority == nil || *e.Priority == l.priority) {
				members = append(members, i)
			}
		}
		key := selection{fmt.Sprint(members), e.From, cmp.Or(e.To, s.Duration)}
		if known[key] == nil {
			known[key] = &group{from: key.from, to: key.to, services: make([]usage, len(r.names))}
			for _, i := range members {
				r.loads[i].groups = append(r.loads[i].groups, known[key])
			}
		}
		return known[key]
	}
	r.all = groupOf(scenario.Expectation{})
	for _, l := range r.loads {
		r.clients[l.name] = groupOf(scenario.Expectation{Client: l.name})
		r.priorities[l.priority.String()] = groupOf(scenario.Expectation{Priority: &l.priority})
	}
	for _, e := range s.Expect {
		r.expected = append(r.expected, groupOf(e))
	}
}

// ByIndex returns figures of services in the order that the recorder knows them by.
func (r *Recorder) ByIndex(byName map[string]float64) (figures []float64) {
	for _, service := range r.names {
		figures = append(figures, byName[service])
	}
	return figures
}

// groups yields those that the request belongs to.
func (a Arrival) groups(yield func(*group) bool) {
	if a.load == nil {
		return
	}
	for _, g := range a.load.groups {
		if g.holds(a.at) && !yield(g) {
			return
		}
	}
}

// Offer counts a request of a load. It must arrive within the run's duration.
func (r *Recorder) Offer(load int, at time.Duration) Arrival {
	a := Arrival{&r.loads[load], at}
	r.mu.Lock()
	defer r.mu.Unlock()
	r.timeline[at/time.Second].offer()
	a.load.timeline[at/time.Second].offer()
	for g := range a.groups {
		g.counts.offer()
		for i, n := range a.load.needs {
			g.services[i].needed += n
		}
	}
	return a
}

// Need corrects what Offer took a request to need, which was the average. It made
// a call that many more times, and each of those has the needs given by index.
func (r *Recorder) Need(a Arrival, more float64, needs []float64) {
	r.mu.Lock()
	defer r.mu.Unlock()
	for g := range a.groups {
		for i, n := range needs {
			g.services[i].needed += float64(more * n)
		}
	}
}

// Crash counts one of a service's replicas.
func (r *Recorder) Crash(service int) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.services[service].Crashes++
}

// End counts the answer to a request. The reason is zero for a success.
func (r *Recorder) End(a Arrival, now time.Duration, reason Reason, degraded bool) {
	r.mu.Lock()
	defer r.mu.Unlock()
	succeeded := reason == Reason{}
	if succeeded {
		r.recent.add(now - a.at)
	} else {
		r.causes[reason]++
	}
	r.timeline[a.at/time.Second].end(reason.Outcome, degraded)
	a.load.timeline[a.at/time.Second].end(reason.Outcome, degraded)
	for g := range a.groups {
		g.counts.end(reason.Outcome, degraded)
		g.wait.add(now - a.at)
		if succeeded {
			g.latency.add(now - a.at)
		}
	}
}

// InProgress returns how many requests await an answer.
func (r *Recorder) InProgress() int {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.all.counts.Unfinished
}

// Receive counts an attempt that reached a service.
func (r *Recorder) Receive(a Arrival, service int, now time.Duration) {
	r.mu.Lock()
	defer r.mu.Unlock()
	s := &r.services[service]
	s.Received++
	if a.load == nil {
		s.Background++
	}
	if now < r.scenario.Duration {
		s.Timeline[now/time.Second].Received++
	}
	for g := range a.groups {
		g.services[service].received++
	}
}

// Work counts a service's own work on one attempt.
func (r *Recorder) Work(a Arrival, service int, took time.Duration, wasted bool) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if a.load == nil {
		r.services[service].BackgroundSeconds += took.Seconds()
	}
	for g := range a.groups {
		u := &g.services[service]
		u.worked++
		u.work += took.Seconds()
		if wasted {
			u.wasted++
			u.wastedWork += took.Seconds()
		}
	}
}

// Write counts one that took effect. Again means that it had before, for the same request.
func (r *Recorder) Write(a Arrival, service int, again bool) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if again {
		r.services[service].Timeline[a.at/time.Second].Duplicated++
	}
	for g := range a.groups {
		u := &g.services[service]
		if u.written++; again {
			u.duplicated++
		}
	}
}

// Sample closes a second, with the state of each service at its end.
func (r *Recorder) Sample(second int, fault bool, services []ServiceSecond) {
	r.mu.Lock()
	defer r.mu.Unlock()
	t := &r.timeline[second]
	t.Second, t.Fault, t.P99 = second, fault, r.recent.percentile(99)
	r.recent.reset()
	for i, state := range services {
		entry := &r.services[i].Timeline[second]
		state.Received, state.Duplicated = entry.Received, entry.Duplicated
		*entry = state
	}
	for _, b := range r.breakers {
		b.Timeline = append(b.Timeline, string(b.seen))
		if b.seen = breaker.Closed; b.notClosed > 0 {
			b.seen = breaker.Open
		}
	}
}

// Result returns what has been measured, in memory of its own.
func (r *Recorder) Result(seed uint64) Run {
	r.mu.Lock()
	defer r.mu.Unlock()
	run := Run{
		Name: r.scenario.Label(), Tally: r.all.tally(), Timeline: slices.Clone(r.timeline), Causes: []Cause{},
		Clients: map[string]Client{}, Priorities: map[string]Tally{}, Services: map[string]Service{}, Breakers: map[string]Breaker{},
	}
	for _, reason := range slices.SortedFunc(maps.Keys(r.causes), func(a, b Reason) int {
		return cmp.Or(r.causes[b]-r.causes[a], cmp.Compare(a.Service, b.Service), cmp.Compare(a.Cause, b.Cause), cmp.Compare(a.Outcome, b.Outcome))
	}) {
		run.Causes = append(run.Causes, Cause{reason, r.causes[reason]})
	}
	for name, g := range r.clients {
		run.Clients[name] = Client{g.tally(), slices.Clone(r.clientTimelines[name])}
	}
	for name, g := range r.priorities {
		run.Priorities[name] = g.tally()
	}
	for i, s := range r.services {
		u := r.all.services[i]
		s.Amplification, s.WorkSeconds, s.WastedSeconds, s.Wasted = round(u.amplification()), round(u.work), round(u.wastedWork), u.wasted
		s.Worked, s.Duplicated, s.Timeline = u.worked, u.duplicated, slices.Clone(s.Timeline)
		run.Services[r.names[i]], run.Amplification = s, max(run.Amplification, s.Amplification)
	}
	for name, b := range r.breakers {
		run.Breakers[name] = Breaker{b.Opened, slices.Clone(b.Timeline)}
	}
	_, _, run.Troubled = r.scenario.Trouble()
	if after, ok := recovery(r.scenario, r.timeline); ok {
		run.Recovered, run.RecoverySeconds = true, &after
	}
	r.addQueues(&run)
	run.Expectations = r.evaluate(&run, seed)
	return run
}
