package learn

import (
	"context"
	"math"
	"time"

	"github.com/seawall-go/seawall/cmd/seawall/internal/spans"
	"github.com/seawall-go/seawall/internal/sim/scenario"
	"github.com/seawall-go/seawall/internal/sim/virtualnet"
)

// Fit sets the recording beside a run of the scenario.
type Fit struct {
	// Routes are those at which requests enter, the busiest first.
	Routes []RouteFit `json:"routes"`
}

// A RouteFit is the figures of one load.
type RouteFit struct {
	// Load is its name in the results of a run.
	Load      string  `json:"load"`
	Service   string  `json:"service"`
	Route     string  `json:"route"`
	Rate      float64 `json:"rate"`
	Recorded  Figures `json:"recorded"`
	Simulated Figures `json:"simulated"`
	// Far means that the two differ by more than so many requests leave to chance.
	Far bool `json:"far"`
}

// Figures are of the requests of a load. The times are those of the successes.
type Figures struct {
	Requests  int     `json:"requests"`
	Succeeded int     `json:"succeeded"`
	Median    float64 `json:"median_ms"`
	P99       float64 `json:"p99_ms"`
}

const (
	longestRun = time.Hour
	mostWork   = 300_000 // requests at all services, in one run
)

// lengthFor returns how long s must run for that many requests, or less if they are too much work.
func lengthFor(s *scenario.Scenario, requests float64) time.Duration {
	var rate float64
	for _, l := range s.Load {
		rate += scenario.PerSecond(l.Rate)
	}
	work, _ := s.Requests()
	return min(max(duration(min(requests/rate, s.Duration.Seconds()*mostWork/work, longestRun.Seconds())), 100*time.Millisecond), longestRun)
}

func (sys *system) fit(ctx context.Context, learned *scenario.Scenario, seed uint64) (Fit, error) {
	s := *learned
	s.Duration = lengthFor(learned, 5000)
	run, err := virtualnet.Run(ctx, &s, seed, func(time.Duration) {})
	if ctx.Err() != nil {
		return Fit{}, ctx.Err()
	} else if err != nil {
		sys.warn("The scenario is too large to be simulated at its recorded load: %v.", err)
	}
	var fit Fit
	var far []string
	for _, l := range sys.loads {
		client := run.Clients[l.name]
		r := RouteFit{
			Load: l.name, Service: l.route.service.name, Route: l.route.path, Rate: significant(l.rate, 3), Recorded: recorded(l.roots),
			Simulated: Figures{client.Offered, client.Succeeded, client.Latency.P50, client.Latency.P99},
		}
		if r.Far = apart(r.Recorded, r.Simulated); r.Far {
			far = append(far, l.name)
		}
		fit.Routes = append(fit.Routes, r)
	}
	if len(far) > 0 {
		sys.warn("The simulation is far from the recording for %s. The load may come in bursts or change over time, or a limit may be wrong. Check those parts of the scenario.", listed(far))
	}
	return fit, nil
}

func recorded(roots []*visit) Figures {
	times := sortedSeconds(where(roots, func(v *visit) bool { return v.outcome == spans.OK }), func(v *visit) time.Duration { return v.answered - v.sent })
	f := Figures{Requests: len(roots), Succeeded: len(times)}
	if len(times) > 0 {
		f.Median, f.P99 = significant(1000*quantile(times, 0.5), 4), significant(1000*quantile(times, 0.99), 4)
	}
	return f
}

// apart allows a fifth for the median, a half for the p99 and five points of success, and more if there are few requests.
func apart(a, b Figures) bool {
	if min(a.Requests, b.Requests) == 0 {
		return false
	}
	share := func(f Figures) float64 { return float64(f.Succeeded) / float64(f.Requests) }
	if math.Abs(share(a)-share(b)) > 0.05+1/math.Sqrt(float64(min(a.Requests, b.Requests))) {
		return true
	}
	n := float64(min(a.Succeeded, b.Succeeded))
	off := func(x, y, allowed float64) bool { return max(x, y) > (1+allowed)*min(x, y)+0.1 }
	return n > 0 && off(a.Median, b.Median, 0.2+1/math.Sqrt(n)) || n >= 100 && off(a.P99, b.P99, 0.5+5/math.Sqrt(n))
}
