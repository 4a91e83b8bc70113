package drill

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/seawall-go/seawall/internal/sim/scenario"
)

const surge, restart = "surge", "restart"

// theStore is the target of a fault of the store.
var theStore = (&scenario.Fault{Store: true}).Target()

// A faultKind is one way to do harm.
type faultKind struct {
	name string
	// tried are the strengths of the search, and ladder those that a finding may
	// shrink to. Both rise.
	tried, ladder []float64
	// factor means that a strength is a factor, and not a share.
	factor bool
	// words follow the target's name, with the strength for %s if there is a choice.
	words string
	// set is nil for a surge, which is a load.
	set func(f *scenario.Fault, strength float64)
}

var (
	whole  = []float64{1}
	shares = []float64{0.01, 0.05, 0.1, 0.2, 0.3, 0.5, 0.75, 0.9, 1}
)

// faultKinds are in the order in which a bounded search takes them.
var faultKinds = []faultKind{
	{"hung", whole, whole, false, "hung", func(f *scenario.Fault, _ float64) { f.Hung = true }},
	{"errors", []float64{0.4, 1}, shares, false, "failing %s of requests", func(f *scenario.Fault, v float64) { f.Errors = v }},
	{surge, []float64{2, 5}, []float64{1.1, 1.25, 1.5, 2, 3, 4, 5}, true, "traffic %s higher", nil},
	{"slow", []float64{2, 10, 50}, []float64{1.1, 1.25, 1.5, 2, 3, 4, 6, 10, 20, 30, 50}, true, "%s slower", func(f *scenario.Fault, v float64) { f.Slow = v }},
	{"cold", whole, whole, false, "with cold caches", func(f *scenario.Fault, _ float64) { f.Cold = true }},
	{restart, whole, whole, false, "restarted after being down", func(f *scenario.Fault, _ float64) { f.Down = true }},
	{"down", whole, whole, false, "down", func(f *scenario.Fault, _ float64) { f.Down = true }},
	{"lost_replies", []float64{0.1, 0.5}, shares, false, "losing %s of its replies", func(f *scenario.Fault, v float64) { f.LostReplies = v }},
	{"lost_capacity", []float64{0.5, 0.9}, shares, false, "without %s of its workers", func(f *scenario.Fault, v float64) { f.LostCapacity = v }},
}

// The lengths of the search, and those that a finding may shrink to, in seconds.
var (
	triedLengths = []int{3, 10, 30}
	lengthLadder = []int{1, 2, 3, 5, 7, 10, 15, 20, 30}
)

func (f Fault) kind() faultKind {
	return faultKinds[slices.IndexFunc(faultKinds, func(k faultKind) bool { return k.name == f.Kind })]
}

func (k faultKind) format(strength float64) string {
	if k.factor {
		return fmt.Sprintf("%g×", strength)
	}
	return percent(strength)
}

// String returns words such as "db 4× slower for 3s".
func (f Fault) String() string {
	var parts []string
	for _, f := range f.parts() {
		k, target := f.kind(), f.Target
		if len(k.ladder) > 1 {
			k.words = fmt.Sprintf(k.words, k.format(f.Strength))
		}
		if f.Replica > 0 {
			target = "one replica of " + target
		}
		parts = append(parts, target+" "+k.words)
	}
	return fmt.Sprintf("%s for %ds", list(parts), f.Seconds)
}

// parts returns the two faults of a pair, or else f alone.
func (f Fault) parts() []Fault {
	second := f.With
	if f.With = nil; second != nil {
		return []Fault{f, *second}
	}
	return []Fault{f}
}

// lasting returns f with another length.
func (f Fault) lasting(seconds int) Fault {
	if f.Seconds = seconds; f.With != nil {
		f.With = new(f.With.lasting(seconds))
	}
	return f
}

// any reports whether f, or the other fault of its pair, is so.
func (f Fault) any(so func(Fault) bool) bool { return slices.ContainsFunc(f.parts(), so) }

func (f Fault) losesReplies() bool {
	return f.any(func(f Fault) bool { return f.Kind == "lost_replies" })
}

// breaksService is false for a surge. Nothing is broken then, and to shed some of every load is right.
func (f Fault) breaksService() bool { return f.Kind != surge }

// like reports whether two faults differ only in strength and length.
func (f Fault) like(other Fault) bool {
	return f.Kind == other.Kind && f.Target == other.Target && f.Store == other.Store && f.Replica == other.Replica &&
		(f.With == nil) == (other.With == nil) && (f.With == nil || f.With.like(*other.With))
}

// severity ranks faults of all kinds, as the seconds of service that they take away.
func (f Fault) severity() float64 {
	share := f.Strength
	switch {
	case f.Kind == surge:
		share--
	case f.kind().factor:
		share = 1 - 1/share
	case f.Replica > 0:
		share /= 2 // at most
	}
	if f.With != nil {
		return share*float64(f.Seconds) + f.With.severity()
	}
	return share * float64(f.Seconds)
}

func bySeverity(a, b Fault) int { return cmp.Compare(a.severity(), b.severity()) }

// restartTime is a second for a service that names none.
func restartTime(s scenario.Service) time.Duration { return cmp.Or(s.Restart, time.Second) }

// length returns the seconds until a fault is over, and what it took down is back.
func (sys *system) length(f Fault) int {
	var away time.Duration
	for _, f := range f.parts() {
		if f.Kind == restart {
			away = max(away, restartTime(sys.Services[f.Target]))
		}
	}
	return f.Seconds + int((away+time.Second-1)/time.Second)
}

// feels reports whether a fault changes anything in the system that no other kind does.
func (sys *system) feels(f Fault) bool {
	if f.Store {
		return slices.Contains([]string{"hung", "errors", "down", "lost_replies"}, f.Kind) || f.Kind == "slow" && sys.StoreInForce().Delay != scenario.Time{}
	}
	service := sys.Services[f.Target]
	switch _, workers, _ := service.Size(); f.Kind {
	case "cold":
		return service.HasCache()
	case restart:
		return service.Restart > 0 || service.HasCache()
	case "down":
		return service.Restart == 0
	case "slow":
		return service.UsesCPU() || slices.ContainsFunc(service.Handlers(), func(r scenario.Route) bool { return r.Work != scenario.Time{} })
	case "lost_capacity":
		return scenario.WorkersLeft(workers, 1-f.Strength) < workers
	}
	return true
}

// addTo adds f to s, from at.
func (f Fault) addTo(s *scenario.Scenario, at time.Duration) {
	length := time.Duration(f.Seconds) * time.Second
	if f.With != nil {
		f.With.addTo(s, at)
	}
	if f.Kind != surge {
		fault := scenario.Fault{At: at, For: length, Service: f.Target, Replica: f.Replica}
		f.kind().set(&fault, f.Strength)
		if f.Store {
			fault.Service, fault.Store = "", true
		}
		if f.Kind == restart {
			s.Services = maps.Clone(s.Services)
			edit(&s.Services, f.Target, func(service *scenario.Service) { service.Restart = restartTime(*service) })
		}
		s.Faults = append(slices.Clip(s.Faults), fault)
		return
	}
	for _, l := range s.Load {
		if l.Label() == f.Target {
			l.At, l.For = at, length
			s.Load = append(slices.Clip(s.Load), scaled(l, f.Strength-1))
		}
	}
}
