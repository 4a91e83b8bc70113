package drill

import (
	"cmp"
	"math"
	"slices"

	"github.com/seawall-go/seawall/internal/sim/scenario"
)

// replicas returns those that a service has with no fault. An autoscaler has had a minute to choose.
func (sys *system) replicas(service string) int {
	if timeline := sys.baseline.Services[service].Timeline; sys.Services[service].Autoscale != nil {
		return max(timeline[len(timeline)-1].Replicas, 1)
	}
	return max(sys.Services[service].Replicas, 1)
}

func (sys *system) workers(service string) float64 {
	_, workers, _ := sys.Services[service].Size()
	return float64(sys.replicas(service) * workers)
}

// rate returns the requests that a load makes in a second.
func (sys *system) rate(l scenario.Load) float64 {
	return cmp.Or(scenario.PerSecond(l.Rate), float64(sys.baseline.Clients[l.Label()].Offered)/baselineRun.Seconds())
}

// margin returns how much of a service is in use with no fault.
func (sys *system) margin(name string) Margin {
	service, usual := sys.Services[name], sys.usual(name)
	replicas := sys.replicas(name)
	// Its own work is known exactly, and the time of its calls only from samples.
	seen := sys.baseline.Services[name]
	working := (seen.WorkSeconds + seen.BackgroundSeconds) / baselineRun.Seconds()
	busy := working
	if slices.ContainsFunc(service.Handlers(), func(r scenario.Route) bool { return len(r.Calls) > 0 }) {
		busy = max(working, usual.busy)
	}
	m := Margin{Service: name, Load: usual.received, Busy: busy / sys.workers(name), Limit: "workers"}
	scarcer := func(limit string, used, size float64) {
		if share := used / (size * float64(replicas)); size > 0 && share > m.Busy {
			m.Busy, m.Limit = share, limit
		}
	}
	scarcer("pool", busy-working, float64(service.Pool))
	for to, size := range service.Pools() {
		// The requests at a service are not counted by caller, so only a sole caller's are known.
		if !slices.ContainsFunc(sys.links(""), func(l link) bool { return l.To == to && (l.isLoad || l.from != name) }) {
			scarcer("pool", sys.usual(to).busy+sys.usual(to).queued, float64(size))
		}
	}
	if service.UsesCPU() {
		scarcer("cores", sys.coresInUse(name), cmp.Or(service.Cores, 1))
	}
	if limit := float64(sys.Inbound[service.Inbound].Shed.Limit); sys.gated(name) {
		if sys.GateIsProxy(service) { // Its one limit is for all the replicas.
			limit /= float64(replicas)
		}
		scarcer("gate", busy, limit)
	}
	m.Assumed = sys.assumes(name, m.Limit)
	if m.Busy > 0 {
		m.Capacity, m.Factor = m.Load/m.Busy, math.Round(100/m.Busy)/100
	}
	return m
}

// coresInUse returns the CPU seconds that the normal load takes of a service in a second.
func (sys *system) coresInUse(service string) (cores float64) {
	traffic, known := sys.Traffic(), map[request]float64{}
	cpu := func(c scenario.Call) float64 { return isAt(service)(c) * sys.Handler(c).CPU.Average().Seconds() }
	made := func(l link) float64 {
		if l.isFallback {
			return 0
		}
		return l.Repeats() * traffic.Misses(l.from, l.handler, l.Call)
	}
	for _, l := range sys.Load {
		cores += sys.rate(l) * sys.expected(l.Call(), known, cpu, made)
	}
	return cores
}

func (sys *system) margins() (margins []Margin) {
	for _, name := range sys.ServiceNames() {
		m := sys.margin(name)
		m.Load, m.Capacity, m.Busy = rounded(m.Load), rounded(m.Capacity), math.Round(m.Busy*1e4)/1e4
		margins = append(margins, m)
	}
	return margins
}

// note keeps the mildest of a finding's faults that strikes the service.
func (m *Margin) note(f *Finding) {
	for _, fault := range append([]Fault{*f.Fault}, f.Also...) {
		if fault.Kind != surge && fault.With == nil && !fault.Store && fault.Target == m.Service && (m.Breaks == nil || bySeverity(fault, *m.Breaks) < 0) {
			m.Breaks = &fault
		}
	}
}
