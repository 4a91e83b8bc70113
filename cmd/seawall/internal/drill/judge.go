package drill

import (
	"cmp"
	"context"
	"math"
	"slices"
	"strconv"

	"github.com/seawall-go/seawall/internal/sim/result"
	"github.com/seawall-go/seawall/internal/sim/scenario"
)

const (
	// minSample is how many requests a share is judged by.
	minSample = 10
	// minPerMinute is the load below which a collapse may not be seen.
	minPerMinute = 4 * minSample
	// These are shares of a client's usual success. It is well above the first, and
	// below the others it is still collapsed, or a fault has spread to it.
	well, collapsed, spreadTo = 0.9, 0.75, 0.5
	// spreadSpan is the seconds for which harm to a bystander must last.
	spreadSpan = 5
	// mostAttempts for each call is more than one retry can make.
	mostAttempts = 2.5
	// amplifiedSpan is the seconds for which that must last. A budget may spend its
	// savings in less.
	amplifiedSpan = 10
)

// A symptom is a weakness as one trial shows it.
type symptom struct {
	trial *trial
	kind  Kind
	// service is as in a Finding.
	service string
	span    span
	// client is the worst hit by a Collapse or a Spread. For Harm it is empty if all are hit.
	client string
	// queue is the async call that is behind, if that is the collapse. Then got and limit are ages in seconds.
	queue *link
	// degraded means that its requests succeed, but not in full.
	degraded bool
	// got is the success in the span, the attempts for each call or the writes that
	// ran again. Limit is what that had to be.
	got, limit float64
	// reason is the failure that the policies add most of, and bare the success without them. Both are for Harm.
	reason result.Reason
	bare   float64
}

// judge runs a fault and returns its symptom of a candidate's kind, or nil.
func (d *drill) judge(ctx context.Context, sys *system, l candidate, f Fault, seed uint64) (*symptom, error) {
	watch := shortWatch
	if l.kind == Collapse {
		watch = sys.grace() + judgedSpan
	}
	t, err := d.try(ctx, sys, f, seed, watch, (*trial).settled)
	if err != nil {
		return nil, err
	}
	switch l.kind {
	case Collapse:
		return t.collapse(), nil
	case Spread:
		return t.spread(), nil
	case Amplification:
		return t.amplification(), nil
	case Harm:
		return d.harm(ctx, t)
	}
	for _, h := range t.duplicates() {
		if h.service == l.service {
			return h, nil
		}
	}
	return nil, nil
}

// inFull returns the share of requests that succeeded and were not degraded.
func inFull(c result.Counts) float64 { return float64(c.Succeeded-c.Degraded) / float64(c.Offered) }

// measure returns the share of requests that h is about.
func (h *symptom) measure(c result.Counts) float64 {
	if h.degraded {
		return inFull(c)
	}
	return c.Success()
}

// settled reports whether every client is well by now, and there is no backlog.
func (t *trial) settled() bool {
	for name, client := range t.run.Clients {
		if c := t.last(5).count(client.Timeline); inFull(c) < well*inFull(t.sys.baseline.Clients[name].Counts) {
			return false
		} else if c.Offered == 0 && t.sys.baseline.Clients[name].Offered >= minSample {
			return false
		}
	}
	for name, service := range t.run.Services {
		if usual := t.sys.usual(name); t.last(1).state(service).queued > usual.queued+usual.received+minSample {
			return false
		}
	}
	return !slices.ContainsFunc(t.sys.queues(), t.behind)
}

// collapse returns the harm that is left at the end of the trial, or nil.
func (t *trial) collapse() *symptom {
	if t.end < t.healed+t.sys.grace()+judgedSpan || t.settled() {
		return nil
	}
	s := t.last(judgedSpan)
	var worst *symptom
	for _, degraded := range []bool{false, true} {
		measure := (&symptom{degraded: degraded}).measure
		for _, name := range t.sys.clients() {
			c, usual := s.count(t.run.Clients[name].Timeline), measure(t.sys.baseline.Clients[name].Counts)
			// Users who wait for each answer ask little of a system that gives none.
			enough := c.Offered >= minSample || c.Offered > 0 && c.Succeeded == 0 && t.sys.baseline.Clients[name].Offered >= 8*minSample
			if got := measure(c); enough && usual >= collapsed && got < collapsed*usual && (worst == nil || got < worst.got) {
				worst = &symptom{trial: t, kind: Collapse, span: s, client: name, degraded: degraded, got: got, limit: collapsed * usual}
			}
		}
		if worst != nil {
			worst.service = t.bottleneck(s)
			return worst
		}
	}
	return t.backlog()
}

// bottleneck returns the service that holds the others up. Callers fill up behind
// it, so it is the one with a backlog that calls no other with one.
func (t *trial) bottleneck(s span) string {
	var stuck []string
	for _, name := range t.sys.ServiceNames() {
		now, usual := s.state(t.run.Services[name]), t.sys.usual(name)
		if now.queued > 2*usual.queued+1 || now.busy > 0.98*t.sys.workers(name) || now.busy > 5*usual.busy+minSample || t.crashing(name, s) {
			stuck = append(stuck, name)
		}
	}
	deepest := slices.DeleteFunc(slices.Clone(stuck), func(name string) bool {
		return slices.ContainsFunc(stuck, func(other string) bool { return t.sys.calls(name, other) })
	})
	if len(deepest) > 0 {
		return slices.MaxFunc(deepest, func(a, b string) int {
			return cmp.Compare(s.state(t.run.Services[a]).queued, s.state(t.run.Services[b]).queued)
		})
	}
	if len(t.run.Causes) > 0 {
		return t.run.Causes[0].Service
	}
	return t.fault.Target
}

// crashing reports whether a service has replicas away in a span because they crashed.
func (t *trial) crashing(service string, s span) bool {
	seen := t.run.Services[service]
	replicas, _, _ := t.sys.Services[service].Size()
	return seen.Crashes > 0 && slices.ContainsFunc(seen.Timeline[s.from:s.to], func(second result.ServiceSecond) bool { return second.Replicas < replicas })
}

// spread returns the worst harm to a client that does not need the broken service, or nil.
func (t *trial) spread() *symptom {
	if h := t.bystander(); h != nil && h.got < h.limit {
		return h
	}
	return nil
}

// bystander returns the worst span of any client that does not need the broken service,
// however well it went, or nil if there is none.
func (t *trial) bystander() (worst *symptom) {
	var broken []string
	for _, f := range t.fault.parts() {
		if !f.breaksService() {
			return nil
		}
		broken = append(broken, f.Target)
	}
	for _, name := range t.sys.clients() {
		usual, timeline := t.sys.baseline.Clients[name].Success(), t.run.Clients[name].Timeline
		if !(usual >= collapsed) || t.sys.needs(name, broken...) {
			continue
		}
		for from := warmUp; from < t.healed; from++ {
			s := span{from, from + spreadSpan}
			for s.to < t.healed+shortWatch && s.count(timeline).Offered < 2*minSample {
				s.to++
			}
			c := s.count(timeline)
			if got := c.Success(); c.Offered >= minSample && (worst == nil || got/(spreadTo*usual) < worst.got/worst.limit) {
				worst = &symptom{trial: t, kind: Spread, service: t.fault.Target, span: s, client: name, got: got, limit: spreadTo * usual}
			}
		}
	}
	return worst
}

// amplification returns the worst harm that retries did during the fault, or nil.
func (t *trial) amplification() (worst *symptom) {
	if t.fault.Seconds < amplifiedSpan {
		return nil
	}
	for i, name := range t.sys.ServiceNames() {
		got := t.attempts(i)
		if got <= mostAttempts || worst != nil && got <= worst.got {
			continue
		}
		if limit := t.allowance(name); got > limit {
			worst = &symptom{trial: t, kind: Amplification, service: name, span: span{warmUp, t.healed}, got: got, limit: limit}
		}
	}
	return worst
}

// attempts returns those that a service got for each needed call during the fault.
func (t *trial) attempts(service int) float64 {
	got, _ := strconv.ParseFloat(t.run.Expectations[service].Got, 64) // The error is that nothing needs it.
	return got
}

// allowance returns the attempts for each needed call that a service may get.
// Fallbacks are not retries, and a budget's floor lets a quiet caller retry on purpose.
func (t *trial) allowance(service string) float64 {
	if t.sys.redelivered(service) {
		return math.Inf(1)
	}
	var needed, direct, possible, floors float64
	for _, l := range t.sys.Load {
		rate := t.sys.rate(l)
		needed += rate * t.sys.Needs(l.Call())[service]
		possible += rate * t.sys.reach(l.Call(), service, map[request]float64{})
		direct += rate * t.sys.expected(l.Call(), map[request]float64{}, isAt(service), func(next link) float64 {
			if next.isFallback {
				return 0
			}
			return next.Repeats()
		})
	}
	floor := float64(usualRetry.Budget.Floor) / usualRetry.Budget.Window.Seconds()
	for _, l := range t.sys.toward(service) {
		if t.sys.repeats(l) && !t.sys.looseBudget(l) {
			floors += floor * float64(l.processes) * t.sys.reach(l.Call, service, map[request]float64{})
		}
	}
	return mostAttempts*possible/direct + floors/needed
}

// amplificationAt bounds the attempts at a service for the requests that arrive during the fault.
func (t *trial) amplificationAt(service string, most float64) scenario.Expectation {
	return scenario.Expectation{From: seconds(warmUp), To: seconds(t.healed), Service: service, Amplification: scenario.Bound(scenario.Number.Format(most))}
}

// expectation returns the one that h fails.
func (h *symptom) expectation() scenario.Expectation {
	switch {
	case h.queue != nil:
		return scenario.Expectation{From: seconds(h.span.from), To: seconds(h.span.to), Service: h.service, Age: scenario.Bound(scenario.Span.Format(h.limit))}
	case h.kind == Amplification:
		return h.trial.amplificationAt(h.service, h.limit)
	case h.kind == Duplicate:
		return scenario.Expectation{Service: h.service, Duplicated: "0"}
	}
	e := scenario.Expectation{From: seconds(h.span.from), To: seconds(h.span.to), Client: h.client}
	if h.degraded {
		success := h.span.count(h.trial.run.Clients[h.client].Timeline).Success()
		e.Degraded = scenario.Bound(scenario.Share.Format(max(success-h.limit, 0)))
	} else {
		e.Success = scenario.Bound(scenario.Share.Format(h.limit))
	}
	return e
}
