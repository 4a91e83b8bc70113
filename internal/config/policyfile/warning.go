package policyfile

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/seawall-go/seawall/inbound"
	"github.com/seawall-go/seawall/internal/check"
	"github.com/seawall-go/seawall/internal/config/document"
	"github.com/seawall-go/seawall/internal/env"
	"github.com/seawall-go/seawall/outbound"
	"github.com/seawall-go/seawall/retry"
)

// A Warning is a setting that is legal and harmful. Its Message says why, and what to write.
type Warning struct {
	document.Problem
	// Name is the kind of warning, by which the file's accept list can accept it.
	Name string `json:"name"`
	// Policy is the name of the guard or gate, or the address of a listener that names no gate.
	Policy string `json:"policy"`

	_ struct{}
}

func (w Warning) String() string {
	return fmt.Sprintf("%v: warning: %s (accept: %s@%s)", w.Place, w.Message, w.Name, w.Policy)
}

// A subject is a guard under review. Its Config is resolved.
type subject struct {
	outbound.Config
	written outbound.Config
	proxied bool
	gate    allowance // the longest among the gates that it may serve, if any
}

// An allowance is the longest that a gate lets a request take.
type allowance struct {
	name    string
	longest time.Duration
}

// A rule returns the field that it objects to and why, or two empty strings.
type rule struct {
	name  string
	apply func(*subject) (field, text string)
}

var rules = []rule{
	{"attempt_exceeds_total", attemptExceedsTotal},
	{"no_room_for_retry", noRoomForRetry},
	{"outlasts_gate", outlastsGate},
	{"short_window", shortWindow},
	{"no_jitter", noJitter},
	{"no_budget", noBudget},
	{"large_partition", largePartition},
}

// Warnings returns the warnings that f does not accept, by guard. A guard is taken
// to serve the gates that the proxy's listeners pair it with or, if there
// are none, any gate of the file. A file that does not resolve has no warnings.
func (f *File) Warnings() []Warning {
	resolved, err := f.Resolve()
	if err != nil {
		return nil
	}
	var anyGate allowance
	for _, name := range slices.Sorted(maps.Keys(resolved.Inbound)) {
		anyGate = anyGate.longer(allowanceOf(resolved.Inbound[name]))
	}
	served := map[string]allowance{}
	proxied := resolved.gatesBefore(ProxyRules)
	for guard, gates := range resolved.gatesBefore(ProxyRules, LibraryRules) {
		for _, gate := range gates {
			served[guard] = served[guard].longer(allowanceOf(gate))
		}
	}
	accepted := map[string]bool{}
	for _, name := range f.Accept {
		accepted[name] = true
	}

	var warnings []Warning
	for _, w := range slices.Concat(resolved.localLimits(), resolved.literalWildcards(), resolved.unusedSettings(), resolved.unmatchedPlans(), resolved.grpcSchemes()) {
		if !accepted[w.Name] && !accepted[w.Name+"@"+w.Policy] {
			warnings = append(warnings, w)
		}
	}
	for _, name := range slices.Sorted(maps.Keys(f.Outbound)) {
		s := &subject{resolved.Outbound[name], f.Outbound[name], len(proxied[name]) > 0, anyGate}
		if gate, known := served[name]; known {
			s.gate = gate
		}
		for _, r := range rules {
			if field, text := r.apply(s); field != "" && !accepted[r.name] && !accepted[r.name+"@"+name] {
				field = "Outbound[" + name + "]." + field
				warnings = append(warnings, Warning{Problem: f.reading.Problem(field, text), Name: r.name, Policy: name})
			}
		}
	}
	return warnings
}

func allowanceOf(gate inbound.Config) allowance {
	if gate.Name == "" {
		return allowance{"its listener's gate", longestRequest(gate)}
	}
	return allowance{"the gate " + gate.Name, longestRequest(gate)}
}

func (a allowance) longer(b allowance) allowance {
	if b.longest > a.longest {
		return b
	}
	return a
}

func checkAccepted(p *check.Problems, accept []string) {
	names := []string{localLimit, literalWildcard, unusedSetting, grpcOverHTTP1}
	for _, r := range rules {
		names = append(names, r.name)
	}
	for i, text := range accept {
		if name, _, _ := strings.Cut(text, "@"); !slices.Contains(names, name) {
			fix := document.Suggest(name, names, "choose from "+strings.Join(names, ", "))
			p.Add(fmt.Sprintf("Accept[%d]", i), "%q is not a warning; %s", name, fix)
		}
	}
}

func (s *subject) retries() bool { return !s.Retry.Off && s.Retry.Attempts > 1 }

func attemptExceedsTotal(s *subject) (field, text string) {
	t := s.Timeout
	if t.Attempt <= t.Total {
		return "", ""
	}
	return "Timeout.Attempt", fmt.Sprintf("%v is more than the total of %v, which ends the call first; write %s", t.Attempt, t.Total, s.fittingTimeouts())
}

// noRoomForRetry wants a retry to have at least half the time of the first attempt.
func noRoomForRetry(s *subject) (field, text string) {
	t, set := s.Timeout, s.written.Timeout
	// An adaptive timeout is mostly shorter, and the proxy's attempts are meant to take all the time there is.
	if !s.retries() || t.Adaptive || s.proxied && set.Attempt == 0 || set.Total == 0 || t.Attempt > t.Total {
		return "", ""
	}
	if t.Total-t.Attempt-s.Retry.Base >= t.Attempt/2 {
		return "", ""
	}
	if field = "Timeout.Attempt"; set.Attempt == 0 {
		field = "Timeout.Total"
	}
	return field, fmt.Sprintf("an attempt may take %v of the total of %v, so one that times out leaves no room for a retry; write %s", t.Attempt, t.Total, s.fittingTimeouts())
}

// fittingTimeouts gives settings in which the attempts fit in the total.
func (s *subject) fittingTimeouts() string {
	t, base := s.Timeout, s.Retry.Base
	if !s.retries() {
		return fmt.Sprintf("attempt: %v, or total: %v", t.Total, t.Attempt)
	}
	total := time.Duration(env.Instant(t.Attempt).Add(t.Attempt).Add(base))
	if attempt := ((t.Total - base) / 2).Truncate(time.Millisecond); attempt > 0 {
		return fmt.Sprintf("attempt: %v, or raise the total to %v", attempt, total)
	}
	return fmt.Sprintf("retry: off, or shorten its base of %v", base)
}

// outlastsGate passes over limits that are unset, which the gate's deadline cuts as it should.
func outlastsGate(s *subject) (field, text string) {
	field, limit := "Total", s.written.Timeout.Total
	if limit == 0 {
		field, limit = "Attempt", s.written.Timeout.Attempt
	}
	if s.gate.longest == 0 || limit <= s.gate.longest {
		return "", ""
	}
	return "Timeout." + field, fmt.Sprintf("a call may take %v, but %s ends a request after %v, so the request dies first, with no time left to fall back; write %s: %v or less, or raise the gate's timeout",
		limit, s.gate.name, s.gate.longest, strings.ToLower(field), s.gate.longest)
}

func shortWindow(s *subject) (field, text string) {
	attempt := min(s.Timeout.Attempt, s.Timeout.Total)
	if s.Breaker.Off || s.Breaker.Window == 0 || s.Breaker.Window > attempt {
		return "", ""
	}
	return "Breaker.Window", fmt.Sprintf("%v is no longer than the attempt timeout of %v, so a caller's last timeout is forgotten before its next one, and too few count to open the breaker; write window: %v, or leave it out",
		s.Breaker.Window, attempt, env.Scale(attempt, 2))
}

func noJitter(s *subject) (field, text string) {
	if !s.retries() || s.Retry.Jitter != retry.NoJitter {
		return "", ""
	}
	return "Retry.Jitter", "callers that failed together will retry together, in waves; write jitter: full, or leave it out"
}

func noBudget(s *subject) (field, text string) {
	if !s.retries() || !s.Retry.Budget.Off {
		return "", ""
	}
	return "Retry.Budget", fmt.Sprintf("an outage will bring the dependency %d times its load, which can keep it down; write budget: {ratio: 10%%}, or leave it out", s.Retry.Attempts)
}

func largePartition(s *subject) (field, text string) {
	b := s.Bulkhead
	for _, name := range slices.Sorted(maps.Keys(b.Partitions)) {
		if size := b.Partitions[name]; !b.Off && float64(size)*10 >= float64(b.Limit)*9 {
			return "Bulkhead.Partitions[" + name + "]", fmt.Sprintf("it holds %d of the %d slots, so it can all but fill the pool and isolates little; write %d or less with limit: %[2]d, or raise the limit",
				size, b.Limit, max(b.Limit/4*3, 1))
		}
	}
	return "", ""
}
