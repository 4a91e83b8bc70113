//go:build !race

package learn

import (
	"bytes"
	"cmp"
	"flag"
	"math"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/seawall-go/seawall/cmd/seawall/internal/spans"
	"github.com/seawall-go/seawall/internal/config/document"
	"github.com/seawall-go/seawall/internal/sim/model"
	"github.com/seawall-go/seawall/internal/sim/result"
	"github.com/seawall-go/seawall/internal/sim/scenario"
	"github.com/seawall-go/seawall/internal/sim/virtualnet"
)

var (
	systems = flag.Int("systems", 3, "how many random systems make the round trip")
	first   = flag.Int("first", 1, "the number of the first")
)

// A trip is a random system, with what is true of it and what was learned.
type trip struct {
	truth *scenario.Scenario
	// The busiest service is so busy, and so many of its requests queued.
	busiest          string
	busy, queued     float64
	capacity, bound  float64
	report           *Report
	recorded, replay result.Latency
}

// TestRoundTrip simulates random systems, learns from their traces alone, and compares.
func TestRoundTrip(t *testing.T) {
	var graph, latency, shown, found, hidden, harmless, silent int
	for n := *first; n < *first+*systems; n++ {
		trip := makeTrip(t, uint64(n))
		var faults []string
		count := func(counter *int, met bool, fault string) {
			if met {
				*counter++
			} else {
				faults = append(faults, fault)
			}
		}
		count(&graph, slices.Equal(callGraph(trip.truth), callGraph(trip.report.Scenario)), "GRAPH")
		count(&latency, within(trip.replay.P50, trip.recorded.P50, 0.1) && within(trip.replay.P99, trip.recorded.P99, 0.25), "LATENCY")
		var learned float64
		if c := trip.report.Capacity; c != nil {
			learned = c.Rate
		}
		if trip.queued >= 0.02 {
			shown++
			count(&found, within(learned, trip.capacity, 0.2), "CAPACITY")
		} else {
			hidden++
			count(&harmless, learned == 0 || within(learned, trip.capacity, 0.2), "NEITHER NULL NOR CLOSE")
		}
		if learned > 1.5*trip.capacity && !slices.ContainsFunc(trip.report.Warnings, func(w string) bool { return strings.Contains(w, "capacity") }) {
			silent, faults = silent+1, append(faults, "OVER WITH NO WARNING")
		}
		t.Logf("%d: %s (%d workers) %.0f%% busy, %.1f%% queued; capacity %.0f (bound %.0f), learned %.0f; median %+.0f%%, p99 %+.0f%% %v",
			n, trip.busiest, trip.truth.Services[trip.busiest].Workers, 100*trip.busy, 100*trip.queued, trip.capacity, trip.bound, learned,
			100*(trip.replay.P50/trip.recorded.P50-1), 100*(trip.replay.P99/trip.recorded.P99-1), faults)
		for _, l := range trip.report.Limits {
			if l.Kind != workersKind || !within(float64(l.Size), float64(trip.truth.Services[l.Service].Workers), 0.2) {
				t.Logf("    wrong limit: %s has %d workers, and not %v (%s busy)", l.Service, trip.truth.Services[l.Service].Workers, l, percent(l.Busy))
			}
		}
		if *systems == 1 {
			text, _ := document.Marshal(trip.truth)
			t.Logf("\n%s\n%s\n%s", text, trip.report.Text, trip.report)
		}
	}
	for _, target := range []struct {
		what    string
		met, of int
		share   float64
	}{
		{"the same call graph", graph, *systems, 0.95},
		{"median within 10% and p99 within 25%", latency, *systems, 0.9},
		{"capacity within 20%, where 2% queued", found, shown, 0.9},
		{"capacity null or within 20%, in the rest", harmless, hidden, 0.9},
		{"never over by half without a warning", *systems - silent, *systems, 1},
	} {
		if t.Logf("%s: %d of %d", target.what, target.met, target.of); float64(target.met) < target.share*float64(target.of) {
			t.Errorf("%s: under %s", target.what, percent(target.share))
		}
	}
}

func makeTrip(t *testing.T, seed uint64) (trip trip) {
	r := rand.New(rand.NewPCG(seed, 0))
	s := randomSystem(r)
	demand := size(t, r, s)
	for _, name := range s.ServiceNames() {
		if demand[name] > demand[trip.busiest] {
			trip.busiest = name
		}
	}
	trip.bound, trip.busy = 1/demand[trip.busiest], 0.4+0.3*r.Float64()
	trip.capacity = overload(t, s, trip.bound)
	trip.truth = atRate(t, s, trip.busy*trip.capacity, 5000)

	var export bytes.Buffer
	writer := spans.NewWriter(&export, spans.Protobuf, seed)
	var busiest []passage
	sent := map[uint64]time.Duration{} // A message queues from then.
	run, err := virtualnet.RunTraced(t.Context(), trip.truth, seed, func(time.Duration) {}, func(span model.Span) {
		writer.Write(span)
		switch {
		case span.Kind == model.ProducerSpan:
			sent[span.ID] = span.Start
		case span.Service == trip.busiest && span.Kind != model.ClientSpan:
			busiest = append(busiest, passage{place: span.Replica, arrive: cmp.Or(sent[span.Parent], span.Start), leave: span.End})
		}
	})
	if err != nil || writer.Flush() != nil {
		t.Fatal(err, writer.Flush())
	}
	sortPassages(busiest)
	workers := s.Services[trip.busiest].Workers
	trip.queued = float64(len(where(inFlight(busiest), func(n int) bool { return n >= workers }))) / float64(max(len(busiest), 1))

	trip.report = learnFrom(t, &export, Options{Seed: 1})
	replay := *trip.report.Scenario
	replay.Duration = trip.truth.Duration
	trip.recorded, trip.replay = run.Latency, simulate(t, &replay, seed+1).Latency
	return trip
}

// size gives each service from 1 to 64 workers. It returns the share of each one's workers
// that a request a second keeps busy, which it measures while there are no limits.
func size(t *testing.T, r *rand.Rand, s *scenario.Scenario) map[string]float64 {
	demand, most := map[string]float64{}, 0.0
	run, err := virtualnet.RunTraced(t.Context(), atRate(t, s, 100, 1500), r.Uint64(), func(time.Duration) {}, func(span model.Span) {
		if span.Kind == model.ServerSpan || span.Kind == model.ConsumerSpan {
			demand[span.Service] += (span.End - span.Start).Seconds() / float64(max(s.Services[span.Service].Replicas, 1))
			most = max(most, demand[span.Service])
		}
	})
	if err != nil {
		t.Fatal(err)
	}
	manner, largest := r.IntN(3), 4+60*r.Float64()
	for _, name := range s.ServiceNames() {
		service := s.Services[name]
		service.Workers = []int{
			1 + r.IntN(64),
			int(math.Pow(65, r.Float64())),
			min(int(math.Ceil(largest*demand[name]/most*(1+2*r.Float64()))), 64), // as someone would who knew the demand
		}[manner]
		s.Services[name] = service
		demand[name] /= float64(run.Offered * service.Workers)
	}
	return demand
}

// overload returns the rate at which the system is full: that at which its slowest load is
// answered when it gets too much. No system passes the bound of its busiest workers.
func overload(t *testing.T, s *scenario.Scenario, bound float64) float64 {
	const over = 1.2
	flooded := atRate(t, s, over*bound, 4000)
	from, to := flooded.Duration/4, flooded.Duration
	came, left := map[string]float64{}, map[string]float64{}
	_, err := virtualnet.RunTraced(t.Context(), flooded, 1, func(time.Duration) {}, func(span model.Span) {
		if span.Kind == model.ServerSpan && span.Service == s.Load[0].To {
			came[span.Path] += truth(span.Start >= from && span.Start < to)
			left[span.Path] += truth(span.End >= from && span.End < to)
		}
	})
	if err != nil {
		t.Fatal(err)
	}
	capacity := bound
	for path := range came {
		capacity = min(capacity, over*bound*left[path]/came[path])
	}
	return capacity
}

// atRate returns s with that rate over all its loads, and long enough for that many requests.
func atRate(t *testing.T, s *scenario.Scenario, rate, requests float64) *scenario.Scenario {
	t.Helper()
	scaled := *s
	scaled.Load, scaled.Duration = slices.Clone(s.Load), duration(requests/rate)
	var total float64
	for _, l := range s.Load {
		total += scenario.PerSecond(l.Rate)
	}
	for i := range scaled.Load {
		l := &scaled.Load[i]
		l.Rate.Period = time.Duration(float64(l.Rate.Period) * total / rate)
	}
	if err := scaled.Check(); err != nil {
		t.Fatal(err)
	}
	return &scaled
}

func simulate(t *testing.T, s *scenario.Scenario, seed uint64) result.Run {
	t.Helper()
	run, err := virtualnet.Run(t.Context(), s, seed, func(time.Duration) {})
	if err != nil {
		t.Fatal(err)
	}
	return run
}
